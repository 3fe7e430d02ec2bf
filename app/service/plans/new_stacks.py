"""The plan of a create. It has no stack to belong to, so a saved one belongs to its project."""

from dataclasses import asdict, replace

from app.contract import Document
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction
from app.service.caller import Caller
from app.service.errors import Conflict, NotFound
from app.service.plans import plans
from app.service.requests.compose import StackRequest
from app.service.requests.preconditions import refuse_for_a_new_stack, refuse_for_a_plan
from app.service.requests.template_url import with_fetched_template
from app.service.stacks.commands import Checked, StackCommands
from app.state.documents import PLAN
from app.store.db.connection import Session
from app.store.queries import documents, stacks
from app.store.queries.documents import DocumentRow
from app.store.schema.rows import StackRow
from app.template.values import Json

MOST_SAVED = 50  # for each project; the oldest gives way
_KEY = "new stack"


def plan(
    stack_commands: StackCommands, caller: Caller, name: str, request: StackRequest, *, save: bool
) -> dict[str, Json]:
    runtime = stack_commands.runtime
    refuse_for_a_plan(request)
    refuse_for_a_new_stack(request)
    stack_ref = stack_commands.new_stack_ref(caller, name)
    if stacks.by_name(runtime.database.reader, caller.project, name):
        raise Conflict(f"The Stack ({name}) already exists.", "StackExists")
    request = replace(with_fetched_template(request, runtime.settings), template_url=None)
    checked = stack_commands.check(caller, stack_ref, request)
    found = plans.report_on(runtime, stack_ref, None, checked, request)
    if not save:
        return found
    plan_id = runtime.new_id()
    body = {"request": asdict(request), "stack_id": stack_ref.id, "content": plans.content_of(runtime, checked)}
    encrypted = runtime.keyring.encrypt(body | {"report": found, "user": caller.user})
    with runtime.database.transaction(durable=True) as session:
        for old in documents.find(session, caller.project, PLAN, _KEY)[: 1 - MOST_SAVED]:
            documents.remove(session, PLAN, old.id)
        documents.put(session, DocumentRow(PLAN, plan_id, caller.project, _KEY, encrypted, None, session.now()))
    return found | {"id": plan_id}


def saved(runtime: Runtime, caller: Caller, name: str | None) -> list[tuple[Document, bool]]:
    """Newest first, each with whether a stack has taken its name since."""
    found = Reader(runtime).documents(caller.project).find(PLAN, _KEY)
    return [(one, _is_outdated(runtime, caller, one)) for one in reversed(found) if name in (None, _name_in(one))]


def show(runtime: Runtime, caller: Caller, plan_id: str) -> tuple[Document, bool]:
    found = _find(runtime, runtime.database.reader, caller, plan_id)
    return found, _is_outdated(runtime, caller, found)


def discard(runtime: Runtime, caller: Caller, plan_id: str) -> None:
    with runtime.database.transaction(durable=True) as session:
        documents.remove(session, PLAN, _find(runtime, session, caller, plan_id).id)


def apply(stack_commands: StackCommands, caller: Caller, plan_id: str) -> StackRow:
    """The stack gets the id that it was planned with, since the plan may show values that were made from that."""
    runtime = stack_commands.runtime
    found, outdated = show(runtime, caller, plan_id)
    if outdated:
        raise Conflict(
            f"Stack {_name_in(found)} has been created since this plan was made. Plan again.", "PlanOutdated"
        )

    def only_if_unchanged(tx: Transaction, _: StackRow, checked: Checked) -> None:
        plans.require_same_content(runtime, checked, found.body["content"])
        documents.remove(tx.session, PLAN, _find(runtime, tx.session, caller, plan_id).id)

    request = StackRequest(**found.body["request"])
    return stack_commands.create(
        caller, _name_in(found), request, stack_id=found.body["stack_id"], guard=only_if_unchanged
    )


def _find(runtime: Runtime, session: Session, caller: Caller, plan_id: str) -> Document:
    found = Reader(runtime, session).documents(caller.project).get(PLAN, plan_id)
    if found is None or found.key != _KEY:
        raise NotFound(f"There is no plan {plan_id[:100]} for a new stack. It may have been applied already.")
    return found


def _name_in(saved_plan: Document) -> str:
    return str(saved_plan.body["report"]["stack_name"])


def _is_outdated(runtime: Runtime, caller: Caller, saved_plan: Document) -> bool:
    return bool(stacks.by_name(runtime.database.reader, caller.project, _name_in(saved_plan)))
