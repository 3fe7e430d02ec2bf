"""Port forwards that trade places, with each other and with an association. The lab runs these too."""

from tests.live_cloud.rig import PUBLIC, attr, ref, routed
from tests.support.world import hot, resource


def around(**links):
    ends = {
        "port": resource("OS::Neutron::Port", network=ref("net")),
        "address": resource("OS::Neutron::FloatingIP", floating_network=PUBLIC),
    }
    return hot(routed() | ends | links)


def forward(number):
    inside = {"internal_port": ref("port"), "internal_ip_address": attr("port", "fixed_ips", 0, "ip_address")}
    given = {"floating_ip": ref("address"), "protocol": "tcp", "external_port": number, **inside}
    return resource("OS::Neutron::FloatingIPPortForward", **given)


ASSOCIATION = resource("OS::Neutron::FloatingIPAssociation", floatingip_id=ref("address"), port_id=ref("port"))
