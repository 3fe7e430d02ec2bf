"""The steps of a tree of stacks with their timing, for explaining what they wait for."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, select

from app.store.db.connection import Session
from app.store.queries.steps import COLUMNS, from_row
from app.store.schema.rows import StepRow
from app.store.schema.tables import resources, stacks, steps


class Waiting(NamedTuple):
    step: StepRow
    due_at: float | None
    running: bool


_OF_TREE = (
    select(*COLUMNS, steps.c.due_at, steps.c.owner)
    .where(steps.c.stack_id.in_(select(stacks.c.id).where(stacks.c.root_id == bindparam("root"))))
    .order_by(steps.c.id)
)


def of_tree(session: Session, root_id: str) -> list[Waiting]:
    rows = session.run(_OF_TREE, {"root": root_id})
    return [Waiting(from_row(row[:-2]), row[-2], row[-1] is not None) for row in rows]


def stacks_named_by(session: Session, root_ids: Collection[str], implementation: str) -> list[str]:
    """The stacks whose ids are the physical ids of these trees' resources of one type."""
    in_trees = resources.c.stack_id.in_(select(stacks.c.id).where(stacks.c.root_id.in_(root_ids)))
    named = select(resources.c.physical_id).where(in_trees, resources.c.implementation == implementation)
    return [row.id for row in session.run(select(stacks.c.id).where(stacks.c.id.in_(named)))]
