"""What each server command runs: its effective settings, and its components in the order that they start."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from celery import Celery

from stoker.errors import StokerError
from stoker.server.http_server import HttpServer, behind_proxies, listen
from stoker.server.supervisor import Component, supervise
from stoker.settings import Settings, http_url, is_loopback, variable
from stoker.state import StateFolder
from workers.beat import Beat
from workers.broker import EMBEDDED_BROKER_URL, is_embedded
from workers.celery_app import make_celery
from workers.local_publisher import LocalFirstPublisher, LocalPublisher
from workers.publisher import CeleryPublisher
from workers.worker import Worker

if TYPE_CHECKING:
    from app.engine.dispatcher import Engine
    from app.store.db.connection import Database
    from workers.flower import Monitor

Say = Callable[[str], None]

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run_up(given: Settings, say: Say) -> None:
    _refuse_open_access(given)
    state = StateFolder(given.state_dir)
    with state.locked(), listen(given.host, given.port) as listener:
        settings = embedded_settings(given, state, listener.getsockname()[1])
        celery = make_celery(settings.broker_url)
        monitor = _monitor(celery, settings, host=None, port=settings.flower_port) if settings.flower else None
        if monitor and not settings.flower_url:
            settings = settings.model_copy(update={"flower_url": _flower_url(monitor)})
        with _database(settings.database_url, upgrade=True) as database:
            from stoker.server import wiring

            local = LocalPublisher(settings.concurrency) if is_embedded(settings.broker_url) else None
            engine = wiring.build_engine(settings, database, local or CeleryPublisher(celery))
            # The API starts last and stops first, so that every request it takes finds a worker.
            components: dict[str, Component] = {
                "the heartbeat": _heartbeat(engine, "worker", "api"),
                "the worker": build_worker(celery, engine, settings, local),
                "beat": Beat(celery),
            }
            if monitor:
                components["Flower"] = monitor
            components["the API"] = _api(settings, engine, listener)

            def announce() -> None:
                state.announce(_local_url(settings))
                say(f"API     {_local_url(settings)}")
                say(f"Console {_local_url(settings)}/ui/")
                if monitor:
                    say(f"Flower  {monitor.address}")
                if settings.auth == "token" and not given.token:
                    say(f"Token   in {state.token_file}")
                say(f"State   in {state.path}")

            supervise(components, announce)


def run_api(given: Settings, say: Say) -> None:
    _refuse_open_access(given)
    _require(given, "api", "database_url", "broker_url", "secret_key", *(["token"] if given.auth == "token" else []))
    with listen(given.host, given.port) as listener, _database(given.database_url) as database:
        from stoker.server import wiring

        settings = cluster_settings(given, listener.getsockname()[1])
        engine = wiring.build_engine(settings, database, CeleryPublisher(make_celery(settings.broker_url)))
        components = {"the heartbeat": _heartbeat(engine, "api"), "the API": _api(settings, engine, listener)}
        supervise(components, lambda: say(f"API     {_local_url(settings)}"))


def run_worker(given: Settings, say: Say) -> None:
    _require(given, "worker", "database_url", "broker_url", "secret_key")
    settings = cluster_settings(given, given.port)
    with _database(settings.database_url) as database:
        from stoker.server import wiring

        celery = make_celery(settings.broker_url)
        publisher = LocalFirstPublisher(settings.concurrency, CeleryPublisher(celery))
        engine = wiring.build_engine(settings, database, publisher)
        worker = build_worker(celery, engine, settings, publisher)
        supervise(
            {"the heartbeat": _heartbeat(engine, "worker"), "the worker": worker}, lambda: say(f"Worker  {worker.name}")
        )


def run_beat(settings: Settings, say: Say) -> None:
    _require(settings, "beat", "broker_url")
    supervise({"beat": Beat(make_celery(settings.broker_url))}, lambda: say("Beat    started"))


def run_flower(settings: Settings, say: Say, *, host: str | None, port: int | None) -> None:
    _require(settings, "flower", "broker_url")
    port = settings.flower_port if port is None else port
    monitor = _monitor(make_celery(settings.broker_url), settings, host=host, port=port)
    supervise({"Flower": monitor}, lambda: say(f"Flower  {monitor.address}"))


def upgrade_database(settings: Settings) -> None:
    if settings.database_url:
        with _database(settings.database_url, upgrade=True):
            return
    state = StateFolder(settings.state_dir)
    with state.locked(), _database(embedded_settings(settings, state, settings.port).database_url, upgrade=True):
        return


def embedded_settings(given: Settings, state: StateFolder, port: int) -> Settings:
    """Call with the state folder locked: this generates its key and token."""
    return given.model_copy(
        update={
            "port": port,
            "public_url": _public_url(given, port),
            "database_url": given.database_url or state.database_url,
            "broker_url": given.broker_url or EMBEDDED_BROKER_URL,
            "secret_key": given.secret_key or state.ensure_secret_key(),
            "token": given.token or state.ensure_token(),
            "local_resources": is_loopback(given.host) if given.local_resources is None else given.local_resources,
        }
    )


def cluster_settings(given: Settings, port: int) -> Settings:
    return given.model_copy(
        update={"port": port, "public_url": _public_url(given, port), "local_resources": bool(given.local_resources)}
    )


def _public_url(given: Settings, port: int) -> str:
    return given.public_url or http_url(socket.gethostname() if given.host in _EVERY_ADDRESS else given.host, port)


def _local_url(settings: Settings) -> str:
    return http_url(_EVERY_ADDRESS.get(settings.host, settings.host), settings.port)


def _flower_url(monitor: "Monitor") -> str:
    """Empty if it listens where no browser can go."""
    url = monitor.address.partition(" ")[0]
    return url if url.startswith(("http://", "https://")) else ""


def _refuse_open_access(settings: Settings) -> None:
    if settings.auth == "none" and not is_loopback(settings.host):
        raise StokerError(f"with auth `none` everyone is an admin, so the host must be loopback, not {settings.host}")


def _require(settings: Settings, command: str, *names: str) -> None:
    if missing := [variable(name) for name in names if not getattr(settings, name)]:
        raise StokerError(
            f"`stoker {command}` is one process of a cluster and needs {', '.join(missing)}; "
            "`stoker up` runs everything in one process and needs no settings"
        )
    if is_embedded(settings.broker_url):
        raise StokerError(
            f"separate processes cannot share {EMBEDDED_BROKER_URL}; set STOKER_BROKER_URL to a Redis or a RabbitMQ"
        )


@contextmanager
def _database(url: str, *, upgrade: bool = False) -> Iterator["Database"]:
    # Here and not at the top, because beat and Flower need neither the engine nor the API.
    from stoker.admin.maintenance import connected

    with connected(url) as database:
        if upgrade:
            database.upgrade()
        else:
            database.require_current_schema()
        yield database


def _heartbeat(engine: "Engine", *roles: str) -> Component:
    from stoker.server.heartbeat import Heartbeat

    return Heartbeat(engine, roles)


def _api(settings: Settings, engine: "Engine", listener: socket.socket) -> Component:
    from stoker.server import wiring

    application = wiring.build_api(settings, engine)
    # With no auth, Host is what keeps web pages out. A browser is a loopback peer, and a page can set X-Forwarded-Host.
    served = behind_proxies(application, settings.trusted_proxies, forwarded_host=settings.auth != "none")
    return HttpServer(served, listener, application.config["MAX_CONTENT_LENGTH"])


def build_worker(celery: Celery, engine: "Engine", settings: Settings, local: LocalPublisher | None = None) -> Worker:
    from app.service.admin.maintenance import Maintenance, Retention

    retention = Retention(settings.keep_events_days, settings.keep_deleted_days, settings.keep_definitions_days)
    return Worker(
        celery,
        engine,
        concurrency=settings.concurrency,
        lease_seconds=settings.lease_seconds,
        # Events cost as much as the task, and inside one process we know whether anyone listens.
        send_events=settings.flower or not is_embedded(settings.broker_url),
        on_tick=Maintenance(engine.runtime, retention).tick,
        local=local,
    )


def _monitor(celery: Celery, settings: Settings, *, host: str | None, port: int | None) -> "Monitor":
    from workers.flower import Monitor, MonitorError

    try:
        monitor = Monitor(celery, host=host, port=port)
        if not monitor.has_login:
            if settings.auth != "none":
                if not settings.token:
                    raise StokerError("Flower needs a password: set STOKER_TOKEN, or FLOWER_BASIC_AUTH=USER:PASSWORD")
                monitor.log_in_with_token(settings.token)
            elif not is_loopback(monitor.host):
                raise StokerError(f"Flower has no password, so its address must be loopback, not {monitor.host}")
        monitor.listen()
    except MonitorError as error:
        raise StokerError(str(error)) from error
    return monitor
