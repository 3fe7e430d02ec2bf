"""Export, abandon and snapshots."""

from flask import jsonify
from flask.typing import ResponseReturnValue

from api.context import STACK, addressed_stack, caller, project_routes, runtime, stack_commands, urls
from api.heat import schemas
from api.http.responses import ACCEPTED, timestamp
from api.http.schemas import DestroyDataBody, Loaded, NewStackBody, destroy_data, stack_request
from app.contract import Document
from app.service.errors import NotFound
from app.service.interface import StackRow
from app.service.stacks import queries, snapshots, transfer
from app.template.values import Json

routes = project_routes("moving")
SNAPSHOT = f"{STACK}/snapshots/<snapshot_id>"


@routes.get(f"{STACK}/export")
def export_stack() -> ResponseReturnValue:
    """Export a stack, secrets included. It also answers for a stack that was abandoned."""
    return jsonify(transfer.export(stack_commands(), caller(), addressed_stack()))


@routes.delete(f"{STACK}/abandon")
@routes.doc(responses=[200, 409])
def abandon_stack() -> ResponseReturnValue:
    """Forget a stack and leave its resources as they are. Asking again gives the same document."""
    return jsonify(transfer.export(stack_commands(), caller(), addressed_stack(), abandon=True))


@routes.get("/abandoned/<name>")
@routes.doc(responses=[302])
def find_abandoned(name: str) -> ResponseReturnValue:
    """Find the export of the stack of this name that was abandoned last. Stoker's addition."""
    if (stack_id := transfer.last_abandoned(stack_commands(), caller(), name)) is None:
        raise NotFound(f"No stack named {name} was abandoned.")
    stack = queries.get(runtime(), caller(), name, stack_id)
    return {}, 302, {"Location": f"{urls().stack(stack.name, stack.id)}/export"}


@routes.post("/adoptions/check")
@routes.input(NewStackBody, arg_name="body")
@routes.doc(responses=[204])
def check_adoption(body: Loaded) -> ResponseReturnValue:
    """Refuse `adopt_stack_data` as an adopt would, and adopt nothing. Stoker's addition."""
    transfer.check_adoption(stack_commands(), caller(), body["stack_name"], stack_request(body))
    return "", 204


@routes.post(f"{STACK}/snapshots")
@routes.input(schemas.SnapshotBody, arg_name="body")
@routes.doc(responses=[200, 409])
def take_snapshot(body: Loaded) -> ResponseReturnValue:
    stack = addressed_stack()
    return _presented(stack, snapshots.take(stack_commands(), stack, body.get("name")))


@routes.get(f"{STACK}/snapshots")
def list_snapshots() -> ResponseReturnValue:
    stack = addressed_stack()
    return {"snapshots": [_presented(stack, one) for one in snapshots.of_stack(runtime(), stack)]}


@routes.get(SNAPSHOT)
def show_snapshot(snapshot_id: str) -> ResponseReturnValue:
    stack = addressed_stack()
    return {"snapshot": _presented(stack, snapshots.get(runtime(), stack, snapshot_id))}


@routes.delete(SNAPSHOT)
@routes.doc(responses=[204])
def delete_snapshot(snapshot_id: str) -> ResponseReturnValue:
    snapshots.delete(stack_commands(), addressed_stack(), snapshot_id)
    return "", 204


@routes.post(f"{SNAPSHOT}/restore")
@routes.input(DestroyDataBody, arg_name="body")
@routes.doc(responses=[202, 409])
def restore_snapshot(snapshot_id: str, body: Loaded) -> ResponseReturnValue:
    snapshots.restore(stack_commands(), addressed_stack(), snapshot_id, destroy_data(body))
    return ACCEPTED, 202


def _presented(stack: StackRow, snapshot: Document) -> dict[str, Json]:
    shown = {key: snapshot.body[key] for key in ("name", "status", "status_reason")}
    data = snapshot.body["data"] if transfer.may_see_secrets(caller(), stack) else None
    created = timestamp(snapshot.created_at)
    return {"id": snapshot.id, "action": "CREATE", **shown, "data": data, "creation_time": created}
