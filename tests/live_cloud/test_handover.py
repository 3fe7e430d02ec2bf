"""A replacement takes what only one resource can have, and a rollback gives it back."""

import pytest

from tests.live_cloud.rig import IMAGE, PUBLIC, attr, failing_after, network, ref, routed, server, unique
from tests.resources.openstack.scenarios.forwarding import ASSOCIATION, around, forward
from tests.support.world import hot, resource

NO_NETWORK = [{"allocate_network": "none"}]


def addresses(cloud, server_id):
    return sorted(a["ip_address"] for port in cloud.network.ports(device_id=server_id) for a in port.fixed_ips)


def servers_of(cloud, volume_id):
    return [one["server_id"] for one in cloud.volume.get_volume(volume_id).attachments]


def test_a_server_hands_over_its_port_addresses_and_volumes(stacks, cloud):
    def template(version, **more):
        networks = [
            {"port": ref("port")},
            {"network": ref("net"), "fixed_ip": "10.77.0.202"},
            {"subnet": ref("subnet"), "fixed_ip": "10.77.0.203"},
        ]
        disks = [{"volume_id": ref("data"), "boot_index": -1}]
        resources = {
            "port": resource("OS::Neutron::Port", network=ref("net"), fixed_ips=[{"ip_address": "10.77.0.201"}]),
            "data": resource("OS::Cinder::Volume", size=1),
            "logs": resource("OS::Cinder::Volume", size=1),
            "server": server(networks=networks, block_device_mapping_v2=disks, user_data=f"echo {version}"),
            "attachment": resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref("logs")),
        }
        return hot(network() | resources | more)

    def holds_everything(server_id):
        assert addresses(cloud, server_id) == ["10.77.0.201", "10.77.0.202", "10.77.0.203"]
        assert cloud.network.get_port(first["port"]).device_id == server_id
        assert servers_of(cloud, first["data"]) == servers_of(cloud, first["logs"]) == [server_id]
        assert [one.id for one in cloud.compute.servers(name=stack.name)] == [server_id]

    stack = stacks.create(template(1))
    first = stack.ids()

    stack.roll_back_from(template(2, **failing_after("attachment")))
    assert "Test Resource failed" in "".join(
        e["resource_status_reason"] for e in stack.ask("GET", "/events").json()["events"]
    )
    assert stack.ids() == first
    holds_everything(first["server"])
    assert stack.drift() == {}

    second = stack.update(template(3)).ids()["server"]
    assert second != first["server"]
    holds_everything(second)


def test_a_boot_volume_moves_to_the_replacement_and_back(stacks, cloud):
    def template(version, **more):
        booted = server(image=None, block_device_mapping_v2=[{"volume_id": ref("root")}], user_data=f"echo {version}")
        return hot(network() | {"root": resource("OS::Cinder::Volume", size=1, image=IMAGE), "server": booted} | more)

    stack = stacks.create(template(1))
    root = stack.ids()["root"]

    for change in (
        lambda: stack.roll_back_from(template(2, **failing_after("server"))),
        lambda: stack.update(template(3)),
    ):
        ids = change().ids()
        assert ids["root"] == root
        assert servers_of(cloud, root) == [one.id for one in cloud.compute.servers(name=stack.name)] == [ids["server"]]


def test_a_port_hands_over_its_address_and_floating_ip(stacks, cloud):
    def template(mac, **more):
        port = resource(
            "OS::Neutron::Port", network=ref("net"), mac_address=mac, fixed_ips=[{"ip_address": "10.77.0.9"}]
        )
        floating = resource("OS::Neutron::FloatingIP", list(more), floating_network=PUBLIC, port_id=ref("port"))
        return hot(
            routed() | {"port": port, "floating": floating} | more, {"ip": attr("port", "fixed_ips", 0, "ip_address")}
        )

    stack = stacks.create(template("fa:16:3e:00:00:01"))
    first = stack.ids()

    stack.roll_back_from(template("fa:16:3e:00:00:02", **failing_after("port")))
    assert stack.ids() == first and stack.drift() == {}
    assert cloud.network.get_ip(first["floating"]).port_id == first["port"]

    second = stack.update(template("fa:16:3e:00:00:03")).ids()
    assert second["port"] != first["port"] and stack.outputs() == {"ip": "10.77.0.9"}
    assert cloud.network.get_ip(first["floating"]).port_id == second["port"]


def test_a_key_pair_hands_over_its_name(stacks, cloud):
    name = unique()

    def template(saved, **more):
        key = resource("OS::Nova::KeyPair", name=name, save_private_key=saved)
        return hot({"key": key} | more, {"public": attr("key", "public_key"), "private": attr("key", "private_key")})

    stack = stacks.create(template(True))
    first = stack.outputs()
    assert "PRIVATE KEY" in first["private"]

    stack.roll_back_from(template(False, **failing_after("key")))
    assert stack.outputs() == first and cloud.compute.get_keypair(name).public_key == first["public"]

    second = stack.update(template(False)).outputs()
    assert second["private"] == "" and cloud.compute.get_keypair(name).public_key == second["public"] != first["public"]


@pytest.mark.parametrize("then_fails", [False, True])
def test_a_subnet_moves_to_another_router(stacks, cloud, then_fails):
    first = routed() | {"other": resource("OS::Neutron::Router")}
    moved = first | {"interface": resource("OS::Neutron::RouterInterface", router=ref("other"), subnet=ref("subnet"))}
    stack = stacks.create(hot(first))

    ids = (
        stack.roll_back_from(hot(moved | failing_after("interface"))) if then_fails else stack.update(hot(moved))
    ).ids()

    routers = [one.device_id for one in cloud.network.ports(network_id=ids["net"]) if "router" in one.device_owner]
    assert routers == [ids["router" if then_fails else "other"]]


def booted_with(disks, version, policy="Delete", **more):
    devices = [{"volume_id": ref("root")}, *disks]
    booted = server(image=None, block_device_mapping_v2=devices, networks=NO_NETWORK, user_data=f"echo {version}")
    root = resource("OS::Cinder::Volume", size=1, image=IMAGE)
    return hot({"root": root, "server": booted | {"deletion_policy": policy}} | more)


def test_a_second_disk_that_would_be_lost_stops_the_hand_over_unless_it_is_the_replacements(stacks, cloud):
    scratch = [{"image": IMAGE, "volume_size": 1, "boot_index": -1, "delete_on_termination": True}]
    stack = stacks.create(booted_with([], 1))

    stack.roll_back_from(booted_with(scratch, 2, **failing_after("server")))
    ids = stack.update(booted_with(scratch, 3)).ids()
    [disk] = {one["id"] for one in cloud.compute.get_server(ids["server"]).attached_volumes} - {ids["root"]}

    assert f"would delete volume {disk}" in stack.update(booted_with(scratch, 4), "UPDATE_FAILED").reason
    assert stack.update(booted_with(scratch, 3)).ids() == ids
    assert servers_of(cloud, disk) == [ids["server"]]


def test_a_retained_server_is_not_deleted_for_its_boot_volume(stacks, cloud):
    stack = stacks.create(booted_with([], 1, "Retain"))
    ids = stack.ids()

    reason = stack.update(booted_with([], 2, "Retain"), "UPDATE_FAILED").reason

    assert stack.update(booted_with([], 1)).ids() == ids
    assert "it is retained" in reason and servers_of(cloud, ids["root"]) == [ids["server"]]


def test_a_retained_subnet_is_not_deleted_for_its_range(stacks, cloud):
    def template(policy, **more):
        resources = network(**more)
        return hot(resources | {"subnet": resources["subnet"] | {"deletion_policy": policy}})

    stack = stacks.create(template("Retain"))
    ids, replaced = stack.ids(), {"tenant_id": cloud.current_project_id}

    assert "it is retained" in stack.update(template("Retain", **replaced), "UPDATE_FAILED").reason
    assert cloud.network.get_subnet(ids["subnet"]).cidr == "10.77.0.0/24"

    assert stack.update(template("Delete")).ids() == ids
    assert stack.update(template("Delete", **replaced)).ids()["subnet"] != ids["subnet"]


def test_port_forwards_take_an_associations_place_swap_their_ports_and_give_it_back(stacks):
    stack = stacks.create(around(a=ASSOCIATION))

    ids = stack.update(around(b=forward(80), c=forward(81))).ids()
    stack.update(around(b=forward(81), c=forward(80)))
    assert (stack.ids(), stack.drift()) == (ids, {})

    assert stack.update(around(a=ASSOCIATION)).drift() == {}
