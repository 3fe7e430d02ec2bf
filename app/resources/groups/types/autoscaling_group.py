"""OS::Heat::AutoScalingGroup"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from app.contract import (
    UNKNOWN,
    Attribute,
    Context,
    ImpliesDependencies,
    Json,
    Kind,
    MemberSpec,
    NestedResources,
    OnChange,
    Problem,
    Resource,
    UnknownAttribute,
    select_path,
)
from app.contract.cloud import Declarations, Declared
from app.contract.schema import conform
from app.planning.groups.next_batch import Policy
from app.planning.groups.pacing import Pace
from app.resources.base.nested_stack import RESOURCE_PREFIX, member_name
from app.resources.base.properties import updatable
from app.resources.groups import analysis
from app.resources.groups.members import KEEPING, MEMBER_DEFINITION, built, member_spec, of_each, of_one, sample
from app.resources.groups.scalable import COOLDOWN, DRAIN_TIMEOUT, ScalableGroup, size_property
from app.resources.groups.schema import ROLLING, SELF_HEALING, rolling_policy

_MEMBER_KEYS = (*MEMBER_DEFINITION, "deletion_policy", "depends_on", "description")


class AutoScalingGroup(ScalableGroup, ImpliesDependencies):
    """A number of like resources that can be scaled, and that an update changes in batches."""

    name = "OS::Heat::AutoScalingGroup"
    member_property = "resource"
    properties = {
        "resource": updatable(
            Kind.MAP,
            "What each member is: `type`, `properties`, `metadata`, `deletion_policy` and a `description`. The group "
            "waits for those resources of its own stack that `depends_on` names.",
            required=True,
        ),
        "min_size": size_property("The fewest members."),
        "max_size": size_property("The most members."),
        "desired_capacity": size_property("The size to start with, and to take when this changes.", required=False),
        "cooldown": COOLDOWN,
        "rolling_updates": replace(ROLLING, default={}, on_change=OnChange.UPDATE),
        "self_healing": SELF_HEALING,
        "drain_timeout": DRAIN_TIMEOUT,
    }
    attributes = {
        "outputs": Attribute("The attribute named next in the path, by member.", Kind.MAP),
        "outputs_list": Attribute("The attribute named next in the path, oldest member first.", Kind.LIST),
        "current_size": Attribute("How many members it has.", Kind.INTEGER),
        "refs": Attribute("The members' references, oldest first.", Kind.LIST),
        "refs_map": Attribute("The members' references, by name.", Kind.MAP),
    }
    size_keys = ("min_size", "max_size", "desired_capacity")
    cooldown_key = "cooldown"

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        yield from super().validate(properties)
        if isinstance(definition := properties["resource"], dict):
            yield from (replace(one, path=("resource", *one.path)) for one in _faults_of(definition))
        yield from (
            Problem(why, ("rolling_updates",))
            for why in analysis.problems(rolling_policy(properties["rolling_updates"], 1)[1])
        )

    def implied_dependencies(self, declared: Declared, others: Declarations) -> list[str]:
        definition = declared.properties.get("resource")
        named = definition.get("depends_on") if isinstance(definition, dict) else None
        return [name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str)]

    def nested(self, properties: Mapping[str, Json], template_file: str | None) -> NestedResources | None:
        return sample(properties["resource"], "member", self.first_size(properties))

    def specs_by_name(self, ctx: Context) -> Callable[[str], MemberSpec]:
        spec = member_spec(ctx.properties["resource"])
        return lambda name: spec

    def policy(self, ctx: Context, size: int) -> tuple[Policy, Pace]:
        return rolling_policy(ctx.properties["rolling_updates"], size)

    def has_attribute(self, name: str) -> bool:
        return super().has_attribute(name) or name.startswith(RESOURCE_PREFIX)

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        members = built(resource)
        match name:
            case "outputs":
                return of_each(members, path)
            case "outputs_list":
                return list(of_each(members, path).values())
            case "current_size":
                return len(members)
            case "refs":
                return select_path([member.reference() for member in members.values()], path)
            case "refs_map":
                return select_path({key: member.reference() for key, member in members.items()}, path)
            case "show":
                return None
        if not name.startswith(RESOURCE_PREFIX):
            raise UnknownAttribute
        by_position = {str(position): member for position, member in enumerate(members.values())}
        return of_one(resource, (members | by_position).get(member_name(name)), name, path)

    def all_attributes(self, resource: Resource) -> dict[str, Json]:
        return {name: self.attribute(resource, name, ()) for name in ("current_size", "refs", "refs_map")}


def _faults_of(definition: Mapping[str, Json]) -> Iterator[Problem]:
    yield from conform(MEMBER_DEFINITION, {key: definition[key] for key in MEMBER_DEFINITION if key in definition})[1]
    if isinstance(definition.get("type", ""), int | float | None):  # which `conform` would take for text
        yield Problem("It must be the name of a type.", ("type",))
    for key, value in definition.items():
        if key not in _MEMBER_KEYS and value not in (None, {}):
            yield Problem(f"A member cannot have {key}.", (key,), f"choose from: {', '.join(_MEMBER_KEYS)}")
    policy = definition.get("deletion_policy")
    if policy not in (None, UNKNOWN) and str(policy).capitalize() not in ("Delete", *KEEPING):
        yield Problem("The deletion policy must be Delete, Retain or Snapshot.", ("deletion_policy",))
