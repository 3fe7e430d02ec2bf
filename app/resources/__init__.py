"""The built-in resource types."""

from collections.abc import Iterable, Mapping

from app.contract import ResourceType
from app.contract.catalog import Catalog, LazyType, TypeFamily
from app.resources.aws.stack import AwsStack
from app.resources.aws.wait_condition import AwsWaitCondition, AwsWaitConditionHandle
from app.resources.base.template_resource import TemplateResource
from app.resources.groups.types.autoscaling_group import AutoScalingGroup
from app.resources.groups.types.aws_autoscaling_group import AwsAutoScalingGroup
from app.resources.groups.types.aws_scaling_policy import AwsScalingPolicy
from app.resources.groups.types.group_handle import GroupHandle
from app.resources.groups.types.instance_group import InstanceGroup
from app.resources.groups.types.launch_configuration import LaunchConfiguration
from app.resources.groups.types.resource_group import ResourceGroup
from app.resources.groups.types.scaling_policy import ScalingPolicy
from app.resources.groups.types.scheduled_action import ScheduledAction
from app.resources.groups.types.software_deployment_group import SoftwareDeploymentGroup
from app.resources.groups.types.structured_deployment_group import StructuredDeploymentGroup
from app.resources.groups.types.target_tracking import TargetTracking
from app.resources.haproxy.server import Server as HAProxyServer
from app.resources.heat.delay import Delay
from app.resources.heat.none import Nothing
from app.resources.heat.random_string import RandomString
from app.resources.heat.resource_chain import ResourceChain
from app.resources.heat.test_resource import TestResource
from app.resources.heat.value import Value
from app.resources.heat.wait_condition import WaitCondition
from app.resources.heat.wait_handle import UpdateWaitConditionHandle, WaitConditionHandle
from app.resources.missing import missing_types
from app.resources.openstack.client.auth import OpenStack
from app.resources.openstack.registry import cloud_types
from app.resources.openstack.swift.temp_urls import SwiftTempUrls
from app.resources.remote.stack import RemoteStack
from app.resources.software.types.cloud_config import CloudConfig
from app.resources.software.types.deployed_server import DeployedServer
from app.resources.software.types.multipart_mime import MultipartMime
from app.resources.software.types.software_component import SoftwareComponent
from app.resources.software.types.software_config import SoftwareConfig
from app.resources.software.types.software_deployment import SoftwareDeployment
from app.resources.software.types.structured_config import StructuredConfig
from app.resources.software.types.structured_deployment import StructuredDeployment

_BUILT_IN: tuple[type[ResourceType], ...] = (
    AutoScalingGroup,
    AwsAutoScalingGroup,
    AwsScalingPolicy,
    AwsStack,
    AwsWaitConditionHandle,
    CloudConfig,
    Delay,
    GroupHandle,
    TargetTracking,
    InstanceGroup,
    LaunchConfiguration,
    MultipartMime,
    Nothing,
    RandomString,
    RemoteStack,
    ResourceChain,
    ResourceGroup,
    ScalingPolicy,
    ScheduledAction,
    SoftwareComponent,
    SoftwareConfig,
    SoftwareDeploymentGroup,
    StructuredConfig,
    StructuredDeploymentGroup,
    TemplateResource,
    TestResource,
    UpdateWaitConditionHandle,
    Value,
)
_USING_SWIFT = (
    AwsWaitCondition,
    DeployedServer,
    SoftwareDeployment,
    StructuredDeployment,
    WaitCondition,
    WaitConditionHandle,
)


def swift_users(cloud: OpenStack) -> list[LazyType]:
    """The types that need the cloud only for a `TEMP_URL` transport."""
    return [LazyType.of(declared, SwiftTempUrls(cloud)) for declared in _USING_SWIFT]


def builtin_catalog(
    extra: Iterable[ResourceType] = (),
    withheld: Mapping[str, str] | None = None,
    cloud: OpenStack | None = None,
    fetch_allow: Iterable[str] = (),
    family: TypeFamily | None = None,
) -> Catalog:
    """An `extra` type takes the place of a built-in one of the same name. `withheld` says why others are absent."""
    types: list[ResourceType | LazyType] = [*map(LazyType.of, _BUILT_IN), HAProxyServer(fetch_allow)]
    cloud = cloud or OpenStack()
    types += [*swift_users(cloud), *cloud_types(cloud), *extra]
    missing = missing_types([name for one in types for name in (one.name, *one.aliases)])
    unavailable = {name: f"Heat has this type and Stoker does not; {way}" for name, way in missing.items()}
    return Catalog(types, {**unavailable, **(withheld or {})}, family)
