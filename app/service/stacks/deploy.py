"""Creating or updating a stack in one request, and telling how that very operation ended."""

from contextlib import suppress
from dataclasses import dataclass

from app.contract import Action, Status
from app.engine.runtime.runtime import Runtime, Transaction
from app.planning.critical_path import SUPERSEDED
from app.service.caller import Caller
from app.service.errors import Conflict, NotFound
from app.service.requests.compose import StackRequest
from app.service.requests.preconditions import refuse_fields
from app.service.stacks import queries
from app.service.stacks.commands import Checked, StackCommands
from app.store.queries import activity, stacks
from app.store.schema.rows import StackRow


@dataclass(frozen=True)
class Operation:
    number: int  # that of the event that began it
    action: str
    status: str  # one of Heat's three, or SUPERSEDED
    reason: str


class _AlreadyRunning(Exception):
    """Superseding the same request would change nothing, and would fail whoever waits for it."""


def deploy(
    stack_commands: StackCommands, caller: Caller, name: str, request: StackRequest
) -> tuple[StackRow, Operation]:
    refuse_fields(request, "A deploy", "imports", "renames", "converge", "recover", "adopt_stack_data")
    runtime, first_event = stack_commands.runtime, 0

    def note_beginning(tx: Transaction, latest: StackRow, checked: Checked) -> None:
        nonlocal first_event
        is_building = latest.status == Status.IN_PROGRESS and latest.action in (Action.CREATE, Action.UPDATE)
        is_same = is_building and latest.definition_id == checked.compiled.id
        if is_same and (running := activity.beginnings(tx.session, latest, 1)):
            first_event = running[0].number
            raise _AlreadyRunning
        first_event = tx.latest_event_number(latest.root_id) + 1

    try:
        stack = queries.find(runtime, caller, name)
    except NotFound:
        try:
            stack = stack_commands.create(caller, name, request, guard=note_beginning)
            return stack, _first_from(runtime, stack, first_event)
        except Conflict:  # another request may have created it meanwhile
            if (rival := stacks.by_name(runtime.database.reader, caller.project, name)) is None:
                raise
            stack = rival
    with suppress(_AlreadyRunning):
        stack_commands.update(caller, stack, request, guard=note_beginning)
    return stack, _first_from(runtime, stack, first_event)


def operation(runtime: Runtime, stack: StackRow, number: int) -> Operation:
    if (found := _first_from(runtime, stack, number)).number != number:
        raise _unknown(stack)
    return found


def _first_from(runtime: Runtime, stack: StackRow, number: int) -> Operation:
    milestones = activity.milestones(runtime.database.reader, stack, number)
    if not (milestones and milestones[0].is_beginning):
        raise _unknown(stack)
    began, *following = milestones
    if not following:
        return Operation(began.number, began.action, Status.IN_PROGRESS, began.reason)
    if following[0].is_beginning:
        return Operation(began.number, began.action, SUPERSEDED, f"A newer {following[0].action} took its place")
    return Operation(began.number, began.action, following[0].status, following[0].reason)


def _unknown(stack: StackRow) -> NotFound:
    return NotFound(f"Stack {stack.name} has no such operation, or its events have been pruned.", "NotFound")
