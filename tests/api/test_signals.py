import json

import pytest

from tests.support.world import hot, resource

GATED = hot(
    {
        "handle": resource("OS::Heat::WaitConditionHandle", signal_transport={"get_param": "transport"}),
        "other": resource("OS::Heat::WaitConditionHandle"),
        "gate": resource("OS::Heat::WaitCondition", handle={"get_resource": "handle"}, timeout=600),
    },
    parameters={"transport": {"type": "string", "default": "TOKEN_SIGNAL"}},
)


def waiting(api, **parameters):
    path = api.start(GATED, parameters=parameters)
    api.world.run_for(5)
    return path, api.get(f"{path}/resources/handle")["resource"]["attributes"]


def test_a_signal_token_opens_the_gate_and_nothing_else(api):
    path, handle = waiting(api)
    token, endpoint = handle["token"], handle["endpoint"]

    for method, url in (("GET", path), ("DELETE", path), ("GET", "/stacks"), ("GET", f"{path}/resources/handle")):
        api.refused(401, method, url, token=token)
    api.refused(403, "POST", f"{path}/resources/other/signal", token=token)
    api.refused(403, "POST", endpoint, {"unset_hook": "pre-create"}, token=token)
    api.refused(403, "POST", endpoint, token=token + "x")
    api.refused(401, "POST", endpoint, token=None)
    assert api.get(f"{path}/resources/handle/metadata") == {"metadata": {}}

    api.ok("POST", endpoint, token=token)
    api.settle(path, "CREATE_COMPLETE")


@pytest.mark.parametrize(("transport", "method"), [("CFN_SIGNAL", "PUT"), ("HEAT_SIGNAL", "POST")])
def test_a_signed_url_needs_no_token_and_no_content_type(api, transport, method):
    path, handle = waiting(api, transport=transport)
    url = json.loads(handle["signal"])["alarm_url"]
    body = json.dumps({"Status": "SUCCESS", "Reason": "up", "UniqueId": "1", "Data": "ü"})

    for forged in (url + "x", url.partition("?")[0], url.replace("/handle?", "/other?"), url + "ü"):
        api.refused(403, method, forged, token=None, data=body)
    api.ok(method, url, token=None, data=body)

    api.settle(path, "CREATE_COMPLETE")
    assert api.get(f"{path}/resources/handle/metadata")["metadata"]["1"]["data"] == "ü"


@pytest.mark.parametrize("body", ["{oops", "[1]", '{"status": "MAYBE"}', '{"colour": 1}', '{"data": NaN}'])
def test_a_malformed_signal_is_refused_at_once_and_leaves_no_trace(api, body):
    path, _ = waiting(api)
    api.refused(400, "POST", f"{path}/resources/handle/signal", data=body)
    assert api.get(f"{path}/resources/handle/metadata") == {"metadata": {}}


def test_clearing_a_hook(api, world):
    hooked = {"resource_registry": {"resources": {"vm": {"hooks": "pre-create"}}}}
    path = api.start(hot({"vm": resource("Sim::Server")}), environment=hooked)
    world.run_for(60)
    signal = f"{path}/resources/vm/signal"

    assert api.status(path) == "CREATE_IN_PROGRESS"
    assert api.refused(400, "POST", signal)["type"] == "ResourceActionNotSupported"
    for hook in ("pre-update", "sideways", ["pre-create"], None):
        assert api.refused(400, "POST", signal, {"unset_hook": hook})["type"] == "InvalidBreakPointHook"
    api.ok("POST", signal, {"unset_hook": "pre-create"})
    api.settle(path, "CREATE_COMPLETE")
