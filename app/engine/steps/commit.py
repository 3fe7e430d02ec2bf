"""Writing down what a resource's step did: its row, its events and what comes next, in one transaction."""

from typing import Any

from app.contract import Action, Claiming, ResourceFailed, Status
from app.contract.names import shortened
from app.engine.decide.next_action import STATE_CHANGED, Act, DeleteFirst, Keep, Pause, Refuse, Unprotect, pending_hook
from app.engine.model.steps import apply_options, intended_action, label_of, new_step
from app.engine.operations import health, lifecycle
from app.engine.operations.abandon import abandon_stack
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Transaction
from app.engine.steps import duplicates
from app.engine.steps.context import StepContext
from app.engine.steps.invoke import Done, Failed, Later, Outcome, leaves_it_alone
from app.state.health import Health, Reading
from app.state.payloads import Apply, Check, Delete, FormerStatus, Reconcile, Task
from app.state.states import Role, StepState
from app.state.transitions import RESOURCE, STEP, ResourceEvent, StepEvent
from app.store.db.connection import Session
from app.store.queries import claims, resources, steps
from app.store.queries.steps import Due
from app.store.schema.rows import ResourceRow, StepRow, storable

# A paused step is woken when there is a reason. This poll is only the safety net.
_PAUSE_SECONDS = 300.0
_STILL_MARKED = "It is marked unhealthy, so the next update replaces it"
_BUILDING = (Action.CREATE, Action.ADOPT, Action.UPDATE)


def begun(reader: Reader, step: StepRow, intent: Act, now: float) -> StepRow:
    """The step as it is once its action has begun."""
    is_stack = reader.runtime.catalog.implementing(intent.during.implementation).is_stack
    if isinstance(step.payload, Apply):
        step = step.with_payload(requires=tuple(intent.requires or ()), restoring=intent.restoring)
    elif isinstance(step.payload, Check):
        row = intent.before
        step = step.with_payload(before=FormerStatus(row.action, row.status, row.reason, row.updated_at))
    return step._replace(
        action=intent.action,
        started_at=now,
        resource_id=intent.during.id,
        label=label_of(reader.stack_ref(step.stack_id), step.name, intent.action),
        yields=is_stack and isinstance(step.payload, Apply),
        task=_task(step, StepEvent.BEGIN),
        takeovers=0,
        polls=0,
    )


def progress_of(step: StepRow) -> dict[str, Any]:
    return {key: getattr(step, key) for key in ("action", "started_at", "resource_id", "label", "yields", "payload")}


def _task(step: StepRow, event: StepEvent) -> Task:
    """The one that runs the step after this event."""
    return Task.CHECK if STEP.next(step.state, event) is StepState.POLLING else Task.ACTION


def begin(tx: Transaction, reader: Reader, step: StepRow, intent: Act, row: ResourceRow) -> ResourceRow:
    """Record that the action began, and store `row`, which may already hold its result."""
    if isinstance(step.payload, Reconcile):
        return resources.save(tx.session, intent.before, row)
    if intent.displaces is not None:
        resources.change(tx.session, intent.displaces, role=Role.SUPERSEDED)
    if intent.before.child_stack_id is not None:
        _take_over(tx, step, intent.before)
    # Clients find a child by this name.
    known_as = intent.during.physical_id or shortened(reader.resource(intent.during).physical_name)
    tx.resource_event(reader.stack_ref(step.stack_id), intent.during._replace(physical_id=known_as))
    return resources.save(tx.session, intent.before, row)


def _take_over(tx: Transaction, step: StepRow, row: ResourceRow) -> None:
    """The nested stack gets a new operation, so whatever was polling the old one has no more to do."""
    for other in steps.named(tx.session, row.stack_id, row.name):
        if other.id == step.id or other.resource_id != row.id:
            continue
        if isinstance(other.payload, Reconcile):  # it starts over afterwards; dropping the claim fences its worker
            fresh = other._replace(claim=0)
            steps.change(
                tx.session,
                other.id,
                task=_task(other, StepEvent.RESTART),
                action=None,
                encrypted_state=None,
                claim=fresh.claim,
                held_since=None,
            )
            steps.reschedule(tx.session, fresh, _PAUSE_SECONDS)
        elif other.yields:
            steps.remove(tx.session, [other.id])


def record(
    tx: Transaction,
    ctx: StepContext,
    step: StepRow,
    locked: StepRow,
    outcome: Outcome,
    intent: Act | None,
    *,
    outcome_unknown: bool,
) -> None:
    """`step` is what the worker ran; `locked` is the same step now, which a newer request may have detached."""
    reading = ctx.row.reading if ctx.reconciling or isinstance(outcome, Later) else _note_health(ctx, step, outcome)
    signalled = locked.wakes != step.wakes
    row = ctx.changed_row(resources.get(tx.session, ctx.row.id) if signalled else None)
    row = _concluded(
        tx, ctx, step, row._replace(outcome_unknown=row.outcome_unknown or outcome_unknown, reading=reading), outcome
    )
    row = begin(tx, ctx.reader, step, intent, row) if intent else resources.save(tx.session, ctx.row, row)
    # Not on every retry.
    if outcome_unknown and (step.takeovers or not (ctx.row.outcome_unknown and isinstance(outcome, Later))):
        duplicates.look_later(tx, ctx.stack_ref, row)
    if isinstance(ctx.resource_type, Claiming) and row.role in (Role.CURRENT, Role.SUPERSEDED):
        keys = {tx.runtime.keyring.digest(one) for one in ctx.reader.resource(row).claims}
        claims.put(tx.session, step.root_id, row.id, keys)
    step = step._replace(resource_id=row.id)
    if locked.held_since is not None:
        lifecycle.credit_holds(tx, step.root_id)

    if isinstance(outcome, Later):
        # First, so that a nested stack that completes in this very transaction wakes the step.
        tx.due += postpone(tx.session, ctx, step, outcome)
        ctx.take_effect(tx, row)
        return
    ctx.take_effect(tx, row)
    locked = locked._replace(**progress_of(step))
    if isinstance(outcome, Done) and step.action == Action.DELETE and row.child_stack_id and leaves_it_alone(ctx, step):
        abandon_stack(tx, tx.stack(row.child_stack_id), "Retained with its owner")
    if isinstance(outcome, Failed):
        _spread(tx, row, locked, outcome)
    if ctx.reconciling:
        _end_reconciling(tx, ctx, locked, outcome)
        return
    if outcome.reading and not outcome.reading.is_conclusive:
        status = Status.FAILED if outcome.reading.health is Health.UNKNOWN else Status.COMPLETE
        tx.resource_event(ctx.stack_ref, row._replace(action=Action.CHECK, status=status), outcome.reading.summary)
    else:
        tx.resource_event(ctx.stack_ref, row)
    if isinstance(outcome, Failed):
        _finish(tx, row, locked, _from(row, outcome.failure))
    elif (
        locked.attached
        and STEP.allows(step.state, StepEvent.POST_HOOK)
        and (hook := pending_hook(Reader(tx.runtime, tx.session), ctx.compiled, locked, f"post-{row.action.lower()}"))
    ):
        waiting = locked._replace(yields=False).with_payload(finished=True)
        steps.change(tx.session, locked.id, **progress_of(waiting))
        pause(tx, ctx.reader, waiting, Pause(row, hook))
    else:
        _finish(tx, row, locked, None)


def _spread(tx: Transaction, row: ResourceRow, step: StepRow, failed: Failed) -> None:
    """Nobody polls the nested stack any more, so its operation has to end too."""
    if failed.failure.roll_back and step.attached:
        lifecycle.insist_on_rollback(tx, step.root_id)
    if row.child_stack_id is None:
        return
    child = tx.stack(row.child_stack_id)
    deleted_directly = child.action == Action.DELETE != step.action
    if (failed.interrupted or child.status == Status.IN_PROGRESS) and not deleted_directly:
        lifecycle.interrupt(tx, child, step.stop_reason or failed.failure.message)


def postpone(session: Session, ctx: StepContext, step: StepRow, later: Later) -> list[Due]:
    delay = later.delay if step.deadline is None else max(0.0, min(later.delay, step.deadline - ctx.now))
    state = None if later.state is None else ctx.reader.runtime.keyring.encrypt(later.state)
    values: dict[str, Any] = {"task": _task(step, later.event), "encrypted_state": state, "polls": later.polls}
    values |= {"watching": ctx.watching, "held_since": ctx.now if later.hold else None}
    step = step.with_payload(retrying=later.retrying, reading=later.progress)
    return steps.reschedule(session, step, delay, **progress_of(step), **values)


def _note_health(ctx: StepContext, step: StepRow, outcome: Done | Failed) -> Reading | None:
    """Returns the row's `reading`."""
    reading = health.to_store(ctx, outcome.reading) if outcome.reading else None
    if outcome.reading and not outcome.reading.is_conclusive:
        return reading
    cut_short = isinstance(outcome, Failed) and outcome.interrupted
    ctx.state.interrupted = cut_short and step.action not in (Action.CREATE, Action.ADOPT, Action.DELETE)
    ctx.state.marked = ctx.is_marked and step.action not in _BUILDING
    if step.action in _BUILDING:
        ctx.state.unfinished = isinstance(outcome, Failed)
        ctx.state.adoption = ctx.state.adoption if ctx.state.unfinished else None
    return reading


def _concluded(tx: Transaction, ctx: StepContext, step: StepRow, row: ResourceRow, outcome: Outcome) -> ResourceRow:
    if ctx.reconciling or isinstance(outcome, Later):
        return row
    if isinstance(outcome, Failed):
        reason = lifecycle.describe(_from(row, outcome.failure))
        return _after(row, ResourceEvent.FAIL, storable(reason), tx.now)
    payload = step.payload
    if outcome.reading and not outcome.reading.is_conclusive and isinstance(payload, Check) and payload.before:
        return row._replace(**vars(payload.before))
    if ctx.state.marked and step.action not in (Action.SUSPEND, Action.DELETE):
        return _after(row._replace(action=Action.CHECK), ResourceEvent.FAIL, _STILL_MARKED, tx.now)
    row = _after(row, ResourceEvent.SUCCEED, STATE_CHANGED, tx.now)
    if isinstance(payload, Apply):
        row = row._replace(revision=payload.revision, definition_id=ctx.compiled.id)
        row = row._replace(protected=ctx.applied.protects)
    if step.action == Action.UPDATE:
        return row._replace(
            applied=ctx.applied.encrypt(tx.runtime.keyring), requires=list(apply_options(step).requires)
        )
    if step.action == Action.DELETE and row.role == Role.DUPLICATE:
        return row._replace(role=Role.SUPERSEDED)
    if step.action == Action.DELETE and row.physical_id and leaves_it_alone(ctx, step):
        # A late report of a duplicate must not lead to the thing that was kept.
        kept = (
            f"{row.physical_id} was gone already"
            if ctx.is_known_gone
            else f"Retained: {row.physical_id} was left as it is"
        )
        return row._replace(reason=ctx.masked(kept), role=Role.TOMBSTONE if row.outcome_unknown else row.role)
    return row


def _after(row: ResourceRow, event: ResourceEvent, reason: str, now: float) -> ResourceRow:
    return row._replace(status=RESOURCE.next(Status(row.status), event), reason=reason, updated_at=now)


def _finish(tx: Transaction, row: ResourceRow, step: StepRow, failure: ResourceFailed | None) -> None:
    if row.action == Action.DELETE and row.status == Status.COMPLETE and row.role != Role.TOMBSTONE:
        resources.remove(tx.session, [row.id])
        if isinstance(tx.runtime.catalog.implementing(row.implementation), Claiming):
            claims.remove(tx.session, [row.id])
    lifecycle.finish_step(tx, step, failure)
    if row.child_stack_id is not None:  # scaling may be waiting for its turn
        tx.due += steps.wake_resource(tx.session, row.stack_id, row.name)


def _end_reconciling(tx: Transaction, ctx: StepContext, step: StepRow, outcome: Done | Failed) -> None:
    if isinstance(outcome, Failed):
        failed = ctx.row._replace(status=Status.FAILED, action=Action.SIGNAL)
        tx.resource_event(ctx.stack_ref, failed, lifecycle.describe(_from(ctx.row, outcome.failure)))
        if ctx.row.child_stack_id is not None:
            lifecycle.flag_for_repair(tx, tx.stack(ctx.row.child_stack_id))
    lifecycle.finish_step(tx, step)


def keep(tx: Transaction, step: StepRow, intent: Keep) -> None:
    if intent.displaces is not None:
        resources.change(tx.session, intent.displaces, role=Role.SUPERSEDED)
    if intent.before and intent.after:
        resources.save(tx.session, intent.before, intent.after)
    if intent.after and (intent.after.status == Status.FAILED or intent.after.needs_repair):  # a repair passed it by
        lifecycle.flag_for_repair(tx, tx.stack(step.stack_id))
    lifecycle.finish_step(tx, step)


def unprotect(tx: Transaction, step: StepRow, intent: Unprotect) -> None:
    resources.change(tx.session, intent.row.id, protected=False)
    tx.due += steps.reschedule(tx.session, step, 0)


def delete_first(tx: Transaction, reader: Reader, step: StepRow, intent: DeleteFirst) -> None:
    resources.change_many(tx.session, [row.id for row in intent.rows], role=Role.SUPERSEDED)
    for row in intent.rows:  # what was built with it outlasts it, and must still go before what it was built with
        for dependent in resources.requiring(tx.session, row) if row.requires else ():
            resources.change(tx.session, dependent.id, requires=sorted({*dependent.requires, *row.requires}))
        health.doubt_dependents(tx, row)
    if intent.successor is not None:
        resources.add(tx.session, intent.successor)
    delete = new_step(reader.stack_ref(step.stack_id), Delete(), step.name)
    deletes = [delete._replace(resource_id=row.id, attached=True, unblocks=[step.node or 0]) for row in intent.rows]
    again = step.with_payload(read=(), reading=None, retrying=None)
    again = again._replace(waiting=len(deletes), claim=0, takeovers=0, polls=0, encrypted_state=None)
    steps.remove(tx.session, [step.id])
    tx.due += steps.add(tx.session, [*deletes, again], tx.now)


def pause(tx: Transaction, reader: Reader, step: StepRow, intent: Pause) -> None:
    if intent.hook and intent.hook != step.hook:
        action = intent.hook.partition("-")[2].upper()
        text = f"{action} paused until Hook {intent.hook} is cleared"
        tx.resource_event(reader.stack_ref(step.stack_id), intent.row, text)
    seconds, polls = (_PAUSE_SECONDS, step.polls) if intent.seconds is None else (intent.seconds, step.polls + 1)
    tx.due += steps.reschedule(tx.session, step, seconds, hook=intent.hook, polls=polls)


def after_hook(tx: Transaction, reader: Reader, step: StepRow) -> None:
    """The action is complete; its dependents wait until the hook is cleared, or the operation is over."""
    row = resources.get(tx.session, step.resource_id or 0)
    if row is None:
        lifecycle.finish_step(tx, step)
    elif step.hook and step.attached:
        pause(tx, reader, step, Pause(row, step.hook))
    else:
        _finish(tx, row, step, None)


def refuse(tx: Transaction, reader: Reader, step: StepRow, intent: Refuse) -> None:
    row = intent.row
    if row is None or isinstance(step.payload, Reconcile):
        lifecycle.finish_step(tx, step, intent.failure)
        return
    action = intended_action(step, row)
    failure, stack = _from(row, intent.failure), reader.stack_ref(step.stack_id)
    failed = row._replace(action=action, status=Status.FAILED, reason=storable(lifecycle.describe(failure)))
    is_busy = not RESOURCE.allows(Status(row.status), ResourceEvent.REFUSE)
    if intent.keeps_status or is_busy or (row.action == Action.DELETE != action):
        tx.resource_event(stack, failed, intent.failure.message if intent.keeps_status else None)
    else:
        state = reader.resource(row).state
        state.interrupted |= row.status == Status.COMPLETE  # nothing was done to it, so it need not be replaced
        resources.save(tx.session, row, failed._replace(state=state.encrypt(tx.runtime.keyring), updated_at=tx.now))
        tx.resource_event(stack, failed)
    lifecycle.finish_step(tx, step._replace(action=action), failure)


def _from(row: ResourceRow, failure: ResourceFailed) -> ResourceFailed:
    return ResourceFailed(failure.message, kind=failure.kind, path=(row.name, *failure.path))
