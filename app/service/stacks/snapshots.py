"""Snapshots: a stack's export and its definition, kept so that it can go back to them."""

from collections.abc import Sequence

from app.contract import Action, Document, Status
from app.engine.features import export
from app.engine.model.stack_ref import StackReference
from app.engine.operations import lifecycle
from app.engine.operations.lifecycle import OperationOptions
from app.engine.read.stored import Reader
from app.engine.runtime.documents import write
from app.engine.runtime.runtime import Runtime
from app.service.errors import BadRequest, NotFound, NotSupported
from app.service.requests.preconditions import refuse_if_nested, refuse_update, refuse_while_busy
from app.service.requests.protection import UpdateGuard
from app.service.stacks.commands import StackCommands
from app.state.documents import SNAPSHOT
from app.state.payloads import Snapshot
from app.store.queries import documents, pruning
from app.store.schema.rows import StackRow
from app.template.values import Json

MOST_SNAPSHOTS = 1000


def take(stack_commands: StackCommands, stack: StackRow, name: str | None) -> Document:
    snapshot_id = stack_commands.runtime.new_id()
    with stack_commands.locked(stack) as (tx, latest):
        refuse_while_busy(latest)
        refuse_if_nested(latest, "A snapshot of a nested stack is not supported: take one of its root.")
        refuse_update(latest, "Taking a snapshot of")
        if len(documents.find(tx.session, stack.project, SNAPSHOT, stack.id)) >= MOST_SNAPSHOTS:
            raise BadRequest(f"A stack can have at most {MOST_SNAPSHOTS} snapshots.", "RequestLimitExceeded")
        body: dict[str, Json] = {
            "name": name,
            "status": Status.IN_PROGRESS,
            "status_reason": None,
            "definition_id": latest.definition_id,
        }
        body["data"] = export.export(Reader(tx.runtime, tx.session), latest)
        write(tx, stack.project, SNAPSHOT, snapshot_id, body, stack.id)
        pruning.pin(tx.session, SNAPSHOT, snapshot_id, latest.definition_id)
        lifecycle.act(tx, latest, Snapshot(), OperationOptions(latest.timeout_mins))
    return get(stack_commands.runtime, stack, snapshot_id)


def of_stack(runtime: Runtime, stack: StackRow) -> list[Document]:
    return Reader(runtime).documents(stack.project).find(SNAPSHOT, stack.id)


def get(runtime: Runtime, stack: StackRow, snapshot_id: str) -> Document:
    found = Reader(runtime).documents(stack.project).get(SNAPSHOT, snapshot_id)
    if found is None or found.key != stack.id:
        raise NotFound(f"Snapshot with id {snapshot_id} not found", "NotFound")
    return found


def delete(stack_commands: StackCommands, stack: StackRow, snapshot_id: str) -> None:
    if get(stack_commands.runtime, stack, snapshot_id).body["status"] == Status.IN_PROGRESS:
        raise NotSupported("Deleting in-progress snapshot is not supported.")
    with stack_commands.locked(stack) as (tx, _):
        documents.remove(tx.session, SNAPSHOT, snapshot_id)


def restore(stack_commands: StackCommands, stack: StackRow, snapshot_id: str, destroy_data: Sequence[str] = ()) -> None:
    """An update to the whole definition that the stack had then."""
    body = get(stack_commands.runtime, stack, snapshot_id).body
    if body["status"] != Status.COMPLETE:
        raise NotSupported(f"Restoring a snapshot that is {body['status']} is not supported.")
    compiled = Reader(stack_commands.runtime).compiled(body["definition_id"], StackReference.of(stack))
    protection = UpdateGuard(stack_commands.runtime, destroy_data, restoring=True)
    protection.prepare(stack, compiled)
    with stack_commands.locked(stack) as (tx, latest):
        refuse_update(latest, "Restoring")
        protection.enforce(tx, latest, compiled)
        lifecycle.update(tx, latest, compiled, OperationOptions.of(compiled), Action.RESTORE)
