"""Publishers that give a task straight to the Celery consumer of their own process.

The way through kombu costs two serialisations and another thread, and a broker's round trips on top.
"""

import time
import uuid
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from celery.utils.functional import noop
from celery.worker import state

from app.engine.runtime.publisher import Message, Publisher
from app.state.payloads import Task


@dataclass
class _Delivery:
    """What Celery reads of a kombu message. With no content type, the body is not decoded."""

    headers: dict[str, Any]
    body: tuple[Any, ...]
    payload: tuple[Any, ...]
    content_type: None = None
    content_encoding: None = None
    delivery_info: dict[str, Any] = field(default_factory=dict)
    properties: dict[str, Any] = field(default_factory=dict)


class LocalPublisher:
    """For `stoker up`. Bulk steps wait here until the pool is nearly idle, so that others do not queue behind them."""

    def __init__(self, concurrency: int) -> None:
        self._most_reserved = concurrency + 2
        self._consumer: Any = None
        self._waiting: deque[tuple[Message, float]] = deque()

    def attach(self, consumer: Any) -> None:
        """None, as the worker stops."""
        self._consumer = consumer
        self.fill_pool()

    def publish(self, messages: Sequence[Message]) -> None:
        consumer, now = self._consumer, time.time()
        for message in messages:
            if message.bulk or consumer is None:
                self._waiting.append((message, now + message.countdown))
            else:
                _deliver(consumer, message, now + message.countdown)
        self.fill_pool()

    def fill_pool(self) -> None:
        """Call it as each task ends."""
        with suppress(IndexError):
            while (consumer := self._consumer) and len(state.reserved_requests) < self._most_reserved:
                _deliver(consumer, *self._waiting.popleft())


class LocalFirstPublisher(LocalPublisher):
    """For a cluster's worker. A task that ends leaves its thread free, so one step that follows it at once stays here.

    That is so if no other task is waiting for the thread, and for a poll even then. All else goes to the broker.
    """

    def __init__(self, concurrency: int, broker: Publisher) -> None:
        super().__init__(concurrency)
        self._concurrency, self._broker = concurrency, broker

    def publish(self, messages: Sequence[Message]) -> None:
        consumer, has_room = self._consumer, len(state.reserved_requests) <= self._concurrency
        kept = next((one for one in messages if not one.countdown and (has_room or one.task is Task.CHECK)), None)
        if consumer and kept:
            _deliver(consumer, kept, due=0)
            messages = [one for one in messages if one is not kept]
        self._broker.publish(messages)


def _deliver(consumer: Any, message: Message, due: float) -> None:
    name, arguments = message.task.value, (message.step_id, message.label)
    headers = {"id": str(uuid.uuid4()), "task": name, "argsrepr": repr(arguments), "kwargsrepr": "{}"}
    if due > time.time():
        headers["eta"] = datetime.fromtimestamp(due, UTC).isoformat()
    body: tuple[Any, ...] = (arguments, {}, None)
    consumer.strategies[name](_Delivery(headers, body, body), None, noop, noop, ())
