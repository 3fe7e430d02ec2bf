"""Queries on resource rows."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Text, bindparam, cast, delete, insert, select, text, update

from app.state.states import Role
from app.store.db.connection import NOW_ONCE, Session
from app.store.queries.stacks import SUBTREE
from app.store.schema.rows import ResourceRow, chunks, columns
from app.store.schema.tables import UNSETTLED, resources, stacks, steps


class Outline(NamedTuple):
    """A row without its encrypted values, for work that spans a stack."""

    id: int
    name: str
    role: str
    action: str
    status: str
    revision: str | None
    requires: Sequence[int]
    needs_repair: bool
    child_stack_id: str | None

    @property
    def current(self) -> bool:
        return self.role == Role.CURRENT


_c = resources.c
IS_CURRENT = _c.role == Role.CURRENT
IS_LISTED = IS_CURRENT | (_c.role == Role.SUPERSEDED)  # most queries see neither duplicates nor tombstones
_SELECT = select(*columns(resources, ResourceRow._fields))
_THIS = _c.id == bindparam("row")
_THESE = _c.id.in_(bindparam("rows", expanding=True))
_IN_STACK = _c.stack_id == bindparam("stack")
_GET = _SELECT.where(_THIS)
_OF_STACK = _SELECT.where(_IN_STACK, IS_LISTED).order_by(_c.id)
_OF_STACKS = _SELECT.where(_c.stack_id.in_(bindparam("stacks", expanding=True)), IS_LISTED).order_by(_c.id)
_DUE_TO_FIRE = _SELECT.where(
    _c.scheduled_at <= NOW_ONCE, IS_CURRENT, _c.status != "IN_PROGRESS", _c.action.not_in(("SUSPEND", "DELETE"))
).order_by(_c.scheduled_at)
_NAMED = _SELECT.where(_IN_STACK, _c.name.in_(bindparam("names", expanding=True)), IS_LISTED)
_OUTLINE = select(*columns(resources, Outline._fields)).where(_IN_STACK, _c.role != Role.TOMBSTONE).order_by(_c.id)
_OUTLINE_NAMED = _OUTLINE.order_by(None).where(_c.name.in_(bindparam("names", expanding=True)))
_UNSETTLED = select(_c.name, _c.role).where(_IN_STACK, text(f"({UNSETTLED})"))
_DUPLICATES = _SELECT.where(_IN_STACK, _c.name == bindparam("name"), _c.token == bindparam("token"), ~IS_LISTED)
_BY_PHYSICAL_ID = (
    _SELECT.join(stacks, stacks.c.id == _c.stack_id)
    .where(_c.physical_id == bindparam("physical_id"), stacks.c.project == bindparam("project"), IS_LISTED)
    .order_by(IS_CURRENT.desc(), _c.id.desc())
)
_HOLDING = _SELECT.where(_c.physical_id == bindparam("physical_id"), _c.implementation == bindparam("kind"), IS_LISTED)
_FORMERLY = _SELECT.where(_IN_STACK, _c.former_name.is_not(None), IS_LISTED)
_IN_TREE = _SELECT.join(stacks, stacks.c.id == _c.stack_id).where(stacks.c.root_id == bindparam("root"), IS_LISTED)
_PROTECTED = _SELECT.where(_c.stack_id.in_(SUBTREE), text("protected"), IS_LISTED)  # as its index words it
_WITH_READINGS = _IN_TREE.where(IS_CURRENT, _c.reading.is_not(None)).order_by(_c.id)
_UNRECORDED = _SELECT.where(
    _c.implementation == bindparam("kind"), _c.physical_id.is_(None), _c.applied.is_not(None), IS_LISTED
)
_OWN_BORROWED = update(resources).where(_c.borrowed_by == bindparam("root")).values(borrowed_by=None)
_INSERT = insert(resources)
_INSERT_ONE = _INSERT.returning(_c.id)
_UPDATE = update(resources).where(_THIS)
_UPDATE_MANY = update(resources).where(_THESE)
_DELETE = delete(resources).where(_THESE)


def get(session: Session, row_id: int) -> ResourceRow | None:
    return next(map(ResourceRow._make, session.run(_GET, {"row": row_id})), None)


def of_stack(session: Session, stack_id: str) -> list[ResourceRow]:
    return list(map(ResourceRow._make, session.run(_OF_STACK, {"stack": stack_id})))


def named(session: Session, stack_id: str, names: Collection[str]) -> list[ResourceRow]:
    found = (session.run(_NAMED, {"stack": stack_id, "names": some}) for some in chunks(list(names)))
    return sorted((ResourceRow._make(row) for rows in found for row in rows), key=lambda row: row.id)


def outline(session: Session, stack_id: str, names: Sequence[str] | None = None) -> list[Outline]:
    if names is None:
        return list(map(Outline._make, session.run(_OUTLINE, {"stack": stack_id})))
    found = (session.run(_OUTLINE_NAMED, {"stack": stack_id, "names": some}) for some in chunks(names))
    return sorted(Outline._make(row) for rows in found for row in rows)


def outline_of_superseded(session: Session, stack_id: str) -> list[Outline]:
    """Every row of each name that has one which is not current."""
    names = {row.name for row in session.run(_UNSETTLED, {"stack": stack_id}) if row.role != Role.CURRENT}
    return outline(session, stack_id, sorted(names))


def unsettled_names(session: Session, stack_id: str) -> set[str]:
    """Of the current rows that are not built, or have something in them to repair."""
    return {row.name for row in session.run(_UNSETTLED, {"stack": stack_id}) if row.role == Role.CURRENT}


def duplicates_of(session: Session, of: ResourceRow) -> list[ResourceRow]:
    return list(
        map(ResourceRow._make, session.run(_DUPLICATES, {"stack": of.stack_id, "name": of.name, "token": of.token}))
    )


def of_stacks(session: Session, stack_ids: Sequence[str]) -> list[ResourceRow]:
    return [ResourceRow._make(row) for some in chunks(stack_ids) for row in session.run(_OF_STACKS, {"stacks": some})]


def due_to_fire(session: Session) -> list[ResourceRow]:
    return list(map(ResourceRow._make, session.run(_DUE_TO_FIRE)))


def by_physical_id(session: Session, project: str, physical_id: str) -> list[ResourceRow]:
    return list(map(ResourceRow._make, session.run(_BY_PHYSICAL_ID, {"project": project, "physical_id": physical_id})))


def holding(session: Session, implementation: str, physical_id: str) -> list[ResourceRow]:
    """In any project."""
    return list(map(ResourceRow._make, session.run(_HOLDING, {"kind": implementation, "physical_id": physical_id})))


def unrecorded(session: Session, implementation: str) -> list[ResourceRow]:
    """In any project: those whose create has begun, and has no id to show for it."""
    return list(map(ResourceRow._make, session.run(_UNRECORDED, {"kind": implementation})))


def requiring(session: Session, row: ResourceRow) -> list[Outline]:
    mentions_it = cast(_c.requires, Text).contains(str(row.id))
    found = map(Outline._make, session.run(_OUTLINE.where(mentions_it), {"stack": row.stack_id}))
    return [one for one in found if row.id in one.requires]


def protected(session: Session, stack_id: str) -> list[ResourceRow]:
    """At any depth."""
    return list(map(ResourceRow._make, session.run(_PROTECTED, {"top": stack_id})))


def with_readings(session: Session, root_id: str) -> list[ResourceRow]:
    return list(map(ResourceRow._make, session.run(_WITH_READINGS, {"root": root_id})))


def with_refresh_errors(session: Session, root_id: str) -> list[ResourceRow]:
    statement = _IN_TREE.where(IS_CURRENT, _c.refresh_error.is_not(None)).order_by(_c.id)
    return list(map(ResourceRow._make, session.run(statement, {"root": root_id})))


def renamed(session: Session, stack_id: str) -> list[ResourceRow]:
    return list(map(ResourceRow._make, session.run(_FORMERLY, {"stack": stack_id})))


def rename(session: Session, stack_id: str, old: str, new: str) -> None:
    """With the steps and nested stacks that know it by its name."""
    session.run(update(resources).where(_c.stack_id == stack_id, _c.name == old).values(name=new, former_name=old))
    session.run(update(steps).where(steps.c.stack_id == stack_id, steps.c.name == old).values(name=new))
    owned = (stacks.c.parent_id == stack_id, stacks.c.parent_resource == old)
    session.run(update(stacks).where(*owned).values(parent_resource=new))


def own_what_was_borrowed(session: Session, root_id: str) -> None:
    session.run(_OWN_BORROWED, {"root": root_id})


def shown(rows: Sequence[ResourceRow]) -> dict[str, ResourceRow]:
    """One row a name: the current one or, for a name on its way out, the newest."""
    return {row.name: row for row in rows} | {row.name: row for row in rows if row.current}


def add(session: Session, row: ResourceRow) -> ResourceRow:
    return row._replace(id=session.run(_INSERT_ONE, _without_id(row))[0].id)


def add_many(session: Session, rows: Sequence[ResourceRow]) -> None:
    if rows:
        session.run(_INSERT, [_without_id(row) for row in rows])


def change(session: Session, row_id: int, **values: Any) -> None:
    session.run(_UPDATE, {"row": row_id, **values})


def save(session: Session, before: ResourceRow, after: ResourceRow) -> ResourceRow:
    """Write only what differs, so that a flag set meanwhile survives. A row without an id is new."""
    if not after.id:
        return add(session, after)
    if differing := {key: new for key, old, new in zip(after._fields, before, after, strict=True) if old != new}:
        change(session, after.id, **differing)
    return after


def change_many(session: Session, row_ids: Sequence[int], **values: Any) -> None:
    for some in chunks(row_ids):
        session.run(_UPDATE_MANY, {"rows": some, **values})


def remove(session: Session, row_ids: Sequence[int]) -> None:
    for some in chunks(row_ids):
        session.run(_DELETE, {"rows": some})


def _without_id(row: ResourceRow) -> dict[str, Any]:
    values = row._asdict()
    del values["id"]
    return values
