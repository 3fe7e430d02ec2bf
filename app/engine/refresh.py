"""After scaling or a signal: metadata and attributes are brought up to date, one stack a step, up to the root."""

from dataclasses import replace

from app.contract import Status
from app.engine.context import StepContext
from app.engine.core import Core, Transaction, log
from app.engine.identity import Identity
from app.engine.phases import schedule_refresh
from app.engine.reading import Reader
from app.engine.scope import scope_reading
from app.planning.change import same
from app.store import resources, steps
from app.store.rows import StackRow, StepRow
from app.template.diagnostics import TemplateError


def run(core: Core, step: StepRow, now: float) -> None:
    # It calls no provider, so it can read under the lock and never overwrite something newer.
    with core.transaction(step.root_id) as tx:
        if steps.hold(tx.session, step) is None:
            return
        steps.remove(tx.session, [step.id])
        reader = Reader(core, tx.session)
        stack = reader.identity(step.stack_id)
        _refresh_metadata(tx, reader, stack)
        _refresh_owner(tx, reader, tx.stack(stack.id))


def _refresh_metadata(tx: Transaction, reader: Reader, stack: Identity) -> None:
    blueprint = reader.blueprint(tx.stack(stack.id).definition_id, stack)
    names = [name for name, spec in blueprint.resources.items() if spec.metadata and spec.reads]
    for row in resources.named(tx.session, stack.id, names):
        if not row.current or row.applied is None or row.definition_id != blueprint.id:
            continue
        spec, applied = blueprint.resources[row.name], reader.resource(row).applied
        secrets = set(applied.secrets)
        try:
            metadata = scope_reading(reader, stack, blueprint, spec.reads).resolve(spec.metadata, secrets) or {}
        except TemplateError:
            log.warning("The metadata of %s/%s cannot be evaluated, and stays as it was", stack.name, row.name)
            continue
        if not same(metadata, applied.metadata):
            renewed = replace(applied, metadata=metadata, secrets=sorted(secrets))
            resources.change(tx.session, row.id, applied=renewed.seal(tx.core.vault))
            tx.due += steps.wake_resource(tx.session, stack.id, row.name)


def _refresh_owner(tx: Transaction, reader: Reader, stack: StackRow) -> None:
    if stack.parent_id is None or stack.parent_resource is None:
        return
    for row in resources.named(tx.session, stack.parent_id, [stack.parent_resource]):
        if row.child_stack_id == stack.id and row.status != Status.IN_PROGRESS:  # else its check reads afresh
            ctx = StepContext(reader, row, tx.now)
            ctx.kind.refresh(ctx)
            resources.save(tx.session, row, ctx.changed_row())
    tx.due += steps.wake_resource(tx.session, stack.parent_id, stack.parent_resource)
    schedule_refresh(tx, reader.identity(stack.parent_id))
