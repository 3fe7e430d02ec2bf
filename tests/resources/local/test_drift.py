import os
import signal
import sys

import psutil

from app.service.plans import drift, plans
from app.service.requests.compose import StackRequest
from tests.resources.local.driving import settle
from tests.support.servers import wait_until
from tests.support.world import ADMIN, hot, resource


def checked(world, stack, repair=False):
    drift.start(world.stack_commands, ADMIN, stack.row, repair=repair)
    world.run_until(lambda: drift.report(world.runtime, stack.row)["status"] != "running")
    return {
        one["path"]: (one["drift"], one["properties"]) for one in drift.report(world.runtime, stack.row)["resources"]
    }


def test_an_edited_file_and_a_removed_one_are_reported_and_written_again(world, tmp_path):
    edited, removed = tmp_path / "edited", tmp_path / "removed"
    stack = world.create(
        hot({one.name: resource("Stoker::Local::File", path=str(one), content="ours") for one in (edited, removed)})
    )
    edited.write_text("theirs")
    edited.chmod(0o600)
    removed.unlink()
    differences = [
        {"name": "content", "expected": "ours", "actual": "theirs"},
        {"name": "mode", "expected": "0644", "actual": "0600"},
    ]
    assert checked(world, stack, repair=True) == {"edited": ("changed", differences), "removed": ("removed", [])}
    stack.settle("UPDATE_COMPLETE")
    assert edited.read_text() == removed.read_text() == "ours"
    assert checked(world, stack) == {}


def test_a_process_that_was_killed_is_started_again_on_its_port(world):
    command = [sys.executable, "-c", "import signal; signal.pause()"]
    template = hot(
        {"port": resource("Stoker::Local::Port"), "app": resource("Stoker::Local::Process", command=command)}
    )
    stack = settle(world.start(template), "CREATE_COMPLETE")
    port, pid = stack["port"].physical_id, stack.resource("app").attributes["pid"]
    assert checked(world, stack) == {}
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: checked(world, stack))
    assert checked(world, stack, repair=True) == {"app": ("removed", [])}
    settle(stack, "UPDATE_COMPLETE")
    assert psutil.Process(stack.resource("app").attributes["pid"]).cmdline() == command
    assert stack["port"].physical_id == port


def test_an_external_file_needs_no_properties_and_can_only_be_gone(world, tmp_path):
    (path := tmp_path / "theirs").write_text("theirs")
    stack = world.create(hot({"file": {"type": "Stoker::Local::File", "external_id": str(path)}}))
    assert checked(world, stack) == {}
    path.unlink()
    assert checked(world, stack) == {"file": ("removed", [])}


def test_a_file_that_was_put_right_by_hand_after_a_failed_converge_is_accepted(world, tmp_path):
    def template(fail):
        file = resource("Stoker::Local::File", ["first"], path=str(tmp_path / "file"), content="ours")
        return hot({"first": resource("OS::Heat::TestResource", fail=fail), "file": file})

    stack = world.create(template(False))
    (tmp_path / "file").write_text("theirs")
    stack.update(template(True), converge=True).settle("UPDATE_FAILED")
    (tmp_path / "file").write_text("ours")

    stack.update(template(False), converge=True).settle("UPDATE_COMPLETE")

    assert checked(world, stack) == {}


def test_a_plan_warns_of_an_edited_file_and_converging_leads_out_of_the_failure(world, tmp_path):
    def template(content):
        file = resource("Stoker::Local::File", ["first"], path=str(tmp_path / "file"), content=content)
        return hot({"first": resource("OS::Heat::TestResource", value=content), "file": file})

    def planned(content):
        request = StackRequest(template(content))
        plan = plans.for_update(world.stack_commands, ADMIN, stack.row, request, patch=False, save=False)
        return [one["error"] for one in plan["resources"] if one["error"]]

    stack = world.create(template("v1"))
    assert planned("v2") == []
    (tmp_path / "file").write_text("theirs")
    assert planned("v1") == planned("theirs") == []
    [warning] = planned("v2")
    assert "edited by hand" in warning and "--converge" in warning

    stack.update(template("v2")).settle("UPDATE_FAILED")
    assert warning in stack.row.reason and (tmp_path / "file").read_text() == "theirs"
    stack.update(template("v2"), converge=True).settle("UPDATE_COMPLETE")
    assert (tmp_path / "file").read_text() == "v2"
