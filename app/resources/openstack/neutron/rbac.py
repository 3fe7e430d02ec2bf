"""OS::Neutron::RBACPolicy"""

from collections.abc import Iterator, Mapping, Sequence

from app.contract import UNKNOWN, Json, Problem, Resource
from app.resources.openstack.client.client import NETWORK, Collection
from app.resources.openstack.framework.exclusive import ExclusiveType
from app.resources.openstack.framework.fields import PROJECT, text
from app.resources.openstack.framework.job import IDS, Job
from app.resources.openstack.neutron.base import NeutronType


class RBACPolicy(ExclusiveType, NeutronType):
    """Lets another project use a network, or another of Neutron's things."""

    name = "OS::Neutron::RBACPolicy"
    collection = Collection(NETWORK, "/rbac-policies", "rbac_policy", "rbac_policies")
    stamp_in, natural_key = None, ("object_type", "object_id", "action", "target_tenant")
    exclusive, is_link = natural_key, True
    properties = {
        "object_type": text(
            "The kind of thing.", one_of="network qos_policy security_group address_scope subnetpool", required=True
        ),
        "object_id": text("The thing's name or id.", required=True),
        "action": text("What the project may do.", one_of="access_as_shared access_as_external", required=True),
        "target_tenant": text("The project's id. An administrator may give `*`, for all.", required=True, update=True),
        "tenant_id": PROJECT,
    }

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        if given["action"] == "access_as_external" and given["object_type"] not in ("network", UNKNOWN):
            yield Problem(f"Invalid action access_as_external for object type {given['object_type']}.", ("action",))

    def body(self, job: Job, keys: Sequence[str]) -> dict[str, Json]:
        body = super().body(job, keys)
        if "object_id" in body:
            body["object_id"] = job.recall(f"neutron.{job.given['object_type']}", body["object_id"])
        return body

    def claim(self, job: Job) -> bool:
        self.body(job, ["object_id"])  # which looks its name up
        return super().claim(job)

    def let_go(self, job: Job) -> None:
        """It waits on a project that does not exist."""
        job.cloud.update(self.collection, job.id, {"target_tenant": f"replaced-{job.ctx.token}"})

    def with_ids(self, resource: Resource, values: Mapping[str, Json]) -> dict[str, Json]:
        """What kind of thing `object_id` names depends on `object_type`."""
        found = super().with_ids(resource, values)
        key = f"neutron.{found['object_type']} {found['object_id']}"
        return {**found, "object_id": resource.data.get(IDS, {}).get(key, found["object_id"])}

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        """Nothing else can change."""
        return {"target_tenant": live["target_tenant"]}
