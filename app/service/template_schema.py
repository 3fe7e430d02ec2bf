"""A JSON Schema of HOT templates, for editors. It has the keys and functions of all versions together."""

import inspect
from collections.abc import Iterable, Mapping

from app.contract import Kind, NestedStack, Property, ResourceType, Schema
from app.contract.catalog import TEMPLATE, Catalog
from app.template.model.constraints import AllowedValues
from app.template.model.parameters import TYPE_NAMES
from app.template.model.versions import DIALECTS, HOT_KEY, NEWEST_FUNCTIONS
from app.template.values import Json

_HOT = [dialect for dialect in DIALECTS if dialect.is_hot]
_NEWEST = _HOT[-1]
_FUNCTION = {"$ref": "#/definitions/function"}
_VALUE = {"$ref": "#/definitions/value"}
_TEXT = {"type": ["string", "null"]}
# The engine converts between these, so "3" is a number and 3 is a string.
_SCALAR = ["string", "number", "boolean"]
_JSON_TYPES = {
    Kind.STRING: _SCALAR,
    Kind.INTEGER: _SCALAR,
    Kind.NUMBER: _SCALAR,
    Kind.BOOLEAN: ["boolean", "string"],
    Kind.LIST: ["array"],
    Kind.MAP: ["object"],
}


def template_schema(catalog: Catalog) -> dict[str, Json]:
    """A type that the catalog lacks may be a template or a name from an environment, and takes any properties."""
    types = [catalog.implementing(name) for name in catalog.names(admin=True) if name != TEMPLATE]
    versions = [name for dialect in _HOT for name in (dialect.date, dialect.alias) if name]
    sections = {
        # A YAML 1.1 parser makes a date of it, which is none of JSON's types.
        HOT_KEY: {"anyOf": [{"enum": versions}, {"not": {"type": [*_SCALAR, "array", "object", "null"]}}]},
        "description": {},
        "parameter_groups": {"type": ["array", "null"]},
        "parameters": _map_of(_parameter()),
        "conditions": _map_of({"anyOf": [{"type": "boolean"}, _FUNCTION]}),
        "resources": _map_of(_resource()),
        "outputs": _map_of(_closed({"value": _VALUE, "description": {}, "condition": _VALUE}, required=["value"])),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Heat template, as Stoker runs it",
        **_closed(sections, required=[HOT_KEY]),
        "definitions": {
            "function": _function(),
            "value": {"anyOf": [_FUNCTION, {}]},
            "typed": _typed(types),
        },
    }


def _closed(keys: Mapping[str, Json], required: Iterable[str] = ()) -> dict[str, Json]:
    needed = {"required": names} if (names := list(required)) else {}
    return {"type": "object", "properties": dict(keys), "additionalProperties": False, **needed}


def _map_of(values: Json) -> dict[str, Json]:
    return {"type": ["object", "null"], "additionalProperties": values}


def _function() -> dict[str, Json]:
    known = {name: {"description": one.summary} for name, one in NEWEST_FUNCTIONS.items()}
    return _closed(known) | {"minProperties": 1, "maxProperties": 1}


def _parameter() -> dict[str, Json]:
    constraint = _closed({key: {} for key in (*_NEWEST.constraint_keys, "description")})
    keys: dict[str, Json] = {key: {} for key in _NEWEST.parameter_keys}
    keys |= {"type": {"enum": list(TYPE_NAMES)}, "constraints": {"type": ["array", "null"], "items": constraint}}
    return _closed(keys, required=["type"])


def _resource() -> dict[str, Json]:
    keys: dict[str, Json] = dict.fromkeys(_NEWEST.resource_keys, _VALUE)
    keys |= {
        "type": {"type": "string"},
        "properties": {"type": ["object", "null"]},
        "depends_on": {"type": ["string", "array", "null"]},
        "deletion_policy": {"anyOf": [{"enum": [*_NEWEST.deletion_policies, None]}, _FUNCTION]},
        "description": _TEXT,
        "renamed_from": _TEXT | {"description": "The name that it had, so that its thing is kept."},
    }
    return _closed(keys, required=["type"]) | {"allOf": [{"$ref": "#/definitions/typed"}]}


def _typed(types: Iterable[ResourceType]) -> dict[str, Json]:
    """A resource, or a group's member: its type decides its properties."""
    names, rules = [], []
    for one in types:
        names += (own := [one.name, *one.aliases])
        is_this = {"properties": {"type": {"enum": own}}, "required": ["type"]}
        rules.append({"if": is_this, "then": {"properties": _sections_of(one)}})
    return {"properties": {"type": {"anyOf": [{"enum": sorted(names)}, {}]}}, "allOf": rules}


def _sections_of(resource_type: ResourceType) -> dict[str, Json]:
    summary = inspect.cleandoc(type(resource_type).__doc__ or "").partition("\n\n")[0]
    sections: dict[str, Json] = {"type": {"description": summary}}
    if (declared := resource_type.properties) is not None:
        keys = _keys(declared)
        if isinstance(resource_type, NestedStack) and (member := resource_type.member_property):
            keys[member] |= {"allOf": [{"if": {"type": "object"}, "then": {"$ref": "#/definitions/typed"}}]}
        sections["properties"] = _or_function(_closed(keys) | {"type": ["object", "null"]})
    if resource_type.update_policy:
        sections["update_policy"] = _or_function(
            _closed(_keys(resource_type.update_policy)) | {"type": ["object", "null"]}
        )
    return sections


def _keys(declared: Schema) -> dict[str, Json]:
    return {name: _property(one) for name, one in declared.items()}


def _property(declared: Property) -> dict[str, Json]:
    about: dict[str, Json] = {"description": declared.description}
    if declared.default is not None:
        about["default"] = declared.default
    # They are offered and not enforced, since the engine compares them after converting.
    if allowed := [value for one in declared.constraints if isinstance(one, AllowedValues) for value in one.values]:
        about["examples"] = allowed
    if declared.kind is Kind.ANY:
        return about
    literal: dict[str, Json] = {} if declared.keys is None else _closed(_keys(declared.keys))
    literal["type"] = [*_JSON_TYPES[declared.kind], "null", *["object"] * declared.accepts_single_item]
    if declared.items is not None:
        literal["items"] = _property(declared.items)
    return about | _or_function(literal)


def _or_function(literal: Json) -> dict[str, Json]:
    return {"anyOf": [literal, _FUNCTION]}
