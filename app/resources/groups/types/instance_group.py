"""OS::Heat::InstanceGroup"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from app.contract import (
    UNKNOWN,
    AllowedPattern,
    Attribute,
    Change,
    Context,
    Json,
    Kind,
    Length,
    MemberSpec,
    Property,
    Resource,
    ResourceFailed,
    UnknownAttribute,
    is_known,
)
from app.contract.names import shortened
from app.planning.groups.next_batch import DRIFTED_REVISION, Policy, Target
from app.planning.groups.pacing import Pace
from app.resources.base.properties import updatable
from app.resources.groups.members import built, of_each
from app.resources.groups.scalable import DRAIN_TIMEOUT, ScalableGroup, size_property
from app.resources.groups.schema import BATCH_SIZE, CONTROL_KEYS, IN_SERVICE, SELF_HEALING, rolling_policy
from app.resources.groups.types.launch_configuration import KEY_AND_VALUE, LaunchConfiguration

_DURATION = r"PT(?:(\d{1,6})H)?(?:(\d{1,6})M)?(?:(\d{1,9})S)?"
ROLLING_UPDATE = Property(
    Kind.MAP,
    "Change the instances in batches. Without it, a change reaches only new instances.",
    keys={
        "MaxBatchSize": BATCH_SIZE,
        "MinInstancesInService": IN_SERVICE,
        "PauseTime": Property(
            Kind.STRING,
            "The time between one batch and the next.",
            default="PT0S",
            constraints=[
                AllowedPattern(
                    _DURATION, description="Only ISO 8601 duration format of the form PT#H#M#S is supported."
                )
            ],
        ),
        **CONTROL_KEYS,
    },
)
INSTANCE_PROPERTIES = {
    "AvailabilityZones": Property(
        Kind.LIST, "Has no effect, as Heat documents, but a change replaces the group.", required=True
    ),
    "LaunchConfigurationName": updatable(Kind.STRING, "A reference to a launch configuration.", required=True),
    "LoadBalancerNames": Property(
        Kind.LIST,
        "Must be empty.",
        constraints=[Length(max=0, description="AWS::ElasticLoadBalancing::LoadBalancer is not supported.")],
    ),
    "Tags": Property(Kind.LIST, "Tags for each instance.", items=KEY_AND_VALUE),
    "self_healing": SELF_HEALING,
    "drain_timeout": DRAIN_TIMEOUT,
}


class InstanceGroup(ScalableGroup):
    """A fixed number of `AWS::EC2::Instance` resources, or of whatever the registry maps that type to."""

    name = "OS::Heat::InstanceGroup"
    properties = {**INSTANCE_PROPERTIES, "Size": size_property("How many instances.")}
    update_policy = {"RollingUpdate": ROLLING_UPDATE}
    attributes = {"InstanceList": Attribute("The instances' public addresses, with commas between.", Kind.STRING)}
    size_keys = ("Size", "Size", "Size")
    cooldown_key = "Cooldown"
    policy_key: ClassVar[str] = "RollingUpdate"

    def knows_its_members(self, ctx: Context) -> bool:
        shape = [
            value
            for key, value in ctx.properties.items()
            if key != "LaunchConfigurationName" or "instance" not in ctx.data
        ]
        return is_known(shape)

    def prepare(self, ctx: Context, change: Change | None) -> None:
        super().prepare(ctx, change)
        if ctx.properties["LaunchConfigurationName"] is UNKNOWN:  # in a preview, any of its values may change
            ctx.data["instance"] = {part: dict.fromkeys(old, UNKNOWN) for part, old in ctx.data["instance"].items()}
            return
        config = ctx.find(ctx.properties["LaunchConfigurationName"])
        if config is None or config.implementation != LaunchConfiguration.name:
            raise ResourceFailed("LaunchConfigurationName is not a launch configuration of this project.")
        # Kept, so that scaling does not depend on a resource that a later update may have replaced.
        ctx.data["instance"] = {"properties": self.instance_properties(ctx, config), "metadata": config.metadata}
        ctx.share_secrets_of(config)

    def instance_properties(self, ctx: Context, config: Resource) -> dict[str, Json]:
        given = {key: value for key, value in config.properties.items() if value is not None}
        tags = [*(ctx.properties["Tags"] or ()), {"Key": "metering.groupname", "Value": shortened(ctx.physical_name)}]
        return {**given, "Tags": tags}

    def specs_by_name(self, ctx: Context) -> Callable[[str], MemberSpec]:
        spec = MemberSpec("AWS::EC2::Instance", **ctx.data["instance"])
        return lambda name: spec

    def target(self, ctx: Context, revision_of: Callable[[str], str]) -> Target:
        target = super().target(ctx, revision_of)
        if ctx.update_policy[self.policy_key] is not None:
            return target
        as_built = {m.name: m.revision for m in ctx.child.members() if m.revision != DRIFTED_REVISION}
        return replace(target, revision_of=lambda name: as_built.get(name) or revision_of(name))

    def policy(self, ctx: Context, size: int) -> tuple[Policy, Pace]:
        given: Mapping[str, Json] | None = ctx.update_policy[self.policy_key]
        if given is None:
            return rolling_policy(None, size)
        duration = re.fullmatch(_DURATION, given["PauseTime"])
        hours, minutes, seconds = (int(part or 0) for part in (duration.groups() if duration else "000"))
        renamed = {"max_batch_size": given["MaxBatchSize"], "min_in_service": given["MinInstancesInService"]}
        return rolling_policy({**given, **renamed, "pause_time": (hours * 60 + minutes) * 60 + seconds}, size)

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        if not self.has_attribute(name):
            raise UnknownAttribute
        addresses = of_each(built(resource), ["PublicIp"]).values() if name == "InstanceList" else ()
        return ",".join(str(address or "0.0.0.0") for address in addresses) or None
