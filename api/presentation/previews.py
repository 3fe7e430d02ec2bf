"""The answers to validation and preview requests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from api.presentation.common import NO_DESCRIPTION, Urls, link, segment, timestamp
from api.presentation.stacks import described, output
from app.engine.deciding import declared_secrets
from app.engine.validation import Sketch, SketchedResource
from app.planning.secrets import mask
from app.service.previews import NewStack
from app.template.values import UNKNOWN, Json, is_known

# Heat's id for a stack that is only previewed.
_NO_ID = "None"


def validation(sketch: Sketch, *, nested: bool) -> dict[str, Json]:
    own = sketch.blueprint.definition.options["environment"]
    # Heat registers a template that is used as a type under its own name.
    used = {one.spec.type: one.spec.type for one in sketch.resources.values() if one.template_file == one.spec.type}
    environment = {key: value for key, value in own.items() if key != "encrypted_param_names"}
    return _interface(sketch, nested) | {
        "Environment": environment | {"resource_registry": used | own["resource_registry"]}
    }


def _interface(sketch: Sketch, nested: bool) -> dict[str, Json]:
    blueprint, template = sketch.blueprint, sketch.blueprint.template
    given, defaults = blueprint.definition.parameters, blueprint.bundle.parsed_environment.parameter_defaults
    parameters = {
        name: declared.describe(defaults.get(name)) | _value(given.get(name))
        for name, declared in (template.parameters if template else {}).items()
    }
    body: dict[str, Json] = {
        "Description": (template and template.description) or NO_DESCRIPTION,
        "Parameters": parameters,
    }
    if template and template.parameter_groups:
        body["ParameterGroups"] = template.parameter_groups
    owners = sketch.resources.items() if nested else ()
    if inner := {name: _interface(one.nested, nested) | {"Type": one.spec.type} for name, one in owners if one.nested}:
        body["NestedParameters"] = inner
    return body


def _value(given: Json) -> dict[str, Json]:
    return {"Value": given} if given is not None and is_known(given) else {}


@dataclass(frozen=True)
class Place:
    """The stack that a previewed resource is in."""

    project: str
    name: str
    id: str = _NO_ID
    parent_resource: str | None = None

    def below(self, resource: str) -> "Place":
        return Place(self.project, f"{self.name}-{resource}", parent_resource=resource)


def new_stack(urls: Urls, preview: NewStack) -> dict[str, Json]:
    identity, blueprint = preview.identity, preview.sketch.blueprint
    options = blueprint.definition.options
    return described(blueprint.template.description if blueprint.template else None) | {
        "id": _NO_ID,
        "links": [link("self", urls.stack(identity.name, _NO_ID))],
        "stack_name": identity.name,
        "creation_time": timestamp(preview.at),
        "updated_time": None,
        "deletion_time": None,
        "stack_owner": preview.owner,
        "parent": None,
        "stack_user_project_id": None,
        "parameters": {name: text.replace(identity.id, _NO_ID) for name, text in preview.parameters.items()},
        **{key: options[key] for key in ("disable_rollback", "timeout_mins", "tags")},
        "outputs": [output(found) for found in preview.outputs],
        "resources": _resources(preview.sketch, Place(identity.project, identity.name)),
    }


def _resources(sketch: Sketch, place: Place, copies: int = 1) -> list[Json]:
    """A nested stack appears as the list of its resources, in place of the resource that owns it."""
    dependents: dict[str, list[str]] = defaultdict(list)
    for name, one in sketch.resources.items():
        for required in one.spec.requires:
            dependents[required].append(name)
    listed: list[Json] = []
    for name, one in _copied(sketch, copies):
        if one.nested:
            listed.append(_resources(one.nested, place.below(name), one.copies))
            continue
        secrets = sketch.blueprint.secrets | declared_secrets(one.kind.properties, one.properties)
        properties = _without_unknowns(one.properties) or {}
        listed.append(
            resource(place, name, one.spec.type)
            | {
                "description": one.spec.description or "",
                "required_by": dependents.get(name, []),
                "attributes": dict.fromkeys(key for key in one.kind.attributes if key != "show"),
                "metadata": mask(_without_unknowns(one.spec.metadata), secrets) or {},
                "properties": {key: mask(value, secrets) for key, value in properties.items()},
            }
        )
    return listed


def _copied(sketch: Sketch, copies: int) -> Iterator[tuple[str, SketchedResource]]:
    """A group is validated by one member, which stands here for each of them."""
    if copies == 1:
        return iter(sketch.resources.items())
    return ((str(index), one) for index, one in enumerate([*sketch.resources.values()] * copies))


def resource(place: Place, name: str, type_name: str) -> dict[str, Json]:
    """What every previewed resource has."""
    stack = {"tenant": place.project, "stack_name": place.name, "stack_id": place.id, "path": ""}
    body: dict[str, Json] = {
        "resource_name": name,
        "resource_type": type_name,
        "physical_resource_id": "",
        "resource_action": "INIT",
        "resource_status": "COMPLETE",
        "resource_status_reason": "",
        "creation_time": None,
        "updated_time": None,
        "stack_name": place.name,
        "stack_identity": stack,
        "resource_identity": stack | {"path": f"/resources/{segment(name)}"},
    }
    return body if place.parent_resource is None else body | {"parent_resource": place.parent_resource}


def _without_unknowns(value: Json) -> Json:
    """What cannot be known yet, a function's result included, is null."""
    if isinstance(value, Mapping):
        return {key: _without_unknowns(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_unknowns(item) for item in value]
    return value if value is not UNKNOWN and isinstance(value, str | int | float) else None
