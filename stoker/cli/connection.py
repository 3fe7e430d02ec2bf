"""What every command that talks to a server shares: its options, and how it finds the server."""

import gc
import json
import os
import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from functools import cache, wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from stoker.cli.options import Command, shared_options
from stoker.cli.text import one_line
from stoker.errors import StokerError

if TYPE_CHECKING:
    from stoker.client.http import Client
    from stoker.settings import Settings


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Url = Annotated[str | None, Option(help="The server's root. [default: that of the running `stoker up`]")]
Project = Annotated[
    str | None, Option(help="The project to work in. [default: default, or that of the Keystone login]")
]
Token = Annotated[
    str | None,
    Option(help="What to log in with. [default: STOKER_TOKEN, that of the running `stoker up`, or one from OS_CLOUD]"),
]
Embedded = Annotated[
    bool | None,
    Option("--embedded", help="Run the engine in this command, on STOKER_STATE_DIR or STOKER_DATABASE_URL."),
]
Formatted = Annotated[Format, Option("--format", "-f", help="How to print the result.")]


class ClientCommands(typer.Typer):
    """Each of these commands takes the options that find a server, and gets the client as its first argument."""

    def command(self, *names: str | None, **settings: Any) -> Callable[[Any], Any]:
        register = super().command(*names, **settings)
        connected = shared_options({"url": Url, "project": Project, "token": Token, "embedded": Embedded}, _client)
        return lambda function: register(connected(function))


class OperationCommands(ClientCommands):
    """For commands that begin an operation. With --embedded they wait for it, since nothing else would run it."""

    def command(self, *names: str | None, **settings: Any) -> Callable[[Any], Any]:
        register = super().command(*names, **settings)

        def decorate(function: Command) -> Any:
            @wraps(function)
            def run(client: "Client", **given: object) -> None:
                function(client, **given | ({"wait": True} if client.is_embedded and "wait" in given else {}))

            return register(run)

        return decorate


def _client(
    url: str | None, project: str | None, token: str | None, embedded: bool | None
) -> AbstractContextManager["Client"]:
    if not embedded:
        return nullcontext(connect(url, project, token))
    if url:
        raise StokerError("--embedded uses no server, so it does not take --url")
    gc.set_threshold(50_000)  # what start-up makes lives until the end
    from stoker.embedded.run import embedded_client
    from stoker.settings import load_settings

    return embedded_client(load_settings(project=project, token=token), cache(_note))


def _note(text: str) -> None:
    typer.echo(f"note: {one_line(text)}", err=True)


def connect(url: str | None, project: str | None, token: str | None) -> "Client":
    from stoker.client.http import Client
    from stoker.settings import load_settings

    settings = load_settings(url=url, project=project, token=token)
    found_url, found_token = find_server(settings)
    client = Client(found_url, settings.project, found_token)
    # The server is asked first, because OS_* is often set for some other cloud, whose token is not for it.
    if settings.token or not (os.environ.get("OS_CLOUD") or os.environ.get("OS_AUTH_URL")):
        return client
    from stoker.client.keystone import Login

    if not client.wants_keystone():
        return client
    login = Login()
    chosen = settings.project if "project" in settings.model_fields_set else login.project()
    return Client(found_url, chosen, login.token, tls=login.tls())


def find_server(settings: "Settings") -> tuple[str, str]:
    """The URL and the token. The state folder's token goes to that folder's server and to no other."""
    from stoker.settings import http_url
    from stoker.state import StateFolder

    state = StateFolder(settings.state_dir)
    running = state.running_url()
    url = settings.url or running or http_url(settings.host, settings.port)
    is_ours = url.replace("//localhost:", "//127.0.0.1:") == running.replace("//localhost:", "//127.0.0.1:")
    return url, settings.token or (state.token() if is_ours else "")


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def confirm_done(output: Format, sentence: str, **facts: object) -> None:
    """For a request whose answer is empty."""
    if output is Format.JSON:
        print_json(facts)
    else:
        typer.echo(one_line(sentence))


def command_line(client: "Client", *words: str) -> str:
    """A command to suggest, ready to paste."""
    return one_line(shlex.join(["stoker", *words, *options_of(client)]))


def options_of(client: "Client") -> list[str]:
    project = ["--project", client.project] if client.project != "default" else []
    return project + ["--embedded"] * client.is_embedded


def parse_json(text: str | bytes | None, what: str) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StokerError(f"{what} is not valid JSON: {error}") from None
