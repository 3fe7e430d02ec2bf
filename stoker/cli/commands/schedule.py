"""`stoker schedule`."""

from typing import Annotated

from typer import Argument

from stoker.cli.connection import ClientCommands, Format, Formatted
from stoker.cli.output import render
from stoker.client.http import Client, Json

commands = ClientCommands()

_SIZES = {"desired_capacity": "size", "min_size": "min", "max_size": "max"}


@commands.command("list")
def list_schedules(
    client: Client,
    stack: Annotated[str | None, Argument(help="A stack's name or id. [default: the whole project]")] = None,
    output: Formatted = Format.TABLE,
) -> None:
    """List scheduled actions, with their last and next firings in UTC."""
    below = "" if stack is None else client.find(stack).path
    schedules = client.get(f"{below}/schedules", "schedules")
    render.tabulate(schedules, output, ["SCHEDULE", "WHEN", "DOES", "LAST", "NEXT"], map(_row, schedules))


def _row(schedule: Json) -> tuple[str, ...]:
    given, target = schedule["properties"], schedule["target"]
    name = target["path"] or f"a {target['kind']}"
    if target["stack_name"] not in (None, schedule["stack_name"]):
        name += f" of {target['stack_name']}"
    sizes = ", ".join(f"{word} {given[key]}" for key, word in _SIZES.items() if given[key] is not None)
    return (
        f"{schedule['stack_name']}/{schedule['path']}",
        f"{given['cron'] or given['at']} ({given['timezone']})",
        f"{name}: {sizes}" if sizes else f"triggers {name}",
        _last(schedule),
        schedule["next_firing"] or ("suspended" if schedule["status"].startswith("SUSPEND") else "-"),
    )


def _last(schedule: Json) -> str:
    outcome = schedule["last_outcome"]
    if outcome and outcome["result"] != "done":
        return f"{outcome['at']} ({outcome['result']})"
    return str(schedule["last_firing"] or "-")
