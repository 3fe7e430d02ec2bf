"""Calls that keep something outside in step with a resource. Each is repeated until it works or the resource goes."""

from app.contract import Action, PushesMetadata, Redelegates, ResourceFailed, Retry, Status
from app.engine.model.steps import MOST_TAKEOVERS
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction
from app.engine.steps import invoke
from app.engine.steps.context import StepContext
from app.planning.backoff import poll_delay
from app.state.payloads import PushMetadata, Redelegate
from app.store.db.errors import StoreError
from app.store.queries import resources, steps
from app.store.schema.rows import ResourceRow, StepRow

_LONGEST_PAUSE_SECONDS = 300.0
_FAILURES = {PushMetadata.goal: "Its metadata could not be pushed", Redelegate.goal: "Its trust could not be renewed"}


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    reader = Reader(runtime)
    row = resources.get(reader.session, step.resource_id or 0)
    ctx = StepContext(reader, row, now, step) if row and _is_in_use(row) else None
    is_its_turn = ctx is not None and ctx.status is not Status.IN_PROGRESS  # its own action comes first
    error = _call(ctx, step) if ctx and is_its_turn else None
    with runtime.transaction(step.root_id) as tx:
        if (locked := steps.lock(tx.session, step)) is None:
            return
        latest = resources.get(tx.session, step.resource_id or 0)
        if ctx is None or latest is None or not _is_in_use(latest):
            steps.remove(tx.session, [step.id])
        elif error is not None:
            _after_failure(tx, locked, ctx, error)
        elif not is_its_turn or (latest.updated_at, latest.applied) != (ctx.row.updated_at, ctx.row.applied):
            delay = poll_delay(step.polls + 1, runtime.random.random())
            tx.due += steps.reschedule(tx.session, locked, delay, polls=step.polls + 1)
        else:
            steps.remove(tx.session, [step.id])


def _is_in_use(row: ResourceRow) -> bool:
    return row.applied is not None and (row.action != Action.DELETE or row.status == Status.FAILED)


def _call(ctx: StepContext, step: StepRow) -> Exception | None:
    if step.takeovers >= MOST_TAKEOVERS:
        return ResourceFailed("The workers that ran this step kept stopping.")
    try:
        match step.payload, ctx.resource_type:
            case PushMetadata(), PushesMetadata() as pushing:
                pushing.push_metadata(ctx)
            case Redelegate(), Redelegates() as delegating:
                delegating.redelegate(ctx)
    except StoreError:
        raise
    except Exception as error:
        return error
    return None


def _after_failure(tx: Transaction, step: StepRow, ctx: StepContext, error: Exception) -> None:
    """`started_at` is when it first failed. A later step of the same kind does all that this one would."""
    if isinstance(error, Retry) and error.after == 0:
        tx.due += steps.reschedule(tx.session, step, 0)
        return
    if step.started_at is None or step.takeovers >= MOST_TAKEOVERS:
        why = ctx.masked(str(error) or type(error).__name__)[: invoke.LONGEST_REASON]
        tx.resource_event(ctx.stack_ref, ctx.row, f"{_FAILURES[step.payload.goal]}: {why}")
    alike = (one for one in steps.named(tx.session, step.stack_id, ctx.name) if one.payload == step.payload)
    if step.takeovers >= MOST_TAKEOVERS or any(one.resource_id == ctx.row.id and one.id > step.id for one in alike):
        steps.remove(tx.session, [step.id])
        return
    since = step.started_at or tx.now
    delay = min(max((tx.now - since) / 5, 1.0), _LONGEST_PAUSE_SECONDS)
    tx.due += steps.reschedule(tx.session, step, delay, started_at=since)
