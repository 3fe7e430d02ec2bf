"""A real `stoker up` process on a free loopback port.

with stoker_up(tmp_path, "--concurrency", "1", STOKER_AUTH="none") as stoker:
    stoker.call("GET", "/stacks").json()
    stoker.kill()
    stoker.start()  # on the same state folder and port
"""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import urllib3

from tests.support.servers import free_port, wait_until

BIN = Path(sys.executable).parent
TOKEN = "a-token-for-tests-0123456789abcdef"


def clean_environment(**variables):
    """Without the developer's own Stoker, OpenStack and proxy settings."""
    foreign = ("STOKER_", "OS_", "FLOWER_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
    return {name: value for name, value in os.environ.items() if not name.upper().startswith(foreign)} | variables


class Stoker:
    def __init__(self, folder, *flags, **variables):
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.state_dir, self.log = self.folder / "state", self.folder / "stoker.log"
        self.url = f"http://127.0.0.1:{self.port}"
        self.flags = list(flags)
        self.env = clean_environment(**{"STOKER_STATE_DIR": str(self.state_dir), "STOKER_TOKEN": TOKEN, **variables})
        self.token = self.env["STOKER_TOKEN"]
        self._http = urllib3.PoolManager(retries=False, timeout=60)

    def start(self):
        command = [BIN / "stoker", "up", "--port", str(self.port), *self.flags]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        wait_until(self._is_serving, timeout=90, interval=0.05)

    def _is_serving(self):
        assert self.process.poll() is None, f"stoker up ended:\n{self.log.read_text()}"
        try:
            return self.health() == 200
        except urllib3.exceptions.HTTPError:
            return False

    def health(self):
        return self._http.request("GET", f"{self.url}/healthcheck").status

    def kill(self):
        self._end(signal.SIGKILL)

    def stop(self):
        """Returns the exit status."""
        return self._end(signal.SIGTERM)

    def _end(self, how):
        if self.process is None:
            return None
        self._http.clear()
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise

    def endpoint(self, project="demo"):
        return f"{self.url}/v1/{project}"

    def call(self, method, path, body=None, project="demo"):
        """urllib3's response. A redirect is not followed."""
        headers = {"X-Auth-Token": self.token}
        return self._http.request(method, self.endpoint(project) + path, json=body, headers=headers)

    def create(self, name, template, **fields):
        """Returns the stack's path, for `call` and `wait`."""
        response = self.call("POST", "/stacks", {"stack_name": name, "template": template, **fields})
        assert response.status == 201, response.data
        return f"/stacks/{name}/{response.json()['stack']['id']}"

    def wait(self, path, expected, timeout=90):
        """Returns the stack's details once its operation has ended, which must be as `expected`."""

        def ended():
            stack = self.call("GET", path).json()["stack"]
            return None if stack["stack_status"].endswith("IN_PROGRESS") else stack

        stack = wait_until(ended, timeout, interval=0.05)
        assert stack["stack_status"] == expected, stack["stack_status_reason"]
        return stack


@contextmanager
def stoker_up(folder, *flags, **variables):
    stoker = Stoker(folder, *flags, **variables)
    try:
        stoker.start()
        yield stoker
    finally:
        stoker.stop()
