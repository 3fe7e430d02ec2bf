"""Groups whose members are interchangeable, and whose size signals and schedules can change."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import ClassVar

from app.contract import (
    Action,
    Change,
    Context,
    Json,
    Kind,
    Problem,
    Property,
    Range,
    Resource,
    ResourceFailed,
)
from app.planning.groups.capacity import Capacity, TemplateSizes
from app.planning.groups.history import Cause, Reason
from app.planning.groups.next_batch import Target
from app.planning.groups.scaling import Sizes
from app.resources.base.properties import updatable
from app.resources.groups.commands import sizes_of
from app.resources.groups.group import Group
from app.resources.groups.history import record_change
from app.resources.groups.members import LARGEST_GROUP
from app.resources.groups.state import GroupState

_MOST_EARLIER = 8  # updates of the sizes that may fail in a row, without a rollback, and still be undone
COOLDOWN = updatable(Kind.NUMBER, "Seconds after scaling in which signals are ignored.", constraints=[Range(0, 10**9)])
DRAIN_TIMEOUT = updatable(
    Kind.NUMBER,
    "Before a member is removed, wait up to this many seconds for a signal that it has drained.",
    constraints=[Range(0)],
)


def size_property(description: str, *, required: bool = True) -> Property:
    limits = [Range(0, LARGEST_GROUP)]
    return updatable(Kind.INTEGER, description, required=required, constraints=limits)


class ScalableGroup(Group):
    # What the smallest size, the largest, the desired one and the cooldown are called.
    size_keys: ClassVar[tuple[str, str, str]]
    cooldown_key: ClassVar[str]
    validate_ignores = ("resource", "LaunchConfigurationName")

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        smallest, largest, desired = (properties[key] for key in self.size_keys)
        if smallest > largest:
            yield Problem("MinSize can not be greater than MaxSize", self.size_keys[:1])
        elif desired is not None and not smallest <= desired <= largest:
            yield Problem("DesiredCapacity must be between MinSize and MaxSize", self.size_keys[2:])

    def first_size(self, properties: Mapping[str, Json]) -> Json:
        smallest, _, desired = (properties[key] for key in self.size_keys)
        return smallest if desired is None else desired

    def handle_create(self, ctx: Context) -> Json:
        super().handle_create(ctx)
        record_change(ctx, None, Reason(Cause.ADOPT if ctx.action is Action.ADOPT else Cause.CREATE))

    def handle_update(self, ctx: Context, change: Change) -> Json:
        state = GroupState(ctx)
        before, earlier = state.capacity, state.earlier
        try:
            super().handle_update(ctx, change)
        except ResourceFailed:
            if before:  # its data is stored even so, but no member would follow the new sizes and no history tell them
                state.capacity, state.earlier = before, earlier
            raise
        record_change(ctx, before.sizes if before else None, Reason(Cause.ROLLBACK if change.undoing else Cause.UPDATE))

    def prepare(self, ctx: Context, change: Change | None) -> None:
        state = GroupState(ctx)
        state.cooldown = ctx.properties.get(self.cooldown_key) or 0
        asked, before = TemplateSizes(*(ctx.properties[key] for key in self.size_keys)), state.capacity
        if change is None or before is None:
            state.capacity = _first_capacity(ctx, asked)
        elif asked != before.template:
            earlier = {one.template: one for one in state.earlier}
            restored = earlier.pop(asked, None)
            state.capacity = restored if restored and change.undoing else before.updated(asked)
            state.earlier = [*earlier.values(), before][-_MOST_EARLIER:]

    def target(self, ctx: Context, revision_of: Callable[[str], str]) -> Target:
        state = GroupState(ctx)
        return Target(sizes_of(ctx).size, revision_of, protected=state.protected, unwanted=state.leaving)

    def spare_names(self, ctx: Context) -> Iterator[str]:
        while True:
            yield "".join(ctx.random.choices("abcdefghijklmnopqrstuvwxyz234567", k=12))

    def healing(self, resource: Resource) -> Json:
        return resource.properties.get("self_healing")

    def settled(self, ctx: Context) -> None:
        state = GroupState(ctx)
        if state.next_cooldown is not None:
            state.cooldown_until, state.next_cooldown = ctx.now + state.next_cooldown, None
        elif state.cooldown_until is None:
            state.cooldown_until = ctx.now + state.cooldown

    def drain_seconds(self, ctx: Context) -> float:
        return float(ctx.properties.get("drain_timeout") or 0)

    def show_metadata(self, resource: Resource) -> dict[str, Json]:
        state = GroupState(resource)
        shown = {**resource.metadata, "scaling_in_progress": bool(state.scaling)}
        if until := state.cooldown_until:
            shown["cooldown_end"] = {datetime.fromtimestamp(until, UTC).replace(tzinfo=None).isoformat(): "scaling"}
        if draining := state.draining:
            shown["draining"] = list(draining)
        return shown


def _first_capacity(ctx: Context, asked: TemplateSizes) -> Capacity:
    if not ctx.adoption or ctx.adoption.only_inside:
        return Capacity.of(asked)
    size = len(ctx.adoption.resources)  # it keeps the size that scaling gave it
    return Capacity.of(asked, Sizes(min(asked.smallest, size), max(asked.largest, size), size))
