"""What a request would do, with nothing stored."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from app.engine.analysis import plan as preview
from app.engine.analysis.planned_change import PlannedChange
from app.engine.analysis.validation import ValidatedStack
from app.engine.features import adopt
from app.engine.model.stack_ref import StackReference
from app.engine.read.evaluation import Output, outputs_of
from app.engine.read.stored import Reader
from app.service.caller import Caller
from app.service.errors import Conflict
from app.service.requests.compose import StackRequest
from app.service.requests.preconditions import (
    refuse_fields,
    refuse_for_a_new_stack,
    refuse_for_a_plan,
    refuse_if_deleted,
)
from app.service.stacks.commands import StackCommands
from app.service.stacks.queries import shown_parameters
from app.store.queries import stacks
from app.store.schema.rows import StackRow
from app.template.diagnostics import Diagnostic, TemplateError


@dataclass(frozen=True)
class Plan:
    validated_stack: ValidatedStack
    resources: Sequence[PlannedChange]


@dataclass(frozen=True)
class NewStack:
    stack_ref: StackReference
    owner: str
    at: float
    plan: Plan
    parameters: Mapping[str, str]
    outputs: Sequence[Output]


def validate(
    stack_commands: StackCommands, caller: Caller, request: StackRequest, ignored: Collection[str] = ()
) -> ValidatedStack:
    """Parameters may be missing. `ignored` holds the codes of diagnostics that the caller accepts."""
    refuse_fields(
        request, "Validation", "imports", "renames", "destroy_data", "recover", "converge", "adopt_stack_data"
    )
    validated_stack = stack_commands.validate(caller, request)
    if errors := [error for error in validated_stack.errors if error.code not in ignored and not _tolerated(error)]:
        raise TemplateError(*errors)
    return validated_stack


def _tolerated(error: Diagnostic) -> bool:
    """Clients validate to learn which parameters a tree takes, so Heat accepts one whose parts do not fit yet."""
    in_nested_stack = len(error.path) > 2 and error.path[1].endswith(">")
    return error.code == "missing-property" or (error.code == "unknown-property" and in_nested_stack)


def preview_create(stack_commands: StackCommands, caller: Caller, name: str, request: StackRequest) -> NewStack:
    refuse_for_a_plan(request)
    refuse_fields(request, "A preview", "imports")
    refuse_for_a_new_stack(request)
    reader, stack_ref = Reader(stack_commands.runtime), stack_commands.new_stack_ref(caller, name)
    checked = stack_commands.check(caller, stack_ref, request)
    if stacks.by_name(reader.session, caller.project, name):
        raise Conflict(f"The Stack ({name}) already exists.", "StackExists")
    parameters = shown_parameters(stack_commands.runtime, stack_ref, checked.compiled)
    outputs = outputs_of(reader, stack_ref, checked.compiled)
    plan = Plan(checked.validated_stack, preview.preview_update(reader, stack_ref, checked.compiled))
    return NewStack(stack_ref, caller.user, reader.session.now(), plan, parameters, outputs)


def preview_update(
    stack_commands: StackCommands, caller: Caller, stack: StackRow, request: StackRequest, *, patch: bool
) -> Plan:
    refuse_if_deleted(stack)
    refuse_for_a_plan(request)
    refuse_fields(request, "A preview", "imports")
    stack_ref = StackReference.of(stack)
    checked = stack_commands.check(caller, stack_ref, request, stack, patch=patch)
    reader = Reader(stack_commands.runtime)
    if request.renames:
        adopt.check_renames(reader.session, stack.id, request.renames, list(checked.compiled.resources))
    return Plan(checked.validated_stack, preview.preview_update(reader, stack_ref, checked.compiled, request.renames))
