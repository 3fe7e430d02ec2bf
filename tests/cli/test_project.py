"""`stoker init`, `stoker --version`, and an ASCII locale."""

import json
import subprocess
import tomllib
from pathlib import Path

from tests.support.files import EXAMPLES
from tests.support.stoker import BIN, clean_environment
from tests.support.world import hot, resource

ROOT = EXAMPLES.parent


def test_init_writes_nothing_if_anything_is_in_the_way(stoker):
    Path("app").mkdir()
    Path("app/worker.yaml").symlink_to("nowhere")
    assert "would overwrite app/worker.yaml" in stoker.refused("init app")
    assert [one.name for one in Path("app").iterdir()] == ["worker.yaml"]


def test_the_version_is_the_projects(stoker):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert stoker("--version") == f"stoker {project['version']}\n"


def test_an_ascii_locale_changes_no_argument_file_or_output():
    Path("né.txt").write_text("名前", encoding="utf-8")
    text = {"list_join": [" ", [{"get_param": "word"}, {"get_file": "né.txt"}]]}
    file = resource("Stoker::Local::File", path=str(Path("écrit.txt").absolute()), content=text)
    template = hot({"file": file}, {"résumé": text}, parameters={"word": {"type": "string"}})
    Path("modèle.yaml").write_text(json.dumps(template, ensure_ascii=False), encoding="utf-8-sig")
    env = clean_environment(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0", STOKER_STATE_DIR="état")
    command = [BIN / "stoker", "stack", "deploy", "s", "-t", "modèle.yaml", "-P", "word=café", "--embedded"]
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split()[-3:] == ["résumé", "café", "名前"]
    assert Path("écrit.txt").read_text(encoding="utf-8") == "café 名前"
