"""Queries on definitions."""

from sqlalchemy import bindparam, select, text

from app.store.database import Session
from app.store.tables import definitions

_GET = select(definitions.c.body).where(definitions.c.id == bindparam("id"))
# Both databases spell it this way. Touching `used_at` would make trees that share a definition wait for each other.
_PUT = text(
    "INSERT INTO definitions (id, bundle_id, body, used_at) VALUES (:id, :bundle_id, :body, :used_at) "
    "ON CONFLICT (id) DO NOTHING"
)


def get(session: Session, definition_id: str) -> bytes:
    return bytes(session.run(_GET, {"id": definition_id})[0].body)


def put(session: Session, definition_id: str, bundle_id: str | None, body: bytes, now: float) -> None:
    session.run(_PUT, {"id": definition_id, "bundle_id": bundle_id, "body": body, "used_at": now})
