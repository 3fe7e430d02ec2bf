"""One resource as it stands, with its secrets masked for everybody."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.contract import Action, Status
from app.engine.read import events
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime
from app.service import redaction
from app.service.stacks import resources
from app.service.stacks.queries import compiled_definition_of
from app.store.queries import listings
from app.store.queries.listings import Page
from app.store.schema.rows import EventRow, ResourceRow, StackRow
from app.template.masking import mask
from app.template.values import Json

_LATEST_EVENTS = 8


@dataclass(frozen=True)
class RecentEvent:
    row: EventRow
    of_another: bool  # a replacement and what it replaces have the same name


@dataclass(frozen=True)
class ResourceDetails:
    row: ResourceRow
    properties: Mapping[str, Json]  # as last applied
    attempted: Mapping[str, Json] | None  # those of an update that is running, or has failed
    attributes: Mapping[str, Json]
    events: Sequence[RecentEvent]


def details(runtime: Runtime, stack: StackRow, name: str, *, redacted: bool = False) -> ResourceDetails:
    resource = Reader(runtime).resource(resources.find(runtime, stack, name))
    attributes = redaction.attributes(resource, resources.all_attributes(resource))
    secrets = redaction.secrets_within(runtime, compiled_definition_of(runtime, stack)) | resource.secrets()

    def shown(properties: Mapping[str, Json]) -> dict[str, Json]:
        if redacted:
            return redaction.values(properties, secrets)
        return {key: mask(value, secrets) for key, value in properties.items()}

    attempt = resource.applied.attempt
    return ResourceDetails(
        redaction.resource_row(resource),
        shown(resource.properties),
        shown(attempt.properties) if attempt else None,
        attributes,
        _recent_events(runtime, stack, resource.row),
    )


def _recent_events(runtime: Runtime, stack: StackRow, row: ResourceRow) -> list[RecentEvent]:
    page, only = Page(_LATEST_EVENTS), {"name": [row.name]}
    found = listings.event_page(runtime.database.reader, stack, 0, only, page, None, encrypted=True)
    return [
        RecentEvent(events.masked(runtime.keyring, event), _is_of_another(event, row))
        for event, _ in found
        if event.physical_id != stack.id
    ]


def _is_of_another(event: EventRow, row: ResourceRow) -> bool:
    deleted = (event.action, event.status) == (Action.DELETE, Status.COMPLETE)
    return deleted or event.physical_id not in (None, row.physical_id)
