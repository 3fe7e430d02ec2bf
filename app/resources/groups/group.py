"""A group: its type gives the shape, a `Rollout` drives a create or an update, and `Upkeep` runs in between."""

from app.contract import Change, Context, Json, Nested, NotYet, Signalled, is_known
from app.resources.base.nested_stack import StackResource
from app.resources.groups import commands
from app.resources.groups.planner import Planner
from app.resources.groups.rollout import Rollout
from app.resources.groups.shape import GroupShape
from app.resources.groups.upkeep import Cycle, Upkeep


class Group(StackResource, GroupShape, Signalled):
    """Subclass this, and fill in `GroupShape`."""

    def handle_create(self, ctx: Context) -> Json:
        Rollout(self, ctx).begin(None)

    def handle_update(self, ctx: Context, change: Change) -> Json:
        Rollout(self, ctx).begin(change)

    def check_create_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return Rollout(self, ctx).advance()

    check_update_complete = check_create_complete

    def check_reconcile_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return Upkeep(self, ctx).advance(Cycle.from_json(state or {}))

    def handle_resume(self, ctx: Context) -> Json:
        ctx.reconcile()
        return super().handle_resume(ctx)

    def handle_signal(self, ctx: Context, body: Json, target: Context | None) -> str:
        return commands.handle_command(ctx, body)

    def will_change(self, ctx: Context, name: str) -> bool:
        return Planner(self, ctx).will_change(name)

    def knows_its_members(self, ctx: Context) -> bool:
        """For a preview: whether their number and type are known, though their properties may not be."""
        shape = [value for key, value in ctx.properties.items() if key != self.member_property]
        return is_known(shape) and self.nested(ctx.properties, None) is not None

    def preview(self, ctx: Context, change: Change | None) -> Nested | None:
        if not (is_known(ctx.update_policy) and self.knows_its_members(ctx)):
            return super().preview(ctx, change)
        self.prepare(ctx, change)
        return Planner(self, ctx).preview(updating=change is not None)
