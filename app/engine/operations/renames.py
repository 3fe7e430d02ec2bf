"""Giving a resource another name in its stack, which changes nothing about its thing."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from app.engine.model.resource_state import ResourceState
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Transaction
from app.planning.renames import renames_back
from app.state.payloads import Reconcile
from app.store.db.connection import Session
from app.store.queries import resources, steps
from app.store.schema.rows import ResourceRow


def busy_names(session: Session, stack_id: str) -> set[str | None]:
    """An action that has begun knows its resource by the name that it began with."""
    return {
        step.name
        for step in steps.of_stack(session, stack_id)
        if step.action and step.resource_id and not isinstance(step.payload, Reconcile)
    }


def as_renamed(reader: Reader, row: ResourceRow, name: str) -> ResourceRow:
    """It keeps its physical name, which things bear and some groups hand to their members."""
    if row.applied is None:
        return row._replace(name=name)
    resource = reader.resource(row)
    state = replace(resource.state, physical_name=resource.physical_name, earlier_names=_former_names(reader, row))
    return row._replace(name=name, state=state.encrypt(reader.runtime.keyring))


def carry_out(tx: Transaction, stack_id: str, renames: Mapping[str, str]) -> None:
    """A row keeps its former names, so that a rollback can undo this and its signed URLs keep working."""
    reader = Reader(tx.runtime, tx.session)
    for old, new in renames.items():
        for row in resources.named(tx.session, stack_id, [old]):
            resources.change(tx.session, row.id, state=as_renamed(reader, row, new).state)
        resources.rename(tx.session, stack_id, old, new)


def undo(tx: Transaction, stack_id: str, wanted: Collection[str]) -> None:
    for old, new in undoing(Reader(tx.runtime, tx.session), stack_id, wanted):
        carry_out(tx, stack_id, {old: new})


def undoing(reader: Reader, stack_id: str, wanted: Collection[str]) -> list[tuple[str, str]]:
    """The renames that undo all those since the template that has the names `wanted`."""
    renamed = resources.renamed(reader.session, stack_id)
    if all(row.name in wanted for row in renamed):
        return []
    oldest_first = sorted(resources.outline(reader.session, stack_id), key=lambda row: row.id)
    former_names: dict[str, list[str]] = {row.name: [] for row in oldest_first}
    for row in renamed:
        former_names.setdefault(row.name, []).extend(_former_names(reader, row))
    return renames_back(former_names, wanted)


def _former_names(reader: Reader, row: ResourceRow) -> list[str]:
    earlier = ResourceState.decrypt(reader.runtime.keyring, row.state).earlier_names
    return [*earlier, row.former_name] if row.former_name else []
