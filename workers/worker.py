"""A Celery worker with its housekeeping, on a thread, in either deployment."""

import contextlib
import os
import secrets
import socket
import threading
from typing import Any

from celery import Celery
from celery.app import trace
from celery.worker import state
from celery.worker.consumer import Consumer

from workers import memory
from workers.celery_app import STEP_QUEUE, TICK_QUEUE
from workers.housekeeping import Chore
from workers.tasks import Engine, register_tasks

SWEEP_SECONDS = 0.5


class _WakeableConsumer(Consumer):  # type: ignore[misc]
    """Task threads leave their acks for the event loop, which would sleep on them for up to a second.

    A worker at its prefetch limit takes no message meanwhile, so a backlog would move in fits.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_writer.setblocking(False)
        super().__init__(*args, **kwargs)

    def register_with_event_loop(self, hub: Any) -> None:
        super().register_with_event_loop(hub)
        hub.add_reader(self._wake_reader.fileno(), self._wake_reader.recv, 4096)

    def call_soon_ack(self, *args: Any, **kwargs: Any) -> Any:
        pending = super().call_soon_ack(*args, **kwargs)
        if self.hub:
            self._wake()
        return pending

    def interrupt(self) -> None:
        """Make the loop look at the stop flag now."""
        connection = getattr(self, "connection", None)
        if self.hub:
            self._wake()
        elif connection and isinstance(connection.transport, memory.Transport):
            connection.transport.interrupt()

    def shutdown(self) -> None:
        super().shutdown()
        self._wake_reader.close()
        self._wake_writer.close()

    def _wake(self) -> None:
        # A full socket has woken the loop already, and a closed one has no loop to wake.
        with contextlib.suppress(OSError):
            self._wake_writer.send(b".")


class Worker:
    """Celery keeps a worker's state in globals, so a process runs one at a time."""

    def __init__(
        self, celery: Celery, engine: Engine, *, concurrency: int, lease_seconds: float, send_events: bool
    ) -> None:
        # The pid alone would repeat across containers that share a host name.
        self.name = f"stoker-{os.getpid()}-{secrets.token_hex(2)}@{socket.gethostname()}"
        self._celery = celery
        register_tasks(celery, engine)
        trace.setup_worker_optimizations(celery, self.name)
        self._controller = celery.WorkController(
            hostname=self.name,
            concurrency=concurrency,
            queues=[STEP_QUEUE, TICK_QUEUE],
            consumer_cls=_WakeableConsumer,
            task_events=send_events,
            without_heartbeat=not send_events,
            without_gossip=True,
            without_mingle=True,
        )
        self._thread = threading.Thread(target=self._controller.start, name="worker", daemon=True)
        # Two threads, so that a slow sweep cannot cost a lease. Reserved requests include the running ones.
        self._renewal = Chore("lease renewal", engine.renew_leases, lease_seconds / 3)
        self._sweep = Chore("sweep", lambda: engine.sweep(len(state.reserved_requests) > concurrency), SWEEP_SECONDS)

    def start(self) -> None:
        self._thread.start()
        self._renewal.start()
        self._sweep.start()

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Let running tasks finish, keeping their leases. Those not started are left to another worker's sweep."""
        state.should_stop = 0
        self._controller.consumer.interrupt()
        self._sweep.stop()
        self._thread.join()
        self._renewal.stop()
        state.should_stop = None
        state.reset_state()
        trace.reset_worker_optimizations(self._celery)
