"""`deletion_policy: Snapshot`: a thing is deleted only once a copy of it is known to be good."""

import json
from collections.abc import Sequence

from app.contract import Json, Resource, ResourceFailed
from app.contract.names import shortened
from app.resources.openstack.client.client import Collection
from app.resources.openstack.client.errors import garbled
from app.resources.openstack.client.names import BACKUPS, KINDS, SERVERS
from app.resources.openstack.framework.job import Job
from app.resources.openstack.framework.statuses import Condition, Statuses

_IMAGES, _SNAPSHOTS = KINDS["glance.image"], KINDS["cinder.snapshot"]
_IN_CINDER = Statuses(healthy=("available",), failed=("error", "error_deleting", "deleting", "deleted"))
_IN_GLANCE = Statuses(healthy=("active",), failed=("killed", "deactivated", "pending_delete", "deleted"))
_STAMP = "stoker_copy"  # the property of an image that takes the stamp
_COPY = "copy"  # in `job.memo`: its id


def is_asked_for(resource: Resource) -> bool:
    return resource.deletion_policy == "Snapshot"


def is_void(job: Job, condition: Condition) -> bool:
    """What broke before it was ever handed to anyone holds nothing, and could not be copied."""
    return not job.shown and condition is Condition.FAILED


def has_begun(job: Job) -> bool:
    return _COPY in job.memo


def back_up(job: Job) -> bool:
    """Of a volume that is at rest. True once the backup is good."""
    if not has_begun(job):
        made = (one for one in job.cloud.list(BACKUPS.detailed, volume_id=job.id) if one["description"] == _stamp(job))
        body = {"volume_id": job.id, "name": shortened(job.ctx.physical_name), "description": _stamp(job)}
        job.memo[_COPY] = (next(made, None) or job.cloud.create(BACKUPS, body))["id"]
    if not _good(job, BACKUPS, _IN_CINDER, "backup", job.memo[_COPY]):
        return False
    job.ctx.note(f"Its data is kept in backup {job.memo[_COPY]}.")
    return True


def take_image(job: Job) -> bool:
    """Of a server that is at rest. True once the image is good, and so are the snapshots that hold its volumes."""
    if not has_begun(job):
        job.memo[_COPY] = _image_made_before(job) or _ask_for_image(job)
    if not (image := _good(job, _IMAGES, _IN_GLANCE, "image", job.memo[_COPY])):
        return False
    snapshots = [_good(job, _SNAPSHOTS, _IN_CINDER, "volume snapshot", one) for one in _snapshots_in(image)]
    if not all(snapshots):
        return False
    job.ctx.note(f"Its disk is kept in image {job.memo[_COPY]}.")
    for one in snapshots:  # whatever `delete_on_termination` says
        job.ctx.note(f"Volume {one['volume_id']} is kept too, since that image needs its snapshot {one['id']}.")
    return True


def _stamp(job: Job) -> str:
    """Of this delete alone: what an earlier one copied is out of date."""
    return f"{job.stamp}:{job.ctx.started_at}"


def _image_made_before(job: Job) -> str | None:
    listed = job.cloud.list(_IMAGES, **{_STAMP: _stamp(job)})
    return next((one["id"] for one in listed if one.get(_STAMP) == _stamp(job)), None)


def _ask_for_image(job: Job) -> str:
    body = {"createImage": {"name": shortened(job.ctx.physical_name), "metadata": {_STAMP: _stamp(job)}}}
    if not (answer := job.cloud.send(SERVERS, "POST", SERVERS.at(job.id, "action"), body)) or "image_id" not in answer:
        raise garbled(SERVERS.service)
    return str(answer["image_id"])


def _snapshots_in(image: Json) -> Sequence[str]:
    """The image of a server that boots from a volume is empty, and is active before its snapshots are done."""
    devices = json.loads(image.get("block_device_mapping") or "[]")
    return [one["snapshot_id"] for one in devices if one.get("snapshot_id")]


def _good(job: Job, where: Collection, statuses: Statuses, noun: str, copy_id: str) -> Json:
    """The copy once it is good, and None until then."""
    copy = job.cloud.get(where, copy_id)
    if copy is None or statuses.condition(copy) is Condition.FAILED:
        fate = "is gone" if copy is None else f"went to status {copy['status']}"
        why = f" ({copy['fail_reason']})" if copy and copy.get("fail_reason") else ""
        raise ResourceFailed(
            f"{job.id} is not deleted, since its {noun} {copy_id} {fate}{why}. Delete it again for another try, or "
            "keep it with 'stoker stack delete --retain'.",
            kind="ResourceInError",
        )
    return copy if statuses.condition(copy) is Condition.HEALTHY else None
