"""OS::Nova::Server"""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from app.contract import (
    UNKNOWN,
    Change,
    Context,
    Degraded,
    ImpliesDependencies,
    Json,
    NotYet,
    Problem,
    Resource,
    ResourceFailed,
    Retry,
    UnknownAttribute,
    Verdict,
    is_known,
    select_path,
)
from app.contract.cloud import Declarations, Declared
from app.resources.openstack import copies, server_states
from app.resources.openstack.cinder import attaching
from app.resources.openstack.client.auth import OpenStack
from app.resources.openstack.client.names import SERVERS, exactly
from app.resources.openstack.framework import fields, limits
from app.resources.openstack.framework.exclusive import ExclusiveType
from app.resources.openstack.framework.job import Job, Stage
from app.resources.openstack.framework.statuses import Condition
from app.resources.openstack.neutron import base
from app.resources.openstack.nova import (
    devices,
    handover,
    interfaces,
    plugging,
    port_settings,
    resizing,
    server_attributes,
    server_drift,
    server_schema,
    user_data,
)
from app.resources.openstack.nova.interfaces import OWN
from app.resources.openstack.swift.temp_urls import SwiftTempUrls
from app.resources.software.records import configs_for
from app.resources.software.server import PollingServer

_POLICIES = {"flavor": "flavor_update_policy", "image": "image_update_policy", "user_data": "user_data_update_policy"}

_BORN_AS = "born_as"  # in `ctx.data`: the name that a duplicate would have


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()


def _check_personality(job: Job) -> None:
    """The largest size of these files is a quota, so only the cloud knows it."""
    if not (files := job.given["personality"]):
        return
    most = job.cloud.fetch(SERVERS, "/limits", "limits")["absolute"].get("maxPersonalitySize", -1)
    for path, text in files.items():
        if 0 <= most < (size := limits.base64_size(str(text))):
            message = f"The personality file {path} is {size} bytes in base64, and this project may send {most}."
            raise ResourceFailed(message, kind="RequestLimitExceeded")


class Server(ExclusiveType, PollingServer, ImpliesDependencies):
    """A virtual machine. A replacement takes over the old one's ports, fixed addresses and volumes.

    To free a boot volume, the old server is deleted first, and a rollback boots it again under a new id.
    """

    name = "OS::Nova::Server"
    collection = SERVERS
    properties = server_schema.PROPERTIES
    attributes = server_schema.ATTRIBUTES
    statuses = server_states.STATUSES
    restorable: ClassVar[Sequence[str]] = ("flavor", "security_groups", *devices.DISKS)
    lingers = keeps_a_copy = True
    name_limit = 63 - len(".novalocal")  # it becomes a host name, which Nova would cut at the wrong end

    def __init__(self, cloud: OpenStack) -> None:
        super().__init__(cloud)
        self.temp_urls = SwiftTempUrls(cloud)

    def extra_service(self, properties: Mapping[str, Json]) -> Json:
        kind, service = properties.get("user_data_format"), super().extra_service(properties)
        return service and (UNKNOWN if kind is UNKNOWN else service if kind == "SOFTWARE_CONFIG" else None)

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        return server_schema.problems(given)

    def implied_dependencies(self, declared: Declared, others: Declarations) -> Iterator[str]:
        for _, one in fields.maps_in(declared.properties.get("networks")):
            yield from base.subnets_on(one.get("network") or one.get("uuid") or None, others)
            yield from base.routes_out(others) if one.get("floating_ip") else ()

    def judge(self, resource: Resource, change: Change) -> Verdict:
        changed = self.decisive(resource, change)
        if any(key in changed and change.new.get(policy) == "REPLACE" for key, policy in _POLICIES.items()):
            return Verdict.REPLACE
        return super().judge(resource, change)

    def holds_data(self, resource: Resource) -> bool:
        attached = (resource.attributes.get("show") or {}).get(attaching.ON_SERVER, ())
        return devices.loses_data(self.job_values(resource), attached)

    def claims_of(self, values: Mapping[str, Json], resource: Resource) -> set[str]:
        return handover.claims_of(values, resource)

    def deletes_first(self, resource: Resource, properties: Mapping[str, Json]) -> bool:
        """To free its boot volume. If another volume would go with it, the hand-over refuses instead."""
        new, old = (self.with_ids(resource, values) for values in (properties, self.given(resource)))
        if not is_known([new[key] for key in devices.DISKS]):
            return False
        roots = {one for one, disk in devices.existing_volumes(old).items() if disk["boot_index"] == 0}
        return not (roots.isdisjoint(devices.existing_volumes(new)) or self.holds_data(resource))

    def creating(self) -> Sequence[Stage]:
        rest = self.offer, self.create, self.settle, self.start, self.configure, self.record
        return self.check_sizes, plugging.check_ports, self.claim, self.make_room, *rest, self.keep_claims

    def updating(self) -> Sequence[Stage]:
        ports = interfaces.await_detaches, plugging.unplug, plugging.plug, port_settings.restore_security_groups
        changes = self.offer, self.update, self.resize, self.rebuild, *ports, self.reattach
        rest = self.end_resize, self.settle, self.start, *changes, self.configure, self.record
        return self.check_sizes, plugging.check_ports, self.claim, self.make_room, *rest, self.keep_claims

    def deleting(self) -> Sequence[Stage]:
        return self.take_image, self.delete, self.vanish, plugging.delete_ports, self.withdraw

    def check_sizes(self, job: Job) -> None:
        """First, so that nothing is made, changed or taken from another server for a request that cannot be sent."""
        booting = job.changed is None and not job.id
        if booting or (job.changed is not None and self._rebuilds_for_data(job)):
            self._encoded_user_data(job)
        if booting:
            _check_personality(job)

    # Creating

    def make_room(self, job: Job) -> bool:
        if job.changed is None and job.id:  # an earlier attempt got past this
            return True
        return (rivals := self.yielding(job)) is not None and handover.make_room_for(job, rivals)

    def offer(self, job: Job) -> None:
        self.offer_metadata(job.ctx)

    def let_go(self, job: Job) -> bool:
        return plugging.unplug(job)

    def handle_create(self, ctx: Context) -> Json:
        if ctx.taken_over:  # the server may be found again, but the ids of its ports went with the worker
            interfaces.note_unknown_outcome(ctx)
        return super().handle_create(ctx)

    def handle_cancel(self, ctx: Context, state: Json) -> None:
        if ctx.taken_over:
            interfaces.note_unknown_outcome(ctx)
        super().handle_cancel(ctx, state)

    def generated_name(self, job: Job) -> str:
        """One that was made before names were shortened keeps its long one."""
        whole = job.ctx.physical_name
        return whole if job.ctx.data.get(_BORN_AS) == whole else super().generated_name(job)

    def body(self, job: Job, keys: Sequence[str]) -> dict[str, Json]:
        given, disks = job.given, job.resolved(devices.DISKS)
        networking = plugging.at_boot(job)
        body = {
            "name": job.ctx.data.setdefault(_BORN_AS, given["name"] or self.generated_name(job)),
            "flavorRef": job.value("flavor"),
            "imageRef": devices.image_to_boot(disks),
            **networking,
            "block_device_mapping_v2": devices.block_devices(disks),
            "key_name": given["key_name"],
            "adminPass": given["admin_pass"],
            "availability_zone": given["availability_zone"],
            "metadata": server_drift.as_text(given["metadata"]),
            "user_data": self._encoded_user_data(job),
            "config_drive": given["config_drive"],
            "OS-DCF:diskConfig": given["diskConfig"],
            "personality": [
                {"path": path, "contents": _encoded(str(text))} for path, text in given["personality"].items()
            ],
        }
        return {key: value for key, value in body.items() if fields.is_given(value)}

    def _encoded_user_data(self, job: Job) -> str:
        text = self._user_data(job)
        if problem := next(limits.user_data_problems(text, "user_data"), None):
            raise ResourceFailed(problem.message, kind="RequestLimitExceeded")
        return _encoded(text)

    def _user_data(self, job: Job) -> str:
        ctx, kind = job.ctx, job.given["user_data_format"]
        own = user_data.content(ctx, job.given["user_data"], kind)
        if kind == "RAW":
            return own
        polls = kind == "SOFTWARE_CONFIG"
        # The agent fetches its deployments. Here they would be stale, could outgrow the limit, and hold secrets.
        metadata = {**self.show_metadata(ctx), "deployments": []} if polls else ctx.metadata
        return user_data.with_metadata(own, metadata, polls=polls, user=job.given["admin_user"])

    def post(self, job: Job, body: Json) -> None:
        disks, where = body.get("block_device_mapping_v2", ()), SERVERS
        if disks and "personality" not in body:  # which later microversions lack
            where = SERVERS.since("2.67" if any("volume_type" in one for one in disks) else "2.60")
        hints = {"os:scheduler_hints": hints} if (hints := job.given["scheduler_hints"]) else {}
        job.ctx.physical_id = job.cloud.create(where, body, hints)["id"]
        job.saw({"status": "BUILD"})  # no server is ready at once

    def bearing_stamp(self, job: Job) -> Iterator[Json]:
        name = job.ctx.data.get(_BORN_AS) or job.given["name"]
        # An earlier release did not shorten a generated name, but the end is the same.
        pattern = exactly(name) if name else f"{job.ctx.physical_name.rpartition('-')[2]}$"
        return (one for one in job.cloud.list(SERVERS.detailed, name=pattern) if one["description"] == job.stamp)

    def start(self, job: Job) -> bool:
        return not job.restoring or (self.settle(job) and server_states.start(job, self.existing(job)))

    def configure(self, job: Job) -> None:
        if job.touches("tags"):
            job.cloud.send(SERVERS, "PUT", SERVERS.at(job.id, "tags"), {"tags": job.given["tags"] or []})
        plugging.lead_floating_ips(job)

    # Updating

    def update(self, job: Job) -> None:
        if job.touches("name"):
            job.cloud.update(SERVERS, job.id, {"name": job.given["name"] or self.generated_name(job)})
        if job.touches("metadata"):
            metadata = server_drift.as_text(job.given["metadata"])
            job.cloud.send(SERVERS, "PUT", SERVERS.at(job.id, "metadata"), {"metadata": metadata})
        if job.touches("admin_pass") and job.given["admin_pass"] and not self._rebuilds(job):
            job.cloud.act(SERVERS, job.id, "changePassword", {"adminPass": job.given["admin_pass"]})

    def end_resize(self, job: Job) -> bool:
        """Nova refuses most changes until a resize that an earlier update left has been answered."""
        return not resizing.is_ours(job) or (self.settle(job) and resizing.answer(job, self.existing(job)))

    def resize(self, job: Job) -> bool:
        if not job.touches("flavor"):
            return True
        resizing.intend(job)
        return self.settle(job) and resizing.advance(job, self.existing(job))

    def _rebuilds_for_data(self, job: Job) -> bool:
        return job.touches("user_data") and job.given["user_data_update_policy"] == "REBUILD"

    def _rebuilds(self, job: Job) -> bool:
        return (job.touches("image") and bool(job.given["image"])) or self._rebuilds_for_data(job)

    def rebuild(self, job: Job) -> bool:
        if not self._rebuilds(job):
            return True
        if not self.settle(job):
            return False
        if "rebuilding" in job.memo:
            return True
        given, present = job.given, (self.existing(job)["image"] or {}).get("id")
        body, where = {"imageRef": job.value("image") or present}, SERVERS
        if self._rebuilds_for_data(job):
            body["user_data"], where = self._encoded_user_data(job) or None, SERVERS.since("2.57")
        elif body["imageRef"] == present:
            return True
        if given["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL":
            body["preserve_ephemeral"] = True
        if given["admin_pass"]:
            body["adminPass"] = given["admin_pass"]
        job.cloud.act(where, job.id, "rebuild", body)
        job.memo["rebuilding"] = True
        return False

    def reattach(self, job: Job) -> bool:
        if not (job.restoring or job.touches("block_device_mapping", "block_device_mapping_v2")):
            return True
        disks = devices.existing_volumes({key: job.recalled(key) for key in devices.DISKS})
        return all(attaching.attach(job, job.id, one, disk.get("device_name")) for one, disk in disks.items())

    # Deleting

    def take_image(self, job: Job) -> bool:
        if not copies.is_asked_for(job.ctx):
            return True
        if not copies.has_begun(job):
            live = self.live(job)
            if live is None or server_states.is_being_deleted(live) or copies.is_void(job, self.condition(job, live)):
                return True
            if server_states.is_changing(live):
                return False
        return copies.take_image(job)

    def delete(self, job: Job) -> None:
        if job.id:
            handover.spare_volumes(job, job.cloud.get(SERVERS, job.id))
            job.cloud.delete(SERVERS, job.id)

    def vanish(self, job: Job) -> bool:
        live = job.cloud.get(SERVERS, job.id) if job.id else None
        if live is None or live["status"] == "DELETED":
            return True
        if live["status"] == "SOFT_DELETED" and not server_states.is_being_deleted(live):
            server_states.delete(job, live)
        elif self.condition(job, live) is Condition.FAILED and job.ctx.now - job.ctx.started_at > 10:
            raise ResourceFailed(f"Server {live['name']} delete failed: {self.failure(live)}", kind="ResourceInError")
        return False

    def withdraw(self, job: Job) -> None:
        self.temp_urls.remove(job.ctx)

    # Suspending

    def handle_suspend(self, ctx: Context) -> Json:
        return self.begin(ctx, [self.suspend, self.record], {})

    def check_suspend_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return self.carry_on(ctx, [self.suspend, self.record], state)

    def handle_resume(self, ctx: Context) -> Json:
        return self.begin(ctx, [self.resume, self.record], {})

    def check_resume_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return self.carry_on(ctx, [self.resume, self.record], state)

    def suspend(self, job: Job) -> bool:
        return self.settle(job) and server_states.reach(job, self.existing(job), "SUSPENDED", "suspend")

    def resume(self, job: Job) -> bool:
        return self.settle(job) and server_states.reach(job, self.existing(job), "ACTIVE", "resume")

    # Reading

    def verdict(self, job: Job) -> ResourceFailed | Retry | None:
        if resizing.is_ours(job) and (live := self.live(job)) and live["status"] == resizing.UNANSWERED:
            return Degraded("An update that did not finish left it in status VERIFY_RESIZE.")
        return super().verdict(job)

    def failure(self, live: Json) -> ResourceFailed:
        fault = live.get("fault") or {}
        why = f'"Message: {fault.get("message", "Unknown")}, Code: {fault.get("code", "Unknown")}"'
        return ResourceFailed(f"Went to status ERROR due to {why}", kind="ResourceInError")

    def describe(self, job: Job, live: Json) -> dict[str, Json]:
        return server_attributes.describe(job, live)

    def affected(self, job: Job) -> Iterable[str | None]:
        return server_attributes.held(job)

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        return server_drift.found(job, live, job.ctx.properties)

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        if name == "console_urls":
            raise UnknownAttribute("console_urls is not supported. Use `openstack console url show`.")
        if name == "os_collect_config":
            return select_path(self.collector_config(resource) if self._polls(resource) else {}, path)
        return super().attribute(resource, name, path)

    def all_attributes(self, resource: Resource) -> dict[str, Json]:
        return {name: self.attribute(resource, name, ()) for name in self.attributes if name != "console_urls"}

    def _polls(self, resource: Resource) -> bool:
        return resource.properties.get("user_data_format") == "SOFTWARE_CONFIG"

    def show_metadata(self, resource: Resource) -> dict[str, Json]:
        if self._polls(resource):
            return super().show_metadata(resource)
        deployments = configs_for(resource.documents, resource.physical_id) if resource.physical_id else []
        return {**resource.metadata, **({"deployments": deployments} if deployments else {})}

    # Moving to and from Heat

    def handle_adopt(self, ctx: Context) -> None:
        if ctx.adoption and (listed := ctx.adoption.resource_data.get("internal_ports")):
            ctx.data[OWN] = [port["id"] for port in json.loads(listed)]
        super().handle_adopt(ctx)
        self.offer_metadata(ctx)

    def export_data(self, resource: Resource) -> Mapping[str, str]:
        own = [{"id": port_id} for port_id in resource.data.get(OWN, ())]
        return {"internal_ports": json.dumps(own)} if own else {}
