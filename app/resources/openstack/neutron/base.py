"""What Neutron's types have in common."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from app.contract import UNKNOWN, Json, Problem, Resource, select_path
from app.contract.cloud import Declarations, Declared
from app.resources.openstack.client import NETWORK, Collection
from app.resources.openstack.fields import flag, has_taken_effect, listing, mapping, reference
from app.resources.openstack.job import Job
from app.resources.openstack.rest import RestType

TAGS = listing("Its tags.", update=True, wire="")
VALUE_SPECS = mapping("More keys for the request to Neutron.", default={}, update=True, wire="")
ADMIN_STATE = flag("Whether it is administratively up.", default=True, update=True)
PORT_SECURITY = flag("Whether security groups and anti-spoofing apply.", update=True)
QOS_POLICY = reference("neutron.qos_policy", "Its QoS policy.", update=True, wire="qos_policy_id", cleared=None)
_AGENTS = Collection(NETWORK, "/agents", "agent", "agents")


class NeutronType(RestType):
    pending: ClassVar[Sequence[str]] = ("BUILD",)
    # The property that lists its agents, the route that shows them, the route that adds one, and that route's key.
    scheduling: ClassVar[tuple[str, str, str, str] | None] = None

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        extra = given.get("value_specs")
        for key in extra if isinstance(extra, Mapping) else ():
            if key in ("shared", "tenant_id"):
                yield Problem(f"{key} not allowed in value_specs", ("value_specs", key))

    def body(self, job: Job, keys: Sequence[str]) -> dict[str, Json]:
        """`value_specs` has the last word. An update sends only those that differ, since some cannot be sent twice."""
        body, specs = super().body(job, keys), job.given.get("value_specs") or {}
        if job.changed is None or not specs:
            return body | specs
        body = {key: value for key, value in body.items() if key not in specs}
        if not job.touches("value_specs"):
            return body
        present = (job.old.get("value_specs") or {}) | self.existing(job)
        return body | {key: value for key, value in specs.items() if not has_taken_effect(value, present.get(key))}

    def configure(self, job: Job) -> bool | None:
        if job.touches("tags"):
            job.cloud.send(
                self.collection, "PUT", self.collection.at(job.id, "tags"), {"tags": job.given["tags"] or []}
            )
        if self.scheduling and job.touches(self.scheduling[0]):
            _, _, route, key = self.scheduling
            hosts, wanted = set(self._agents(job)), set(job.given[self.scheduling[0]] or ())
            for agent in sorted(hosts - wanted):
                job.cloud.send_if_there(_AGENTS, "DELETE", _AGENTS.at(agent, route, job.id))
            for agent in sorted(wanted - hosts):
                job.cloud.send(_AGENTS, "POST", _AGENTS.at(agent, route), {key: job.id})
        return None

    def _agents(self, job: Job) -> list[str]:
        path = self.collection.at(job.id, self.scheduling[1] if self.scheduling else "")
        return [agent["id"] for agent in job.cloud.send(self.collection, "GET", path)["agents"]]

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        specs = job.given.get("value_specs") or {}
        extra: dict[str, Json] = {
            "value_specs": {
                key: live[key] if key in live and not has_taken_effect(value, live[key]) else value
                for key, value in specs.items()
            }
        }
        if self.scheduling and job.given[self.scheduling[0]]:
            extra[self.scheduling[0]] = self._agents(job)
        return {key: value for key, value in live.items() if key not in specs} | extra

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        if name == "show" and self.follows_news and (shown := super().attribute(resource, name, ())):
            return select_path(shown | {key: self.attribute(resource, key, ()) for key in self.follows_news}, path)
        return super().attribute(resource, name, path)


def said(declared: Declared, *keys: str) -> Json:
    """A property under whichever spelling the template used."""
    return next((declared.properties[key] for key in keys if declared.properties.get(key)), None)


def may_be_same(one: Json, other: Json) -> bool:
    return bool(one is not None and other is not None and (one is UNKNOWN or other is UNKNOWN or one == other))


def subnets_on(network: Json, others: Declarations) -> list[str]:
    subnets = others.of_type("OS::Neutron::Subnet")
    return [one.name for one in subnets if may_be_same(network, said(one, "network", "network_id"))]


def router_interfaces(others: Declarations) -> list[str]:
    """A floating IP can only lead to a port that a router reaches."""
    return [one.name for one in others.of_type("OS::Neutron::RouterInterface")]
