"""What a step is for. Each goal has one payload type, which `app.engine.dispatcher` maps to the code that runs it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from app.state.record import Record
from app.state.states import Action, Purpose


class Task(StrEnum):
    """The Celery tasks that run steps."""

    ACTION = "stoker.resource.action"
    CHECK = "stoker.resource.check"
    REAP = "stoker.resource.reap"
    ADVANCE = "stoker.stack.advance"
    REFRESH = "stoker.stack.refresh"
    DELIVER = "stoker.event.deliver"


PAYLOADS: dict[str, type["Payload"]] = {}  # by goal


@dataclass(frozen=True, kw_only=True)
class Payload(Record):
    """It is stored in clear, so it holds no secret."""

    goal: ClassVar[str]  # its name in the database and in Flower
    first_task: ClassVar[Task] = Task.ACTION
    in_background: ClassVar[bool] = False  # it acts on a resource, and no operation waits for it or stops it

    def __init_subclass__(cls) -> None:
        if "goal" in vars(cls):
            PAYLOADS[cls.goal] = cls


# Steps that call a resource's type


@dataclass(frozen=True)
class ReadingProgress:
    polling: bool = False  # `handle_check` has run, and its check has not ended
    gone_once: bool = False
    unsure_since: float | None = None


@dataclass(frozen=True, kw_only=True)
class ResourcePayload(Payload):
    retrying: str | None = None  # what went wrong in the last call, masked
    reading: ReadingProgress | None = None
    cleared: tuple[str, ...] = ()  # hooks
    finished: bool = False  # its action has ended, and only a post hook is left


@dataclass(frozen=True, kw_only=True)
class Apply(ResourcePayload):
    """Make a name match its definition: keep, create, adopt, update or replace."""

    goal = "APPLY"
    purpose: Purpose | None = None
    undoing: bool = False  # it is part of a rollback
    revision: str | None = None  # of a group's member
    rolling: bool = False  # it is part of a rolling update
    only_wait: bool = False  # for the action that is under way on the name
    read: tuple[int, ...] = ()  # the rows of which it has a fresh reading
    requires: tuple[int, ...] = ()  # the row's edges once an update has succeeded
    restoring: bool = False  # see `Change.restoring`


@dataclass(frozen=True, kw_only=True)
class Delete(ResourcePayload):
    goal = "DELETE"
    retain: tuple[str, ...] = ()  # paths from its stack, to leave as they are
    drains: bool = False  # it is a member that leaves a group which stays


@dataclass(frozen=True, kw_only=True)
class Suspend(ResourcePayload):
    goal = "SUSPEND"


@dataclass(frozen=True, kw_only=True)
class Resume(ResourcePayload):
    goal = "RESUME"


@dataclass(frozen=True, kw_only=True)
class Snapshot(ResourcePayload):
    goal = "SNAPSHOT"


@dataclass(frozen=True)
class FormerStatus:
    action: str
    status: str
    reason: str
    updated_at: float


@dataclass(frozen=True, kw_only=True)
class Check(ResourcePayload):
    goal = "CHECK"
    before: FormerStatus | None = None  # a check that learns nothing puts this back


RowAction = Delete | Suspend | Resume | Snapshot | Check  # each does one action to a row that exists
ROW_ACTIONS: Mapping[Action, RowAction] = {
    Action(one.goal): one for one in (Delete(), Suspend(), Resume(), Snapshot(), Check())
}


@dataclass(frozen=True, kw_only=True)
class Reconcile(ResourcePayload):
    """Scale or heal a group."""

    goal, in_background = "RECONCILE", True


@dataclass(frozen=True, kw_only=True)
class Probe(ResourcePayload):
    goal, in_background = "PROBE", True
    seen: float  # the row's `updated_at`: whatever happens to it later comes first
    failure_threshold: int = 1


@dataclass(frozen=True, kw_only=True)
class Drain(ResourcePayload):
    """Take a member out of its load balancers, for the time that its group gives it before it is removed."""

    goal, in_background = "DRAIN", True


@dataclass(frozen=True, kw_only=True)
class ReadDrift(ResourcePayload):
    goal, first_task, in_background = "DRIFT", Task.CHECK, True
    seen: float
    path: str


@dataclass(frozen=True, kw_only=True)
class Refresh(Payload):
    """Read a resource's attributes again."""

    goal, first_task, in_background = "READ_ATTRIBUTES", Task.REFRESH, True
    since: float = 0  # a reading that began after this will do


@dataclass(frozen=True, kw_only=True)
class PushMetadata(Payload):
    """Copy a resource's metadata to where its guest reads it."""

    goal, first_task, in_background = "PUSH_METADATA", Task.REFRESH, True


@dataclass(frozen=True, kw_only=True)
class Redelegate(Payload):
    """Have a resource's provider make its credentials again, from the tree's new ones."""

    goal, first_task, in_background = "REDELEGATE", Task.REFRESH, True


# Steps of a stack


class Converge(StrEnum):
    ASKED = "asked"
    READING = "reading"  # its own drift check has begun


@dataclass(frozen=True, kw_only=True)
class Plan(Payload):
    """Give a step to each resource that an update has to look at."""

    goal, first_task = "PLAN", Task.ADVANCE
    purpose: Purpose | None = None
    converge: Converge | None = None


@dataclass(frozen=True, kw_only=True)
class Timeout(Payload):
    goal, first_task = "TIMEOUT", Task.ADVANCE


@dataclass(frozen=True, kw_only=True)
class DriftSchedule(Payload):
    goal, first_task = "DRIFT_TIMER", Task.ADVANCE
    cron: str
    timezone: str
    repair: bool


@dataclass(frozen=True, kw_only=True)
class Propagate(Payload):
    """Bring a stack's metadata, and the attributes of the resource that owns it, up to date."""

    goal, first_task = "REFRESH", Task.REFRESH  # as release 0.1.0 stored it
    only_metadata: bool = False


@dataclass(frozen=True, kw_only=True)
class FindDuplicates(Payload):
    """Its encrypted state has a copy of the row, which may be gone by the time that it runs."""

    goal, first_task = "REAP", Task.REAP


@dataclass(frozen=True, kw_only=True)
class Release(Payload):
    """Withdraw the credentials in its encrypted state."""

    goal, first_task = "RELEASE", Task.REAP
    last: bool = False  # the tree is gone


@dataclass(frozen=True, kw_only=True)
class Narrow(Payload):
    """Once an update has removed the last remote stack, use the narrower credentials in its encrypted state."""

    goal, first_task = "NARROW", Task.REAP
    definition_id: str  # of that update
    replaces: str | None  # the key of the present ones


@dataclass(frozen=True, kw_only=True)
class Deliver(Payload):
    """Post events to one webhook."""

    goal, first_task = "DELIVER", Task.DELIVER
    sink: str
