"""Starting, finding and signalling the operating system's processes for one resource.

A *run* is one start of its command. A process is known by its pid and start time, which are noted on disk, and by the
token in its environment. The token finds it if the worker died before the note, and finds its children; the note finds
a program that overwrites its environment, as nginx and Redis do. A pid alone is never trusted.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from app.resources.local.disk import locked, read_note, write_note

TOKEN_VARIABLE, RUN_VARIABLE = "STOKER_RESOURCE_TOKEN", "STOKER_RESOURCE_RUN"
# A list of what may pass, because Stoker's own environment holds its keys and its cloud's credentials.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")


class Living(NamedTuple):
    pid: int
    started: str
    group: int
    token: str | None
    run: str | None

    @property
    def key(self) -> str:
        return f"{self.pid}@{self.started}"


def look_at(pid: int) -> Living | None:
    """None if it is gone or a zombie."""
    try:
        process, variables = psutil.Process(pid), {}
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        with suppress(psutil.AccessDenied):
            variables = process.environ()
        return Living(pid, _started(pid), os.getpgid(pid), variables.get(TOKEN_VARIABLE), variables.get(RUN_VARIABLE))
    except (psutil.Error, OSError):
        return None


def _started(pid: int) -> str:
    if sys.platform != "linux":
        return str(psutil.Process(pid).create_time())
    # Ticks since this boot, because psutil's start time moves when the clock is set.
    ticks = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19]
    return f"{_boot_id()}+{int(ticks)}"


@cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def send(processes: Collection[Living], *signals: signal.Signals) -> None:
    for group in {process.group for process in processes}:
        for number in signals:
            with suppress(ProcessLookupError):
                os.killpg(group, number)


class Runs:
    def __init__(self, root: Path, token: str) -> None:
        self.token, self.folder = token, root / token

    def start(self, run: str, command: Sequence[str], environment: Mapping[str, str], cwd: Path, log: Path) -> None:
        """Starts each run once, however often it is called."""
        with locked(self.folder):
            if self.has_begun(run):
                return
            inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
            # Without O_NONBLOCK, opening a named pipe would wait for a reader.
            output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o600)
            try:
                os.set_blocking(output, True)
                write_note(self._note(run, "log"), os.fstat(output).st_size)
                child = subprocess.Popen(
                    command,
                    env={**inherited, **environment, TOKEN_VARIABLE: self.token, RUN_VARIABLE: run},
                    cwd=cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            finally:
                os.close(output)
            try:
                with suppress(psutil.NoSuchProcess):
                    write_note(self._note(run, "pid"), [child.pid, _started(child.pid)])
            finally:
                threading.Thread(target=self._reap, args=(run, child), name=f"reap {child.pid}", daemon=True).start()

    def _reap(self, run: str, child: "subprocess.Popen[bytes]") -> None:
        code = child.wait()
        with suppress(OSError):  # the resource may be deleted by now
            write_note(self._note(run, "exit"), code)

    def has_begun(self, run: str) -> bool:
        if read_note(self._note(run, "pid")):
            return True
        if not self._note(run, "log").exists():  # written before the start, so there is nothing to search for
            return False
        found = [process for process in _everything() if (process.token, process.run) == (self.token, run)]
        if not found:
            return False
        # Children inherit the token, and one may even lead a group of its own.
        pids = {process.pid for process in found}
        first = min(found, key=lambda p: (p.pid != p.group, _parent(p.pid) in pids, p.pid))
        write_note(self._note(run, "pid"), [first.pid, first.started])
        return True

    def main_process(self, run: str) -> Living | None:
        pid, started = read_note(self._note(run, "pid")) or (None, None)
        process = look_at(pid) if pid else None
        return process if process and process.started == started and process.token in (self.token, None) else None

    def processes(self, *, known: Collection[str] = (), but: str | None = None) -> list[Living]:
        """All in the process groups of every run but one. `known` are the keys of those that were found earlier."""
        mains = (self.main_process(note.stem) for note in self.folder.glob("*.pid") if note.stem != but)
        keys = {*known, *(process.key for process in mains if process)}
        spared = self.main_process(but) if but else None
        everything = _everything()
        groups = {p.group for p in everything if p.key in keys or (p.token == self.token and p.run != but)}
        return [p for p in everything if p.group in groups and not (spared and p.group == spared.group)]

    def exit_code(self, run: str) -> int | None:
        """Negative for a signal. Only the worker that started it can learn it."""
        code: int | None = read_note(self._note(run, "exit"))
        return code

    def last_output(self, run: str, log: Path, most_bytes: int = 1000) -> str:
        with suppress(OSError):
            if log.is_file():
                with log.open("rb") as stream:
                    stream.seek(max(read_note(self._note(run, "log")) or 0, log.stat().st_size - most_bytes))
                    return stream.read(most_bytes).decode(errors="replace").strip()
        return ""

    def forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _note(self, run: str, kind: str) -> Path:
        return self.folder / f"{run}.{kind}"


def _everything() -> list[Living]:
    return [process for process in map(look_at, psutil.pids()) if process]


def _parent(pid: int) -> int | None:
    try:
        return psutil.Process(pid).ppid()
    except psutil.Error:
        return None
