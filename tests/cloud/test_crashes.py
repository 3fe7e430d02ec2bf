"""The worker is killed between the cloud's reply and the commit."""

import signal
from pathlib import Path

import pytest

from tests.cloud.rig import PATIENCE, PUBLIC, Stacks, cloud_variables, ref, routed, server, unique
from tests.support.stoker import stoker_up
from tests.support.world import hot, resource


@pytest.fixture(scope="module")
def mortal(tmp_path_factory):
    settings = {"STOKER_PLUGIN_DIR": str(Path(__file__).with_name("plugins")), "STOKER_LEASE_SECONDS": "3"}
    with stoker_up(tmp_path_factory.mktemp("mortal"), **settings, **cloud_variables()) as stoker:
        yield stoker


@pytest.fixture(scope="module")
def site(mortal):
    with Stacks.of(mortal) as stacks:
        yield stacks.create(hot(routed() | {"port": resource("OS::Neutron::Port", network=ref("net"))})).ids()


def cases(cloud, site, name):
    """What is declared, the POST that the worker dies after, and how the cloud lists all that was made."""
    on_net = lambda: [one for one in cloud.network.ports(network_id=site["net"]) if one.name.startswith(name)]  # noqa: E731
    servers = lambda: cloud.compute.servers(name=name)  # noqa: E731
    before = {one.id for one in cloud.network.ips()}
    stamped_ips = lambda: [  # noqa: E731
        one for one in cloud.network.ips() if one.id not in before and one.port_id == site["port"]
    ]
    with_subnet = server(name=name, networks=[{"subnet": site["subnet"]}])
    return {
        "server": (server(name=name, networks=[{"network": site["net"]}]), "/servers", servers),
        "port": (resource("OS::Neutron::Port", name=name, network=site["net"]), "/ports", on_net),
        "volume": (
            resource("OS::Cinder::Volume", name=name, size=1),
            "/volumes",
            lambda: cloud.volume.volumes(name=name),
        ),
        "floating IP": (
            resource("OS::Neutron::FloatingIP", floating_network=PUBLIC, port_id=site["port"]),
            "/floatingips",
            stamped_ips,
        ),
        "a server's port": (
            with_subnet,
            "/ports",
            lambda: [one for one in cloud.network.ports(network_id=site["net"]) if one.name.endswith("-port-0")],
        ),
        "security group with a description": (
            resource("OS::Neutron::SecurityGroup", name=name, description="Leaves no room for a stamp"),
            "/security-groups",
            lambda: cloud.network.security_groups(name=name),
        ),
    }


@pytest.mark.parametrize(
    "case", ["server", "port", "volume", "floating IP", "a server's port", "security group with a description"]
)
def test_the_cloud_ends_with_exactly_one_and_then_none(mortal, site, cloud, case):
    declared, path, listed = cases(cloud, site, unique())[case]
    (mortal.folder / "die-after").write_text(path)

    with Stacks.of(mortal) as stacks:
        stack = stacks.start(hot({"thing": declared}))
        assert mortal.process.wait(PATIENCE) == -signal.SIGKILL
        [orphan] = [one.id for one in listed()]
        mortal.start()
        stack.wait("CREATE_COMPLETE")

        assert [one.id for one in listed()] == [orphan]
        assert case == "a server's port" or stack.ids() == {"thing": orphan}

    assert list(listed()) == []
