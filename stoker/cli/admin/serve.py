"""The commands that run a server in the foreground. An option is named after the setting that it overrides."""

import gc
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from stoker.cli.options import Command, shared_options

if TYPE_CHECKING:
    from stoker.settings import Settings

commands = typer.Typer()

Host = Annotated[str | None, Option(help="Address to listen on. [default: 127.0.0.1]")]
EnvironmentDir = Annotated[Path | None, Option(help="Folder of global environments.")]
ProviderDir = Annotated[Path | None, Option(help="Folder of OpenTofu and Terraform providers.")]
PluginDir = Annotated[Path | None, Option(help="Folder of plug-in modules.")]
_OPTIONS = {
    "host": Host,
    "port": Annotated[int | None, Option(help="Port of the API; 0 picks a free one. [default: 8004]")],
    "flower": Annotated[bool | None, Option("--flower/--no-flower", help="Also run Flower, to watch tasks.")],
    "flower_port": Annotated[int | None, Option(help="Flower's port. [default: 5555]")],
    "auth": Annotated[str | None, Option(metavar="token|keystone|none", help="How callers log in. [default: token]")],
    "token": Annotated[str | None, Option(help="The admin's token. Prefer STOKER_TOKEN: others can see a flag.")],
    "keystone_cloud": Annotated[str | None, Option(help="The clouds.yaml entry of Stoker's service user.")],
    "state_dir": Annotated[Path | None, Option(help="Folder for the embedded database, key and token.")],
    "database_url": Annotated[str | None, Option(help="SQLAlchemy URL of the database.")],
    "broker_url": Annotated[str | None, Option(help="URL of Redis or RabbitMQ.")],
    "secret_key": Annotated[
        str | None, Option(help="Encrypts and signs. Prefer STOKER_SECRET_KEY: others can see a flag.")
    ],
    "public_url": Annotated[str | None, Option(help="Base of signal URLs. [default: the listening address]")],
    "concurrency": Annotated[int | None, Option(help="Worker threads. [default: 8]")],
    "lease_seconds": Annotated[
        float | None, Option(help="How soon a dead worker's steps are taken over. [default: 15]")
    ],
    "local_resources": Annotated[
        bool | None,
        Option(
            "--local-resources/--no-local-resources",
            help="Allow Stoker::Local::* types, which run code on this host. [default: only for `up` on loopback]",
        ),
    ],
    "environment_dir": EnvironmentDir,
    "plugin_dir": PluginDir,
    "provider_dir": ProviderDir,
    "region": Annotated[str | None, Option(help="This region's name. [default: RegionOne]")],
    "regions": Annotated[str | None, Option(metavar="JSON", help="Other regions, as {name: {url, token?}}.")],
    "log_level": Annotated[str | None, Option(metavar="debug|info|warning|error", help="[default: info]")],
}
_WORKER = ("concurrency", "lease_seconds")
_CLUSTER = ("keystone_cloud", "database_url", "broker_url", "secret_key", "public_url")
_ENGINE = ("local_resources", "environment_dir", "plugin_dir", "provider_dir", "region", "regions", "log_level")


def with_settings(*names: str) -> Callable[[Command], Command]:
    """The command takes an option for each of these settings, and gets the settings as its first argument."""
    return shared_options(
        {name: _OPTIONS[name] for name in names}, lambda **flags: nullcontext(_server_settings(**flags))
    )


def _server_settings(**flags: Any) -> "Settings":
    gc.set_threshold(50_000)  # until the process has started, because what start-up makes lives for ever

    from stoker.server.logs import configure_logging
    from stoker.settings import load_settings

    settings = load_settings(**flags)
    configure_logging(settings.log_level)
    return settings


@commands.command()
@with_settings("host", "port", "flower", "flower_port", "state_dir", "auth", "token", *_CLUSTER, *_WORKER, *_ENGINE)
def up(settings: "Settings") -> None:
    """Run the API, a worker and beat in one process."""
    from stoker.server.processes import run_up

    run_up(settings, typer.echo)


@commands.command()
@with_settings("host", "port", "auth", "token", *_CLUSTER, *_ENGINE)
def api(settings: "Settings") -> None:
    """Run the API of a cluster."""
    from stoker.server.processes import run_api

    run_api(settings, typer.echo)


@commands.command()
@with_settings(*_WORKER, *_CLUSTER, *_ENGINE)
def worker(settings: "Settings") -> None:
    """Run a worker of a cluster."""
    from stoker.server.processes import run_worker

    run_worker(settings, typer.echo)


@commands.command()
@with_settings("broker_url", "log_level")
def beat(settings: "Settings") -> None:
    """Run the clock for a cluster's schedules."""
    from stoker.server.processes import run_beat

    run_beat(settings, typer.echo)


@commands.command()
@with_settings("auth", "token", "broker_url", "log_level")
def flower(
    settings: "Settings",
    host: Host = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="[default: 5555]")] = None,
) -> None:
    """Run Flower, to watch a cluster's tasks.

    It honours FLOWER_* variables. Unless they set a login or auth is `none`, the user is `stoker` and the password
    is the token.
    """
    from stoker.server.processes import run_flower

    run_flower(settings, typer.echo, host=host, port=port)
