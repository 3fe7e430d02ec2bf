"""A `stoker up` that shares nothing with the user's own, and leaves nothing behind."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from app.resources.local import processes_folder
from app.resources.local.runs import Runs, send
from stoker.errors import StokerError
from stoker.state import StateFolder

API_PORT, FLOWER_PORT = 8004, 5555
_START_SECONDS, _STOP_SECONDS = 120, 15
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Scratch:
    state: StateFolder
    url: str
    flower_url: str


@contextmanager
def scratch_server() -> Iterator[Scratch]:
    """Any signal that asks us to end raises KeyboardInterrupt in the block, and none interrupts the clean-up."""
    interruptible, asked = False, False

    def on_signal(number: int, frame: object) -> None:
        nonlocal interruptible, asked
        asked = True
        if interruptible:
            interruptible = False
            raise KeyboardInterrupt

    with ExitStack() as clean_up:
        for number in _ENDING_SIGNALS:
            clean_up.callback(signal.signal, number, signal.signal(number, on_signal))
        state = StateFolder(Path(clean_up.enter_context(tempfile.TemporaryDirectory(prefix="stoker-demo-"))))
        clean_up.callback(_kill_leftovers, state)
        # Another program may take a port between our look and the server's start.
        for ports in ((_if_free(API_PORT), _if_free(FLOWER_PORT)), (0, 0)):
            server = _start(state, *ports)
            clean_up.callback(_stop, server)
            try:
                interruptible = True
                if asked:
                    raise KeyboardInterrupt
                if scratch := _wait_until_up(server, state):
                    yield scratch
                    return
            finally:
                interruptible = False
        raise StokerError(f"Stoker did not start:\n{_log(state).read_text()[-2000:]}")


def _if_free(port: int) -> int:
    """0 lets the server pick one."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port


def _log(state: StateFolder) -> Path:
    return state.path / "server.log"


def _start(state: StateFolder, port: int, flower_port: int) -> "subprocess.Popen[bytes]":
    # The user's variables and stoker.toml could point it at a database that matters.
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("STOKER_", "FLOWER_"))}
    options = ["--state-dir", str(state.path), "--port", str(port), "--flower", "--flower-port", str(flower_port)]
    with _log(state).open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "stoker", "up", *options],
            cwd=state.path,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C is ours to handle
        )


def _wait_until_up(server: "subprocess.Popen[bytes]", state: StateFolder) -> Scratch | None:
    """None if it ended instead."""
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None:
        if flower := re.search(r"^Flower +(\S+) ", _log(state).read_text(), re.MULTILINE):
            return Scratch(state, state.running_url(), flower[1])
        if time.monotonic() > deadline:
            raise StokerError(f"Stoker did not start within {_START_SECONDS} seconds")
        time.sleep(0.05)
    return None


def _stop(server: "subprocess.Popen[bytes]") -> None:
    server.terminate()
    try:
        server.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()


def _kill_leftovers(state: StateFolder) -> None:
    """Processes outlive Stoker, so those of a stack that was not deleted are ended here."""
    deadline = time.monotonic() + _STOP_SECONDS
    for folder in processes_folder(state.path).glob("*"):
        while (left := Runs(folder.parent, folder.name).processes()) and time.monotonic() < deadline:
            send(left, signal.SIGKILL)
            time.sleep(0.01)
