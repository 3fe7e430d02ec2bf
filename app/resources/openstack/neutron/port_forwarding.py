"""Forwarding one port of a floating IP."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from app.contract import ImpliesDependencies, Json, Range, Resource
from app.contract.cloud import Declarations, Declared
from app.resources.openstack.client.names import FLOATING_IPS
from app.resources.openstack.framework.exclusive import ExclusiveType
from app.resources.openstack.framework.fields import AsWritten, integer, reference, text
from app.resources.openstack.framework.job import Job
from app.resources.openstack.neutron import floating_links
from app.resources.openstack.neutron.base import NeutronType, routes_out

_NUMBERS = [Range(1, 65535)]
_UNASSIGNED = range(49152, 65536)  # no service has a standard port here
_OUTSIDE = ("floating_ip", "external_port", "protocol")
_INSIDE = ("internal_port", "internal_ip_address", "internal_port_number", "protocol")


class FloatingIPPortForward(ExclusiveType, NeutronType, ImpliesDependencies):
    """Leads one TCP or UDP port of a floating IP to a fixed address."""

    name = "OS::Neutron::FloatingIPPortForward"
    collection = floating_links.FORWARDINGS
    inside = ("floating_ip", FLOATING_IPS)
    named_by_default, is_link = False, True
    exclusive = (*_OUTSIDE, *_INSIDE)
    properties = {
        "floating_ip": text("The floating IP's id.", required=True, wire=""),
        "protocol": text("The protocol.", one_of="tcp udp icmp icmp6 sctp dccp", required=True, update=True),
        "external_port": integer("The number on the floating IP.", required=True, update=True, constraints=_NUMBERS),
        "internal_port": reference(
            "neutron.port", "The Neutron port that it leads to.", required=True, update=True, wire="internal_port_id"
        ),
        "internal_ip_address": text("Which of that port's addresses.", like="ip_addr", required=True, update=True),
        "internal_port_number": integer(
            "The number there. By default `external_port`.", update=True, constraints=_NUMBERS, wire="internal_port"
        ),
    }

    def implied_dependencies(self, declared: Declared, others: Declarations) -> Iterable[str]:
        return routes_out(others)

    def exclusive_claims(self, values: Mapping[str, Json]) -> set[str]:
        """Each end can have only one."""
        values = {**values, "internal_port_number": _inner_number(values)}
        return {f"forwarding {[values[key] for key in end]}" for end in (_OUTSIDE, _INSIDE)}

    def claims(self, resource: Resource) -> Collection[str]:
        shared = [floating_links.on_forwarding(resource.properties["floating_ip"])] if resource.physical_id else []
        return {*super().claims(resource), *shared}

    def make_room(self, job: Job) -> bool:
        ends = job.given["floating_ip"], job.recalled("internal_port")
        return floating_links.free_for_forwarding(job, *ends) and super().make_room(job)

    def let_go(self, job: Job) -> None:
        """It waits at a spare number, and so keeps its id."""
        live, listed = self.existing(job), job.cloud.list(self.where(job))
        used = {one[key] for one in listed for key in ("external_port", "internal_port")}
        spare = job.ctx.random.choice([number for number in _UNASSIGNED if number not in used])
        kept = {key: live[key] for key in ("protocol", "internal_port_id", "internal_ip_address")}
        job.cloud.update(self.where(job), job.id, {**kept, "external_port": spare, "internal_port": spare})

    def body(self, job: Job, keys: Sequence[str]) -> dict[str, Json]:
        """Neutron checks an update by what it names, so each has all."""
        return {**super().body(job, list(job.given)), "internal_port": _inner_number(job.given)} if keys else {}

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        number = live["internal_port"]
        is_as_wanted = number == _inner_number(job.given)
        return {**live, "internal_port": job.given["internal_port_number"] if is_as_wanted else AsWritten(number)}


def _inner_number(values: Mapping[str, Json]) -> Json:
    return values["internal_port_number"] or values["external_port"]
