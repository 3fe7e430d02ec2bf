"""A pool of threads that take turns, for a worker whose database is in its own process.

Most tasks only compute, for a millisecond. Run side by side, they pass the interpreter's lock and SQLite's back and
forth, which costs a quarter of their time. So one thread runs task after task, and another joins in only once the
running tasks have all lasted long enough to be waiting for something, such as a provider.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from celery.concurrency.base import BasePool, apply_target

log = logging.getLogger(__name__)
TURN_SECONDS = 0.005


class Turns:
    """Of the threads with nothing to run, one watches the clock and the others sleep."""

    def __init__(self, limit: int) -> None:
        self._lock = threading.Lock()
        self._watcher, self._sleepers = threading.Condition(self._lock), threading.Condition(self._lock)
        self._queue: deque[Callable[[], object]] = deque()
        self._started: dict[int, float] = {}  # when each running thread began its task
        self._watched = self._stopping = False
        self._threads = [threading.Thread(target=self._work, name=f"pool-{n}", daemon=True) for n in range(limit)]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def submit(self, task: Callable[[], object]) -> None:
        with self._lock:
            self._queue.append(task)
            if self._until_next_turn() <= 0:
                self._watcher.notify()

    def stop(self) -> None:
        """Running tasks finish, and the rest are dropped."""
        with self._lock:
            self._stopping = True
            self._watcher.notify()
            self._sleepers.notify_all()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()

    def _work(self) -> None:
        while task := self._next():
            try:
                task()
            except BaseException:  # a plug-in's sys.exit() must not take a thread away
                log.exception("Celery could not run a task")

    def _next(self) -> Callable[[], object] | None:
        with self._lock:
            self._started.pop(threading.get_ident(), None)
            while not self._stopping:
                seconds = self._until_next_turn()
                if self._queue and seconds <= 0:
                    self._started[threading.get_ident()] = time.monotonic()
                    self._wake_a_watcher()
                    return self._queue.popleft()
                self._wait(seconds)
            return None

    def _until_next_turn(self) -> float:
        return max(self._started.values()) + TURN_SECONDS - time.monotonic() if self._started else 0.0

    def _wake_a_watcher(self) -> None:
        if not self._watched:
            self._sleepers.notify()

    def _wait(self, seconds: float) -> None:
        if self._watched:
            self._sleepers.wait()
            return
        self._watched = True
        self._watcher.wait(seconds if seconds > 0 else None)
        self._watched = False


class Pool(BasePool):  # type: ignore[misc]
    body_can_be_buffer, signal_safe = True, False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._turns = Turns(self.limit)

    def on_start(self) -> None:
        self._turns.start()

    def on_stop(self) -> None:
        self._turns.stop()

    def on_apply(self, target: Any, args: Any, kwargs: Any, callback: Any, accept_callback: Any, **_: Any) -> None:
        self._turns.submit(partial(apply_target, target, args, kwargs, callback, accept_callback))
