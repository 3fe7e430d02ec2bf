"""`stoker stack signal`, `suspend`, `resume`, `check` and `snapshot`."""

from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import Format, Formatted, OperationCommands, confirm_done, parse_json
from stoker.cli.options import DestroyData, ResourcePath, Stack, Wait
from stoker.cli.output import render
from stoker.cli.output.waiting import carry_out
from stoker.cli.text import one_line
from stoker.client.http import Client, StackRef, segment
from stoker.errors import StokerError

commands = OperationCommands()
snapshots = OperationCommands(help="Save a stack's definition, and return to it.", no_args_is_help=True)
commands.add_typer(snapshots, name="snapshot")

Snapshot = Annotated[str, Argument(help="The snapshot's name or id.")]


@commands.command()
def signal(
    client: Client,
    stack: Stack,
    resource: ResourcePath,
    data: Annotated[str | None, Option(metavar="JSON", help="The signal's body.")] = None,
    data_file: Annotated[
        typer.FileBinaryRead | None, Option(metavar="FILE", help="A file with the body; - reads standard input.")
    ] = None,
    output: Formatted = Format.TABLE,
) -> None:
    """Signal a scaling policy, a wait handle or another resource.

    It prints the event that the signal left, which says what it did or why it was ignored.
    """
    if data is not None and data_file is not None:
        raise StokerError("give either --data or --data-file")
    body = parse_json(data_file.read() if data_file else data, "the signal's body")
    owner, name = client.locate(stack, resource)
    before = client.latest_events(owner, 1)
    client.command("POST", f"{owner.resource_path(name)}/signal", body)
    since = client.events(owner, after=before[0]["id"] if before else None)
    event = next((one for one in since if one["resource_name"] == name), None)
    result = event["resource_status_reason"] if event else "Signal accepted"
    confirm_done(output, f"{resource}: {result}", resource=resource, result=result)


def _add_action(action: str, summary: str) -> None:
    @commands.command(action, help=summary)
    def act(client: Client, stack: Stack, wait: Wait = False, output: Formatted = Format.TABLE) -> None:
        found = client.find(stack)
        carry_out(client, found, action.upper(), partial(client.act, found, action), wait=wait, output=output)


_add_action("suspend", "Suspend a stack's resources.")
_add_action("resume", "Resume a suspended stack.")
_add_action("check", "Check that a stack's resources exist and are healthy.")


@snapshots.command()
def create(
    client: Client,
    stack: Stack,
    name: Annotated[str | None, Option(help="What to call the snapshot.")] = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Take a snapshot."""
    found = client.find(stack)

    def send() -> None:
        snapshot_id = client.fetch("POST", f"{found.path}/snapshots", "id", {"name": name})
        typer.echo(one_line(f"Snapshot {snapshot_id}"), err=output is Format.JSON)

    carry_out(client, found, "SNAPSHOT", send, wait=wait, output=output)


@snapshots.command("list")
def list_snapshots(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """List a stack's snapshots."""
    found = client.get(f"{client.find(stack).path}/snapshots", "snapshots")
    # Their data holds secrets, which only `show` prints.
    listed = [{k: v for k, v in one.items() if k != "data"} for one in found]
    render.listing(listed, output, NAME="name", STATUS="status", TAKEN="creation_time", ID="id")


@snapshots.command()
def show(client: Client, stack: Stack, snapshot: Snapshot, output: Formatted = Format.JSON) -> None:
    """Print a snapshot, with the stack's secrets."""
    found = client.find(stack)
    render.document(client.get(_path(found, _find(client, found, snapshot)), "snapshot"), output)


@snapshots.command()
def restore(
    client: Client,
    stack: Stack,
    snapshot: Snapshot,
    destroy_data: DestroyData = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Update a stack to the definition that it had then."""
    found = client.find(stack)
    body = {"destroy_data": destroy_data} if destroy_data else None
    send = partial(client.command, "POST", f"{_path(found, _find(client, found, snapshot))}/restore", body)
    carry_out(client, found, "RESTORE", send, wait=wait, output=output)


@snapshots.command()
def delete(client: Client, stack: Stack, snapshot: Snapshot, output: Formatted = Format.TABLE) -> None:
    """Delete a snapshot."""
    found = client.find(stack)
    snapshot_id = _find(client, found, snapshot)
    client.command("DELETE", _path(found, snapshot_id))
    confirm_done(output, f"Snapshot {snapshot_id} is deleted.", deleted=snapshot_id)


def _find(client: Client, stack: StackRef, name_or_id: str) -> str:
    matches = [
        one for one in client.get(f"{stack.path}/snapshots", "snapshots") if name_or_id in (one["id"], one["name"])
    ]
    if len(matches) != 1:
        how_many = "several snapshots named" if matches else "no snapshot"
        raise StokerError(f"{stack.name} has {how_many} {name_or_id!r}; `stoker stack snapshot list` gives the ids")
    return str(matches[0]["id"])


def _path(stack: StackRef, snapshot_id: str) -> str:
    return f"{stack.path}/snapshots/{segment(snapshot_id)}"
