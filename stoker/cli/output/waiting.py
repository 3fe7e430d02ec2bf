"""`--wait`: a live tree on a terminal, a line an event anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer
from rich.text import Text

from stoker.cli.connection import Format, print_json
from stoker.cli.output import render
from stoker.cli.output.holds import Holds
from stoker.cli.text import one_line
from stoker.client.http import Client, Json, StackRef
from stoker.client.watch import Snapshot, Watch
from stoker.errors import StokerError

if TYPE_CHECKING:  # it is slow to load, and a command's help does not need it
    from rich.console import Console


def carry_out(
    client: Client,
    stack: StackRef,
    action: str,
    send: Callable[[], object] = lambda: None,
    *,
    wait: bool,
    output: Format,
    goals: tuple[str, ...] = (),
) -> None:
    """Send a request and report on it."""
    if wait:
        with interruptible(client):
            follow(client, stack, action, send, output=output, goals=goals)
        return
    send()
    if output is Format.JSON:
        print_json(client.show(stack, outputs=False))
    else:
        typer.echo(one_line(f"{stack.name} ({stack.id}): {action.lower()} accepted"))


@contextmanager
def interruptible(client: Client) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        goes_on = "Stopped waiting; the operation goes on, and `stoker stack wait` follows it."
        typer.echo("Stopping, once the work in hand is finished." if client.runs_engine else goes_on, err=True)
        raise typer.Exit(130) from None


def progress(client: Client, stack: StackRef, action: str, output: Format) -> Callable[..., Json]:
    """Call this before sending a request, and its result afterwards: that shows progress and returns the stack.

    The result may be given `Watch.snapshots`'s `is_over`.
    """
    from rich.console import Console

    # With JSON, progress goes to stderr, so that stdout holds one document.
    console = Console(stderr=output is Format.JSON)
    is_live = console.is_terminal and not console.is_dumb_terminal
    watch = Watch(client, stack, action, with_tree=is_live)
    show = _draw_tree if is_live else _print_events
    return lambda *is_over: show(watch.snapshots(*is_over), Holds(client, stack), console)


def failure(ended: Json) -> StokerError:
    reason = ended.get("stack_status_reason")
    return StokerError(f"{ended['stack_name']} is {ended['stack_status']}" + (f": {reason}" if reason else ""))


def follow(
    client: Client,
    stack: StackRef,
    action: str,
    send: Callable[[], object] = lambda: None,
    *,
    output: Format,
    goals: tuple[str, ...] = (),
) -> None:
    """Send a request and show its progress. Fail unless the stack ends in `goals`, or ACTION_COMPLETE."""
    until_the_end = progress(client, stack, action, output)
    send()
    conclude(client, stack, action, until_the_end(), output=output, goals=goals)


def conclude(
    client: Client, stack: StackRef, action: str, ended: Json, *, output: Format, goals: tuple[str, ...] = ()
) -> None:
    succeeded = ended["stack_status"] in (goals or (f"{action}_COMPLETE",))
    if succeeded and action in ("CREATE", "UPDATE", "ADOPT", "RESTORE"):
        ended = client.show(stack)
    if output is Format.JSON:
        print_json(ended)
    else:
        print_outputs(ended)
    if not succeeded:
        raise failure(ended)


def print_outputs(stack: Json) -> None:
    if stack.get("outputs"):
        typer.echo()
        render.show(render.table(["OUTPUT", "VALUE"], render.output_rows(stack["outputs"])))


def _draw_tree(snapshots: Iterator[Snapshot], holds: Holds, console: "Console") -> Json:
    from rich.console import Group
    from rich.live import Live

    first_failure = None
    with Live(console=console, auto_refresh=False) as live:
        for snapshot in snapshots:
            first_failure = first_failure or next((e for e in snapshot.events if e.status.endswith("_FAILED")), None)
            notices = [
                row for line in holds.notices(snapshot) for row in Text(line, "yellow").wrap(console, console.width)
            ]
            tree = render.tree(snapshot.tree, console.height - 1 - len(notices))
            live.update(Group(tree, *notices), refresh=True)
    # A rollback wipes its cause from the tree.
    if first_failure and snapshot.tree.status.startswith("ROLLBACK"):
        typer.echo(render.event_line(first_failure), err=console.stderr)
    return snapshot.stack


def _print_events(snapshots: Iterator[Snapshot], holds: Holds, console: "Console") -> Json:
    last_told = None
    told: list[str] = []
    for snapshot in snapshots:
        for event in snapshot.events:
            typer.echo(render.event_line(event), err=console.stderr)
            last_told = event.status if event.path == snapshot.tree.name else last_told
        notices = holds.notices(snapshot)
        for notice in notices:
            if notice not in told:
                typer.echo(notice, err=console.stderr)
        told = notices
    # Heat may stop serving a stack's events as soon as it is deleted.
    if last_told != snapshot.tree.status:
        typer.echo(f"{one_line(snapshot.tree.name)} is {one_line(snapshot.tree.status)}", err=console.stderr)
    return snapshot.stack
