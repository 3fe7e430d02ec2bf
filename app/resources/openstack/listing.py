"""Every type that lives in a cloud."""

from app.resources.aws.instance import Instance
from app.resources.openstack import keystone, octavia
from app.resources.openstack.cinder import volume_types, volumes
from app.resources.openstack.neutron import floating_ips, networks, ports, qos, routers, security_groups
from app.resources.openstack.nova import key_pair, placement, server
from app.resources.openstack.provider import OpenStack
from app.resources.openstack.staged import CloudType

_TYPES: tuple[type[CloudType], ...] = (
    *(server.Server, key_pair.KeyPair, placement.ServerGroup, placement.Flavor, placement.HostAggregate, Instance),
    *(networks.Net, networks.ProviderNet, networks.Subnet, ports.Port, ports.Trunk),
    *(routers.Router, routers.RouterInterface, routers.ExtraRouteSet),
    *(floating_ips.FloatingIP, floating_ips.FloatingIPAssociation),
    *(security_groups.SecurityGroup, security_groups.SecurityGroupRule, qos.QoSPolicy, qos.QoSBandwidthLimitRule),
    *(volumes.Volume, volumes.VolumeAttachment, volume_types.VolumeType, volume_types.EncryptedVolumeType),
    *(octavia.LoadBalancer, octavia.Listener, octavia.Pool, octavia.PoolMember, octavia.HealthMonitor),
    *(keystone.Domain, keystone.Project, keystone.User, keystone.Role, keystone.UserRoleAssignment),
)


def cloud_types(cloud: OpenStack) -> list[CloudType]:
    return [kind(cloud) for kind in _TYPES]
