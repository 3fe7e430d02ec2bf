"""`stoker stack signal`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from stoker.cli.remote import Format, Formatted, Project, Token, Url, connect, print_json
from stoker.cli.stack import Stack
from stoker.cli.text import one_line
from stoker.errors import StokerError

if TYPE_CHECKING:
    from stoker.client.http import Client, StackRef

commands = typer.Typer()


@commands.command()
def signal(
    stack: Stack,
    resource: Annotated[str, Argument(help="A resource's name or, in a nested stack, its path: web/0/handle.")],
    data: Annotated[str | None, Option(metavar="JSON", help="The signal's body.")] = None,
    data_file: Annotated[
        typer.FileBinaryRead | None, Option(metavar="FILE", help="A file with the body; - reads standard input.")
    ] = None,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """Signal a scaling policy, a wait handle or another resource.

    It prints the event that the signal left, which says what it did or why it was ignored.
    """
    if data is not None and data_file is not None:
        raise StokerError("give either --data or --data-file")
    body = _parsed(data_file.read() if data_file else data)
    client = connect(url, project, token)
    *parents, name = resource.split("/")
    owner = _descend(client, client.find(stack), parents)
    before = client.latest_events(owner, 1)
    client.signal(owner, name, body)
    since = client.events(owner, after=before[0]["id"] if before else None)
    event = next((one for one in since if one["resource_name"] == name), None)
    result = event["resource_status_reason"] if event else "Signal accepted"
    if output is Format.JSON:
        return print_json({"resource": resource, "result": result})
    return typer.echo(one_line(f"{resource}: {result}"))


def _parsed(text: str | bytes | None) -> object:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StokerError(f"the signal's body is not valid JSON: {error}") from None


def _descend(client: "Client", stack: "StackRef", names: list[str]) -> "StackRef":
    from stoker.client.http import linked_stack

    for name in names:
        listed = (linked_stack(one, "nested") for one in client.resources(stack) if one["resource_name"] == name)
        if (nested := next(listed, None)) is None:
            raise StokerError(f"stack {stack.name} has no resource {name!r} with a nested stack")
        stack = nested
    return stack
