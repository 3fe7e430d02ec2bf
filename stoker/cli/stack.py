"""`stoker stack`."""

import sys
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.remote import Format, Formatted, Project, Token, Url, connect, print_json
from stoker.cli.text import printable
from stoker.errors import StokerError

commands = typer.Typer(help="Create, change and inspect stacks.", no_args_is_help=True)


class Rollback(StrEnum):
    ENABLED = "enabled"
    DISABLED = "disabled"
    KEEP = "keep"


_TEMPLATE = Option("--template", "-t", metavar="FILE", help="Path or URL of the template.")
Stack = Annotated[str, Argument(help="The stack's name or id.")]
Environments = Annotated[
    list[str] | None, Option("--environment", "-e", metavar="FILE", help="An environment; later ones win.")
]
Parameters = Annotated[list[str] | None, Option("--parameter", "-P", metavar="NAME=VALUE", help="Repeatable.")]
ParameterFiles = Annotated[
    list[str] | None, Option("--parameter-file", metavar="NAME=FILE", help="A parameter whose value is in a file.")
]
Timeout = Annotated[int | None, Option(min=1, metavar="MINUTES", help="Fail the operation after this long.")]
EnableRollback = Annotated[bool, Option("--enable-rollback", help="Undo the operation if it fails.")]
Tags = Annotated[str | None, Option(metavar="A,B", help="The stack's tags.")]
Imports = Annotated[
    list[str] | None,
    Option("--import", metavar="RESOURCE=ID", help="Adopt what exists instead of creating it. NESTED/NAME works too."),
]
Wait = Annotated[bool, Option("--wait", help="Show progress until the end, and exit with 1 unless it went well.")]
Depth = Annotated[int | None, Option("--nested-depth", "-n", min=0, help="Levels of nested stacks. [default: all]")]


@commands.command()
def create(
    name: Annotated[str, Argument(help="The new stack's name.")],
    template: Annotated[str, _TEMPLATE],
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    timeout: Timeout = None,
    enable_rollback: EnableRollback = False,
    tags: Tags = None,
    imports: Imports = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """Create a stack from a template."""
    from stoker.cli.request import parse_pairs, stack_fields
    from stoker.cli.waiting import carry_out

    options = {"timeout_mins": timeout, "tags": tags, "disable_rollback": not enable_rollback}
    imported = parse_pairs(imports, "--import", "RESOURCE=ID")
    fields = stack_fields(template, environments, parameters, parameter_files, imports=imported, **options)
    client = connect(url, project, token)
    carry_out(client, client.create(name, fields), "CREATE", wait=wait, output=output)


@commands.command()
def update(
    stack: Stack,
    template: Annotated[str | None, _TEMPLATE] = None,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    existing: Annotated[
        bool, Option("--existing", help="Keep the template, environment and parameters that are not given.")
    ] = False,
    clear_parameters: Annotated[
        list[str] | None, Option("--clear-parameter", metavar="NAME", help="With --existing, go back to its default.")
    ] = None,
    timeout: Timeout = None,
    rollback: Annotated[Rollback, Option(help="Whether to undo the update if it fails.")] = Rollback.KEEP,
    enable_rollback: EnableRollback = False,
    tags: Tags = None,
    imports: Imports = None,
    renames: Annotated[
        list[str] | None, Option("--rename", metavar="OLD=NEW", help="Keep a resource through a change of name.")
    ] = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """Change a stack's template, environment or parameters."""
    from stoker.cli.request import parse_pairs, stack_fields
    from stoker.cli.waiting import carry_out

    if template is None and not existing:
        raise StokerError("give a template with -t, or keep the stack's own with --existing")
    if enable_rollback and rollback is Rollback.DISABLED:
        raise StokerError("--enable-rollback contradicts --rollback disabled")
    rollback = Rollback.ENABLED if enable_rollback else rollback
    options = {
        "timeout_mins": timeout,
        "tags": tags,
        "imports": parse_pairs(imports, "--import", "RESOURCE=ID"),
        "renames": parse_pairs(renames, "--rename", "OLD=NEW"),
        "clear_parameters": clear_parameters or None,
        "disable_rollback": None if rollback is Rollback.KEEP else rollback is Rollback.DISABLED,
    }
    fields = stack_fields(template, environments, parameters, parameter_files, **options)
    client = connect(url, project, token)
    found = client.find(stack)
    send = partial(client.update, found, fields, existing=existing)
    carry_out(client, found, "UPDATE", send, wait=wait, output=output)


@commands.command()
def delete(
    stacks: Annotated[list[str], Argument(help="Names or ids.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first, even on a terminal.")] = False,
    retain: Annotated[
        list[str] | None, Option(metavar="RESOURCE", help="Leave it as it is. NESTED/NAME works too. Repeatable.")
    ] = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """Delete stacks and all their resources."""
    from stoker.cli.waiting import carry_out

    client = connect(url, project, token)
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
    stack: Stack,
    rollback: Annotated[bool, Option("--rollback/--no-rollback", help="Undo what the operation has done.")] = True,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """Stop the operation that a stack is in."""
    from stoker.cli.waiting import carry_out

    client = connect(url, project, token)
    found = client.find(stack)
    goals = ("ROLLBACK_COMPLETE",) if rollback else ("CREATE_FAILED", "UPDATE_FAILED")
    send = partial(client.cancel, found, rollback=rollback)
    carry_out(client, found, "CANCEL", send, wait=wait, output=output, goals=goals)


@commands.command("list")
def list_stacks(
    tags: Annotated[str | None, Option(metavar="A,B", help="Only stacks with all of these tags.")] = None,
    nested: Annotated[bool, Option("--nested", help="Include nested stacks.")] = False,
    deleted: Annotated[bool, Option("--deleted", help="Include deleted stacks.")] = False,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """List the project's stacks."""
    from stoker.cli import render

    stacks = connect(url, project, token).stacks(tags=tags, show_nested=nested or None, show_deleted=deleted or None)
    if output is Format.JSON:
        return print_json(stacks)
    rows = [
        (s["stack_name"], render.status(s["stack_status"]), s.get("updated_time") or s["creation_time"], s["id"])
        for s in stacks
    ]
    return render.show(render.table(["NAME", "STATUS", "CHANGED", "ID"], rows))


@commands.command()
def show(
    stack: Stack, output: Formatted = Format.TABLE, url: Url = None, project: Project = None, token: Token = None
) -> None:
    """Show a stack's status, parameters and outputs."""
    from stoker.cli import render

    client = connect(url, project, token)
    details = client.show(client.find(stack))
    if output is Format.JSON:
        return print_json(details)
    return render.show(render.stack_details(details))


@commands.command()
def resources(
    stack: Stack,
    depth: Depth = None,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """List a stack's resources."""
    from stoker.cli import render
    from stoker.client.http import ALL_LEVELS
    from stoker.client.tree import build_tree

    client = connect(url, project, token)
    found = client.find(stack)
    listed = client.resources(found, ALL_LEVELS if depth is None else depth)
    if output is Format.JSON:
        return print_json(listed)
    tree = build_tree(client.show(found, outputs=False), listed)
    rows = [(path, node.type, render.status(node.status), node.physical_id) for path, node in tree.walk()]
    return render.show(render.table(["RESOURCE", "TYPE", "STATUS", "PHYSICAL ID"], rows))


@commands.command()
def events(
    stack: Stack,
    depth: Depth = None,
    limit: Annotated[int | None, Option(min=1, help="Only the latest so many.")] = None,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """List a stack's events, oldest first."""
    from stoker.cli import render
    from stoker.client.http import ALL_LEVELS
    from stoker.client.tree import build_tree
    from stoker.client.watch import EventNamer

    client = connect(url, project, token)
    found = client.find(stack)
    levels = ALL_LEVELS if depth is None else depth
    listed = client.latest_events(found, limit, levels) if limit else list(client.events(found, levels))
    if output is Format.JSON:
        print_json(listed)
        return
    namer = EventNamer(found)
    if not all(map(namer.knows, listed)):
        namer.learn(build_tree(client.show(found, outputs=False), client.resources(found, levels)))
    for event in namer.name(listed):
        typer.echo(render.event_line(event))


@commands.command("output")
def show_output(
    stack: Stack,
    key: Annotated[str | None, Argument(help="Print just this output's value, for a script.")] = None,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """Show a stack's outputs."""
    from stoker.cli import render

    client = connect(url, project, token)
    found = client.find(stack)
    if key is None:
        outputs = client.show(found).get("outputs") or []
        if output is Format.JSON:
            return print_json(outputs)
        return render.show(render.table(["OUTPUT", "VALUE"], render.output_rows(outputs)))
    one = client.output(found, key)
    if error := one.get("output_error"):
        raise StokerError(f"output {key}: {error}")
    if output is Format.JSON:
        return print_json(one["output_value"])
    text = render.as_text(one["output_value"])
    return print(printable(text) if sys.stdout.isatty() else text)
