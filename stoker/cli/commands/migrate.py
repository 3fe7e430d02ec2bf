"""`stoker migrate`."""

from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import Format, Formatted, Project, Token, Url, connect, print_json
from stoker.cli.text import printable
from stoker.errors import StokerError

commands = typer.Typer()


@commands.command()
def migrate(
    stack: Annotated[str, Argument(help="The stack's name or id in Heat.")],
    from_cloud: Annotated[str, Option(metavar="NAME", help="The entry of clouds.yaml whose Heat has the stack.")],
    from_region: Annotated[
        str | None, Option(metavar="NAME", help="Heat's region. [default: that of the entry]")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Export and check the stack, and change nothing.")] = False,
    environments: Annotated[
        list[str] | None,
        Option("--environment", "-e", metavar="FILE", help="Entries that Heat's global environment gave the stack."),
    ] = None,
    accepted: Annotated[
        list[str] | None, Option("--accept-output", metavar="KEY", help="Go on though this output changes.")
    ] = None,
    same_login: Annotated[
        bool, Option("--same-login", help="For a Stoker on that cloud's Keystone: use the entry's project and token.")
    ] = False,
    output: Formatted = Format.TABLE,
    url: Url = None,
    project: Project = None,
    token: Token = None,
) -> None:
    """Move a live stack from Heat.

    It exports, adopts and verifies the stack, and only then abandons it there. After an interruption, run it again.
    """
    from stoker.cli.request import stack_fields
    from stoker.client.keystone import Login
    from stoker.heat_migration.steps import Migration

    if same_login and (project or token):
        raise StokerError("--same-login contradicts --project and --token")
    fields = stack_fields(None, environments, None, None)
    cloud = Login(from_cloud, from_region)
    stoker = connect(url, cloud.heat().project, cloud.token()) if same_login else connect(url, project, token)

    def say(line: str) -> None:
        typer.echo(printable(line), err=output is Format.JSON)

    report = Migration(cloud.heat, stoker, say, fields, accepted or (), dry_run).run(stack)
    if output is Format.JSON:
        print_json(asdict(report))
