"""The command reference, made from the commands' own help."""

import inspect
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any

import typer

from stoker.cli import build_cli

_SHARED = ("--format", "--url", "--project", "--token")


def every_command(command: Any = None, name: str = "stoker") -> Iterator[tuple[str, Any]]:
    """Those that do something, as opposed to holding others."""
    command = command or typer.main.get_command(build_cli())
    if not hasattr(command, "commands"):
        yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from every_command(inner, f"{name} {word}")


def command_blocks() -> Iterator[str]:
    commands = dict(every_command())
    shared = [one for one in commands["stoker stack list"].params if one.opts[0] in _SHARED]
    yield "# Commands"
    yield (
        "This page lists every `stoker` command with its options. `./dev docs` generates it from the code."
        " Every command takes `--help`, and exits with 1 after an error."
        " `stoker --install-completion` sets up completion in bash, zsh, fish and PowerShell."
    )
    yield "\n".join(f"- [{name}](#{name.replace(' ', '-')}): {_summary(one)}" for name, one in commands.items())
    yield "## Reaching a server"
    yield (
        "Commands that talk to a server take these options. `STOKER_URL` and `STOKER_PROJECT` can replace"
        " `--url` and `--project`."
        " `stack export` and `stack abandon` always write JSON, and have no `--format`."
    )
    yield _table(shared)
    yield (
        "For a Stoker on Keystone, give `--url` and set `OS_CLOUD`, or `OS_AUTH_URL` and the other `OS_*` variables, as"
        " for the `openstack` command. This needs the `openstack` extra. The Keystone token is sent only to a server"
        " that asks for one, and the catalog is never used to choose the server."
    )
    for name, command in commands.items():
        is_remote = any(one.opts[0] == "--url" for one in command.params)
        own = [one for one in command.params if not (is_remote and one.opts[0] in _SHARED)]
        arguments = [_label(one) for one in own if one.param_type_name == "argument"]
        yield f"## {name}"
        yield f"```text\n{' '.join([name, '[OPTIONS]', *arguments])}\n```"
        yield inspect.cleandoc(command.help)
        if own:
            yield _table(own)


def _summary(command: Any) -> str:
    return " ".join(command.help.partition("\n\n")[0].split())


def _table(parameters: Iterable[Any]) -> str:
    rows = ([f"`{_label(one)}`", _meaning(one)] for one in parameters if not one.hidden)
    lines = [["Argument or option", "Meaning"], ["---", "---"], *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _label(parameter: Any) -> str:
    value: str = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        value += "..." * (parameter.nargs == -1)
        return value if parameter.required else f"[{value}]"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return names
    choices = type(parameter.default) if isinstance(parameter.default, Enum) else ()
    return f"{names} {'|'.join(map(str, choices)) or value}"


def _meaning(parameter: Any) -> str:
    default = parameter.default
    if getattr(parameter, "secondary_opts", None) and default is not None:
        default = (parameter.opts if default else parameter.secondary_opts)[0]
    required = "Required." if parameter.required and parameter.param_type_name == "option" else ""
    shown = "" if default is None or default is False or parameter.required else f"[default: {default}]"
    return " ".join(filter(None, [parameter.help, required, shown]))
