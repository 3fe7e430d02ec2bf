"""The examples of groups, run with the commands that docs/guides/groups.md gives, against a real `stoker up`."""

import json
import os
import re
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

from stoker.demo.visitor import serving
from tests.e2e.terminal import on_terminal
from tests.support.alarms import alertmanager, aodh
from tests.support.files import EXAMPLES
from tests.support.servers import wait_until
from tests.support.stoker import BIN, stoker_up

EVERY_OTHER_SECOND = "* * * * * */2"


class Operator:
    def __init__(self, stoker):
        self.stoker, self.env = stoker, stoker.env | {"STOKER_PROJECT": "demo"}

    def run(self, *arguments, status=0, stdin=""):
        command = [BIN / "stoker", *arguments]
        result = subprocess.run(command, env=self.env, cwd=EXAMPLES, input=stdin, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--format", "json", **options))

    def create(self, example, **parameters):
        given = [f"-P{name}={value}" for name, value in {"python": sys.executable, **parameters}.items()]
        made = self.json("stack", "create", "shop", "-t", f"groups/{example}.yaml", *given, "--wait")
        self.path = f"/stacks/shop/{made['id']}"

    def get(self, path):
        return self.stoker.call("GET", self.path + path).json()

    def output(self, key):
        return self.get(f"/outputs/{key}")["output"]["output_value"]

    def until_serving(self, **versions):
        """A member that is still being built has no URL yet."""
        wait_until(lambda: all(urls := self.output("urls")) and serving(urls) == versions, timeout=60, interval=0.1)


@pytest.fixture
def operator(tmp_path):
    with stoker_up(tmp_path) as stoker:
        yield Operator(stoker)
    assert "Traceback" not in stoker.log.read_text()


def test_a_canary_is_approved_and_the_next_is_rolled_back_by_an_alarm(operator):
    operator.create("canary", bake_time=0.5)
    update = (BIN / "stoker", "stack", "update", "shop", "--existing", "--wait")

    with on_terminal(*update, "-P", "version=v2", env=operator.env, cwd=EXAMPLES) as terminal:
        terminal.expect(
            r"web is holding \(awaiting approval\).*`stoker rollout approve shop web --project demo --checkpoint 1`"
        )
        assert serving(operator.output("urls")) == {"v1": 3, "v2": 1}
        assert re.search(r"web +awaiting approval +1/4 +4/4", operator.run("rollout", "status", "shop"))
        assert (
            operator.run("rollout", "approve", "shop", "web", "--checkpoint", "1")
            == "web: Rollout approved past 1 of 4 members\n"
        )
        assert terminal.wait() == 0
    assert serving(operator.output("urls")) == {"v2": 4}

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*update, "-P", "version=v3"], env=operator.env, **pipes) as waiting:
        assert any(line.startswith("web is holding (awaiting approval)") for line in waiting.stdout)
        assert urllib3.request("POST", operator.output("alarm_url"), json=alertmanager()).status == 200
        rest = waiting.stdout.read()
    assert waiting.returncode == 1 and "HighLoad" in rest and "shop is ROLLBACK_COMPLETE" in rest
    assert serving(operator.output("urls")) == {"v2": 4}


def test_a_canary_is_paused_and_aborted(operator):
    operator.create("canary", bake_time=0)
    assert "No group of stack shop has a rollout" in operator.run("rollout", "pause", "shop", status=1)
    operator.run("stack", "update", "shop", "--existing", "-P", "version=v2")
    wait_until(lambda: operator.get("/groups/web")["group"]["rollout"]["stage"] == "awaiting approval")

    assert operator.json("rollout", "pause", "shop") == [{"group": "web", "result": "Rollout paused"}]
    assert operator.json("rollout", "status", "shop", "web")[0]["rollout"]["paused"]
    assert operator.json("rollout", "abort", "shop", "--wait")["stack_status"] == "ROLLBACK_COMPLETE"
    assert serving(operator.output("urls")) == {"v1": 4}


def test_office_hours_open_and_close_and_an_alarm_adds_a_server(operator):
    never = f"0 0 1 {(datetime.now(UTC) + timedelta(days=180)).month} *"
    operator.create("office_hours", opens=EVERY_OTHER_SECOND, closes=never)
    operator.until_serving(v1=3)
    evening, morning = operator.json("schedule", "list", "shop")
    assert evening["last_firing"] is None and morning["last_firing"] < morning["next_firing"]
    assert re.search(r"shop/morning .*\(Europe/Berlin\) +web: min 3 +\S+Z +\S+Z", operator.run("schedule", "list"))

    signal_url = operator.get("/resources/busy")["resource"]["attributes"]["signal_url"]
    for url, body in ((operator.output("alarm_url"), alertmanager("resolved")), (signal_url, aodh())):
        assert urllib3.request("POST", url, json=body).status == 200
    ignored = operator.run("stack", "signal", "shop", "busy", "--data-file", "-", stdin=json.dumps(aodh()))
    assert ignored.startswith("busy: Signal ignored: web is cooling down")
    operator.until_serving(v1=4)

    operator.run(
        "stack", "update", "shop", "--existing", f"-Popens={never}", f"-Pcloses={EVERY_OTHER_SECOND}", "--wait"
    )
    operator.until_serving(v1=1)


def test_a_killed_server_is_healed_and_a_removed_one_drains(operator):
    operator.create("self_healing")
    kept, leaving, _ = (member["name"] for member in operator.json("group", "members", "shop"))

    def pids():
        listed = operator.get("/resources?nested_depth=2&with_detail=true&name=server")["resources"]
        return {one["attributes"]["pid"] for one in listed}

    before = pids()
    os.kill(victim := min(before), signal.SIGKILL)
    wait_until(lambda: victim not in pids() and operator.get("/groups/web")["group"]["serving"] == 3, interval=0.1)
    urls = operator.output("urls")
    assert serving(urls) == {"v1": 3}
    assert before - pids() == {victim}

    operator.run("group", "protect", "shop", "web", kept)
    assert "is protected" in operator.run("group", "remove", "shop", "web", kept, status=1)
    operator.run("group", "remove", "shop", "web", leaving)
    wait_until(lambda: len(operator.output("urls")) == 2)
    assert re.search(
        rf"{kept} +serving .* protected\nweb +{leaving} +draining", operator.run("group", "members", "shop")
    )
    assert serving(urls) == {"v1": 3}, "it is out of the outputs, and still answers"
    assert operator.run("group", "drained", "shop", "web", leaving) == f"web: Drained: {leaving}\n"
    wait_until(lambda: serving(urls) == {"v1": 2})
    assert kept in operator.run("group", "unprotect", "shop", "web", kept)

    nested = operator.json("stack", "signal", "shop", f"web/{kept}/handle", "--data", '{"reason": "hello"}')
    assert nested["result"].endswith("reason:hello")
    assert "not valid JSON" in operator.run("stack", "signal", "shop", "web", "--data", "{", status=1)
