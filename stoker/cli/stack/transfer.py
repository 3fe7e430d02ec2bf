"""`stoker stack export`, `abandon` and `adopt`."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import Format, Formatted, OperationCommands, confirm_done, print_json
from stoker.cli.options import EnableRollback, Environments, ParameterFiles, Parameters, Stack, Timeout, Wait
from stoker.cli.output.waiting import carry_out
from stoker.cli.request import stack_fields
from stoker.cli.text import one_line
from stoker.client.http import Client, Unavailable
from stoker.errors import StokerError

commands = OperationCommands()

OutputFile = Annotated[
    Path | None,
    Option("--output-file", "-o", dir_okay=False, help="A new file, which only you can read. [default: stdout]"),
]


@commands.command()
def export(
    client: Client,
    stack: Stack,
    output_file: OutputFile = None,
    abandoned: Annotated[
        bool, Option("--abandoned", help="Fetch again the document of the last stack abandoned under this name.")
    ] = False,
) -> None:
    """Write a stack, with its secrets, for `adopt` to read."""
    found = client.find_abandoned(stack) if abandoned else client.find(stack)
    with _destination(output_file) as write:
        write(client.export(found))


@commands.command()
def abandon(
    client: Client,
    stack: Stack,
    output_file: OutputFile = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first, even on a terminal.")] = False,
) -> None:
    """Forget a stack, and leave its resources as they are.

    It writes the document that `adopt` reads.
    """
    found = client.find(stack)
    if not yes and sys.stdin.isatty():
        typer.confirm(one_line(f"Abandon {found.name}?"), abort=True, err=True)
    again = f"`stoker stack export {found.id}` fetches its document"
    with _destination(output_file) as write:
        try:
            write(client.abandon(found))
        except (Unavailable, OSError) as error:
            raise StokerError(f"{error}\nThe stack may have been abandoned; either way, {again}.") from error
    typer.echo(one_line(f"{found.name} is abandoned; {again} again."), err=True)


@commands.command()
def adopt(
    client: Client,
    name: Annotated[str, Argument(help="The new stack's name.")],
    adopt_file: Annotated[str, Option(metavar="FILE", help="What `abandon` or `export` wrote, here or in Heat.")],
    template: Annotated[
        str | None,
        Option("--template", "-t", metavar="FILE", help="The template. [default: the one in the adopt file]"),
    ] = None,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    timeout: Timeout = None,
    enable_rollback: EnableRollback = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check that it could be adopted, and change nothing.")] = False,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Make a stack of resources that exist already."""
    from stoker.client.files import read_content

    if not (data := read_content(adopt_file)).strip():
        raise StokerError(f"{adopt_file} is empty")
    options = {"adopt_stack_data": data, "timeout_mins": timeout, "disable_rollback": not enable_rollback}
    fields = stack_fields(template, environments, parameters, parameter_files, **options)
    if dry_run:
        client.check_adoption(name, fields)
        confirm_done(output, f"{name} can be adopted.", adoptable=True)
        return
    carry_out(client, client.create(name, fields), "ADOPT", wait=wait, output=output)


@contextmanager
def _destination(path: Path | None) -> Iterator[Callable[[object], None]]:
    """The folder is tried before the server is asked, and the file appears whole or not at all."""
    if path is None:
        yield print_json
        return
    if os.path.lexists(path):
        raise StokerError(f"{path} exists already, and may be the only record of another stack")
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")  # with mode 0600
    except OSError as error:
        raise StokerError(f"cannot write {path}: {error.strerror}") from error
    try:
        with os.fdopen(descriptor, "w") as file:

            def write(document: object) -> None:
                print(json.dumps(document, indent=2), file=file, flush=True)
                os.fsync(descriptor)
                Path(draft).replace(path)

            yield write
    finally:
        Path(draft).unlink(missing_ok=True)
