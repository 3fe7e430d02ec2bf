"""A command on a real pseudo-terminal."""

import os
import pty
import re
import signal
import subprocess
import termios
import threading
from contextlib import contextmanager, suppress

from tests.support.servers import wait_until

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def _log_in(line):
    os.login_tty(line)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a test run that a script put in the background ignores it


class Terminal:
    def __init__(self, command, env, cwd):
        self._screen, line = pty.openpty()
        termios.tcsetwinsize(line, (50, 160))
        env = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")} | {"TERM": "xterm"}
        self.process = subprocess.Popen(command, env=env, cwd=cwd, preexec_fn=lambda: _log_in(line))
        os.close(line)
        self.raw = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with suppress(OSError):  # how Linux says that the other side has closed
            while data := os.read(self._screen, 65536):
                self.raw += data

    @property
    def text(self):
        return _ESCAPES.sub("", self.raw.decode(errors="replace"))

    def expect(self, pattern):
        wait_until(lambda: re.search(pattern, self.text) or not self._reader.is_alive(), timeout=120)
        found = re.search(pattern, self.text)
        assert found, self.text
        return found

    def press_ctrl_c(self):
        os.write(self._screen, b"\x03")

    def wait(self):
        status = self.process.wait(120)
        self._reader.join(30)
        return status

    def close(self):
        self.process.terminate()
        self.wait()
        os.close(self._screen)


@contextmanager
def on_terminal(*command, env, cwd):
    terminal = Terminal(command, env, cwd)
    try:
        yield terminal
    finally:
        terminal.close()
