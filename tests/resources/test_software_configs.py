"""The kinds of software config."""

from email import message_from_string

import pytest
import yaml

from app.resources.software.records import CONFIG
from app.store.schema import tables
from app.template.diagnostics import TemplateError
from tests.support.world import hot, resource

SHOW = {"show": {"get_attr": ["c", "show"]}, "text": {"get_attr": ["c", "config"]}}


def config(kind, **properties):
    return hot({"c": resource(f"OS::Heat::{kind}", **properties)}, SHOW)


def test_inputs_get_typed_defaults_as_in_heat(world):
    inputs = [{"name": kind, "type": kind} for kind in ("String", "Number", "CommaDelimitedList", "Json", "Boolean")]
    inputs += [{"name": "n", "type": "Number", "default": "3"}, {"name": "r", "default": 5, "replace_on_change": True}]
    shown = world.create(config("SoftwareConfig", config="ls", inputs=inputs, outputs=[{"name": "o"}])).output("show")

    assert [one["default"] for one in shown["inputs"]] == ["", 0, [], {}, False, 3, "5"]
    assert [one["name"] for one in shown["inputs"] if "replace_on_change" in one] == ["r"]
    assert shown["outputs"] == [{"name": "o", "description": "", "type": "String", "error_output": False}]
    assert (shown["group"], shown["config"], shown["options"]) == ("Heat::Ungrouped", "ls", {})


def test_a_change_makes_a_new_config_and_a_delete_leaves_none(world):
    stack = world.create(config("SoftwareConfig", config="one"))
    first = stack["c"].physical_id

    stack.update(config("SoftwareConfig", config="two")).settle("UPDATE_COMPLETE")
    assert stack["c"].physical_id != first and stack.output("text") == "two"
    assert world.count(tables.documents, tables.documents.c.kind == CONFIG) == 1
    stack.delete().settle("DELETE_COMPLETE")
    assert world.count(tables.documents) == 0


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (config("SoftwareConfig", inputs=[{"name": "n", "type": "Number", "default": "many"}]), "'many' is not"),
        (config("SoftwareComponent", configs=[{"tool": "a"}, {"tool": "b", "actions": ["UPDATE"]}]), "action UPDATE"),
        (config("SoftwareComponent", configs=[]), "length"),
        (config("MultipartMime", parts=[{"config": "x", "filename": "a\nX-Header: b"}]), "one line"),
    ],
)
def test_a_faulty_config_is_refused(world, template, message):
    with pytest.raises(TemplateError, match=message):
        world.start(template)


def test_a_cloud_config_is_yaml_that_cloud_init_recognises(world):
    settings = {"packages": ["é", "yes"], "write_files": [{"content": "a\nb\n", "permissions": "0644"}]}
    text = world.create(config("CloudConfig", cloud_config=settings)).output("text")

    assert text.startswith("#cloud-config\n") and yaml.safe_load(text) == settings


def test_a_multipart_message_holds_its_parts_and_is_the_same_every_time(world):
    parts = [
        {"config": {"get_resource": "script"}, "filename": "setup.sh"},
        {"config": "héllo", "subtype": "x-include-url"},
        {"config": {"get_resource": "inner"}, "type": "multipart"},
    ]
    template = config("MultipartMime", parts=parts)
    template["resources"] |= {
        "script": resource("OS::Heat::SoftwareConfig", config="#!/bin/sh\nls"),
        "inner": resource("OS::Heat::MultipartMime", parts=[{"config": "a"}, {"config": "b"}]),
    }
    text = world.create(template).output("text")

    found = message_from_string(text).get_payload()
    assert [(one.get_content_type(), one.get_filename(), one.get_payload(decode=True).decode()) for one in found] == [
        ("text/plain", "setup.sh", "#!/bin/sh\nls"),
        ("text/x-include-url", None, "héllo"),
        ("text/plain", None, "a"),
        ("text/plain", None, "b"),
    ]
    assert world.create(template).output("text") == text
