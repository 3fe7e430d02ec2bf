"""What a handler asks for beyond its own row. Each is a value, and the step's commit applies them in order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import assert_never

from app.contract import Action, Adoption
from app.engine.definitions.cache import EncryptedDefinition
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.model.stack_ref import StackReference
from app.engine.model.steps import new_step
from app.engine.operations import carriers, duplicate_rows, health, lifecycle, pushes, refreshes, scheduling
from app.engine.operations.lifecycle import OperationOptions
from app.engine.operations.scheduling import Wanted
from app.engine.read.stored import StoredResource
from app.engine.runtime.documents import write
from app.engine.runtime.runtime import Transaction
from app.state.payloads import Reconcile, RowAction
from app.state.states import Purpose, Role
from app.state.transitions import StackEvent
from app.store.queries import documents, resources, stacks, steps
from app.store.schema.rows import ResourceRow, StackRow, StepRow
from app.template.values import Json


@dataclass(frozen=True)
class Inheritance:
    """What a nested stack's operation takes from the step that starts it."""

    purpose: Purpose | None
    on_its_own: bool  # scaling and healing are no part of the parent's operation


@dataclass(frozen=True)
class NestedOperation:
    stack: StackReference
    action: Action  # UPDATE, unless the stack is still to be stored
    encrypted: EncryptedDefinition
    compiled: CompiledDefinition
    adoptions: Mapping[str, Adoption]
    inheritance: Inheritance


@dataclass(frozen=True)
class ApplyDefinition:
    operation: NestedOperation


@dataclass(frozen=True)
class StartAction:
    stack_id: str
    action: RowAction
    inheritance: Inheritance


@dataclass(frozen=True)
class OpenGroup:
    operation: NestedOperation


@dataclass(frozen=True)
class RunBatch:
    stack_id: str
    wanted: Sequence[Wanted]
    remove: Collection[str] = ()
    encrypted_definitions: Sequence[EncryptedDefinition] = ()


@dataclass(frozen=True)
class CloseGroup:
    stack_id: str


@dataclass(frozen=True)
class StartProbes:
    rows: Sequence[ResourceRow]
    failure_threshold: int


@dataclass(frozen=True)
class StartDrains:
    stack_id: str
    names: Collection[str]


@dataclass(frozen=True)
class RecordTraffic:
    rows: Sequence[ResourceRow]
    drained: bool


@dataclass(frozen=True)
class StartRefreshes:
    physical_ids: Collection[str]
    awaited: bool = True  # by whatever waits for the step that asks


@dataclass(frozen=True)
class StartPush:
    physical_id: str


@dataclass(frozen=True)
class PropagateAttributes:
    pass


@dataclass(frozen=True)
class StartReconciling:
    pass


@dataclass(frozen=True)
class DeleteDuplicates:
    physical_ids: Collection[str]


@dataclass(frozen=True)
class PutDocument:
    kind: str
    id: str
    body: Json
    key: str | None


@dataclass(frozen=True)
class RemoveDocument:
    kind: str
    id: str


Effect = (
    ApplyDefinition
    | StartAction
    | OpenGroup
    | RunBatch
    | CloseGroup
    | StartProbes
    | StartDrains
    | RecordTraffic
    | StartRefreshes
    | StartPush
    | PropagateAttributes
    | StartReconciling
    | DeleteDuplicates
    | PutDocument
    | RemoveDocument
)


def apply(tx: Transaction, owner: StoredResource, step: StepRow | None, effect: Effect) -> None:
    match effect:
        case ApplyDefinition(operation):
            _apply_definition(tx, owner, operation)
        case StartAction(stack_id, action, inheritance):
            if (stack := tx.stack(stack_id)).deleted_at is None:
                lifecycle.act(tx, stack, action, _options(tx.stack(owner.stack.id), inheritance))
        case OpenGroup(operation):
            _open_group(tx, owner, operation)
        case RunBatch():
            _run_batch(tx, effect)
        case CloseGroup(stack_id):
            lifecycle.complete(tx, tx.stack(stack_id), StackEvent.CLOSE_GROUP)
        case StartProbes(rows, failure_threshold):
            health.schedule_probes(tx, rows, owner.row.id, failure_threshold)
        case StartDrains(stack_id, names):
            carriers.schedule_drains(tx, stack_id, names)
        case RecordTraffic(rows, drained):
            carriers.record(tx, [row if row.id else owner.row for row in rows], drained=drained)
        case StartRefreshes(physical_ids, awaited):
            refreshes.after_action(
                tx, owner, steps.get(tx.session, step.id) if step and awaited else None, physical_ids
            )
        case StartPush(physical_id):
            pushes.for_server(tx, owner.stack.project, physical_id)
        case PropagateAttributes():
            scheduling.schedule_propagation(tx, owner.stack_ref)
        case StartReconciling():
            _start_reconciling(tx, owner)
        case DeleteDuplicates(physical_ids):
            duplicate_rows.schedule_deletion(tx, owner.stack_ref, owner.row, physical_ids)
        case PutDocument(kind, document_id, body, key):
            write(tx, owner.stack.project, kind, document_id, body, key, owner.row.id)
        case RemoveDocument(kind, document_id):
            documents.remove(tx.session, kind, document_id)
        case _:
            assert_never(effect)


def _apply_definition(tx: Transaction, owner: StoredResource, operation: NestedOperation) -> None:
    stack, options = _prepare(tx, owner, operation, is_group=False)
    if operation.action is Action.UPDATE:
        lifecycle.update(tx, stack, operation.compiled, options)
    else:
        lifecycle.create(tx, stack, operation.compiled, options, operation.adoptions, operation.action)


def _open_group(tx: Transaction, owner: StoredResource, operation: NestedOperation) -> None:
    stack, options = _prepare(tx, owner, operation, is_group=True)
    lifecycle.begin(tx, stack, operation.action, options, StackEvent.OPEN_GROUP, definition_id=operation.encrypted.id)
    if operation.action is not Action.UPDATE:
        lifecycle.expect_adoptions(tx, stack.id, operation.compiled, operation.adoptions)


def _prepare(
    tx: Transaction, owner: StoredResource, operation: NestedOperation, *, is_group: bool
) -> tuple[StackRow, OperationOptions]:
    tx.store(operation.encrypted)
    parent = tx.stack(owner.stack.id)
    if operation.action is Action.UPDATE:
        stack = tx.stack(operation.stack.id)
    else:
        stack = lifecycle.blank_stack(operation.stack, parent.owner, operation.encrypted.id, tx.now, is_group=is_group)
        stacks.add(tx.session, stack)
    return stack, _options(parent, operation.inheritance)


def _options(parent: StackRow, inheritance: Inheritance) -> OperationOptions:
    if inheritance.on_its_own:
        return OperationOptions(parent.timeout_mins)
    return replace(OperationOptions.within(parent), purpose=inheritance.purpose)


def _run_batch(tx: Transaction, batch: RunBatch) -> None:
    tx.store(*batch.encrypted_definitions)
    stack = lifecycle.transition(tx, tx.stack(batch.stack_id), StackEvent.START_BATCH)
    names = [*batch.remove, *(one.spec.name for one in batch.wanted)]
    rows, running = resources.outline(tx.session, stack.id, names), steps.of_stack(tx.session, stack.id)
    lifecycle.retire(tx, rows, running, set(batch.remove))
    scheduling.schedule_apply(
        tx, stack, batch.wanted, {row.name for row in rows if row.role != Role.DUPLICATE}, running
    )
    if not batch.wanted:
        lifecycle.advance(tx, stack)


def _start_reconciling(tx: Transaction, owner: StoredResource) -> None:
    named = steps.named(tx.session, owner.stack.id, owner.name)
    if not any(isinstance(step.payload, Reconcile) and step.resource_id == owner.row.id for step in named):
        step = new_step(owner.stack_ref, Reconcile(), owner.name)._replace(resource_id=owner.row.id)
        tx.due += steps.add(tx.session, [step], tx.now)
