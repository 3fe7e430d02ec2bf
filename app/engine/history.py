"""What may be shown of an event, to a client or to a sink."""

from uuid import UUID

from app.engine.applied import Applied
from app.planning.secrets import mask
from app.store.rows import EventRow
from app.store.vault import Vault
from app.template.values import Json

NUMBER_BITS = 64


def id_prefix(root_id: str) -> int:
    return UUID(root_id).int >> NUMBER_BITS


def event_id(row: EventRow) -> str:
    """Half of its root stack's id, and its number: so an id leads to its row with no index."""
    return str(UUID(int=id_prefix(row.root_id) << NUMBER_BITS | row.number))


def masked_properties(vault: Vault, row: EventRow) -> dict[str, Json]:
    """Those that its resource had or was being given."""
    applied = Applied.open(vault, row.applied)
    shown = applied.attempt or applied
    secrets = {*applied.secrets, *shown.secrets}
    return {key: mask(value, secrets) for key, value in shown.properties.items()}
