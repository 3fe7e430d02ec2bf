"""Connections and transactions, on SQLite or PostgreSQL."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from sqlalchemy import Connection, Double, Executable, create_engine, event, exc, make_url, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

Clock = Callable[[], float]
Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


class StoreError(Exception):
    """The database cannot be used; the message says why."""


class Unavailable(StoreError):
    """The database is down, full or busy. Trying again later may work."""


class Duplicate(StoreError):
    """A unique name is taken."""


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


class Session:
    """Where the named queries run: inside one transaction, or each on its own."""

    def __init__(self, execute: Callable[[Executable, Parameters], Sequence[Any]]) -> None:
        self._execute = execute

    def run(self, statement: Executable, parameters: Parameters = None) -> Sequence[Any]:
        return self._execute(statement, parameters)

    def now(self) -> float:
        return float(self.run(_SELECT_NOW)[0][0])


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
        self._on_sqlite = backend == "sqlite"
        if address.drivername == "postgresql":
            address = address.set(drivername="postgresql+psycopg")
        try:
            # Transactions are begun by hand, so that a single statement costs one round trip.
            self.engine = create_engine(
                address,
                isolation_level="AUTOCOMMIT",
                pool_reset_on_return=None,
                pool_size=16,
                max_overflow=16,
                pool_use_lifo=True,
                hide_parameters=True,
                connect_args={"timeout": 30, "check_same_thread": False} if self._on_sqlite else {"connect_timeout": 5},
            )
        except ImportError as error:
            raise StoreError('PostgreSQL needs its extra: pip install ".[postgresql]"') from error
        if self._on_sqlite:
            event.listen(self.engine, "connect", lambda connection, _: _prepare_sqlite(connection, clock))
        # SQLite makes a second writer sleep and try again; a lock hands over at once.
        self._writer_lock = threading.Lock() if self._on_sqlite else nullcontext()
        self.reader = Session(self._run_alone)
        self.writer = Session(self._write_alone)

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[Session]:
        """Every commit survives a crash of the process; on SQLite only a `durable` one waits for the disk."""
        with _translated_errors(), self._writer_lock, self.engine.connect() as connection:
            flush = durable and self._on_sqlite
            if flush:
                connection.exec_driver_sql("PRAGMA synchronous=FULL")
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if self._on_sqlite else "BEGIN")
                yield Session(lambda statement, parameters: _fetch(connection, statement, parameters))
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                with suppress(exc.SQLAlchemyError):  # a lost connection or a full disk has rolled back already
                    connection.exec_driver_sql("ROLLBACK")
                raise
            finally:
                if flush and not connection.invalidated:
                    connection.exec_driver_sql("PRAGMA synchronous=NORMAL")

    def _run_alone(self, statement: Executable, parameters: Parameters) -> Sequence[Any]:
        with _translated_errors(), self.engine.connect() as connection:
            return _fetch(connection, statement, parameters)

    def _write_alone(self, statement: Executable, parameters: Parameters) -> Sequence[Any]:
        with self._writer_lock:
            return self._run_alone(statement, parameters)

    def upgrade(self) -> None:
        from app.store import migrate

        with _translated_errors():
            migrate.upgrade(self.engine)

    def require_current_schema(self) -> None:
        from app.store import migrate

        with _translated_errors():
            migrate.require_current(self.engine)

    def close(self) -> None:
        self.engine.dispose()


def _fetch(connection: Connection, statement: Executable, parameters: Parameters) -> Sequence[Any]:
    result = connection.execute(statement, parameters)
    return result.all() if result.returns_rows else ()


def _prepare_sqlite(connection: Any, clock: Clock) -> None:
    connection.create_function("stoker_now", 0, clock)
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")
    connection.execute("PRAGMA case_sensitive_like=ON")  # as on PostgreSQL


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError as error:
        raise Duplicate(str(error.orig)) from error
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        raise Unavailable(f"The database is unavailable: {getattr(error, 'orig', error)}") from error
