"""A project's limits. A resource decides those that it names, and leaves the rest to whoever else sets them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from app.contract import Context, Degraded, Json, Problem, Range, Resource, ResourceFailed, Retry, Schema, Standing
from app.resources.openstack.client.client import BALANCER, COMPUTE, NETWORK, STORAGE, Collection
from app.resources.openstack.client.names import PROJECTS
from app.resources.openstack.framework import fields
from app.resources.openstack.framework.association import Link, LinkType
from app.resources.openstack.framework.claims import Moves
from app.resources.openstack.framework.fields import integer, reference
from app.resources.openstack.framework.job import Job

_EARLIER = "earlier_limits"  # in `ctx.data`: by claim, the value that a limit had before any resource set it


def _limits(**descriptions: str) -> Schema:
    limits = {
        key: integer(f"{words}, or -1 for no limit.", update=True, constraints=[Range(-1)])
        for key, words in descriptions.items()
    }
    return {"project": reference("keystone.project", "The project.", required=True), **limits}


class _Quota(LinkType):
    """Each limit is a link between the project and a value."""

    admin_only = True
    collection: ClassVar[Collection]
    defaults: ClassVar[str]  # the route, below a project's quota, that shows the cloud's defaults
    forcing: ClassVar[Mapping[str, Json]] = {}  # what lets a limit go back to less than is in use

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.service = cls.collection.service

    @property
    def _keys(self) -> list[str]:
        return [key for key in self.properties if key != "project"]

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        return fields.at_least_one(given, *self._keys)

    def wanted(self, job: Job) -> list[Link]:
        project, given = job.value("project"), ((key, job.given[key]) for key in self._keys)
        return [{"project": project, "limit": key, "value": value} for key, value in given if value is not None]

    def claims_on(self, link: Link) -> set[str]:
        return {self._claim_on(link)}

    def _claim_on(self, link: Link) -> str:
        return f"{self.service} quota {link['project']} {link['limit']}"

    def overwrites(self, new: Link, old: Link) -> bool:
        return self._claim_on(new) == self._claim_on(old)

    def _shown(self, job: Job, project: str) -> dict[str, Json]:
        """Nothing if the project is gone, which only Nova would notice."""
        if job.cloud.get(PROJECTS, project) is None:
            return {}
        return dict(job.cloud.fetch(self.collection, self.collection.at(project), self.collection.one))

    def present(self, job: Job, links: Sequence[Link]) -> list[Link]:
        shown = {project: self._shown(job, project) for project in {link["project"] for link in links}}
        return [link for link in links if shown[link["project"]].get(link["limit"]) == link["value"]]

    def intend(self, job: Job) -> bool:
        if "wanted" not in job.memo:
            self._note_earlier(job)
        return super().intend(job)

    def _note_earlier(self, job: Job) -> None:
        if not (shown := self._shown(job, project := job.value("project"))):
            raise ResourceFailed(f"The Project ({project}) could not be found.", kind="EntityNotFound")
        earlier, held = job.ctx.data.setdefault(_EARLIER, {}), self.claims(job.ctx)
        for link in self.wanted(job):
            if (claim := self._claim_on(link)) in held:
                continue
            earlier[claim] = shown.get(link["limit"])
            for other in job.ctx.rivals([claim]):
                if job.ctx.standing(other) is Standing.STAYING:
                    raise ResourceFailed(f"{other.name} sets this project's {link['limit']} too.", kind="Conflict")
                earlier[claim] = other.data.get(_EARLIER, {}).get(claim, earlier[claim])

    def make_room(self, job: Job) -> bool:
        """The cloud would let one stack overwrite another's limit. Its own claims are on disk by now."""
        new = [link for link in job.memo["wanted"] if self._claim_on(link) in Moves.of(job.ctx).acquiring]
        for link in new:
            for other in job.ctx.rivals_elsewhere(self._claim_on(link)):
                self.forget(job, new)
                message = f"{other.name} in the stack {other.stack.name} sets this project's {link['limit']} too."
                raise ResourceFailed(message, kind="Conflict")
        return super().make_room(job)

    def free(self, job: Job, link: Link, rivals: Sequence[Resource]) -> bool:
        """The new value takes the old one's place, with no moment at the earlier one."""
        for other in rivals:
            job.ctx.displace(other)
        return True

    def tie(self, job: Job, link: Link) -> None:
        job.cloud.update(self.collection, link["project"], {link["limit"]: link["value"]})

    def untie(self, job: Job, link: Link) -> None:
        """A limit that somebody has changed since is theirs."""
        where, project, key = self.collection, link["project"], link["limit"]
        if (shown := self._shown(job, project)).get(key) != link["value"]:
            return
        defaults = job.cloud.fetch(where, where.at(project, self.defaults), where.one)
        earlier = job.ctx.data.get(_EARLIER, {}).get(self._claim_on(link), defaults.get(key))
        if {**shown, key: earlier} == defaults:  # only a delete makes it follow the defaults again
            job.cloud.delete(where, project)
        else:
            job.cloud.update(where, project, {key: earlier, **self.forcing})

    def verdict(self, job: Job) -> ResourceFailed | Retry | None:
        intact = self.present(job, links := self.held(job))
        changed = [link["limit"] for link in links if link not in intact]
        return Degraded(f"The limit on {', '.join(changed)} was changed.") if changed else None

    def read_live(self, ctx: Context) -> Mapping[str, Json] | None:
        with self.looking(ctx) as job:
            shown = self._shown(job, job.recalled("project"))
        return {key: shown.get(key) for key in self._keys if job.given[key] is not None} if shown else None


class NovaQuota(_Quota):
    """A project's limits in Nova. One that is taken out, or deleted, goes back to what it was."""

    name = "OS::Nova::Quota"
    collection, defaults = Collection(COMPUTE, "/os-quota-sets", "quota_set", ""), "defaults"
    forcing = {"force": True}
    properties = _limits(
        cores="Virtual CPUs",
        instances="Servers",
        ram="Memory in MiB",
        key_pairs="Key pairs of each user",
        metadata_items="Metadata keys of each server",
        server_groups="Server groups",
        server_group_members="Servers in each group",
        injected_files="Personality files of each server",
        injected_file_content_bytes="Bytes in a personality file",
        injected_file_path_bytes="Bytes in a personality file's path",
        fixed_ips="Fixed IPs in nova-network",
        floating_ips="Floating IPs in nova-network",
        security_groups="Security groups in nova-network",
        security_group_rules="Rules of each such group",
    )


class CinderQuota(_Quota):
    """A project's limits in Cinder. One that is taken out, or deleted, goes back to what it was."""

    name = "OS::Cinder::Quota"
    collection, defaults = Collection(STORAGE, "/os-quota-sets", "quota_set", ""), "defaults"
    properties = _limits(
        volumes="Volumes",
        snapshots="Snapshots",
        gigabytes="GiB of volumes and snapshots",
        backups="Backups",
        backup_gigabytes="GiB of backups",
    )


class NeutronQuota(_Quota):
    """A project's limits in Neutron. One that is taken out, or deleted, goes back to what it was."""

    name = "OS::Neutron::Quota"
    collection, defaults = Collection(NETWORK, "/quotas", "quota", ""), "default"
    properties = _limits(
        network="Networks",
        subnet="Subnets",
        subnetpool="Subnet pools",
        port="Ports",
        router="Routers",
        floatingip="Floating IPs",
        security_group="Security groups",
        security_group_rule="Security group rules",
        rbac_policy="RBAC policies",
    )


class OctaviaQuota(_Quota):
    """A project's limits in Octavia. One that is taken out, or deleted, goes back to what it was."""

    name = "OS::Octavia::Quota"
    collection, defaults = Collection(BALANCER, "/lbaas/quotas", "quota", ""), "default"
    properties = _limits(
        loadbalancer="Load balancers",
        listener="Listeners",
        pool="Pools",
        member="Pool members",
        healthmonitor="Health monitors",
    )
