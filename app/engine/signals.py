"""What reaches a resource from outside an operation: signals, cleared hooks and marks of ill health."""

from app.contract import Action, InvalidSignal, Status
from app.engine import operations, phases
from app.engine.context import StepContext
from app.engine.core import Core, Transaction
from app.engine.reading import Reader
from app.store import resources, steps
from app.store.rows import ResourceRow, storable
from app.template.values import Json


class NotNow(Exception):
    """The resource's state does not allow this."""


def deliver(core: Core, row: ResourceRow, body: Json) -> None:
    """The signal is on disk, and its waiters are woken, before the sender gets an answer."""
    reader = Reader(core)
    resource = reader.resource(row)
    if not resource.kind.takes_signals:
        raise InvalidSignal(f"signal is not supported for resource {row.name}, of type {row.type}.")
    reference = resource.kind.signal_target(resource) if row.applied else None
    target = reader.find(resource.stack.project, reference) if reference else None
    roots = [reader.identity(one.stack_id).root_id for one in (row, target) if one]
    with core.transaction(*roots, durable=True) as tx:
        refusal = _deliver(tx, row.id, target.id if target else None, body)
    if refusal:
        raise NotNow(refusal)


def _deliver(tx: Transaction, row_id: int, target_id: int | None, body: Json) -> str | None:
    reader = Reader(tx.core, tx.session)
    row = resources.get(tx.session, row_id)
    if row is None:
        return "Signal resource during DELETE is not supported."
    ctx = StepContext(reader, row, tx.now)
    if row.applied is None or row.action in (Action.SUSPEND, Action.DELETE):
        tx.resource_event(ctx.identity, row, f"Cannot signal resource during {row.action}")
        return f"Signal resource during {row.action} is not supported."
    target_row = resources.get(tx.session, target_id) if target_id else None
    target = StepContext(reader, target_row, tx.now) if target_row else None
    text = ctx.kind.handle_signal(ctx, body, target)
    tx.resource_event(ctx.identity, row._replace(action=Action.SIGNAL, status=Status.COMPLETE), ctx.masked(text))
    for touched in filter(None, (ctx, target)):
        changed = touched.changed_row()
        if changed != touched.row:
            tx.due += steps.wake_resource(tx.session, changed.stack_id, changed.name, changed.id)
        touched.take_effect(tx, resources.save(tx.session, touched.row, changed))
    if ctx.state.attributes != reader.resource(row).attributes:
        phases.schedule_refresh(tx, ctx.identity)
    return None


def clear_hook(core: Core, row: ResourceRow, hook: str) -> None:
    stack = Reader(core).identity(row.stack_id)
    with core.transaction(stack.root_id, durable=True) as tx:
        paused = [step for step in steps.named(tx.session, stack.id, row.name) if step.hook == hook]
        if not paused:
            raise NotNow(f'The "{hook}" hook is not defined on resource "{row.name}".')
        for step in paused:
            options = {**step.options, "cleared": [*step.options.get("cleared", ()), hook]}
            steps.change(tx.session, step.id, hook=None, options=options)
        tx.due += steps.wake(tx.session, [step.id for step in paused])
        tx.resource_event(stack, row, f"Hook {hook} is cleared")


def mark_health(core: Core, row: ResourceRow, *, unhealthy: bool, reason: str | None) -> None:
    """An unhealthy resource is replaced by the next update, however deep inside a group it lies."""
    reader = Reader(core)
    stack = reader.identity(row.stack_id)
    with core.transaction(stack.root_id, durable=True) as tx:
        latest = resources.get(tx.session, row.id)
        if latest is None or latest.status == Status.IN_PROGRESS or latest.action == Action.INIT:
            raise NotNow(f"Resource {row.name} has an action in progress, or has not been created.")
        marked = (latest.action, latest.status) == (Action.CHECK, Status.FAILED)
        if latest.action == Action.DELETE or not (unhealthy or marked):
            return
        state = reader.resource(latest).state
        state.interrupted = False
        after = latest._replace(
            action=Action.CHECK,
            status=Status.FAILED if unhealthy or state.unfinished else Status.COMPLETE,
            reason=storable(reason or "state changed by resource_mark_unhealthy api"),
            state=state.seal(core.vault),
            updated_at=tx.now,
        )
        tx.resource_event(stack, resources.save(tx.session, latest, after))
        tx.due += steps.wake_resource(tx.session, stack.id, row.name)
        if unhealthy:
            operations.flag_for_repair(tx, tx.stack(stack.id))
