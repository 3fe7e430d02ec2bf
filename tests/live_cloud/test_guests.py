"""The programs that real images have, run on what Stoker gave to the lab's Nova. See docs/concepts/guests.md."""

import base64
import json

import pytest

from tests.live_cloud import guest
from tests.live_cloud.rig import PATIENCE, Stacks, attr, cloud_variables, ref, server
from tests.support.servers import wait_until
from tests.support.stoker import stoker_up
from tests.support.world import hot, resource
from tools.guests.roots import guest_root

pytestmark = pytest.mark.skipif(bool(guest.lacking()), reason=guest.lacking() or "")

WEB = "a-server-whose-name-would-be-too-long-for-a-host"

# cloudbase-init's own plug-in. There is no Windows here, so it prints each script in place of running it.
CLOUDBASE_INIT = """
import json, sys
from cloudbaseinit.conf import CONF
from cloudbaseinit.plugins.common import execcmd, userdata

def show(command):
    print(json.dumps([type(command).__name__, open(command._target_path).read()]))
    return b"", b"", 0

execcmd.BaseCommand.execute = execcmd.BaseCommand.__call__ = show
CONF.set_override("heat_config_dir", "/cfn")
userdata.UserDataPlugin()._process_user_data(sys.stdin.buffer.read(), None)
"""


@pytest.fixture(scope="module")
def stoker(tmp_path_factory):
    with stoker_up(tmp_path_factory.mktemp("guests"), STOKER_PUBLIC_URL=guest.PUBLIC_URL, **cloud_variables()) as up:
        yield up


@pytest.fixture
def stacks(stoker):
    with Stacks.of(stoker) as made:
        yield made


@pytest.fixture
def disk(tmp_path, stoker):
    made = guest.Disk(tmp_path, guest_root(), stoker.port)
    yield made
    if made.log.exists():
        print(made.log.read_text(errors="replace"))


@pytest.fixture
def instance_of(admin):
    def read(stack):
        server_id = wait_until(lambda: stack.ids().get(WEB), PATIENCE, interval=0.25)
        shown = admin.compute.get(f"/servers/{server_id}", microversion="2.3").json()["server"]
        user_data = base64.b64decode(shown["OS-EXT-SRV-ATTR:user_data"]).decode()
        return guest.Instance(server_id, shown["OS-EXT-SRV-ATTR:hostname"], user_data)

    return read


def web(user_data, **properties):
    return server(networks=[{"allocate_network": "none"}], user_data=user_data, **properties)


def deploying(word):
    """The user data signals the guest's host name, and a deployment sends `word` back in capitals."""
    script = """#!/bin/sh\nNOTIFY --data-binary '{"id": "host", "data": "'$(hostname)'"}'\n"""
    boot = {"str_replace": {"template": script, "params": {"NOTIFY": attr("handle", "curl_cli")}}}
    config = '#!/bin/sh\nprintf %s "$word" | tr a-z A-Z > "$heat_outputs_path.loud"\n'
    declared = {"inputs": [{"name": "word"}], "outputs": [{"name": "loud"}]}
    deployment = {"config": ref("config"), "server": ref(WEB), "input_values": {"word": word}}
    resources = {
        "handle": resource("OS::Heat::WaitConditionHandle"),
        "wait": resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=1500),
        WEB: web(boot, user_data_format="SOFTWARE_CONFIG"),
        "config": resource("OS::Heat::SoftwareConfig", group="script", config=config, **declared),
        "deploy": resource("OS::Heat::SoftwareDeployment", **deployment),
    }
    return hot(resources, {"name": attr(WEB, "name"), "signal": attr("wait", "data"), "loud": attr("deploy", "loud")})


def assert_deployed(stack, word):
    outputs = stack.outputs()
    assert (json.loads(outputs["signal"]), outputs["loud"]) == ({"host": outputs["name"]}, word.upper())


def test_the_agents_signal_and_deploy_and_do_so_for_the_next_server_on_that_disk(stacks, disk, instance_of):
    for word in ("first", "second"):
        stack = stacks.start(deploying(word))

        with disk.in_chroot(instance_of(stack)):
            assert_deployed(stack.wait("CREATE_COMPLETE"), word)
            assert_deployed(stack.update(deploying("changed")), "changed")

        stack.delete()


def test_cfn_init_is_linked_and_reads_the_metadata_of_the_server_that_has_the_disk(stacks, disk, instance_of):
    for word in ("first", "second"):
        metadata = {"AWS::CloudFormation::Init": {"config": {"files": {"/word": {"content": word}}}}}
        stack = stacks.create(hot({WEB: web("/opt/aws/bin/cfn-init", admin_user=word) | {"metadata": metadata}}))

        with disk.in_chroot(instance_of(stack), then="true") as booted:
            booted.wait(300)

        assert disk.run("cat", "/word").stdout == word
        assert disk.run("id", "-un", word).stdout == f"{word}\n"
    modes = disk.run("stat", "-c", "%a", "/opt/aws/bin", "/var/lib/heat-cfntools/cfn-init-data").stdout
    assert modes.split() == ["755", "600"]


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("#ps1\ndir é\n", ["PowershellSysnative", "#ps1\ndir é\n"]),
        ("rem cmd\ndir\n", ["Shell", "rem cmd\ndir\n"]),
        ("<powershell>dir</powershell>", ["PowershellSysnative", "dir"]),
    ],
)
def test_cloudbase_init_finds_the_script_and_saves_the_metadata(stacks, disk, instance_of, script, found):
    stack = stacks.create(hot({WEB: web(script) | {"metadata": {"a": 1}}}))

    ran = disk.run("/opt/agents/bin/python", "-c", CLOUDBASE_INIT, stdin=instance_of(stack).user_data)

    assert [json.loads(line) for line in ran.stdout.splitlines()] == [found], ran.stderr
    assert json.loads(disk.run("cat", "/cfn/cfn-init-data").stdout) == {"a": 1}


@pytest.mark.parametrize("version", ["3.0.0", "3.3.0"])
def test_ignition_accepts_its_config_without_a_warning(stacks, disk, instance_of, version):
    own = {"ignition": {"version": version}, "storage": {"files": [{"path": "/etc/own", "mode": 0o644}]}}
    stack = stacks.create(hot({WEB: web(json.dumps(own), user_data_format="SOFTWARE_CONFIG")}))
    sent = instance_of(stack).user_data

    ran = disk.run("ignition-validate", "-", stdin=sent)

    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
    assert len(json.loads(sent)["storage"]["files"]) == 3


def test_a_long_name_and_ignitions_files_are_as_heats(cloud, stacks, instance_of):
    template = hot({WEB: web('{"ignition": {"version": "3.0.0"}}', user_data_format="SOFTWARE_CONFIG")})

    def seen(orchestrator):
        instance = instance_of(orchestrator.create(template))
        paths = [one["path"] for one in json.loads(instance.user_data)["storage"]["files"]]
        return instance.hostname[:-12], paths

    with Stacks(cloud.orchestration.get_endpoint(), cloud.auth_token) as heat:
        assert seen(stacks) == seen(heat)


def test_a_debian_guest_boots_signals_and_deploys(stacks, disk, instance_of):
    stack = stacks.start(deploying("booted"))

    with disk.under_qemu(instance_of(stack)):
        wait_until(lambda: not stack.show()["stack_status"].endswith("IN_PROGRESS"), 1500, interval=2)

    assert_deployed(stack.wait("CREATE_COMPLETE"), "booted")
