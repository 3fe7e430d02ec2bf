"""`stoker stack deploy`."""

from typing import Annotated

import typer
from typer import Argument

from stoker.cli.connection import ClientCommands, Format, Formatted, print_json
from stoker.cli.options import (
    DestroyData,
    EnableRollback,
    Environments,
    ParameterFiles,
    Parameters,
    Tags,
    Template,
    Timeout,
)
from stoker.cli.output import waiting
from stoker.cli.request import stack_fields
from stoker.cli.text import one_line
from stoker.client.http import Client, Json, StackRef
from stoker.errors import StokerError

commands = ClientCommands()


@commands.command()
def deploy(
    client: Client,
    name: Annotated[str, Argument(help="The stack's name.")],
    template: Template,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    timeout: Timeout = None,
    enable_rollback: EnableRollback = False,
    tags: Tags = None,
    destroy_data: DestroyData = None,
    output: Formatted = Format.TABLE,
) -> None:
    """Create a stack or update it, and wait for the result.

    Exits with 1 if this operation fails, is rolled back, or is superseded by a different request.
    """
    options = {"timeout_mins": timeout, "tags": tags, "disable_rollback": not enable_rollback}
    fields = stack_fields(template, environments, parameters, parameter_files, destroy_data=destroy_data, **options)
    with waiting.interruptible(client):
        before = client.find_if_any(name)
        until_the_end = waiting.progress(client, before, "UPDATE", output) if before else None
        begun = client.fetch("POST", "/deploy", None, {"stack_name": name, **fields})
        stack = StackRef(begun["stack"]["stack_name"], begun["stack"]["id"])
        accepted = f"{stack.name} ({stack.id}): {begun['operation']['action'].lower()} accepted"
        typer.echo(one_line(accepted), err=output is Format.JSON)
        if until_the_end is None or stack != before:
            until_the_end = waiting.progress(client, stack, "CREATE", output)
        path = f"{stack.path}/operations/{begun['operation']['number']}"
        until_the_end(lambda: _is_over(client, stack, client.get(path, "operation")))
    _conclude(client, stack, client.get(path, "operation"), output)


def _is_over(client: Client, stack: StackRef, operation: Json) -> bool:
    """Its rollback is waited for, and a later request's operation is not."""
    if operation["status"] == "FAILED":
        return bool(client.show(stack, outputs=False)["stack_status"] != "ROLLBACK_IN_PROGRESS")
    return bool(operation["status"] != "IN_PROGRESS")


def _conclude(client: Client, stack: StackRef, operation: Json, output: Format) -> None:
    succeeded = operation["status"] == "COMPLETE"
    latest = client.show(stack, outputs=succeeded)
    if output is Format.JSON:
        print_json(latest | {"operation": operation})
    else:
        waiting.print_outputs(latest)
    if not succeeded:
        fate = "failed" if operation["status"] == "FAILED" else "was superseded"
        raise StokerError(
            f"the {operation['action'].lower()} of {stack.name} {fate}: {operation['reason']}\n"
            f"{stack.name} is now {latest['stack_status']}"
        )
