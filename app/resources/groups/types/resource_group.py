"""OS::Heat::ResourceGroup"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, islice

from app.contract import (
    Action,
    AllowedValues,
    Attribute,
    Change,
    Context,
    Json,
    Kind,
    Length,
    MemberSpec,
    NestedResources,
    Property,
    Range,
    Resource,
    is_known,
    select_path,
)
from app.planning.groups.next_batch import Policy, Target
from app.planning.groups.pacing import Pace
from app.resources.base.nested_stack import RESOURCE_PREFIX, member_name
from app.resources.base.properties import updatable
from app.resources.groups.group import Group
from app.resources.groups.members import LARGEST_GROUP, MEMBER_DEFINITION, built, member_spec, of_each, of_one, sample
from app.resources.groups.schema import BATCH_CREATE, ROLLING, SELF_HEALING, creation_policy, rolling_policy
from app.resources.groups.state import GroupState
from app.template import budget

_MOST_SAMPLES = 32
_BYTES_PER_ITEM = 48


class IndexedMembers:
    """The attributes of a group whose members have fixed names: any attribute of theirs gives a list."""

    attributes: Mapping[str, Attribute]

    def has_attribute(self, name: str) -> bool:
        return True

    def ordered(self, resource: Resource) -> dict[str, Resource]:
        return dict(sorted(built(resource).items(), key=lambda item: (len(item[0]), item[0])))

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        if name.startswith(RESOURCE_PREFIX):
            return of_one(resource, resource.child.resource(member_name(name)), name, path)
        members = self.ordered(resource)
        match name if name in self.attributes else None:
            case "refs":
                return select_path([member.reference() for member in members.values()], path)
            case "refs_map":
                return select_path({key: member.reference() for key, member in members.items()}, path)
            case "attributes":
                return of_each(members, path)
            case "removed_rsrc_list":
                return select_path(GroupState(resource).removed, path)
        return list(of_each(members, [name, *path]).values())

    def all_attributes(self, resource: Resource) -> dict[str, Json]:
        return {name: self.attribute(resource, name, ()) for name in self.attributes if name != "attributes"}


class ResourceGroup(IndexedMembers, Group):
    """A number of like resources, named 0, 1, 2 and so on. An attribute of the members gives a list."""

    name = "OS::Heat::ResourceGroup"
    member_property = "resource_def"
    properties = {
        "count": updatable(Kind.INTEGER, "How many members.", default=1, constraints=[Range(0, LARGEST_GROUP)]),
        "resource_def": updatable(Kind.MAP, "What each member is.", required=True, keys=MEMBER_DEFINITION),
        "index_var": Property(
            Kind.STRING,
            "This text, in the members' properties, is replaced by the member's name.",
            default="%index%",
            constraints=[Length(3)],
        ),
        "removal_policies": updatable(
            Kind.LIST,
            "Members to remove. Their names are not used again, and new members keep up the count.",
            default=[],
            items=Property(
                Kind.MAP,
                "One list of members.",
                keys={"resource_list": Property(Kind.LIST, "Names, or what `get_resource` gives.", default=[])},
            ),
        ),
        "removal_policies_mode": updatable(
            Kind.STRING,
            "`append` adds to the members removed before; `update` forgets those.",
            default="append",
            constraints=[AllowedValues(("append", "update"))],
        ),
    }
    update_policy = {"rolling_update": ROLLING, "batch_create": BATCH_CREATE, "self_healing": SELF_HEALING}
    attributes = {
        "refs": Attribute("The members' references, in order.", Kind.LIST),
        "refs_map": Attribute("The members' references, by name.", Kind.MAP),
        "attributes": Attribute("The attribute named next in the path, by member.", Kind.MAP),
        "removed_rsrc_list": Attribute("The names that removal policies have taken out of use.", Kind.LIST),
    }

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        """A count of 0 is how templates switch a resource off, and they still read `resource.0.NAME`."""
        if name.startswith(RESOURCE_PREFIX) and resource.properties.get("count") == 0:
            return None
        return super().attribute(resource, name, path)

    def nested(self, properties: Mapping[str, Json], template_file: str | None) -> NestedResources | None:
        return sample(_indexed(properties["resource_def"], properties["index_var"], "0"), "0", properties["count"])

    def samples(self, properties: Mapping[str, Json], template_file: str | None) -> list[NestedResources]:
        definition, marker, size = (properties[key] for key in ("resource_def", "index_var", "count"))
        differ = isinstance(size, int) and _indexed(definition, marker, "0") != _indexed(definition, marker, "1")
        policies = properties["removal_policies"] if is_known(properties["removal_policies"]) else ()
        removed = {str(item) for policy in policies for item in (policy or {}).get("resource_list", ())}
        names = (name for name in map(str, count()) if name not in removed)
        chosen = islice(names, max(1, min(size, _MOST_SAMPLES)) if differ else 1)
        return [one for name in chosen if (one := sample(_indexed(definition, marker, name), name, size))]

    def remember(self, ctx: Context, properties: Mapping[str, Json]) -> None:
        if not is_known([properties["removal_policies"], properties["removal_policies_mode"]]):
            return
        listed = [str(item) for policy in properties["removal_policies"] for item in policy["resource_list"]]
        state = GroupState(ctx)
        before = state.removed
        members = ctx.child.resources() if listed else {}
        # A member that is gone has no reference any more, so what each reference meant is kept.
        meant = state.removed_references
        if any(item not in members and item not in before and item not in meant for item in listed):
            by_reference = {str(member.reference()): name for name, member in members.items()}
            meant = meant | {item: by_reference[item] for item in listed if item in by_reference}
        names = [item if item in members or item.isdecimal() else meant.get(item) for item in listed]
        kept = before if properties["removal_policies_mode"] == "append" else []
        state.removed = list(dict.fromkeys([*kept, *filter(None, names)]))
        state.removed_references = meant

    def prepare(self, ctx: Context, change: Change | None) -> None:
        if change is None and ctx.adoption and not ctx.adoption.only_inside:
            # Heat's export leaves out which names were removed, but they are the gaps.
            present = {int(name) for name in ctx.adoption.resources if name.isdecimal() and len(name) < 7}
            gaps = [str(index) for index in range(max(present, default=0)) if index not in present]
            GroupState(ctx).removed = list(dict.fromkeys([*map(str, ctx.adoption.data.get("removed", ())), *gaps]))
        self.remember(ctx, ctx.properties)

    def specs_by_name(self, ctx: Context) -> Callable[[str], MemberSpec]:
        definition, marker = ctx.properties["resource_def"], ctx.properties["index_var"]
        if _indexed(definition, marker, "") == definition:
            spec = member_spec(definition)
            return lambda name: spec
        return lambda name: member_spec(_indexed(definition, marker, name))

    def spare_names(self, ctx: Context) -> Iterator[str]:
        removed = set(GroupState(ctx).removed)
        return (name for name in map(str, count()) if name not in removed)

    def target(self, ctx: Context, revision_of: Callable[[str], str]) -> Target:
        size = ctx.properties["count"]
        return Target(size, revision_of, dict.fromkeys(islice(self.spare_names(ctx), size)))

    def policy(self, ctx: Context, size: int) -> tuple[Policy, Pace]:
        if ctx.action is Action.CREATE and (batches := ctx.update_policy.get("batch_create")):
            return creation_policy(batches, size)
        return rolling_policy(ctx.update_policy.get("rolling_update"), size)


def _indexed(definition: Json, marker: Json, name: str) -> Json:
    def replaced(value: Json) -> Json:
        if isinstance(value, dict | list):
            budget.charge(_BYTES_PER_ITEM * len(value))
        elif isinstance(value, str) and marker in value:
            budget.charge(len(value))
        if isinstance(value, dict):
            return {key: replaced(item) for key, item in value.items()}
        if isinstance(value, list):
            return [replaced(item) for item in value]
        return value.replace(marker, name) if isinstance(value, str) else value

    if not isinstance(definition, dict) or not isinstance(marker, str):
        return None
    return {**definition, "properties": replaced(definition.get("properties"))}
