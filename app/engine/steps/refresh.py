"""Reading a resource's attributes again, since another resource changed its thing or a person asked."""

from dataclasses import replace

from app.contract import Action, InTransition, Refreshable, ResourceFailed, Retry, Status
from app.engine.model.resource_state import ResourceState
from app.engine.model.steps import MOST_TAKEOVERS
from app.engine.operations import lifecycle, refreshes, scheduling
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction
from app.engine.steps import invoke, propagate
from app.engine.steps.context import StepContext
from app.planning.backoff import poll_delay
from app.planning.change import same
from app.state.payloads import Refresh
from app.store.db.errors import StoreError
from app.store.queries import resources, steps
from app.store.schema.rows import ResourceRow, StepRow

_SECONDS_TO_KEEP_TRYING = 600


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    reader, since = Reader(runtime), step.payload_as(Refresh).since
    row = resources.get(reader.session, step.resource_id or 0)
    ctx = StepContext(reader, row, now) if row and refreshes.can_be_refreshed(reader, row) else None
    is_due = ctx is not None and ctx.status is not Status.IN_PROGRESS and ctx.state.refreshed_at <= since
    error = _read(ctx, step) if ctx and is_due else None
    with runtime.transaction(step.root_id) as tx:
        if (locked := steps.lock(tx.session, step)) is None:
            return
        latest = resources.get(tx.session, step.resource_id or 0)
        state = ResourceState.decrypt(runtime.keyring, latest.state if latest else None)
        if ctx is None or latest is None or state.refreshed_at > (now if is_due else since):  # another has read it
            lifecycle.finish_step(tx, locked)
        elif not is_due or latest.status == Status.IN_PROGRESS or latest.updated_at != ctx.row.updated_at:
            _try_again(tx, locked._replace(started_at=None), latest, holding=False)  # its own action comes first
        else:
            if error is None or isinstance(error, InTransition):
                _store(tx, ctx, state, settled=error is None)
            _conclude(tx, locked._replace(started_at=locked.started_at or now), ctx, error)


def _read(ctx: StepContext, step: StepRow) -> Exception | None:
    if step.takeovers >= MOST_TAKEOVERS:
        return ResourceFailed("The workers that read it kept stopping.")
    try:
        if isinstance(ctx.resource_type, Refreshable):
            ctx.resource_type.read_attributes(ctx)
        ctx.changed_row()  # refuses what is not JSON
    except StoreError:
        raise
    except Exception as error:
        return error
    return None


def _store(tx: Transaction, ctx: StepContext, state: ResourceState, *, settled: bool) -> None:
    read = ResourceState.decrypt(tx.runtime.keyring, ctx.row.state)
    attributes = ctx.state.rebased(read, state).attributes  # a signal may have set some during the reading
    renewed = replace(state, attributes=attributes, refreshed_at=ctx.now if settled else state.refreshed_at)
    resources.change(tx.session, ctx.row.id, state=renewed.encrypt(tx.runtime.keyring), refresh_error=None)
    if same(state.attributes, attributes):
        return
    stack = tx.stack(ctx.stack.id)
    if stack.status != Status.IN_PROGRESS:
        scheduling.schedule_propagation(tx, ctx.stack_ref)
    # Outputs follow at once, since a dependent may read them next. A stack that is being created has none yet.
    while stack.parent_id is not None and (stack.action, stack.status) != (Action.CREATE, Status.IN_PROGRESS):
        propagate.refresh_owner(tx, Reader(tx.runtime, tx.session), stack)
        stack = tx.stack(stack.parent_id)


def _conclude(tx: Transaction, step: StepRow, ctx: StepContext, error: Exception | None) -> None:
    why_unread = None if error is None or isinstance(error, InTransition) else _describe(ctx, error)
    if why_unread:
        resources.change(tx.session, ctx.row.id, refresh_error=why_unread)
    if isinstance(error, Retry) and tx.now - (step.started_at or tx.now) < _SECONDS_TO_KEEP_TRYING:
        _try_again(tx, step, ctx.row, holding=bool(why_unread) and tx.now < (step.deadline or 0))
        return
    lifecycle.finish_step(tx, step)
    if why_unread:
        tx.resource_event(ctx.stack_ref, ctx.row, f"Its attributes could not be read again: {why_unread}")


def _describe(ctx: StepContext, error: Exception) -> str:
    message = error.message if isinstance(error, ResourceFailed) else str(error)
    return ctx.masked(message or type(error).__name__)[: invoke.LONGEST_REASON]


def _try_again(tx: Transaction, step: StepRow, row: ResourceRow, *, holding: bool) -> None:
    """Without `holding`, what waits for it goes ahead, and it carries on alone."""
    delay, polls = poll_delay(step.polls + 1, tx.runtime.random.random()), step.polls + 1
    if holding or step.deadline is None:
        tx.due += steps.reschedule(tx.session, step, delay, polls=polls, started_at=step.started_at)
        return
    lifecycle.finish_step(tx, step)
    again = refreshes.new_refresh(Reader(tx.runtime, tx.session), row, step.payload_as(Refresh).since)
    tx.due += steps.add(tx.session, [again._replace(polls=polls, started_at=step.started_at)], tx.now, delay)
