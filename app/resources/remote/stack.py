"""OS::Heat::Stack"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from app.contract import (
    UNKNOWN,
    Action,
    Attribute,
    Change,
    Context,
    Gone,
    Json,
    Kind,
    NotYet,
    Problem,
    Property,
    Range,
    Resource,
    ResourceFailed,
    ResourceType,
    Retry,
    RunsRemotely,
    Unreadable,
    Verdict,
)
from app.contract.remote import TOKEN_TAG, NoSuchRegion, Region, Remote, RemoteStackInfo
from app.resources.base.properties import updatable
from app.resources.remote.ownership import Ownership
from app.resources.remote.protocol import DELETED, Asked, RequestOutcome, hiding, progress
from app.template.masking import found_in

# The connection carries the operator's token or the stack's trust, so a template has no say in whom it believes.
_TRUST = "The operator decides which certificates a region may have."
_REFUSED = {
    "credential_secret_id": (
        "Stoker reads no credentials from Barbican.",
        "ask the operator to list that cloud in STOKER_REGIONS",
    ),
    "ca_cert": (_TRUST, "take it out, and ask the operator to trust that authority"),
    "insecure": (_TRUST, "take it out, and ask the operator to trust the region's authority"),
}
_CONTEXT = {
    "region_name": Property(Kind.STRING, "The region; by default this one. A change replaces the stack."),
    "credential_secret_id": Property(Kind.STRING, "Refused, because Stoker reads no credentials from Barbican."),
    "ca_cert": Property(Kind.STRING, f"Refused. {_TRUST}"),
    "insecure": Property(Kind.BOOLEAN, f"Must be false. {_TRUST}", default=False),
}


class _RemoteFailed(ResourceFailed):
    """The region's own verdict on the stack."""


class RemoteStack(ResourceType, RunsRemotely):
    """An ordinary stack in a region's Stoker or Heat. Every update of this stack sends it its definition again."""

    name = "OS::Heat::Stack"
    validate_ignores = ("context", "template", "parameters", "timeout")
    properties = {
        "context": updatable(Kind.MAP, "Where it runs.", keys=_CONTEXT),
        "template": updatable(Kind.STRING, "The template's text, usually from `get_file`.", required=True),
        "timeout": updatable(
            Kind.INTEGER,
            "The minutes that the region allows a create or update; by default this stack's own.",
            constraints=[Range(0)],
        ),
        "parameters": updatable(Kind.MAP, "The template's parameters.", default={}),
    }
    attributes = {
        "stack_name": Attribute("Its name, which comes from the root stack's name and its path.", Kind.STRING),
        "outputs": Attribute("Its outputs, as of the last create, update, resume or check.", Kind.MAP, secret=True),
    }

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        context = properties["context"] if isinstance(properties["context"], dict) else {}
        for key, (why, hint) in _REFUSED.items():
            if context.get(key) not in (UNKNOWN, None, False, ""):
                yield Problem(why, ("context", key), hint)

    def remote(self, properties: Mapping[str, Json]) -> Remote:
        return Remote(_region_name(properties), properties.get("template"), properties.get("parameters"))

    def judge(self, resource: Resource, change: Change) -> Verdict:
        """Only the region knows whether the remote stack was changed directly, so it is always updated."""
        here = resource.data.get("region") if resource.data.get("is_home") else None
        old, new = (_region_name(properties) or here for properties in (change.old, change.new))
        return Verdict.UPDATE if old == new else Verdict.REPLACE

    def secret_attributes(self, resource: Resource) -> list[Json]:
        outputs, public = resource.attributes.get("outputs") or {}, resource.data.get("public_outputs", ())
        return [value for name, value in outputs.items() if name not in public]

    def survives_failure(self, resource: Resource) -> bool:
        return True

    def exists(self, ctx: Context) -> bool:
        if (name := _region_name(ctx.properties)) is UNKNOWN:
            return True
        try:
            found = ctx.region(name).find("id", ctx.physical_id or "")
        except NoSuchRegion:  # the catalog is read with credentials that the stack has yet to get
            return True
        return any(remote_stack.status != DELETED for remote_stack in found)

    def find_created(self, ctx: Context) -> Sequence[str]:
        with _in_region(ctx) as region:
            return [remote_stack.id for remote_stack in region.find("tags", TOKEN_TAG + ctx.token)]

    def handle_create(self, ctx: Context) -> Json:
        if ctx.parent_stack.recovering:
            return self._recover(ctx)
        with _in_region(ctx) as region:
            ownership = Ownership(ctx, region)
            remote_stack = ownership.lost_stack() if ctx.data.get("unrecovered") else ownership.own_stack()
            if remote_stack is None or remote_stack.status == DELETED:
                ctx.physical_id = region.create(ownership.free_name(), _definition(ctx) | {"tags": ownership.tags()})
            else:  # an earlier operation, or an earlier attempt, made it
                if ctx.action is Action.UPDATE:
                    more = {"tags": ownership.tags(remote_stack), "converge": ctx.parent_stack.converging or None}
                    region.update(remote_stack, _definition(ctx) | more)
                ctx.physical_id = remote_stack.id
            ctx.data.pop("unrecovered", None)
        return Asked(Action.UPDATE).to_json()

    def handle_update(self, ctx: Context, change: Change) -> Json:
        return self.handle_create(ctx)

    def handle_adopt(self, ctx: Context) -> Json:
        with _in_region(ctx) as region:
            ownership = Ownership(ctx, region)
            ownership.take_over(_existing(ownership.recorded_stack()))
        return Asked(Action.UPDATE).to_json()

    def _recover(self, ctx: Context) -> Json:
        """Nothing is created or changed, and a remote stack that cannot be had holds up none of the others."""
        if ctx.physical_id is not None:
            return Asked(Action.UPDATE).to_json()
        name = _region_name(ctx.properties) or ctx.parent_stack.region
        ctx.data.update(unrecovered=True, recovered=True)
        try:
            ownership = Ownership(ctx, ctx.region(name))
            if (remote_stack := ownership.lost_stack()) is None:
                _note_missed(ctx, f"{name} has no such remote stack; an update would create it")
                return None
            ownership.take_over(remote_stack)
        except (Retry, ResourceFailed) as error:
            _note_missed(ctx, f"{name}: {error}")
            return None
        del ctx.data["unrecovered"]
        ctx.physical_id = remote_stack.id
        return Asked(Action.UPDATE).to_json()

    def handle_delete(self, ctx: Context) -> Json:
        if ctx.physical_id is None:
            return None
        if ctx.data.get("recovered") and not ctx.parent_stack.has_succeeded:
            ctx.note(f"Retained: {ctx.physical_id} was left as it is, because the recovery never succeeded")
            return None
        with _in_region(ctx) as region:
            ownership = Ownership(ctx, region)
            if (remote_stack := ownership.recorded_stack()) is None or remote_stack.status == DELETED:
                return None
            if owner := ownership.other_owner(remote_stack):
                ctx.note(f"Retained: {remote_stack.name} was left as it is, because it belongs to {owner}")
                return None
            return _ask(ctx, region, remote_stack)

    def handle_suspend(self, ctx: Context) -> Json:
        with _in_region(ctx) as region:
            remote_stack = _existing(Ownership(ctx, region).own_stack())
            # The call may be a repeat, and a suspend that failed elsewhere may never have reached this remote stack.
            needless = {
                Action.SUSPEND: remote_stack.status in ("SUSPEND_IN_PROGRESS", "SUSPEND_COMPLETE"),
                Action.RESUME: not remote_stack.status.startswith(("SUSPEND_", "RESUME_FAILED")),
            }
            if needless.get(ctx.action):
                return Asked(remote_stack.status.partition("_")[0]).to_json()
            return _ask(ctx, region, remote_stack)

    handle_resume = handle_check = handle_suspend

    def handle_cancel(self, ctx: Context, state: Json) -> None:
        if ctx.physical_id is None or ctx.action not in (Action.CREATE, Action.UPDATE):
            return
        ownership = Ownership(ctx, region := ctx.region(_region_name(ctx.properties)))
        found = ownership.recorded_stack()
        if found and found.status in ("CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS") and not ownership.other_owner(found):
            region.act(found, "CANCEL")

    def check_create_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        if state is None:
            return True
        asked = Asked(**state)
        with _in_region(ctx) as region:
            ownership = Ownership(ctx, region)
            remote_stack = ownership.own_stack()
            if ctx.action is Action.DELETE and (remote_stack is None or remote_stack.status == DELETED):
                return True
            remote_stack = _existing(remote_stack)
            match progress(asked, remote_stack.status, ctx.now):
                case RequestOutcome.NOT_BEGUN:
                    return False
                case RequestOutcome.RUNNING:
                    return NotYet(state=Asked(asked.action).to_json())
                case RequestOutcome.FAILED:
                    raise _RemoteFailed(
                        f"{remote_stack.name} in {ctx.data['region']} is {remote_stack.status}: {remote_stack.reason}"
                    )
            shown = {
                "id": remote_stack.id,
                "stack_name": remote_stack.name,
                "stack_status": remote_stack.status,
                "tags": list(remote_stack.tags),
                "stack_status_reason": remote_stack.reason,
            }
            if ctx.action is not Action.SUSPEND:
                outputs = region.outputs(remote_stack)
                ctx.attributes["outputs"], ctx.data["public_outputs"] = outputs.values, list(outputs.public)
            ctx.attributes.update(stack_name=remote_stack.name, show=shown)
        return True

    check_update_complete = check_adopt_complete = check_delete_complete = check_create_complete
    check_suspend_complete = check_resume_complete = check_check_complete = check_create_complete


def _note_missed(ctx: Context, why: str) -> None:
    ctx.data["why_unrecovered"] = why
    ctx.note(f"Not recovered: {why}")


def why_unrecovered(resource: Resource) -> str | None:
    """None unless a recovery could not have its remote stack. The text is not masked."""
    is_missed = resource.implementation == RemoteStack.name and resource.data.get("unrecovered")
    return resource.data.get("why_unrecovered", "its events say why") if is_missed else None


def _region_name(properties: Mapping[str, Json]) -> Json:
    context = properties.get("context") or {}
    return UNKNOWN if context is UNKNOWN else context.get("region_name") or None


@contextmanager
def _in_region(ctx: Context) -> Iterator[Region]:
    """An outage gets one event, so that a timeout has its cause beside it."""
    name = _region_name(ctx.properties) or ctx.parent_stack.region
    ctx.data.update(region=name, is_home=name == ctx.parent_stack.region)
    try:
        yield ctx.region(name)
    except Retry as retry:
        if ctx.data.get("waiting_since") != ctx.started_at:
            ctx.data["waiting_since"] = ctx.started_at
            ctx.note(f"Waiting for {name}: {retry}")
        raise
    except ResourceFailed as error:
        if ctx.action is Action.CHECK and not isinstance(error, Gone | _RemoteFailed):  # such as a refused token
            raise Unreadable(error.message, kind=error.kind) from None
        raise


def _definition(ctx: Context) -> dict[str, Json]:
    given, parent_stack = ctx.properties, ctx.parent_stack
    parameters = {name: value for name, value in given["parameters"].items() if value is not None}
    values = {**parent_stack.environment["parameter_defaults"], **parameters}
    hidden = [name for name in values if found_in(values[name], parent_stack.secrets)]
    return {
        "template": hiding(given["template"], hidden),
        "parameters": parameters,
        "hidden_values": sorted(parent_stack.secrets) or None,
        "files": dict(parent_stack.files),
        "environment": parent_stack.environment,
        "timeout_mins": given["timeout"] or parent_stack.timeout_mins,
        "disable_rollback": True,  # the parent stack rolls back by updating it again
    }


def _existing(remote_stack: RemoteStackInfo | None) -> RemoteStackInfo:
    if remote_stack is None or remote_stack.status == DELETED:
        raise Gone("Its stack is not in its region.")
    return remote_stack


def _ask(ctx: Context, region: Region, remote_stack: RemoteStackInfo) -> Json:
    if remote_stack.status == f"{ctx.action}_IN_PROGRESS":
        return Asked(ctx.action).to_json()
    region.act(remote_stack, ctx.action)
    return Asked(ctx.action, remote_stack.status, ctx.now).to_json()
