"""Queries on events."""

from collections.abc import Sequence

from sqlalchemy import insert

from app.store.database import Session
from app.store.rows import EventRow
from app.store.tables import events

_INSERT = insert(events)


def add(session: Session, rows: Sequence[EventRow]) -> None:
    if rows:
        session.run(_INSERT, [row._asdict() for row in rows])
