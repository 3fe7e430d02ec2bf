"""Routers, their interfaces and routes, and floating IPs."""

from ipaddress import ip_address, ip_network

from tests.support.openstack.neutron.base import Collection, bad_request
from tests.support.openstack.neutron.networks import NETWORKS, SUBNETS, subnets_of
from tests.support.openstack.neutron.ports import FLOATING, GATEWAY, INTERFACE, PORTS
from tests.support.openstack.routing import NETWORK, ApiError, no_such_route, public, route


def _ports_of(cloud, device, owner):
    return cloud.where("port", device_id=device["id"], device_owner=owner)


def _external(cloud, network_id, resource):
    if not (network := NETWORKS.find(cloud, network_id))["router:external"]:
        raise bad_request(resource, f"Network {network_id} is not a valid external network")
    return network


def _outside_port(cloud, network, device, owner, addresses):
    """It belongs to no tenant, so a tenant does not see it."""
    values = {"network_id": network["id"], "device_id": device["id"], "device_owner": owner, "project_id": "service"}
    return PORTS.create(cloud, values | ({"fixed_ips": addresses} if addresses else {}))


def _reaches(cloud, ports, address):
    subnets = (cloud.tables["subnet"][one] for port in ports for one in subnets_of(port))
    return any(ip_address(address) in ip_network(subnet["cidr"]) for subnet in subnets)


class Routers(Collection):
    one, missing, error_name = "router", "Router {} could not be found", "RouterNotFound"
    defaults = {
        "name": "",
        "admin_state_up": True,
        "external_gateway_info": None,
        "routes": [],
        "availability_zone_hints": [],
        "distributed": False,
        "ha": False,
    }
    fixed = ("availability_zone_hints",)
    for_admins = ("distributed", "ha")

    def prepare(self, cloud, thing, given):
        thing |= {"status": "ACTIVE", "external_gateway_info": None}
        thing["external_gateway_info"] = self._gateway(cloud, thing, given.get("external_gateway_info"))

    def amend(self, cloud, thing, given):
        for one in given.get("routes") or ():
            if not _reaches(cloud, cloud.where("port", device_id=thing["id"]), one["nexthop"]):
                words = f"Invalid format for routes: {given['routes']}, the nexthop is not connected with router"
                raise ApiError(400, words, "InvalidRoutes")
        if "external_gateway_info" in given:
            given["external_gateway_info"] = self._gateway(cloud, thing, given["external_gateway_info"])

    def _gateway(self, cloud, router, wanted):
        present = router["external_gateway_info"]
        network = wanted and _external(cloud, wanted["network_id"], "router")
        if present and (not network or network["id"] != present["network_id"]):
            if cloud.where("floatingip", router_id=router["id"]):
                reason = (
                    f"a gateway to external network {present['network_id']} is required by one or more floating IPs"
                )
                words = f"Gateway cannot be updated for router {router['id']}, since {reason}."
                raise ApiError(409, words, "RouterExternalGatewayInUseByFloatingIp")
            cloud.remove("port", *_ports_of(cloud, router, GATEWAY))
        if not network:
            return None
        addresses = wanted.get("external_fixed_ips")
        [port] = _ports_of(cloud, router, GATEWAY) or [_outside_port(cloud, network, router, GATEWAY, addresses)]
        if addresses:
            PORTS.update(cloud, port, {"fixed_ips": addresses})
        snat = wanted.get("enable_snat", True)
        return {"network_id": network["id"], "enable_snat": snat, "external_fixed_ips": port["fixed_ips"]}

    def release(self, cloud, thing):
        if ports := _ports_of(cloud, thing, INTERFACE):
            ids = ", ".join(port["id"] for port in ports)
            raise ApiError(409, f"Router {thing['id']} has ports still attached: {ids}", "RouterInUse")
        self._gateway(cloud, thing, None)

    def view(self, cloud, thing):
        return {k: v for k, v in public(cloud, thing).items() if cloud.call.user.admin or k not in self.for_admins}


def _interface(router, port):
    subnets = subnets_of(port)
    return {"id": router["id"], "port_id": port["id"], "subnet_id": subnets[0], "subnet_ids": subnets}


@route(NETWORK, "PUT", "/routers/{}/add_router_interface")
def add_interface(cloud, call, router_id):
    router, port = ROUTERS.find(cloud, router_id), None
    if "port_id" in call.body:
        port = PORTS.find(cloud, call.body["port_id"])
        if port["device_id"]:
            words = f"Unable to complete operation on port {port['id']} for network {port['network_id']}."
            raise ApiError(409, f"{words} Port already has an attached device {port['device_id']}.", "PortInUse")
        if not port["fixed_ips"]:
            raise bad_request("router", "Router port must have at least one fixed IP")
    subnet = SUBNETS.find(cloud, subnets_of(port)[0] if port else call.body["subnet_id"])
    for other in (one for present in _ports_of(cloud, router, INTERFACE) for one in subnets_of(present)):
        if other == subnet["id"]:
            raise bad_request("router", f"Router already has a port on subnet {other}")
        if ip_network(cidr := cloud.tables["subnet"][other]["cidr"]).overlaps(ip_network(subnet["cidr"])):
            reason = f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with cidr {cidr} of subnet {other}"
            raise bad_request("router", reason)
    device = {"device_id": router_id, "device_owner": INTERFACE}
    if port:
        PORTS.store(cloud, port, **device)
    elif not subnet["gateway_ip"]:
        raise bad_request("router", "Subnet for router interface must have a gateway IP")
    else:
        address = {"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}
        port = PORTS.create(cloud, {"network_id": subnet["network_id"], "fixed_ips": [address], **device})
    return _interface(router, port)


@route(NETWORK, "PUT", "/routers/{}/remove_router_interface")
def remove_interface(cloud, call, router_id):
    router, port_id, subnet_id = ROUTERS.find(cloud, router_id), call.body.get("port_id"), call.body.get("subnet_id")
    if not port_id:
        SUBNETS.find(cloud, subnet_id)
    ports = _ports_of(cloud, router, INTERFACE)
    port = next((one for one in ports if one["id"] == port_id or subnet_id in subnets_of(one)), None)
    if port is None and port_id:
        words = f"Router {router_id} does not have an interface with id {port_id}"
        raise ApiError(404, words, "RouterInterfaceNotFound")
    if port is None:
        words = f"Router {router_id} has no interface on subnet {subnet_id}"
        raise ApiError(404, words, "RouterInterfaceNotFoundForSubnet")
    words = f"Router interface for subnet {subnets_of(port)[0]} on router {router_id} cannot be deleted, as it is"
    if any(_reaches(cloud, [port], one["fixed_ip_address"]) for one in cloud.where("floatingip", router_id=router_id)):
        raise ApiError(409, f"{words} required by one or more floating IPs.", "RouterInterfaceInUseByFloatingIP")
    if any(_reaches(cloud, [port], one["nexthop"]) for one in router["routes"]):
        raise ApiError(409, f"{words} required by one or more routes.", "RouterInterfaceInUseByRoute")
    cloud.remove("port", port)
    return _interface(router, port)


@route(NETWORK, "PUT", "/routers/{}/(?:add|remove)_extraroutes")
def change_routes(cloud, call, router_id):
    if "extraroute-atomic" not in cloud.extensions:
        return no_such_route(NETWORK)
    router, named = ROUTERS.find(cloud, router_id), call.body["router"]["routes"]
    routes = [one for one in router["routes"] if one not in named] + (named if "/add_" in call.path else [])
    ROUTERS.update(cloud, router, {"routes": sorted(routes, key=lambda one: (one["destination"], one["nexthop"]))})
    return {"router": ROUTERS.view(cloud, router)}


class FloatingIPs(Collection):
    one, missing, error_name = "floatingip", "Floating IP {} could not be found", "FloatingIPNotFound"
    required = ("floating_network_id",)
    defaults = {
        **dict.fromkeys(("floating_ip_address", "subnet_id", "port_id", "fixed_ip_address", "qos_policy_id")),
        "dns_name": "",
        "dns_domain": "",
    }
    fixed = (*required, "floating_ip_address", "subnet_id", "dns_name", "dns_domain")
    for_admins = ("floating_ip_address",)

    def prepare(self, cloud, thing, given):
        network = _external(cloud, thing["floating_network_id"], "floatingip")
        wanted = {"subnet_id": thing.pop("subnet_id"), "ip_address": thing["floating_ip_address"]}
        port = _outside_port(cloud, network, thing, FLOATING, [wanted] if any(wanted.values()) else None)
        thing["floating_ip_address"] = port["fixed_ips"][0]["ip_address"]
        thing |= self._association(cloud, thing, given)

    def amend(self, cloud, thing, given):
        if "port_id" in given or not given:
            given |= self._association(cloud, thing, given)
        elif "fixed_ip_address" in given:
            raise bad_request("floatingip", "fixed_ip_address cannot be specified without a port_id")

    def _association(self, cloud, floating, given):
        if not given.get("port_id"):
            return {"port_id": None, "fixed_ip_address": None, "router_id": None, "status": "DOWN"}
        if cloud.where("port_forwarding", _floating=floating["id"]):
            raise ApiError(409, f"Floating IP {floating['id']} in use by port forwarding.", "FipInUseByPortForwarding")
        port, network_id = PORTS.find(cloud, given["port_id"]), floating["floating_network_id"]
        address = self._fixed_address(port, given.get("fixed_ip_address"))
        led = {"port_id": port["id"], "fixed_ip_address": address["ip_address"]}
        if any(one["id"] != floating["id"] for one in cloud.where(self.one, floating_network_id=network_id, **led)):
            what = f"floating IP {floating['floating_ip_address']} ({floating['id']}) with port {port['id']}"
            reason = f"that fixed IP already has a floating IP on external network {network_id}"
            words = f"Cannot associate {what} using fixed IP {address['ip_address']}, as {reason}."
            raise ApiError(409, words, "FloatingIPPortAlreadyAssociated")
        for interface in cloud.where("port", device_owner=INTERFACE):
            router = cloud.tables["router"].get(interface["device_id"], {})
            outside = (router.get("external_gateway_info") or {}).get("network_id")
            if address["subnet_id"] in subnets_of(interface) and outside == network_id:
                return {**led, "router_id": router["id"], "status": "ACTIVE"}
        words = f"External network {network_id} is not reachable from subnet {address['subnet_id']}."
        words += f"  Therefore, cannot associate Port {port['id']} with a Floating IP."
        raise ApiError(404, words, "ExternalGatewayForFloatingIPNotFound")

    def _fixed_address(self, port, wanted):
        found = [one for one in port["fixed_ips"] if "." in one["ip_address"] and wanted in (None, one["ip_address"])]
        if len(found) > 1:
            reason = "Must provide a specific IPv4 address when assigning a floating IP"
            raise bad_request("floatingip", f"Port {port['id']} has multiple fixed IPv4 addresses.  {reason}")
        if not found and wanted:
            raise bad_request("floatingip", f"Port {port['id']} does not have fixed ip {wanted}")
        if not found:
            raise bad_request(
                "floatingip", f"Cannot add floating IP to port {port['id']} that has no fixed IPv4 addresses"
            )
        return found[0]

    def release(self, cloud, thing):
        cloud.remove("port", *_ports_of(cloud, thing, FLOATING))


ROUTERS, FLOATING_IPS = Routers(), FloatingIPs()
