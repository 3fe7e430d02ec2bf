"""What an operator does straight to the database: backups, restores and changes of key."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from app.service.errors import ServiceError
from app.store.db import backup
from app.store.db.connection import Database
from app.store.db.errors import StoreError, Unavailable
from app.store.keyring import Keyring
from stoker.errors import StokerError
from stoker.settings import Settings
from stoker.state import StateFolder


@contextmanager
def connected(url: str) -> Iterator[Database]:
    try:
        with closing(Database(url)) as database:
            yield database
    except (StoreError, ServiceError) as error:
        raise StokerError(str(error)) from error


def database_url(settings: Settings) -> str:
    state = StateFolder(settings.state_dir)
    if not (settings.database_url or state.has_database):
        raise StokerError(f"there is no database in {state.path}; run `stoker up` once, or set STOKER_DATABASE_URL")
    return settings.database_url or state.database_url


@contextmanager
def current_database(settings: Settings) -> Iterator[Database]:
    with connected(database_url(settings)) as database:
        database.require_current_schema()
        yield database


def secret_key(settings: Settings) -> str:
    state = StateFolder(settings.state_dir)
    if not (key := settings.secret_key or state.secret_key()):
        raise StokerError(f"the secret key is missing: set STOKER_SECRET_KEY, or put secret.key in {state.path}")
    return key


def back_up(settings: Settings, file: Path) -> None:
    with connected(database_url(settings)) as database:
        source = backup.file_of(database)
        if file.exists():
            raise StokerError(f"{file} exists already")
        if not file.parent.is_dir():
            raise StokerError(f"there is no folder {file.parent}")
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=f".{file.name}-") as scratch:
            (draft := Path(scratch) / file.name).touch(0o600)
            backup.copy(source, draft)
            draft.rename(file)


def restore(settings: Settings, file: Path, *, replace: bool) -> None:
    state = StateFolder(settings.state_dir)
    with state.locked(), connected(settings.database_url or state.database_url) as database:
        target = backup.file_of(database)
        if target.exists() and not replace:
            raise StokerError(f"{target} exists already; add --replace to overwrite it")
        # A copy is tried first, so that a wrong file or key leaves the database as it is.
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            with connected(StateFolder(Path(scratch)).database_url) as trial:
                copy = backup.file_of(trial)
                backup.copy(file, copy)
                trial.upgrade()
                if not Keyring.exists(trial):
                    raise StokerError(f"{file} is not a backup of a Stoker that has run")
                Keyring.unlock(trial, secret_key(settings))
            backup.put_in_place(copy, target)


def change_key(settings: Settings, new_key: str) -> None:
    with current_database(settings) as database:
        _rewrap(database, secret_key(settings), new_key)


def rotate_generated_key(settings: Settings) -> None:
    state = StateFolder(settings.state_dir)
    with current_database(settings) as database, state.locked():
        _rewrap(database, secret_key(settings), state.ensure_next_key())
        state.switch_to_next_key()


def _rewrap(database: Database, old_key: str, new_key: str) -> None:
    try:
        Keyring.unlock(database, old_key).change_secret_key(database, new_key)
    except Unavailable:
        raise
    except StoreError:
        Keyring.unlock(database, new_key)  # a rotation that was cut short got this far
