"""The connections that a process keeps to SQLite. Taking one from the pool costs more than a statement does."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from weakref import WeakSet

from sqlalchemy import Connection, Engine


class SingleWriter:
    """A lock hands over at once, where SQLite makes a second writer sleep and try again.

    Writers also share a connection, because a write on one empties the page cache of every other.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._connection: Connection | None = None

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        with self._lock:
            if self._connection is None:
                self._connection = self._engine.connect()
            try:
                yield self._connection
            finally:
                self._connection.rollback()  # ends only SQLAlchemy's own note of a transaction

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None


class ThreadReaders:
    """A connection for each thread that reads. It goes back to the pool when its thread has ended."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._local = threading.local()
        self._all: WeakSet[Connection] = WeakSet()

    def connect(self) -> AbstractContextManager[Connection]:
        connection: Connection | None = getattr(self._local, "connection", None)
        if connection is None or connection.closed or connection.invalidated:
            connection = self._local.connection = self._engine.connect()
            self._all.add(connection)
        return nullcontext(connection)

    def close(self) -> None:
        for connection in list(self._all):
            connection.close()
