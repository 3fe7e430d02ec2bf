"""OS::Heat::None"""

from collections.abc import Sequence

from app.contract import Change, Context, Json, Resource, ResourceType, Verdict


class Nothing(ResourceType):
    """Does nothing, takes any properties, and gives null for every attribute. Map a type to it to switch that off."""

    name = "OS::Heat::None"
    properties = None
    update_policy = None
    acts_outside = False

    def has_attribute(self, name: str) -> bool:
        return True

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        return None

    def judge(self, resource: Resource, change: Change) -> Verdict:
        return Verdict.KEEP

    def handle_create(self, ctx: Context) -> None:
        ctx.physical_id = ctx.token
