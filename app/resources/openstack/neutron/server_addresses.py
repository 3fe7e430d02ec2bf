"""Floating IPs in Nova's and CloudFormation's words, which name a server where Neutron names a port."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from app.contract import Context, ImpliesDependencies, Json, Problem, Resource, ResourceFailed
from app.contract.cloud import Declarations, Declared
from app.resources.openstack.client.names import FLOATING_IPS, NETWORKS, PORTS, SERVERS
from app.resources.openstack.framework import claims, fields
from app.resources.openstack.framework.association import Link
from app.resources.openstack.framework.claims import ClaimingType
from app.resources.openstack.framework.fields import reference, shown, text
from app.resources.openstack.framework.job import Job, Stage
from app.resources.openstack.neutron import floating_links
from app.resources.openstack.neutron.base import NeutronType, routes_out
from app.resources.openstack.neutron.floating_ips import FloatingIP, FloatingIPAssociation, device_at

_PORTS = "ports"  # in an EIP's data: by server, the id of the port that it was led to


def _first_address(job: Job, server_id: str, preferred: Iterable[str | None]) -> dict[str, Json]:
    """The port and fixed IPv4 address to lead to. A preferred port wins, so that no update moves a floating IP."""
    if (server := job.cloud.get(SERVERS, server_id)) is None:
        raise ResourceFailed(f"The Server ({server_id}) could not be found.", kind="EntityNotFound")
    order = [one["addr"] for listed in server["addresses"].values() for one in listed]
    found = [
        {"port_id": port["id"], "fixed_ip_address": one["ip_address"]}
        for port in job.cloud.list(PORTS, device_id=server_id)
        for one in port["fixed_ips"]
        if "." in one["ip_address"]
    ]
    if not found:
        raise ResourceFailed(f"Server {server_id} has no IPv4 address for a floating IP to lead to.")
    ports = set(preferred)
    return min(found, key=lambda one: (one["port_id"] not in ports, _place(one["fixed_ip_address"], order)))


def _place(address: str, order: Sequence[str]) -> int:
    return order.index(address) if address in order else len(order)  # Nova hears of a new port a little late


def _default_network(job: Job) -> str:
    if not (external := list(job.cloud.list(NETWORKS, **{"router:external": True}))):
        raise ResourceFailed("This project sees no external network.", kind="EntityNotFound")
    return str(next((one for one in external if one.get("is_default")), external[0])["id"])


class _Address(NeutronType, ImpliesDependencies):
    collection = FLOATING_IPS
    statuses = FloatingIP.statuses
    named_by_default = False

    def implied_dependencies(self, declared: Declared, others: Declarations) -> Iterable[str]:
        return routes_out(others)

    def post(self, job: Job, body: Json) -> None:
        super().post(job, {**body, "floating_network_id": body.get("floating_network_id") or _default_network(job)})


class NovaFloatingIP(_Address):
    """An address on an external network. New templates use `OS::Neutron::FloatingIP`."""

    name = "OS::Nova::FloatingIP"
    is_listed = False
    properties = {
        "pool": reference(
            "neutron.network", "Where it is from. By default the first external network.", wire="floating_network_id"
        )
    }
    attributes = shown(pool="The id of its network.", ip="Its address.")

    def describe(self, job: Job, live: Json) -> dict[str, Json]:
        return {"pool": live["floating_network_id"], "ip": live["floating_ip_address"], "show": live}


class ElasticIP(ClaimingType, _Address):
    """A floating IP from the first external network. Its reference is its address."""

    name = "AWS::EC2::EIP"
    holds_exclusively = True
    properties = {
        "Domain": text("Every address in Neutron is of this kind.", one_of="vpc", wire=""),
        "InstanceId": reference("nova.server", "The server that it leads to.", update=True, wire="", shared=True),
    }
    attributes = shown(AllocationId="The floating IP's id.")

    def reference(self, resource: Resource) -> Json:
        return (resource.attributes.get("show") or {}).get("floating_ip_address") or super().reference(resource)

    def claims_of(self, values: Mapping[str, Json], resource: Resource) -> set[str]:
        if (port := resource.data.get(_PORTS, {}).get(values["InstanceId"])) is None:
            return set()
        addresses = [resource.physical_id] if resource.physical_id else []
        return {floating_links.on_port(port), *map(floating_links.on_address, addresses)}

    def creating(self) -> Sequence[Stage]:
        return self.locate, self.claim, *super().creating(), self.keep_claims

    def updating(self) -> Sequence[Stage]:
        return self.locate, self.claim, *super().updating(), self.keep_claims

    def locate(self, job: Job) -> None:
        if server := job.value("InstanceId"):
            ports = job.ctx.data.setdefault(_PORTS, {})
            job.memo["destination"] = _first_address(job, server, [ports.get(server)])
            ports[server] = job.memo["destination"]["port_id"]

    def let_go(self, job: Job) -> None:
        if job.id and job.touches("InstanceId"):
            job.cloud.update(FLOATING_IPS, job.id, {"port_id": None})

    def configure(self, job: Job) -> bool:
        if (rivals := self.yielding(job)) is None:
            return False
        if to := job.memo.get("destination"):
            floating_links.take_address(job, job.id, to["port_id"])
            floating_links.free_port(job, rivals, to["port_id"], to["fixed_ip_address"], but=job.id)
            job.cloud.update(FLOATING_IPS, job.id, to)
        elif not claims.wanted_by_another(job, floating_links.on_address(job.id)):
            self.let_go(job)
        return True

    def handle_adopt(self, ctx: Context) -> None:
        super().handle_adopt(ctx)
        with self.job(ctx) as job:
            if job.given["InstanceId"] and job.shown["port_id"]:
                ctx.data[_PORTS] = {job.recalled("InstanceId"): job.shown["port_id"]}

    def describe(self, job: Job, live: Json) -> dict[str, Json]:
        return {"AllocationId": live["id"], "show": live}

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        return {"InstanceId": device_at(job, live["port_id"])} if job.given["InstanceId"] else {}

    def affected(self, job: Job) -> Iterable[str | None]:
        return [device_at(job, job.shown.get("port_id"))]


class _ToServer(FloatingIPAssociation):
    def to_server(self, job: Job, floating_id: str, server_id: str) -> list[Link]:
        present = (job.cloud.get(FLOATING_IPS, floating_id) or {}).get("port_id")
        return [{"floatingip_id": floating_id, **_first_address(job, server_id, [present])}]


class NovaFloatingIPAssociation(_ToServer):
    """Leads a floating IP to a server's first IPv4 address. New templates use `OS::Neutron::FloatingIPAssociation`."""

    name = "OS::Nova::FloatingIPAssociation"
    is_listed = False
    properties = {
        "server_id": reference("nova.server", "The server.", required=True, update=True),
        "floating_ip": text("The floating IP's id.", required=True, update=True),
    }

    def wanted(self, job: Job) -> list[Link]:
        return self.to_server(job, job.given["floating_ip"], job.value("server_id"))


class ElasticIPAssociation(_ToServer):
    """Leads a floating IP to a port, or to a server's first IPv4 address."""

    name = "AWS::EC2::EIPAssociation"
    properties = {
        "EIP": text("The floating IP's address.", like="ip_addr", update=True),
        "AllocationId": text("The floating IP's id, in place of `EIP`.", update=True),
        "InstanceId": reference("nova.server", "The server.", update=True),
        "NetworkInterfaceId": reference(
            "neutron.port", "The port. With `InstanceId`, it must be that server's.", checked=False, update=True
        ),
    }

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        yield from fields.at_most_one(given, "EIP", "AllocationId")
        yield from fields.at_least_one(given, "EIP", "AllocationId")
        yield from fields.at_least_one(given, "InstanceId", "NetworkInterfaceId")

    def wanted(self, job: Job) -> list[Link]:
        floating_id = job.given["AllocationId"] or _id_of_address(job, job.given["EIP"])
        server, port = job.value("InstanceId"), job.value("NetworkInterfaceId")
        if not port:
            return self.to_server(job, floating_id, server)
        if server and device_at(job, port) != server:
            raise ResourceFailed(f"Port {port} is not one of server {server}.", kind="StackValidationFailed")
        return [{"floatingip_id": floating_id, "port_id": port, "fixed_ip_address": None}]


def _id_of_address(job: Job, address: str) -> str:
    listed = job.cloud.list(FLOATING_IPS, floating_ip_address=address)
    found = [one["id"] for one in listed if one["floating_ip_address"] == address]
    if len(found) > 1:
        raise ResourceFailed(f"More than one floating IP has the address {address}. Give its AllocationId.")
    if not found:
        raise ResourceFailed(f"The Floating IP ({address}) could not be found.", kind="EntityNotFound")
    return str(found[0])
