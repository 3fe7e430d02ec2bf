"""What a resource type is: its schemas, its context and its errors."""

from app.contract.adoption import Adoption
from app.contract.capabilities import (
    CarriesTraffic,
    Claiming,
    HasTarget,
    ImpliesDependencies,
    ListsFirings,
    LiveReadable,
    NeedsExtraService,
    NestedStack,
    PlansAttributes,
    PushesMetadata,
    Redelegates,
    Refreshable,
    RunsRemotely,
    Scheduled,
    Signalled,
)
from app.contract.context import Context
from app.contract.documents import Document
from app.contract.errors import (
    Degraded,
    Gone,
    InTransition,
    InvalidSignal,
    ResourceFailed,
    Retry,
    UnknownAttribute,
    Unreadable,
)
from app.contract.nested import Child, MemberSpec, Nested, NestedResources, NestedTemplate
from app.contract.ownership import Candidate, Standing
from app.contract.resource import ChildState, Resource, SignalAddress, StackInfo
from app.contract.resource_type import Change, NotYet, ResourceType
from app.contract.schema import Attribute, Kind, OnChange, Problem, Property, Schema, Scope
from app.planning.change import Verdict
from app.state.states import Action, Status
from app.template.expressions import select_path
from app.template.model.constraints import AllowedPattern, AllowedValues, Custom, Length, Modulo, Range
from app.template.values import UNKNOWN, Json, is_known

__all__ = [
    "UNKNOWN",
    "Action",
    "Adoption",
    "AllowedPattern",
    "AllowedValues",
    "Attribute",
    "Candidate",
    "CarriesTraffic",
    "Change",
    "Child",
    "ChildState",
    "Claiming",
    "Context",
    "Custom",
    "Degraded",
    "Document",
    "Gone",
    "HasTarget",
    "ImpliesDependencies",
    "InTransition",
    "InvalidSignal",
    "Json",
    "Kind",
    "Length",
    "ListsFirings",
    "LiveReadable",
    "MemberSpec",
    "Modulo",
    "NeedsExtraService",
    "Nested",
    "NestedResources",
    "NestedStack",
    "NestedTemplate",
    "NotYet",
    "OnChange",
    "PlansAttributes",
    "Problem",
    "Property",
    "PushesMetadata",
    "Range",
    "Redelegates",
    "Refreshable",
    "Resource",
    "ResourceFailed",
    "ResourceType",
    "Retry",
    "RunsRemotely",
    "Scheduled",
    "Schema",
    "Scope",
    "SignalAddress",
    "Signalled",
    "StackInfo",
    "Standing",
    "Status",
    "UnknownAttribute",
    "Unreadable",
    "Verdict",
    "is_known",
    "select_path",
]
