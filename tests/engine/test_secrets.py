"""Secrets reach the resources that need them, and nothing else."""

import logging

import pytest

from app.template.diagnostics import TemplateError
from tests.support.cloud import server
from tests.support.world import as_files, hot, resource

CANARY = "canary-7f3a:canary-91bc"
HIDDEN = {"password": {"type": "string", "hidden": True}}
PASSWORD = {"get_param": "password"}


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.glob("stoker.db*"))


@pytest.mark.parametrize(
    "computed",
    [
        PASSWORD,
        {"str_split": [":", PASSWORD, 1]},
        {"digest": ["sha256", PASSWORD]},
        {"list_join": ["/", ["x", PASSWORD]]},
    ],
)
def test_a_hidden_value_is_masked_however_far_it_travels(world, tmp_path, computed):
    member = hot({"a": server(image="bad", user_data={"get_param": "plain"})}, parameters={"plain": {"type": "string"}})
    definition = {"type": "member.yaml", "properties": {"plain": {"get_attr": ["value", "value"]}}}
    template = {
        "value": resource("OS::Heat::Value", value=computed),
        "group": resource("OS::Heat::ResourceGroup", resource_def=definition),
    }
    outputs = {"clear": {"get_attr": ["value", "value"]}}
    stack = world.start(hot(template, outputs, HIDDEN), files=as_files(member=member), parameters={"password": CANARY})
    stack.settle("CREATE_FAILED")

    assert "it would not start with" in stack.row.reason and stack.row.reason.endswith("******")
    assert stack.output("clear").encode() not in on_disk(tmp_path), "the owner reads it, and the disk does not hold it"
    assert b"canary" not in on_disk(tmp_path)


def test_a_generated_secret_is_masked_after_leaving_its_nested_stack(world, tmp_path):
    files = as_files(inner=hot({"key": resource("OS::Heat::RandomString")}, {"key": {"get_resource": "key"}}))
    key = {"get_attr": ["inner", "key"]}
    template = hot({"inner": resource("inner.yaml"), "a": server(image="bad", user_data=key)}, {"key": key})
    stack = world.start(template, files=files).settle("CREATE_FAILED")

    assert stack.row.reason.endswith("start with ******")
    assert stack.output("key").encode() not in on_disk(tmp_path)


def test_an_unexpected_exception_is_logged_without_the_secret(world, cloud, caplog):
    def leak(what, machine):
        raise RuntimeError(f"cannot use {machine.image}")

    cloud.on_call = leak
    with caplog.at_level(logging.WARNING):
        world.start(hot({"a": server(image=PASSWORD)}, parameters=HIDDEN), parameters={"password": CANARY}).settle()

    assert "RuntimeError: cannot use ******" in caplog.text and "canary-" not in caplog.text


def test_validation_does_not_quote_a_hidden_value(world):
    with pytest.raises(TemplateError, match=r"Value '\*+' is not a number"):
        world.start(hot({"a": server(seconds=PASSWORD)}, parameters=HIDDEN), parameters={"password": CANARY})


HALF = {"str_split": [":", PASSWORD, 1]}


@pytest.mark.parametrize(
    "computed", [{"list_join": ["/", [PASSWORD, HALF]]}, {"map_replace": [{"k": 1}, {"keys": {"k": HALF}}]}]
)
def test_a_piece_of_a_secret_is_masked_wherever_it_stands(world, computed):
    template = hot({"a": server(image="bad", user_data=computed)}, parameters=HIDDEN)

    stack = world.start(template, parameters={"password": CANARY}).settle("CREATE_FAILED")

    assert "******" in stack.row.reason and "canary" not in stack.row.reason


def test_a_value_given_to_a_nested_templates_hidden_parameter_is_secret_in_the_parent_too(world):
    stack = world.create(
        hot({"a": resource("inner.yaml", password=CANARY)}), files=as_files(inner=hot(parameters=HIDDEN))
    )

    assert stack.resource("a").secrets() == {CANARY}
