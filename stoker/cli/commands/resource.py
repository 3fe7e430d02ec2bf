"""`stoker resource`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from stoker.cli.connection import ClientCommands, Format, Formatted, confirm_done
from stoker.cli.options import ResourcePath, Stack
from stoker.cli.output import render
from stoker.client.http import Client, Json, segment

commands = ClientCommands()

Reason = Annotated[str | None, Option(metavar="TEXT", help="It becomes the resource's status reason.")]


class Hook(StrEnum):
    PRE_CREATE = "pre-create"
    PRE_UPDATE = "pre-update"
    PRE_DELETE = "pre-delete"
    POST_CREATE = "post-create"
    POST_UPDATE = "post-update"
    POST_DELETE = "post-delete"


@commands.command()
def show(
    client: Client,
    stack: Stack,
    resource: ResourcePath,
    attributes: Annotated[
        list[str] | None, Option("--attribute", metavar="NAME", help="Read this one too. Repeatable.")
    ] = None,
    output: Formatted = Format.TABLE,
) -> None:
    """Show a resource's status and attributes."""
    _print_record(client.get(_path(client, stack, resource), "resource", with_attr=attributes), output)


@commands.command()
def metadata(client: Client, stack: Stack, resource: ResourcePath, output: Formatted = Format.TABLE) -> None:
    """Print a resource's metadata."""
    render.document(client.get(f"{_path(client, stack, resource)}/metadata", "metadata"), output)


@commands.command()
def events(
    client: Client,
    stack: Stack,
    resource: ResourcePath,
    limit: Annotated[int | None, Option(min=1, help="Only the latest so many.")] = None,
    output: Formatted = Format.TABLE,
) -> None:
    """List a resource's events, oldest first."""
    listed = client.get(f"{_path(client, stack, resource)}/events", "events", sort_dir="desc", limit=limit)[::-1]
    render.listing(
        listed, output, TIME="event_time", STATUS="resource_status", ID="id", REASON="resource_status_reason"
    )


@commands.command()
def event(
    client: Client,
    stack: Stack,
    resource: ResourcePath,
    event_id: Annotated[str, Argument(help="As `stoker resource events` shows it.")],
    output: Formatted = Format.TABLE,
) -> None:
    """Show one event, with the resource's properties."""
    _print_record(client.get(f"{_path(client, stack, resource)}/events/{segment(event_id)}", "event"), output)


@commands.command()
def mark_unhealthy(
    client: Client, stack: Stack, resource: ResourcePath, reason: Reason = None, output: Formatted = Format.TABLE
) -> None:
    """Have the next update replace a resource."""
    client.mark(*client.locate(stack, resource), unhealthy=True, reason=reason)
    confirm_done(output, f"{resource} is marked unhealthy.", resource=resource, unhealthy=True)


@commands.command()
def mark_healthy(
    client: Client, stack: Stack, resource: ResourcePath, reason: Reason = None, output: Formatted = Format.TABLE
) -> None:
    """Take back `mark-unhealthy`."""
    client.mark(*client.locate(stack, resource), unhealthy=False, reason=reason)
    confirm_done(output, f"{resource} is not marked unhealthy.", resource=resource, unhealthy=False)


@commands.command()
def hooks(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """List the resources that are held by a hook."""
    waiting = client.get(f"{client.find(stack).path}/why", "waiting")
    held = [{"resource": wait["path"], "hook": wait["hook"]} for wait in waiting if wait["hook"]]
    render.listing(held, output, RESOURCE="resource", HOOK="hook")


@commands.command()
def clear_hook(
    client: Client,
    stack: Stack,
    resource: ResourcePath,
    hook: Annotated[Hook, Argument(metavar="HOOK", help="As `stoker resource hooks` shows it: pre-create, say.")],
    output: Formatted = Format.TABLE,
) -> None:
    """Let a resource that a hook holds go on."""
    client.command("POST", f"{_path(client, stack, resource)}/signal", {"unset_hook": hook})
    confirm_done(output, f"The {hook} hook of {resource} is cleared.", resource=resource, cleared=hook)


def _path(client: Client, stack: str, resource: str) -> str:
    owner, name = client.locate(stack, resource)
    return owner.resource_path(name)


def _print_record(record: Json, output: Format) -> None:
    noise = () if output is Format.JSON else ("links", "logical_resource_id")
    render.document({key: value for key, value in record.items() if key not in noise}, output)
