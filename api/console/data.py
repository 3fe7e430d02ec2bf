"""Routes for watching a stack. Heat's listings are heavy, and give times in whole seconds."""

from apiflask import Schema
from flask import current_app
from flask.typing import ResponseReturnValue
from marshmallow import fields, validate

from api.context import STACK, addressed_stack, caller, is_reader, project_routes, runtime
from api.http.fields import Flag
from api.http.schemas import Loaded, about
from app.service.inspect import event_search, graph, resource, timeline
from app.service.interface import EventRow
from app.template.values import Json

routes = project_routes("console")


class OperationQuery(Schema):
    operation = fields.Integer(load_default=None, metadata={"description": "Its id. By default, the latest."})


class EventQuery(Schema):
    text = fields.String(load_default="", **about("Part of a path, a status or a reason, in any case."))
    nested = Flag(load_default=True)
    only_failures = Flag(load_default=False)
    before = fields.Integer(load_default=None, validate=validate.Range(0, 2**62), **about("An answer's `older`."))


@routes.get("/console")
def show_session() -> ResponseReturnValue:
    """Say who the caller is, where Flower is, and the time on the database's clock."""
    flower_url, now = current_app.config["FLOWER_URL"] or None, graph.now(runtime())
    return {"user": caller().user, "read_only": caller().read_only, "flower_url": flower_url, "now": now}


@routes.get(f"{STACK}/pulse")
def show_pulse() -> ResponseReturnValue:
    """Show a stack's status and its place in its tree.

    `version` grows whenever anything in the tree changes. Times are seconds since the epoch.
    """
    found = graph.standing(runtime(), addressed_stack())
    stack = found.trail[-1]
    return {
        "version": found.version,
        "now": found.now,
        "status": f"{stack.action}_{stack.status}",
        "reason": stack.reason,
        "description": stack.description or "",
        "protected": bool(found.trail[0].protected),
        "trail": [{"id": one.id, "name": one.name, "resource": one.parent_resource} for one in found.trail],
    }


@routes.get(f"{STACK}/graph")
def show_graph() -> ResponseReturnValue:
    """List a stack's own resources, each with the names of those that it requires."""
    return {"resources": list(map(_node, graph.nodes(runtime(), addressed_stack())))}


def _node(node: graph.Node) -> dict[str, Json]:
    row, nested, reading = node.row, node.nested, node.reading
    return {
        "name": row.name,
        "type": row.type,
        "status": f"{row.action}_{row.status}",
        "updated_at": row.updated_at,
        "requires": node.requires,
        "reading": reading and {"health": reading.health, "detail": reading.detail, "since": reading.since},
        "nested": nested and {"id": nested.id, "name": nested.name, "is_group": bool(nested.is_group)},
    }


@routes.get(f"{STACK}/graph/<resource_name>")
def show_node(resource_name: str) -> ResponseReturnValue:
    """Show a resource's properties, attributes and latest events. Secrets are masked, whoever asks."""
    found = resource.details(runtime(), addressed_stack(), resource_name, redacted=is_reader())
    return {
        "physical_id": found.row.physical_id,
        "reason": found.row.reason,
        "properties": found.properties,
        "attempted_properties": found.attempted,
        "attributes": found.attributes,
        "events": [_event(one.row) | {"of_another": one.of_another} for one in found.events],
    }


@routes.get(f"{STACK}/event-search")
@routes.input(EventQuery, "query", arg_name="query")
def search_events(query: Loaded) -> ResponseReturnValue:
    """Find up to 100 events, newest first. Unless `older` is null, there are more to search."""
    found = event_search.search(runtime(), addressed_stack(), event_search.Search(**query), redacted=is_reader())
    return {"events": list(map(_match, found.matches)), "searched": found.searched, "older": found.older}


def _match(match: event_search.Match) -> dict[str, Json]:
    holder = {"id": match.row.stack_id, "name": match.stack_name}
    name = None if match.is_about_stack else match.row.name
    return _event(match.row) | {"path": match.path, "stack": holder, "resource": name}


def _event(row: EventRow) -> dict[str, Json]:
    return {"id": row.number, "at": row.at, "status": f"{row.action}_{row.status}", "reason": row.reason}


@routes.get(f"{STACK}/timeline")
@routes.input(OperationQuery, "query", arg_name="query")
def show_timeline(query: Loaded) -> ResponseReturnValue:
    """Show when each resource of an operation began and ended, at any depth, and which are on its critical path.

    `started_at` is in seconds since the epoch, and other times are seconds after it.
    """
    found = timeline.of_operation(runtime(), addressed_stack(), query["operation"])
    if found is None:
        return {"operations": [], "operation": None, "spans": []}
    began = found.began
    return {
        "operations": [{"id": one.number, "action": one.action, "started_at": one.at} for one in found.operations],
        "operation": {
            "id": began.number,
            "status": f"{began.action}_{found.status}",
            "started_at": began.at,
            "seconds": round(found.end - began.at, 3),
        },
        "spans": [
            {
                "path": "/".join(span.path),
                "type": span.type,
                "status": f"{span.action}_{span.status}",
                "start": round(span.start - began.at, 3),
                "end": round(span.end - began.at, 3),
                "critical": span in found.critical,
            }
            for span in found.spans
        ],
    }
