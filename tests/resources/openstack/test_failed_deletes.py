"""Data whose delete failed, and which a later update wants again, is read before anything is decided."""

import pytest

from tests.support.openstack import STORAGE, Error
from tests.support.world import as_files, hot, resource

VOLUME = resource("OS::Cinder::Volume", size=1)
FILES = as_files(inner=hot({"disk": VOLUME, "net": resource("OS::Neutron::Net")}))
HOLDERS = {
    "volume": VOLUME,
    "nested": resource("inner.yaml"),
    "group": resource("OS::Heat::ResourceGroup", count=1, resource_def={"type": "inner.yaml"}),
    "scaling": resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=1, resource=VOLUME),
}


@pytest.mark.parametrize("is_gone", [False, True])
@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_it_is_kept_unless_it_is_gone(world, openstack, holder, is_gone):
    stack = world.create(hot({"a": holder}), files=FILES)
    [disk], networks = openstack.things("volume"), len(openstack.things("network"))
    openstack.fail(Error(403), STORAGE, "DELETE")
    stack.update(hot({})).settle("UPDATE_FAILED")
    if is_gone:
        openstack.neighbour.delete("volume", disk)
        world.run_for(10)

    stack.update(hot({"a": holder}), files=FILES).settle("UPDATE_COMPLETE")

    [now] = openstack.things("volume")
    assert (now != disk, len(openstack.things("network"))) == (is_gone, networks)
    stack.delete().settle("DELETE_COMPLETE")
    assert openstack.things("volume") == {}
