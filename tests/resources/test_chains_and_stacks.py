"""OS::Heat::ResourceChain and AWS::CloudFormation::Stack."""

import pytest

from app.template.diagnostics import TemplateError
from tests.support.cloud import Server, server
from tests.support.world import as_files, hot, resource

INNER = hot(
    {"s": server(image={"get_param": "image"}, seconds=100)},
    {"image": {"get_attr": ["s", "image"]}},
    {"image": {"type": "string"}},
)
FILES = as_files(inner=INNER)


def chain(types, **properties):
    outputs = {"refs": {"get_attr": ["c", "refs"]}, "images": {"get_attr": ["c", "attributes", "image"]}}
    return hot({"c": resource("OS::Heat::ResourceChain", resources=types, **properties)}, outputs)


def nested(image="v1", **properties):
    given = {"TemplateURL": "inner.yaml", "Parameters": {"image": image}, **properties}
    outputs = {"arn": {"get_resource": "n"}, "image": {"get_attr": ["n", "Outputs.image"]}}
    return hot({"n": resource("AWS::CloudFormation::Stack", **given)}, outputs)


@pytest.mark.parametrize(("concurrent", "seconds"), [(False, 30), (True, 10)])
def test_a_chain_builds_in_order_unless_it_is_concurrent(world, cloud, concurrent, seconds):
    began = world.now
    stack = world.create(chain([Server.name] * 3, concurrent=concurrent, resource_properties={"image": "v7"}))

    assert world.now - began == pytest.approx(seconds, abs=1)
    assert stack.output("refs") == [stack.child("c")[name].physical_id for name in "012"]
    assert stack.output("images") == dict.fromkeys("012", "v7")


def test_a_chain_changes_its_list_in_place_and_is_deleted_in_reverse(world, cloud):
    stack = world.create(chain([Server.name]))
    stack.update(chain([Server.name] * 3)).settle("UPDATE_COMPLETE").delete().settle("DELETE_COMPLETE")

    assert (cloud.calls("boot"), cloud.calls("delete")) == (list("012"), list("210"))


def test_a_chain_may_take_its_properties_from_another_resource(world):
    template = chain([Server.name, "inner.yaml"], resource_properties={"get_attr": ["v", "value"]})
    template["resources"]["v"] = resource("OS::Heat::Value", value={"image": "v3"})

    assert world.create(template, files=FILES).output("images") == {"0": "v3", "1": "v3"}


def test_a_cloudformation_stack_has_an_arn_and_outputs_and_updates_in_place(world):
    stack = world.create(nested(), files=FILES)
    arn = stack.output("arn")
    assert arn.startswith("arn:openstack:heat::demo:stacks/") and arn.endswith(stack.child("n").id)

    stack.update(nested("v2"), files=FILES).settle("UPDATE_COMPLETE")
    assert (stack.output("arn"), stack.output("image")) == (arn, "v2")


def test_its_own_timeout_stops_its_nested_stack(world, cloud):
    began = world.now
    stack = world.start(nested(TimeoutInMinutes=1), files=FILES).settle("CREATE_FAILED")
    assert "TimeoutInMinutes" in stack.reason and world.now - began == pytest.approx(60, abs=1)

    world.run_for(1)
    assert (stack.child("n").status, cloud.calls("cancel")) == ("CREATE_FAILED", ["s"])


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (chain([Server.name, "No::Such::Type"]), "could not be found"),
        (chain([Server.name], resource_properties={"colour": "red"}), "Unknown Property colour"),
        (nested(TemplateURL="http://127.0.0.1/inner.yaml"), "not among the request's files"),
        (nested(Parameters={"image": "v1", "colour": "red"}), "colour"),
        (nested(Parameters={}), "image"),
    ],
)
def test_what_they_hold_is_validated(world, template, message):
    with pytest.raises(TemplateError, match=message):
        world.start(template, files=FILES)


def test_a_chain_passes_on_the_attributes_that_only_groups_have(world):
    empty = {"count": 0, "resource_def": {"type": Server.name}}
    template = chain(["OS::Heat::ResourceGroup"], resource_properties=empty)
    template["outputs"] = {"maps": {"value": {"get_attr": ["c", "refs_map"]}}}

    assert world.create(template).output("maps") == [{}]


def test_a_long_name_of_a_nested_stack_keeps_its_start_and_its_end(world):
    name = "r" * 200
    files = as_files(outer=hot({name: resource("inner.yaml")}), inner=hot({}))
    outer = world.create(hot({name: resource("outer.yaml")}), name="shop", files=files).child(name)

    inner = outer.child(name).row.name

    assert inner == "sh-" + outer.resource(name).physical_name[-252:]
    assert inner in [event.physical_id for event in outer.events()]
