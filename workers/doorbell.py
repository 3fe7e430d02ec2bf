"""The engine's doorbell, as Celery messages."""

from collections.abc import Sequence

from celery import Celery

from app.engine.doorbell import Ring
from workers.celery_app import BULK_QUEUE, STEP_QUEUE


class CeleryDoorbell:
    def __init__(self, celery: Celery) -> None:
        self._celery = celery
        # Celery builds these lazily and without a lock, so build them before threads share them.
        self._producers = celery.producer_pool
        self._queues = {False: celery.amqp.queues[STEP_QUEUE], True: celery.amqp.queues[BULK_QUEUE]}

    def ring(self, rings: Sequence[Ring]) -> None:
        """Raises at the first message that the broker does not take, so an outage costs one timeout a call."""
        if not rings:
            return
        with self._producers.acquire(block=True) as producer:
            for ring in rings:
                arguments = (ring.step_id, ring.label)
                self._celery.send_task(
                    ring.kind.value,
                    arguments,
                    countdown=ring.countdown if ring.countdown > 0 else None,
                    producer=producer,
                    queue=self._queues[ring.bulk],
                    argsrepr=repr(arguments),
                    kwargsrepr="{}",
                    ignore_result=True,
                    add_to_parent=False,
                )
