"""`stoker group`."""

from datetime import UTC, datetime
from typing import Annotated, Any

from typer import Argument, Option

from stoker.cli.commands.rollout import AnyGroup, report
from stoker.cli.connection import ClientCommands, Format, Formatted
from stoker.cli.options import Stack
from stoker.cli.output import render
from stoker.client.http import Client, Json, segment

commands = ClientCommands()

Group = Annotated[str, Argument(help="An autoscaling group's path, such as web or shop/web.")]
Members = Annotated[list[str], Argument(help="Names, as `stoker group members` shows them, or physical ids.")]

_REVISION_DIGITS = 8


@commands.command("members")
def list_members(client: Client, stack: Stack, group: AnyGroup = None, output: Formatted = Format.TABLE) -> None:
    """List members, oldest first, with their state and revision."""
    groups = client.groups(client.find(stack), group)
    members = [{"group": one["path"], **member} for one in groups for member in one["members"]]
    render.tabulate(members, output, ["GROUP", "MEMBER", "STATE", "REVISION", "CHANGED", "NOTES"], map(_row, members))


@commands.command()
def history(client: Client, stack: Stack, group: Group, output: Formatted = Format.TABLE) -> None:
    """List the changes of a group's size and bounds, oldest first, with their reasons.

    The latest reading of each metric that it tracks follows. JSON has the earlier readings too.
    """
    found = client.get(f"{client.find(stack).path}/history/{segment(group)}", "history")
    changes = map(_change_row, found["changes"])
    render.tabulate(found, output, ["TIME", "SIZE", "BOUNDS", "CAUSE", "BY", "DETAIL"], changes)
    if output is not Format.JSON and (readings := [_reading_row(one) for one in found["metrics"] if one["samples"]]):
        render.show("")
        render.show(render.table(["METRIC", "READ", "VALUE", "TARGET FOR EACH"], readings))


@commands.command()
def remove(
    client: Client,
    stack: Stack,
    group: Group,
    members: Members,
    keep_size: Annotated[bool, Option("--keep-size", help="Add new members in their place.")] = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Remove these members, and shrink the group by as many.

    The group does not go below its smallest size. If it has a drain_timeout, they drain first.
    """
    _command(client, stack, group, "remove", output, members=members, keep_size=keep_size)


def _add_command(command: str, summary: str) -> None:
    @commands.command(command, help=summary)
    def send(client: Client, stack: Stack, group: Group, members: Members, output: Formatted = Format.TABLE) -> None:
        _command(client, stack, group, command, output, members=members)


_add_command("protect", "Keep scale-in from removing these members.\n\nA rollout still updates them.")
_add_command("unprotect", "Let scale-in remove these members again.")
_add_command("drained", "Let draining members go before their timeout.")


def _command(client: Client, stack: str, group: str, command: str, output: Format, **body: Any) -> None:
    path = f"{client.find(stack).path}/groups/{segment(group)}/members/{command}"
    report(client.fetch("POST", path, "results", body), output)


def _row(member: Json) -> tuple[str, ...]:
    notes = (
        member["protected"] and "protected",
        member["drain_until"] and f"until {member['drain_until']}",
        member["status"].endswith("_FAILED") and member["status_reason"],
    )
    revision = (member["revision"] or "-")[:_REVISION_DIGITS]
    return (
        member["group"],
        member["name"],
        member["state"],
        revision,
        member["updated_time"],
        "; ".join(filter(None, notes)),
    )


def _change_row(change: Json) -> tuple[object, ...]:
    before, size = change["previous_size"], change["size"]
    sizes = size if before in (None, size) else f"{before} -> {size}"
    bounds = "-" if change["min_size"] is None else f"{change['min_size']}-{change['max_size']}"
    return _time(change["at"]), sizes, bounds, change["cause"], change["by"], change["detail"]


def _reading_row(metric: Json) -> tuple[str, ...]:
    latest = metric["samples"][-1]
    value = "no data" if latest["value"] is None else f"{latest['value']:g} ({metric['measures']})"
    return metric["policy"], _time(latest["at"]), value, f"{latest['target']:g}"


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
