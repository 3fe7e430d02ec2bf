"""A server's ports: which one stands for which item of `networks`, and making, attaching and detaching them."""

from collections.abc import Mapping, Sequence
from ipaddress import ip_address

from app.contract import Context, Json, Resource, ResourceFailed, Retry
from app.contract.names import shortened
from app.resources.openstack.client.names import PORTS, SERVERS, SUBNETS
from app.resources.openstack.framework import fields
from app.resources.openstack.framework.job import Job
from app.resources.openstack.neutron.ports import EXTRAS

# Keys of `ctx.data`.
MANAGED = "ports"  # those that `networks` accounts for. What others attach is left alone.
OWN = "own_ports"  # those that were made for it and that Nova will not delete. Present if there may be any.
_IN_DOUBT_UNTIL = "ports_in_doubt_until"  # a call to make one got no answer, and could land until then
_DETACHES = "detaches"  # the server, the port and the time of each that it has lately asked for
_LATE_SECONDS = 600
_ASK_AGAIN_SECONDS = 60


def fits(wanted: Mapping[str, Json], port: Json) -> bool:
    if wanted["port"]:
        return bool(wanted["port"] == port["id"])
    addresses = [
        one
        for one in port["fixed_ips"]
        if wanted["subnet"] in (None, one["subnet_id"])
        and (not wanted["fixed_ip"] or ip_address(wanted["fixed_ip"]) == ip_address(one["ip_address"]))
    ]
    wants_none = (wanted.get("port_extra_properties") or {}).get("no_fixed_ips") and wanted["network"]
    has_address = bool(addresses or wants_none) or not (wanted["subnet"] or wanted["fixed_ip"])
    return wanted["network"] in (None, port["network_id"]) and has_address


def matched(wanted: Sequence[Mapping[str, Json]], ports: Sequence[Json]) -> list[Json]:
    """A port or None for each item. The most demanding choose first, so `network: a` leaves `fixed_ip: x` its port."""
    free, found = list(ports), dict[int, Json]()
    for index in sorted(
        range(len(wanted)), key=lambda i: [not wanted[i][key] for key in ("port", "fixed_ip", "subnet")]
    ):
        if port := next((one for one in free if fits(wanted[index], one)), None):
            free.remove(port)
            found[index] = port
    return [found.get(index) for index in range(len(wanted))]


def explicit(networks: Json) -> list[Json]:
    """The items that stand for one port each."""
    return [one for one in networks or () if one["network"] or one["subnet"] or one["port"]]


def needs_own_port(wanted: Mapping[str, Json]) -> bool:
    """Nova can make a port with a network and an address, and no more."""
    return not wanted["port"] and bool(wanted["subnet"] or wanted["port_extra_properties"])


def ports_of(job: Job, server_id: str) -> list[Json]:
    return list(job.cloud.list(PORTS, device_id=server_id))


def ports_for(job: Job, wanted: Sequence[Mapping[str, Json]], ports: Sequence[Json]) -> list[Json]:
    """As `matched`, but a port which somebody else attached is not taken for the one that an item stands for."""
    return matched(wanted, sorted(ports, key=lambda port: port["id"] not in job.ctx.data.get(MANAGED, ())))


def own_ports(job: Job) -> list[Json]:
    """Those that it recorded or has, and those that a lost call made. A later copy of its stamp proves nothing."""
    stamped = [one for one in job.cloud.list(PORTS, description=job.stamp) if one.get("description") == job.stamp]
    if job.ctx.taken_over:
        note_unknown_outcome(job.ctx)
    recorded, until = job.ctx.data.get(OWN, ()), job.ctx.data.get(_IN_DOUBT_UNTIL)
    return [
        port
        for port in stamped
        if port["id"] in recorded
        or (job.id and port["device_id"] == job.id)
        or (until is not None and (job.created_at(port) or 0) <= until)
    ]


def record_own(job: Job, attached: Sequence[Json]) -> None:
    """A worker may have made and attached one, and then been lost before it could record that."""
    for port in attached:
        for key in (OWN, MANAGED) if port.get("description") == job.stamp else ():
            if port["id"] not in (recorded := job.ctx.data.setdefault(key, [])):
                recorded.append(port["id"])


def note_unknown_outcome(ctx: Context) -> None:
    ctx.data[_IN_DOUBT_UNTIL] = ctx.current_time() + _LATE_SECONDS


def extras_of(wanted: Mapping[str, Json]) -> dict[str, Json]:
    given = wanted["port_extra_properties"] or {}
    addresses: dict[str, Json] = {"fixed_ips": []} if given.get("no_fixed_ips") else {}
    return fields.sent(EXTRAS, given) | (given.get("value_specs") or {}) | addresses


def make_port(job: Job, wanted: Mapping[str, Json], index: int) -> str:
    network = wanted["network"] or (job.cloud.get(SUBNETS, wanted["subnet"]) or {}).get("network_id")
    if not network:
        raise ResourceFailed(f"The Subnet ({wanted['subnet']}) could not be found.", kind="EntityNotFound")
    body = {"network_id": network, "name": shortened(f"{job.ctx.physical_name}-port-{index}"), **extras_of(wanted)}
    address = {key: wanted[own] for key, own in (("subnet_id", "subnet"), ("ip_address", "fixed_ip")) if wanted[own]}
    if address and not (wanted["port_extra_properties"] or {}).get("no_fixed_ips"):
        body["fixed_ips"] = [address]
    if body.get("port_security_enabled", True) and (groups := job.value("security_groups")):
        body["security_groups"] = groups
    own = job.ctx.data.setdefault(OWN, [])
    try:
        own.append(job.cloud.create(PORTS, {**body, "description": job.stamp})["id"])
    except Retry as retry:
        if not retry.no_effect:
            note_unknown_outcome(job.ctx)
        raise
    return str(own[-1])


def with_ports(job: Job, wanted: Mapping[int, Json], *, for_all: bool) -> dict[int, str | None]:
    """A port for each of these items that needs one. What an earlier attempt made is used first."""
    lacking = [index for index, one in wanted.items() if needs_own_port(one) or (for_all and not one["port"])]
    result = {index: one["port"] for index, one in wanted.items()}
    if lacking:
        job.ctx.data.setdefault(OWN, [])
        spare = [port for port in own_ports(job) if not port["device_id"]]
        for index, port in zip(lacking, matched([wanted[index] for index in lacking], spare), strict=True):
            result[index] = port["id"] if port else make_port(job, wanted[index], index)
    return result


def attach(job: Job, port_id: str | None, tag: str | None) -> None:
    """Without a port, Nova picks the network."""
    body = {key: value for key, value in (("port_id", port_id), ("tag", tag)) if value}
    where = SERVERS.since("2.49") if tag else SERVERS
    job.cloud.send(where, "POST", SERVERS.at(job.id, "os-interface"), {"interfaceAttachment": body})


def detach(job: Job, server_id: str, port_id: str) -> None:
    """Nova does it in the background, and says nothing if it fails."""
    asked = job.memo.setdefault("detaching", {})
    if job.ctx.now - asked.get(port_id, 0) > _ASK_AGAIN_SECONDS:
        job.cloud.send_if_there(SERVERS, "DELETE", SERVERS.at(server_id, "os-interface", port_id))
        asked[port_id] = job.ctx.now
        job.ctx.data[_DETACHES] = [*_recent_detaches(job, job.ctx), [server_id, port_id, job.ctx.now]]


def await_detaches(job: Job) -> bool:
    """An action that was cut short may have asked for one. Until that ends, the port only seems to be attached."""
    wanted = job.ctx.claims if job.restoring else ()
    asked = [one for asker in (job.ctx, *job.ctx.rivals(wanted)) for one in _recent_detaches(job, asker)]
    if not (pending := {port for server, port, _ in asked if server == job.id}):
        return True
    if not pending.isdisjoint(port["id"] for port in ports_of(job, job.id)):
        return False
    job.ctx.data.pop(_DETACHES, None)
    return True


def _recent_detaches(job: Job, asker: Resource) -> list[Json]:
    return [one for one in asker.data.get(_DETACHES, ()) if job.ctx.now - one[2] < _ASK_AGAIN_SECONDS]
