"""The schema and the keys, on both databases."""

import gc
import sqlite3
import threading

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.store.db import migrate
from app.store.db.errors import StoreError
from app.store.keyring import Keyring
from app.store.schema.tables import metadata
from stoker.errors import StokerError
from stoker.server.processes import run_up
from stoker.settings import load_settings


def test_the_migrations_add_up_to_the_tables(database):
    with pytest.raises(StoreError, match="stoker db upgrade"):
        database.require_current_schema()

    database.upgrade()
    database.upgrade()

    database.require_current_schema()
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_the_migrations_are_named_after_their_revisions():
    scripts = ScriptDirectory.from_config(migrate.alembic_config()).walk_revisions()
    assert [script.revision for script in scripts] == migrate.REVISIONS[::-1]


def test_an_old_sqlite_is_refused_by_name_before_a_file_is_made(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StokerError, match=r"needs SQLite 3\.35 or later, and this Python has 3\.34\.1"):
        run_up(load_settings(state_dir=tmp_path, port=0), print)
    assert not list(tmp_path.glob("*.db"))


def test_a_database_newer_than_the_code_is_refused(database):
    database.upgrade()
    with database.engine.connect() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    for use in (database.upgrade, database.require_current_schema):
        with pytest.raises(StoreError, match="newer Stoker"):
            use()


def test_hashes_signatures_and_encrypted_values_survive_a_change_of_key(database):
    database.upgrade()
    old = Keyring.unlock(database, "a" * 32)
    encrypted = old.encrypt({"password": "hunter2"})

    old.change_secret_key(database, "b" * 32)

    new = Keyring.unlock(database, "b" * 32)
    assert (new.decrypt(encrypted), new.digest("x"), new.sign("x")) == (
        {"password": "hunter2"},
        old.digest("x"),
        old.sign("x"),
    )
    with pytest.raises(StoreError, match="not the key"):
        Keyring.unlock(database, "a" * 32)


def test_a_thread_that_has_ended_gives_its_connection_back(database):
    database.upgrade()
    for _ in range(30):
        reader = threading.Thread(target=Keyring.exists, args=[database])
        reader.start()
        reader.join()
    gc.collect()
    assert database.engine.pool.checkedout() == 0
