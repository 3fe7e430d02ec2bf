"""The `stoker` command. A group of commands is a module here, and imports what is heavy only when a command runs."""

import sys

import typer

from stoker.cli import (
    catalog,
    db,
    demo,
    doctor,
    group,
    keys,
    migrate,
    resource,
    rollout,
    schedule,
    serve,
    signals,
    software,
    stack,
    stack_actions,
    stack_care,
    stack_moving,
    stack_plans,
    stack_reading,
    stack_recovery,
    tokens,
    validate,
)
from stoker.cli.text import printable
from stoker.errors import StokerError

# Plain help, because loading Rich would double the time that it takes.
cli = typer.Typer(
    help="Stoker runs OpenStack Heat templates. Start with `stoker up`, then `stoker stack create`.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cli.add_typer(demo.commands)
cli.add_typer(serve.commands)
cli.add_typer(validate.commands)
cli.add_typer(migrate.commands)
stack.commands.add_typer(stack_plans.commands)
stack.commands.add_typer(stack_reading.commands)
stack.commands.add_typer(stack_care.commands)
stack.commands.add_typer(signals.commands)
stack.commands.add_typer(stack_actions.commands)
stack.commands.add_typer(stack_moving.commands)
stack.commands.add_typer(stack_recovery.commands)
cli.add_typer(stack.commands, name="stack")
cli.add_typer(resource.commands, name="resource")
cli.add_typer(rollout.commands, name="rollout")
cli.add_typer(group.commands, name="group")
cli.add_typer(schedule.commands, name="schedule")
cli.add_typer(software.commands, name="software")
cli.add_typer(catalog.types, name="type")
cli.add_typer(catalog.templates, name="template")
cli.add_typer(catalog.server, name="server")
cli.add_typer(db.commands, name="db")
cli.add_typer(tokens.commands, name="token")
cli.add_typer(keys.commands, name="key")
cli.add_typer(doctor.commands)


def main() -> None:
    try:
        cli(prog_name="stoker")
    except (StokerError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
