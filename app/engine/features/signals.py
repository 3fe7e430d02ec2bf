"""What reaches a resource from outside an operation: signals, schedules, cleared hooks and marks of health."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from app.contract import Action, HasTarget, InvalidSignal, NestedStack, Scheduled, Signalled, Status
from app.engine.analysis.validation import ValidatedResource, ValidatedStack
from app.engine.operations import health, scheduling
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction, log
from app.engine.steps.context import StepContext
from app.state.payloads import ResourcePayload
from app.store.db.errors import StoreError
from app.store.queries import resources, steps
from app.store.schema.rows import ResourceRow
from app.template.values import Json

_RETRY_SCHEDULE_SECONDS = 60


class NotNow(Exception):
    """The resource's state does not allow this."""


def deliver(runtime: Runtime, row: ResourceRow, body: Json) -> str:
    """The signal is on disk, and its waiters are woken, before the sender gets an answer. Returns its event's text."""
    if not isinstance(resource_type := runtime.catalog.implementing(row.implementation), Signalled):
        raise InvalidSignal(f"signal is not supported for resource {row.name}, of type {row.type}.")
    with _locked_with_target(runtime, row) as (tx, ctx, target):
        if ctx is not None and ctx.row.applied is not None and ctx.resource_type.hears_signals(ctx):
            return _record(tx, ctx, target, resource_type.handle_signal(ctx, body, target))
        during = ctx.action if ctx else Action.DELETE
        if ctx is not None:
            tx.resource_event(ctx.stack_ref, ctx.row, f"Cannot signal resource during {during}")
    raise NotNow(f"Signal resource during {during} is not supported.")


def fire(runtime: Runtime, row: ResourceRow) -> None:
    """Moving `scheduled_at` on is part of the same commit, so with any number of beats a firing happens once."""
    try:
        with _locked_with_target(runtime, row) as (tx, ctx, target):
            if ctx is not None and ctx.scheduled_at == row.scheduled_at and ctx.status is not Status.IN_PROGRESS:
                if not isinstance(ctx.resource_type, Scheduled):
                    raise TypeError(f"{row.implementation} has no handle_schedule")
                _record(tx, ctx, target, ctx.resource_type.handle_schedule(ctx, target))
    except StoreError:
        raise
    except Exception as error:  # one faulty schedule must not keep the others from firing
        log.warning("The schedule %s could not fire: %s", row.name, type(error).__name__)
        with runtime.transaction(Reader(runtime).stack_ref(row.stack_id).root_id) as tx:
            resources.change(tx.session, row.id, scheduled_at=tx.now + _RETRY_SCHEDULE_SECONDS)


@contextmanager
def _locked_with_target(
    runtime: Runtime, row: ResourceRow
) -> Iterator[tuple[Transaction, StepContext | None, StepContext | None]]:
    reader = Reader(runtime)
    resource = reader.resource(row)
    resource_type = resource.resource_type
    reference = resource_type.signal_target(resource) if row.applied and isinstance(resource_type, HasTarget) else None
    target = reader.find(resource.stack.project, reference) if reference else None
    roots = [reader.stack_ref(one.stack_id).root_id for one in (row, target) if one]
    with runtime.transaction(*roots, durable=True) as tx:
        yield tx, StepContext.afresh(tx, row), StepContext.afresh(tx, target) if target else None


def _record(tx: Transaction, ctx: StepContext, target: StepContext | None, text: str) -> str:
    text = ctx.masked(text)
    tx.resource_event(ctx.stack_ref, ctx.row._replace(action=Action.SIGNAL, status=Status.COMPLETE), text)
    if ctx.attributes != ctx.reader.resource(ctx.row).attributes:
        scheduling.schedule_propagation(tx, ctx.stack_ref)
    for touched in filter(None, (ctx, target)):
        touched.save(tx)
    return text


def remember_request(tx: Transaction, stack_id: str, wanted: ValidatedStack) -> None:
    """Let types note what an accepted update adds to lasting state: a newer one may supersede it before it runs."""
    concerned = [name for name, validated in wanted.resources.items() if _remembers(validated)]
    for row in resources.named(tx.session, stack_id, concerned):
        validated = wanted.resources[row.name]
        if not row.current or row.applied is None or row.implementation != validated.resource_type.name:
            continue
        ctx = StepContext(Reader(tx.runtime, tx.session), row, tx.now)
        if isinstance(validated.resource_type, NestedStack):
            validated.resource_type.remember(ctx, validated.properties)
        ctx.save(tx)
        if validated.template_file and validated.nested and row.child_stack_id:
            remember_request(tx, row.child_stack_id, validated.nested)


def accept_deletion_policies(tx: Transaction, stack_id: str, wanted: ValidatedStack) -> None:
    """`Protect` and `Snapshot` count from when the update is accepted, which may never reach the resource."""
    concerned = [name for name, validated in wanted.resources.items() if _protects(validated)]
    reader = Reader(tx.runtime, tx.session)
    for row in resources.named(tx.session, stack_id, concerned):
        if not row.current:
            continue
        validated = wanted.resources[row.name]
        if validated.spec.deletion_policy == "Protect" and reader.resource(row).was_built:
            resources.change(tx.session, row.id, protected=validated.spec.external_id is None)
        if validated.spec.deletion_policy == "Snapshot" and row.applied:
            resource = reader.resource(row)
            if resource.resource_type.keeps_a_copy and resource.deletion_policy == "Delete":
                applied = replace(resource.applied, deletion_policy="Snapshot")
                resources.change(tx.session, row.id, applied=applied.encrypt(tx.runtime.keyring))
        if validated.template_file and validated.nested and row.child_stack_id:
            accept_deletion_policies(tx, row.child_stack_id, validated.nested)


def _protects(validated: ValidatedResource) -> bool:
    inside = validated.nested.resources.values() if validated.nested else ()
    return validated.spec.deletion_policy in ("Protect", "Snapshot") or any(map(_protects, inside))


def _remembers(validated: ValidatedResource) -> bool:
    if validated.template_file and validated.nested:
        return any(map(_remembers, validated.nested.resources.values()))
    return isinstance(validated.resource_type, NestedStack) and validated.resource_type.member_property is not None


def clear_hook(runtime: Runtime, row: ResourceRow, hook: str) -> None:
    stack = Reader(runtime).stack_ref(row.stack_id)
    with runtime.transaction(stack.root_id, durable=True) as tx:
        paused = [step for step in steps.named(tx.session, stack.id, row.name) if step.hook == hook]
        if not paused:
            raise NotNow(f'The "{hook}" hook is not defined on resource "{row.name}".')
        for step in paused:
            payload = step.payload_as(ResourcePayload)
            steps.change(tx.session, step.id, hook=None, payload=replace(payload, cleared=(*payload.cleared, hook)))
        tx.due += steps.wake(tx.session, [step.id for step in paused])
        tx.resource_event(stack, row, f"Hook {hook} is cleared")


def mark_health(runtime: Runtime, row: ResourceRow, *, unhealthy: bool, reason: str | None) -> None:
    """An unhealthy resource is replaced by the next update, however deep inside a group it lies."""
    with runtime.transaction(Reader(runtime).stack_ref(row.stack_id).root_id, durable=True) as tx:
        latest = resources.get(tx.session, row.id)
        if latest is None or latest.status == Status.IN_PROGRESS or latest.action == Action.INIT:
            raise NotNow(f"Resource {row.name} has an action in progress, or has not been created.")
        marked = (latest.action, latest.status) == (Action.CHECK, Status.FAILED)
        if latest.action != Action.DELETE and (unhealthy or marked):
            health.mark(tx, latest, reason or "state changed by resource_mark_unhealthy api", unhealthy=unhealthy)
