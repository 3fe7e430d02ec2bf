"""Making, saving and applying plans. A saved plan is applied only to the very stack that it was made for."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from app.contract import Document, Status
from app.engine.analysis import plan
from app.engine.features import adopt
from app.engine.model.stack_ref import StackReference
from app.engine.read.stored import Reader
from app.engine.runtime.documents import write
from app.engine.runtime.runtime import Runtime, Transaction
from app.service.caller import Caller
from app.service.errors import Conflict, NotFound
from app.service.plans import renames
from app.service.plans.report import report
from app.service.requests.compose import StackRequest
from app.service.requests.preconditions import (
    refuse_for_a_plan,
    refuse_if_deleted,
    refuse_update,
    refuse_while_busy,
)
from app.service.requests.protection import is_protected
from app.service.requests.template_url import with_fetched_template
from app.service.stacks.commands import Checked, StackCommands
from app.state.documents import PLAN
from app.store.db.connection import Session
from app.store.queries import documents, resources, stacks
from app.store.schema.rows import ResourceRow, StackRow
from app.template.values import Json

MOST_SAVED = 20  # for each stack; the oldest gives way


def for_update(
    stack_commands: StackCommands, caller: Caller, stack: StackRow, request: StackRequest, *, patch: bool, save: bool
) -> dict[str, Json]:
    runtime = stack_commands.runtime
    refuse_for_a_plan(request)
    refuse_update(stack, "Planning for")
    if save:
        refuse_while_busy(stack)
    state = _state_of(runtime, runtime.database.reader, stack) if save else None
    # Consent to destroy data is not saved: whoever applies the plan has to give it.
    request = replace(with_fetched_template(request, runtime.settings), template_url=None, destroy_data=())
    checked = stack_commands.check(caller, StackReference.of(stack), request, stack, patch=patch)
    if request.renames:
        adopt.check_renames(runtime.database.reader, stack.id, request.renames, list(checked.compiled.resources))
    found = report_on(runtime, StackReference.of(stack), stack, checked, request)
    if not save:
        return found
    plan_id = runtime.new_id()
    with stack_commands.locked(stack) as (tx, latest):
        if _state_of(runtime, tx.session, latest) != state:
            raise Conflict(f"Stack {stack.name} changed while it was being planned for. Try again.", "PlanOutdated")
        for old in documents.find(tx.session, stack.project, PLAN, stack.id)[: 1 - MOST_SAVED]:
            documents.remove(tx.session, PLAN, old.id)
        body = {"request": asdict(request), "patch": patch, "state": state, "content": content_of(runtime, checked)}
        write(tx, stack.project, PLAN, plan_id, body | {"report": found, "user": caller.user}, stack.id)
    return found | {"id": plan_id}


def for_deletion(runtime: Runtime, stack: StackRow) -> dict[str, Json]:
    refuse_if_deleted(stack)
    return report(plan.preview_delete(Reader(runtime), StackReference.of(stack)), ())


def saved(runtime: Runtime, stack: StackRow) -> list[tuple[Document, bool]]:
    """Newest first, each with whether the stack has changed since."""
    found = Reader(runtime).documents(stack.project).find(PLAN, stack.id)
    state = _state_of(runtime, runtime.database.reader, stack) if found else None
    return [(plan, plan.body["state"] != state) for plan in reversed(found)]


def show(runtime: Runtime, stack: StackRow, plan_id: str) -> tuple[Document, bool]:
    plan = _find(runtime, stack, plan_id)
    return plan, plan.body["state"] != _state_of(runtime, runtime.database.reader, stack)


def discard(stack_commands: StackCommands, stack: StackRow, plan_id: str) -> None:
    _find(stack_commands.runtime, stack, plan_id)
    with stack_commands.locked(stack) as (tx, _):
        documents.remove(tx.session, PLAN, plan_id)


def apply(
    stack_commands: StackCommands, caller: Caller, stack: StackRow, plan_id: str, destroy_data: Sequence[str] = ()
) -> None:
    """The request is checked again, with the rights of whoever applies it."""
    runtime = stack_commands.runtime
    plan = _find(runtime, stack, plan_id).body

    def only_if_unchanged(tx: Transaction, latest: StackRow, checked: Checked) -> None:
        if _state_of(runtime, tx.session, latest) != plan["state"]:
            raise Conflict(f"Stack {stack.name} has changed since this plan was made. Plan again.", "PlanOutdated")
        require_same_content(runtime, checked, plan["content"])
        documents.remove(tx.session, PLAN, plan_id)

    request = replace(StackRequest(**plan["request"]), destroy_data=destroy_data)
    stack_commands.update(caller, stack, request, patch=plan["patch"], guard=only_if_unchanged)


def require_same_content(runtime: Runtime, checked: Checked, planned: str) -> None:
    if content_of(runtime, checked) != planned:
        what = "The global environment" + (" or the list of zones" if checked.compiled.bundle.zones else "")
        raise Conflict(f"{what} has changed since this plan was made. Plan again.", "PlanOutdated")


def _find(runtime: Runtime, stack: StackRow, plan_id: str) -> Document:
    found = Reader(runtime).documents(stack.project).get(PLAN, plan_id)
    if found is None or found.key != stack.id:
        raise NotFound(f"Stack {stack.name} has no plan {plan_id[:100]}. It may have been applied already.")
    return found


def report_on(
    runtime: Runtime, stack_ref: StackReference, stack: StackRow | None, checked: Checked, request: StackRequest
) -> dict[str, Json]:
    reader, imports = Reader(runtime), adopt.read_imports(request.imports)
    adopt.Examiner(reader, stack_ref, whole=False).require_sound(checked.validated_stack, imports)
    old = reader.compiled(stack.definition_id, stack_ref) if stack else None
    seen = plan.preview_update(reader, stack_ref, checked.compiled, request.renames, imports)
    outputs = plan.output_differences(runtime, stack_ref, old, checked.compiled, seen)
    return {
        "id": None,
        "stack_name": stack_ref.name,
        "stack_was_busy": stack is not None and stack.status == Status.IN_PROGRESS,
        "stack_was_protected": stack is not None and is_protected(reader.session, stack),
        "stack_is_nested": stack_ref.parent_id is not None,
        **report(seen, outputs),
        "suggested_renames": renames.suggested(reader, seen, checked.compiled.id),
    }


def _state_of(runtime: Runtime, session: Session, top: StackRow) -> str:
    """All that planning reads of the stack. A signal or a scaling changes it; a probe that finds nothing does not."""
    tree = [stack for stack in stacks.subtree(session, top) if stack.deleted_at is None]
    rows = resources.of_stacks(session, [stack.id for stack in tree])
    reader = Reader(runtime, session)
    operations = sorted((stack.id, stack.definition_id, stack.action, stack.status, stack.updated_at) for stack in tree)
    states = [
        (row.id, row.current, row.status, row.updated_at, row.revision, row.needs_repair, _steering(reader, row))
        for row in sorted(rows, key=lambda row: row.id)
    ]
    return runtime.keyring.digest(repr((operations, states)))


def _steering(reader: Reader, row: ResourceRow) -> str:
    """What signals change. A schedule's note of its last firing is left out: alone, it changes no plan."""
    resource = reader.resource(row)
    if row.scheduled_at is not None:
        return ""
    return repr([resource.attributes, *map(resource.data.get, ("sizes", "protected", "unwanted", "removed"))])


def content_of(runtime: Runtime, checked: Checked) -> str:
    bundle = checked.compiled.bundle
    content = [bundle.files, bundle.environment, checked.compiled.definition.parameters, *(bundle.zones or ())]
    return runtime.keyring.digest(repr(content))
