"""Help, completion, and how the client logs in."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.api import Api
from tests.support.stoker import BIN
from tools.docs.manual import every_command


def test_every_argument_and_option_is_explained():
    bare = [f"{name} {one.name}" for name, command in every_command() for one in command.params if not one.help]
    assert bare == []


def test_every_command_that_asks_a_server_can_answer_in_json():
    options = {name: {one.opts[0] for one in command.params} for name, command in every_command()}
    without = {name for name, own in options.items() if "--url" in own and "--format" not in own}
    # These write nothing but JSON.
    assert without == {"stoker stack export", "stoker stack abandon"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("stoker s", ["schema", "stack", "schedule", "software", "server"]),
        ("stoker stack pla", ["plan", "plans"]),
        ("stoker stack drift shop --rep", ["--repair"]),
        ("stoker stack why shop --format j", ["json"]),
    ],
)
def test_bash_completes(typed, offered):
    script = f"""
        eval "$(stoker --show-completion)"
        COMP_WORDS=({typed}); COMP_CWORD={len(typed.split()) - 1}
        $(complete -p stoker | sed 's/.*-F \\([^ ]*\\).*/\\1/') stoker
        echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == offered, done.stderr


def test_a_clouds_token_is_not_sent_to_a_server_that_does_not_use_keystone(stoker, monkeypatch):
    use_a_cloud(monkeypatch)
    assert "give a valid token" in stoker.refused("stack list")


def use_a_cloud(monkeypatch):
    """Its token is one that the server would take, so a request that bears it succeeds."""
    auth = f"{{endpoint: '{os.environ['STOKER_URL']}', token: {os.environ['STOKER_TOKEN']}}}"
    Path("clouds.yaml").write_text(f"clouds: {{mine: {{auth_type: admin_token, auth: {auth}}}}}")
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(Path("clouds.yaml").absolute()))
    monkeypatch.setenv("OS_CLOUD", "mine")
    monkeypatch.delenv("STOKER_TOKEN")


def test_a_server_on_keystone_gets_the_token_of_the_cloud(stoker, monkeypatch):
    use_a_cloud(monkeypatch)
    stoker.api = Api(stoker.api.world, "keystone", stoker.api.app.extensions["stoker"].authenticator)
    assert stoker.json("stack list") == []
    monkeypatch.setenv("OS_CLOUD", "absent")
    assert "cannot log in to Keystone" in stoker.refused("stack list")
