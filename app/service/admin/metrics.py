"""Metrics. Each process counts in memory and stores its figures with its heartbeat, so any API can serve them all."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from app.engine.runtime.observer import Observer
from app.engine.runtime.runtime import Runtime
from app.service.admin import processes as deployment
from app.state.payloads import Task
from app.store.db.connection import Session
from app.store.queries import processes
from app.store.schema.rows import StackRow, StepRow
from app.template.values import Json

log = structlog.stdlib.get_logger("stoker.engine")
_BUCKETS = (0.005, 0.02, 0.1, 0.5, 2, 10, 60)


class Recorder(Observer):
    """Counts, and puts the stack's and the step's ids on whatever a step logs."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        seconds = Histogram("stoker_step_seconds", "How long steps ran.", ["kind"], registry=registry, buckets=_BUCKETS)
        self._seconds = {kind.value: seconds.labels(kind.value) for kind in Task}
        self._retries = Counter("stoker_step_retries", "Steps that were run again.", ["cause"], registry=registry)
        for cause in ("takeover", "transient"):
            self._retries.labels(cause)
        self._operations = Counter(
            "stoker_operations",
            "Operations on root stacks, as they begin and end.",
            ["action", "status"],
            registry=registry,
        )

    @contextmanager
    def running(self, step: StepRow, now: float) -> Iterator[None]:
        if step.takeovers:
            self._retries.labels("takeover").inc()
        elif (step.task == Task.ACTION and step.action and step.polls) or (step.task == Task.DELIVER and step.polls):
            self._retries.labels("transient").inc()
        bound = structlog.contextvars.bind_contextvars(stack_id=step.stack_id or step.root_id, step_id=step.id)
        started = time.perf_counter()
        try:
            if step.takeovers:
                log.warning("Taking over a step whose lease ran out", step=step.label)
            yield
        except Exception as error:
            log.warning("A step stopped short, and will be run again", step=step.label, error=type(error).__name__)
            raise
        finally:
            self._seconds[step.task].observe(time.perf_counter() - started)
            structlog.contextvars.reset_contextvars(**bound)

    def operation_changed(self, stack: StackRow) -> None:
        if stack.depth == 0:
            self._operations.labels(stack.action, stack.status).inc()
            log.info(f"{stack.action}_{stack.status}", stack_id=stack.id, stack=stack.name, project=stack.project)

    def figures(self) -> Json:
        return [
            {
                "family": [family.name, family.documentation, family.type],
                "samples": [[s.name, s.labels, s.value] for s in family.samples if not s.name.endswith("_created")],
            }
            for family in self._registry.collect()
        ]


def exposition(runtime: Runtime) -> bytes:
    """In Prometheus's text format."""
    return generate_latest(_Stored(runtime.database.reader))


class _Stored(Collector):
    def __init__(self, session: Session) -> None:
        self._session = session

    def collect(self) -> Iterator[Metric]:
        backlog = processes.backlog(self._session, self._session.now())
        yield GaugeMetricFamily("stoker_queue_lag_seconds", "How long the oldest due step has waited.", backlog.lag)
        yield GaugeMetricFamily("stoker_steps_due", "Steps that wait for a worker.", backlog.due)
        yield GaugeMetricFamily("stoker_steps_running", "Steps that a worker holds.", backlog.running)

        stacks = GaugeMetricFamily("stoker_stacks", "Live root stacks.", labels=["action", "status"])
        for action, status, count in processes.stack_counts(self._session):
            stacks.add_metric([action, status], count)
        yield stacks

        registered = deployment.registered(self._session)
        up = GaugeMetricFamily("stoker_processes", "Processes with a recent heartbeat.", labels=["role"])
        for role in ("api", "worker", "beat"):
            up.add_metric([role], sum(process.is_up and process.role == role for process in registered))
        yield up

        # A label for each process, so that one that ends or restarts never makes a counter fall.
        families: dict[str, Metric] = {}
        for process in registered:
            for stored in process.metrics or ():
                family = families.setdefault(stored["family"][0], Metric(*stored["family"]))
                for name, labels, value in stored["samples"]:
                    family.add_sample(name, {**labels, "process": process.name}, value)
        yield from families.values()
