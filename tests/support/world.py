"""The plug-in test kit, with the direct access to tables that the engine's own tests need."""

import itertools
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select
from sqlalchemy.dialects import sqlite

from app.store import keyring
from app.store.db.connection import Database
from app.store.db.statement_cache import StatementCache
from app.store.schema import tables
from stoker.sdk import testing
from stoker.sdk.testing import ADMIN, SWEEP_SECONDS, as_files, hot, resource

__all__ = ["ADMIN", "SWEEP_SECONDS", "Stack", "World", "as_files", "hot", "resource"]

# Migrating, deriving a key and compiling the statements would take longer than most tests do, so worlds share them.
keyring._wrapping_cipher = cache(keyring._wrapping_cipher)
_STATEMENTS = StatementCache(sqlite.dialect())
_KEYRINGS = itertools.cycle(range(5))  # the worlds of one test still differ in their keys


@cache
def _migrated(number):
    folder = TemporaryDirectory()
    database = Database(f"sqlite:///{folder.name}/stoker.db")
    database.upgrade()
    keyring.Keyring.unlock(database, testing.SECRET_KEY)
    database.close()
    return folder


class World(testing.World):
    def __init__(self, folder, *arguments, **settings):
        if not (file := Path(folder, "stoker.db")).exists():
            shutil.copy(Path(_migrated(next(_KEYRINGS)).name, file.name), file)
        super().__init__(folder, *arguments, **settings)
        if self.database.is_sqlite:
            self.database._statements = _STATEMENTS

    def stack(self, stack_id):
        return Stack(self, stack_id)

    def count(self, table, *conditions):
        return self.database.reader.run(select(func.count()).select_from(table).where(*conditions))[0][0]


class Stack(testing.Stack):
    def events(self, nested=False):
        """Whole rows, with their encrypted properties."""
        table = tables.events
        mine = table.c.root_id == self.id if nested else table.c.stack_id == self.id
        return self.world.database.reader.run(select(table).where(mine).order_by(table.c.number))
