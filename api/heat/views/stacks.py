"""Stacks: finding, reading, and starting operations."""

from functools import partial
from urllib.parse import quote, urlencode

from flask import jsonify, request
from flask.typing import ResponseReturnValue

from api.context import STACK, addressed_stack, caller, is_reader, project_routes, runtime, stack_commands, urls
from api.heat import schemas
from api.heat.presentation import stacks as present
from api.heat.schemas import filters_of, page_of
from api.http.responses import ACCEPTED, Urls, link
from api.http.schemas import Loaded, NewStackBody, StackBody, stack_request
from app.contract import Action
from app.service.interface import StackQuery, StackRow
from app.service.stacks import queries
from app.template.values import Json

routes = project_routes("stacks")

_SORTABLE = {
    "stack_name": "name",
    "stack_status": "status",
    "creation_time": "created_at",
    "updated_time": "updated_at",
}
_FILTERS = {key: key for key in ("id", "name", "status", "action")}
_FILTERS |= {"tenant": "project", "username": "owner", "owner_id": "parent_id"}
# Heat also takes the keys of its own answer.
_FILTERS |= {f"stack_{key}": key for key in ("name", "status", "action", "owner")} | {"parent": "parent_id"}
_TAG_FILTERS = ("tags", "tags_any", "not_tags", "not_tags_any")


@routes.get("/stacks")
@routes.get("/stacks/detail")
@routes.input(schemas.StackListQuery, "query", arg_name="query")
def list_stacks(query: Loaded) -> ResponseReturnValue:
    tags = {key: query[key] for key in _TAG_FILTERS if key in query}
    wanted = StackQuery(filters_of(query, _FILTERS), deleted=query["show_deleted"], nested=query["show_nested"], **tags)
    page, everyones, own = page_of(query, _SORTABLE), query["global_tenant"], urls()
    rows = queries.list_stacks(runtime(), caller(), wanted, page, all_projects=everyones)
    shown = _in_detail if request.path.rstrip("/").endswith("/detail") else partial(present.summary, own)
    listed = [shown(row) | ({"project": row.project} if everyones else {}) for row in rows]
    body: dict[str, Json] = {"stacks": listed}
    if rows and len(rows) == page.limit:
        body["links"] = [link("next", _next_page(own, rows[-1]))]
    if query["with_count"]:
        body["count"] = queries.count_stacks(runtime(), caller(), wanted, all_projects=everyones)
    return body


def _in_detail(stack: StackRow) -> dict[str, Json]:
    parameters = queries.parameters(runtime(), stack, redacted=is_reader())
    return present.detail(urls(), stack, parameters, disable_rollback=queries.rollback_disabled(runtime(), stack))


def _next_page(own: Urls, last: StackRow) -> str:
    kept = [(key, value) for key, value in request.args.items(multi=True) if key != "marker"]
    return f"{own.base}/stacks?{urlencode([*kept, ('marker', last.id)])}"


@routes.post("/stacks")
@routes.input(NewStackBody, arg_name="body")
@routes.doc(responses=[201, 409])
def create_stack(body: Loaded) -> ResponseReturnValue:
    stack = stack_commands().create(caller(), body["stack_name"], stack_request(body))
    return {"stack": present.identity(urls(), stack)}, 201, {"Location": urls().stack(stack.name, stack.id)}


_ANY_METHOD = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_PARTS = "<any(resources, events, template, actions, environment, files, export, abandon, snapshots):part>"


@routes.route("/stacks/<reference>", methods=_ANY_METHOD)
@routes.route("/stacks/<stack_arn:reference>", methods=_ANY_METHOD)
@routes.route(f"/stacks/<reference>/{_PARTS}", methods=_ANY_METHOD)
@routes.route("/stacks/<stack_arn:reference>/<path:part>", methods=_ANY_METHOD)
@routes.doc(responses=[302])
def find_stack(reference: str, part: str | None = None) -> ResponseReturnValue:
    """Find a stack by its name, id or ARN.

    The answer is a 302 to the stack's own address, whatever the method. Any path may follow an ARN.
    """
    stack = queries.find(runtime(), caller(), reference)
    query = quote(request.query_string, safe="%&=+,:/@")
    location = urls().stack(stack.name, stack.id) + (f"/{quote(part)}" if part else "") + (f"?{query}" if query else "")
    found = {"code": "302 Found", "title": "Found", "message": f"The stack is at {location}"}
    return found, 302, {"Location": location}


@routes.get(STACK)
@routes.input(schemas.StackShowQuery, "query", arg_name="query")
def show_stack(query: Loaded) -> ResponseReturnValue:
    body = _in_detail(stack := addressed_stack())
    if query["resolve_outputs"] and (outputs := queries.outputs(runtime(), stack, redacted=is_reader())) is not None:
        body["outputs"] = [present.output(one, mark_secret=query["mark_secrets"]) for one in outputs]
    return {"stack": body}


@routes.route(STACK, methods=["PUT", "PATCH"])
@routes.input(StackBody, arg_name="body")
@routes.doc(responses=[202, 409])
def update_stack(body: Loaded) -> ResponseReturnValue:
    """Update a stack.

    PUT replaces the whole request; PATCH keeps what it does not name.
    """
    stack_commands().update(caller(), addressed_stack(), stack_request(body), patch=request.method == "PATCH")
    return ACCEPTED, 202


@routes.delete(STACK)
@routes.input(schemas.DeleteQuery, "query", arg_name="query")
@routes.doc(responses=[204, 409])
def delete_stack(query: Loaded) -> ResponseReturnValue:
    stack_commands().delete(addressed_stack(), query["retain"], caller())
    return "", 204


@routes.post(f"{STACK}/actions")
@routes.input(schemas.ActionBody, arg_name="body")
@routes.doc(responses=[200, 409])
def act_on_stack(body: Loaded) -> ResponseReturnValue:
    [action] = body
    if action.startswith("cancel_"):
        stack_commands().cancel(addressed_stack(), rollback=action == "cancel_update")
    else:
        stack_commands().act(addressed_stack(), Action(action.upper()), caller())
    return jsonify(None)


@routes.get(f"{STACK}/template")
def show_template() -> ResponseReturnValue:
    return jsonify(queries.template(runtime(), addressed_stack(), redacted=is_reader()))


@routes.get(f"{STACK}/environment")
def show_environment() -> ResponseReturnValue:
    return queries.environment(stack_commands(), addressed_stack(), redacted=is_reader())


@routes.get(f"{STACK}/files")
def show_files() -> ResponseReturnValue:
    return jsonify(queries.files(stack_commands(), addressed_stack(), redacted=is_reader()))


@routes.get(f"{STACK}/outputs")
def list_outputs() -> ResponseReturnValue:
    return {"outputs": [present.output_summary(one) for one in queries.declared_outputs(runtime(), addressed_stack())]}


@routes.get(f"{STACK}/outputs/<path:key>")
def show_output(key: str) -> ResponseReturnValue:
    return {"output": present.output(queries.output(runtime(), addressed_stack(), key, redacted=is_reader()))}
