"""Opening the database of an embedded run, which other processes may be using or setting up at the same moment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from app.store.db.connection import Database
from stoker.admin.maintenance import connected, secret_key
from stoker.settings import Settings
from stoker.state import StateFolder


@dataclass(frozen=True)
class Storage:
    database: Database
    url: str
    secret_key: str
    is_new: bool


@contextmanager
def in_folder(given: Settings, state: StateFolder) -> Iterator[Storage]:
    """Call with the folder shared."""
    with connected(state.database_url) as database:
        with state.setting_up():
            key, is_new = given.secret_key or state.ensure_secret_key(), not state.has_database
            database.upgrade()
        yield Storage(database, state.database_url, key, is_new)


@contextmanager
def shared(given: Settings) -> Iterator[Storage]:
    """It makes no key, which would be lost with a job's disk, and upgrades no schema, which servers may be using."""
    key = secret_key(given)
    with connected(given.database_url) as database:
        if is_new := database.is_blank():
            database.upgrade()
        database.require_current_schema()
        yield Storage(database, given.database_url, key, is_new)
