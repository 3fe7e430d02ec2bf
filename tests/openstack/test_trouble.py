"""What every type does when the cloud is busy, down or loses an answer."""

import pytest

from app.resources.openstack.client import Slots
from app.resources.openstack.faults import OUTAGE_SECONDS, Busy
from tests.support.world import hot, resource

NET = hot({"a": resource("OS::Neutron::Net", name="one")})
# Its description leaves no room for a stamp.
GROUP = hot({"a": resource("OS::Neutron::SecurityGroup", name="web", description="For the web")})


def test_retry_after_is_obeyed(world, neutron):
    neutron.faults = [(429, "Slow down", {"Retry-After": "90"}, False)]

    world.create(NET)

    first, second = neutron.times_of("POST")
    assert second - first == pytest.approx(90, abs=1)
    assert not [at for at in neutron.times_of("GET") if at <= second], "a create that was turned away made nothing"


@pytest.mark.parametrize(
    ("status", "words"), [(503, "Down"), (409, "Load Balancer 1 is immutable and cannot be updated.")]
)
def test_a_passing_fault_is_retried_with_longer_and_longer_waits(world, neutron, status, words):
    neutron.faults = [(status, words, {}, False)] * 16

    world.create(NET)

    times = neutron.times_of("POST")
    assert len(times) == 17 and times[-1] - times[-2] > 2 * (times[1] - times[0])


@pytest.mark.parametrize(
    ("status", "words"), [(409, "Quota exceeded for resources: ['network']."), (400, "Invalid input for mtu.")]
)
def test_a_refusal_fails_at_once_in_the_clouds_words(world, neutron, status, words):
    neutron.faults = [(status, words, {}, False)]

    assert words in world.start(NET).settle("CREATE_FAILED").reason
    assert len(neutron.times_of("POST")) == 1


def test_an_outage_is_given_up_on(world, neutron):
    neutron.faults, start = [(503, "Down", {"Retry-After": "100"}, False)] * 20, world.now

    assert "Gave up" in world.start(NET).settle("CREATE_FAILED").reason
    assert OUTAGE_SECONDS < world.now - start < OUTAGE_SECONDS + 101


@pytest.mark.parametrize(("template", "many"), [(NET, "networks"), (GROUP, "security_groups")])
def test_a_create_whose_answer_is_lost_is_found_among_strangers(world, neutron, template, many):
    given = template["resources"]["a"]["properties"]
    strangers = {neutron.add(many, **given)["id"] for _ in range(5)}  # more than a page
    neutron.faults = [(504, "Gateway timeout", {}, True)]

    stack = world.create(template)
    assert neutron.things[many].keys() - strangers == {stack["a"].physical_id}

    stack.delete().settle("DELETE_COMPLETE")
    world.run_until_idle()
    assert neutron.things[many].keys() == strangers


def test_a_refused_update_is_mended_in_place_and_a_vanished_thing_is_replaced(world, neutron):
    stack, renamed = world.create(NET), hot({"a": resource("OS::Neutron::Net", name="two")})
    first = stack["a"].physical_id
    neutron.faults = [(400, "No", {}, False)]

    stack.update(renamed).settle("UPDATE_FAILED").update(renamed).settle("UPDATE_COMPLETE")
    assert neutron.things["networks"][first]["name"] == "two"

    neutron.things["networks"].clear()
    stack.update(NET).settle("UPDATE_FAILED").update(NET).settle("UPDATE_COMPLETE")
    assert list(neutron.things["networks"]) == [stack["a"].physical_id] != [first]


def test_a_delete_waits_for_what_still_uses_the_thing(world, neutron):
    stack = world.create(NET)
    neutron.faults = [(409, "There are one or more ports still in use on the network.", {}, False)] * 2

    stack.delete().settle("DELETE_COMPLETE")

    assert neutron.things["networks"] == {}


def test_a_full_service_turns_calls_away_and_leaves_the_others_free():
    slots = Slots(1)

    with slots.taken("network"), slots.taken("compute"), pytest.raises(Busy), slots.taken("network"):
        pass
    with slots.taken("network"):
        pass
