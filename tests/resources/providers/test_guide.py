"""The example that opens the guide, run from the page itself. Its providers come from a mirror."""

import re
import shutil
import subprocess

from tests.e2e.test_guides import appears, blocks_in
from tests.support.files import EXAMPLES
from tests.support.providers import CONDA, runners, source_of, tofu_environment
from tests.support.stoker import BIN, stoker_up


def test_the_example_does_what_the_page_says(tmp_path):
    example = (EXAMPLES.parent / "docs" / "guides/providers.md").read_text(encoding="utf-8").split("\n## ")[1]
    example = re.sub(r"hashicorp/(\w+)", lambda found: source_of(found[1]), example).replace("stoker up\n", "")
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    with stoker_up(tmp_path, STOKER_TOKEN="", STOKER_PROVIDER_DIR=str(folder / "installed")) as server:
        env = server.env | tofu_environment(tmp_path) | {"PATH": f"{BIN}:{CONDA / 'bin'}:{server.env['PATH']}"}
        for script, shown in blocks_in(example):
            done = subprocess.run(["sh", "-ec", script], env=env, cwd=folder, input="", capture_output=True, text=True)
            assert done.returncode == 0 and appears(shown, done.stdout), script + done.stdout + done.stderr
    for runner in runners(server):
        runner.kill()
    assert not (folder / "site.pem").exists()
