"""Giving a step to a resource whose metadata has changed, if its guest reads that somewhere else."""

from collections.abc import Iterable

from app.contract import PushesMetadata, Status
from app.engine.model.steps import new_step
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Transaction
from app.state.payloads import PushMetadata
from app.store.queries import resources, steps
from app.store.schema.rows import ResourceRow, storable


def for_server(tx: Transaction, project: str, physical_id: str) -> None:
    schedule(tx, resources.by_physical_id(tx.session, project, storable(physical_id)))


def schedule(tx: Transaction, rows: Iterable[ResourceRow]) -> None:
    for one in map(Reader(tx.runtime, tx.session).resource, rows):
        kind = one.resource_type
        # An action that is under way may be what makes it push.
        if isinstance(kind, PushesMetadata) and (one.status is Status.IN_PROGRESS or kind.pushes_metadata(one)):
            step = new_step(one.stack_ref, PushMetadata(), one.name)._replace(resource_id=one.row.id)
            tx.due += steps.add(tx.session, [step], tx.now)
