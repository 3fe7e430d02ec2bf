import os

import pytest

from tests.cli.terminal import Terminal


@pytest.fixture(autouse=True)
def blank_slate(tmp_path, monkeypatch):
    """No variable, stoker.toml or state folder of the developer's reaches a test."""
    for name in list(os.environ):
        if name.startswith(("STOKER_", "FLOWER_", "OS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("STOKER_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stoker(blank_slate, world, monkeypatch, capsys):
    return Terminal(world, monkeypatch, capsys)
