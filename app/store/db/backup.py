"""Copying a SQLite database through SQLite, which gives one consistent moment even while it is written to."""

import sqlite3
from contextlib import closing
from pathlib import Path

from app.store.db.connection import Database
from app.store.db.errors import StoreError


def file_of(database: Database) -> Path:
    url = database.engine.url
    if url.get_backend_name() != "sqlite" or not url.database:
        raise StoreError(
            "This is for SQLite. For PostgreSQL use pg_dump and pg_restore; see docs/guides/operations.md."
        )
    return Path(url.database)


def put_in_place(source: Path, target: Path) -> None:
    """Nothing may have the target open. It is never read, because a restore often follows damage."""
    for suffix in ("-wal", "-shm", "-journal"):  # SQLite would apply them to the new file
        target.with_name(target.name + suffix).unlink(missing_ok=True)
    source.chmod(0o600)
    source.replace(target)


def copy(source: Path, target: Path) -> None:
    """All or nothing. A source that is damaged is refused."""
    try:
        with closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=rw", uri=True)) as original:
            if (verdict := original.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                raise StoreError(f"{source} is damaged: {verdict}")
            with closing(sqlite3.connect(target)) as duplicate:
                original.backup(duplicate)
                duplicate.execute("PRAGMA journal_mode=DELETE")  # one file, which a read-only folder can hold
    except sqlite3.Error as error:
        raise StoreError(f"Could not copy {source}: {error}") from error
