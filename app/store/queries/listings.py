"""Queries that list, filter and page. Each is one statement, however many stacks it spans."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    CTE,
    ColumnElement,
    Select,
    Text,
    and_,
    bindparam,
    cast,
    func,
    literal,
    not_,
    null,
    or_,
    select,
    tuple_,
)

from app.store.db.connection import Session
from app.store.queries.resources import IS_CURRENT, IS_LISTED
from app.store.queries.stacks import SELECT as SELECT_STACKS
from app.store.schema.rows import EventRow, ResourceRow, StackRow, chunks, columns
from app.store.schema.tables import events, resources, stacks

Filters = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Page:
    """`marker` is the id of the last item already seen; an unknown one is ignored."""

    limit: int | None = None
    marker: str | None = None
    sort_keys: Sequence[str] = ()
    descending: bool = True


@dataclass(frozen=True)
class StackQuery:
    """A stack must match one value of every filter. The filters are named after columns."""

    filters: Filters = field(default_factory=dict)
    tags: Sequence[str] = ()
    tags_any: Sequence[str] = ()
    not_tags: Sequence[str] = ()
    not_tags_any: Sequence[str] = ()
    deleted: bool = False
    nested: bool = False


class StackName(NamedTuple):
    id: str
    name: str
    parent_resource: str | None


class Placed(NamedTuple):
    """`path` leads from the stack `top_name` to the resource, as `shop/web` does. `stack` is the one that holds it."""

    top_id: str
    top_name: str
    path: str
    stack: StackRow
    row: ResourceRow


_STACK_ORDER: dict[str, Sequence[ColumnElement[Any]]] = {
    "name": [stacks.c.name],
    "status": [stacks.c.action, stacks.c.status],
    "created_at": [stacks.c.created_at],
    # The two databases sort null at opposite ends, and no marker compares with it.
    "updated_at": [func.coalesce(stacks.c.updated_at, 0.0)],
}


@cache
def _plain_listing(filtered: tuple[str, ...]) -> Select[*tuple[Any, ...]]:
    """Clients poll with these, and building a statement costs more than running it."""
    matching = (stacks.c[name].in_(bindparam(name, expanding=True)) for name in filtered)
    statement = SELECT_STACKS.where(*matching, *_stack_conditions(StackQuery()))
    return statement.order_by(stacks.c.created_at.desc(), stacks.c.id.desc())


def stack_page(session: Session, query: StackQuery, page: Page) -> list[StackRow]:
    newest_first = page.descending and not (page.sort_keys or page.marker) and page.limit is None
    if newest_first and query == StackQuery(query.filters) and "status" not in query.filters:
        return list(map(StackRow._make, session.run(_plain_listing(tuple(sorted(query.filters))), dict(query.filters))))
    keys = [key for name in dict.fromkeys([*page.sort_keys, "created_at"]) for key in _STACK_ORDER[name]]
    keys.append(stacks.c.id)
    marked = session.run(select(*keys).where(stacks.c.id == page.marker)) if page.marker else ()
    statement = paged(SELECT_STACKS.where(*_stack_conditions(query)), keys, next(iter(marked), None), page)
    return list(map(StackRow._make, session.run(statement)))


def stack_count(session: Session, query: StackQuery) -> int:
    return int(session.run(select(func.count()).select_from(stacks).where(*_stack_conditions(query)))[0][0])


def _stack_conditions(query: StackQuery) -> list[ColumnElement[bool]]:
    def tagged(tags: Sequence[str]) -> list[ColumnElement[bool]]:
        return [stacks.c.tags.contains(f",{tag},", autoescape=True) for tag in tags]

    conditions = [*_matching(stacks.c, query.filters), *tagged(query.tags), *map(not_, tagged(query.not_tags_any))]
    if query.tags_any:
        conditions.append(or_(*tagged(query.tags_any)))
    if query.not_tags:
        conditions.append(not_(and_(*tagged(query.not_tags))))
    if not query.deleted:
        conditions.append(stacks.c.deleted_at.is_(None))
    if not query.nested:
        conditions.append(stacks.c.parent_id.is_(None))
    return conditions


def live_stacks_below(session: Session, top: StackRow, levels: int) -> dict[str, StackName]:
    """`top` and what is nested in it, down to `levels` below."""
    family = _family(top, levels, live=True)
    statement = select(family.c.id, family.c.name, family.c.parent_resource)
    return {row.id: StackName._make(row) for row in session.run(statement)}


def resources_below(session: Session, top: StackRow, levels: int, *, encrypted: bool) -> list[ResourceRow]:
    """Without `encrypted`, the rows come without their encrypted values, which are most of their size."""
    inside = resources.c.stack_id.in_(select(_family(top, levels, live=True).c.id))
    statement = select(*_resource_columns(encrypted=encrypted)).where(inside, IS_LISTED).order_by(resources.c.id)
    return list(map(ResourceRow._make, session.run(statement)))


def placed_in_stack(session: Session, top: StackRow, implementations: Collection[str]) -> list[Placed]:
    """The resources of these types in `top`, at any depth."""
    return _placed(session, stacks.c.id == top.id, implementations)


def placed_in_project(session: Session, project: str, implementations: Collection[str]) -> list[Placed]:
    roots = and_(stacks.c.project == project, stacks.c.parent_id.is_(None), stacks.c.deleted_at.is_(None))
    return _placed(session, roots, implementations)


def _placed(session: Session, tops: ColumnElement[bool], implementations: Collection[str]) -> list[Placed]:
    """It descends only through current rows, so what a replaced stack still holds is left out and a path is unique."""
    top = (stacks.c.id.label("top_id"), stacks.c.name.label("top_name"))
    start = select(stacks.c.id, *top, cast(literal(""), Text).label("prefix")).where(tops)
    tree = start.cte("tree", recursive=True)

    def within(tree: CTE) -> ColumnElement[bool]:
        return and_(resources.c.stack_id == tree.c.id, IS_CURRENT)

    deeper = select(resources.c.child_stack_id, tree.c.top_id, tree.c.top_name, tree.c.prefix + resources.c.name + "/")
    tree = tree.union_all(deeper.where(within(tree), resources.c.child_stack_id.is_not(None)))
    place = (tree.c.top_id, tree.c.top_name, tree.c.prefix + resources.c.name)
    statement = select(*place, *columns(stacks, StackRow._fields), *_resource_columns(encrypted=True)).where(
        within(tree),
        stacks.c.id == tree.c.id,
        stacks.c.deleted_at.is_(None),
        resources.c.implementation.in_(list(implementations)),
    )
    split = len(place) + len(StackRow._fields)
    found = (
        Placed(row[0], row[1], row[2], StackRow._make(row[len(place) : split]), ResourceRow._make(row[split:]))
        for row in session.run(statement)
    )
    return sorted(found, key=lambda one: (one.top_name, one.path.split("/")))


def current_resources(session: Session, stack_ids: Sequence[str], *, encrypted: bool = False) -> list[ResourceRow]:
    """Oldest first. Without `encrypted`, they come without their encrypted values."""
    statement = select(*_resource_columns(encrypted=encrypted)).where(IS_CURRENT)
    found = (session.run(statement.where(resources.c.stack_id.in_(some))) for some in chunks(stack_ids))
    return sorted((ResourceRow._make(row) for rows in found for row in rows), key=lambda row: row.id)


def _resource_columns(*, encrypted: bool) -> list[ColumnElement[Any]]:
    left_out = () if encrypted else ("applied", "state")
    return [null().label(name) if name in left_out else resources.c[name] for name in ResourceRow._fields]


def event_page(
    session: Session,
    top: StackRow,
    levels: int,
    filters: Filters,
    page: Page,
    after: int | None,
    *,
    encrypted: bool = False,
) -> list[tuple[EventRow, str]]:
    """Events, each with its stack's name and, if `encrypted`, its properties. `after` is the marker's number."""
    wanted = [
        null().label(name) if name == "applied" and not encrypted else events.c[name] for name in EventRow._fields
    ]
    name = select(stacks.c.name).where(stacks.c.id == events.c.stack_id).scalar_subquery()
    statement = select(*wanted, name).where(_events_below(top, levels), *_matching(events.c, filters))
    keys = [events.c[key] for key in dict.fromkeys([*page.sort_keys, "number"])]
    marker = select(*keys).where(events.c.root_id == top.root_id, events.c.number == after)
    marked = session.run(marker) if after is not None else ()
    rows = session.run(paged(statement, keys, next(iter(marked), None), page))
    return [(EventRow._make(row[:-1]), row[-1]) for row in rows]


def event(session: Session, root_id: str, number: int) -> EventRow | None:
    statement = select(*columns(events, EventRow._fields)).where(events.c.root_id == root_id, events.c.number == number)
    return next(map(EventRow._make, session.run(statement)), None)


def ping(session: Session) -> None:
    session.run(select(stacks.c.id).limit(1))


def _events_below(top: StackRow, levels: int) -> ColumnElement[bool]:
    if levels == 0:
        return events.c.stack_id == top.id
    if top.parent_id is None:
        return and_(events.c.root_id == top.id, events.c.depth <= levels)
    return events.c.stack_id.in_(select(_family(top, levels, live=False).c.id))


def _family(top: StackRow, levels: int, *, live: bool) -> CTE:
    wanted = (stacks.c.id, stacks.c.name, stacks.c.parent_resource, stacks.c.depth)
    family = select(*wanted).where(stacks.c.id == top.id).cte("family", recursive=True)
    children = select(*wanted).where(stacks.c.parent_id == family.c.id, family.c.depth < top.depth + levels)
    return family.union_all(children.where(stacks.c.deleted_at.is_(None)) if live else children)


def _matching(table: Any, filters: Filters) -> list[ColumnElement[bool]]:
    """A status may be given alone, as FAILED, or with its action, as CREATE_FAILED."""
    return [
        or_(table.status.in_(values), (table.action + "_" + table.status).in_(values))
        if name == "status"
        else table[name].in_(values)
        for name, values in filters.items()
    ]


def paged(statement: Select[*tuple[Any, ...]], keys: Sequence[Any], marked: Sequence[Any] | None, page: Page) -> Any:
    if marked is not None:
        position = tuple_(*keys)
        statement = statement.where(position < tuple(marked) if page.descending else position > tuple(marked))
    return statement.order_by(*(key.desc() if page.descending else key for key in keys)).limit(page.limit)
