"""The commands of docs/guides/clients.md, with the real programs. The test installs Ansible and the provider."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.e2e.test_guides import appears, steps
from tests.live_cloud.rig import cloud_variables
from tests.live_cloud.test_keystone import service  # noqa: F401
from tests.support.files import EXAMPLES
from tests.support.servers import missing
from tests.support.stoker import BIN, clean_environment

OPENSTACK, ANSIBLE, TOFU = steps("guides/clients.md")


@pytest.fixture
def follow(tmp_path):
    def run(step, programs, **variables):
        script, shown = step
        done = subprocess.run(
            ["sh", "-ec", script],
            env=clean_environment(**variables, PATH=f"{programs}:{BIN}:{os.defpath}"),
            cwd=shutil.copytree(EXAMPLES, tmp_path / "examples"),
            input="",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 and appears(shown, done.stdout), done.stdout + done.stderr

    return run


def as_its_user(stoker):
    """With another cloud's login in the way."""
    return cloud_variables() | {"STOKER_URL": stoker.url, "STOKER_TOKEN": stoker.token}


def test_the_openstack_command(follow, tenant_stoker):
    follow(OPENSTACK, BIN, **as_its_user(tenant_stoker))


def test_ansible(follow, tenant_stoker, tmp_path):
    subprocess.run([BIN / "uv", "venv", "-q", "--python", sys.executable, folder := tmp_path / "ansible"], check=True)
    install = [BIN / "uv", "pip", "install", "-q", "--python", folder / "bin" / "python"]
    subprocess.run([*install, "ansible==12.3.0", "openstacksdk<4.8"], check=True)
    follow(ANSIBLE, folder / "bin", **as_its_user(tenant_stoker), ANSIBLE_HOME=str(tmp_path), LC_ALL="C.UTF-8")


def test_opentofu(follow, service, tmp_path):  # noqa: F811
    micromamba = shutil.which("micromamba") or missing("micromamba", remedy="it installs OpenTofu and the provider")
    create = [
        micromamba,
        "create",
        "-qy",
        "-p",
        folder := tmp_path / "conda",
        "--override-channels",
        "-c",
        "conda-forge",
    ]
    subprocess.run([*create, "opentofu", "terraform-provider-openstack"], check=True)
    # conda-forge files the provider under another address than the one that OpenTofu would download it from.
    [program] = folder.glob("plugins/*/*/openstack")
    wanted = subprocess.run(
        [folder / "bin" / "tofu", f"-chdir={EXAMPLES / 'clients'}", "providers"], capture_output=True, text=True
    ).stdout
    shutil.copytree(program, tmp_path / "mirror" / wanted.partition("provider[")[2].partition("]")[0])
    (settings := tmp_path / "tofurc").write_text(
        f'provider_installation {{\n filesystem_mirror {{ path = "{tmp_path / "mirror"}" }}\n}}\n'
    )
    variables = {"STOKER_URL": service.url, "TF_CLI_CONFIG_FILE": str(settings), "CHECKPOINT_DISABLE": "1"}
    follow(TOFU, folder / "bin", **cloud_variables(), **variables)
