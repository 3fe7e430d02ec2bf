"""After scaling, a signal or a refresh: metadata and attributes are renewed, one stack a step, up to the root."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from app.contract import Action, NestedStack, Status
from app.engine.model.stack_ref import StackReference
from app.engine.model.steps import MOST_TAKEOVERS, new_step
from app.engine.operations import pushes
from app.engine.operations.scheduling import schedule_propagation
from app.engine.read.evaluation import scope_reading
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction, log
from app.engine.steps.context import StepContext
from app.planning.change import same
from app.state.payloads import Propagate
from app.store.db.errors import StoreError
from app.store.queries import resources, steps
from app.store.schema.rows import StackRow, StepRow

_WHILE_IT_IS_BUSY_SECONDS = 5


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    # It calls no provider, so it can read under the lock and never overwrite something newer.
    with runtime.transaction(step.root_id) as tx:
        if steps.lock(tx.session, step) is None:
            return
        steps.remove(tx.session, [step.id])
        if step.takeovers >= MOST_TAKEOVERS:
            return
        reader, stack = Reader(runtime, tx.session), tx.stack(step.stack_id)
        if not _refresh_metadata(tx, reader, stack) and not steps.has_own(tx.session, stack.id, Propagate):
            again = new_step(stack, Propagate(only_metadata=True))
            tx.due += steps.add(tx.session, [again], tx.now, _WHILE_IT_IS_BUSY_SECONDS)
        if stack.parent_id is not None and not step.payload_as(Propagate).only_metadata:
            refresh_owner(tx, reader, stack)
            schedule_propagation(tx, reader.stack_ref(stack.parent_id))


@contextmanager
def _sparing_the_rest(stack: StackRow, name: str) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except Exception as error:
        log.warning("%s/%s could not be refreshed, and stays as it was: %s", stack.name, name, type(error).__name__)


def _refresh_metadata(tx: Transaction, reader: Reader, stack: StackRow) -> bool:
    """False if a resource has to be done again later, because an update of it will store what it read earlier."""
    stack_ref, done = StackReference.of(stack), True
    compiled = reader.compiled(stack.definition_id, stack_ref)
    names = [name for name, spec in compiled.resources.items() if spec.metadata and spec.reads]
    for row in resources.named(tx.session, stack.id, names):
        if (row.action, row.status) == (Action.UPDATE, Status.IN_PROGRESS):
            done = False
        elif row.current and row.applied is not None and row.definition_id == compiled.id:
            spec, applied = compiled.resources[row.name], reader.resource(row).applied
            secrets = set(applied.secrets)
            with _sparing_the_rest(stack, row.name):
                metadata = scope_reading(reader, stack_ref, compiled, spec.reads).resolve(spec.metadata, secrets) or {}
                if not same(metadata, applied.metadata):
                    renewed = replace(applied, metadata=metadata, secrets=sorted(secrets))
                    resources.change(tx.session, row.id, applied=renewed.encrypt(tx.runtime.keyring))
                    tx.due += steps.wake_resource(tx.session, stack.id, row.name)
                    pushes.schedule(tx, [row])
    return done


def refresh_owner(tx: Transaction, reader: Reader, stack: StackRow) -> None:
    if stack.parent_id is None or stack.parent_resource is None:
        return
    for row in resources.named(tx.session, stack.parent_id, [stack.parent_resource]):
        if row.child_stack_id == stack.id:
            with _sparing_the_rest(stack, "outputs"):
                ctx = StepContext(reader, row, tx.now)
                if isinstance(ctx.resource_type, NestedStack):
                    ctx.resource_type.refresh(ctx)
                resources.save(tx.session, row, ctx.changed_row())
    tx.due += steps.wake_resource(tx.session, stack.parent_id, stack.parent_resource)
