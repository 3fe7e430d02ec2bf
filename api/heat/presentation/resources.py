"""Resources and their events."""

from api.http.responses import Urls, link, timestamp
from app.service.interface import StackRow
from app.service.stacks.events import Event
from app.service.stacks.resources import Listed
from app.template.values import Json


def resource(urls: Urls, listed: Listed) -> dict[str, Json]:
    row, stack = listed.row, listed.stack
    links = [
        link("self", urls.resource(stack.name, stack.id, row.name)),
        link("stack", urls.stack(stack.name, stack.id)),
    ]
    if listed.nested:
        links.append(link("nested", urls.stack(listed.nested.name, listed.nested.id)))
    body: dict[str, Json] = {
        "resource_name": row.name,
        "logical_resource_id": row.name,
        "physical_resource_id": row.physical_id or "",
        "resource_type": row.type,
        "resource_status": f"{listed.action}_{row.status}",
        "resource_status_reason": row.reason,
        "creation_time": timestamp(row.created_at),
        "updated_time": timestamp(row.updated_at),
        "required_by": list(listed.required_by),
        "links": links,
    }
    if stack.parent_resource is not None:
        body["parent_resource"] = stack.parent_resource
    if listed.attributes is not None:
        body |= {"description": listed.description or "", "attributes": listed.attributes}
    return body


def event(urls: Urls, found: Event, top: StackRow | None = None) -> dict[str, Json]:
    """`top` is the stack that was asked for its nested stacks' events."""
    row, event_id = found.row, found.id
    about = urls.resource(found.stack_name, row.stack_id, row.name)
    links = [
        link("self", f"{about}/events/{event_id}"),
        link("resource", about),
        link("stack", urls.stack(found.stack_name, row.stack_id)),
    ]
    if top:
        links.append(link("root_stack", urls.stack(top.name, top.id)))
    return {
        "id": event_id,
        "event_time": timestamp(row.at),
        "resource_name": row.name,
        "logical_resource_id": row.name,
        "physical_resource_id": row.physical_id or "",
        "resource_status": f"{row.action}_{row.status}",
        "resource_status_reason": row.reason,
        "links": links,
    }
