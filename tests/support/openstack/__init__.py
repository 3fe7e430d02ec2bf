"""A simulated OpenStack: Nova, Neutron, Cinder, Octavia, Keystone, Glance and Swift, on a virtual clock.

It sits behind the real `Client`, openstacksdk and keystoneauth as a `requests` transport, with no socket or thread.

    cloud = SimulatedCloud(seed=1)
    with cloud.world(folder) as world:          # `user="admin"` for the administrators' types
        stack = world.create(template)

tests/resources/openstack/conftest.py has these as the fixtures `openstack`, `world` and `admin_world`.
For a world of your own, set `cloud.clock` and give `cloud.provider()` to `cloud_types`. As in the lab, a new cloud has
the flavors `m1.tiny` and `m1.small`, the images `cirros` and `cirros-alt` and the external network `public`.

Looking, which makes no call:

    cloud.things("volume")                      # by id, as the API shows them; the kinds are in `routing.KINDS`
    cloud.calls, cloud.calls_to(NETWORK, "POST", "/ports")      # each a `Call`; the second has only Stoker's
    cloud.changes                               # each a `Change`: who created, changed or deleted what, in which call
    cloud.made_by(thing_id)                     # STOKER, NEIGHBOUR, or None for what the cloud began with
    cloud.left_by(STOKER)                       # (kind, id) of all that it made and that is still there

Misbehaving, towards Stoker only. `method` and `path` are regular expressions, and a path has no version in it:

    cloud.fail(Error(503), NETWORK, "POST", "/networks", times=3)       # or `seconds=`, `rate=`; `skip=` spares some
    cloud.fail(Timeout(), method=WRITES, rate=0.05)     # `faults.py` has them all; the result has `hits` and `stop()`
    cloud.before.append(hook), cloud.after.append(hook) # `hook(call)` may raise WorkerDied, or run the world
    cloud.force("volume", volume_id, seconds=30, status="maintenance")  # a state that no request leads to

keystoneauth logs in again after a 401 and repeats the call once, so it takes two for Stoker to see one.

Settings are attributes: `seconds` (how long each kind of transition takes), `skew`, `page_size`, `soft_delete`,
`zones`, `personality_quota`, `extensions` and `tags_in_create`. `cloud.neighbour` is somebody else with the same
rights: see `neighbour.py`.
"""

from tests.support.openstack.cloud import SimulatedCloud
from tests.support.openstack.faults import (
    WRITES,
    EndsInError,
    Error,
    Late,
    Proxy404,
    ShortPage,
    Slow,
    Timeout,
    Unreachable,
    Wrong404,
)
from tests.support.openstack.neighbour import Neighbour, Refusal
from tests.support.openstack.routing import BALANCER, COMPUTE, IDENTITY, IMAGE, NETWORK, OBJECT_STORE, STORAGE
from tests.support.openstack.state import NEIGHBOUR, STOKER

__all__ = [
    "BALANCER",
    "COMPUTE",
    "IDENTITY",
    "IMAGE",
    "NEIGHBOUR",
    "NETWORK",
    "OBJECT_STORE",
    "STOKER",
    "STORAGE",
    "WRITES",
    "EndsInError",
    "Error",
    "Late",
    "Neighbour",
    "Proxy404",
    "Refusal",
    "ShortPage",
    "SimulatedCloud",
    "Slow",
    "Timeout",
    "Unreachable",
    "Wrong404",
]
