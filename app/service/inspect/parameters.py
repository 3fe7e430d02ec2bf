"""A stack's parameters as a form needs them: how each is declared, and its value as text unless that is secret."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from app.engine.definitions.compiled import template_of
from app.engine.runtime.runtime import Runtime
from app.service import redaction
from app.service.caller import Caller
from app.service.requests.compose import StackRequest, compose
from app.service.stacks.commands import StackCommands
from app.service.stacks.queries import compiled_definition_of
from app.store.schema.rows import StackRow
from app.template.masking import found_in
from app.template.model.parameters import Parameter
from app.template.values import Json


@dataclass(frozen=True)
class ShownParameter:
    name: str
    type: str
    description: str
    hidden: bool
    required: bool  # nothing gives it a value yet
    value: str | None  # None if it is hidden, required, or the operator's default


def of_stack(runtime: Runtime, stack: StackRow) -> list[ShownParameter]:
    compiled = compiled_definition_of(runtime, stack)
    declared, hidden = compiled.template.parameters if compiled.template else {}, _secret_names(runtime, stack)
    return [_shown(declared[name], value, hidden, required=False) for name, value in compiled.parameters.items()]


def of_request(
    stack_commands: StackCommands, caller: Caller, request: StackRequest, stack: StackRow | None = None
) -> list[ShownParameter]:
    """For a create, or for a PATCH of `stack`. Only the root template is read, so its files may still be missing."""
    existing = stack_commands.stored(stack) if stack else None
    stored, _ = compose(request, stack_commands.operator, admin=caller.admin, existing=existing, patch=True)
    template = template_of(stored.definition, stored.bundle)
    hidden = _secret_names(stack_commands.runtime, stack) if stack else ()
    given = {**stored.own_environment["parameter_defaults"], **stored.definition.parameters}
    defaults = stored.bundle.parsed_environment.parameter_defaults

    def shown(one: Parameter) -> ShownParameter:
        value = given.get(one.name, None if one.name in defaults else one.default)
        return _shown(one, value, hidden, required=value is None and not one.has_default and one.name not in defaults)

    return list(map(shown, template.parameters.values())) if template else []


def as_text(declared: Parameter, value: Json) -> str:
    """As a person would type it."""
    if declared.type == "comma_delimited_list" and isinstance(value, list):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _secret_names(runtime: Runtime, stack: StackRow) -> set[str]:
    compiled = compiled_definition_of(runtime, stack)
    secrets = redaction.secrets_within(runtime, compiled)
    holding = (name for name, value in compiled.parameters.items() if found_in(value, secrets))
    return {*compiled.parameter_secrets, *holding}


def _shown(declared: Parameter, value: Json, secret_names: Collection[str], *, required: bool) -> ShownParameter:
    hidden = declared.hidden or declared.name in secret_names
    text = None if hidden or value is None else as_text(declared, value)
    return ShownParameter(declared.name, declared.type, declared.description, hidden, required, text)
