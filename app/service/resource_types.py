"""The resource types that a caller may use, the global environment's among them."""

from contextlib import suppress

from app.contract import Attribute, Kind, OnChange, Property, ResourceType
from app.contract.catalog import TEMPLATE
from app.service.caller import Caller
from app.service.errors import BadRequest, Forbidden, NotFound, ServiceError
from app.service.stacks.commands import StackCommands
from app.service.validation.cloud import CloudChecks
from app.template.model.parameters import Parameter
from app.template.model.template import Template, parse_template
from app.template.patterns import Pattern
from app.template.values import Json, TooLarge

_KINDS = {"number": Kind.NUMBER, "boolean": Kind.BOOLEAN, "comma_delimited_list": Kind.LIST, "json": Kind.MAP}


def list_types(stack_commands: StackCommands, caller: Caller, pattern: str | None = None) -> list[ResourceType]:
    """`pattern` is a regular expression that the start of the name must match."""
    catalog, registry = stack_commands.runtime.catalog, stack_commands.operator.environment.registry
    names = sorted({*catalog.names(admin=caller.admin), *registry.names()})
    if pattern is not None:
        try:
            wanted = Pattern(pattern)
            names = [name for name in names if wanted.match(name)]
        except (ValueError, TooLarge) as error:
            raise BadRequest(f"The name filter cannot be used: {error}") from None
    cloud = CloudChecks(stack_commands.runtime.cloud, caller)
    usable = []
    for name in names:
        with suppress(ServiceError):
            usable.append(get(stack_commands, caller, name, cloud))
    return usable


def get(stack_commands: StackCommands, caller: Caller, name: str, cloud: CloudChecks | None = None) -> ResourceType:
    catalog, operator = stack_commands.runtime.catalog, stack_commands.operator
    target = operator.environment.registry.resolve("", name)
    if target != name and target in operator.files:
        return _of_template(name, parse_template(operator.files[target], target))
    if why := catalog.why_unavailable(target):
        raise BadRequest(f"The type {name} cannot be used here: {why}.", "ResourceTypeUnavailable")
    if (resource_type := catalog.get(target)) is None or resource_type.name != target or target == TEMPLATE:
        raise NotFound(f"The Resource Type ({name}) could not be found.")
    if not resource_type.is_listed and target == name:
        raise BadRequest(f"{name} is only for old templates, and is not described.", "NotSupported")
    if resource_type.admin_only and not caller.admin:
        raise Forbidden(f"You are not authorized to use {name}.")
    if why := (cloud or CloudChecks(stack_commands.runtime.cloud, caller)).why_unavailable(resource_type):
        raise BadRequest(f"The type {name} cannot be used here: {why}.", "ResourceTypeUnavailable")
    if target == name:
        return resource_type
    return _described(
        name, resource_type.__doc__, properties=resource_type.properties, attributes=resource_type.attributes
    )


def _of_template(name: str, template: Template) -> ResourceType:
    properties = {key: _property(parameter) for key, parameter in template.parameters.items()}
    outputs = {key: Attribute(str(output.get("description") or "")) for key, output in template.output_sections.items()}
    return _described(name, template.description, properties=properties, attributes=outputs)


def _property(parameter: Parameter) -> Property:
    return Property(
        _KINDS.get(parameter.type, Kind.STRING),
        parameter.description,
        default=None if parameter.hidden else parameter.default,
        required=not parameter.has_default,
        on_change=OnChange.UPDATE,
        constraints=parameter.constraints,
        secret=parameter.hidden,
    )


def _described(name: str, description: str | None, **schemas: Json) -> ResourceType:
    """A type that is only ever shown."""
    shown: type[ResourceType] = type("Described", (ResourceType,), {"name": name, "__doc__": description, **schemas})
    return shown()
