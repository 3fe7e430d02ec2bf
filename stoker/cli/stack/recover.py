"""`stoker stack recover`."""

from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import ClientCommands, Format, Formatted
from stoker.cli.options import Environments, ParameterFiles, Parameters, Timeout
from stoker.cli.output.waiting import follow
from stoker.cli.request import stack_fields
from stoker.cli.text import one_line
from stoker.client.http import Client, StackRef
from stoker.errors import StokerError

RECOVERED_TAG = "recovered"

commands = ClientCommands()


@commands.command()
def recover(
    client: Client,
    name: Annotated[str, Argument(help="The lost stack's name, from which its remote stacks got theirs.")],
    template: Annotated[str, Option("--template", "-t", metavar="FILE", help="The lost stack's template.")],
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    timeout: Timeout = None,
    output: Formatted = Format.TABLE,
) -> None:
    """Rebuild a stack whose own region is lost.

    It takes over the remote stacks, and creates or changes none. It exits with 1 if a remote stack could not be had.
    Run it again when that remote stack's region is back.
    """
    fields = stack_fields(template, environments, parameters, parameter_files, timeout_mins=timeout, recover=True)
    if earlier := client.stacks(name=name):
        # This is an update, which would wreck an unrelated stack that has the name.
        if RECOVERED_TAG not in (earlier[0]["tags"] or ()):
            raise StokerError(f"this region has a stack named {name} that is not a recovery; recover in another")
        stack = client.find(earlier[0]["id"])
        _mark_unrecovered(client, stack)  # the earlier run may have been interrupted
        send = partial(client.update, stack, fields | {"tags": earlier[0]["tags"]})
        follow(client, stack, "UPDATE", send, output=output)
    else:
        stack = client.create(name, fields | {"tags": [RECOVERED_TAG]})
        follow(client, stack, "CREATE", output=output)
    if missing := _mark_unrecovered(client, stack):
        heading = f"{name} is rebuilt without these remote stacks; run this again when they can be reached:"
        raise StokerError("\n  ".join([heading, *missing]))
    typer.echo(one_line(f"{name} is recovered, with all its remote stacks."), err=True)


def _mark_unrecovered(client: Client, stack: StackRef) -> list[str]:
    """Says which ones were missed, and why. An update passes a group's healthy members by, so these are marked."""
    missed = client.get(f"{stack.path}/recovery", "unrecovered")
    for one in missed:
        owner = StackRef(one["stack_name"], one["stack_id"])
        client.mark(owner, one["resource_name"], unhealthy=True, reason=f"Not recovered: {one['reason']}")
    return sorted(one_line(f"{stack.name}/{one['path']}: {one['reason']}") for one in missed)
