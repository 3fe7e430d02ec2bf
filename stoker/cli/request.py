"""Turns the options of `stack create` and `stack update` into a request, as `openstack stack` reads them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from typer import Option

from stoker.cli.options import TEMPLATE_OPTION, EnableRollback, Environments, ParameterFiles, Parameters, Tags, Timeout
from stoker.client.http import Json, without_none
from stoker.errors import StokerError


class Rollback(StrEnum):
    ENABLED = "enabled"
    DISABLED = "disabled"
    KEEP = "keep"


@dataclass(frozen=True)
class Update:
    """The options that an update shares with its plan."""

    template: Annotated[str | None, TEMPLATE_OPTION] = None
    environments: Environments = None
    parameters: Parameters = None
    parameter_files: ParameterFiles = None
    existing: Annotated[
        bool, Option("--existing", help="Keep the template, environment and parameters that are not given.")
    ] = False
    clear_parameters: Annotated[
        list[str] | None, Option("--clear-parameter", metavar="NAME", help="With --existing, go back to its default.")
    ] = None
    timeout: Timeout = None
    rollback: Annotated[Rollback, Option(help="Whether to undo the update if it fails.")] = Rollback.KEEP
    enable_rollback: EnableRollback = False
    tags: Tags = None

    def fields(self, **options: object) -> Json:
        if self.template is None and not self.existing:
            raise StokerError("give a template with -t, or keep the stack's own with --existing")
        if self.enable_rollback and self.rollback is Rollback.DISABLED:
            raise StokerError("--enable-rollback contradicts --rollback disabled")
        rollback = Rollback.ENABLED if self.enable_rollback else self.rollback
        options |= {"clear_parameters": self.clear_parameters or None, "timeout_mins": self.timeout, "tags": self.tags}
        options["disable_rollback"] = None if rollback is Rollback.KEEP else rollback is Rollback.DISABLED
        return stack_fields(self.template, self.environments, self.parameters, self.parameter_files, **options)


def stack_fields(
    template: str | None,
    environments: list[str] | None,
    parameters: list[str] | None,
    parameter_files: list[str] | None,
    **options: object,
) -> Json:
    """`options` are further fields; those that are None are left out, so that the server's default holds."""
    from stoker.client.files import gather, read_content  # it loads PyYAML and urllib3

    bundle = gather(template, environments or [])
    from_files = {name: read_content(path) for name, path in map(_split, parameter_files or [])}
    return without_none(
        template=bundle.template,
        template_name=template,
        files=bundle.files,
        environment_files=bundle.environment_files or None,
        parameters=parse_parameters(parameters or []) | from_files,
        **options,
    )


def parse_parameters(arguments: list[str]) -> dict[str, str | list[str]]:
    """A lone argument may hold several, as `a=1;b=2`, and a name given twice makes a list."""
    if len(arguments) == 1 and all("=" in piece for piece in arguments[0].split(";")):
        arguments = arguments[0].split(";")
    values: dict[str, list[str]] = {}
    for name, value in map(_split, arguments):
        values.setdefault(name, []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def parse_pairs(arguments: list[str] | None, option: str, form: str) -> dict[str, str] | None:
    pairs: dict[str, str] = {}
    for argument in arguments or ():
        name, _, value = argument.partition("=")
        if not (name and value):
            raise StokerError(f"{option} is written {form}, not {argument!r}")
        if pairs.setdefault(name, value) != value:
            raise StokerError(f"{option} names {name!r} twice")
    return pairs or None


def _split(argument: str) -> tuple[str, str]:
    name, equals, value = argument.partition("=")
    if not (name and equals):
        raise StokerError(f"a parameter is written NAME=VALUE, not {argument!r}")
    return name, value
