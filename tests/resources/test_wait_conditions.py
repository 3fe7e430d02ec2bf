"""Wait conditions and their handles, in Heat's spelling and CloudFormation's."""

import json
import shlex

import pytest

from app.contract import InvalidSignal
from tests.support.api import Api
from tests.support.cloud import server
from tests.support.world import as_files, hot, resource

HANDLE = "OS::Heat::WaitConditionHandle"
DATA = {"data": {"get_attr": ["wait", "data"]}}


def condition(handle=None, depends_on=(), **properties):
    given = {"handle": handle or {"get_resource": "handle"}, "timeout": 900, **properties}
    return resource("OS::Heat::WaitCondition", depends_on, **given)


def waiting(handle=HANDLE, **properties):
    return hot({"handle": resource(handle), "wait": condition(**properties)}, DATA)


def begun(world, template, **request):
    stack = world.start(template, **request)
    world.run_for(1)
    return stack


def test_it_counts_each_id_once_and_the_last_signal_wakes_it(world):
    stack = begun(world, waiting(count=3))
    for body in ({"id": 1.5, "data": "first"}, {"id": "1.5", "data": "again"}, None):
        stack.signal("handle", body)
    world.run_for(300)
    assert stack.status == "CREATE_IN_PROGRESS"

    stack.signal("handle", {"data": {"x": 1}})
    world.run_for(0.1)
    assert stack.status == "CREATE_COMPLETE"
    assert json.loads(stack.output("data")) == {"1.5": "again", "2": None, "3": {"x": 1}}


def test_one_failure_fails_it(world):
    stack = begun(world, waiting(count=2))
    stack.signal("handle", {"status": "FAILURE", "reason": "no disk", "data": "the log"})

    assert stack.settle("CREATE_FAILED").reason.endswith("WaitConditionFailure: resources.wait: no disk")
    assert json.loads(stack.output("data")) == {"1": "the log"}


def test_its_data_has_the_signals_that_come_after_it_is_complete(world):
    stack = begun(world, waiting())
    stack.signal("handle", {"data": "first"})
    stack.settle("CREATE_COMPLETE").signal("handle", {"data": "late"})

    assert json.loads(stack.output("data")) == {"1": "first", "2": "late"}


@pytest.mark.parametrize(
    ("handle", "spell"), [(HANDLE, str.lower), ("AWS::CloudFormation::WaitConditionHandle", str.capitalize)]
)
def test_a_handle_shows_and_adopts_its_signals_in_its_own_spelling(world, handle, spell):
    api = Api(world)
    path = api.create(hot({"handle": resource(handle)}))
    api.ok("POST", f"{path}/resources/handle/signal", {"id": "web", "reason": "up", "data": "x"})
    export = api.get(f"{path}/export")
    export["resources"]["handle"]["resource_data"] = {}  # as Heat's exports are
    adopted = api.start(None, "adopted", adopt_stack_data=export)
    api.settle(adopted, "ADOPT_COMPLETE")

    expected = {"web": {spell("status"): "SUCCESS", spell("reason"): "up", spell("data"): "x"}}
    assert [api.get(f"{one}/resources/handle/metadata")["metadata"] for one in (path, adopted)] == [expected] * 2


def test_it_times_out_and_says_how_many_came(world):
    began, stack = world.now, begun(world, waiting(count=2))
    stack.signal("handle")

    assert stack.settle("CREATE_FAILED").reason.endswith("WaitConditionTimeout: resources.wait: 1 of 2 received")
    assert world.now - began == pytest.approx(900, abs=1)


@pytest.mark.parametrize("body", ["done", [1], {"status": "MAYBE"}, {"status": []}, {"id": {}}, {"colour": "red"}])
def test_a_malformed_signal_is_refused_and_does_not_count(world, body):
    stack = begun(world, waiting())
    with pytest.raises(InvalidSignal):
        stack.signal("handle", body)

    assert "0 of 1 received" in stack.settle("CREATE_FAILED").reason


def test_a_signal_before_the_condition_starts_counts(world):
    template = waiting(depends_on=["slow"])
    template["resources"]["slow"] = server()
    stack = begun(world, template)
    assert stack.statuses()["wait"] == "INIT_COMPLETE"

    stack.signal("handle")
    stack.settle("CREATE_COMPLETE")


def test_a_higher_count_waits_for_the_difference(world):
    stack = begun(world, waiting())
    stack.signal("handle")
    stack.settle("CREATE_COMPLETE").update(waiting(count=2))
    world.run_for(60)
    assert stack.status == "UPDATE_IN_PROGRESS"

    stack.signal("handle")
    stack.settle("UPDATE_COMPLETE")


def test_an_update_handle_makes_every_update_wait_again(world):
    template = waiting("OS::Heat::UpdateWaitConditionHandle")
    stack = begun(world, template)
    stack.signal("handle")
    stack.settle("CREATE_COMPLETE").update(template)
    world.run_for(60)
    assert stack.status == "UPDATE_IN_PROGRESS"

    stack.signal("handle")
    stack.settle("UPDATE_COMPLETE")


@pytest.mark.parametrize("handle", [HANDLE, "AWS::CloudFormation::WaitConditionHandle"])
def test_a_handle_can_be_passed_into_a_nested_stack(world, handle):
    inner = hot({"wait": condition({"get_param": "handle"})}, parameters={"handle": {"type": "string"}})
    outer = hot({"handle": resource(handle), "inner": resource("inner.yaml", handle={"get_resource": "handle"})})
    stack = begun(world, outer, files=as_files(inner=inner))

    stack.signal("handle")
    world.run_for(0.1)
    assert stack.status == "CREATE_COMPLETE"


def test_its_handle_must_be_a_handle(world):
    assert "not a wait condition handle" in world.start(waiting("OS::Heat::None")).settle("CREATE_FAILED").reason


def test_the_curl_command_carries_a_token_that_only_signals(world):
    api, stack = Api(world), begun(world, waiting())
    *words, url = shlex.split(stack.resource("handle").attribute("curl_cli"))
    [token] = [word.removeprefix("X-Auth-Token: ") for word in words if word.startswith("X-Auth-Token")]

    assert api.send("GET", "/stacks", token=token).status_code == 401
    assert api.send("POST", url, token=token).status_code == 200
    stack.settle("CREATE_COMPLETE")


def test_cloudformations_signed_url_works_and_dies_with_its_resource(world):
    wait = {"Handle": {"Ref": "handle"}, "Timeout": "60"}
    template = {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Resources": {
            "handle": {"Type": "AWS::CloudFormation::WaitConditionHandle"},
            "wait": {"Type": "AWS::CloudFormation::WaitCondition", "Properties": wait},
        },
        "Outputs": {"url": {"Value": {"Ref": "handle"}}, "data": {"Value": {"Fn::GetAtt": ["wait", "Data"]}}},
    }
    api, stack = Api(world), begun(world, template)
    url, body = stack.output("url"), {"Status": "SUCCESS", "Reason": "up", "UniqueId": "web", "Data": "ready"}

    assert api.send("PUT", url, body, token=None).status_code == 200
    assert json.loads(stack.settle("CREATE_COMPLETE").output("data")) == {"web": "ready"}
    stack.update(hot()).settle("UPDATE_COMPLETE").update(template)
    world.run_for(1)
    assert stack.output("url") != url
    assert api.send("PUT", url, body, token=None).status_code == 403
