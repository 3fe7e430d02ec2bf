"""What the scenarios do not show of the types for old templates: other spellings, and links that change form."""

import pytest

from app.service import resource_types
from app.service.caller import Caller
from app.service.errors import BadRequest
from app.template.diagnostics import TemplateError
from tests.live_cloud.rig import PUBLIC, attr, network, ref, routed, server
from tests.resources.openstack.reports import differences, repaired
from tests.resources.openstack.scenarios.networking import route
from tests.resources.openstack.test_links import PORTS, changes, floating, leads
from tests.support.openstack import COMPUTE, NETWORK, STOKER
from tests.support.world import hot, resource

SERVERS = PORTS | {name: server(networks=[{"port": ref(port)}]) for name, port in ("sp", "tq")}
GATEWAY = {
    "router": resource("OS::Neutron::Router"),
    "gateway": resource("OS::Neutron::RouterGateway", router_id=ref("router"), network_id=PUBLIC),
}


def test_quantum_is_neutron(world, openstack):
    old = {name: one | {"type": one["type"].replace("Neutron", "Quantum")} for name, one in network().items()}
    stack = world.create(hot(old))
    openstack.calls.clear()

    stack.update(hot(network())).settle("UPDATE_COMPLETE")

    assert stack["subnet"].physical_id in openstack.things("subnet") and openstack.calls_to(None, "POST|DELETE") == []


def test_a_floating_ip_waits_for_the_gateway_and_references_are_heats(world, openstack):
    resources = (
        SERVERS
        | GATEWAY
        | {
            "eip": resource("AWS::EC2::EIP"),
            "link": resource("AWS::EC2::EIPAssociation", EIP=ref("eip"), InstanceId=ref("s")),
            "nova": resource("OS::Nova::FloatingIP"),
        }
    )
    values = ref("eip"), attr("eip", "AllocationId"), attr("nova", "ip"), attr("nova", "pool"), ref("gateway")
    stack = world.create(hot(resources, outputs={"all": list(values)}))

    eip, nova = (openstack.things("floatingip")[stack[name].physical_id] for name in ("eip", "nova"))
    public = nova["floating_network_id"]
    wanted = eip["floating_ip_address"], eip["id"], nova["floating_ip_address"], public
    assert stack.output("all") == [*wanted, f"{stack['router'].physical_id}:{public}"]
    assert eip["port_id"] == stack["p"].physical_id
    stack.delete().settle("DELETE_COMPLETE")
    assert openstack.left_by(STOKER) == []


def test_a_gateway_passes_to_the_routers_own_property(world, openstack):
    def look(stack):
        return openstack.things("router")[stack["router"].physical_id]["external_gateway_info"]["network_id"]

    first, last, _ = changes(world, openstack, GATEWAY, {"router": routed()["router"]}, look)

    assert first == last == openstack.neighbour.id_of("network", PUBLIC)


def test_a_gateway_that_somebody_else_set_is_neither_moved_nor_removed(admin_world, openstack):
    other = openstack.neighbour.create("network", **{"router:external": True})["id"]
    openstack.neighbour.create("subnet", network_id=other, cidr="10.9.0.0/24", ip_version=4)
    router = openstack.neighbour.create("router", external_gateway_info={"network_id": other})

    for wanted, status in ((PUBLIC, "CREATE_FAILED"), (other, "CREATE_COMPLETE")):
        link = resource("OS::Neutron::RouterGateway", router_id=router["id"], network=wanted)
        admin_world.start(hot({"a": link})).settle(status).delete().settle("DELETE_COMPLETE")

    assert openstack.neighbour.get("router", router["id"]) == router


def test_a_router_that_stops_naming_its_gateway_leaves_it_to_the_gateway_resource(world, openstack):
    named = {"router": resource("OS::Neutron::Router", external_gateway_info={"network": PUBLIC})}
    stack = world.create(hot(GATEWAY | named))
    before = dict(openstack.things("router")[stack["router"].physical_id]["external_gateway_info"])

    stack.update(hot(GATEWAY)).settle("UPDATE_COMPLETE")

    assert openstack.things("router")[stack["router"].physical_id]["external_gateway_info"] == before


def test_two_elastic_ips_swap_servers(world, openstack):
    def resources(*servers):
        return SERVERS | {
            name: resource("AWS::EC2::EIP", InstanceId=ref(one)) for name, one in zip("fg", servers, strict=True)
        }

    found = changes(world, openstack, resources("s", "t"), resources("t", "s"), leads(openstack, "f", "g"))

    assert found == (["p", "q"], ["q", "p"], [])


EIP_FORMS = [
    {"f": resource("AWS::EC2::EIP", InstanceId=ref("s"))},
    {"f": resource("AWS::EC2::EIP"), "a": resource("AWS::EC2::EIPAssociation", EIP=ref("f"), InstanceId=ref("s"))},
]
NOVA_FORMS = [
    {"f": floating(), "a": resource("OS::Nova::FloatingIPAssociation", floating_ip=ref("f"), server_id=ref("s"))},
    {"f": floating(), "a": resource("OS::Neutron::FloatingIPAssociation", floatingip_id=ref("f"), port_id=ref("p"))},
]


@pytest.mark.parametrize(("old", "new"), [EIP_FORMS, EIP_FORMS[::-1], NOVA_FORMS])
def test_an_address_stays_on_its_server_when_the_link_changes_form(world, openstack, old, new):
    assert changes(world, openstack, SERVERS | old, SERVERS | new, leads(openstack, "f")) == (["p"], ["p"], [])


def test_a_volume_stays_attached_when_its_attachment_changes_type(world, openstack):
    around = {"s": server(networks=[{"allocate_network": "none"}]), "v": resource("OS::Cinder::Volume", size=1)}
    old = resource("AWS::EC2::VolumeAttachment", InstanceId=ref("s"), VolumeId=ref("v"), Device="/dev/vdb")
    new = resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("s"), volume_id=ref("v"))
    stack = world.create(hot(around | {"a": old}))

    stack.update(hot(around | {"a": new})).settle("UPDATE_COMPLETE")

    assert openstack.calls_to(COMPUTE, "DELETE") == [] and differences(stack) == {}


def test_an_ec2_groups_rules_mean_what_they_do_in_ec2_and_a_repair_restores_them(world, openstack):
    other = openstack.neighbour
    peer = other.create("security_group", name="peer")["id"]
    ingress = [
        {"IpProtocol": "icmp", "FromPort": -1, "ToPort": -1, "CidrIp": "10.0.0.0/8"},
        {"IpProtocol": "-1", "SourceSecurityGroupName": "peer"},
    ]
    egress = [{"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "fd00::/8"}]
    lists = {"SecurityGroupIngress": ingress, "SecurityGroupEgress": egress}
    stack = world.create(hot({"a": resource("AWS::EC2::SecurityGroup", GroupDescription="d", **lists)}))
    group = stack["a"].physical_id
    added = {"direction": "egress", "ethertype": "IPv6", "remote_group_id": peer}
    other.create("security_group_rule", security_group_id=group, **added)
    other.edit("security_group", group, description="edited")

    assert repaired(stack) == {"a": ["GroupDescription", "SecurityGroupEgress"]}
    keys = "direction", "ethertype", "protocol", "port_range_min", "remote_ip_prefix", "remote_group_id"
    assert {tuple(map(one.get, keys)) for one in other.list("security_group_rule", security_group_id=group)} == {
        ("ingress", "IPv4", "icmp", None, "10.0.0.0/8", None),
        ("ingress", "IPv4", None, None, None, peer),
        ("egress", "IPv6", "tcp", 443, "fd00::/8", None),
    }


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        (resource("AWS::EC2::SecurityGroup", GroupDescription="d", VpcId="v"), "VpcId is not supported"),
        (resource("AWS::EC2::EIPAssociation", EIP="10.0.0.1"), "InstanceId, NetworkInterfaceId"),
        (resource("AWS::EC2::Volume", AvailabilityZone="nova"), "Size, SnapshotId"),
    ],
)
def test_a_fault_is_refused(world, declared, words):
    with pytest.raises(TemplateError, match=words):
        world.start(hot({"a": declared}))


def test_routes_need_no_atomic_calls_and_undo_nobodys_change(world, openstack):
    def meddle(call):
        if call.if_match:
            openstack.before.clear()
            openstack.neighbour.edit("router", call.ids[0], routes=[theirs])

    def routes():
        return sorted(one["destination"] for one in openstack.things("router")[stack["router"].physical_id]["routes"])

    openstack.extensions.remove("extraroute-atomic")
    openstack.before.append(meddle)
    theirs = route("10.3.0.0/16")
    own = {
        f"r{n}": resource("OS::Neutron::ExtraRoute", router_id=ref("router"), **route(f"10.{n}.0.0/16")) for n in (1, 2)
    }

    stack = world.create(hot(routed() | own))
    assert routes() == ["10.1.0.0/16", "10.2.0.0/16", "10.3.0.0/16"]
    assert 412 in [call.status for call in openstack.calls_to(NETWORK, "PUT")]
    stack.update(hot(routed())).settle("UPDATE_COMPLETE")
    assert routes() == ["10.3.0.0/16"]


@pytest.mark.parametrize(
    "name", ["OS::Neutron::RouterGateway", "OS::Nova::FloatingIP", "OS::Nova::FloatingIPAssociation"]
)
def test_a_type_that_heat_hides_is_neither_listed_nor_described(world, name):
    caller = Caller("demo", "ann")
    listed = [one.name for one in resource_types.list_types(world.stack_commands, caller, ".*(Router|FloatingIP)")]

    assert name not in listed and "OS::Neutron::FloatingIP" in listed
    with pytest.raises(BadRequest, match="only for old templates"):
        resource_types.get(world.stack_commands, caller, name)
