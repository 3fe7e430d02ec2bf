"""An operator's resources undo only what they did."""

import pytest

from tests.live_cloud.rig import failing_after, ref
from tests.support.openstack import COMPUTE, IDENTITY, STOKER, Timeout
from tests.support.openstack.quotas import DEFAULT
from tests.support.world import hot, resource


class Limits:
    """Of a project that the operator has given 50 cores."""

    def __init__(self, openstack):
        self.neighbour = openstack.neighbour
        self.project = self.neighbour.create("project", name="team")["id"]
        self.set(cores=50)

    def set(self, **limits):
        self.neighbour.call(COMPUTE, "PUT", f"/os-quota-sets/{self.project}", {"quota_set": limits})

    def now(self):
        shown = self.neighbour.call(COMPUTE, "GET", f"/os-quota-sets/{self.project}")["quota_set"]
        return {key: value for key, value in shown.items() if value != DEFAULT}


@pytest.fixture
def limits(admin_world, openstack):
    return Limits(openstack)


def quota(**given):
    return resource("OS::Nova::Quota", project="team", **given)


def test_a_limit_goes_back_to_what_it_was_through_a_rollback_and_a_rename(admin_world, limits):
    stack = admin_world.create(hot({"a": quota(cores=60, ram=1)}))

    stack.update(hot({"b": quota(cores=70)} | failing_after("b")), disable_rollback=False).settle("ROLLBACK_COMPLETE")
    assert limits.now() == {"cores": 60, "ram": 1}
    stack.update(hot({"b": quota(cores=70)})).settle("UPDATE_COMPLETE")
    assert limits.now() == {"cores": 70}
    stack.delete().settle("DELETE_COMPLETE")
    assert limits.now() == {"cores": 50}


def test_limits_that_somebody_else_set_or_changed_are_left(admin_world, limits):
    stack = admin_world.create(hot({"a": quota(ram=1, instances=2)}))
    limits.set(ram=3)

    stack.delete().settle("DELETE_COMPLETE")

    assert limits.now() == {"cores": 50, "ram": 3}


def test_two_resources_cannot_set_one_limit(admin_world, limits):
    stack = admin_world.create(hot({"a": quota(cores=60)}))

    stack.update(hot({"a": quota(cores=60), "b": quota(cores=70)})).settle("UPDATE_FAILED")

    assert "a sets this project's cores too" in stack.reason and limits.now() == {"cores": 60}


@pytest.mark.parametrize("cores", [60, 70])
def test_two_stacks_cannot_set_one_limit(admin_world, limits, cores):
    first, template = admin_world.create(hot({"a": quota(cores=60)}), name="first"), hot({"b": quota(cores=cores)})
    admin_world.create(hot({"a": quota(ram=1)}))

    refused = admin_world.start(template).settle("CREATE_FAILED")
    assert "a in the stack first sets this project's cores too" in refused.reason
    refused.delete().settle("DELETE_COMPLETE")
    assert limits.now() == {"cores": 60, "ram": 1}

    second = admin_world.start(template).settle("CREATE_FAILED")
    first.delete().settle("DELETE_COMPLETE")
    second.update(template).settle("UPDATE_COMPLETE")
    assert limits.now() == {"cores": cores, "ram": 1}
    second.delete().settle("DELETE_COMPLETE")
    assert limits.now() == {"cores": 50, "ram": 1}


def test_a_quota_whose_project_is_gone_can_be_deleted(admin_world, openstack, limits):
    stack = admin_world.create(hot({"a": quota(cores=60)}))
    openstack.neighbour.delete("project", limits.project)

    assert stack.delete().settle().status == "DELETE_COMPLETE"


@pytest.mark.parametrize("name", ["region", "service"])
def test_keystone_is_not_let_delete_what_somebody_put_inside(admin_world, openstack, name):
    resources = {"region": resource("OS::Keystone::Region"), "service": resource("OS::Keystone::Service", type="t")}
    stack = admin_world.create(hot({"a": resources[name]}))
    outer = stack["a"].physical_id
    kind, values = {
        "region": ("region", {"parent_region_id": outer}),
        "service": ("endpoint", {"service_id": outer, "interface": "public", "url": "http://a.invalid"}),
    }[name]
    theirs = openstack.neighbour.call(IDENTITY, "POST", f"/{kind}s", {kind: values})[kind]["id"]

    stack.delete().settle("DELETE_FAILED")

    assert theirs in stack.reason and theirs in openstack.things(kind)


def test_what_a_lost_answer_made_is_found_again(admin_world, openstack):
    profile = {"provider_name": "amphora", "name": "given"}
    resources = {
        "region": resource("OS::Keystone::Region", id="north", description="given"),
        "service": resource("OS::Keystone::Service", type="t", name="given", description="given"),
        "endpoint": resource(
            "OS::Keystone::Endpoint", service=ref("service"), interface="admin", url="http://a.invalid"
        ),
        "specs": resource("OS::Cinder::QoSSpecs", name="given", specs={"a": 1}),
        "flavors": resource("OS::Octavia::FlavorProfile", flavor_data="{}", **profile),
        "flavor": resource("OS::Octavia::Flavor", flavor_profile=ref("flavors")),
        "zones": resource("OS::Octavia::AvailabilityZoneProfile", availability_zone_data="{}", **profile),
        "zone": resource("OS::Octavia::AvailabilityZone", availability_zone_profile=ref("zones"), name="given"),
    }
    paths = "regions services endpoints qos-specs flavorprofiles flavors availabilityzoneprofiles availabilityzones"
    rules = [openstack.fail(Timeout(), None, "POST", f"/{path}$") for path in paths.split()]

    stack = admin_world.create(hot(resources))

    assert all(rule.hits for rule in rules) and len(openstack.left_by(STOKER)) == len(resources)
    stack.delete().settle("DELETE_COMPLETE")
    assert openstack.left_by(STOKER) == []
