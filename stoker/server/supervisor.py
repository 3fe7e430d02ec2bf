"""Runs a process's components in the foreground until a signal arrives or one of them dies."""

import gc
import logging
import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Protocol

from stoker.errors import StokerError

log = logging.getLogger("stoker")


class Component(Protocol):
    def start(self) -> None: ...

    def is_alive(self) -> bool: ...

    def stop(self) -> None:
        """Finish the work in hand, then return."""


def supervise(components: Mapping[str, Component], on_started: Callable[[], None] = lambda: None) -> None:
    """Start the components in order and stop them in reverse. A second Ctrl-C does not wait for work in hand."""
    # A plain flag, because a handler that took an Event's lock could deadlock with the code it interrupted.
    stopping = False

    def on_signal(number: int, frame: object) -> None:
        nonlocal stopping
        if stopping and number == signal.SIGINT:
            os._exit(128 + number)
        stopping = True

    with ExitStack() as running:
        for number in (signal.SIGINT, signal.SIGTERM):
            running.callback(signal.signal, number, signal.signal(number, on_signal))
        for component in components.values():
            component.start()
            running.callback(component.stop)
        gc.freeze()  # what start-up made lives for ever
        gc.set_threshold(5000)  # a collection stops every thread, and one of more objects would hold up the API
        on_started()
        while not stopping:
            for name, component in components.items():
                if not component.is_alive():
                    raise StokerError(f"{name} stopped unexpectedly; the log says why")
            time.sleep(0.1)
        log.info("Stopping, once the work in hand is finished")
