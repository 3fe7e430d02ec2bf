"""How a new connection is set up, on each database."""

import json
from collections.abc import Callable
from typing import Any

Clock = Callable[[], float]

OLDEST_SQLITE = (3, 35)  # for RETURNING
_raw_decode = json.JSONDecoder().raw_decode


def parse_json(text: str) -> Any:
    """For what Stoker wrote itself. `json.loads` spends most of its time looking for white space around it."""
    return _raw_decode(text)[0]


SQLITE_OPTIONS: dict[str, Any] = {
    "connect_args": {"timeout": 30, "check_same_thread": False},
    "json_deserializer": parse_json,
}
# A server that has vanished from the network is given up in about half a minute, and not after TCP's two hours.
POSTGRESQL_OPTIONS: dict[str, Any] = {
    "connect_args": {"connect_timeout": 5, "keepalives_idle": 15, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
}


def prepare_sqlite(connection: Any, clock: Clock) -> None:
    connection.create_function("stoker_now", 0, clock)
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")
    connection.execute("PRAGMA wal_autocheckpoint=4000")  # pages. Every writer waits for a checkpoint's two flushes
    connection.execute("PRAGMA case_sensitive_like=ON")  # as on PostgreSQL


def prepare_postgresql(connection: Any, name: str) -> None:
    """Session state halves what a step costs the server. Behind a pooler it would pass to strangers, so none is set."""
    if _is_pooled(connection):
        connection.prepare_threshold = None
        return
    connection.execute(f"SET application_name = '{name}'")
    # For single statements, such as a claim. What is lost with the server is done again, like any step cut short.
    connection.execute("SET synchronous_commit = off")
    # The queue is empty whenever it is analysed. A plan made for that, and kept, would scan it once it is full.
    connection.execute("SET enable_seqscan = off; SET jit = off")


def _is_pooled(connection: Any) -> bool:
    """At login a server gives its pid, for cancelling. A pooler has no one server to name, and makes a number up."""
    return bool(connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid)
