"""The groups of a stack's whole tree: how they stand, and an operator's commands to them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from app.contract import Action, InvalidSignal, Status
from app.engine.features import signals
from app.engine.model.stack_ref import StackReference
from app.engine.read.stored import Reader, StoredResource
from app.engine.runtime.runtime import Runtime
from app.engine.steps.context import StepContext
from app.planning.groups.pacing import Checkpoint, RolloutProgress, Stage, checkpoints_ahead, pace_for
from app.planning.groups.scaling import Sizes
from app.resources.groups.group import Group
from app.resources.groups.state import GroupState
from app.service import redaction
from app.service.errors import BadRequest, Conflict, NotFound
from app.service.requests.protection import refuse_member_removal
from app.store.queries import listings
from app.store.queries.listings import Placed
from app.store.schema.rows import ResourceRow, StackRow
from app.template.masking import found_in
from app.template.values import Json

ABORTED, FAILED = "aborted", "failed"  # how a rollout that is not running stands, unless it is done
_MOST_NAMED = 10


@dataclass(frozen=True)
class MemberStatus:
    row: ResourceRow
    protected: bool
    leaving: bool
    drain_until: float | None

    @property
    def state(self) -> str:
        row = self.row
        if self.drain_until:
            return "draining"
        if self.leaving or row.action == Action.DELETE:
            return "leaving"
        if row.status == Status.IN_PROGRESS or row.action == Action.INIT:
            return "changing"
        if row.status == Status.FAILED or row.needs_repair:
            return "unhealthy"
        return "suspended" if row.action == Action.SUSPEND else "serving"


@dataclass(frozen=True)
class Rollout:
    progress: RolloutProgress
    running: bool
    stage: str
    next_checkpoint: Checkpoint | None


@dataclass(frozen=True)
class GroupStatus:
    path: str
    row: ResourceRow
    size: int
    autoscaling: bool
    sizes: Sizes | None  # only an autoscaling group has bounds, and a reader gets no hidden one
    scaling: bool
    cooldown_until: float | None
    healing: str
    rollout: Rollout | None
    members: Sequence[MemberStatus]
    status: str
    current_size: int
    serving: int


@dataclass(frozen=True)
class Outcome:
    group: str
    result: str


def list_groups(
    runtime: Runtime, stack: StackRow, path: str | None = None, *, redacted: bool = False
) -> list[GroupStatus]:
    reader = Reader(runtime)
    found = find_groups(reader, stack, path)
    members: dict[str | None, list[ResourceRow]] = defaultdict(list)
    children = [ctx.row.child_stack_id for ctx in found.values() if ctx.row.child_stack_id]
    for row in listings.current_resources(reader.session, children, encrypted=redacted):
        members[row.stack_id].append(redaction.resource_row(reader.resource(row)) if redacted else row)
    return [_status(at, ctx, members[ctx.row.child_stack_id], redacted) for at, ctx in found.items()]


def control_rollout(
    runtime: Runtime, stack: StackRow, command: str, path: str | None, **details: Json
) -> list[Outcome]:
    """With no `path`, every group that is rolling gets the command, and it is enough that one can obey."""
    found = find_groups(Reader(runtime), stack, path)
    if path is None:
        found = {at: ctx for at, ctx in found.items() if GroupState(ctx).running_rollout}
    outcomes, refusals = [], []
    for at, ctx in found.items():
        try:
            outcomes.append(Outcome(at, signals.deliver(runtime, ctx.row, {"rollout": command, **details})))
        except (InvalidSignal, signals.NotNow) as refusal:
            refusals.append(str(refusal))
    if not outcomes:
        message = " ".join(refusals[:_MOST_NAMED]) or f"No group of stack {stack.name} has a rollout in progress."
        raise Conflict(message, "HTTPConflict")
    return outcomes


def command_members(runtime: Runtime, stack: StackRow, path: str, body: Mapping[str, Json]) -> Outcome:
    """`body` is what `commands.handle_command` takes."""
    group = find_groups(Reader(runtime), stack, path)[path].row
    refuse_member_removal(runtime, group, dict(body))
    try:
        return Outcome(path, signals.deliver(runtime, group, dict(body)))
    except InvalidSignal as refusal:
        raise BadRequest(str(refusal), "Invalid") from None
    except signals.NotNow as refusal:
        raise Conflict(str(refusal), "HTTPConflict") from None


def find_groups(reader: Reader, stack: StackRow, path: str | None) -> dict[str, StepContext]:
    placed = listings.placed_in_stack(reader.session, stack, reader.runtime.catalog.names_of(Group))
    wanted = [one for one in placed if path in (None, one.path)]
    if path is not None and not wanted:
        others = ", ".join(one.path for one in placed[:_MOST_NAMED]) + (", ..." if placed[_MOST_NAMED:] else "")
        hint = f"Its groups are: {others}" if placed else "It has no groups."
        raise NotFound(f"The Group ({path}) could not be found in Stack {stack.name}. {hint}", "ResourceNotFound")
    now = reader.session.now()
    return {one.path: _context(reader, one, now) for one in wanted}


def _context(reader: Reader, placed: Placed, now: float) -> StepContext:
    ctx = StepContext(reader, placed.row, now, stack_ref=StackReference.of(placed.stack))
    if ctx.status is Status.IN_PROGRESS and ctx.applied.attempt:  # a rollout follows the policy that it is bringing in
        ctx.applied = ctx.applied.attempt
    return ctx


def secrets_of(resource: StoredResource) -> frozenset[str]:
    """For a reader."""
    compiled = resource.reader.compiled(resource.row.definition_id, resource.stack_ref)
    return redaction.secrets_within(resource.reader.runtime, compiled).union(resource.secrets())


def has_secret_bound(sizes: Sizes, secrets: frozenset[str]) -> bool:
    return bool(found_in([sizes.smallest, sizes.largest], secrets))


def _status(path: str, ctx: StepContext, rows: Sequence[ResourceRow], redacted: bool) -> GroupStatus:
    state, rollout = GroupState(ctx), _rollout(ctx)
    sizes, protected, unwanted, draining = state.sizes, state.protected, state.unwanted, state.draining
    members = [
        MemberStatus(row, row.name in protected, row.name in unwanted or row.name in draining, draining.get(row.name))
        for row in rows
    ]
    heals = cast(Group, ctx.resource_type).healing(ctx) is not None
    cooldown_until = state.cooldown_until or 0
    return GroupStatus(
        path,
        ctx.row,
        size=sizes.size if sizes else rollout.progress.size if rollout else 0,
        autoscaling=sizes is not None,
        sizes=None if redacted and sizes and has_secret_bound(sizes, secrets_of(ctx)) else sizes,
        scaling=bool(state.scaling),
        cooldown_until=cooldown_until if cooldown_until > ctx.now else None,
        healing=("stopped" if state.healing_stopped else "on") if heals else "off",
        rollout=rollout,
        members=members,
        status=f"{ctx.row.action}_{ctx.row.status}",
        current_size=len(members),
        serving=sum(member.state == "serving" for member in members),
    )


def _rollout(ctx: StepContext) -> Rollout | None:
    if (progress := GroupState(ctx).rollout) is None:
        return None
    if GroupState(ctx).running_rollout is None:
        stage = ABORTED if progress.abort else Stage.DONE if progress.stage == Stage.DONE else FAILED
        return Rollout(replace(progress, paused=False, until=None, checkpoint=None), False, stage, None)
    ahead = []
    if ctx.action is Action.UPDATE:
        _, pace = cast(Group, ctx.resource_type).policy(ctx, progress.size)
        ahead = checkpoints_ahead(progress, pace_for(progress, pace))
    return Rollout(progress, True, progress.stage, ahead[0] if ahead else None)
