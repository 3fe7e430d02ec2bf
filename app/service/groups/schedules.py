"""Listing scheduled actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from app.contract import Action
from app.engine.model.stack_ref import StackReference
from app.engine.read.stored import Reader, StoredResource
from app.engine.runtime.runtime import Runtime
from app.resources.groups.scalable import ScalableGroup
from app.resources.groups.types.scaling_policy import ScalingPolicy
from app.resources.groups.types.scheduled_action import Outcome, ScheduledAction, last_outcome
from app.service.caller import Caller
from app.service.groups.groups import secrets_of
from app.store.queries import listings
from app.store.queries.listings import Placed
from app.store.schema.rows import StackRow
from app.template.masking import mask, mask_text
from app.template.values import Json

_TARGETS = ("group", "policy")


@dataclass(frozen=True)
class Target:
    kind: str
    placed: Placed | None  # None if it is gone, or lies outside what was listed


@dataclass(frozen=True)
class ListedSchedule:
    placed: Placed
    status: str
    properties: Mapping[str, Json]  # masked, and without the two references, one of which may be a signed URL
    target: Target
    last_firing: str | None
    last_outcome: Outcome | None
    next_firing: float | None


def of_project(runtime: Runtime, caller: Caller) -> list[ListedSchedule]:
    return _listed(runtime, listings.placed_in_project(runtime.database.reader, caller.project, _types(runtime)))


def of_stack(runtime: Runtime, stack: StackRow) -> list[ListedSchedule]:
    return _listed(runtime, listings.placed_in_stack(runtime.database.reader, stack, _types(runtime)))


def _types(runtime: Runtime) -> list[str]:
    return runtime.catalog.names_of(ScheduledAction, ScalingPolicy, ScalableGroup)


def _listed(runtime: Runtime, found: Sequence[Placed]) -> list[ListedSchedule]:
    reader = Reader(runtime)
    built = [(one, StoredResource(reader, StackReference.of(one.stack), one.row)) for one in found if one.row.applied]
    targets = {key: one for one, resource in built for key in (resource.physical_id, resource.reference()) if key}
    return [
        _schedule(one, resource, targets)
        for one, resource in built
        if isinstance(resource.resource_type, ScheduledAction)
    ]


def _schedule(placed: Placed, resource: StoredResource, targets: Mapping[str, Placed]) -> ListedSchedule:
    given, secrets = resource.properties, resource.secrets()
    kind = "group" if given["policy"] is None else "policy"
    stopped = resource.action in (Action.SUSPEND, Action.DELETE)
    outcome = last_outcome(resource)
    # Its text can name the group's bounds.
    group_secrets = secrets_of(resource) if outcome else frozenset()
    return ListedSchedule(
        placed,
        f"{placed.row.action}_{placed.row.status}",
        {key: mask(value, secrets) for key, value in given.items() if key not in _TARGETS},
        Target(kind, targets.get(given[kind])),
        resource.attributes.get("last_firing"),
        outcome and replace(outcome, detail=mask_text(outcome.detail, secrets | group_secrets)),
        None if stopped else placed.row.scheduled_at,
    )
