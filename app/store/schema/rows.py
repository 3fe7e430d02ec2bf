"""Rows as the rest of the program sees them. `tables` explains the columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Column, Table

from app.state.health import Reading
from app.state.payloads import Payload, ResourcePayload, Task
from app.state.states import Failure, Role, StackState, Status, StepState

T = TypeVar("T")
P = TypeVar("P", bound=Payload)
_MOST_PARAMETERS = 10_000  # SQLite allows 32,766 in a statement and PostgreSQL 65,535


class StackRow(NamedTuple):
    id: str
    root_id: str
    parent_id: str | None
    parent_resource: str | None
    depth: int
    project: str
    name: str
    owner: str
    is_group: bool
    action: str
    status: str
    reason: str
    failure: Failure | None
    phase: str | None
    definition_id: str
    completed_definition_id: str | None
    description: str | None
    tags: str
    rollback: bool
    rolling_back: bool
    protected: bool
    timeout_mins: int | None
    deadline: float | None
    credited_until: float | None
    busy_since: float | None
    created_at: float
    updated_at: float | None
    deleted_at: float | None

    @property
    def state(self) -> StackState:
        return StackState(self.phase if self.status == Status.IN_PROGRESS and self.phase else self.status)


class ResourceRow(NamedTuple):
    id: int
    stack_id: str
    name: str
    type: str
    implementation: str
    token: str
    definition_id: str
    created_at: float
    updated_at: float
    role: str = Role.CURRENT
    action: str = "INIT"
    status: str = "COMPLETE"
    reason: str = ""
    physical_id: str | None = None
    child_stack_id: str | None = None
    revision: str | None = None
    requires: Sequence[int] = ()
    applied: bytes | None = None
    state: bytes | None = None
    needs_repair: bool = False
    outcome_unknown: bool = False
    rolled_in: bool = False
    borrowed_by: str | None = None
    former_name: str | None = None
    scheduled_at: float | None = None
    reading: Reading | None = None
    protected: bool = False
    refresh_error: str | None = None

    @property
    def current(self) -> bool:
        return self.role == Role.CURRENT


class StepRow(NamedTuple):
    payload: Payload
    task: str
    label: str
    root_id: str
    stack_id: str
    id: int = 0
    name: str | None = None
    resource_id: int | None = None
    definition_id: str | None = None
    attached: bool = False
    node: int | None = None
    waiting: int = 0
    unblocks: Sequence[int] = ()
    claim: int = 0
    takeovers: int = 0
    wakes: int = 0
    action: str | None = None
    started_at: float | None = None
    yields: bool = False
    operation_failed: bool = False
    polls: int = 0
    encrypted_state: bytes | None = None
    deadline: float | None = None
    stop_reason: str | None = None
    hook: str | None = None
    watching: int | None = None
    held_since: float | None = None

    @property
    def state(self) -> StepState:
        """It has no column of its own, because a request may stop a step while its worker is writing the rest."""
        if isinstance(self.payload, ResourcePayload) and self.payload.finished:
            return StepState.AWAITING_HOOK
        if self.stop_reason is not None:
            return StepState.STOPPING
        if self.task == Task.CHECK:
            return StepState.POLLING
        return StepState.PENDING if self.action is None else StepState.ACTING

    def payload_as(self, expected: type[P]) -> P:
        if not isinstance(self.payload, expected):
            raise TypeError(f"{self.label} is not a step of type {expected.__name__}")
        return self.payload

    def with_payload(self, **changes: Any) -> "StepRow":
        unchanged = changes.items() <= vars(self.payload).items()  # as after most polls
        return self if unchanged else self._replace(payload=replace(self.payload, **changes))


class EventRow(NamedTuple):
    root_id: str
    number: int
    stack_id: str
    depth: int
    name: str
    type: str
    physical_id: str | None
    action: str
    status: str
    reason: str
    applied: bytes | None
    at: float


def columns(table: Table, fields: Sequence[str]) -> list[Column[Any]]:
    return [table.c[field] for field in fields]


def chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), _MOST_PARAMETERS):
        yield items[start : start + _MOST_PARAMETERS]


def storable(text: str) -> str:
    """PostgreSQL's text holds neither NUL nor half a surrogate pair."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
