"""Queries on the index of what rows claim."""

from collections.abc import Collection, Sequence

from sqlalchemy import bindparam, delete, insert, select

from app.store.db.connection import Session
from app.store.queries.resources import IS_LISTED
from app.store.schema.rows import ResourceRow, chunks, columns
from app.store.schema.tables import claims, resources

_NOT_INDEXED = "*"
_CLAIMANTS = select(*columns(resources, ResourceRow._fields)).where(
    resources.c.id.in_(
        select(claims.c.resource_id).where(
            claims.c.root_id == bindparam("root"), claims.c.key.in_(bindparam("keys", expanding=True))
        )
    ),
    IS_LISTED,
)
_ELSEWHERE = select(*columns(resources, ResourceRow._fields)).where(
    resources.c.id.in_(
        select(claims.c.resource_id).where(claims.c.root_id != bindparam("root"), claims.c.key == bindparam("key"))
    ),
    IS_LISTED,
)
_INSERT = insert(claims)
_DELETE = delete(claims).where(claims.c.resource_id.in_(bindparam("rows", expanding=True)))


def claimants(session: Session, root_id: str, keys: Collection[str]) -> list[ResourceRow]:
    """The rows of the tree that may have one of these keys, oldest first."""
    found = (session.run(_CLAIMANTS, {"root": root_id, "keys": some}) for some in chunks([*keys, _NOT_INDEXED]))
    by_id = {row.id: row for rows in found for row in map(ResourceRow._make, rows)}
    return [by_id[row_id] for row_id in sorted(by_id)]


def claimants_elsewhere(session: Session, root_id: str, key: str) -> list[ResourceRow]:
    """In other trees, of any project. No index serves this, so it is for what is rare."""
    return list(map(ResourceRow._make, session.run(_ELSEWHERE, {"root": root_id, "key": key})))


def put(session: Session, root_id: str, row_id: int, keys: Collection[str]) -> None:
    remove(session, [row_id])
    if keys:
        session.run(_INSERT, [{"root_id": root_id, "resource_id": row_id, "key": key} for key in keys])


def remove(session: Session, row_ids: Sequence[int]) -> None:
    for some in chunks(row_ids):
        session.run(_DELETE, {"rows": some})
