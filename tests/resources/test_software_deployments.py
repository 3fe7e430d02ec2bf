"""Deployments, alone and in groups."""

import pytest

from app.contract import InvalidSignal
from app.engine.features import signals
from app.engine.features.signals import NotNow
from app.resources.software.records import CONFIG, DEPLOYMENT
from app.store.schema import tables
from app.template.diagnostics import TemplateError
from tests.support.software import SCRIPT, answered, deploying, inputs_of, offered
from tests.support.world import hot, resource

SERVERS = {name: f"id-{name}" for name in "abcde"}


def attributes(*names):
    return {name: {"get_attr": ["d", name]} for name in names}


def test_it_offers_a_derived_config_and_the_signal_wakes_it(world):
    template = deploying(input_values={"disk": "sda", "extra": [1]}, outputs=attributes("result", "deploy_stdout"))
    stack = world.start(template, name="shop")
    world.run_for(1800)
    [config] = offered(world)
    values = inputs_of(config)

    assert len(world.ran) < 12, "it must not poll"
    assert (config["group"], config["config"]) == ("script", "echo") and config["id"] != stack["c"].physical_id
    assert values.pop("deploy_signal_id") == stack.resource("d").signal_address.signal_url
    assert values == {
        "word": "hi",
        "disk": "sda",
        "extra": [1],
        "deploy_server_id": "box",
        "deploy_action": "CREATE",
        "deploy_stack_id": f"shop/{stack.id}",
        "deploy_resource_name": "d",
        "deploy_signal_transport": "CFN_SIGNAL",
        "deploy_signal_verb": "POST",
    }
    stack.signal("d", {"result": 42, "deploy_stdout": "done", "deploy_status_code": "0", "oops": None})
    world.run_for(0.1)
    assert stack.status == "CREATE_COMPLETE"
    assert (stack.output("result"), stack.output("deploy_stdout")) == (42, "done")


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        ({"deploy_status_code": 2}, "deploy_status_code : Deployment exited with non-zero status code: 2"),
        ({"deploy_status_code": 0, "oops": "no disk"}, "oops : no disk"),
    ],
)
def test_a_status_code_or_an_error_output_fails_it_and_keeps_the_output(world, signal, reason):
    stack = answered(world.start(deploying()), "CREATE_FAILED", signal | {"deploy_stderr": "why"})

    assert stack.reason.endswith(f"Deployment to server failed: {reason}")
    assert stack.resource("d").attribute("deploy_stderr") == "why"


def test_an_output_that_the_config_lacks_is_an_error(world):
    stack = answered(world.start(deploying(outputs=attributes("result", "nope"))), "CREATE_COMPLETE", {"nope": 1})

    assert stack.output("result") is None
    with pytest.raises(AssertionError, match=r"\(d nope\) is incorrect"):
        stack.output("nope")


def test_a_malformed_signal_is_refused_and_a_late_one_is_ignored(world):
    stack = world.start(deploying())
    world.run_for(1)
    with pytest.raises(InvalidSignal):
        stack.signal("d", ["done"])
    answered(stack, "CREATE_COMPLETE", {"result": 1}).signal("d", {"result": 2, "deploy_status_code": 1})

    shown = stack.resource("d").attribute("show")
    assert (shown["status"], shown["output_values"]["result"]) == ("COMPLETE", 1)


def test_an_update_runs_it_again_only_if_something_changed(world):
    stack = answered(world.start(deploying()), "CREATE_COMPLETE")
    deployment, [first] = stack["d"].physical_id, offered(world)
    with_metadata = deploying()
    with_metadata["resources"]["d"]["metadata"] = {"note": 1}
    stack.update(with_metadata).settle("UPDATE_COMPLETE")
    assert offered(world) == [first]

    answered(stack.update(deploying(input_values={"word": "bye"})), "UPDATE_COMPLETE")
    [second] = offered(world)
    assert stack["d"].physical_id == deployment and second["id"] != first["id"]
    assert (inputs_of(second)["word"], inputs_of(second)["deploy_action"]) == ("bye", "UPDATE")
    assert world.count(tables.documents, tables.documents.c.kind.in_([CONFIG, DEPLOYMENT])) == 3


def test_an_input_marked_replace_on_change_replaces_it(world):
    stack = answered(world.start(deploying(input_values={"disk": "sda"})), "CREATE_COMPLETE")
    before = stack["d"].physical_id

    answered(stack.update(deploying(input_values={"disk": "sdb"})), "UPDATE_COMPLETE")
    [config] = offered(world)
    assert stack["d"].physical_id != before and inputs_of(config)["deploy_action"] == "CREATE"


def test_it_waits_for_a_signal_in_every_action_that_it_names(world):
    stack = world.create(deploying(actions=["SUSPEND", "RESUME", "DELETE"]))
    assert offered(world) == []

    for action in ("SUSPEND", "RESUME"):
        answered(stack.act(action), f"{action}_COMPLETE")
        assert [inputs_of(config)["deploy_action"] for config in offered(world)] == [action]
    answered(stack.delete(), "DELETE_FAILED", {"deploy_status_code": 1})
    answered(stack.delete(), "DELETE_COMPLETE")
    assert world.count(tables.documents) == 0


def test_once_suspended_it_takes_no_signal(world):
    stack = world.create(deploying(signal_transport="NO_SIGNAL")).act("SUSPEND").settle("SUSPEND_COMPLETE")

    assert "deploy_signal_id" not in inputs_of(offered(world)[0])
    with pytest.raises(NotNow):
        stack.signal("d")


def test_a_delete_does_not_wait_for_a_server_that_is_gone(world):
    servers = world.create(hot({"s": resource("OS::Heat::DeployedServer")}))
    stack = world.create(deploying(server=servers["s"].physical_id, actions=["DELETE"]))
    servers.delete().settle("DELETE_COMPLETE")

    stack.delete().settle("DELETE_COMPLETE")


def test_a_timeout_fails_the_deployments_record(world):
    stack = world.start(deploying(), timeout_mins=1).settle("CREATE_FAILED")
    world.run_until_idle()

    assert stack.resource("d").attribute("show")["status"] == "FAILED"
    stack.delete().settle("DELETE_COMPLETE")
    assert world.count(tables.documents) == 0


def test_a_config_that_does_not_exist_fails_the_create_and_not_the_delete(world):
    stack = world.start(deploying(config="nope", actions=["CREATE", "DELETE"])).settle("CREATE_FAILED")

    assert "Software config with id nope not found" in stack.reason
    stack.delete().settle("DELETE_COMPLETE")


def test_a_component_chooses_the_actions(world):
    parts = [{"actions": ["CREATE"], "tool": "script"}, {"actions": ["DELETE"], "tool": "puppet"}]
    template = deploying(source=resource("OS::Heat::SoftwareComponent", configs=parts), actions=["SUSPEND"])
    stack = answered(world.start(template), "CREATE_COMPLETE")

    assert offered(world)[0]["group"] == "component"
    stack.act("SUSPEND").settle("SUSPEND_COMPLETE")
    answered(stack.delete(), "DELETE_COMPLETE")


def test_a_structured_deployment_fills_in_its_inputs(world):
    content = {"a": [{"in": "word"}, {"in": "absent"}], "b": {"in": "deploy_action"}, "c": {"get_input": "word"}}
    source = resource("OS::Heat::StructuredConfig", config=content)
    given = {"input_key": "in", "input_values": {"word": "hi"}, "signal_transport": "NO_SIGNAL"}
    world.create(deploying("StructuredDeployment", source, **given))
    assert offered(world)[0]["config"] == {"a": ["hi", None], "b": "CREATE", "c": {"get_input": "word"}}

    strict = deploying("StructuredDeployment", source, input_values_validate="STRICT", **given)
    assert "The Parameter (absent) was not provided." in world.start(strict).settle("CREATE_FAILED").reason


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (deploying(signal_transport="ZAQAR_SIGNAL"), "not use Zaqar"),
        (deploying("SoftwareDeploymentGroup", servers=SERVERS, signal_transport="ZAQAR_SIGNAL"), "not use Zaqar"),
        (hot({"s": resource("OS::Heat::DeployedServer", software_config_transport="ZAQAR_MESSAGE")}), "not use Zaqar"),
        (deploying("SoftwareDeploymentGroup", servers={"a/b": "x"}), "cannot name"),
        (hot({"g": resource("OS::Heat::SoftwareDeploymentGroup", servers={"a": ["x"]})}), "must be a string"),
    ],
)
def test_what_cannot_work_is_refused_once_and_with_the_reason(world, template, message):
    with pytest.raises(TemplateError, match=message) as refusal:
        world.start(template)
    assert len(refusal.value.diagnostics) == 1


def test_a_hidden_input_stays_out_of_the_failure(world):
    template = deploying(input_values={"word": {"get_param": "p"}})
    template["parameters"] = {"p": {"type": "string", "hidden": True, "default": "hunter22"}}
    stack = answered(world.start(template), "CREATE_FAILED", {"oops": "bad password hunter22"})

    assert "oops : ******. Its outputs have" in stack.reason
    assert not [event for event in stack.events() if "hunter22" in event.reason]


def batches(stack):
    """Answer each batch in turn, and list them."""
    seen = []
    while stack.world.run_for(20) or stack.status.endswith("IN_PROGRESS"):
        members = stack.child("d")
        seen.append("".join(name for name, status in members.statuses().items() if status.endswith("IN_PROGRESS")))
        for name in seen[-1]:
            members.signal(name, {"deploy_stdout": name, "result": name.upper()})
    assert stack.status.endswith("COMPLETE"), stack.reason
    return seen


def test_a_group_deploys_in_batches_and_maps_the_outputs(world):
    policy = {"batch_create": {"max_batch_size": 3}, "rolling_update": {"max_batch_size": 2, "pause_time": 5}}

    def group(servers, word):
        given = {"servers": servers, "input_values": {"word": word}}
        return deploying("SoftwareDeploymentGroup", SCRIPT, attributes("deploy_stdouts", "result"), policy, **given)

    stack = world.start(group(SERVERS, "one"))
    assert batches(stack) == ["abc", "de"]
    assert batches(stack.update(group(SERVERS, "two"))) == ["ab", "cd", "e"]
    assert inputs_of(offered(world, "id-e")[0])["word"] == "two"

    assert batches(stack.update(group({"a": "id-a", "f": "id-f"}, "two"))) == ["f"]
    assert stack.output("deploy_stdouts") == {"a": "a", "f": "f"} and stack.output("result") == {"a": "A", "f": "F"}
    assert offered(world, "id-b") == []


def test_a_group_shows_the_output_of_a_member_that_failed(world):
    stack = world.start(deploying("SoftwareDeploymentGroup", servers={"a": "box"}))
    world.run_for(1)
    stack.child("d").signal("a", {"deploy_status_code": 3})

    assert stack.settle("CREATE_FAILED").resource("d").attribute("deploy_status_codes") == {"a": 3}


@pytest.mark.parametrize("kind", ["SoftwareDeployment", "StructuredDeployment"])
def test_a_groups_old_name_becomes_the_new_one_in_place(world, kind):
    given = {"servers": {"a": "box"}, "signal_transport": "NO_SIGNAL"}
    stack = world.create(deploying(f"{kind}s", **given))
    before = (stack["d"].physical_id, offered(world))

    stack.update(deploying(f"{kind}Group", **given)).settle("UPDATE_COMPLETE")
    assert (stack["d"].physical_id, offered(world)) == before
    assert (stack["d"].type, stack.child("d")["a"].type) == (f"OS::Heat::{kind}Group", f"OS::Heat::{kind}")


def test_a_delete_does_not_wait_for_a_server_that_was_deleted_by_hand(world, cloud):
    template = deploying(server={"get_resource": "vm"}, actions=["DELETE"])
    template["resources"]["vm"] = resource("Sim::Server")
    stack = world.create(template)
    cloud.machines.clear()

    stack.delete().settle("DELETE_COMPLETE")


def run_by_the_server(stack, fails=False):
    """Plays the guest until the operation ends, and lists the actions that it was given."""
    ran = []
    stack.world.run_for(1)
    while stack.status.endswith("IN_PROGRESS"):
        [row] = [row for row in stack.rows if row.status == "IN_PROGRESS"]
        ran.append(row.action)
        signals.deliver(stack.world.runtime, row, {"deploy_status_code": int(fails)})
        stack.world.run_for(1)
    return ran


def test_a_retry_runs_only_what_failed(world):
    def template(word):
        return deploying(actions=["CREATE", "UPDATE", "DELETE"], input_values={"word": word})

    stack = world.start(template("one"))
    assert run_by_the_server(stack, fails=True) == run_by_the_server(stack.update(template("one"))) == ["CREATE"]
    assert run_by_the_server(stack.update(template("two")), fails=True) == ["UPDATE"]
    assert run_by_the_server(stack.update(template("two"))) == ["UPDATE"]
    assert stack.status == "UPDATE_COMPLETE"


def test_a_replacement_on_the_same_server_runs_after_the_old_ones_delete(world):
    def template(disk):
        return deploying(actions=["CREATE", "DELETE"], input_values={"disk": disk})

    run_by_the_server(stack := world.start(template("sda")))

    assert run_by_the_server(stack.update(template("sdb"))) == ["DELETE", "CREATE"]
