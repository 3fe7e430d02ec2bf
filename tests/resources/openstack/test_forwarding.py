"""What port forwards hold passes to whoever wants it, in one update."""

import pytest

from tests.live_cloud.rig import failing_after, ref
from tests.resources.openstack.scenarios.forwarding import ASSOCIATION, around, forward
from tests.support.world import hot, resource


def numbers(openstack):
    return {
        key: (one["external_port"], one["internal_port"]) for key, one in openstack.things("port_forwarding").items()
    }


def test_two_swap_their_ports(world, openstack):
    stack = world.create(around(a=forward(80), b=forward(81)))
    a, b = stack["a"].physical_id, stack["b"].physical_id

    stack.update(around(a=forward(81), b=forward(80))).settle("UPDATE_COMPLETE")

    assert numbers(openstack) == {a: (81, 81), b: (80, 80)}


@pytest.mark.parametrize("name", ["a", "b"])
def test_an_association_becomes_one_and_back(world, openstack, name):
    def state():
        [address] = openstack.things("floatingip").values()
        return address["port_id"], list(numbers(openstack).values())

    stack, forwarding = world.create(around(a=ASSOCIATION)), {name: forward(80)}
    associated = stack["port"].physical_id, []

    stack.update(around(**forwarding, **failing_after(name)), disable_rollback=False).settle("ROLLBACK_COMPLETE")
    assert state() == associated
    stack.update(around(**forwarding)).settle("UPDATE_COMPLETE")
    assert state() == (None, [(80, 80)])
    stack.update(around(a=ASSOCIATION)).settle("UPDATE_COMPLETE")
    assert state() == associated


def test_one_does_not_undo_an_association_that_stays(world, openstack):
    stack = world.create(around(a=ASSOCIATION))

    stack.update(around(a=ASSOCIATION, b=forward(80))).settle("UPDATE_FAILED")

    assert [one["port_id"] for one in openstack.things("floatingip").values()] == [stack["port"].physical_id]


def test_two_rbac_policies_swap_their_projects(world, openstack):
    def sharing(**targets):
        shared = {"object_type": "network", "object_id": ref("net"), "action": "access_as_shared"}
        policies = {
            name: resource("OS::Neutron::RBACPolicy", target_tenant=one, **shared) for name, one in targets.items()
        }
        return hot({"net": resource("OS::Neutron::Net"), **policies})

    stack = world.create(sharing(a="x", b="y"))

    stack.update(sharing(a="y", b="x")).settle("UPDATE_COMPLETE")

    assert [openstack.things("rbac_policy")[stack[name].physical_id]["target_tenant"] for name in "ab"] == ["y", "x"]
