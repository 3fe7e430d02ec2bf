"""Leading a floating IP to a port, which its own resource, an association or a server can ask for."""

from collections.abc import Sequence

from app.contract import Action, Resource, ResourceFailed, Standing, Status
from app.resources.openstack.client.client import NETWORK, Collection
from app.resources.openstack.client.errors import Busy
from app.resources.openstack.client.names import FLOATING_IPS
from app.resources.openstack.framework import claims
from app.resources.openstack.framework.exclusive import refuse_to_delete
from app.resources.openstack.framework.job import Job

FORWARDINGS = Collection(NETWORK, "/port_forwardings", "port_forwarding", "port_forwardings")


def on_address(floating_id: str) -> str:
    return f"floating IP {floating_id}"


def on_port(port_id: str) -> str:
    return f"floating IP to {port_id}"


def on_forwarding(floating_id: str) -> str:
    """Any number of port forwards can have this one."""
    return f"floating IP {floating_id} forwards"


def free_for_forwarding(job: Job, floating_id: str, port_id: str) -> bool:
    """Neutron forwards neither from an address that leads to a port, nor to a port that has an address."""
    wanted = [on_address(floating_id), on_port(port_id)]
    if any(job.ctx.standing(other) is Standing.ACTING for other in claims.holders(job, wanted)):
        return False
    rivals = claims.giving_up(job, wanted)
    free_port(job, rivals, port_id, None, but=None)
    if owners := [other for other in rivals if on_address(floating_id) in other.claims]:
        for other in owners:
            job.ctx.displace(other)
        job.cloud.update(FLOATING_IPS, floating_id, {"port_id": None})
    return True


def _end_forwarding(job: Job, floating_id: str) -> None:
    """One that is at work on its own create or update keeps the address, so Neutron refuses the newcomer."""
    for other in claims.holders(job, [on_forwarding(floating_id)]):
        standing = job.ctx.standing(other)
        if standing is Standing.ACTING and (other.status is not Status.IN_PROGRESS or other.action is Action.DELETE):
            raise Busy(f"{other.name} may be about to give up floating IP {floating_id}.", rejected=True)
        if standing in (Standing.LEAVING, Standing.OUTDATED):
            refuse_to_delete(other)
            job.ctx.displace(other)
            job.cloud.delete(FORWARDINGS.below(FLOATING_IPS, floating_id), other.physical_id or "")


def free_port(job: Job, rivals: Sequence[Resource], port_id: str, fixed_ip: str | None, but: str | None) -> None:
    """A fixed address has one floating IP. Only one that a rival led there is taken off."""
    for floating in list(job.cloud.list(FLOATING_IPS, port_id=port_id)) if rivals else ():
        owners = [other for other in rivals if on_address(floating["id"]) in other.claims]
        if owners and floating["id"] != but and fixed_ip in (None, "", floating["fixed_ip_address"]):
            for other in owners:
                job.ctx.displace(other)
            job.cloud.update(FLOATING_IPS, floating["id"], {"port_id": None})


def take_address(job: Job, floating_id: str, port_id: str) -> None:
    """Before it is led somewhere. Neutron would move it without a word, from a resource that still wants it."""
    _end_forwarding(job, floating_id)
    others = [
        one for one in claims.holders(job, [on_address(floating_id)]) if claims.wants(one, on_address(floating_id))
    ]
    if not others or (job.cloud.get(FLOATING_IPS, floating_id) or {}).get("port_id") in (None, port_id):
        return
    for other in others:
        if job.ctx.standing(other) is Standing.STAYING:
            raise ResourceFailed(f"{other.name} leads floating IP {floating_id} to another port.", kind="Conflict")
        job.ctx.displace(other)
