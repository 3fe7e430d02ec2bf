"""A stack's history."""

from flask.typing import ResponseReturnValue

from api.context import STACK, addressed_stack, is_reader, project_routes, runtime, urls
from api.heat import schemas
from api.heat.presentation import resources as present
from api.heat.schemas import filters_of, page_of
from api.heat.views.resources import RESOURCE
from api.http.schemas import Loaded
from app.service.stacks import events

routes = project_routes("events")

_SORTABLE = {"event_time": "number", "resource_type": "type"}
_FILTERS = {f"resource_{column}": column for column in ("name", "type", "action", "status")}


@routes.get(f"{STACK}/events")
@routes.input(schemas.EventListQuery, "query", arg_name="query")
def list_events(query: Loaded) -> ResponseReturnValue:
    stack, depth, own = addressed_stack(), query["nested_depth"], urls()
    found = events.list_events(
        runtime(), stack, page_of(query, _SORTABLE), filters_of(query, _FILTERS), depth, redacted=is_reader()
    )
    return {"events": [present.event(own, one, stack if depth else None) for one in found]}


@routes.get(f"{RESOURCE}/events")
@routes.input(schemas.EventListQuery, "query", arg_name="query")
def list_resource_events(resource_name: str, query: Loaded) -> ResponseReturnValue:
    page, filters, own = page_of(query, _SORTABLE), filters_of(query, _FILTERS), urls()
    found = events.of_resource(
        runtime(), addressed_stack(), resource_name, page, filters, query["nested_depth"], redacted=is_reader()
    )
    return {"events": [present.event(own, one) for one in found]}


@routes.get(f"{RESOURCE}/events/<event_id>")
def show_event(resource_name: str, event_id: str) -> ResponseReturnValue:
    found, properties = events.show(runtime(), addressed_stack(), resource_name, event_id, redacted=is_reader())
    return {
        "event": present.event(urls(), found) | {"resource_type": found.row.type, "resource_properties": properties}
    }
