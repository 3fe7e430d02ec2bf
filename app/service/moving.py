"""Export, abandon and snapshots: the requests that hand out a whole stack, secrets included."""

from app.contract import Action, Document, Status
from app.engine import adopting, exporting, operations
from app.engine.identity import Identity
from app.engine.operations import SNAPSHOT, Terms
from app.engine.project_documents import ProjectDocuments, write
from app.engine.reading import Reader
from app.service.caller import Caller
from app.service.errors import BadRequest, Forbidden, NotFound
from app.service.lifecycle import Lifecycle, refuse_if_protected, refuse_update, refuse_while_busy
from app.service.requests import StackRequest, with_export
from app.store import documents, pruning
from app.store.rows import StackRow
from app.template.diagnostics import TemplateError
from app.template.values import Json

ABANDONED = "abandoned stack"
MOST_SNAPSHOTS = 1000


def may_see_secrets(caller: Caller, stack: StackRow) -> bool:
    return not caller.read_only and (caller.admin or caller.user == stack.owner)


def export(lifecycle: Lifecycle, caller: Caller, stack: StackRow, *, abandon: bool = False) -> Json:
    """An abandoned stack's document is kept, so that a client that lost the answer can ask again."""
    if not may_see_secrets(caller, stack):
        raise Forbidden("Only the stack's owner or an administrator may export it, because that reveals its secrets.")
    core = lifecycle.core
    with core.transaction(stack.root_id, durable=True) as tx:
        stack, reader = tx.stack(stack.id), Reader(core, tx.session)
        if stack.deleted_at is not None:
            kept = ProjectDocuments(tx.session, core.vault, stack.project).get(ABANDONED, stack.id)
            if kept is None:
                raise NotFound(f"The Stack ({stack.name}) could not be found.")
            tx.stack_event(stack, f"The abandoned stack's export, with its secrets, was fetched by {caller.user}")
            return kept.body
        if abandon:
            refuse_if_protected(tx, stack)
        if abandon and stack.action != Action.DELETE:
            refuse_while_busy(stack)
        document = exporting.export(reader, stack)
        if not abandon:
            tx.stack_event(stack, f"Stack exported, with its secrets, by {caller.user}")
            return document
        if strays := exporting.strays(reader, stack):
            document["replaced_resources"] = strays
        write(tx, stack.project, ABANDONED, stack.id, document, stack.name)
        exporting.abandon(tx, stack, f"Stack abandoned, and exported with its secrets, by {caller.user}")
        operations.flag_for_repair(tx, stack)
        return document


def last_abandoned(lifecycle: Lifecycle, caller: Caller, name: str) -> str | None:
    """The id of the stack of this name that was abandoned last."""
    core = lifecycle.core
    found = ProjectDocuments(core.database.reader, core.vault, caller.project).find(ABANDONED, name)
    return found[-1].id if found else None


def check_adoption(lifecycle: Lifecycle, caller: Caller, name: str, request: StackRequest) -> None:
    if not request.adopt_stack_data:
        raise BadRequest("There is no `adopt_stack_data` to check.")
    identity = lifecycle.new_identity(caller, name)
    request, exported = with_export(request)
    adoptions = adopting.read_export(exported.get("resources") or {})
    checked = lifecycle.check(caller, identity, request)
    examiner = adopting.Examiner(Reader(lifecycle.core), identity, whole=True)
    if problems := list(examiner.problems(checked.sketch, adoptions)):
        raise TemplateError(*problems)


def take_snapshot(lifecycle: Lifecycle, stack: StackRow, name: str | None) -> Document:
    snapshot_id = lifecycle.core.new_id()
    with lifecycle.locked(stack) as (tx, latest):
        refuse_while_busy(latest)
        _refuse_nested(latest)
        refuse_update(latest, "Taking a snapshot of")
        if len(documents.find(tx.session, stack.project, SNAPSHOT, stack.id)) >= MOST_SNAPSHOTS:
            raise BadRequest(f"A stack can have at most {MOST_SNAPSHOTS} snapshots.", "RequestLimitExceeded")
        body: dict[str, Json] = {
            "name": name,
            "status": Status.IN_PROGRESS,
            "status_reason": None,
            "definition_id": latest.definition_id,
        }
        body["data"] = exporting.export(Reader(tx.core, tx.session), latest)
        write(tx, stack.project, SNAPSHOT, snapshot_id, body, stack.id)
        pruning.pin(tx.session, SNAPSHOT, snapshot_id, latest.definition_id)
        operations.act(tx, latest, Action.SNAPSHOT, Terms(latest.timeout_mins))
    return snapshot(lifecycle, stack, snapshot_id)


def snapshots(lifecycle: Lifecycle, stack: StackRow) -> list[Document]:
    core = lifecycle.core
    return ProjectDocuments(core.database.reader, core.vault, stack.project).find(SNAPSHOT, stack.id)


def snapshot(lifecycle: Lifecycle, stack: StackRow, snapshot_id: str) -> Document:
    core = lifecycle.core
    found = ProjectDocuments(core.database.reader, core.vault, stack.project).get(SNAPSHOT, snapshot_id)
    if found is None or found.key != stack.id:
        raise NotFound(f"Snapshot with id {snapshot_id} not found", "NotFound")
    return found


def delete_snapshot(lifecycle: Lifecycle, stack: StackRow, snapshot_id: str) -> None:
    if snapshot(lifecycle, stack, snapshot_id).body["status"] == Status.IN_PROGRESS:
        raise BadRequest("Deleting in-progress snapshot is not supported.", "NotSupported")
    with lifecycle.locked(stack) as (tx, _):
        documents.remove(tx.session, SNAPSHOT, snapshot_id)


def restore(lifecycle: Lifecycle, stack: StackRow, snapshot_id: str) -> None:
    """An update to the whole definition that the stack had then."""
    body = snapshot(lifecycle, stack, snapshot_id).body
    if body["status"] != Status.COMPLETE:
        raise BadRequest(f"Restoring a snapshot that is {body['status']} is not supported.", "NotSupported")
    blueprint = Reader(lifecycle.core).blueprint(body["definition_id"], Identity.of(stack))
    with lifecycle.locked(stack) as (tx, latest):
        refuse_update(latest, "Restoring")
        operations.update(tx, latest, blueprint, Terms.of(blueprint), Action.RESTORE)


def _refuse_nested(stack: StackRow) -> None:
    if stack.parent_id is not None:
        raise BadRequest("A snapshot of a nested stack is not supported: take one of its root.", "NotSupported")
