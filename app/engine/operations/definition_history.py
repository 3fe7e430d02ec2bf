"""Keeping the definitions that a root stack had, so that people can see what each operation changed."""

from dataclasses import dataclass

from app.engine.runtime.documents import write
from app.engine.runtime.runtime import Transaction
from app.state.documents import DEFINITION_CHANGE
from app.state.record import Record
from app.store.queries import documents, pruning
from app.store.schema.rows import StackRow

MOST_KEPT = 20


@dataclass(frozen=True)
class DefinitionChange(Record):
    """What it changed to is the next one's `previous`, or else the stack's definition."""

    operation: int  # the number of the event that began it
    action: str
    previous: str


def record(tx: Transaction, root: StackRow, previous: str) -> None:
    """Call it right after the operation's first event."""
    for old in documents.find(tx.session, root.project, DEFINITION_CHANGE, root.id)[: 1 - MOST_KEPT]:
        documents.remove(tx.session, DEFINITION_CHANGE, old.id)
    change = DefinitionChange(tx.latest_event_number(root.id), root.action, previous)
    document_id = f"{root.id}/{change.operation:020}"  # those of one instant are in the order of their ids
    write(tx, root.project, DEFINITION_CHANGE, document_id, change.to_json(), root.id)
    pruning.pin(tx.session, DEFINITION_CHANGE, document_id, previous)
