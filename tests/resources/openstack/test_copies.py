"""`deletion_policy: Snapshot`: a volume or a server goes only once its copy is known to be good."""

import pytest

from stoker.sdk.testing import WorkerDied
from tests.live_cloud.rig import IMAGE, network, ref, server
from tests.support.openstack import COMPUTE, STORAGE, EndsInError, Error, Timeout
from tests.support.world import hot, resource

COPIED = {"deletion_policy": "Snapshot"}
ALONE = {"networks": [{"allocate_network": "none"}]}
ROOT = [{"image": IMAGE, "volume_size": 1}]
# The resource, its kind, the kind that holds its data afterwards, that one's good status, and the call that makes it.
SAVING, IMAGING = (STORAGE, "POST", "/backups"), (COMPUTE, "POST", "/action")
THINGS = {
    "volume": (resource("OS::Cinder::Volume", size=1), "volume", "backup", "available", SAVING),
    "ec2": (resource("AWS::EC2::Volume", Size=1, AvailabilityZone="nova"), "volume", "backup", "available", SAVING),
    "server": (server(**ALONE), "server", "image", "active", IMAGING),
    "from volume": (
        server(**ALONE, image=None, block_device_mapping_v2=ROOT),
        "server",
        "snapshot",
        "available",
        IMAGING,
    ),
}
each_thing = pytest.mark.parametrize(("declared", "kind", "copy", "good", "call"), THINGS.values(), ids=THINGS)


def copies(openstack, kind):
    return [one for one in openstack.things(kind).values() if openstack.made_by(one["id"])]


def statuses_at_each_delete(openstack, kind):
    seen = []
    openstack.before.append(
        lambda call: call.method == "DELETE" and seen.append([one["status"] for one in copies(openstack, kind)])
    )
    return seen


@each_thing
@pytest.mark.parametrize("mishap", [None, "lost answer", "dead worker"])
def test_one_good_copy_is_there_before_the_delete(world, openstack, declared, kind, copy, good, call, mishap):
    def die_once(_):
        if openstack.calls_to(*call):
            openstack.after.clear()
            raise WorkerDied

    stack = world.create(hot({"a": declared | COPIED}))
    seen = statuses_at_each_delete(openstack, copy)
    if mishap == "lost answer":
        openstack.fail(Timeout(), *call)
    elif mishap == "dead worker":
        openstack.after.append(die_once)

    stack.delete().settle("DELETE_COMPLETE")

    assert seen == [[good]] and openstack.things(kind) == {}
    [named] = copies(openstack, "backup" if kind == "volume" else "image")
    assert any(named["id"] in event.reason for event in stack.events())


@each_thing
@pytest.mark.parametrize("fault", [EndsInError(), Error(403)])
def test_without_a_good_copy_nothing_is_deleted(world, openstack, declared, kind, copy, good, call, fault):
    stack = world.create(hot({"a": declared | COPIED}))
    openstack.fail(fault, *call)

    stack.delete().settle("DELETE_FAILED")

    assert openstack.calls_to(None, "DELETE") == [] and len(openstack.things(kind)) == 1


def test_a_later_delete_does_not_trust_an_earlier_ones_backup(world, openstack):
    stack = world.create(hot({"a": THINGS["volume"][0] | COPIED}))
    openstack.fail(Error(403), STORAGE, "DELETE")
    stack.delete().settle("DELETE_FAILED")

    stack.delete().settle("DELETE_COMPLETE")

    assert [one["status"] for one in copies(openstack, "backup")] == ["available"] * 2


def test_a_replaced_volume_is_backed_up_under_a_policy_that_an_update_gave_it(world, openstack):
    volume = THINGS["volume"][0]
    stack = world.create(hot({"a": volume}))
    old = stack.update(hot({"a": volume | COPIED})).settle("UPDATE_COMPLETE")["a"].physical_id

    stack.update(hot({"a": resource("OS::Cinder::Volume", size=1, image=IMAGE) | COPIED})).settle("UPDATE_COMPLETE")

    assert [one["volume_id"] for one in copies(openstack, "backup")] == [old] and old not in openstack.things("volume")


def test_the_update_that_replaces_a_volume_may_give_it_the_policy(world, openstack):
    stack = world.create(hot({"a": THINGS["volume"][0]}))
    old = stack["a"].physical_id

    stack.update(hot({"a": resource("OS::Cinder::Volume", size=1, image=IMAGE) | COPIED})).settle("UPDATE_COMPLETE")

    assert [one["volume_id"] for one in copies(openstack, "backup")] == [old]


def test_the_policy_counts_though_a_delete_overtakes_the_update_that_gave_it(world, openstack):
    volume = THINGS["volume"][0]
    stack = world.create(hot({"a": volume}))

    stack.update(hot({"a": volume | COPIED})).delete().settle("DELETE_COMPLETE")

    assert [one["status"] for one in copies(openstack, "backup")] == ["available"]


def test_a_volume_is_backed_up_before_another_backup_overwrites_it(world, openstack):
    volume = THINGS["volume"][0]
    stack = world.create(hot({"a": volume | COPIED, "b": volume}))
    restored = resource("OS::Cinder::Volume", size=1, backup_id=openstack.neighbour.back_up(stack["b"].physical_id))
    world.run_for(300)

    stack.update(hot({"a": restored | COPIED, "b": volume})).settle("UPDATE_COMPLETE")

    assert [call.path.rsplit("/")[-1] for call in openstack.calls_to(*SAVING)] == ["backups", "restore"]
    assert [one["volume_id"] for one in copies(openstack, "backup")] == [stack[name].physical_id for name in "ba"]


@pytest.mark.parametrize("name", ["volume", "server"])
def test_what_never_worked_goes_without_a_copy_and_what_broke_later_stays(world, openstack, name):
    declared, kind, copy, _, _ = THINGS[name]
    openstack.fail(EndsInError(), None, "POST", f"/{kind}s")
    world.start(hot({"a": declared | COPIED})).settle("CREATE_FAILED").delete().settle("DELETE_COMPLETE")
    stack = world.create(hot({"a": declared | COPIED}))
    openstack.neighbour.break_(kind, broken := stack["a"].physical_id)

    stack.delete().settle("DELETE_FAILED")

    assert list(openstack.things(kind)) == [broken] and copies(openstack, copy) == []


def test_an_event_names_each_volume_that_the_image_of_a_server_keeps(world, openstack):
    disks = [{**ROOT[0], "delete_on_termination": True}, {**ROOT[0], "boot_index": -1}]
    stack = world.create(hot({"a": server(**ALONE, image=None, block_device_mapping_v2=disks) | COPIED}))
    volumes = openstack.things("volume")

    stack.delete().settle("DELETE_COMPLETE")

    said = [event.reason.split()[1] for event in stack.events() if "is kept too" in event.reason]
    assert len(volumes) == 2 and sorted(said) == sorted(volumes)


def test_a_server_does_not_take_with_it_a_volume_that_is_to_be_backed_up(world, openstack):
    disks = [{"volume_id": ref("disk"), "boot_index": -1, "delete_on_termination": True}]
    stack = world.create(
        hot({"disk": THINGS["volume"][0] | COPIED, "a": server(**ALONE, block_device_mapping_v2=disks)})
    )

    stack.delete().settle("DELETE_COMPLETE")

    assert [one["status"] for one in copies(openstack, "backup")] == ["available"] and openstack.things("volume") == {}


def test_a_hand_over_deletes_no_server_that_is_owed_an_image(world, openstack):
    disk = {"disk": resource("OS::Cinder::Volume", size=1, image=IMAGE)}
    booted = server(**ALONE, image=None, block_device_mapping_v2=[{"volume_id": ref("disk")}]) | COPIED
    stack = world.create(hot(disk | {"a": booted}))

    stack.update(hot(disk | {"b": booted})).settle("UPDATE_FAILED")

    assert "deletion_policy Snapshot" in stack.reason and openstack.calls_to(COMPUTE, "DELETE") == []


@pytest.mark.parametrize("policy", ["Snapshot", "Retain"])
def test_a_broken_server_that_makes_room_takes_no_kept_volume_with_it(world, openstack, policy):
    around = network() | {
        "port": resource("OS::Neutron::Port", network=ref("net")),
        "disk": THINGS["volume"][0] | {"deletion_policy": policy},
    }
    plugged = {"networks": [{"port": ref("port")}]}
    disks = [{"volume_id": ref("disk"), "boot_index": -1, "delete_on_termination": True}]
    stack = world.create(hot(around | {"a": server(**plugged, block_device_mapping_v2=disks)}))
    openstack.neighbour.break_("server", stack["a"].physical_id)

    stack.update(hot(around | {"b": server(**plugged)})).settle()

    assert stack["disk"].physical_id in openstack.things("volume")
    assert stack.status == "UPDATE_FAILED" and "delete_on_termination would delete" in stack.reason
