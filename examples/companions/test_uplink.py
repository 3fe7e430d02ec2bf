"""Run with `pytest examples/companions`."""

from pathlib import Path

from stoker.sdk.testing import World

from .uplink import Fabric, Network, Subnet, Uplink

TEMPLATE = Path(__file__).with_name("stack.yaml").read_text()


def test_the_companions_are_readable_and_go_with_their_owner(tmp_path):
    fabric = Fabric(tmp_path / "fabric")
    with World(tmp_path, [Network(fabric), Subnet(fabric), Uplink(fabric)]) as world:
        stack = world.create(TEMPLATE)
        assert stack.output("cidr") == "10.1.0.0/24"
        assert stack.output("network") == stack.companions("link")["network"].physical_id
        assert len(fabric.things()) == 3

        stack.delete().settle("DELETE_COMPLETE")
        assert fabric.things() == {}
