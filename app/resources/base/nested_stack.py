"""What every resource that is a nested stack has in common."""

from collections.abc import Sequence

from app.contract import (
    Action,
    Change,
    Context,
    Json,
    NestedStack,
    NotYet,
    Resource,
    ResourceFailed,
    Status,
    UnknownAttribute,
    Verdict,
)

RESOURCE_PREFIX = "resource."


def until_woken(ctx: Context, state: Json = None) -> NotYet:
    """What is awaited wakes the step, so this poll is only the safety net: 5 s at first, then up to 5 minutes."""
    return NotYet(min(max(5.0, ctx.now - ctx.started_at), 300.0), state)


def start_child(ctx: Context) -> NotYet | None:
    """Give the nested stack the resource's own action. None if there is no such stack."""
    child = ctx.child.state()
    if child is None or (child.action, child.status) == (Action.DELETE, Status.COMPLETE):
        return None
    ctx.child.start(ctx.action)
    return until_woken(ctx)


def child_is_done(ctx: Context) -> bool | NotYet:
    child = ctx.child.state()
    if child is not None and child.failure is not None:
        raise child.failure
    if child is not None and child.status is Status.IN_PROGRESS:
        return until_woken(ctx)
    if ctx.action is not Action.DELETE and (child is None or child.action is Action.DELETE):
        raise ResourceFailed("Its nested stack was deleted.")
    return True


class StackResource(NestedStack):
    def judge(self, resource: Resource, change: Change) -> Verdict:
        """Its files or environment may have changed, which only the nested stack can tell."""
        child = resource.child.state()
        if child is not None and child.action is Action.DELETE and child.status is not Status.FAILED:
            return Verdict.REPLACE  # what a failed delete left may hold data, and is updated
        return max(super().judge(resource, change), Verdict.UPDATE)

    def handle_create(self, ctx: Context) -> Json:
        content = self.nested(ctx.properties, ctx.template_file)
        if content is None:
            raise ResourceFailed("It has no template.")
        ctx.child.apply(content)
        return until_woken(ctx)

    def handle_update(self, ctx: Context, change: Change) -> Json:
        return self.handle_create(ctx)

    def check_create_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        if (waiting := child_is_done(ctx)) is True:
            self.refresh(ctx)
        return waiting

    def handle_adopt(self, ctx: Context) -> Json:
        return self.handle_create(ctx)

    def check_adopt_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return self.check_create_complete(ctx, state)

    def check_update_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return self.check_create_complete(ctx, state)

    def handle_delete(self, ctx: Context) -> Json:
        return start_child(ctx)

    handle_suspend = handle_resume = handle_check = handle_snapshot = handle_delete

    def check_delete_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return child_is_done(ctx)

    check_suspend_complete = check_resume_complete = check_delete_complete
    check_check_complete = check_snapshot_complete = check_delete_complete


def inside(member: Resource | None, name: str, path: Sequence[str | int]) -> Json:
    """`resource.NAME` gives a reference. An attribute may follow it after a dot, or in the path."""
    _, *rest = name.removeprefix(RESOURCE_PREFIX).split(".", 1)
    if member is None:
        raise UnknownAttribute
    keys = [*rest, *path]
    return member.attribute(str(keys[0]), keys[1:]) if keys else member.reference()


def member_name(attribute: str) -> str:
    return attribute.removeprefix(RESOURCE_PREFIX).partition(".")[0]
