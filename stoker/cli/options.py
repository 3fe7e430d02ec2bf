"""Declaring once the options that many commands share."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

Command = Callable[..., None]

TEMPLATE_OPTION = Option("--template", "-t", metavar="FILE", help="Path or URL of the template.")
Stack = Annotated[str, Argument(help="The stack's name or id.")]
Environments = Annotated[
    list[str] | None, Option("--environment", "-e", metavar="FILE", help="An environment; later ones win.")
]
Parameters = Annotated[
    list[str] | None, Option("--parameter", "-P", metavar="NAME=VALUE", help="A parameter's value. Repeatable.")
]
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
Renames = Annotated[
    list[str] | None, Option("--rename", metavar="OLD=NEW", help="Keep a resource through a change of name.")
]
DestroyData = Annotated[
    list[str] | None,
    Option(
        "--destroy-data",
        metavar="RESOURCE",
        help="In a protected stack, let this request destroy the data in it. NESTED/NAME works too. Repeatable.",
    ),
]
Wait = Annotated[bool, Option("--wait", help="Show progress until the end, and exit with 1 unless it went well.")]
ResourcePath = Annotated[str, Argument(help="A resource's name or, in a nested stack, its path: web/0/handle.")]
Expand = Annotated[bool, Option("--expand", help="Fold nothing together, and cut nothing short.")]
Template = Annotated[str, TEMPLATE_OPTION]
Limit = Annotated[int | None, Option(min=1, help="At most so many.")]
Marker = Annotated[str | None, Option(metavar="ID", help="Start after this one, the last of the page before.")]
AllProjects = Annotated[bool, Option("--all-projects", help="Those of every project; for administrators.")]

FOUND_CHANGES = 2


class WithDetailedExitCode(TyperCommand):
    """A mistyped option usually exits with 2, which a script would take for FOUND_CHANGES."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # its class depends on Typer's version
            if getattr(error, "exit_code", None) == FOUND_CHANGES:
                vars(error)["exit_code"] = 1
            raise


def shared_options(
    options: Mapping[str, object], provide: Callable[..., AbstractContextManager[object]]
) -> Callable[[Command], Command]:
    """The command takes `options` after its own. Its first argument is what `provide` makes of their values.

    An argument whose type is a dataclass stands for that one's fields, each of which is an option.
    """
    shared = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=one) for name, one in options.items()]

    def decorate(command: Command) -> Command:
        _, *declared = signature(command).parameters.values()
        groups: dict[str, Any] = {one.name: one.annotation for one in declared if is_dataclass(one.annotation)}
        own: list[Parameter] = []
        for one in declared:
            own += signature(one.annotation).parameters.values() if one.name in groups else [one]

        @wraps(command)
        def run(**given: object) -> None:
            values = {name: given.pop(name) for name in options}
            for name, group in groups.items():
                given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
            with provide(**values) as provided:
                command(provided, **given)

        # Typer reads a command's options from these two.
        vars(run)["__signature__"] = Signature([*own, *shared])
        run.__annotations__ = {one.name: one.annotation for one in (*own, *shared)}
        return run

    return decorate
