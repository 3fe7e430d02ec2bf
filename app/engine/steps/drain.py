"""Takes a leaving member out of its load balancers. If this does not succeed, the member's delete does it again."""

from app.contract import Status
from app.engine.model.steps import MOST_TAKEOVERS
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime
from app.engine.steps import commit, invoke
from app.engine.steps.context import StepContext
from app.store.queries import resources, steps
from app.store.schema.rows import StepRow


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    reader = Reader(runtime)
    row = resources.get(reader.session, step.resource_id or 0)
    wanted = row and row.status != Status.IN_PROGRESS and step.takeovers < MOST_TAKEOVERS
    ctx = StepContext(reader, row, now, step) if row and wanted else None
    outcome = invoke.drain(ctx, step) if ctx else None
    with runtime.transaction(step.root_id) as tx:
        if steps.lock(tx.session, step) is None:
            return
        if ctx:
            ctx.take_effect(tx, ctx.row)
        if ctx and isinstance(outcome, invoke.Later):
            tx.due += commit.postpone(tx.session, ctx, step, outcome)
        else:
            steps.remove(tx.session, [step.id])
