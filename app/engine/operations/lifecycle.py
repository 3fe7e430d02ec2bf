"""The life of an operation: it begins, runs its phases, and completes or fails. The root is locked throughout."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from app.contract import Action, Adoption, ResourceFailed, Status, Unreadable
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.model.stack_ref import StackReference
from app.engine.model.steps import new_step
from app.engine.operations import credentials, definition_history, scheduling, subscriptions
from app.engine.operations.scheduling import Wanted
from app.engine.read.stored import Reader
from app.engine.runtime.documents import write
from app.engine.runtime.runtime import Transaction
from app.state.documents import CONVERGE, KEYED_BY_STACK, SNAPSHOT
from app.state.health import Health
from app.state.payloads import Apply, Check, Converge, Delete, DriftSchedule, Plan, RowAction, Timeout
from app.state.states import Failure, Purpose, Role, StackState
from app.state.transitions import STACK, StackEvent
from app.store.queries import documents, resources, stacks, steps
from app.store.queries.resources import Outline
from app.store.schema.rows import ResourceRow, StackRow, StepRow, storable
from app.template.binding.bound import ResourceSpec


@dataclass(frozen=True)
class OperationOptions:
    timeout_mins: int | None
    rollback: bool = False
    rolling_back: bool = False
    # Set for a part of a parent's operation, which times out with it. Any other operation has a timer of its own.
    deadline: float | None = None
    purpose: Purpose | None = None
    converge: bool = False  # of a root's update: read everything first, and put back what has drifted

    @classmethod
    def of(cls, compiled: CompiledDefinition) -> "OperationOptions":
        options = compiled.definition.options
        return cls(options.get("timeout_mins"), rollback=not options.get("disable_rollback", True))

    @classmethod
    def within(cls, parent: StackRow) -> "OperationOptions":
        return cls(parent.timeout_mins, rolling_back=parent.rolling_back, deadline=parent.deadline)


def blank_stack(
    stack_ref: StackReference, owner: str, definition_id: str, now: float, *, is_group: bool = False
) -> StackRow:
    """A stack on which nothing has happened yet."""
    values: dict[str, Any] = dict.fromkeys(StackRow._fields)
    values |= vars(stack_ref)
    values |= {"owner": owner, "is_group": is_group, "definition_id": definition_id, "created_at": now, "tags": ","}
    values |= {"action": Action.INIT, "status": Status.COMPLETE, "reason": "", "rollback": False, "rolling_back": False}
    values["protected"] = False
    return StackRow(**values)


def described_by(compiled: CompiledDefinition) -> dict[str, Any]:
    """The columns that repeat part of a definition, so that a listing need not open it."""
    description = compiled.template.description if compiled.template else None
    return {
        "definition_id": compiled.id,
        "description": description and storable(description),
        "tags": stacks.pack_tags(compiled.definition.options.get("tags", ())),
    }


def transition(tx: Transaction, stack: StackRow, event: StackEvent, **columns: Any) -> StackRow:
    """The one place where a stack's status and phase are written."""
    state = STACK.next(stack.state, event)
    if state in (StackState.COMPLETE, StackState.FAILED):
        return stacks.change(tx.session, stack, status=Status(state), phase=None, **columns)
    return stacks.change(tx.session, stack, status=Status.IN_PROGRESS, phase=state, **columns)


def begin(
    tx: Transaction, stack: StackRow, action: Action, options: OperationOptions, event: StackEvent, **columns: Any
) -> StackRow:
    """The newest request wins: what an earlier operation had not started is dropped."""
    if stack.action != Action.INIT:
        interrupting = action is Action.DELETE or options.rolling_back
        why = "the stack is being deleted" if action is Action.DELETE else "the stack is being rolled back"
        _detach_steps(tx, stack, why if interrupting else None)
        _end_snapshot(tx, stack, Status.FAILED, f"Stack {action} superseded it")
        columns["updated_at"] = tx.now
    if stack.status != Status.IN_PROGRESS and not options.rolling_back:
        columns["busy_since"] = tx.now
    seconds = 60 * (options.timeout_mins or tx.runtime.settings.default_timeout_mins)
    stack = transition(
        tx,
        stack,
        event,
        action=action,
        reason=f"Stack {action} started",
        failure=None,
        rollback=options.rollback,
        rolling_back=options.rolling_back,
        timeout_mins=options.timeout_mins,
        deadline=options.deadline or tx.now + seconds,
        **columns,
    )
    tx.stack_event(stack)
    if options.deadline is None:
        tx.due += steps.add(tx.session, [new_step(stack, Timeout())], tx.now, seconds)
    return stack


def create(
    tx: Transaction,
    stack: StackRow,
    compiled: CompiledDefinition,
    options: OperationOptions,
    adoptions: Mapping[str, Adoption] | None = None,
    action: Action = Action.CREATE,
) -> None:
    stack = begin(tx, stack, action, options, StackEvent.BEGIN, **described_by(compiled))
    adopted = {name: adoption for name, adoption in (adoptions or {}).items() if name in compiled.resources}
    expect_adoptions(tx, stack.id, compiled, adopted)
    scheduling.schedule_apply(tx, stack, [Wanted(spec, compiled) for spec in compiled.resources.values()], adopted, ())
    if not compiled.resources:
        advance(tx, stack)


def expect_adoptions(
    tx: Transaction, stack_id: str, compiled: CompiledDefinition, adoptions: Mapping[str, Adoption]
) -> None:
    rows = []
    for name, adoption in adoptions.items():
        spec = compiled.spec(name) or ResourceSpec(name, "")  # a group says what its members are batch by batch
        row = compiled.new_row(tx.runtime.new_id(), tx.now, stack_id, spec)
        rows.append(scheduling.awaiting_adoption(tx, row, adoption))
    resources.add_many(tx.session, rows)


def update(
    tx: Transaction,
    stack: StackRow,
    compiled: CompiledDefinition | None,
    options: OperationOptions,
    action: Action = Action.UPDATE,
) -> None:
    """Planning evaluates the template, so it is a step of its own. With `compiled=None`, every resource is removed."""
    repeated = stack.depth == 0 and compiled and compiled.id == stack.definition_id == stack.completed_definition_id
    purpose = options.purpose or (Purpose.REPEAT if repeated else None)
    if compiled:
        subscriptions.subscribe(tx, stack, compiled)
    previous = stack.definition_id
    stack = begin(tx, stack, action, options, StackEvent.BEGIN_UPDATE, **(described_by(compiled) if compiled else {}))
    if stack.depth == 0 and stack.definition_id != previous:
        definition_history.record(tx, stack, previous)
    if options.converge:
        write(tx, stack.project, CONVERGE, stack.id, stack.updated_at, stack.id)
    payload = Plan(purpose=purpose, converge=Converge.ASKED if options.converge else None)
    plan = new_step(stack, payload)._replace(attached=True, definition_id=compiled.id if compiled else None)
    tx.due += steps.add(tx.session, [plan], tx.now)


def asked_to_converge(reader: Reader, root: StackRow) -> bool:
    """Whether its latest operation did."""
    found = reader.documents(root.project).get(CONVERGE, root.id)
    return found is not None and root.action == Action.UPDATE and found.body == root.updated_at


def act(tx: Transaction, stack: StackRow, action: RowAction, options: OperationOptions) -> None:
    """Delete, suspend, resume or check what exists."""
    stack = begin(tx, stack, Action(action.goal), options, StackEvent.BEGIN)
    rows = resources.outline(tx.session, stack.id)
    if isinstance(action, Delete):
        rows = _without_unborn(tx, rows)
    else:
        rows = [row for row in rows if row.current and row.action != Action.INIT]
    scheduling.schedule_on_rows(tx, stack, action, rows)
    if not rows:
        advance(tx, stack)


def retire(tx: Transaction, rows: Sequence[Outline], running: Sequence[StepRow], names: Collection[str]) -> None:
    """These names are leaving. Their rows wait for the clean-up, but their polling stops now."""
    leaving = _without_unborn(tx, [row for row in rows if row.name in names])
    resources.change_many(tx.session, [row.id for row in leaving if row.current], role=Role.SUPERSEDED)
    acting = [step for step in running if step.name in names and isinstance(step.payload, Apply)]
    scheduling.stop(tx, acting, "the resource was removed")


def finish_step(tx: Transaction, step: StepRow, failure: ResourceFailed | None = None) -> None:
    """`step` must be as it is now, under the lock. One that outlived its operation cannot fail the next."""
    steps.remove(tx.session, [step.id])
    if failure and step.attached and not isinstance(step.payload, Check):
        reason = f"Resource {step.action or Action.UPDATE} failed: {describe(failure)}"
        fail(tx, tx.stack(step.stack_id), reason, failure)
    elif step.unblocks:
        tx.due += steps.release(tx.session, step.stack_id, step.unblocks)
    elif step.attached and not steps.any_attached(tx.session, step.stack_id):
        advance(tx, tx.stack(step.stack_id))


def advance(tx: Transaction, stack: StackRow) -> None:
    """The phase has no step left."""
    cleans_up = STACK.allows(stack.state, StackEvent.CLEAN_UP)
    if cleans_up and (rows := leftovers(resources.outline_of_superseded(tx.session, stack.id))):
        stack = transition(tx, stack, StackEvent.CLEAN_UP)
        scheduling.schedule_on_rows(tx, stack, Delete(drains=stack.is_group), rows)
    elif STACK.next(stack.state, StackEvent.STEPS_DONE) is StackState.BETWEEN_BATCHES:
        wake_parent(tx, transition(tx, stack, StackEvent.STEPS_DONE))
    elif stack.action == Action.CHECK and (cause := _failed_check(tx, stack)):
        fail(tx, stack, f"Resource CHECK failed: {cause.message}", cause)
    else:
        complete(tx, stack, StackEvent.STEPS_DONE)


def leftovers(rows: Sequence[Outline]) -> list[Outline]:
    """Replaced and removed rows. An old row stays for as long as its replacement has not succeeded."""
    unsettled = {row.name for row in rows if row.current and not is_built(row)}
    return [row for row in rows if not row.current and row.name not in unsettled]


def is_built(row: Outline) -> bool:
    return row.status == Status.COMPLETE and row.action not in (Action.INIT, Action.DELETE)


def complete(tx: Transaction, stack: StackRow, event: StackEvent, reason: str | None = None) -> None:
    columns: dict[str, Any] = {}
    if stack.action == Action.DELETE:
        columns["deleted_at"] = tx.now
        if stack.depth == 0:
            steps.remove_timer(tx.session, stack.id, DriftSchedule)
            credentials.release_when_idle(tx, stack)
        documents.remove_keyed(tx.session, stack.project, KEYED_BY_STACK, stack.id)
    elif stack.action in (Action.CREATE, Action.ADOPT, Action.UPDATE, Action.RESTORE):
        columns["completed_definition_id"] = stack.definition_id
        if stack.depth == 0:
            resources.own_what_was_borrowed(tx.session, stack.id)
    steps.remove_timer(tx.session, stack.id, Timeout)
    reason = reason or f"Stack {stack.action} completed successfully"
    _end_snapshot(tx, stack, Status.COMPLETE, reason)
    stack = transition(tx, stack, event, reason=reason, **columns)
    tx.stack_event(stack)
    wake_parent(tx, stack)


def fail(
    tx: Transaction,
    stack: StackRow,
    reason: str,
    cause: ResourceFailed,
    *,
    stop: str | None = None,
    rollback: bool | None = None,
) -> None:
    """Nothing more starts. What is running finishes, unless `stop` gives a reason to interrupt it."""
    if any(step.yields for step in _detach_steps(tx, stack, stop)) and stop is None:
        below = [
            one.id
            for one in stacks.subtree(tx.session, stack)
            if one.id == stack.id or one.status == Status.IN_PROGRESS
        ]
        tx.due += steps.tell_of_failure(tx.session, below)
    _end_snapshot(tx, stack, Status.FAILED, reason)
    failure = Failure(cause.kind, tuple(cause.path), storable(cause.message))
    stack = transition(tx, stack, StackEvent.FAIL, reason=storable(reason), failure=failure)
    tx.stack_event(stack)
    wake_parent(tx, stack)
    if (stack.rollback if rollback is None else rollback) and stack.action in _CAN_ROLL_BACK:
        roll_back(tx, stack)


_CAN_ROLL_BACK = (Action.CREATE, Action.ADOPT, Action.UPDATE, Action.RESTORE)


def roll_back(tx: Transaction, stack: StackRow) -> None:
    compiled, options = None, OperationOptions(stack.timeout_mins, stack.rollback, rolling_back=True)
    if stack.completed_definition_id is not None:
        compiled = tx.runtime.definitions.compiled(tx.session, stack.completed_definition_id, StackReference.of(stack))
        options = replace(OperationOptions.of(compiled), rolling_back=True)
    update(tx, stack, compiled, options, Action.ROLLBACK)


def insist_on_rollback(tx: Transaction, root_id: str) -> None:
    if (root := tx.stack(root_id)).status == Status.IN_PROGRESS:
        stacks.change(tx.session, root, rollback=True)


def credit_holds(tx: Transaction, root_id: str) -> None:
    """Move the tree's deadlines by the time spent in deliberate holds. Holds that overlap count once."""
    if (since := steps.earliest_hold(tx.session, root_id)) is not None:
        root = tx.stack(root_id)
        stacks.extend_deadlines(tx.session, root_id, tx.now - max(since, root.credited_until or since))
        stacks.change(tx.session, root, credited_until=tx.now)


def cancel(tx: Transaction, stack: StackRow, *, rollback: bool) -> None:
    """Without rollback, running actions finish and nothing starts, in nested stacks too."""
    nested = [] if rollback else _nested_parts(tx, stack)
    reason = f"Stack {stack.action} cancelled"
    fail(tx, stack, reason, ResourceFailed(reason, kind="Cancelled"), rollback=rollback)
    for part in nested:
        cancel(tx, part, rollback=False)


def _nested_parts(tx: Transaction, stack: StackRow) -> list[StackRow]:
    acting = [s.resource_id for s in steps.of_stack(tx.session, stack.id) if s.action and not s.payload.in_background]
    rows = (resources.get(tx.session, row_id) for row_id in acting if row_id)
    children = (tx.stack(row.child_stack_id) for row in rows if row and row.child_stack_id)
    return [child for child in children if child.status == Status.IN_PROGRESS]


def interrupt(tx: Transaction, stack: StackRow, why: str) -> None:
    if stack.status == Status.IN_PROGRESS:
        fail(tx, stack, f"Stack {stack.action} aborted: {why}", ResourceFailed(why, kind="Aborted"), stop=why)
    else:
        _detach_steps(tx, stack, why)


def wake_parent(tx: Transaction, stack: StackRow) -> None:
    if stack.parent_id is not None and stack.parent_resource is not None:
        tx.due += steps.wake_resource(tx.session, stack.parent_id, stack.parent_resource)


def flag_for_repair(tx: Transaction, stack: StackRow, *, needed: bool = True) -> None:
    """Mark the resources that own this stack, up to the root, so that the next update does not pass them by.

    Without `needed`, take the marks off for as far up as nothing else is wrong.
    """
    while stack.parent_id is not None and stack.parent_resource is not None:
        if not needed and not all(is_built(r) and not r.needs_repair for r in resources.outline(tx.session, stack.id)):
            return
        owners = resources.named(tx.session, stack.parent_id, [stack.parent_resource])
        resources.change_many(tx.session, [r.id for r in owners if r.child_stack_id == stack.id], needs_repair=needed)
        wake_parent(tx, stack)
        stack = tx.stack(stack.parent_id)


def flag_displaced(tx: Transaction, row: ResourceRow) -> None:
    """Another resource took something of this one's, so no update may pass it by."""
    resources.change(tx.session, row.id, needs_repair=True)
    if row.current:
        flag_for_repair(tx, tx.stack(row.stack_id))


def describe(failure: ResourceFailed) -> str:
    where = ".".join(f"resources.{name}" for name in failure.path)
    return ": ".join(filter(None, (failure.kind, where, failure.message)))


def _detach_steps(tx: Transaction, stack: StackRow, stop_reason: str | None) -> list[StepRow]:
    """End the operation's hold on its steps. Those under way carry on alone, until the deadline that they had."""
    found = steps.of_stack(tx.session, stack.id)
    unstarted = (s for s in found if s.action is None and not s.payload.in_background)
    dropped = {s.id for s in unstarted if s.attached or isinstance(s.payload, Timeout)}
    steps.remove(tx.session, list(dropped))
    remaining = [step for step in found if step.id not in dropped]
    for step in remaining:
        if step.attached:
            deadline = step.deadline or stack.deadline
            steps.change(
                tx.session, step.id, attached=False, node=None, unblocks=[], deadline=deadline, held_since=None
            )
        elif step.unblocks:
            steps.change(tx.session, step.id, unblocks=[])
    tx.due += steps.wake(tx.session, [step.id for step in remaining if step.attached])
    if stop_reason is not None:
        scheduling.stop(tx, [step for step in remaining if not step.payload.in_background], stop_reason)
    return remaining


def _end_snapshot(tx: Transaction, stack: StackRow, status: Status, reason: str) -> None:
    if (stack.action, stack.status) == (Action.SNAPSHOT, Status.IN_PROGRESS):
        for one in Reader(tx.runtime, tx.session).documents(stack.project).find(SNAPSHOT, stack.id):
            if one.body["status"] == Status.IN_PROGRESS:
                write(
                    tx, stack.project, SNAPSHOT, one.id, one.body | {"status": status, "status_reason": reason}, one.key
                )


def _without_unborn(tx: Transaction, rows: Sequence[Outline]) -> list[Outline]:
    """A row on which nothing has begun needs no step to delete it."""
    resources.remove(tx.session, [row.id for row in rows if row.action == Action.INIT and row.role != Role.DUPLICATE])
    return [row for row in rows if row.action != Action.INIT or row.role == Role.DUPLICATE]


def _failed_check(tx: Transaction, stack: StackRow) -> ResourceFailed | None:
    """What could not be read keeps its own status, but the check cannot pass."""
    rows = [row for row in resources.of_stack(tx.session, stack.id) if row.current]
    failed = [row.reason for row in rows if row.status == Status.FAILED]
    unread = [
        f"resources.{row.name} could not be read: {row.reading.detail}"
        for row in rows
        if row.reading and row.reading.health is Health.UNKNOWN
    ]
    cause = ResourceFailed if failed else Unreadable
    return cause("; ".join(failed + unread)) if failed or unread else None
