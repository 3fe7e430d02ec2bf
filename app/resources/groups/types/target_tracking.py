"""Stoker::TargetTracking"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from app.contract import (
    Action,
    AllowedValues,
    Change,
    Context,
    Json,
    Kind,
    NotYet,
    Problem,
    Property,
    Range,
    Resource,
    ResourceType,
    Unreadable,
)
from app.planning.groups.history import Cause, Reason, Sample
from app.planning.groups.scaling import SECONDS_BETWEEN_GROWTH_RETRIES
from app.planning.groups.tracking import Advice, History, Tracking, advise, agreed_size
from app.resources.base.properties import updatable
from app.resources.groups import prometheus
from app.resources.groups.commands import capacity_of, require_autoscaling_group, resize, start_scaling
from app.resources.groups.history import forget_samples, record_samples
from app.resources.groups.state import GroupState
from app.state.record import Record
from app.template.masking import MASK

_STOPPED = (Action.SUSPEND, Action.DELETE)
_MOST_MISSED_READINGS = 4  # after a longer gap, such as downtime, the load in between is not known
_MOST_UNSTORED = 20


def _seconds(description: str, default: float, least: float = 0) -> Property:
    limits = [Range(least, 24 * 3600)]
    return updatable(Kind.NUMBER, description, default=default, constraints=limits)


@dataclass(frozen=True)
class Watch(Record):
    """What one reading leaves for the next."""

    history: History | None = None
    trouble: str | None = None  # why the last reading had no data
    retried_at: float = 0  # when it last looked for members that failed to be built
    unstored: tuple[Sample, ...] = ()  # they join the group's history some at a time, since that takes its lock


class TargetTracking(ResourceType):
    """Scales a group so that a PromQL query stays at a target.

    It scales out at once, and in when every such policy of the group has needed fewer members for its whole window.
    Without data it never scales in.
    """

    name = "Stoker::TargetTracking"
    acts_outside = False
    properties = {
        "group": Property(Kind.STRING, "A reference to the group.", required=True),
        "prometheus": prometheus.BASE_URL,
        "query": updatable(Kind.STRING, "PromQL that gives one number.", required=True),
        "target": updatable(Kind.NUMBER, "The load for one member.", required=True),
        "measures": updatable(
            Kind.STRING,
            "Whether the query gives the whole group's load, or that of an average member.",
            default="total",
            constraints=[AllowedValues(("total", "average"))],
        ),
        "interval": _seconds("Seconds between readings.", 15, least=1),
        "scale_in_window": _seconds("It keeps the most members that it needed in this many seconds.", 300),
        "warm_up": _seconds("Seconds for which a new member is left out of an average, and blocks scale-in.", 0),
    }
    validate_ignores = ("group", "prometheus", "query")

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        if not properties["target"] > 0:
            yield Problem("It must be above 0", ("target",))

    def handle_create(self, ctx: Context) -> None:
        self._start(ctx)
        ctx.physical_id = ctx.physical_name

    def handle_update(self, ctx: Context, change: Change) -> None:
        self._start(ctx)

    def handle_resume(self, ctx: Context) -> None:
        ctx.reconcile()

    def handle_delete(self, ctx: Context) -> None:
        if group := ctx.find(ctx.properties["group"]):
            forget_samples(group, ctx)

    def _start(self, ctx: Context) -> None:
        require_autoscaling_group(ctx, ctx.properties["group"])
        ctx.require_fetchable(prometheus.query_url(ctx.properties["prometheus"], ""))
        ctx.reconcile()

    def handle_reconcile(self, ctx: Context) -> None:
        """Each check after this is one reading."""

    def check_reconcile_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        if ctx.action is Action.DELETE:
            return True
        watch = Watch.from_json(state or {})
        group = None if ctx.action is Action.SUSPEND else ctx.find(ctx.properties["group"])
        if group is None or group.action in _STOPPED:
            watch = _interrupted(ctx, watch)
        else:
            watch = _act_on(ctx, group, _with_reading(ctx, watch))
        return NotYet(ctx.properties["interval"], watch.to_json())


def _sample(ctx: Context, at: float, value: float | None) -> Sample:
    return Sample(at, value, ctx.properties["target"], ctx.was_given_secrets)


def _interrupted(ctx: Context, watch: Watch) -> Watch:
    """A gap begins where the next reading should have been, and the window starts again."""
    if watch.history is None:
        return watch
    gap = _sample(ctx, min(ctx.now, watch.history.at + ctx.properties["interval"]), None)
    return replace(watch, history=None, unstored=(*watch.unstored, gap))


def _with_reading(ctx: Context, watch: Watch) -> Watch:
    given, value, trouble = ctx.properties, None, None
    try:
        value = prometheus.measure(ctx, given["prometheus"], given["query"])
    except Unreadable as error:
        trouble = error.message
    if trouble != watch.trouble:
        ctx.note(f"It has no data, and lets no member go: {trouble}" if trouble else "It has data again")
    if watch.history and ctx.now - watch.history.at > max(60, _MOST_MISSED_READINGS * given["interval"]):
        watch = _interrupted(ctx, watch)
    return replace(watch, trouble=trouble, unstored=(*watch.unstored, _sample(ctx, ctx.now, value)))


def _act_on(ctx: Context, found: Resource, watch: Watch) -> Watch:
    """Most readings change nothing, and those neither lock the group nor list its members."""
    given, value = ctx.properties, watch.unstored[-1].value
    tracking = Tracking(given["target"], given["measures"] == "average", given["scale_in_window"], given["warm_up"])
    retry_is_due = ctx.now >= watch.retried_at + SECONDS_BETWEEN_GROWTH_RETRIES
    storing_is_due = retry_is_due or len(watch.unstored) >= _MOST_UNSTORED
    if not (storing_is_due or tracking.counts_members):
        size = capacity_of(found).size
        advice = advise(value, tracking, size, size, watch.history, ctx.now)
        if not _changes_anything(ctx, found, advice):
            return replace(watch, history=advice.history)
    with ctx.editing(found) as group:
        if group is None or group.action in _STOPPED:
            return replace(watch, unstored=watch.unstored[-_MOST_UNSTORED:])
        size = capacity_of(group).size
        serving = _serving(group) if tracking.counts_members else size
        advice = advise(value, tracking, size, serving, watch.history, ctx.now)
        _follow(ctx, group, advice)
        if retry_is_due and _failed_to_grow(group):
            start_scaling(group)
        if storing_is_due and _tracks(group, str(ctx.physical_id)):
            record_samples(group, ctx, watch.unstored)
    retried_at = ctx.now if retry_is_due else watch.retried_at
    return Watch(advice.history, watch.trouble, retried_at, () if storing_is_due else watch.unstored)


def _serving(group: Context) -> int:
    leaving = GroupState(group).leaving
    return sum(one.serving and one.name not in leaving for one in group.child.members())


def _failed_to_grow(group: Context) -> bool:
    state = GroupState(group)
    idle = not state.scaling and state.running_rollout is None
    return idle and any(one.revision is None and not one.busy for one in group.child.members())


def _changes_anything(policy: Context, group: Resource, advice: Advice) -> bool:
    capacity, agreed = capacity_of(group), _agreed(policy, group, advice)
    size = agreed_size(capacity.size, advice.needed, agreed.values())
    return agreed != GroupState(group).tracked or capacity.resized(size).size != capacity.size


def _follow(policy: Context, group: Context, advice: Advice) -> None:
    capacity = capacity_of(group)
    GroupState(group).tracked = agreed = _agreed(policy, group, advice)
    size = agreed_size(capacity.size, advice.needed, agreed.values())
    if capacity.resized(size).size == capacity.size:
        return
    kept = f", and {size} were needed lately or by another policy" if size > (advice.needed or 0) else ""
    reason = Reason(Cause.TRACKING, policy.name, advice.arithmetic + kept, policy.was_given_secrets)
    result = resize(group, lambda one: one.resized(size), reason)
    # Masking the target alone would not do: the other numbers give it away.
    group.note(f"{policy.name}: {MASK if reason.secret else reason.detail}. {result}")


def _agreed(policy: Context, group: Resource, advice: Advice) -> dict[str, int | None]:
    own = str(policy.physical_id)
    others = {key: least for key, least in GroupState(group).tracked.items() if key != own and _tracks(group, key)}
    return others | {own: advice.least}


def _tracks(group: Resource, reference: str) -> bool:
    return (policy := group.find(reference)) is not None and policy.action is not Action.DELETE
