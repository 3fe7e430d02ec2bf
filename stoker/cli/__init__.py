"""The `stoker` command. What this imports is loaded at every start, so it must import nothing heavy."""

import io
import os
import sys
from collections.abc import Collection
from pkgutil import resolve_name
from typing import Annotated

import typer

from stoker.cli.admin import doctor, serve
from stoker.cli.commands import demo, env, migrate, project, validate
from stoker.cli.text import printable
from stoker.errors import StokerError

# Each group's help, and where its commands are.
GROUPS = {
    "stack": (
        "Create, change and inspect stacks.",
        "stack.write:commands",
        "stack.deploy:commands",
        "stack.plans:commands",
        "stack.read:commands",
        "stack.operations:commands",
        "stack.actions:commands",
        "stack.transfer:commands",
        "stack.recover:commands",
    ),
    "resource": ("Inspect one resource, mark its health, and clear hooks.", "commands.resource:commands"),
    "rollout": ("Watch and steer rolling updates.", "commands.rollout:commands"),
    "group": ("List a group's members, and choose which of them go.", "commands.group:commands"),
    "schedule": ("Inspect scheduled scaling.", "commands.schedule:commands"),
    "software": ("Manage software configs and deployments.", "commands.software:commands"),
    "type": ("Look up the server's resource types.", "commands.catalog:types"),
    "template": ("Look up template versions and functions.", "commands.catalog:templates"),
    "provider": ("Install and list OpenTofu and Terraform providers.", "admin.providers:commands"),
    "server": ("Ask a server about itself.", "commands.catalog:server"),
    "db": ("Look after the database.", "admin.db:commands"),
    "token": ("Make and revoke the tokens that callers log in with.", "admin.tokens:commands"),
    "key": ("Look after the secret key.", "admin.keys:commands"),
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"stoker {version('stoker')}")
        raise typer.Exit


def _top_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def build_cli(wanted: Collection[str] = tuple(GROUPS)) -> typer.Typer:
    """Groups that are not `wanted` are left empty: loading them all is slow."""
    # Plain help, because loading Rich would double the time that it takes.
    cli = typer.Typer(
        help="Stoker runs OpenStack Heat templates. Start with `stoker up`, then `stoker stack create`.",
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    cli.callback()(_top_options)
    for top_level in (demo, serve, project, validate, env, migrate, doctor):
        cli.add_typer(top_level.commands)
    for name, (summary, *places) in GROUPS.items():
        cli.add_typer(group := typer.Typer(help=summary, no_args_is_help=True), name=name)
        for place in places if name in wanted else ():
            group.add_typer(resolve_name(f"{__name__}.{place}"))
    return cli


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Python's UTF-8 mode covers arguments, variables, file names and streams at once, but is set only at start.
        os.execve(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    run()


def run() -> None:
    # A shell that completes a word sends the line in a variable, and no arguments.
    line = os.environ.get("COMP_WORDS", "") + " " + os.environ.get("_TYPER_COMPLETE_ARGS", "")
    wanted = line.split() if "_STOKER_COMPLETE" in os.environ else sys.argv[1:2]
    try:
        build_cli(tuple(wanted))(prog_name="stoker")
    except (StokerError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
