"""Queries on documents."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, exists, insert, select, update

from app.store.db.connection import NOW, Session
from app.store.queries.listings import Page, paged
from app.store.schema.rows import columns
from app.store.schema.tables import documents, resources


class DocumentRow(NamedTuple):
    kind: str
    id: str
    project: str
    key: str | None
    body: bytes
    resource_id: int | None
    created_at: float
    updated_at: float | None = None


class Heading(NamedTuple):
    id: str
    key: str
    updated_at: float | None


_c = documents.c
_HEADINGS = select(_c.id, _c.key, _c.updated_at).where(_c.kind == bindparam("of_kind")).order_by(_c.created_at)
_SELECT = select(*columns(documents, DocumentRow._fields))
_THIS = (_c.kind == bindparam("of_kind"), _c.id == bindparam("document"))
_GET = _SELECT.where(*_THIS)
_FIND = _SELECT.where(
    _c.project == bindparam("in_project"), _c.kind == bindparam("of_kind"), _c.key == bindparam("by_key")
).order_by(_c.created_at, _c.id)
_UPDATE = update(documents).where(*_THIS).returning(_c.id)
_DELETE = delete(documents).where(*_THIS)
_DELETE_KEYED = delete(documents).where(
    _c.project == bindparam("in_project"),
    _c.kind.in_(bindparam("kinds", expanding=True)),
    _c.key == bindparam("by_key"),
)


def get(session: Session, kind: str, document_id: str) -> DocumentRow | None:
    return next(map(DocumentRow._make, session.run(_GET, {"of_kind": kind, "document": document_id})), None)


def find(session: Session, project: str, kind: str, key: str) -> list[DocumentRow]:
    return list(map(DocumentRow._make, session.run(_FIND, {"in_project": project, "of_kind": kind, "by_key": key})))


def hold(session: Session, project: str, kind: str, document_id: str) -> DocumentRow | None:
    """Nobody else changes or removes it until the transaction ends."""
    statement = _SELECT.where(_c.project == project, _c.kind == kind, _c.id == document_id).with_for_update()
    return next(map(DocumentRow._make, session.run(statement)), None)


def page_of(session: Session, project: str | None, kind: str, page: Page, key: str | None = None) -> list[DocumentRow]:
    """In order of creation. With no project, those of every project."""
    mine, order = [_c.kind == kind, *([] if project is None else [_c.project == project])], (_c.created_at, _c.id)
    marked = session.run(select(*order).where(*mine, _c.id == page.marker)) if page.marker else ()
    statement = _SELECT.where(*mine, *([] if key is None else [_c.key == key]))
    return list(map(DocumentRow._make, session.run(paged(statement, order, next(iter(marked), None), page))))


def put(session: Session, row: DocumentRow) -> None:
    """If it exists, its `created_at` is taken as the time of this change."""
    changes = {"key": row.key, "body": row.body, "updated_at": row.created_at}
    if not session.run(_UPDATE, {"of_kind": row.kind, "document": row.id, **changes}):
        session.run(insert(documents), row._asdict())


def headings(session: Session, kind: str) -> list[Heading]:
    """In every project, oldest first."""
    return list(map(Heading._make, session.run(_HEADINGS, {"of_kind": kind})))


def swap(session: Session, kind: str, document_id: str, old: str, new: str, body: bytes | None) -> bool:
    """Change its key, and its body if one is given, unless its key is no longer `old`."""
    this = update(documents).where(_c.kind == kind, _c.id == document_id, _c.key == old)
    return bool(session.run(this.values(key=new, body=body or _c.body, updated_at=NOW).returning(_c.id)))


def remove_ownerless(session: Session, kinds: Sequence[str]) -> None:
    """Those of these kinds whose resource is gone."""
    session.run(delete(documents).where(_c.kind.in_(kinds), ~exists().where(resources.c.id == _c.resource_id)))


def remove(session: Session, kind: str, document_id: str) -> None:
    session.run(_DELETE, {"of_kind": kind, "document": document_id})


def remove_keyed(session: Session, project: str, kinds: Sequence[str], key: str) -> None:
    session.run(_DELETE_KEYED, {"in_project": project, "kinds": kinds, "by_key": key})
