"""One action or one check: read, call the type with no transaction open, and commit if the lease still holds."""

from collections.abc import Callable

from app.contract import Action, NeedsExtraService, ResourceFailed, Unreadable
from app.engine.decide.next_action import Act, DeleteFirst, Intent, Keep, Look, Pause, Refuse, Unprotect, intent_of
from app.engine.model.steps import MOST_TAKEOVERS
from app.engine.operations import health
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction
from app.engine.steps import commit, duplicates, invoke, ownership, readings
from app.engine.steps.context import StepContext
from app.engine.steps.invoke import Failed, Later, Outcome
from app.state.payloads import Apply, Check, Task
from app.state.states import Purpose, StepState
from app.state.transitions import StepEvent
from app.store.db.errors import StoreError
from app.store.queries import resources, steps
from app.store.schema.rows import ResourceRow, StepRow
from app.template.masking import mask_text

_POISON = f"The workers that ran this step stopped {MOST_TAKEOVERS} times in a row."
_SECONDS_BETWEEN_TRIES = 60


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    reader = Reader(runtime)
    match step.state:
        case StepState.PENDING:
            _start(reader, step, now)
        case StepState.AWAITING_HOOK:
            _unless_woken(runtime, step, lambda tx, locked: commit.after_hook(tx, reader, locked))
        case _:
            _carry_on(reader, step, now)


def _start(reader: Reader, step: StepRow, now: float) -> None:
    runtime = reader.runtime
    intent = _intent(reader, step, now)
    if isinstance(intent, Look):
        _look(reader, step, intent, now)
    elif isinstance(intent, Keep):
        _unless_woken(runtime, step, lambda tx, locked: commit.keep(tx, locked, intent))
    elif isinstance(intent, Pause):
        _unless_woken(runtime, step, lambda tx, locked: commit.pause(tx, reader, locked, intent))
    elif isinstance(intent, Refuse):
        _unless_woken(runtime, step, lambda tx, locked: commit.refuse(tx, reader, locked, intent))
    elif isinstance(intent, Unprotect):
        _unless_woken(runtime, step, lambda tx, locked: commit.unprotect(tx, locked, intent))
    elif isinstance(intent, DeleteFirst):
        _unless_woken(runtime, step, lambda tx, locked: commit.delete_first(tx, reader, locked, intent))
    elif _acts_outside(reader, intent.during):
        _start_outside(reader, step, intent, now)
    else:  # its beginning and its result can be one commit
        begun = commit.begun(reader, step, intent, now)
        ctx = StepContext(reader, intent.during, now, begun)
        _commit(ctx, begun, _call(ctx, begun), intent)


def _acts_outside(reader: Reader, row: ResourceRow) -> bool:
    kind = reader.runtime.catalog.implementing(row.implementation)
    if kind.acts_outside or not isinstance(kind, NeedsExtraService):
        return kind.acts_outside
    applied = reader.resource(row).applied
    return any(kind.extra_service(one.properties) for one in (applied, applied.attempt) if one)


def _look(reader: Reader, step: StepRow, intent: Look, now: float) -> None:
    """A reading that settles how it is leads straight to the decision, so that it is still fresh."""
    ctx = StepContext(reader, intent.row, now, step)
    retry_budget = readings.FOR_HEALING if ctx.purpose is Purpose.HEALING else readings.FOR_AN_UPDATE
    found = readings.take(ctx, step, retry_budget if intent.needs_an_answer else readings.FOR_A_PROBE)
    with reader.runtime.transaction(step.root_id) as tx:
        if (locked := _lock_unless_woken(tx, step)) is None:
            return
        if found.reading and (row := resources.get(tx.session, intent.row.id)):
            health.observe(tx, row, found.reading)
        if isinstance(found, Later):
            tx.due += commit.postpone(tx.session, ctx, step, found)
            return
        if intent.needs_an_answer and not found.reading.is_conclusive:
            failure = Unreadable(f"{found.reading.summary} It was left as it is.")
            commit.refuse(tx, reader, locked, Refuse(intent.row, failure, keeps_status=True))
            return
    step = step.with_payload(read=(*step.payload_as(Apply).read, intent.row.id), reading=None, retrying=None)
    _start(reader, step._replace(encrypted_state=None), now)


def _start_outside(reader: Reader, step: StepRow, intent: Act, now: float) -> None:
    """The intent and its token are on disk before the provider hears of them."""
    with reader.runtime.transaction(step.root_id, durable=True) as tx:
        if _lock_unless_woken(tx, step) is None:
            return
        step = commit.begun(reader, step, intent, now)
        row = commit.begin(tx, reader, step, intent, intent.during)
        step = step._replace(resource_id=row.id)
        steps.change(tx.session, step.id, encrypted_state=None, **commit.progress_of(step))
    ctx = StepContext(reader, row, now, step)
    _commit(ctx, step, _call(ctx, step))


def _call(ctx: StepContext, step: StepRow) -> Outcome:
    if isinstance(step.payload, Check):
        return readings.as_check(ctx, step)
    return invoke.act(ctx, step) if step.state is StepState.ACTING else invoke.check(ctx, step)


def _intent(reader: Reader, step: StepRow, now: float) -> Intent:
    try:
        if step.takeovers >= MOST_TAKEOVERS:
            raise ResourceFailed(_POISON, kind="WorkerLost")
        return intent_of(reader, step, now)
    except StoreError:
        raise
    except Exception as error:
        failure = invoke.as_failure(error, step, lambda text: mask_text(text, reader.secrets))
        if step.resource_id is not None:
            return Refuse(resources.get(reader.session, step.resource_id), failure)
        return Refuse(reader.shown(step.stack_id, step.name or ""), failure)


def _carry_on(reader: Reader, step: StepRow, now: float) -> None:
    row = resources.get(reader.session, step.resource_id or 0)
    if row is None:
        _unless_woken(reader.runtime, step, lambda tx, locked: commit.keep(tx, locked, Keep()))
        return
    ctx = StepContext(reader, row, now, step)
    overdue = step.deadline is not None and now >= step.deadline
    outcome: Outcome
    if step.takeovers >= MOST_TAKEOVERS:
        outcome = Failed(ResourceFailed(_POISON, kind="WorkerLost"))
    elif why := step.stop_reason or ("its operation timed out" if overdue else None):
        outcome = invoke.cancel(ctx, step, why)
    else:
        outcome = _call(ctx, step)
    _commit(ctx, step, outcome)


def _commit(ctx: StepContext, step: StepRow, outcome: Outcome, intent: Act | None = None) -> None:
    runtime = ctx.reader.runtime
    creating = step.action == Action.CREATE and step.task == Task.ACTION and ctx.resource_type.acts_outside
    outcome_unknown = creating and _is_outcome_unknown(step, outcome)
    if outcome_unknown:
        ownership.extend_create_window(ctx, ctx.started_at if step.takeovers else ctx.now, ctx.reader.session.now())
    try:
        row = ctx.changed_row()
        if isinstance(outcome, Later):
            runtime.keyring.encrypt(outcome.state)
    except (TypeError, ValueError) as error:
        ctx.forget_state()
        row, outcome = ctx.changed_row(), Failed(ResourceFailed(f"Its state is not JSON: {error}", kind="TypeError"))

    if isinstance(outcome, Failed) and not outcome.interrupted and duplicates.is_stranded(ctx):
        outcome = Later(StepEvent.START_OVER, _SECONDS_BETWEEN_TRIES, None, 1, retrying=outcome.failure.message)

    more_to_record = (
        intent or creating or ctx.effects or ctx.notes or ctx.displaced or step.held_since or row != ctx.row
    )
    if isinstance(outcome, Later) and not more_to_record:
        # Only the step changes, so the root stays unlocked. A stack's check that was woken meanwhile is simply redone.
        runtime.publish(commit.postpone(runtime.database.writer, ctx, step, outcome))
        return
    with runtime.transaction(step.root_id) as tx:
        # What was decided from stored rows alone is out of date if they changed, and costs nothing to decide again.
        redoable = intent is not None or ctx.resource_type.is_stack
        locked = _lock_unless_woken(tx, step) if redoable else steps.lock(tx.session, step)
        if locked is not None:
            commit.record(tx, ctx, step, locked, outcome, intent, outcome_unknown=outcome_unknown)
        elif creating and not redoable:
            duplicates.report(tx, ctx)


def _is_outcome_unknown(step: StepRow, outcome: Outcome) -> bool:
    """Whether a call to create may have had an effect that nobody recorded."""
    retrying = isinstance(outcome, Later) and outcome.event is not StepEvent.POLL and not outcome.no_effect
    return step.takeovers > 0 or retrying or (isinstance(outcome, Failed) and not outcome.failure.no_effect)


def _unless_woken(runtime: Runtime, step: StepRow, record: Callable[[Transaction, StepRow], None]) -> None:
    with runtime.transaction(step.root_id) as tx:
        if (locked := _lock_unless_woken(tx, step)) is not None:
            record(tx, locked)


def _lock_unless_woken(tx: Transaction, step: StepRow) -> StepRow | None:
    locked = steps.lock(tx.session, step)
    if locked is not None and locked.wakes != step.wakes:
        tx.due += steps.reschedule(tx.session, step, 0)
        return None
    return locked
