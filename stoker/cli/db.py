"""`stoker db`."""

import typer

from stoker.cli.serve import DatabaseUrl, StateDir, server_settings

commands = typer.Typer(help="Look after the database.", no_args_is_help=True)


@commands.command()
def upgrade(database_url: DatabaseUrl = None, state_dir: StateDir = None) -> None:
    """Create the database's tables, or migrate them to this version."""
    settings = server_settings(database_url=database_url, state_dir=state_dir)
    from stoker.processes import upgrade_database

    upgrade_database(settings)
    typer.echo("The database is up to date.")
