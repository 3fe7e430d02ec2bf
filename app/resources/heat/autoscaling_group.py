"""OS::Heat::AutoScalingGroup"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from app.contract import (
    Attribute,
    Change,
    Context,
    Json,
    Kind,
    MemberSpec,
    NestedResources,
    OnChange,
    Problem,
    Property,
    Range,
    Resource,
    UnknownAttribute,
    select_path,
)
from app.planning.rolling import Policy, Target
from app.resources.group import LARGEST_GROUP, Group, built, member_spec, of_each, of_one, sample
from app.resources.heat.resource_group import MEMBER_DEFINITION
from app.resources.nested import RESOURCE_PREFIX, member_name
from app.resources.rollout_schema import ROLLING, rolling_policy


def _size(description: str, *, required: bool = True) -> Property:
    limits = [Range(0, LARGEST_GROUP)]
    return Property(Kind.INTEGER, description, required=required, constraints=limits, on_change=OnChange.UPDATE)


class AutoScalingGroup(Group):
    """A number of like resources that can be scaled, and that an update changes in batches."""

    name = "OS::Heat::AutoScalingGroup"
    properties = {
        "resource": Property(
            Kind.MAP, "What each member is.", required=True, keys=MEMBER_DEFINITION, on_change=OnChange.UPDATE
        ),
        "min_size": _size("The fewest members."),
        "max_size": _size("The most members."),
        "desired_capacity": _size("The size to start with, and to return to when this value changes.", required=False),
        "cooldown": Property(
            Kind.INTEGER, "Seconds after scaling in which signals are ignored.", on_change=OnChange.UPDATE
        ),
        "rolling_updates": replace(ROLLING, default={}, on_change=OnChange.UPDATE),
    }
    attributes = {
        "outputs": Attribute("The attribute named next in the path, by member.", Kind.MAP),
        "outputs_list": Attribute("The attribute named next in the path, oldest member first.", Kind.LIST),
        "current_size": Attribute("How many members it has.", Kind.INTEGER),
        "refs": Attribute("The members' references, oldest first.", Kind.LIST),
        "refs_map": Attribute("The members' references, by name.", Kind.MAP),
    }

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        smallest, largest, desired = (properties[key] for key in ("min_size", "max_size", "desired_capacity"))
        if smallest > largest:
            yield Problem("MinSize can not be greater than MaxSize", ("min_size",))
        elif desired is not None and not smallest <= desired <= largest:
            yield Problem("DesiredCapacity must be between MinSize and MaxSize", ("desired_capacity",))

    def nested(self, properties: Mapping[str, Json], template_file: str | None) -> NestedResources | None:
        desired = properties["desired_capacity"]
        return sample(properties["resource"], "member", properties["min_size"] if desired is None else desired)

    def handle_create(self, ctx: Context) -> Json:
        given = ctx.properties
        ctx.data["size"] = given["min_size"] if given["desired_capacity"] is None else given["desired_capacity"]
        return super().handle_create(ctx)

    def handle_update(self, ctx: Context, change: Change) -> Json:
        given, size = ctx.properties, ctx.data.get("size", 0)
        if "desired_capacity" in change.changed and given["desired_capacity"] is not None:
            size = given["desired_capacity"]
        ctx.data["size"] = min(max(size, given["min_size"]), given["max_size"])
        return super().handle_create(ctx)

    def member(self, ctx: Context) -> Callable[[str], MemberSpec]:
        spec = member_spec(ctx.properties["resource"])
        return lambda name: spec

    def target(self, ctx: Context, revision_of: Callable[[str], str]) -> Target:
        return Target(ctx.data["size"], revision_of)

    def policy(self, ctx: Context, size: int) -> tuple[Policy, float]:
        return rolling_policy(ctx.properties["rolling_updates"], size)

    def spare_names(self, ctx: Context) -> Iterator[str]:
        while True:
            yield "".join(ctx.random.choices("abcdefghijklmnopqrstuvwxyz234567", k=12))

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
