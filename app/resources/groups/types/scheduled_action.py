"""Stoker::ScheduledAction"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from typing import Literal
from zoneinfo import ZoneInfo

from app.contract import (
    Attribute,
    Change,
    Context,
    Custom,
    HasTarget,
    InvalidSignal,
    Json,
    Kind,
    ListsFirings,
    Problem,
    Property,
    Range,
    Resource,
    ResourceFailed,
    ResourceType,
    Scheduled,
    is_known,
)
from app.planning.groups.history import Cause, Reason
from app.planning.groups.scaling import AdjustmentType, Sizes, adjusted
from app.planning.schedules import Schedule, instant
from app.resources.base.properties import updatable
from app.resources.groups.commands import require_autoscaling_group, resize, sizes_of
from app.resources.groups.scalable import size_property
from app.resources.groups.schedule_bounds import bounds_of, reinstate, withdraw
from app.resources.groups.types.scaling_policy import trigger
from app.state.record import Record
from app.template.model.cron import ambiguity

_SIZES = ("min_size", "max_size", "desired_capacity")
_TIMES = ("at", "start_time", "end_time")
_TIMING = frozenset({"cron", "timezone", *_TIMES})
_FIRINGS_IN_A_PLAN = 3
_ON_TIME_SECONDS = 30  # a firing that is this late was not missed, whatever `catch_up` says


Result = Literal["done", "capped", "ignored", "missed"]


@dataclass(frozen=True)
class Outcome(Record):
    """What came of the latest time that a schedule was due."""

    at: float
    result: Result
    detail: str


def _text(description: str, default: str | None = None, rule: str | None = None) -> Property:
    rules = [Custom(rule)] if rule else []
    return updatable(Kind.STRING, description, default=default, constraints=rules)


class ScheduledAction(ResourceType, Scheduled, ListsFirings, HasTarget):
    """Scales a group at set times, by triggering a policy or by setting its sizes."""

    name = "Stoker::ScheduledAction"
    acts_outside = False
    properties = {
        "cron": _text("When to fire, as five cron fields; a sixth gives the seconds.", rule="cron_expression"),
        "timezone": _text("The zone of `cron`, and of times that have no offset.", "UTC", "timezone"),
        "at": _text("The one time to fire, in ISO 8601, in place of `cron`."),
        "start_time": _text("It does not fire before this time."),
        "end_time": _text("It does not fire after this time."),
        "catch_up": updatable(
            Kind.NUMBER,
            "After downtime, the latest missed firing runs if it is at most this many seconds old.",
            default=3600,
            constraints=[Range(0, 7 * 24 * 3600)],
        ),
        # An AWS policy's reference is its signed URL.
        "policy": replace(_text("A reference to the scaling policy to trigger."), secret=True),
        "group": _text("A reference to the group whose sizes to set, in place of `policy`."),
        "min_size": size_property("The group's new smallest size.", required=False),
        "max_size": size_property("The group's new largest size.", required=False),
        "desired_capacity": size_property("The group's new size.", required=False),
    }
    validate_ignores = ("policy", "group")
    attributes = {
        "last_firing": Attribute("When it was last due and fired, in UTC.", Kind.STRING),
        "next_firing": Attribute("When it will next fire, in UTC.", Kind.STRING),
    }

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        for one, other in (("cron", "at"), ("policy", "group")):
            if (properties[one] is None) == (properties[other] is None):
                yield Problem(f"Give either {one} or {other}")
        sizes = [properties[key] for key in ("min_size", "desired_capacity", "max_size") if properties[key] is not None]
        if bool(sizes) != (properties["group"] is not None):
            yield Problem(f"A group needs one of {', '.join(_SIZES)}, and a policy takes none")
        if sizes != sorted(sizes):
            yield Problem("The sizes must be in the order min_size, desired_capacity, max_size")
        if why := ambiguity(properties["cron"] or ""):
            yield Problem(why, ("cron",))
        unreadable = [key for key in _TIMES if not _is_time(properties[key], properties["timezone"])]
        yield from (Problem("It must be an ISO 8601 time, such as 2027-01-31T08:00:00", (key,)) for key in unreadable)
        if not unreadable and (times := _schedule(properties)).start and times.end and times.end < times.start:
            yield Problem("It is before start_time", ("end_time",))

    def next_firings(self, properties: Mapping[str, Json], now: float) -> list[str]:
        if not is_known([properties[key] for key in _TIMING]):
            return []
        try:
            times = list(islice(_schedule(properties).firings_after(now), _FIRINGS_IN_A_PLAN))
            return [datetime.fromtimestamp(time, ZoneInfo(properties["timezone"])).isoformat() for time in times]
        except (ValueError, LookupError):  # one of them is masked
            return []

    def handle_create(self, ctx: Context) -> None:
        self._aim(ctx)
        ctx.physical_id = ctx.physical_name
        self._plan(ctx)
        reinstate(ctx)

    def handle_update(self, ctx: Context, change: Change) -> None:
        self._aim(ctx)
        if change.changed & _TIMING:
            self._plan(ctx)
        withdraw(ctx, change.old, change.new)
        reinstate(ctx)

    def handle_delete(self, ctx: Context) -> None:
        withdraw(ctx, ctx.properties, None)

    def _aim(self, ctx: Context) -> None:
        if ctx.properties["policy"] is None:
            require_autoscaling_group(ctx, ctx.properties["group"])
        elif (policy := ctx.find(ctx.properties["policy"])) is None or "rule" not in policy.data:
            raise ResourceFailed("Its policy is not a scaling policy of this project.", kind="ValueError")

    def _plan(self, ctx: Context) -> None:
        ctx.scheduled_at = _schedule(ctx.properties).next_after(ctx.now)
        ctx.attributes["next_firing"] = _utc(ctx.scheduled_at)
        if ctx.scheduled_at is None:
            ctx.note("It has no firing left")

    def signal_target(self, resource: Resource) -> str | None:
        if resource.properties["policy"] is None:
            return str(resource.properties["group"])
        policy = resource.find(resource.properties["policy"])
        return policy.data.get("group") if policy else None

    def handle_schedule(self, ctx: Context, target: Context | None) -> str:
        given, due = ctx.properties, ctx.scheduled_at or ctx.now
        firing = _schedule(given).latest_due(due, ctx.now, max(given["catch_up"], _ON_TIME_SECONDS))
        self._plan(ctx)
        if firing is None:
            text = f"The firing of {_utc(due)} was missed by more than {given['catch_up']} s, and is skipped"
            _remember(ctx, due, "missed", text)
            return text
        ctx.attributes["last_firing"] = _utc(firing)
        try:
            result, text = _act(ctx, target)
        except InvalidSignal as refusal:
            _remember(ctx, firing, "ignored", str(refusal))
            return f"Fired for {_utc(firing)}, to no effect. {refusal}"
        _remember(ctx, firing, result, text)
        return f"Fired for {_utc(firing)}. {text}"


def last_outcome(schedule: Resource) -> Outcome | None:
    return Outcome.from_json(stored) if (stored := schedule.data.get("last_outcome")) else None


def _remember(ctx: Context, at: float, result: Result, detail: str) -> None:
    ctx.data["last_outcome"] = Outcome(at, result, detail).to_json()


def _act(ctx: Context, group: Context | None) -> tuple[Result, str]:
    if group is None:
        raise InvalidSignal("Its group or policy no longer exists.")
    if ctx.properties["policy"] is not None and (policy := ctx.find(ctx.properties["policy"])):
        kind, amount, step, _ = policy.data["rule"]
        asked = adjusted(sizes_of(group).size, AdjustmentType(kind), amount, step)
        text = trigger(policy, group, [], Reason(Cause.SCHEDULE, ctx.name, f"through the policy {policy.name}"))
    else:
        bounds, asked = bounds_of(ctx, ctx.properties), ctx.properties["desired_capacity"]
        if not bounds.is_empty:
            group.share_secrets_of(ctx)
        text = resize(group, lambda capacity: capacity.scheduled(bounds, asked), Reason(Cause.SCHEDULE, ctx.name))
    return _result(asked, sizes_of(group)), text


def _result(asked: int | None, sizes: Sizes) -> Result:
    if asked is None or asked == sizes.size:
        return "done"
    return "capped" if min(max(asked, sizes.smallest), sizes.largest) == sizes.size else "ignored"


def _schedule(given: Mapping[str, Json]) -> Schedule:
    times = (None if given[key] is None else instant(given[key], given["timezone"]) for key in _TIMES)
    return Schedule(given["timezone"], given["cron"], *times)


def _is_time(text: str | None, timezone: str) -> bool:
    try:
        return text is None or bool(_utc(instant(text, timezone)))
    except (ValueError, OverflowError):
        return False


def _utc(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
