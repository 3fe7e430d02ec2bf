"""`stoker rollout`."""

from functools import partial
from typing import Annotated, Any

import typer
from typer import Argument, Option

from stoker.cli.connection import ClientCommands, Format, Formatted, print_json
from stoker.cli.options import Stack, Wait
from stoker.cli.output import render
from stoker.cli.output.holds import notice
from stoker.cli.output.waiting import carry_out
from stoker.cli.text import one_line
from stoker.client.http import Client, Json

commands = ClientCommands()

AnyGroup = Annotated[str | None, Argument(help="A group's path, such as web or shop/web. [default: all groups]")]
RollingGroup = Annotated[
    str | None, Argument(help="A group's path, such as web or shop/web. [default: all that are rolling]")
]


@commands.command()
def status(client: Client, stack: Stack, group: AnyGroup = None, output: Formatted = Format.TABLE) -> None:
    """Show how far each group has rolled, and what holds it."""
    found = client.find(stack)
    groups = client.groups(found, group, members=False)
    render.tabulate(groups, output, ["GROUP", "STAGE", "UP TO DATE", "SERVING", "NEXT CHECKPOINT"], map(_row, groups))
    if output is Format.JSON:
        return
    for one in groups:
        if text := notice(client, found, one) or _trouble(one):
            typer.echo(f"\n{text}")


@commands.command()
def pause(client: Client, stack: Stack, group: RollingGroup = None, output: Formatted = Format.TABLE) -> None:
    """Let the running batch finish, and start no other.

    The pause does not use up the stack's timeout.
    """
    _control_rollout(client, stack, "pause", (), False, output, group=group)


@commands.command()
def resume(
    client: Client, stack: Stack, group: RollingGroup = None, wait: Wait = False, output: Formatted = Format.TABLE
) -> None:
    """End a pause. It approves no checkpoint."""
    _control_rollout(client, stack, "resume", (), wait, output, group=group)


@commands.command()
def approve(
    client: Client,
    stack: Stack,
    checkpoint: Annotated[int, Option(help="The checkpoint's size in members, as `rollout status` shows it.")],
    group: RollingGroup = None,
    revision: Annotated[str | None, Option(help="Approve only this revision, as `group members` shows it.")] = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Pass the checkpoint that holds a rollout.

    It is refused if the rollout holds anywhere else, so an approval that comes twice passes one checkpoint.
    """
    body = {"group": group, "checkpoint": checkpoint, "revision": revision}
    _control_rollout(client, stack, "approve", (), wait, output, **body)


@commands.command()
def abort(
    client: Client,
    stack: Stack,
    group: RollingGroup = None,
    rollback: Annotated[
        bool, Option("--rollback/--no-rollback", help="Undo the stack's whole operation, or leave it FAILED.")
    ] = True,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Stop a rollout, and roll the stack back in batches."""
    goals = ("ROLLBACK_COMPLETE",) if rollback else ("CREATE_FAILED", "UPDATE_FAILED", "ROLLBACK_FAILED")
    _control_rollout(client, stack, "abort", goals, wait, output, group=group, rollback=rollback)


def report(results: list[Json], output: Format) -> None:
    if output is Format.JSON:
        print_json(results)
        return
    for result in results:
        typer.echo(one_line(f"{result['group']}: {result['result']}"))


def _control_rollout(
    client: Client, stack: str, command: str, goals: tuple[str, ...], wait: bool, output: Format, **body: Any
) -> None:
    found = client.find(stack)
    send = partial(client.fetch, "POST", f"{found.path}/rollouts/{command}", "results", body)
    if wait:
        action = client.show(found, outputs=False)["stack_status"].partition("_")[0]
        carry_out(client, found, action, send, wait=True, output=output, goals=goals)
    else:
        report(send(), output)


def _row(group: Json) -> tuple[str | None, ...]:
    rollout, serving = group["rollout"], f"{group['serving']}/{group['size']}"
    if rollout is None:
        return group["path"], "not created", None, None, None
    stage = rollout["stage"]
    if rollout["paused"] and stage != "paused":
        stage += ", pausing"
    if rollout["rolling_back"]:
        stage = "rolled back" if stage == "done" else f"{stage} (rollback)"
    # Once it is done, scaling moves the size and the rollout's own count is history.
    counts = None if rollout["stage"] == "done" else f"{rollout['up_to_date']}/{rollout['size']}"
    ahead = rollout["next_checkpoint"]
    hold = ahead and ("for approval" if ahead["hold"] is None else f"for {ahead['hold']:g} s")
    return group["path"], stage, counts, serving, ahead and f"at {ahead['size']}, {hold}"


def _trouble(group: Json) -> str | None:
    if group["status"].endswith("_FAILED"):
        return one_line(f"{group['path']} is {group['status']}: {group['status_reason']}")
    if group["self_healing"] == "stopped":
        return one_line(f"Self-healing of {group['path']} has stopped, because too many members are failing.")
    return None
