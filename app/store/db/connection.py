"""Connections and transactions, on SQLite or PostgreSQL."""

import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from sqlalchemy import Connection, Double, Engine, Executable, QueuePool, create_engine, event, exc, make_url, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from app.store.db import migrate, setup
from app.store.db.errors import StoreError, Unavailable, translated
from app.store.db.setup import Clock
from app.store.db.sqlite_connections import SingleWriter, ThreadReaders
from app.store.db.statement_cache import Parameters, StatementCache

CONNECTION_PREFIX = "stoker:"
_MOST_IDLE = 16
Connect = Callable[[], AbstractContextManager[Connection]]


class Now(FunctionElement[float]):
    """The database's clock, so that leases do not depend on the workers' clocks agreeing."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "stoker_now()"


@compiles(Now, "postgresql")
def _now_on_postgresql(*_: Any, **__: Any) -> str:
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)"


NOW = Now()
_SELECT_NOW = select(NOW)
# `NOW` is read again for each row, so no index can be searched for it. This is read once.
NOW_ONCE = _SELECT_NOW.scalar_subquery()


class Session:
    """Where the named queries run: inside one transaction, or each on its own."""

    def __init__(self, execute: Callable[[Executable, Parameters], Sequence[Any]]) -> None:
        self._execute = execute

    def run(self, statement: Executable, parameters: Parameters = None) -> Sequence[Any]:
        return self._execute(statement, parameters)

    def now(self) -> float:
        return float(self.run(_SELECT_NOW)[0][0])


class _TranslatingErrors:
    """Around any use of a connection: what the driver raises becomes a StoreError."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._driver: Any = engine.dialect.loaded_dbapi

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None and isinstance(error, (exc.DBAPIError, self._driver.Error)):
            raise self.translated(error, getattr(error, "connection_invalidated", False)) from error

    def translated(self, error: Exception, is_disconnect: bool) -> StoreError:
        # PostgreSQL's error as it ends a session may be of any class.
        found = translated(error, self._driver, is_disconnect=is_disconnect)
        if isinstance(found, Unavailable):  # if the server restarted, the idle connections are dead too
            self._engine.dispose()
        return found


class Database:
    def __init__(self, url: str, clock: Clock = time.time) -> None:
        """`clock` is the time on SQLite, which has no server to ask."""
        try:
            address = make_url(url)
        except (exc.ArgumentError, ValueError) as error:
            raise StoreError("The database URL is not a SQLAlchemy URL.") from error
        backend = address.get_backend_name()
        if backend not in ("sqlite", "postgresql"):
            raise StoreError(f"Stoker runs on SQLite or PostgreSQL, not on {backend}.")
        self.is_sqlite = backend == "sqlite"
        if self.is_sqlite:
            _require_recent_sqlite()
        # What pg_stat_activity calls this process. The pid alone would repeat across containers.
        self.name = f"{CONNECTION_PREFIX}{os.getpid()}:{secrets.token_hex(4)}"
        if address.drivername == "postgresql":
            address = address.set(drivername="postgresql+psycopg")
        try:
            # The driver begins no transaction of its own, so a single statement costs one round trip.
            self.engine = create_engine(
                address,
                isolation_level="AUTOCOMMIT",
                poolclass=QueuePool,
                pool_size=_MOST_IDLE,
                max_overflow=-1,
                pool_use_lifo=True,
                pool_reset_on_return=None,
                hide_parameters=True,
                **(setup.SQLITE_OPTIONS if self.is_sqlite else setup.POSTGRESQL_OPTIONS),
            )
        except exc.ArgumentError as error:
            raise StoreError(f"The database URL names no driver that Stoker has: {address.drivername}.") from error
        except ImportError as error:
            raise StoreError('PostgreSQL needs its extra: pip install ".[postgresql]"') from error
        if self.is_sqlite:
            event.listen(self.engine, "connect", lambda connection, _: setup.prepare_sqlite(connection, clock))
            self._begin = {False: ["BEGIN IMMEDIATE"], True: ["PRAGMA synchronous=FULL", "BEGIN IMMEDIATE"]}
        else:
            event.listen(self.engine, "connect", lambda connection, _: setup.prepare_postgresql(connection, self.name))
            self._begin = _begin_on_postgresql(self.name)
        self._statements = StatementCache(self.engine.dialect)
        self._driver: Any = self.engine.dialect.loaded_dbapi
        self._translating_errors = _TranslatingErrors(self.engine)
        self._single_writer, self._readers = SingleWriter(self.engine), ThreadReaders(self.engine)
        self._connect_to_write: Connect = self._single_writer.connect if self.is_sqlite else self.engine.connect
        self.reader = Session(
            partial(self._run_alone, self._readers.connect if self.is_sqlite else self.engine.connect)
        )
        self.writer = Session(partial(self._run_alone, self._connect_to_write))

    def end_idle_transactions_after(self, seconds: float) -> None:
        """The server then frees the locks of a thread that hangs. For a whole process that does, see `frozen`."""
        if not self.is_sqlite:
            self._begin = _begin_on_postgresql(
                self.name, f"idle_in_transaction_session_timeout = {round(seconds * 1000)}"
            )

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[Session]:
        """Every commit survives a crash of Stoker. A `durable` one, and all before it, also survives a power cut."""
        with self._translating_errors, self._connect_to_write() as connection:
            try:
                with connection.begin():
                    for command in self._begin[durable]:
                        self._statements.command(connection, command)
                    yield Session(partial(self._run, connection))
            finally:
                if durable and self.is_sqlite and not connection.invalidated:
                    self._statements.command(connection, "PRAGMA synchronous=NORMAL")

    def _run(self, connection: Connection, statement: Executable, parameters: Parameters) -> Sequence[Any]:
        try:
            return self._statements.run(connection, statement, parameters)
        except (exc.DBAPIError, self._driver.Error) as error:
            cause: Any = error
            lost = connection.invalidated or self.engine.dialect.is_disconnect(cause, connection.connection, None)
            raise self._translating_errors.translated(error, lost) from error

    def _run_alone(self, connect: Connect, statement: Executable, parameters: Parameters) -> Sequence[Any]:
        with self._translating_errors, connect() as connection:
            return self._run(connection, statement, parameters)

    def upgrade(self) -> None:
        with self._translating_errors:
            migrate.upgrade(self.engine)

    def is_blank(self) -> bool:
        with self._translating_errors:
            return migrate.is_blank(self.engine)

    def require_current_schema(self) -> None:
        with self._translating_errors:
            migrate.require_current(self.engine)

    def close(self) -> None:
        self._single_writer.close()
        self._readers.close()
        self.engine.dispose()


def _begin_on_postgresql(name: str, *settings: str) -> dict[bool, list[str]]:
    """By durability. A transaction sets all that it relies on, because a pooler keeps nothing between them."""
    begin = "; SET LOCAL ".join(["BEGIN", f"application_name = '{name}'", *settings, "synchronous_commit"])
    return {False: [f"{begin} = off"], True: [f"{begin} = on"]}


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < setup.OLDEST_SQLITE:
        oldest, found = (".".join(map(str, one)) for one in (setup.OLDEST_SQLITE, sqlite3.sqlite_version_info))
        raise StoreError(
            f"Stoker needs SQLite {oldest} or later, and this Python has {found}. "
            "Use a Python with a newer SQLite, or set STOKER_DATABASE_URL to a PostgreSQL."
        )
