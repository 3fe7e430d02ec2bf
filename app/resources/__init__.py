"""The built-in resource types."""

from collections.abc import Iterable, Mapping

from app.contract import ResourceType
from app.contract.catalog import Catalog
from app.resources.heat.autoscaling_group import AutoScalingGroup
from app.resources.heat.delay import Delay
from app.resources.heat.none import Nothing
from app.resources.heat.random_string import RandomString
from app.resources.heat.resource_group import ResourceGroup
from app.resources.heat.test_resource import TestResource
from app.resources.heat.value import Value
from app.resources.heat.wait_condition import WaitCondition
from app.resources.heat.wait_handle import UpdateWaitConditionHandle, WaitConditionHandle
from app.resources.template import TemplateResource

_BUILT_IN: tuple[type[ResourceType], ...] = (
    AutoScalingGroup,
    Delay,
    Nothing,
    RandomString,
    ResourceGroup,
    TemplateResource,
    TestResource,
    UpdateWaitConditionHandle,
    Value,
    WaitCondition,
    WaitConditionHandle,
)
# Heat has types for these services. A template that names one is told why it cannot have it.
_SERVICES = (
    "Aodh Barbican Blazar Cinder Designate Glance Ironic Keystone Magnum Manila Mistral Neutron Nova Octavia Swift "
    "Trove Zaqar Zun"
)


def builtin_catalog(extra: Iterable[ResourceType] = (), withheld: Mapping[str, str] | None = None) -> Catalog:
    """An `extra` type takes the place of a built-in one of the same name. `withheld` says why others are absent."""
    unavailable = {f"OS::{name}::": f"Stoker has no driver for the {name} service" for name in _SERVICES.split()}
    return Catalog([*(kind() for kind in _BUILT_IN), *extra], {**unavailable, **(withheld or {})})
