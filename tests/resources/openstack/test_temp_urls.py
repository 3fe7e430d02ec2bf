"""The `TEMP_URL` transports: metadata is pushed to Swift, and signals are read from it."""

import json
from base64 import b64decode
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest

from app.engine.read.events import masked_properties
from app.service.caller import Caller
from app.service.software import software
from app.template.diagnostics import TemplateError
from stoker.sdk.testing import WorkerDied
from tests.live_cloud.rig import attr, failing_after, ref, server
from tests.support.openstack import COMPUTE, OBJECT_STORE, STOKER, WRITES, Error, SimulatedCloud
from tests.support.openstack.operated import operated
from tests.support.openstack.swift import as_guest
from tests.support.software import SCRIPT, inputs_of
from tests.support.world import hot, resource

POLLING = {"software_config_transport": "POLL_TEMP_URL"}
IN_SWIFT = {"signal_transport": "TEMP_URL_SIGNAL"}
QUIET = {"signal_transport": "NO_SIGNAL"}
HANDLE = resource("OS::Heat::WaitConditionHandle", **IN_SWIFT)


def deployed(**properties):
    return resource("OS::Heat::DeployedServer", **POLLING | properties)


def nova(**properties):
    given = {"networks": [{"allocate_network": "none"}], "user_data_format": "SOFTWARE_CONFIG"}
    return server(**given | POLLING | properties)


def deployment(**properties):
    return {
        "c": SCRIPT,
        "d": resource("OS::Heat::SoftwareDeployment", server=ref("box"), config=ref("c"), **properties),
    }


def metadata_url(stack, name="box"):
    return stack.resource(name).attribute("os_collect_config")["request"]["metadata_url"]


def collected(openstack, url):
    answer = as_guest(openstack, "GET", url)
    assert answer.status == 200
    return json.loads(answer.body)


def offered(openstack, url):
    return [inputs_of(one) for one in collected(openstack, url)["deployments"]]


def in_swift(openstack):
    return [*openstack.things("container"), *openstack.things("object")]


@pytest.mark.parametrize("box", [deployed, nova])
def test_a_guest_reads_each_run_and_answers_it_in_swift(world, openstack, box):
    def template(word):
        given = {"input_values": {"word": word}, "actions": ["CREATE", "UPDATE", "DELETE"]}
        return hot({"box": box()} | deployment(**given, **IN_SWIFT), {"result": attr("d", "result")})

    def answer(action):
        world.run_for(60)
        [inputs] = offered(openstack, url := metadata_url(stack))
        assert (stack.status, inputs["deploy_signal_verb"]) == (f"{action}_IN_PROGRESS", "PUT")
        assert collected(openstack, url)["os-collect-config"]["collectors"] == ["request", "local"]
        as_guest(openstack, "PUT", inputs["deploy_signal_id"], {"result": inputs["word"]})
        stack.settle(f"{action}_COMPLETE")
        return inputs["deploy_signal_id"]

    stack = world.start(template("one"))
    first = answer("CREATE")
    stack.update(template("two"))
    world.run_for(5)
    as_guest(openstack, "PUT", first, {"result": "late"})
    answer("UPDATE")
    assert stack.output("result") == "two"

    stack.delete()
    answer("DELETE")
    world.run_until_idle()
    assert in_swift(openstack) == []


def test_a_server_boots_with_the_url(world, openstack):
    ignition = json.dumps({"ignition": {"version": "3.0.0"}})
    stack = world.create(hot({"box": nova(user_data=ignition)}))

    [call] = openstack.calls_to(COMPUTE, "POST", "/servers")
    source = json.loads(b64decode(call.body["server"]["user_data"]))["storage"]["files"][0]["contents"]["source"]
    told = json.loads(b64decode(source.partition(",")[2]))["os-collect-config"]
    assert told == collected(openstack, metadata_url(stack))["os-collect-config"]


@pytest.mark.parametrize(("body", "words"), [({"deploy_status_code": 3}, "status code: 3"), ([1], "a JSON object")])
def test_a_bad_result_fails_the_deployment(world, openstack, body, words):
    stack = world.start(hot({"box": deployed()} | deployment(**IN_SWIFT)))
    world.run_for(5)

    as_guest(openstack, "PUT", offered(openstack, metadata_url(stack))[0]["deploy_signal_id"], body)

    assert words in stack.settle("CREATE_FAILED").reason


@pytest.mark.parametrize("status", [503, 403])
def test_a_push_outlasts_an_outage_and_is_reported_once(world, openstack, status):
    stack = world.create(hot({"box": deployed()}))
    world.run_until_idle()
    openstack.fail(Error(status), OBJECT_STORE, seconds=7200)

    stack.update(hot({"box": deployed()} | deployment(**QUIET))).settle("UPDATE_COMPLETE")
    assert offered(openstack, metadata_url(stack)) == []
    world.run_until_idle()

    assert len(offered(openstack, metadata_url(stack))) == 1
    assert sum("could not be pushed" in event.reason for event in stack.events()) == 1


def test_a_push_that_is_overtaken_is_made_again(world, openstack):
    stack, caller = world.create(hot({"box": deployed()})), Caller("demo", "ann")
    world.run_until_idle()
    config = software.create_config(world.runtime, caller, {})["id"]
    fields = {"config_id": config, "server_id": stack["box"].physical_id}

    def overtake(call):
        if call.method == "PUT":
            openstack.before.clear()
            software.create_deployment(world.runtime, caller, fields)
            world.run_for(1)

    openstack.before.append(overtake)
    first = software.create_deployment(world.runtime, caller, fields)
    world.run_until_idle()
    assert len(offered(openstack, metadata_url(stack))) == 2

    software.delete_deployment(world.runtime, caller, first["id"])
    world.run_until_idle()
    assert len(offered(openstack, metadata_url(stack))) == 1


def test_metadata_that_scaling_changes_is_pushed(world, openstack):
    step = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    resources = {
        "group": resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=2, resource={"type": "OS::Heat::None"}),
        "out": resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=ref("group"), **step),
        "box": deployed() | {"metadata": {"peers": attr("group", "current_size")}},
    }
    stack = world.create(hot(resources))
    world.run_until_idle()

    stack.signal("out")
    world.run_until_idle()

    assert collected(openstack, metadata_url(stack))["peers"] == 2


def test_an_agent_learns_of_another_transport_at_its_old_url(world, openstack):
    stack = world.create(hot({"box": deployed()}))
    url = metadata_url(stack)

    stack.update(hot({"box": deployed(software_config_transport="POLL_SERVER_CFN")}))
    world.run_until_idle()

    assert collected(openstack, url)["os-collect-config"]["collectors"] == ["cfn", "local"]
    stack.delete().settle("DELETE_COMPLETE")
    assert in_swift(openstack) == []


@pytest.mark.parametrize("is_theirs", [False, True])
def test_servers_share_a_named_container_which_goes_only_if_stoker_made_it(world, openstack, is_theirs):
    if is_theirs:
        openstack.neighbour.call(OBJECT_STORE, "PUT", "/shared")
    boxes = {name: deployed(deployment_swift_data={"container": "shared", "object": f"é/{name}"}) for name in "ab"}
    stack = world.create(hot(boxes))
    urls = {name: metadata_url(stack, name) for name in boxes}
    assert [collected(openstack, url)["deployments"] for url in urls.values()] == [[], []]

    stack.update(hot({"a": boxes["a"]})).settle("UPDATE_COMPLETE")
    assert in_swift(openstack) == ["shared", "shared/é/a"]
    stack.delete().settle("DELETE_COMPLETE")
    assert in_swift(openstack) == ["shared"] * is_theirs


def test_a_named_object_passes_to_a_replacement_and_back(world, openstack):
    def template(word):
        named = {"container": "c", "object": "o"}
        return {"box": nova(user_data=word, deployment_swift_data=named) | {"metadata": {"word": word}}}

    stack = world.create(hot(template("old")))
    url = metadata_url(stack)

    stack.update(hot(template("new") | failing_after("box")), disable_rollback=False).settle("ROLLBACK_COMPLETE")
    world.run_until_idle()
    assert collected(openstack, url)["word"] == "old"
    stack.update(hot(template("new"))).settle("UPDATE_COMPLETE")
    world.run_until_idle()
    assert collected(openstack, url)["word"] == "new"


def test_a_wait_condition_counts_more_signals_than_one_step_reads(world, openstack):
    wait = resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=600, count=60)
    stack = world.start(hot({"handle": HANDLE, "wait": wait}, {"data": attr("wait", "data")}))
    world.run_for(5)
    url = json.loads(stack.resource("handle").attribute("signal"))["alarm_url"]

    for number in range(59):
        as_guest(openstack, "PUT", url, {"data": number})
    world.run_for(60)
    assert stack.status == "CREATE_IN_PROGRESS"
    as_guest(openstack, "PUT", url, {"data": 59})

    assert list(json.loads(stack.settle("CREATE_COMPLETE").output("data")).values()) == list(range(60))
    stack.delete().settle("DELETE_COMPLETE")
    assert in_swift(openstack) == []


EVERYTHING = {"box": deployed(deployment_swift_data={"container": "c"}), "handle": HANDLE} | deployment(**IN_SWIFT)


@pytest.mark.parametrize("write", range(6))
def test_a_worker_that_dies_after_a_write_leaks_nothing(world, openstack, write):
    writes, died = count(), []

    def die(call):
        if call.method in WRITES and next(writes) == write:
            died.append(call)
            raise WorkerDied

    openstack.after.append(die)
    stack = world.start(hot(EVERYTHING))
    world.run_until(lambda: died, within=60)

    stack.delete().settle("DELETE_COMPLETE")
    world.run_until_idle()
    assert openstack.left_by(STOKER) == []


def test_no_event_shows_a_url(world, openstack):
    copies = {"url": attr("box", "os_collect_config", "request", "metadata_url"), "signal": attr("handle", "signal")}
    stack = world.start(hot(EVERYTHING | {"copy": resource("OS::Heat::Value", value=copies)}))
    world.run_for(5)
    urls = metadata_url(stack), json.loads(stack.resource("handle").attribute("signal"))["alarm_url"]

    shown = str([masked_properties(world.keyring, event) for event in stack.events()])

    assert "'url': '******'" in shown
    assert [url for url in urls if parse_qs(urlsplit(url).query)["temp_url_sig"][0] in shown] == []


GROUP = resource("OS::Heat::SoftwareDeploymentGroup", servers={"a": "a"}, **IN_SWIFT)


@pytest.mark.parametrize("declared", [deployed(), nova(), HANDLE, GROUP])
def test_a_cloud_without_swift_refuses_them(tmp_path, declared):
    refusal = pytest.raises(TemplateError, match="need the object-store service")
    with SimulatedCloud().world(tmp_path, without=[OBJECT_STORE]) as world, refusal:
        world.start(hot({"a": declared}))


@pytest.mark.parametrize(("transport", "trusts"), [(IN_SWIFT, 1), ({}, 0)])
def test_only_a_stack_that_uses_swift_gets_a_trust(openstack, tmp_path, transport, trusts):
    group = resource(GROUP["type"], servers={"a": "a"}, **transport)
    with operated(openstack, tmp_path) as stoker:
        stoker.send("shop.ann", "POST", "/stacks", {"stack_name": "s", "template": hot({"a": group})})
        stoker.world.run_for(5)

        assert len(stoker.keystone.trusts) == len(openstack.things("container")) == trusts
