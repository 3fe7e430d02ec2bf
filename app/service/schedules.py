"""Listing scheduled actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.contract import Action
from app.engine.core import Core
from app.engine.identity import Identity
from app.engine.reading import Reader, StoredResource
from app.planning.secrets import mask
from app.resources.heat.scaling_policy import ScalingPolicy
from app.resources.scalable import ScalableGroup
from app.resources.stoker.scheduled_action import ScheduledAction
from app.service.caller import Caller
from app.service.groups import types_of
from app.store import listings
from app.store.listings import Placed
from app.store.rows import StackRow
from app.template.values import Json

_TARGETS = ("group", "policy")


@dataclass(frozen=True)
class ListedSchedule:
    placed: Placed
    properties: Mapping[str, Json]  # masked, and without the two references, one of which may be a signed URL
    target_kind: str
    target: Placed | None  # None if it is gone, or lies outside what was listed
    last_firing: str | None
    next_firing: float | None


def of_project(core: Core, caller: Caller) -> list[ListedSchedule]:
    return _listed(core, listings.placed_in_project(core.database.reader, caller.project, _types(core)))


def of_stack(core: Core, stack: StackRow) -> list[ListedSchedule]:
    return _listed(core, listings.placed_in_stack(core.database.reader, stack, _types(core)))


def _types(core: Core) -> list[str]:
    return types_of(core, ScheduledAction, ScalingPolicy, ScalableGroup)


def _listed(core: Core, found: Sequence[Placed]) -> list[ListedSchedule]:
    reader = Reader(core)
    built = [(one, StoredResource(reader, Identity.of(one.stack), one.row)) for one in found if one.row.applied]
    targets = {key: one for one, resource in built for key in (resource.physical_id, resource.reference()) if key}
    return [_schedule(one, resource, targets) for one, resource in built if isinstance(resource.kind, ScheduledAction)]


def _schedule(placed: Placed, resource: StoredResource, targets: Mapping[str, Placed]) -> ListedSchedule:
    given, secrets = resource.properties, resource.secrets()
    kind = "group" if given["policy"] is None else "policy"
    stopped = resource.action in (Action.SUSPEND, Action.DELETE)
    return ListedSchedule(
        placed,
        {key: mask(value, secrets) for key, value in given.items() if key not in _TARGETS},
        kind,
        targets.get(given[kind]),
        resource.attributes.get("last_firing"),
        None if stopped else placed.row.scheduled_at,
    )
