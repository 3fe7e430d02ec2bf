"""`stoker validate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from stoker.cli.admin.serve import EnvironmentDir, PluginDir, ProviderDir
from stoker.cli.connection import Format, Formatted, print_json
from stoker.cli.options import Environments, ParameterFiles, Parameters, Template
from stoker.cli.text import printable

if TYPE_CHECKING:
    from app.template.diagnostics import Diagnostic
    from stoker.client.http import Json

commands = typer.Typer()


@commands.command()
def validate(
    template: Template,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    environment_dir: EnvironmentDir = None,
    plugin_dir: PluginDir = None,
    provider_dir: ProviderDir = None,
    output: Formatted = Format.TABLE,
) -> None:
    """Check a template, and all that it nests, with no server.

    A parameter may be left without a value. Exits with 1 if there is an error.
    """
    from stoker.cli.request import stack_fields

    fields = stack_fields(template, environments, parameters, parameter_files)
    found = _diagnose(fields, environment_dir=environment_dir, plugin_dir=plugin_dir, provider_dir=provider_dir)
    errors = sum(diagnostic.severity == "error" for diagnostic in found)
    if output is Format.JSON:
        print_json({"valid": not errors, "diagnostics": [_as_json(diagnostic) for diagnostic in found]})
    else:
        for diagnostic in found:
            typer.echo(printable(diagnostic.render()))
        verdict = f"has {errors} error{'s' * (errors != 1)}" if errors else "is valid"
        typer.echo(printable(f"{template} {verdict}"))
    if errors:
        raise typer.Exit(1)


def _diagnose(fields: "Json", **flags: Path | None) -> list["Diagnostic"]:
    from app.engine.model.settings import EngineSettings
    from app.service.requests.compose import StackRequest, compose
    from app.service.validation.regions import offline_problems
    from app.template.diagnostics import TemplateError
    from stoker.server.global_environment import load_global_environment
    from stoker.server.wiring import build_catalog
    from stoker.settings import load_settings

    settings = load_settings(**flags)
    # As on a plain `stoker up`, the local types are on unless a setting turns them off.
    catalog = build_catalog(settings.model_copy(update={"local_resources": settings.local_resources is not False}))
    operator = load_global_environment(settings.environment_dir)
    try:
        stored, _ = compose(StackRequest(**fields), operator, admin=True)
        limits = EngineSettings(region=settings.region)
        validated = stored.validated(catalog, limits)
        found = [*validated.diagnostics, *offline_problems(validated, catalog, limits)]
    except TemplateError as error:
        found = list(error.diagnostics)
    return sorted(found, key=lambda one: (one.at.file, one.at.line, one.at.column) if one.at else ("", 0, 0))


def _as_json(diagnostic: "Diagnostic") -> "Json":
    position = asdict(diagnostic.at) if diagnostic.at else dict.fromkeys(("file", "line", "column"))
    return position | {key: getattr(diagnostic, key) for key in ("severity", "code", "path", "message", "hint")}
