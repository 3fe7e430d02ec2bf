"""The commands of `stoker stack` that only read."""

import sys
from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import ClientCommands, Format, Formatted, print_json
from stoker.cli.options import AllProjects, Limit, Marker, Stack
from stoker.cli.output import render
from stoker.cli.text import printable
from stoker.client.http import ALL_LEVELS, Client, linked_stack, unless_not_found
from stoker.client.tree import build_tree
from stoker.client.watch import EventNamer
from stoker.errors import StokerError

commands = ClientCommands()


class SortKey(StrEnum):
    NAME = "name"
    STATUS = "status"
    CREATED = "created"
    UPDATED = "updated"


_SORT_KEYS = {"name": "stack_name", "status": "stack_status", "created": "creation_time", "updated": "updated_time"}

Depth = Annotated[int | None, Option("--nested-depth", "-n", min=0, help="Levels of nested stacks. [default: all]")]
Names = Annotated[list[str] | None, Option("--name", metavar="NAME", help="Only those with this name. Repeatable.")]
Types = Annotated[list[str] | None, Option("--type", metavar="TYPE", help="Only those of this type. Repeatable.")]
Statuses = Annotated[
    list[str] | None,
    Option("--status", metavar="STATUS", help="Only IN_PROGRESS, COMPLETE or FAILED ones. Repeatable."),
]
Actions = Annotated[
    list[str] | None,
    Option("--action", metavar="ACTION", help="Only those of this action, such as UPDATE. Repeatable."),
]


def _upper(words: list[str] | None) -> list[str]:
    return [word.upper() for word in words or ()]


@commands.command("list")
def list_stacks(
    client: Client,
    tags: Annotated[str | None, Option(metavar="A,B", help="Only stacks with all of these tags.")] = None,
    tags_any: Annotated[str | None, Option(metavar="A,B", help="Only stacks with any of these tags.")] = None,
    not_tags: Annotated[str | None, Option(metavar="A,B", help="Leave out stacks with all of these tags.")] = None,
    not_tags_any: Annotated[str | None, Option(metavar="A,B", help="Leave out stacks with any of these tags.")] = None,
    names: Names = None,
    statuses: Statuses = None,
    actions: Actions = None,
    user: Annotated[str | None, Option(metavar="NAME", help="Only stacks that this user made.")] = None,
    parent: Annotated[str | None, Option(metavar="STACK", help="Only the stacks nested directly in this one.")] = None,
    all_projects: AllProjects = False,
    sort: Annotated[
        SortKey | None, Option(metavar="KEY", help="By name, status, created or updated. [default: newest first]")
    ] = None,
    reverse: Annotated[bool, Option("--reverse", help="Turn the order round.")] = False,
    limit: Limit = None,
    marker: Marker = None,
    nested: Annotated[bool, Option("--nested", help="Include nested stacks.")] = False,
    deleted: Annotated[bool, Option("--deleted", help="Include deleted stacks.")] = False,
    output: Formatted = Format.TABLE,
) -> None:
    """List the project's stacks."""
    stacks = client.stacks(
        tags=tags,
        tags_any=tags_any,
        not_tags=not_tags,
        not_tags_any=not_tags_any,
        name=names,
        status=_upper(statuses),
        action=_upper(actions),
        username=user,
        owner_id=parent and client.find(parent).id,
        show_nested=bool(nested or parent) or None,
        show_deleted=deleted or None,
        global_tenant=all_projects or None,
        sort_keys=sort and _SORT_KEYS[sort],
        sort_dir=("desc" if sort else "asc") if reverse else None,
        limit=limit,
        marker=marker,
    )
    rows = (
        (
            s["stack_name"],
            render.status(s["stack_status"]),
            s.get("updated_time") or s["creation_time"],
            s["id"],
            *[s.get("project")] * all_projects,
        )
        for s in stacks
    )
    render.tabulate(stacks, output, ["NAME", "STATUS", "CHANGED", "ID", *["PROJECT"] * all_projects], rows)


@commands.command()
def show(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """Show a stack's status, parameters and outputs."""
    found = client.find(stack)
    details = client.show(found) | {"protected": False}
    with unless_not_found():  # Heat has no protection
        details["protected"] = client.get(f"{found.path}/protection", "protected")
    if output is Format.JSON:
        return print_json(details)
    return render.show(render.stack_details(details))


@commands.command()
def resources(
    client: Client,
    stack: Stack,
    depth: Depth = None,
    names: Names = None,
    types: Types = None,
    statuses: Statuses = None,
    actions: Actions = None,
    physical_id: Annotated[str | None, Option(metavar="ID", help="Only the one with this physical id.")] = None,
    detail: Annotated[bool, Option("--detail", help="With --format json, add each one's attributes.")] = False,
    output: Formatted = Format.TABLE,
) -> None:
    """List a stack's resources."""
    found = client.find(stack)
    levels = ALL_LEVELS if depth is None else depth
    filters = {
        "name": names,
        "type": types,
        "status": _upper(statuses),
        "action": _upper(actions),
        "physical_resource_id": physical_id,
    }
    listed = client.resources(found, levels, with_detail=detail or None, **filters)
    if output is Format.JSON:
        return print_json(listed)
    # A path runs through resources that a filter leaves out.
    tree = build_tree(
        client.show(found, outputs=False), client.resources(found, levels) if any(filters.values()) else listed
    )
    paths = {found.id: ""} | {node.nested_id: f"{path}/" for path, node in tree.walk() if node.nested_id}
    wanted = {paths.get((linked_stack(one, "stack") or found).id, "") + one["resource_name"] for one in listed}
    rows = [
        (path, node.type, render.status(node.status), node.physical_id) for path, node in tree.walk() if path in wanted
    ]
    return render.show(render.table(["RESOURCE", "TYPE", "STATUS", "PHYSICAL ID"], rows))


@commands.command()
def events(
    client: Client,
    stack: Stack,
    depth: Depth = None,
    limit: Annotated[int | None, Option(min=1, help="Only the latest so many or, with --marker, the next.")] = None,
    marker: Marker = None,
    names: Names = None,
    types: Types = None,
    statuses: Statuses = None,
    actions: Actions = None,
    output: Formatted = Format.TABLE,
) -> None:
    """List a stack's events, oldest first."""
    found = client.find(stack)
    levels = ALL_LEVELS if depth is None else depth
    filters = {
        "resource_name": names,
        "resource_type": types,
        "resource_status": _upper(statuses),
        "resource_action": _upper(actions),
    }
    if limit and not marker:
        listed = client.latest_events(found, limit, levels, **filters)
    else:
        listed = list(islice(client.events(found, levels, marker, **filters), limit))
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
    client: Client,
    stack: Stack,
    key: Annotated[str | None, Argument(help="Print just this output's value, for a script.")] = None,
    describe: Annotated[bool, Option("--describe", help="Give descriptions instead of values.")] = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Show a stack's outputs."""
    found = client.find(stack)
    if describe:
        declared = [one for one in client.get(f"{found.path}/outputs", "outputs") if key in (None, one["output_key"])]
        return render.listing(declared, output, OUTPUT="output_key", DESCRIPTION="description")
    if key is None:
        outputs = client.show(found).get("outputs") or []
        return render.tabulate(outputs, output, ["OUTPUT", "VALUE"], render.output_rows(outputs))
    one = client.output(found, key)
    if error := one.get("output_error"):
        raise StokerError(f"output {key}: {error}")
    if output is Format.JSON:
        return print_json(one["output_value"])
    return _print_raw(render.as_text(one["output_value"]))


@commands.command()
def template(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """Print a stack's template."""
    render.document(client.get(f"{client.find(stack).path}/template"), output)


@commands.command()
def environment(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """Print a stack's environment."""
    render.document(client.get(f"{client.find(stack).path}/environment"), output)


@commands.command()
def files(
    client: Client,
    stack: Stack,
    name: Annotated[str | None, Argument(help="Print this file's content.")] = None,
    output: Formatted = Format.TABLE,
) -> None:
    """List the files that were sent with a stack, or print one."""
    sent = client.get(f"{client.find(stack).path}/files")
    if name is None:
        sizes = ((key, len(render.as_text(text))) for key, text in sent.items())
        return render.tabulate(sent, output, ["FILE", "CHARACTERS"], sizes)
    if name not in sent:
        raise StokerError(f"{stack} has no file {name!r}; `stoker stack files` lists them")
    if output is Format.JSON:
        return print_json(sent[name])
    return _print_raw(render.as_text(sent[name]), end="")


def _print_raw(text: str, end: str = "\n") -> None:
    """A script gets the text as it is."""
    print(printable(text) if sys.stdout.isatty() else text, end=end)
