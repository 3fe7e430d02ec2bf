"""A floating IP's port forwardings."""

from tests.support.openstack.neutron.base import bad_request
from tests.support.openstack.routing import KINDS, NETWORK, ApiError, Kind, filtered, public, route

_ONE, _PATH = "port_forwarding", "/floatingips/{}/port_forwardings"
_ENDS = ("_floating", "external_port", "protocol"), ("internal_port_id", "internal_ip_address", "internal_port")
KINDS[_ONE] = Kind("Port Forwarding {} could not be found.", public, "PortForwardingNotFound")


def _check(cloud, thing):
    port = cloud.find("port", thing["internal_port_id"])
    if thing["internal_ip_address"] not in [one["ip_address"] for one in port["fixed_ips"]]:
        raise bad_request(_ONE, f"Requested internal IP address {thing['internal_ip_address']} is not suitable")
    if cloud.where("floatingip", port_id=port["id"]):
        raise ApiError(409, f"Port {port['id']} already has a floating IP.", "PortHasBindingFloatingIP")
    for end in _ENDS:
        same = cloud.where(_ONE, **{key: thing[key] for key in (*end, "protocol")})
        if any(one["id"] != thing.get("id") for one in same):
            raise bad_request(_ONE, "A duplicate port forwarding entry with same attributes already exists")


@route(NETWORK, "GET", _PATH)
def list_forwardings(cloud, call, floating_id):
    found = cloud.where(_ONE, _floating=cloud.find("floatingip", floating_id)["id"])
    return {f"{_ONE}s": [public(cloud, one) for one in filtered(call, found)]}


@route(NETWORK, "POST", _PATH)
def create_forwarding(cloud, call, floating_id):
    if cloud.find("floatingip", floating_id)["port_id"]:
        raise ApiError(409, f"The Floating IP {floating_id} is in use.", "FipInUseByPortForwarding")
    _check(cloud, thing := {"description": "", **call.body[_ONE], "_floating": floating_id})
    return 201, {_ONE: public(cloud, cloud.add(_ONE, thing))}


@route(NETWORK, "GET", _PATH + "/{}")
@route(NETWORK, "PUT", _PATH + "/{}")
@route(NETWORK, "DELETE", _PATH + "/{}")
def one_forwarding(cloud, call, floating_id, thing_id):
    thing = cloud.find(_ONE, thing_id, _floating=cloud.find("floatingip", floating_id)["id"])
    if call.method == "DELETE":
        return cloud.remove(_ONE, thing)
    if call.method == "PUT":
        _check(cloud, thing | call.body[_ONE])
        cloud.change(_ONE, thing, **call.body[_ONE])
    return {_ONE: public(cloud, thing)}
