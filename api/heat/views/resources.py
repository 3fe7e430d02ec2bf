"""A stack's resources."""

from flask import jsonify
from flask.typing import ResponseReturnValue

from api.context import STACK, addressed_stack, is_reader, project_routes, runtime, urls
from api.heat import schemas
from api.heat.presentation import resources as present
from api.heat.schemas import filters_of
from api.http.schemas import Loaded
from app.service.stacks import resources, signals

routes = project_routes("resources")

RESOURCE = f"{STACK}/resources/<resource_name>"
_FILTERS = {key: key for key in ("id", "name", "type", "status", "action")} | {"physical_resource_id": "physical_id"}


@routes.get(f"{STACK}/resources")
@routes.input(schemas.ResourceListQuery, "query", arg_name="query")
def list_resources(query: Loaded) -> ResponseReturnValue:
    filters, own = filters_of(query, _FILTERS), urls()
    found = resources.list_resources(
        runtime(), addressed_stack(), filters, query["nested_depth"], detail=query["with_detail"], redacted=is_reader()
    )
    return {"resources": [present.resource(own, one) for one in found]}


@routes.get(RESOURCE)
@routes.input(schemas.ResourceShowQuery, "query", arg_name="query")
def show_resource(resource_name: str, query: Loaded) -> ResponseReturnValue:
    found = resources.show(runtime(), addressed_stack(), resource_name, query["with_attr"], redacted=is_reader())
    return {"resource": present.resource(urls(), found)}


@routes.get(f"{RESOURCE}/metadata")
def show_metadata(resource_name: str) -> ResponseReturnValue:
    row = resources.find(runtime(), addressed_stack(), resource_name)
    return {"metadata": resources.metadata(runtime(), row, redacted=is_reader())}


@routes.patch(RESOURCE)
@routes.input(schemas.HealthBody, arg_name="body")
@routes.doc(responses=[200, 409])
def mark_health(resource_name: str, body: Loaded) -> ResponseReturnValue:
    """Mark a resource as unhealthy, so that the next update replaces it, or take the mark off."""
    row = resources.find(runtime(), addressed_stack(), resource_name, or_physical_id=True)
    signals.mark_health(runtime(), row, unhealthy=body["mark_unhealthy"], reason=body["resource_status_reason"])
    return jsonify(None)
