"""The `TEMP_URL` transports. A guest that has only their URLs does the same on Stoker and on Heat."""

import json
from urllib.parse import unquote, urlsplit

import pytest
import urllib3

from tests.live_cloud.rig import attr, ref, server, unique
from tests.resources.openstack.scenarios.direct import call
from tests.support.servers import wait_until
from tests.support.world import hot, resource

POLLING = {"software_config_transport": "POLL_TEMP_URL"}


def attribute(stack, name, key):
    def read():
        shown = stack.call("GET", f"/resources/{name}").json().get("resource", {})
        return shown.get("resource_status") == "CREATE_COMPLETE" and shown["attributes"][key]

    return wait_until(read, 120, interval=0.25)


def offered(url, action):
    """The inputs of the deployment for this action, once the agent could read them."""

    def read():
        reply = urllib3.request("GET", url)
        configs = reply.json().get("deployments", ()) if reply.status == 200 and reply.data else ()
        found = [{one["name"]: one["value"] for one in config["inputs"]} for config in configs]
        return next((one for one in found if one["deploy_action"] == action), None)

    return wait_until(read, 120, interval=0.25)


def send(url, body):
    assert urllib3.request("PUT", url, body=json.dumps(body)).status == 201


def place(url):
    return tuple(unquote(urlsplit(url).path).split("/", 4)[3:])


def exists(cloud, url):
    return call(cloud, "object_store", "GET", place(url)[0], params={"format": "json"}) is not None


@pytest.mark.parametrize("whose", ["stacks", "delegated", "heat"])
@pytest.mark.parametrize("kind", ["deployed", "nova"])
def test_a_guest_reads_deployments_and_answers_through_swift(whose, kind, request, cloud):
    named = {"container": unique(), "object": "a b"}

    def template(word):
        box = {
            "deployed": resource("OS::Heat::DeployedServer", deployment_swift_data=named, **POLLING),
            "nova": server(networks=[{"network": "private"}], user_data_format="SOFTWARE_CONFIG", **POLLING),
        }[kind]
        config = resource("OS::Heat::SoftwareConfig", inputs=[{"name": "word"}], outputs=[{"name": "echo"}])
        given = {"input_values": {"word": word}, "actions": ["CREATE", "UPDATE", "DELETE"]}
        deployment = resource(
            "OS::Heat::SoftwareDeployment",
            server=ref("box"),
            config=ref("c"),
            signal_transport="TEMP_URL_SIGNAL",
            **given,
        )
        return hot({"box": box, "c": config, "d": deployment}, {"echo": attr("d", "echo")})

    def answer(action):
        inputs = offered(url, action)
        assert (inputs["deploy_signal_transport"], inputs["deploy_signal_verb"]) == ("TEMP_URL_SIGNAL", "PUT")
        send(inputs["deploy_signal_id"], {"echo": inputs["word"], "deploy_status_code": 0})
        stack.wait(f"{action}_COMPLETE")
        return inputs["deploy_signal_id"]

    stack = request.getfixturevalue(whose).start(template("one"), timeout_mins=10)
    settings = attribute(stack, "box", "os_collect_config")
    url = settings["request"]["metadata_url"]
    assert settings["collectors"][-2:] == ["request", "local"]
    assert kind == "nova" or place(url) == tuple(named.values())

    answer("CREATE")
    assert stack.outputs() == {"echo": "one"}
    assert urllib3.request("GET", url).json()["os-collect-config"] == settings
    assert urllib3.request("HEAD", url).headers["Last-Modified"]  # the collector asks for it first
    assert urllib3.request("PUT", url, body="{}").status == 401

    stack.ask("PUT", "", {"template": template("two")})
    answer("UPDATE")
    assert stack.outputs() == {"echo": "two"}

    stack.ask("DELETE")
    signal_url = answer("DELETE")
    if whose != "heat":  # which leaves the metadata in Swift
        assert not exists(cloud, url) and not exists(cloud, signal_url)


@pytest.mark.parametrize("whose", ["stacks", "delegated"])  # Heat fails on the text that it puts in a new handle
def test_a_wait_condition_counts_signals_that_went_to_swift(whose, request, cloud):
    resources = {
        "handle": resource("OS::Heat::WaitConditionHandle", signal_transport="TEMP_URL_SIGNAL"),
        "wait": resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=60, count=2),
    }
    stack = request.getfixturevalue(whose).start(hot(resources, {"data": attr("wait", "data")}))
    url = json.loads(attribute(stack, "handle", "signal"))["alarm_url"]

    send(url, {"id": "a", "data": "first"})
    send(url, {"id": "b", "data": "é"})

    assert json.loads(stack.wait("CREATE_COMPLETE").outputs()["data"]) == {"a": "first", "b": "é"}
    stack.delete()
    assert not exists(cloud, url)
