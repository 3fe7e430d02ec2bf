"""Bringing a database to the schema that this code expects. Alembic is slow to import, and is loaded only to do so."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, inspect

from app.store.db.errors import StoreError

if TYPE_CHECKING:
    from alembic.config import Config

_LOCK_KEY = 0x53544F4B  # any number that other users of the server are unlikely to pick
_MIGRATIONS = Path(__file__).with_name("migrations")
REVISIONS = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def upgrade(engine: Engine) -> None:
    """All or nothing, and one process at a time."""
    with engine.connect() as connection:
        if _is_current(connection):
            return
        from alembic import command

        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql("BEGIN; SET LOCAL synchronous_commit = on")
            # Not a process's name, so that a migration's pauses are never taken for a freeze.
            connection.exec_driver_sql("SET LOCAL application_name = 'stoker db upgrade'")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_KEY})")
        try:
            if not _is_current(connection):  # another process may have had the lock first
                config = alembic_config()
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
            connection.exec_driver_sql("COMMIT")
        except BaseException:
            connection.invalidate()  # closing it rolls back
            raise


def is_blank(engine: Engine) -> bool:
    with engine.connect() as connection:
        return not inspect(connection).has_table("alembic_version")


def require_current(engine: Engine) -> None:
    with engine.connect() as connection:
        if not _is_current(connection):
            raise StoreError("The database's schema is missing or out of date. Run: stoker db upgrade")


def _is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        return False
    revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision is not None and revision not in REVISIONS:
        raise StoreError(f"The database was written by a newer Stoker (schema {revision}). Upgrade Stoker.")
    return revision == REVISIONS[-1]
