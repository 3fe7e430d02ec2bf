"""`stoker stack` against a real server, on the examples."""

import json
import re
import subprocess

import pytest
import urllib3

from tests.e2e.terminal import on_terminal
from tests.support.files import EXAMPLES
from tests.support.stoker import BIN, stoker_up
from tests.support.world import hot, resource


@pytest.fixture
def stoker(tmp_path):
    with stoker_up(tmp_path) as server:
        yield server


@pytest.fixture
def stack(stoker):
    """Runs `stoker stack ...`, which finds the server through the state folder."""

    def run(*arguments, status=0):
        command = [BIN / "stoker", "stack", *arguments]
        result = subprocess.run(command, env=stoker.env, cwd=EXAMPLES, input="", capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return run


def written(folder, **resources):
    (folder / "stack.json").write_text(json.dumps(hot(resources)))
    return folder / "stack.json"


def test_the_first_example_from_create_to_delete_in_plain_lines(stack):
    lines = stack("create", "first", "-t", "first.yaml", "-P", "greeting=Hi", "--wait")
    assert "\x1b" not in lines
    assert re.findall(r"^\S+Z  (\S+)  CREATE_COMPLETE", lines, re.MULTILINE) == ["first/name", "first/message", "first"]
    name = re.fullmatch(r"Hi, (\w{8})!\n", stack("output", "first", "message"))[1]
    assert f"Bye, {name}!" in stack("update", "first", "--existing", "-P", "greeting=Bye", "--wait")
    assert re.search(r"first +UPDATE_COMPLETE", stack("list"))
    assert json.loads(stack("show", "first", "-f", "json"))["parameters"]["greeting"] == "Bye"
    assert "first/message  UPDATE_COMPLETE" in stack("events", "first")
    assert "DELETE_COMPLETE" in stack("delete", "first", "--wait")
    assert "could not be found" in stack("show", "first", status=1)


def test_the_nested_example_serves_its_pages(stack, tmp_path):
    pages = tmp_path / "pages"
    stack(
        "create", "site", "-t", "nested/site.yaml", "-e", "nested/environment.yaml", "-P", f"folder={pages}", "--wait"
    )
    page = urllib3.request("GET", stack("output", "site", "url").strip()).data.decode()
    assert page == "<p>Welcome.</p>\n<footer>Served by Stoker</footer>\n"
    assert re.search(r"about/file +Stoker::Local::File +CREATE_COMPLETE", stack("resources", "site"))
    stack("delete", "site", "--wait")
    assert not list(pages.iterdir())


def test_a_failure_a_rollback_and_a_refusal_exit_with_1(stack, tmp_path):
    dying = written(tmp_path, job=resource("Stoker::Local::Process", command=["sh", "-c", "echo no disk; exit 3"]))
    told = stack("create", "bad", "-t", dying, "--wait", status=1)
    assert re.search("error: bad is CREATE_FAILED: .*exited with code 3.*no disk", told)
    assert "ROLLBACK_COMPLETE" in stack("create", "undone", "-t", dying, "--enable-rollback", "--wait", status=1)

    refused = stack("create", "typo", "-t", written(tmp_path, r=resource("OS::Heat::Nonee")), "--wait", status=1)
    assert "OS::Heat::Nonee" in refused and "stack.json:1:" in refused
    assert "typo" not in stack("list")


def test_a_terminal_gets_a_live_tree_and_ctrl_c_only_stops_the_waiting(stoker, stack, tmp_path):
    member = {"type": "OS::Heat::TestResource", "properties": {"action_wait_secs": {"create": -1}}}
    template = written(tmp_path, web=resource("OS::Heat::ResourceGroup", count=2, resource_def=member))
    command = [BIN / "stoker", "stack", "create", "shop", "-t", template, "--wait"]
    with on_terminal(*command, env=stoker.env, cwd=tmp_path) as terminal:
        terminal.expect(r"└─ web +CREATE_IN_PROGRESS +░+ 0/2")
        terminal.expect(r"   └─ 1 +CREATE_IN_PROGRESS")
        terminal.press_ctrl_c()
        assert terminal.wait() == 130
    assert re.search(r"shop +CREATE_IN_PROGRESS", stack("list"))

    with on_terminal(
        BIN / "stoker", "stack", "delete", "shop", "-y", "--wait", env=stoker.env, cwd=tmp_path
    ) as terminal:
        assert terminal.wait() == 0
        terminal.expect(r"shop +DELETE_COMPLETE")
