"""Quality of service."""

from collections.abc import Iterator, Mapping, Sequence

from app.contract import Json, Range
from app.resources.openstack.client import NETWORK, Collection
from app.resources.openstack.fields import DESCRIPTION, NAME, PROJECT, flag, integer, reference, shown, text
from app.resources.openstack.job import Job
from app.resources.openstack.names import QOS_POLICIES
from app.resources.openstack.neutron.base import NeutronType


class QoSPolicy(NeutronType):
    """A set of traffic rules that networks and ports can be given."""

    name = "OS::Neutron::QoSPolicy"
    collection = QOS_POLICIES
    admin_only = True
    follows_news = ("rules",)
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "shared": flag("Whether every project may use it.", default=False, update=True),
        "tenant_id": PROJECT,
    }
    attributes = shown(rules="Its rules.")

    def amended(self, name: str, value: Json, news: Sequence[Json]) -> Json:
        return list({rule["id"]: rule for rule in (*(value or ()), *news)}.values())


class QoSBandwidthLimitRule(NeutronType):
    """Caps a policy's traffic in one direction."""

    name = "OS::Neutron::QoSBandwidthLimitRule"
    collection = Collection(NETWORK, "/bandwidth_limit_rules", "bandwidth_limit_rule", "bandwidth_limit_rules")
    inside = ("policy", QOS_POLICIES)
    admin_only = True
    stamp_in, natural_key, named_by_default = None, ("direction",), False
    exclusive = ("policy", "direction")
    properties = {
        "policy": reference("neutron.qos_policy", "Its policy.", required=True, wire=""),
        "max_kbps": integer("The limit, in kilobits a second.", required=True, update=True, constraints=[Range(0)]),
        "max_burst_kbps": integer("The largest burst, in kilobits.", default=0, update=True, constraints=[Range(0)]),
        "direction": text("As the server sees it.", one_of="egress ingress", default="egress", update=True),
        "tenant_id": PROJECT,
    }

    def candidates(self, job: Job, key: Mapping[str, Json]) -> Iterator[Json]:
        return job.cloud.list(self.where(job))

    def record(self, job: Job) -> None:
        super().record(job)
        job.tell(job.recalled("policy"), {**self.existing(job), "type": "bandwidth_limit"})
