"""What a worker calls: run a step, keep the leases alive, and publish what is overdue."""

import itertools
import os
import socket
from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from app.engine.features import converge, drift, signals, webhooks
from app.engine.runtime.runtime import Runtime, log
from app.engine.steps import credentials, drain, duplicates, probe, propagate, refresh, resource, stack, upkeep
from app.state import payloads
from app.state.payloads import Payload, Task
from app.store.db import frozen
from app.store.db.errors import DiskFull
from app.store.queries import resources, steps
from app.store.schema.rows import StepRow

Runner = Callable[[Runtime, StepRow, float], None]  # it gets the claimed step and the database's time
_RUNNERS: Mapping[type[Payload], Runner] = {
    **dict.fromkeys((payloads.Apply, *get_args(payloads.RowAction), payloads.Reconcile), resource.run),
    payloads.Probe: probe.run,
    payloads.Drain: drain.run,
    payloads.ReadDrift: drift.read,
    payloads.Refresh: refresh.run,
    **dict.fromkeys((payloads.PushMetadata, payloads.Redelegate), upkeep.run),
    payloads.Plan: stack.plan,
    payloads.Timeout: stack.time_out,
    payloads.DriftSchedule: drift.fire,
    payloads.Propagate: propagate.run,
    payloads.FindDuplicates: duplicates.run,
    payloads.Release: credentials.release,
    payloads.Narrow: credentials.narrow,
    payloads.Deliver: webhooks.run,
}
# Behind a backlog a late step is most likely queued and not lost; publishing it again would only lengthen the queue.
_PATIENCE_WHEN_BUSY = 120.0


def _runner(payload: Payload) -> Runner:
    return converge.run if isinstance(payload, payloads.Plan) and payload.converge else _RUNNERS[type(payload)]


class Engine:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.name = f"{socket.gethostname()}:{os.getpid()}:{runtime.new_id()[:8]}"
        self._tickets = itertools.count(runtime.random.getrandbits(62))

    def run(self, task: Task, step_id: int) -> None:
        """A message that is early, late or doubled finds nothing to claim."""
        runtime = self.runtime
        with runtime.leases.claimed(step_id, task, self.name, next(self._tickets)) as claimed:
            if claimed is None:
                return
            try:
                with runtime.observer.running(*claimed), runtime.new_budget():
                    _runner(claimed[0].payload)(runtime, *claimed)
            except DiskFull:  # claims still fit, and would add up to a step that kills its workers
                steps.excuse(runtime.database.writer, claimed[0])
                raise

    def renew_leases(self) -> None:
        self.runtime.leases.renew(self.name)

    def sweep(self, busy: bool) -> None:
        self.sweep_trees(busy, None)

    def sweep_trees(self, busy: bool, root_ids: Sequence[str] | None) -> None:
        """None stands for all of them."""
        database, limit = self.runtime.database, self.runtime.frozen_after
        patience = _PATIENCE_WHEN_BUSY if busy else 0.0
        self.runtime.publish(steps.sweep(database.writer, patience, self.runtime.random, root_ids))
        if not database.is_sqlite:
            for process in frozen.disconnect(database.writer, since=database.reader.now() - limit):
                log.warning("Ended the transactions of %s, which has been silent for %g s", process, limit)

    def fire_schedules(self) -> None:
        """Beat's tick."""
        for row in resources.due_to_fire(self.runtime.database.reader):
            signals.fire(self.runtime, row)
