"""Marking resources unhealthy, and the probes that find them so."""

from collections.abc import Collection, Sequence

from app.contract import Action, ResourceFailed, ResourceType, Status
from app.engine import operations
from app.engine.core import Transaction
from app.engine.doorbell import StepKind
from app.engine.phases import Goal, new_step
from app.engine.reading import Reader
from app.store import resources, steps
from app.store.rows import ResourceRow, StepRow, storable

_LONGEST_PROBE_SECONDS = 120


def mark(tx: Transaction, row: ResourceRow, reason: str, *, unhealthy: bool) -> None:
    reader = Reader(tx.core, tx.session)
    state = reader.resource(row).state
    state.interrupted, state.marked = False, unhealthy
    after = row._replace(
        action=Action.CHECK,
        status=Status.FAILED if unhealthy or state.unfinished else Status.COMPLETE,
        reason=storable(reason),
        state=state.seal(tx.core.vault),
        updated_at=tx.now,
    )
    tx.resource_event(reader.identity(row.stack_id), resources.save(tx.session, row, after))
    tx.due += steps.wake_resource(tx.session, row.stack_id, row.name)
    operations.flag_for_repair(tx, tx.stack(row.stack_id), needed=unhealthy)


def worth_probing(reader: Reader, stack_id: str, names: Collection[str]) -> list[ResourceRow]:
    """Everything in these members, at any depth, that is in service and has a way to check itself."""
    found: list[ResourceRow] = []
    level = resources.named(reader.session, stack_id, names)
    while level := [row for row in level if row.current and row.status == Status.COMPLETE and row.applied]:
        for row in level:
            kind = reader.core.catalog.get(row.implementation)
            if kind and not kind.is_stack and type(kind).handle_check is not ResourceType.handle_check:
                found += [row] if row.action != Action.SUSPEND else []
        level = resources.of_stacks(reader.session, [row.child_stack_id for row in level if row.child_stack_id])
    return found


def schedule_probes(tx: Transaction, rows: Sequence[ResourceRow], for_row: int) -> None:
    reader = Reader(tx.core, tx.session)
    probes = [
        new_step(reader.identity(row.stack_id), StepKind.ACTION, Goal.PROBE, row.name)._replace(
            resource_id=row.id,
            options={"seen": row.updated_at},
            watching=for_row,
            started_at=tx.now,
            deadline=tx.now + _LONGEST_PROBE_SECONDS,
        )
        for row in rows
    ]
    tx.due += steps.add(tx.session, probes, tx.now)


def end_probe(tx: Transaction, step: StepRow, failure: ResourceFailed | None) -> None:
    steps.remove(tx.session, [step.id])
    row = resources.get(tx.session, step.resource_id or 0) if failure else None
    if failure and row and row.status == Status.COMPLETE and row.updated_at == step.options["seen"]:
        located = ResourceFailed(failure.message, kind=failure.kind, path=(row.name,))
        mark(tx, row, operations.describe(located), unhealthy=True)
