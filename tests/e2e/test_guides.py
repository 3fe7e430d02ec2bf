"""The commands of the tutorial and of the guides to plans and to CI, run from the pages themselves.

A `text` block must appear in what the `sh` block before it printed, with `…` for anything.
"""

import re
import shutil
import subprocess

import pytest

from tests.support.files import EXAMPLES
from tests.support.servers import wait_until
from tests.support.stoker import BIN, clean_environment, stoker_up


def steps(page):
    return blocks_in((EXAMPLES.parent / "docs" / page).read_text(encoding="utf-8"))


def blocks_in(text):
    found = []
    for language, body in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if language == "sh":
            found.append((body, ""))
        elif language != "yaml":
            found[-1] = (found[-1][0], body)
    return found


def appears(shown, printed):
    lines = (".*".join(map(re.escape, line.split("…"))) if line != "…" else "(?s:.*)" for line in shown.splitlines())
    return re.search("^" + "\n".join(lines), printed, re.MULTILINE)


@pytest.mark.parametrize("page", ["tutorial.md", "guides/plans.md"])
def test_the_page_does_what_it_says(page, tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    with stoker_up(tmp_path, STOKER_TOKEN="") as server:  # as the page does, but on a free port
        env = server.env | {"PATH": f"{BIN}:{server.env['PATH']}"}

        def run(script, shown):
            options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "timeout": 120}
            done = subprocess.run(["sh", "-ec", script], env=env, cwd=folder, input="", **options)
            assert done.returncode == int(shown.startswith("error:")), script + done.stdout
            return done.stdout

        plan_id = None
        for script, shown in steps(page):
            if script == "stoker up\n":
                continue
            if script.startswith("stoker stack why"):  # the reader is told to give it a few seconds
                wait_until(lambda script=script, shown=shown: appears(shown, run(script, shown)), 60, interval=0.5)
                continue
            printed = run(script.replace("PLAN_ID", str(plan_id)), shown)
            assert appears(shown, printed), script + printed
            plan_id = next(iter(re.findall(r"stoker stack apply \S+ (\S+)", printed)), plan_id)
        assert run("stoker stack list --format json", "") == "[]\n"


def test_the_guide_to_ci_does_what_it_says_and_its_workflow_has_no_other_command(tmp_path):
    (folder := tmp_path / "repository").mkdir()
    env = clean_environment(STOKER_STATE_DIR=str(tmp_path / "state"))
    env["PATH"] = f"{BIN}:{env['PATH']}"
    page = (EXAMPLES.parent / "docs" / "guides/deploy-from-ci.md").read_text(encoding="utf-8")
    for script, shown in blocks_in(page):
        done = subprocess.run(["sh", "-ec", script], env=env, cwd=folder, capture_output=True, encoding="utf-8")
        assert done.returncode == 0 and appears(shown, done.stdout), script + done.stdout + done.stderr
    tried = {line for script, _ in blocks_in(page) for line in script.splitlines()}
    in_workflow = re.findall(r"run: (stoker .*)", page)
    assert len(in_workflow) == 2 and set(in_workflow) <= tried
