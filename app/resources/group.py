"""What all groups share: each check asks the planner for one move, and the end of a batch wakes the next check."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

from app.contract import (
    UNKNOWN,
    Action,
    Change,
    Context,
    Json,
    MemberSpec,
    NestedResources,
    NotYet,
    Resource,
    ResourceFailed,
    Status,
)
from app.contract.errors import UnknownAttribute
from app.planning.rolling import Apply, Member, Move, Policy, Remove, Target, next_move
from app.resources.nested import StackResource, inside, member_name, until_woken

LARGEST_GROUP = 100_000


class Group(StackResource):
    """A subclass says what its members are, how many, and how they may be changed."""

    def member(self, ctx: Context) -> Callable[[str], MemberSpec]:
        """The definition of each member, by its name."""
        raise NotImplementedError

    def target(self, ctx: Context, revision_of: Callable[[str], str]) -> Target:
        raise NotImplementedError

    def policy(self, ctx: Context, size: int) -> tuple[Policy, float]:
        """The limits on a batch, and the seconds to pause between two."""
        raise NotImplementedError

    def spare_names(self, ctx: Context) -> Iterator[str]:
        """Names for new members. Those that are taken are skipped."""
        raise NotImplementedError

    def handle_create(self, ctx: Context) -> Json:
        ctx.child.open_group()
        return {}

    def handle_update(self, ctx: Context, change: Change) -> Json:
        return self.handle_create(ctx)

    def check_create_complete(self, ctx: Context, state: dict[str, Json]) -> bool | NotYet:
        if not between_batches(ctx):
            return until_woken(ctx)
        members, spec_of = ctx.child.members(), cache(self.member(ctx))
        target = self.target(ctx, cache(lambda name: ctx.child.revision(spec_of(name), name)))
        policy, pause = self.policy(ctx, target.size)
        move = next_move(members, target, policy)
        if isinstance(move, Apply) and state.get("batches") and pause:
            resume_at = state.get("resume_at", ctx.now + pause)
            if ctx.now < resume_at:
                return NotYet(resume_at - ctx.now, {**state, "resume_at": resume_at})
        if self.make(ctx, move, members, spec_of):
            return until_woken(ctx, {"batches": state.get("batches", 0) + isinstance(move, Apply)})
        ctx.child.close_group()
        return True

    def make(self, ctx: Context, move: Move, members: Sequence[Member], spec_of: Callable[[str], MemberSpec]) -> bool:
        """Start the batch for this move. False if there is nothing left to do."""
        if isinstance(move, Remove):
            ctx.child.run_batch({}, move.names)
        elif isinstance(move, Apply):
            taken = {member.name for member in members}.union(move.names)
            names = [*move.names, *islice((name for name in self.spare_names(ctx) if name not in taken), move.new)]
            ctx.child.run_batch({name: spec_of(name) for name in names}, rolling=move.rolling)
        elif ctx.child.has_leftovers():
            ctx.child.run_batch({})
        else:
            return False
        return True


def between_batches(ctx: Context) -> bool:
    child = ctx.child.state()
    if child is not None and child.failure is not None:
        raise child.failure
    if child is None or child.action is Action.DELETE:
        raise ResourceFailed("Its nested stack was deleted.")
    if child.status is not Status.IN_PROGRESS:
        raise ResourceFailed(f"A {child.action} of its nested stack interrupted it.")
    return child.between_batches


def member_spec(definition: Mapping[str, Json]) -> MemberSpec:
    return MemberSpec(definition["type"], definition.get("properties") or {}, definition.get("metadata") or {})


def sample(definition: Json, name: str, size: Json) -> NestedResources | None:
    """One member stands for them all in validation."""
    if not isinstance(definition, dict) or not isinstance(definition.get("type"), str):
        return None
    return NestedResources({name: member_spec(definition)}, 1 if size is UNKNOWN else max(0, size))


def built(resource: Resource) -> dict[str, Resource]:
    """The members that attributes speak of, oldest first."""
    members = resource.child.resources().items()
    return {name: m for name, m in members if m.action is not Action.INIT and m.status is not Status.FAILED}


def of_each(members: Mapping[str, Resource], path: Sequence[str | int]) -> dict[str, Json]:
    if not path:
        raise UnknownAttribute
    return {name: member.attribute(str(path[0]), path[1:]) for name, member in members.items()}


def of_one(group: Resource, member: Resource | None, name: str, path: Sequence[str | int]) -> Json:
    if member is None:
        raise UnknownAttribute(f"Member '{member_name(name)}' not found in group resource '{group.name}'.")
    return inside(member, name, path)
