"""Where a stack stands in its tree, and its resources as a graph."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from app.contract import Action
from app.engine.runtime.runtime import Runtime
from app.service.stacks.queries import compiled_definition_of
from app.state.health import Reading
from app.store.queries import activity, listings, resources, stacks
from app.store.queries.activity import Nesting
from app.store.schema.rows import ResourceRow, StackRow


@dataclass(frozen=True)
class Standing:
    trail: Sequence[StackRow]  # from the root down to the stack
    version: int  # it grows whenever anything in the tree changes
    now: float


@dataclass(frozen=True)
class Node:
    row: ResourceRow
    requires: Collection[str]
    nested: Nesting | None

    @property
    def reading(self) -> Reading | None:
        """The latest, if it was not healthy."""
        return Reading.from_json(self.row.reading) if self.row.reading else None


def now(runtime: Runtime) -> float:
    return runtime.database.reader.now()


def standing(runtime: Runtime, stack: StackRow) -> Standing:
    session = runtime.database.reader
    # First, so that a client is never given a version that is newer than what it saw.
    version = activity.ticks(session, stack.root_id)
    trail = [stacks.get(session, stack.id) or stack]
    while trail[0].parent_id and (parent := stacks.get(session, trail[0].parent_id)):
        trail.insert(0, parent)
    return Standing(trail, version, session.now())


def paths_below(runtime: Runtime, top: StackRow) -> dict[str, tuple[str, ...]]:
    """By id, the names that lead from `top` to each stack in it, deleted ones too."""
    paths: dict[str, tuple[str, ...]] = {top.id: ()}
    for one in activity.tree(runtime.database.reader, top.root_id):
        if one.parent_id in paths:
            paths[one.id] = (*paths[one.parent_id or ""], one.parent_resource or "")
    return paths


def nodes(runtime: Runtime, stack: StackRow) -> list[Node]:
    rows = listings.resources_below(runtime.database.reader, stack, 0, encrypted=False)
    nested = {one.id: one for one in activity.children(runtime.database.reader, stack.id) if one.deleted_at is None}
    shown = resources.shown(rows)
    edges = _edges(runtime, stack, rows, shown)
    return [
        Node(row, [other for other in edges[name] if other in shown], nested.get(row.child_stack_id or ""))
        for name, row in shown.items()
    ]


def requirements(runtime: Runtime, stack: StackRow) -> dict[str, Collection[str]]:
    """Also of the resources that are deleted by now, as far as the stack's definition has them."""
    rows = listings.resources_below(runtime.database.reader, stack, 0, encrypted=False)
    declared = {name: spec.requires for name, spec in compiled_definition_of(runtime, stack).resources.items()}
    built = _edges(runtime, stack, rows, resources.shown(rows))
    return {name: {*declared.get(name, ()), *built.get(name, ())} for name in declared | built}


def _edges(
    runtime: Runtime, stack: StackRow, rows: Sequence[ResourceRow], shown: Mapping[str, ResourceRow]
) -> dict[str, list[str]]:
    """A row has edges once it is built. Until then, they are read from the definition."""
    names = {row.id: row.name for row in rows}
    unbuilt = {name for name, row in shown.items() if row.action in (Action.INIT, Action.CREATE) and not row.requires}
    specs = compiled_definition_of(runtime, stack).resources if unbuilt and not stack.is_group else {}
    return {
        name: sorted(
            specs[name].requires
            if name in unbuilt and name in specs
            else {names[edge] for edge in row.requires if edge in names} - {name}
        )
        for name, row in shown.items()
    }
