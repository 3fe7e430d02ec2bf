"""`--embedded` in real processes: at once, killed, interrupted, and beside other stacks."""

import json
import signal
import subprocess

import psutil
import pytest

from tests.support.servers import wait_until
from tests.support.stoker import BIN, clean_environment
from tests.support.world import hot, resource

GATE = '''
from pathlib import Path
from stoker.sdk import Kind, NotYet, Property, ResourceType

class Gate(ResourceType):
    """Its create ends when the file NAME.open exists."""

    name = "Test::Gate"
    properties = {"name": Property(Kind.STRING, "The start of its files' names.")}

    def handle_create(self, ctx):
        ctx.physical_id = ctx.token

    def check_create_complete(self, ctx, state):
        Path(ctx.properties["name"] + ".seen").write_text(ctx.physical_id)
        return Path(ctx.properties["name"] + ".open").exists() or NotYet(after=0.1)
'''


class Pipeline:
    def __init__(self, folder, **variables):
        self.folder, self.started = folder, []
        (folder / "plugins").mkdir()
        (folder / "plugins" / "gate.py").write_text(GATE)
        own = {"STOKER_STATE_DIR": str(folder / "state"), "STOKER_PLUGIN_DIR": str(folder / "plugins")}
        self.env = clean_environment(**own, STOKER_LEASE_SECONDS="2", **variables)

    def write(self, name, **resources):
        (self.folder / f"{name}.yaml").write_text(json.dumps(hot(resources)))
        return f"{name} -t {name}.yaml"

    def gated(self, name):
        return self.write(name, gate=resource("Test::Gate", name=name))

    def start(self, line, **variables):
        command = [BIN / "stoker", "stack", *line.split(), "--embedded"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.started.append(subprocess.Popen(command, env=self.env | variables, cwd=self.folder, text=True, **streams))
        return self.started[-1]

    def run(self, line, status=0, **variables):
        return ended(self.start(line, **variables), status)

    def reach(self, name):
        """Returns the id of the gate that is being polled."""
        seen = self.folder / f"{name}.seen"
        seen.unlink(missing_ok=True)
        return wait_until(lambda: seen.exists() and seen.read_text(), 90, interval=0.05)

    def open(self, name):
        (self.folder / f"{name}.open").touch()


def ended(process, status=0):
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == status, printed
    return printed


@pytest.fixture
def pipeline(request, tmp_path):
    shared = {}
    if getattr(request, "param", None) == "postgresql":
        shared = {"STOKER_DATABASE_URL": request.getfixturevalue("postgresql").url, "STOKER_SECRET_KEY": "k" * 32}
    made = Pipeline(tmp_path, **shared)
    yield made
    for process in made.started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("pipeline", ["folder", "postgresql"], indirect=True)
def test_two_first_deploys_at_once_make_one_stack_and_the_one_that_outlives_the_other_ends_it(pipeline):
    line = f"deploy {pipeline.gated('shop')}"
    first, second = pipeline.start(line), pipeline.start(line)
    for process in (first, second):
        assert any("create accepted" in printed for printed in process.stdout)
    gate = pipeline.reach("shop")
    assert [one for one in psutil.Process(first.pid).net_connections("all") if one.status == "LISTEN"] == []
    first.kill()
    pipeline.open("shop")
    assert "shop  CREATE_COMPLETE" in ended(second)
    assert (pipeline.folder / "shop.seen").read_text() == gate


def test_what_a_stopped_run_left_is_untouched_by_those_that_cannot_run_it_and_carried_on_by_the_next(pipeline):
    line, bare = f"deploy {pipeline.gated('shop')}", {"STOKER_PLUGIN_DIR": ""}
    stopped = pipeline.start(line)
    gate = pipeline.reach("shop")
    stopped.send_signal(signal.SIGINT)
    assert "stoker stack wait shop --embedded" in ended(stopped, 130)

    # It lasts until the other stack's step is overdue.
    slow = resource("OS::Heat::TestResource", action_wait_secs={"create": 2.5})
    other = pipeline.write("other", slow=slow, handle=resource("OS::Heat::WaitConditionHandle"))
    creating, waiting = pipeline.start(f"create {other}", **bare), pipeline.start("wait shop", **bare)
    printed = ended(creating)
    assert "other  CREATE_COMPLETE" in printed and "needs a lasting server for signals (handle)" in printed
    assert "setting for Test::Gate" in ended(waiting, 1)

    pipeline.open("shop")
    assert "shop  CREATE_COMPLETE" in pipeline.run(line)
    assert (pipeline.folder / "shop.seen").read_text() == gate
