"""Records that belong to a project and have routes of their own, such as software configs. They are encrypted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from app.template.values import Json


@dataclass(frozen=True)
class Document:
    kind: str
    id: str
    key: str | None  # what it is looked up by, besides its id; not encrypted
    body: Json
    created_at: float
    updated_at: float | None


class DocumentsView(Protocol):
    def get(self, kind: str, document_id: str) -> Document | None: ...

    def find(self, kind: str, key: str) -> Sequence[Document]:
        """Oldest first."""


class Documents(DocumentsView, Protocol):
    """Writes take effect, and become readable, when the step commits. They are dropped if the handler raises."""

    def new_id(self) -> str: ...

    def put(self, kind: str, document_id: str, body: Json, key: str | None = None) -> None: ...

    def remove(self, kind: str, document_id: str) -> None: ...
