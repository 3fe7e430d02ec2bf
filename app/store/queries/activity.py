"""Lean queries on what a tree of stacks has been doing, for clients that ask every second."""

from typing import NamedTuple

from sqlalchemy import select

from app.store.db.connection import Session
from app.store.schema.rows import StackRow, columns
from app.store.schema.tables import events, stacks


class Happening(NamedTuple):
    number: int
    stack_id: str
    name: str
    type: str
    action: str
    status: str
    at: float


class Milestone(NamedTuple):
    """The beginning or the end of an operation."""

    number: int
    action: str
    status: str
    reason: str

    @property
    def is_beginning(self) -> bool:
        return self.status == "IN_PROGRESS"


class Nesting(NamedTuple):
    id: str
    name: str
    parent_id: str | None
    parent_resource: str | None
    is_group: bool
    deleted_at: float | None


_HAPPENINGS = select(*columns(events, Happening._fields))
_NESTINGS = select(*columns(stacks, Nesting._fields))
_ABOUT_ITS_STACK = events.c.physical_id.is_not_distinct_from(events.c.stack_id)
_BEGAN = events.c.reason == "Stack " + events.c.action + " started"


def ticks(session: Session, root_id: str) -> int:
    return int(session.run(select(stacks.c.ticks).where(stacks.c.id == root_id))[0][0])


def children(session: Session, stack_id: str) -> list[Nesting]:
    return list(map(Nesting._make, session.run(_NESTINGS.where(stacks.c.parent_id == stack_id))))


def tree(session: Session, root_id: str) -> list[Nesting]:
    """Parents first, and deleted stacks too."""
    return list(map(Nesting._make, session.run(_NESTINGS.where(stacks.c.root_id == root_id).order_by(stacks.c.depth))))


def beginnings(session: Session, stack: StackRow, most: int) -> list[Happening]:
    """The events that began its operations, newest first. A remark during one has another reason."""
    statement = _HAPPENINGS.where(events.c.stack_id == stack.id, _ABOUT_ITS_STACK, _BEGAN)
    return list(map(Happening._make, session.run(statement.order_by(events.c.number.desc()).limit(most))))


def milestones(session: Session, stack: StackRow, first: int) -> list[Milestone]:
    """The first two from that event on."""
    own = (events.c.root_id == stack.root_id, events.c.stack_id == stack.id, _ABOUT_ITS_STACK)
    statement = select(*columns(events, Milestone._fields)).where(*own, events.c.number >= first)
    statement = statement.where(_BEGAN | (events.c.status != "IN_PROGRESS")).order_by(events.c.number).limit(2)
    return list(map(Milestone._make, session.run(statement)))


def ending(session: Session, stack: StackRow, after: int) -> Happening | None:
    ended = (events.c.status != "IN_PROGRESS", events.c.number > after)
    statement = _HAPPENINGS.where(events.c.stack_id == stack.id, _ABOUT_ITS_STACK, *ended)
    return next(map(Happening._make, session.run(statement.order_by(events.c.number).limit(1))), None)


def of_resources(session: Session, root_id: str, after: int, before: int | None) -> list[Happening]:
    statement = _HAPPENINGS.where(events.c.root_id == root_id, events.c.number > after, ~_ABOUT_ITS_STACK)
    if before is not None:
        statement = statement.where(events.c.number < before)
    return list(map(Happening._make, session.run(statement.order_by(events.c.number))))
