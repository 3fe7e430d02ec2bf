"""`stoker schema`, judged by a JSON Schema validator."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from app.resources import builtin_catalog
from app.resources.local import local_types
from app.service.template_schema import template_schema
from app.template.yaml.loading import load_document
from tests.support.files import EXAMPLES
from tests.support.groups import indexed_group
from tests.support.world import hot, resource

ROOT = EXAMPLES.parent


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(json.loads(json.dumps(template_schema(builtin_catalog(local_types(Path()))))))


def test_every_template_of_the_project_fits_the_schema(validator):
    files = [path for folder in ("examples", "stoker", "deploy") for path in (ROOT / folder).rglob("*.yaml")]
    texts = {path: text for path in files if "heat_template_version:" in (text := path.read_text(encoding="utf-8"))}
    documents = {path: load_document(text, path.name).data for path, text in texts.items()}
    templates = {path: one for path, one in documents.items() if "heat_template_version" in one}
    assert len(templates) > 20
    assert {path: error.message for path, one in templates.items() for error in validator.iter_errors(one)} == {}


@pytest.mark.parametrize(
    ("written", "fits"),
    [
        (resource("OS::Nova::Server", flavor={"get_param": "a"}, networks=[{"port": {"get_resource": "p"}}]), True),
        (resource("OS::Nova::Server", networks={"repeat": {}}, metadata={"anything": 1}), True),
        ({"type": "OS::Nova::Server", "properties": {"if": ["c", {}, {}]}, "renamed_from": "old"}, True),
        (resource("own.yaml", anything=1), True),
        (resource("OS::Nova::Server", flavour="small"), False),
        (resource("OS::Nova::Server", networks=[{"netwrok": "a"}]), False),
        (resource("OS::Nova::Server", flavor={"get_parm": "a"}), False),
        (indexed_group(definition=resource("OS::Heat::RandomString", lenght=8)), False),
        (indexed_group(rolling={"max_batch": 1}), False),
        ({"type": "OS::Heat::None", "depends": "a"}, False),
    ],
)
def test_the_schema_takes_functions_and_refuses_misspellings(validator, written, fits):
    assert validator.is_valid(hot({"one": written})) is fits
