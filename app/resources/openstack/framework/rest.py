"""A type that is create, show, update and delete on one collection. Its declaration says the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from app.contract import (
    UNKNOWN,
    Candidate,
    Context,
    Degraded,
    InTransition,
    Json,
    Refreshable,
    Resource,
    ResourceFailed,
    Retry,
)
from app.contract.names import USUAL_LIMIT, shortened
from app.resources.openstack.client.client import Collection
from app.resources.openstack.client.errors import NoSuchThing
from app.resources.openstack.client.names import KINDS
from app.resources.openstack.framework import fields
from app.resources.openstack.framework.base import CloudType
from app.resources.openstack.framework.job import Job, Stage, is_stamp
from app.resources.openstack.framework.statuses import Condition, Statuses

# Keys of `ctx.data`, for a create that has nowhere to put a stamp.
_PRE_EXISTING = "strangers"  # the ids of the things like it that were there before
_SENT = "sent"  # a call to create it may have had an effect


class RestType(CloudType, Refreshable):
    collection: ClassVar[Collection]
    # The key that takes the create token, unless the template sets it. A name that we generate has the token too.
    stamp_in: ClassVar[str | None] = "description"
    takes_tags: ClassVar[bool] = False  # in a create, which gives the token another place
    # Without a stamp, it is looked for among those that have the same values under these keys.
    natural_key: ClassVar[Sequence[str]] = ("name",)
    named_by_default: ClassVar[bool] = True
    name_limit: ClassVar[int] = USUAL_LIMIT  # a name that we generate is shortened to this
    id_key: ClassVar[str] = "id"
    statuses: ClassVar[Statuses | None] = None  # if it has none, it is healthy for as long as it exists
    inside: ClassVar[tuple[str, Collection] | None] = None  # the property that names what it is a part of
    lingers: ClassVar[bool] = False  # it is still there for a while after its delete is accepted

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "collection" in vars(cls):
            cls.service = cls.collection.service
            cls.makes = [kind for kind, where in KINDS.items() if where.path == cls.collection.path]

    # What a type may add to its declaration

    def where(self, job: Job) -> Collection:
        if self.inside is None:
            return self.collection
        return self.collection.below(self.inside[1], job.recalled(self.inside[0]))

    def generated_name(self, job: Job) -> str:
        return shortened(job.ctx.physical_name, self.name_limit)

    def body(self, job: Job, keys: Sequence[str]) -> dict[str, Json]:
        """What is sent for these properties: all of them in a create, and those that changed in an update."""
        keys = [key for key in keys if fields.wire_key(key, self.job_schema[key])]
        values = job.resolved(keys)
        if self.named_by_default and "name" in values:
            values["name"] = values["name"] or self.generated_name(job)
        body = fields.sent(self.job_schema, values)
        for key in keys if job.changed is not None else ():
            declared = self.job_schema[key]
            if not isinstance(declared, fields.Field) or declared.cleared is fields.LEAVE:
                continue
            if fields.is_unset(declared, values[key]):
                body[fields.wire_key(key, declared)] = declared.cleared
        return body

    def configure(self, job: Job) -> bool | None:
        """Apply the properties that have calls of their own, if `job.touches` them."""
        return None

    # Stages

    def creating(self) -> Sequence[Stage]:
        return self.create, self.settle, self.configure, self.record

    def updating(self) -> Sequence[Stage]:
        return self.update, self.settle, self.configure, self.record

    def deleting(self) -> Sequence[Stage]:
        return self.delete, self.vanish

    def create(self, job: Job) -> bool:
        if job.id:
            return True
        body, data = self._whole_body(job), job.ctx.data
        # This has to be on disk before the create is sent.
        if self.stamp_key(job) is None and _PRE_EXISTING not in data:
            data[_PRE_EXISTING] = [str(one[self.id_key]) for one in self._alike(job, body)]
            return False
        try:
            self.post(job, self.stamped(job, body))
        except (Retry, ResourceFailed) as error:
            job.outcome_unknown = not error.no_effect
            if _PRE_EXISTING in data and (job.outcome_unknown or job.ctx.taken_over):
                data[_SENT] = True
            elif _SENT not in data:  # others may come before the next try
                data.pop(_PRE_EXISTING, None)
            raise
        return True

    def post(self, job: Job, body: Json) -> None:
        made = job.saw(job.cloud.create(self.where(job), body))
        job.ctx.physical_id = str(made[self.id_key])

    def update(self, job: Job) -> None:
        if body := self.body(job, sorted(job.changed or ())):
            job.saw(job.cloud.update(self.where(job), job.id, body))

    def settle(self, job: Job) -> bool:
        live = self.existing(job)
        if (condition := self.condition(job, live)) is Condition.FAILED:
            raise self.failure(live)
        return condition is not Condition.CHANGING

    def delete(self, job: Job) -> bool | None:
        if job.id:
            job.cloud.delete(self.where(job), job.id)
        return None

    def vanish(self, job: Job) -> bool:
        if not self.lingers or (live := self.live(job)) is None:
            return True
        if self.condition(job, live) is Condition.FAILED:
            raise self.failure(live)
        return False

    # Reading

    def read(self, job: Job) -> Json:
        live = job.cloud.get(self.where(job), job.id)
        return self.unstamped(job, live) if self.is_there(live) else None

    def is_there(self, live: Json) -> bool:
        return live is not None and not (self.statuses and self.statuses.condition(live) is Condition.GONE)

    def record(self, job: Job) -> None:
        job.ctx.attributes.update(self.describe(job, self.unstamped(job, self.existing(job))))

    def affected(self, job: Job) -> Iterable[str | None]:
        return [job.recalled(self.inside[0])] if self.inside else ()

    def read_attributes(self, ctx: Context) -> None:
        with self.looking(ctx) as job:
            if (live := self.live(job)) is not None:
                self.record(job)
        if live is None:
            raise self.missing(job)
        if self.condition(job, live) is Condition.CHANGING:
            raise InTransition("It is changing.")

    def condition(self, job: Job, live: Json) -> Condition:
        return self.statuses.condition(live) if self.statuses else Condition.HEALTHY

    def failure(self, live: Json) -> ResourceFailed:
        return ResourceFailed(f"Went to status {live[self.statuses and self.statuses.key]}", kind="ResourceInError")

    def verdict(self, job: Job) -> ResourceFailed | Retry | None:
        if (live := self.live(job)) is None or self.statuses is None:
            return super().verdict(job)
        match self.condition(job, live):
            case Condition.HEALTHY:
                return None
            case Condition.FAILED:
                return self.failure(live)
            case Condition.DEGRADED:
                return Degraded(self.statuses.in_words(live))
        return InTransition(self.statuses.in_words(live))

    def can_be_read(self, given: Mapping[str, Json]) -> bool:
        return self.inside is None or given[self.inside[0]] is not UNKNOWN

    # Finding it again

    def _whole_body(self, job: Job) -> dict[str, Json]:
        return self.body(job, list(job.given))

    def must_stay_in_handler(self, job: Job, stage: str) -> bool:
        names = [one.__name__ for one in self.creating()]
        return names.index(stage) <= names.index(self.create.__name__)

    def stamp_key(self, job: Job) -> str | None:
        """Never one that the template sets."""
        if _PRE_EXISTING in job.ctx.data:
            return None
        generated = "name" if self.named_by_default and "name" in job.given else None
        keys = self.stamp_in, "tags" if self.takes_tags else None, generated
        taken = {*(key for key, value in job.given.items() if value), *(job.given.get("value_specs") or {})}
        return next((key for key in keys if key and key not in taken), None)

    def stamp(self, job: Job, key: str) -> Json:
        return job.stamp if key == self.stamp_in else [job.stamp] if key == "tags" else self.generated_name(job)

    def stamped(self, job: Job, body: Json) -> Json:
        key = self.stamp_key(job)
        return body if key is None else {**body, key: self.stamp(job, key)}

    def unstamped(self, job: Job, live: Json) -> Json:
        """What was imported or taken over bears the stamp of the resource that made it."""
        if self.takes_tags and live.get("tags"):
            live = {**live, "tags": [tag for tag in live["tags"] if not is_stamp(tag)]}
        own = self.stamp_in and is_stamp(live.get(self.stamp_in)) and not job.given.get(self.stamp_in)
        return {**live, self.stamp_in: ""} if own else live

    def bearing_stamp(self, job: Job) -> Iterator[Json]:
        if (key := self.stamp_key(job)) is None:
            return iter(())
        # Checked here too, since a service ignores a filter that it does not know.
        stamp = self.stamp(job, key)
        return (one for one in self.candidates(job, {key: stamp}) if one.get(key) == stamp)

    def candidates(self, job: Job, key: Mapping[str, Json]) -> Iterator[Json]:
        return job.cloud.list(self.where(job), **key)

    def matches(self, job: Job, body: Json, live: Json) -> bool:
        """Whether it has all that a create sent. A service does not show some of that, such as a password."""
        return fields.has_taken_effect({key: value for key, value in body.items() if key in live}, live)

    def _alike(self, job: Job, body: Json) -> Iterator[Json]:
        key = {name: body[name] for name in self.natural_key if body.get(name) is not None}
        return (one for one in self.candidates(job, key) if all(str(one.get(n)) == str(v) for n, v in key.items()))

    def _new_and_matching(self, job: Job) -> Iterator[Json]:
        body = self._whole_body(job)
        project = body.get("project_id") or body.get("tenant_id") or job.cloud.project_id
        for listed in list(self._alike(job, body)):
            if (thing_id := str(listed[self.id_key])) not in job.ctx.data[_PRE_EXISTING]:
                live = self.read_in_full(job, thing_id, listed)
                if live and live.get("project_id", project) == project and self.matches(job, body, live):
                    yield live

    def read_in_full(self, job: Job, thing_id: str, listed: Json) -> Json:
        """For a service whose listings leave things out."""
        return listed

    def find_created(self, ctx: Context) -> Sequence[Candidate]:
        with self.within_retry_budget(ctx) as job:
            job.is_reading = True
            stamped = _PRE_EXISTING not in ctx.data
            if not stamped and ctx.taken_over:
                ctx.data[_SENT] = True
            try:
                found = list(self.bearing_stamp(job) if stamped else self._new_and_matching(job))
            except NoSuchThing:  # what it would be inside of is gone
                return []
            return [
                Candidate(str(one[self.id_key]), job.created_at(one), stamped) for one in found if self.is_there(one)
            ]

    def likeness(self, resource: Resource) -> Json:
        values = self.with_ids(resource, self.job_values(resource))
        parent = self.inside and self.inside[0]
        return {key: one for key, one in values.items() if key == parent or fields.wire_key(key, self.job_schema[key])}
