"""What the routes for groups and schedules take and answer. An answer is the service's value, dumped by its schema."""

from typing import Any

from apiflask import Schema
from marshmallow import fields, validate

from api.http.fields import Flag
from api.http.responses import timestamp
from api.http.schemas import about, nullable
from app.planning.groups.history import Cause
from app.planning.groups.pacing import Stage
from app.service.groups.groups import ABORTED, FAILED


class _Time(fields.String):
    def __init__(self, text: str, **options: Any) -> None:
        super().__init__(allow_none=True, metadata={"description": text, "format": "date-time"}, **options)

    def _serialize(self, value: Any, *_: Any, **__: Any) -> str | None:
        return timestamp(value)


def _one_of(*words: str, **options: Any) -> fields.String:
    return fields.String(validate=validate.OneOf([str(word) for word in words]), **options)


class GroupQuery(Schema):
    with_members = Flag(load_default=True)


class TargetsQuery(Schema):
    attribute = fields.String(
        load_default="address",
        validate=validate.Length(1, 255),
        **about("The members' attribute that has their address or URL. Dots lead into it."),
    )
    port = fields.Integer(
        load_default=None, allow_none=False, validate=validate.Range(1, 65535), **about("The port to scrape.")
    )


class ScrapeTarget(Schema):
    targets = fields.List(fields.String())
    labels = fields.Dict(keys=fields.String(), values=fields.String())


class RolloutBody(Schema):
    group = fields.String(load_default=None, **nullable("A group's path. By default, every rolling group."))


class AbortBody(RolloutBody):
    rollback = Flag(load_default=True, **about("Roll the stack back, whatever its own setting. If not, it fails."))


class ApproveBody(RolloutBody):
    checkpoint = fields.Integer(required=True, strict=True, **about("Its size: the rollout's `checkpoint`."))
    revision = fields.String(load_default=None, **nullable("Approve only the revision that starts so."))


class MembersBody(Schema):
    members = fields.List(
        fields.String(), required=True, validate=validate.Length(min=1), **about("Names, physical ids or references.")
    )


class RemoveBody(MembersBody):
    keep_size = Flag(load_default=False, **about("Add new members in their place."))


class GroupMember(Schema):
    name = fields.String()
    physical_resource_id = fields.String(allow_none=True)
    revision = fields.String(**nullable("A hash of its definition; null until it is built."))
    state = _one_of("serving", "changing", "unhealthy", "suspended", "draining", "leaving")
    status = fields.String()
    status_reason = fields.String()
    protected = fields.Boolean()
    drain_until = _Time("When it is removed, unless it is reported as drained before.")
    updated_time = _Time("When its status last changed.")


class RolloutCheckpoint(Schema):
    size = fields.Integer(**about("It holds when this many members are up to date."))
    hold = fields.Float(attribute="hold_seconds", **nullable("Seconds; null holds until it is approved."))


class Rollout(Schema):
    running = fields.Boolean()
    stage = _one_of(*Stage, ABORTED, FAILED)
    revision = fields.String(
        attribute="progress.revision", **about("What members are brought to. With %index%, it is that of member 0.")
    )
    rolling_back = fields.Boolean(attribute="progress.undoing")
    paused = fields.Boolean(
        attribute="progress.paused", **about("True as soon as it is asked for; the stage follows when the batch ends.")
    )
    batches = fields.Integer(attribute="progress.batches")
    up_to_date = fields.Integer(attribute="progress.up_to_date", **about("As of the last batch that ended."))
    size = fields.Integer(attribute="progress.size")
    hold_until = _Time("When it goes on by itself.", attribute="progress.until")
    checkpoint = fields.Integer(
        attribute="progress.checkpoint", **nullable("The size of the checkpoint that holds it.")
    )
    next_checkpoint = fields.Nested(RolloutCheckpoint, allow_none=True)
    abort_reason = fields.String(attribute="progress.abort", allow_none=True)


class Group(Schema):
    path = fields.String(**about("Resource names from the stack down, with / between them."))
    type = fields.String(attribute="row.type")
    status = fields.String()
    status_reason = fields.String(attribute="row.reason")
    size = fields.Integer(**about("How many members it should have."))
    autoscaling = fields.Boolean(**about("Whether it has bounds and a history."))
    min_size = fields.Integer(
        attribute="sizes.smallest",
        dump_default=None,
        **nullable("Null for a reader, if either bound is hidden."),
    )
    max_size = fields.Integer(attribute="sizes.largest", dump_default=None, allow_none=True)
    current_size = fields.Integer()
    serving = fields.Integer()
    scaling = fields.Boolean()
    cooldown_until = _Time("Scaling policies are ignored until then.")
    self_healing = _one_of("on", "off", "stopped", attribute="healing")
    rollout = fields.Nested(Rollout, **nullable("The one that is running, or the last one."))
    members = fields.List(fields.Nested(GroupMember), **about("Oldest first."))


class SizeChange(Schema):
    at = fields.Float(attribute="change.at")
    previous_size = fields.Integer(attribute="change.previous_size", **nullable("Null for a new group."))
    size = fields.Integer(attribute="change.sizes.size")
    min_size = fields.Integer(
        attribute="bounds.smallest",
        dump_default=None,
        **nullable("Null for a reader, if the group was given a secret."),
    )
    max_size = fields.Integer(attribute="bounds.largest", dump_default=None, allow_none=True)
    cause = _one_of(*Cause, attribute="change.reason.cause")
    by = fields.String(attribute="change.reason.by", **nullable("The name of the policy or the schedule."))
    detail = fields.String(
        attribute="change.reason.detail",
        **nullable("The arithmetic, the members, or the policy that was triggered."),
    )


class MetricSample(Schema):
    at = fields.Float()
    value = fields.Float(**nullable("Null begins a gap, which lasts until the next value."))
    target = fields.Float()


class GroupMetric(Schema):
    policy = fields.String(**about("The name of a Stoker::TargetTracking."))
    measures = _one_of("total", "average")
    withheld = fields.Boolean(**about("Samples that were computed from a secret are left out for a reader."))
    samples = fields.List(fields.Nested(MetricSample), **about("Oldest first. Older ones are thinned."))


class GroupHistory(Schema):
    now = fields.Float(**about("Times here are seconds since the epoch."))
    changes = fields.List(fields.Nested(SizeChange), **about("Oldest first."))
    metrics = fields.List(fields.Nested(GroupMetric))


class GroupResult(Schema):
    group = fields.String()
    result = fields.String(**about("What it did, in the words of the event that it left."))


class ScheduleTarget(Schema):
    kind = _one_of("group", "policy")
    stack_name = fields.String(attribute="placed.top_name", dump_default=None, allow_none=True)
    path = fields.String(
        attribute="placed.path",
        dump_default=None,
        **nullable("Null if it is gone, or is outside the stack that was listed."),
    )


class ScheduleOutcome(Schema):
    at = _Time("When it was last due.")
    result = _one_of("done", "capped", "ignored", "missed")
    detail = fields.String()


class Schedule(Schema):
    stack_name = fields.String(attribute="placed.top_name")
    stack_id = fields.String(attribute="placed.top_id")
    path = fields.String(attribute="placed.path")
    status = fields.String()
    properties = fields.Dict(**about("Those of Stoker::ScheduledAction, but for group and policy."))
    target = fields.Nested(ScheduleTarget)
    last_firing = fields.String(
        allow_none=True, metadata={"description": "When it was last due and fired.", "format": "date-time"}
    )
    last_outcome = fields.Nested(ScheduleOutcome, allow_none=True)
    next_firing = _Time("Null if none is left, or while it is suspended.")


class GroupList(Schema):
    groups = fields.List(fields.Nested(Group))


class OneGroup(Schema):
    group = fields.Nested(Group)


class OneGroupHistory(Schema):
    history = fields.Nested(GroupHistory)


class GroupResults(Schema):
    results = fields.List(fields.Nested(GroupResult))


class ScheduleList(Schema):
    schedules = fields.List(fields.Nested(Schedule))
