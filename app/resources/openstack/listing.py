"""Every type that lives in a cloud."""

from app.resources.openstack.provider import OpenStack
from app.resources.openstack.staged import CloudType

_TYPES: tuple[type[CloudType], ...] = ()


def cloud_types(cloud: OpenStack) -> list[CloudType]:
    return [kind(cloud) for kind in _TYPES]
