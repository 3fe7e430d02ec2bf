"""`stoker stack create`, `update`, `delete` and `cancel`."""

import sys
from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import Format, Formatted, OperationCommands
from stoker.cli.options import (
    DestroyData,
    EnableRollback,
    Environments,
    Imports,
    ParameterFiles,
    Parameters,
    Renames,
    Stack,
    Tags,
    Template,
    Timeout,
    Wait,
)
from stoker.cli.output.waiting import carry_out
from stoker.cli.request import Update, parse_pairs, stack_fields
from stoker.cli.text import printable
from stoker.client.http import Client
from stoker.errors import StokerError

commands = OperationCommands()


@commands.command()
def create(
    client: Client,
    name: Annotated[str, Argument(help="The new stack's name.")],
    template: Template,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    timeout: Timeout = None,
    enable_rollback: EnableRollback = False,
    tags: Tags = None,
    imports: Imports = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Create a stack from a template."""

    options = {"timeout_mins": timeout, "tags": tags, "disable_rollback": not enable_rollback}
    imported = parse_pairs(imports, "--import", "RESOURCE=ID")
    fields = stack_fields(template, environments, parameters, parameter_files, imports=imported, **options)
    carry_out(client, client.create(name, fields), "CREATE", wait=wait, output=output)


@commands.command()
def update(
    client: Client,
    stack: Stack,
    wanted: Update,
    imports: Imports = None,
    renames: Renames = None,
    destroy_data: DestroyData = None,
    converge: Annotated[
        bool, Option("--converge", help="Read everything first, and put back what has drifted.")
    ] = False,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Change a stack's template, environment or parameters."""

    fields = wanted.fields(
        imports=parse_pairs(imports, "--import", "RESOURCE=ID"),
        renames=parse_pairs(renames, "--rename", "OLD=NEW"),
        destroy_data=destroy_data or None,
        converge=converge or None,
    )
    found = client.find(stack)
    send = partial(client.update, found, fields, existing=wanted.existing)
    carry_out(client, found, "UPDATE", send, wait=wait, output=output)


@commands.command()
def delete(
    client: Client,
    stacks: Annotated[list[str], Argument(help="Names or ids.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first, even on a terminal.")] = False,
    retain: Annotated[
        list[str] | None, Option(metavar="RESOURCE", help="Leave it as it is. NESTED/NAME works too. Repeatable.")
    ] = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Delete stacks and all their resources."""

    # Look them all up first, so that a mistyped name deletes nothing.
    targets = list(dict.fromkeys(map(client.find, stacks)))
    if not yes and sys.stdin.isatty():
        typer.confirm(printable(f"Delete {', '.join(found.name for found in targets)}?"), abort=True, err=True)
    failures = []
    for found in targets:
        try:
            carry_out(client, found, "DELETE", partial(client.delete, found, retain or ()), wait=wait, output=output)
        except StokerError as error:
            failures.append(str(error))
    if failures:
        raise StokerError("\n".join(failures))


@commands.command()
def cancel(
    client: Client,
    stack: Stack,
    rollback: Annotated[bool, Option("--rollback/--no-rollback", help="Undo what the operation has done.")] = True,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Stop the operation that a stack is in."""

    found = client.find(stack)
    goals = ("ROLLBACK_COMPLETE",) if rollback else ("CREATE_FAILED", "UPDATE_FAILED")
    send = partial(client.cancel, found, rollback=rollback)
    carry_out(client, found, "CANCEL", send, wait=wait, output=output, goals=goals)
