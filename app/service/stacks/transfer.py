"""Export, abandon and the check of an adopt: the requests that carry a whole stack, secrets included."""

from app.contract import Action
from app.engine.features import adopt
from app.engine.features import export as exporting
from app.engine.operations import lifecycle
from app.engine.operations.abandon import abandon_stack
from app.engine.read.stored import Reader
from app.engine.runtime.documents import write
from app.service.caller import Caller
from app.service.errors import BadRequest, Forbidden, NotFound
from app.service.requests.compose import StackRequest, with_export
from app.service.requests.preconditions import refuse_for_a_new_stack, refuse_while_busy
from app.service.requests.protection import refuse_if_protected
from app.service.stacks.commands import StackCommands
from app.store.schema.rows import StackRow
from app.template.values import Json

ABANDONED = "abandoned stack"


def may_see_secrets(caller: Caller, stack: StackRow) -> bool:
    return not caller.read_only and (caller.admin or caller.user == stack.owner)


def export(stack_commands: StackCommands, caller: Caller, stack: StackRow, *, abandon: bool = False) -> Json:
    """An abandoned stack's document is kept, so that a client that lost the answer can ask again."""
    if not may_see_secrets(caller, stack):
        raise Forbidden("Only the stack's owner or an administrator may export it, because that reveals its secrets.")
    runtime = stack_commands.runtime
    with runtime.transaction(stack.root_id, durable=True) as tx:
        stack, reader = tx.stack(stack.id), Reader(runtime, tx.session)
        if stack.deleted_at is not None:
            kept = Reader(tx.runtime, tx.session).documents(stack.project).get(ABANDONED, stack.id)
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
        abandon_stack(tx, stack, f"Stack abandoned, and exported with its secrets, by {caller.user}")
        lifecycle.flag_for_repair(tx, stack)
        return document


def last_abandoned(stack_commands: StackCommands, caller: Caller, name: str) -> str | None:
    """The id of the stack of this name that was abandoned last."""
    runtime = stack_commands.runtime
    found = Reader(runtime).documents(caller.project).find(ABANDONED, name)
    return found[-1].id if found else None


def check_adoption(stack_commands: StackCommands, caller: Caller, name: str, request: StackRequest) -> None:
    if not request.adopt_stack_data:
        raise BadRequest("There is no `adopt_stack_data` to check.")
    stack_ref = stack_commands.new_stack_ref(caller, name)
    refuse_for_a_new_stack(request)
    request, exported = with_export(request)
    adoptions = adopt.read_export(exported.get("resources") or {}) | adopt.read_imports(request.imports)
    checked = stack_commands.check(caller, stack_ref, request)
    examiner = adopt.Examiner(Reader(stack_commands.runtime), stack_ref, whole=True)
    examiner.require_sound(checked.validated_stack, adoptions)
