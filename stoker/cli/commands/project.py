"""`stoker init` and `stoker schema`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from stoker.cli.admin.serve import PluginDir
from stoker.cli.connection import print_json
from stoker.cli.text import one_line
from stoker.errors import StokerError

commands = typer.Typer()

_STARTER = Path(__file__).parents[2] / "starter"


@commands.command()
def init(folder: Annotated[Path, Argument(help="Where to write it. It is made if need be.")] = Path()) -> None:
    """Write a small project that works with no cloud.

    If any of its files exists, nothing is written.
    """
    sources = {folder / source.name: source for source in sorted(_STARTER.glob("*.yaml"))}
    if taken := [str(target) for target in sources if os.path.lexists(target)]:
        raise StokerError(f"nothing was written, because it would overwrite {', '.join(taken)}")
    folder.mkdir(parents=True, exist_ok=True)
    for target, source in sources.items():
        with target.open("xb") as file:
            file.write(source.read_bytes())
        typer.echo(one_line(f"Wrote {target}"))
    files = ["-t", str(folder / "stack.yaml"), "-e", str(folder / "environment.yaml")]
    typer.echo("\nSee what it would make, and then make it:")
    for verb in ("plan", "deploy"):
        typer.echo("  " + one_line(shlex.join(["stoker", "stack", verb, "app", *files, "--embedded"])))


@commands.command()
def schema(plugin_dir: PluginDir = None) -> None:
    """Print a JSON Schema of templates, for an editor.

    It has the properties of the built-in types and of your plug-ins, and needs no server.
    """
    from app.service.template_schema import template_schema
    from stoker.server.wiring import build_catalog
    from stoker.settings import load_settings

    settings = load_settings(plugin_dir=plugin_dir)
    # Providers have thousands of types, and reading them would start each provider.
    offline = {"local_resources": True, "provider_dir": None}
    print_json(template_schema(build_catalog(settings.model_copy(update=offline))))
