"""A router's gateway, as a resource of its own."""

from collections.abc import Iterable, Sequence

from app.contract import ImpliesDependencies, Json, ResourceFailed
from app.contract.cloud import Declarations, Declared
from app.resources.openstack.client.names import ROUTERS
from app.resources.openstack.framework.association import Link, LinkType
from app.resources.openstack.framework.fields import reference
from app.resources.openstack.framework.job import Job
from app.resources.openstack.neutron import base

GATEWAY = "external_gateway_info"


def _network_of(router: Json) -> str | None:
    return ((router or {}).get(GATEWAY) or {}).get("network_id")


def has_own_resource(job: Job, router: Json) -> bool:
    """Whether the router's gateway is a RouterGateway's, in any stack of the project."""
    return job.ctx.find(f"{router['id']}:{_network_of(router)}") is not None


class RouterGateway(LinkType, ImpliesDependencies):
    """Gives a router that has none a way out. New templates use the router's `external_gateway_info`."""

    name = "OS::Neutron::RouterGateway"
    is_listed = False
    service = ROUTERS.service
    properties = {
        "router_id": reference("neutron.router", "The router.", required=True),
        "network": reference("neutron.network", "The external network.", required=True, formerly="network_id"),
    }

    def implied_dependencies(self, declared: Declared, others: Declarations) -> Iterable[str]:
        return base.subnets_on(base.said(declared, "network", "network_id"), others)

    def wanted(self, job: Job) -> list[Link]:
        return [{"router": job.value("router_id"), "network": job.value("network")}]

    def identity(self, job: Job, links: Sequence[Link]) -> str:
        return "{router}:{network}".format_map(links[0])

    def claims_on(self, link: Link) -> set[str]:
        return {f"gateway of {link['router']}"}

    def has_passed_on(self, job: Job, link: Link) -> bool:
        router = job.ctx.find(link["router"])
        return bool(router and router.properties.get(GATEWAY)) or super().has_passed_on(job, link)

    def present(self, job: Job, links: Sequence[Link]) -> list[Link]:
        return [link for link in links if _network_of(job.cloud.get(ROUTERS, link["router"])) == link["network"]]

    def tie(self, job: Job, link: Link) -> None:
        """Neutron would move the gateway without a word, and the router would lose its address."""
        if (network := _network_of(job.cloud.get(ROUTERS, link["router"]))) is None:
            job.cloud.update(ROUTERS, link["router"], {GATEWAY: {"network_id": link["network"]}})
        elif network != link["network"]:
            raise ResourceFailed(f"Router {link['router']} already has a gateway, to {network}.", kind="Conflict")

    def untie(self, job: Job, link: Link) -> None:
        if self.present(job, [link]):
            job.cloud.update(ROUTERS, link["router"], {GATEWAY: {}})

    def affected_by(self, job: Job, link: Link) -> Iterable[str | None]:
        return [link["router"]]
