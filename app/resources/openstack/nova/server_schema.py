"""The properties of a server, and the rules that span them."""

from collections.abc import Iterator, Mapping

from app.contract import UNKNOWN, Attribute, Json, Length, Problem, Range, is_known
from app.contract.schema import Path
from app.resources.openstack.framework import fields, limits
from app.resources.openstack.framework.fields import NAME, flag, integer, listing, mapping, reference, shown, text
from app.resources.openstack.neutron.ports import EXTRAS
from app.resources.openstack.nova import devices, server_drift
from app.resources.software.server import SWIFT_DATA, TRANSPORT

_DEVICE = {
    "volume_id": reference("cinder.volume", "A volume that exists."),
    "snapshot_id": reference("cinder.snapshot", "A snapshot to make a volume from."),
    "volume_size": integer("The size of a new volume, in GiB."),
    "delete_on_termination": flag("Whether it is deleted with the server."),
}
_SOURCES = ("volume_id", "image", "snapshot_id", "swap_size", "ephemeral_size")
INTERFACE = {
    "network": reference("neutron.network", "The network.", formerly="uuid"),
    "subnet": reference("neutron.subnet", "The subnet.", checked=False),
    "port": reference("neutron.port", "A port that exists. It must be on `network` and `subnet`, if those are given."),
    "fixed_ip": text("The address.", like="ip_addr"),
    "floating_ip": text("The id of a floating IP to lead here."),
    "port_extra_properties": mapping("For the port that is made.", EXTRAS),
    "tag": text("A name by which the guest can tell the device. As Heat documents, a change has no effect."),
    "allocate_network": text("In place of all else: no network, or one that Nova picks.", one_of="none auto"),
}
PROPERTIES = {
    "name": NAME,
    "flavor": reference("nova.flavor", "Its size.", required=True, update=True),
    "flavor_update_policy": text("What a new flavor does.", one_of="RESIZE REPLACE", default="RESIZE", update=True),
    "image": reference("glance.image", "What it boots, unless it boots from a volume.", update=True),
    "image_update_policy": text(
        "What a new image does.", one_of="REBUILD REPLACE REBUILD_PRESERVE_EPHEMERAL", default="REBUILD", update=True
    ),
    "networks": listing("Its interfaces. An update keeps each port that still fits.", INTERFACE, update=True),
    "security_groups": listing(
        "For the ports that are made for it.",
        reference("neutron.security_group", "One of them.", checked=False),
        default=[],
    ),
    "key_name": reference("nova.keypair", "The key pair to log in with."),
    "admin_pass": text("The administrator's password.", update=True, secret=True),
    "admin_user": text("The name of cloud-init's default user. Refused if the format is `RAW`."),
    "availability_zone": text("Its zone."),
    "scheduler_hints": mapping("Hints for the scheduler, such as `group`."),
    "metadata": mapping("Keys and values for the guest. What is not text is sent as JSON.", default={}, update=True),
    "tags": listing("Its tags.", update=True),
    "user_data": text("What it runs at first boot, or the id of a software config.", default="", update=True),
    "user_data_format": text(
        "`RAW` passes the data as it is. The others add files for cfn-init, or for os-collect-config and deployments.",
        one_of="HEAT_CFNTOOLS RAW SOFTWARE_CONFIG",
        default="HEAT_CFNTOOLS",
    ),
    "user_data_update_policy": text(
        "What new data does.", one_of="REPLACE IGNORE REBUILD", default="REPLACE", update=True
    ),
    "software_config_transport": text(
        f"{TRANSPORT} For `SOFTWARE_CONFIG`, which refuses the last.",
        default="POLL_SERVER_CFN",
        one_of="POLL_SERVER_CFN POLL_SERVER_HEAT POLL_TEMP_URL ZAQAR_MESSAGE",
        update=True,
    ),
    "block_device_mapping": listing(
        "Volumes, in the older form. It boots from `vda`.",
        {"device_name": text("Such as `vda`.", required=True), **_DEVICE},
    ),
    "block_device_mapping_v2": listing(
        "Disks and volumes.",
        {
            **_DEVICE,
            "device_name": text("Such as `vda`."),
            "image": reference("glance.image", "An image to make a volume from.", formerly="image_id"),
            "swap_size": integer("Makes a swap disk, in MiB."),
            "ephemeral_size": integer("Makes a local disk, in GiB.", constraints=[Range(1)]),
            "ephemeral_format": text("Its file system.", one_of="ext2 ext3 ext4 xfs ntfs"),
            "device_type": text("What the guest sees.", one_of="cdrom disk"),
            "disk_bus": text("Its bus.", one_of="ide lame_bus sata scsi usb virtio"),
            "boot_index": integer("0 boots, and is the default for a volume. -1 does not."),
            "volume_type": reference("cinder.vtype", "The type of a new volume."),
        },
    ),
    "config_drive": flag("Whether it gets its metadata on a disk."),
    "diskConfig": text("Whether Nova resizes the partition.", one_of="AUTO MANUAL"),
    "personality": mapping("Files to put in it, by path.", default={}),
    "reservation_id": text("Refused, because Nova chooses it."),
    "deployment_swift_data": mapping(
        SWIFT_DATA,
        {key: text("Its name.", constraints=[Length(1)]) for key in ("container", "object")},
        default={},
        update=True,
    ),
}
ATTRIBUTES = shown(
    name="Its name.",
    addresses="By each network's name and id: its addresses there, each with its `port`, `subnets` and `network`.",
    networks="By each network's name and id: its addresses there, as text.",
    first_address="Its first address.",
    instance_name="The hypervisor's name for it. For administrators.",
    accessIPv4="The IPv4 address that was set for reaching it.",
    accessIPv6="The IPv6 address that was set for reaching it.",
    tags="Its tags.",
) | {
    "console_urls": Attribute(
        "Always an error, since attributes are stored and these expire. Use `openstack console url show`.", secret=True
    ),
    "os_collect_config": Attribute("The agent's settings, under `SOFTWARE_CONFIG`.", secret=True),
}


def problems(given: Mapping[str, Json]) -> Iterator[Problem]:
    yield from _size_problems(given)
    yield from fields.at_most_one(given, "block_device_mapping", "block_device_mapping_v2")
    yield from fields.at_least_one(given, "image", "block_device_mapping", "block_device_mapping_v2")
    for key, sources in (("block_device_mapping", ("volume_id", "snapshot_id")), ("block_device_mapping_v2", _SOURCES)):
        for index, device in fields.maps_in(given[key]):
            yield from fields.at_most_one(device, *sources, path=(key, index))
            if not device.get("ephemeral_format"):
                yield from fields.at_least_one(device, *sources, path=(key, index))
            yield from _local_disk_problems(device, (key, index))
    yield from _boot_problems(given)
    if fields.is_given(given["reservation_id"]):
        yield Problem("Nova chooses a server's reservation id, and takes none.", ("reservation_id",))
    if given["user_data_format"] == "RAW" and fields.is_given(given["admin_user"]):
        yield Problem("RAW adds nothing to the user data.", ("admin_user",), "name the user in the user data")
    if given["user_data_format"] == "SOFTWARE_CONFIG" and given["software_config_transport"] == "ZAQAR_MESSAGE":
        message = "Use POLL_SERVER_CFN, POLL_SERVER_HEAT or POLL_TEMP_URL. Stoker does not use Zaqar."
        yield Problem(message, ("software_config_transport",))
    for index, interface in fields.maps_in(given["networks"]):
        here = ("networks", index)
        yield from fields.at_least_one(interface, "network", "port", "allocate_network", "subnet", path=here)
        for other in ("fixed_ip", "port_extra_properties"):
            yield from fields.at_most_one(interface, "port", other, path=here)
        alone = len(given["networks"]) == 1 and sum(map(fields.is_given, interface.values())) == 1
        if fields.is_given(interface["allocate_network"]) and not alone:
            yield Problem('Can not specify "allocate_network" with other keys of networks at the same time.', here)
        yield from _extras_problems(interface, here)
        # A port that is not known yet may turn out to be null, if there is a network to fall back on.
        must_be_a_port = interface["port"] is UNKNOWN and not any(interface[key] for key in ("network", "subnet"))
        if (must_be_a_port or fields.is_given(interface["port"])) and fields.is_given(given["security_groups"]):
            yield Problem(
                "Cannot define the following properties at the same time: security_groups, networks/port.", here
            )


def _local_disk_problems(device: Mapping[str, Json], here: Path) -> Iterator[Problem]:
    for source in ("volume_id", "image", "snapshot_id", "swap_size"):
        yield from fields.at_most_one(device, source, "ephemeral_format", path=here)
    for key in ("swap_size", "ephemeral_size"):
        if device.get(key) != device["volume_size"]:
            yield from fields.at_most_one(device, key, "volume_size", path=here)


def _extras_problems(interface: Mapping[str, Json], here: Path) -> Iterator[Problem]:
    if not isinstance(extras := interface["port_extra_properties"], Mapping):
        return
    if extras["no_fixed_ips"] is True:
        yield from fields.at_most_one({**interface, **extras}, "no_fixed_ips", "fixed_ip", path=here)
    if isinstance(specs := extras["value_specs"], Mapping) and fields.is_given(specs.get("description")):
        message = "The description of a port that is made for a server says whose it is, and cannot be set."
        yield Problem(
            message, (*here, "port_extra_properties", "value_specs", "description"), "use an OS::Neutron::Port"
        )


def _size_problems(given: Mapping[str, Json]) -> Iterator[Problem]:
    """What the user data's format adds to it, and a software config's text, are known only when it is sent."""
    yield from limits.user_data_problems(given["user_data"], "user_data")
    if isinstance(metadata := given["metadata"], Mapping):
        known = {key: value if is_known(value) else "" for key, value in metadata.items()}
        yield from limits.metadata_problems(server_drift.as_text(known), "metadata", limits.NOVA_KEYS)


def _boot_problems(given: Mapping[str, Json]) -> Iterator[Problem]:
    disks = {key: given[key] for key in devices.DISKS}
    if is_known(disks):
        roots = [one for one in devices.block_devices(disks) if one["boot_index"] == 0]
        if len(roots) > 1 or (
            given["image"] and roots and roots[0]["destination_type"] == "volume" and given["block_device_mapping_v2"]
        ):
            yield Problem("Multiple bootable sources. Give each other volume `boot_index: -1`.")
        elif not roots and any(disks.values()) and not given["image"]:
            yield Problem("Neither image nor bootable volume is specified.")
