"""The example's web group, with a journal of every server's start."""

import shlex
import sys
from collections import namedtuple

import urllib3

from tests.support.files import EXAMPLES
from tests.support.servers import wait_until

WEB_GROUP = EXAMPLES / "web_group"
FILES = {name: (WEB_GROUP / name).read_text() for name in ("member.yaml", "server.py")}

Start = namedtuple("Start", "version port worker")

# Stands in for Python. The third server at v2 opens the second batch; if its parent is a listed victim, it kills it,
# which is as near as a test can get to the moment between starting a process and recording it.
_LAUNCHER = """#!/bin/sh
cd {folder}
echo "$VERSION $PORT $PPID" >> starts
if [ "$(grep -c '^v2 ' starts)" -ge 3 ] && grep -qx "$PPID" victims && mkdir struck 2> /dev/null; then
    kill -9 "$PPID"
fi
exec {python} "$@"
"""


class WebGroup:
    def __init__(self, stoker, folder):
        self.stoker, self.folder = stoker, folder
        launcher = folder / "launcher"
        launcher.write_text(_LAUNCHER.format(folder=shlex.quote(str(folder)), python=shlex.quote(sys.executable)))
        launcher.chmod(0o755)
        (folder / "victims").touch()
        template, parameters = (WEB_GROUP / "web_group.yaml").read_text(), {"python": str(launcher), "pause": 0}
        self.path = stoker.create("shop", template, files=FILES, parameters=parameters)
        [urls] = stoker.wait(self.path, "CREATE_COMPLETE")["outputs"]
        self.urls = urls["output_value"]

    def roll(self, victims=()):
        (self.folder / "victims").write_text("".join(f"{process.pid}\n" for process in victims))
        assert self.stoker.call("PATCH", self.path, {"parameters": {"version": "v2"}}).status == 202

    def starts(self, version):
        lines = map(str.split, (self.folder / "starts").read_text().splitlines())
        return [Start(said, int(port), int(worker)) for said, port, worker in lines if said == version]

    def delete(self):
        assert self.stoker.call("DELETE", self.path).status == 204
        self.stoker.wait(self.path, "DELETE_COMPLETE")


def flower_tasks(url, token, *labels):
    """The tasks that Flower lists, once it has one that succeeded for each of these (name, end of label) pairs."""

    def listed():
        headers = urllib3.make_headers(basic_auth=f"stoker:{token}")
        tasks = [t for t in urllib3.request("GET", f"{url}/api/tasks", headers=headers).json().values() if t["name"]]
        done = [task for task in tasks if task["state"] == "SUCCESS"]
        found = all(any(t["name"] == name and t["args"].endswith(f"{end}')") for t in done) for name, end in labels)
        return found and tasks

    return wait_until(listed, interval=0.2)
