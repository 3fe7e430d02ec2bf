"""Puts the orchestrator together from its settings."""

from typing import TYPE_CHECKING

from app.contract.catalog import Catalog
from app.engine.core import Core
from app.engine.doorbell import Doorbell
from app.engine.engine import Engine
from app.engine.settings import EngineSettings
from app.resources import builtin_catalog, local
from app.service.lifecycle import Lifecycle
from app.store.database import Database
from app.store.vault import Vault
from app.template.limits import MIB
from stoker.global_environment import load_global_environment
from stoker.plugins import load_plugins
from stoker.regions import KnownRegions
from stoker.settings import Settings

if TYPE_CHECKING:
    from flask import Flask


def open_database(url: str) -> Database:
    return Database(url)


def build_catalog(settings: Settings) -> Catalog:
    plugins = load_plugins(settings.plugin_dir)
    if settings.local_resources:
        return builtin_catalog([*local.local_types(settings.state_dir), *plugins])
    why = "it runs code on the server's host, and the operator has not set STOKER_LOCAL_RESOURCES=true"
    return builtin_catalog(plugins, withheld={local.PREFIX: why})


def build_engine(settings: Settings, database: Database, doorbell: Doorbell) -> Engine:
    chosen = EngineSettings(
        settings.public_url,
        settings.region,
        settings.lease_seconds,
        max_depth=settings.max_depth,
        max_resources=settings.max_resources,
        fetch_allow=settings.fetch_allow,
        fetch_seconds=settings.fetch_seconds,
        fetch_max_bytes=int(settings.fetch_max_mib * MIB),
    )
    core = Core(database, Vault.unlock(database, settings.secret_key), build_catalog(settings), doorbell, chosen)
    core.regions = KnownRegions(Lifecycle(core, load_global_environment(settings.environment_dir)), settings.regions)
    return Engine(core)


def build_api(settings: Settings, engine: Engine) -> "Flask":
    from api.server import ApiConfig, create_app  # a worker has no use for Flask

    config = ApiConfig(
        auth=settings.auth,
        token=settings.token,
        public_url=settings.public_url,
        max_body_bytes=int(settings.max_body_mib * MIB),
        requests_per_second=settings.requests_per_second,
    )
    return create_app(Lifecycle(engine.core, load_global_environment(settings.environment_dir)), config)
