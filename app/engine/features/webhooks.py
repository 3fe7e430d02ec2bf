"""`event_sinks` of type `webhook`. Beat's tick gives a step to each sink that is behind; the stack never knows."""

import json
import threading
import time
from datetime import UTC, datetime

from app.engine.definitions.compiled import CompiledDefinition
from app.engine.model.settings import EngineSettings
from app.engine.operations.subscriptions import webhook_targets
from app.engine.read import events
from app.engine.runtime import outbound_http
from app.engine.runtime.outbound_http import FetchError
from app.engine.runtime.runtime import Runtime, log
from app.state.payloads import Deliver, Task
from app.store.queries import sinks, steps
from app.store.queries.sinks import SinkRow
from app.store.schema.rows import EventRow, StepRow
from app.template.diagnostics import Diagnostic, TemplateError
from app.template.values import Json

MOST_SINKS = 10
GIVE_UP_SECONDS = 3600.0  # an event this old gets one try
_LONGEST_PAUSE_SECONDS = 60.0
_EVENTS_PER_STEP, _SECONDS_PER_STEP = 50, 1.0
# However many sinks are slow, they hold no more of a worker's threads than this.
_senders = threading.BoundedSemaphore(2)


def require_permitted(compiled: CompiledDefinition, settings: EngineSettings) -> None:
    targets = webhook_targets(compiled)
    try:
        if len(targets) > MOST_SINKS:
            raise FetchError(f"a stack can have at most {MOST_SINKS}")
        for target in targets:
            if not isinstance(target, str):
                raise FetchError("its `target` must be a URL")
            outbound_http.permitted(target, settings.fetch_allow)
    except FetchError as error:
        message = f"A webhook in event_sinks is refused: {error}."
        raise TemplateError(Diagnostic("bad-environment", message, heat_type="HTTPBadRequest")) from None


def dispatch(runtime: Runtime) -> None:
    if not sinks.behind(runtime.database.reader):
        return
    with runtime.transaction() as tx:
        now = tx.session.now()
        for root_id, key, name in sinks.behind(tx.session, lock=True):
            # It is in no stack, so no operation stops it or waits for it.
            step = StepRow(Deliver(sink=key), Task.DELIVER, f"{name} DELIVER", root_id, "")
            [due] = steps.add(tx.session, [step], now)
            sinks.change(tx.session, root_id, key, step_id=due.id)
            tx.due.append(due)


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    key, session = step.payload_as(Deliver).sink, runtime.database.reader
    sink = sinks.get(session, step.root_id, key) if sinks.is_served_by(session, step.root_id, key, step.id) else None
    pending = sinks.undelivered(session, sink, _EVENTS_PER_STEP) if sink else []
    done, failures, pause = 0, step.polls, 1.0
    if sink and pending and _senders.acquire(blocking=False):
        try:
            done, failed = _send(runtime, step, sink, pending, now)
        finally:
            _senders.release()
        failures = (0 if done else failures) + failed
        pause = min(2.0 ** (failures - 1), _LONGEST_PAUSE_SECONDS) if failed else 0.0
    with runtime.transaction() as tx:
        if steps.lock(tx.session, step) is None:
            return
        if done:
            sinks.change(tx.session, step.root_id, key, delivered=pending[done - 1].number)
        if sink and sink.last is not None:
            if not pending:  # they were pruned
                sinks.change(tx.session, step.root_id, key, delivered=sink.last)
            sinks.remove_if_finished(tx.session, step.root_id, key)
        if done == len(pending) < _EVENTS_PER_STEP:
            steps.remove(tx.session, [step.id])
        else:
            tx.due += steps.reschedule(tx.session, step, pause, polls=failures)


def _send(runtime: Runtime, step: StepRow, sink: SinkRow, pending: list[EventRow], now: float) -> tuple[int, bool]:
    """How many events are dealt with, and whether the next one failed."""
    url, until = runtime.keyring.decrypt(sink.target), time.monotonic() + _SECONDS_PER_STEP
    for done, event in enumerate(pending):
        if done and time.monotonic() > until:
            return done, False
        try:
            outbound_http.post_json(url, json.dumps(_notification(runtime, event)).encode(), runtime.settings)
        except FetchError as error:
            if now - event.at < GIVE_UP_SECONDS:
                log.warning("%s will try again: %s", step.label, error)
                return done, True
            log.warning("%s gave up on event %s: %s", step.label, events.event_id(event), error)
    return len(pending), False


def _notification(runtime: Runtime, event: EventRow) -> Json:
    """In the shape that Heat documents for its sinks, with the root's id added."""
    event = events.masked(runtime.keyring, event)
    return {
        "type": "os.heat.event",
        "version": "0.1",
        "id": events.event_id(event),
        "timestamp": datetime.fromtimestamp(event.at, UTC).isoformat(),
        "payload": {
            "version": "0.1",
            "root_stack_id": event.root_id,
            "stack_id": event.stack_id,
            "resource_name": event.name,
            "resource_type": event.type,
            "physical_resource_id": event.physical_id,
            "resource_action": event.action,
            "resource_status": event.status,
            "resource_status_reason": event.reason,
            "resource_properties": events.masked_properties(runtime.keyring, event),
        },
    }
