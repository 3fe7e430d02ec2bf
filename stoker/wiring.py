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
from stoker.global_environment import load_global_environment
from stoker.plugins import load_plugins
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
    chosen = EngineSettings(settings.public_url, settings.region, settings.lease_seconds)
    return Engine(
        Core(database, Vault.unlock(database, settings.secret_key), build_catalog(settings), doorbell, chosen)
    )


def build_api(settings: Settings, engine: Engine) -> "Flask":
    from api.server import ApiConfig, create_app  # a worker has no use for Flask

    config = ApiConfig(auth=settings.auth, token=settings.token, public_url=settings.public_url)
    return create_app(Lifecycle(engine.core, load_global_environment(settings.environment_dir)), config)
