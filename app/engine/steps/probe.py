"""A reading that leaves no trace if it is healthy, and gives way to anything else that happens to the resource."""

from app.contract import Status
from app.engine.model.steps import MOST_TAKEOVERS
from app.engine.operations import health
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime
from app.engine.steps import commit, readings
from app.engine.steps.context import StepContext
from app.engine.steps.invoke import Later
from app.state.health import Health, Reading
from app.state.payloads import Probe
from app.store.queries import resources, steps
from app.store.schema.rows import StepRow


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    reader = Reader(runtime)
    row, reading = resources.get(reader.session, step.resource_id or 0), None
    if row and row.updated_at == step.payload_as(Probe).seen:
        ctx = StepContext(reader, row, now, step)
        if step.takeovers >= MOST_TAKEOVERS or now >= (step.deadline or 0):
            reading = Reading(Health.UNKNOWN, now, "The probe did not finish.")
        elif isinstance(found := readings.take(ctx, step, readings.FOR_A_PROBE), Later):
            runtime.publish(commit.postpone(runtime.database.writer, ctx, step, found))
            return
        elif found.reading.health is not Health.HEALTHY or row.reading or row.status == Status.FAILED:
            reading = found.reading
    with runtime.transaction(step.root_id) as tx:
        if steps.lock(tx.session, step) is not None:
            health.end_probe(tx, step, reading)
