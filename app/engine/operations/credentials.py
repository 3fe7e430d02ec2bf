"""The credentials that a tree of stacks acts with. They are kept encrypted, and withdrawn when the tree is gone."""

from app.contract import Document, Redelegates, RunsRemotely
from app.engine.model.steps import new_step
from app.engine.read.stored import Reader, StoredResource
from app.engine.runtime.documents import write
from app.engine.runtime.runtime import Runtime, Transaction
from app.state.documents import CREDENTIALS
from app.state.payloads import Narrow, Payload, Redelegate, Release
from app.store.db.connection import Session
from app.store.queries import resources, stacks, steps
from app.store.schema.rows import ResourceRow, StackRow
from app.template.values import Json

SECONDS_BETWEEN_TRIES = 30


def current(runtime: Runtime, session: Session, stack: StackRow) -> Document | None:
    """Its key begins with the user whose rights the tree acts with."""
    return Reader(runtime, session).documents(stack.project).get(CREDENTIALS, stack.root_id)


def keep(tx: Transaction, stack: StackRow, key: str | None, credentials: Json) -> None:
    if before := current(tx.runtime, tx.session, stack):
        schedule_release(tx, stack, before.body, last=False)
        root = tx.stack(stack.root_id)
        for one in _redelegating(tx.runtime, tx.session, _rows(tx.session, root)):
            step = new_step(one.stack_ref, Redelegate(), one.name)._replace(resource_id=one.row.id)
            tx.due += steps.add(tx.session, [step], tx.now)
    write(tx, stack.project, CREDENTIALS, stack.root_id, credentials, key)


def keep_after_update(tx: Transaction, root: StackRow, definition_id: str, credentials: Json) -> None:
    """They succeed the present ones if the update completes and leaves nothing that redelegates; else they go."""
    present = current(tx.runtime, tx.session, root)
    payload = Narrow(definition_id=definition_id, replaces=present.key if present else None)
    _schedule(tx, root, credentials, payload, SECONDS_BETWEEN_TRIES)


def has_redelegating_rows(runtime: Runtime, session: Session, root: StackRow) -> bool:
    rows = _rows(session, root)
    kinds = map(runtime.catalog.implementing, {row.implementation for row in rows})
    return any(isinstance(kind, RunsRemotely) for kind in kinds) or bool(_redelegating(runtime, session, rows))


def _rows(session: Session, root: StackRow) -> list[ResourceRow]:
    return resources.of_stacks(session, [one.id for one in stacks.subtree(session, root) if one.deleted_at is None])


def _redelegating(runtime: Runtime, session: Session, rows: list[ResourceRow]) -> list[StoredResource]:
    found = []
    for row in rows:
        if row.applied and isinstance(kind := runtime.catalog.implementing(row.implementation), Redelegates):
            one = Reader(runtime, session).resource(row)
            versions = filter(None, (one.applied, one.applied.attempt))
            found += [one] if any(kind.needs_redelegation(applied.properties) for applied in versions) else []
    return found


def release_when_idle(tx: Transaction, root: StackRow) -> None:
    if found := current(tx.runtime, tx.session, root):
        schedule_release(tx, root, found.body, last=True)


def schedule_release(tx: Transaction, stack: StackRow, credentials: Json, *, last: bool) -> None:
    # Calls that are under way with the ones being replaced get a lease's time to finish.
    _schedule(tx, stack, credentials, Release(last=last), 0 if last else tx.runtime.settings.lease_seconds)


def _schedule(tx: Transaction, stack: StackRow, credentials: Json, payload: Payload, delay: float) -> None:
    step = new_step(stack, payload)._replace(encrypted_state=tx.runtime.keyring.encrypt(credentials))
    tx.due += steps.add(tx.session, [step], tx.now, delay)
