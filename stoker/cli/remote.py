"""What every command that talks to a server shares: its options, and how it finds the server."""

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

if TYPE_CHECKING:
    from stoker.client.http import Client
    from stoker.settings import Settings


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Url = Annotated[str | None, Option(help="The server's root. [default: that of the running `stoker up`]")]
Project = Annotated[str | None, Option(help="[default: default]")]
Token = Annotated[str | None, Option(help="[default: STOKER_TOKEN, or that of the running `stoker up`]")]
Formatted = Annotated[Format, Option("--format", "-f", help="How to print the result.")]


def connect(url: str | None, project: str | None, token: str | None) -> "Client":
    from stoker.client.http import Client
    from stoker.settings import load_settings

    settings = load_settings(url=url, project=project, token=token)
    found_url, found_token = find_server(settings)
    return Client(found_url, settings.project, found_token)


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
