"""OS::Heat::ScalingPolicy"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

from app.contract import (
    AllowedValues,
    Attribute,
    Change,
    Context,
    HasTarget,
    InvalidSignal,
    Json,
    Kind,
    Problem,
    Property,
    Range,
    Resource,
    ResourceType,
    Signalled,
)
from app.planning.groups.history import Cause, Reason
from app.planning.groups.scaling import AdjustmentType
from app.resources.base.properties import updatable
from app.resources.groups.alarms import not_firing
from app.resources.groups.commands import scale
from app.resources.groups.scalable import COOLDOWN


def policy_schema(keys: tuple[str, ...], types: Mapping[str, AdjustmentType]) -> dict[str, Property]:
    schemas = (
        Property(Kind.STRING, "A reference to the group.", required=True),
        updatable(Kind.STRING, "What the amount means.", required=True, constraints=[AllowedValues(tuple(types))]),
        updatable(Kind.NUMBER, "The amount.", required=True, constraints=[Range(-(10**9), 10**9)]),
        updatable(Kind.INTEGER, "The fewest members that a percentage changes.", constraints=[Range(0)]),
        replace(COOLDOWN, description="The cooldown that follows, in place of the group's."),
    )
    return dict(zip(keys, schemas, strict=True))


class ScalingPolicy(ResourceType, Signalled, HasTarget):
    """Changes a group's size when it is signalled. Alertmanager's notice that an alert is resolved does not scale.

    A body of `{"members": [...]}` names the members that a scale-in removes.
    """

    name = "OS::Heat::ScalingPolicy"
    acts_outside = False
    keys: ClassVar[tuple[str, ...]] = (
        "auto_scaling_group_id",
        "adjustment_type",
        "scaling_adjustment",
        "min_adjustment_step",
        "cooldown",
    )
    types: ClassVar[Mapping[str, AdjustmentType]] = {kind.value: kind for kind in AdjustmentType}
    properties = policy_schema(keys, types)
    validate_ignores = ("auto_scaling_group_id", "AutoScalingGroupName")
    attributes = {
        "alarm_url": Attribute("A signed URL to POST to, with no credentials.", Kind.STRING, secret=True),
        "signal_url": Attribute(
            "Heat's route for the signal, signed so that it needs no token either.", Kind.STRING, secret=True
        ),
    }

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        _, kind, _, step, _ = (properties[key] for key in self.keys)
        if step is not None and self.types[kind] is not AdjustmentType.PERCENT:
            yield Problem(f"{self.keys[3]} can only be used with a percentage", (self.keys[3],))

    def handle_create(self, ctx: Context) -> None:
        ctx.physical_id = ctx.token
        self._remember_rule(ctx)
        address = ctx.signal_address
        ctx.attributes.update(zip(self.attributes, (address.signal_url, address.signed_endpoint), strict=False))

    def handle_update(self, ctx: Context, change: Change) -> None:
        self._remember_rule(ctx)

    def _remember_rule(self, ctx: Context) -> None:
        group, kind, *rest = (ctx.properties[key] for key in self.keys)
        ctx.data.update(group=group, rule=[self.types[kind], *rest])

    def signal_target(self, resource: Resource) -> str | None:
        return resource.data.get("group")

    def handle_signal(self, ctx: Context, body: Json, target: Context | None) -> str:
        # Alertmanager sends this notice to the same URL as the alert. Aodh has URLs of their own for each state.
        if not_firing(body) == "resolved":
            return "Signal ignored: the alarm is resolved"
        if not isinstance(members_to_remove := (body or {}).get("members", []), list):
            raise InvalidSignal('"members" must be a list of members.')
        return trigger(ctx, target, members_to_remove, Reason(Cause.SIGNAL, ctx.name))


def trigger(policy: Resource, group: Context | None, members_to_remove: list[Json], reason: Reason) -> str:
    if group is None:
        raise InvalidSignal(f"The group of {policy.name} does not exist.")
    kind, amount, step, cooldown = policy.data["rule"]
    return scale(group, AdjustmentType(kind), amount, step, cooldown, members_to_remove, reason)
