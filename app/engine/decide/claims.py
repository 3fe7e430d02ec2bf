"""Links and exclusive values: who in a tree holds one, and whether the running operation will have it let go."""

from collections.abc import Callable, Collection, Iterator, Sequence

from app.contract import Action, Claiming, Standing, Status
from app.engine.decide.protection import EVERYTHING
from app.engine.model.steps import retained_by
from app.engine.read.stored import Reader, StoredResource
from app.state.payloads import Apply, Plan
from app.store.queries import claims, resources, stacks, steps
from app.store.schema.rows import ResourceRow, StackRow, StepRow

WillChange = Callable[[ResourceRow, StepRow, str], bool]  # asks a group, in its running step, about one member


def holders(reader: Reader, root_id: str, wanted: Collection[str]) -> list[StoredResource]:
    keys = {reader.runtime.keyring.digest(one) for one in wanted}
    found = map(reader.resource, claims.claimants(reader.session, root_id, keys) if keys else ())
    return [one for one in found if not set(wanted).isdisjoint(one.claims)]


def holders_elsewhere(reader: Reader, root_id: str, claim: str) -> list[StoredResource]:
    rows = claims.claimants_elsewhere(reader.session, root_id, reader.runtime.keyring.digest(claim))
    return [reader.resource(row) for row in rows]


def standing(reader: Reader, row: ResourceRow, will_change: WillChange) -> Standing:
    if row.status == Status.IN_PROGRESS:
        return Standing.ACTING
    chain = list(_with_owners(reader, row))
    if leaving := [level for level, (one, stack) in enumerate(chain) if _is_leaving(one, stack)]:
        return Standing.STAYING if _is_spared(reader, chain[: leaving[-1] + 1]) else Standing.LEAVING
    for level, (one, stack) in enumerate(chain):
        if step := _applying(reader, one):
            if step.action is None:
                return Standing.OUTDATED if step.waiting or step.hook else Standing.ACTING
        elif stack.status == Status.IN_PROGRESS and steps.has_own(reader.session, stack.id, Plan):
            return Standing.ACTING
        elif stack.is_group and stack.status == Status.IN_PROGRESS:
            group = chain[level + 1][0]
            if (rollout := _applying(reader, group)) and rollout.action and will_change(group, rollout, one.name):
                return Standing.OUTDATED
    return Standing.STAYING


def may_be_wanted_soon(reader: Reader, row: ResourceRow) -> bool:
    """A nested stack cleans up when it is done, while the others of its tree may still be planning and building."""
    stack = reader.stack_ref(row.stack_id)
    if (
        row.current
        or stack.depth == 0
        or not isinstance(reader.runtime.catalog.implementing(row.implementation), Claiming)
    ):
        return False
    around = [one.id for _, one in _with_owners(reader, row)]  # their later steps wait for this one
    return steps.any_about_to_claim(reader.session, stack.root_id, row.implementation, around)


def _is_leaving(row: ResourceRow, stack: StackRow) -> bool:
    being_deleted = (stack.action, stack.status) == (Action.DELETE, Status.IN_PROGRESS)
    return being_deleted or not row.current or row.action == Action.DELETE


def _is_spared(reader: Reader, chain: Sequence[tuple[ResourceRow, StackRow]]) -> bool:
    """By the deletion policy of a stack that it is in, or by what a delete was asked to retain."""
    if any(reader.resource(owner).is_retained for owner, _ in chain[1:]):
        return True
    paths: list[str] = []
    for one, stack in chain:
        paths = [one.name, *(f"{one.name}/{path}" for path in paths)]
        for step in steps.named(reader.session, stack.id, one.name):
            if not {EVERYTHING, *paths}.isdisjoint(retained_by(step)):
                return True
    return False


def _with_owners(reader: Reader, row: ResourceRow | None) -> Iterator[tuple[ResourceRow, StackRow]]:
    while row is not None and (stack := stacks.get(reader.session, row.stack_id)) is not None:
        yield row, stack
        owners = resources.named(reader.session, stack.parent_id or "", [stack.parent_resource or ""])
        row = next((owner for owner in owners if owner.child_stack_id == stack.id), None)


def _applying(reader: Reader, row: ResourceRow) -> StepRow | None:
    named = steps.named(reader.session, row.stack_id, row.name)
    return next((step for step in named if isinstance(step.payload, Apply) and step.attached), None)
