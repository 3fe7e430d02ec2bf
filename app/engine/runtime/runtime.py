"""What all parts of the engine share, and the transaction in which a stack's state changes."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from random import Random, SystemRandom
from uuid import UUID

from cachetools import LRUCache, cached

from app.contract.catalog import Catalog
from app.contract.cloud import Cloud
from app.contract.remote import Regions
from app.engine.definitions.cache import DefinitionCache, EncryptedDefinition
from app.engine.model.settings import EngineSettings
from app.engine.model.stack_ref import StackReference
from app.engine.runtime.fairness import Fairness
from app.engine.runtime.leases import Leases, uptime
from app.engine.runtime.observer import Observer
from app.engine.runtime.publisher import Message, Publisher
from app.state.payloads import Task
from app.store.db.connection import Database, Session
from app.store.keyring import Keyring
from app.store.queries import definitions, events, stacks
from app.store.queries.steps import Due
from app.store.schema.rows import EventRow, ResourceRow, StackRow, storable
from app.template import budget

log = logging.getLogger("stoker.engine")
STACK_TYPE = "OS::Heat::Stack"
_EVENTS_PER_TICK = 1 << 20
_SHORTEST_SILENCE = 3.0  # a large stack's planning pauses between statements


def _read_stack_ref(session: Session, stack_id: str) -> StackReference:
    if (row := stacks.get(session, stack_id)) is None:
        raise LookupError(f"stack {stack_id} is not in the database")
    return StackReference.of(row)


@dataclass
class Runtime:
    database: Database
    keyring: Keyring
    catalog: Catalog
    publisher: Publisher
    settings: EngineSettings = field(default_factory=EngineSettings)
    random: Random = field(default_factory=SystemRandom)
    cloud: Cloud = field(default_factory=Cloud)
    observer: Observer = field(default_factory=Observer)
    regions: Regions = field(default_factory=Regions)
    clock: Callable[[], float] = uptime  # the process's own, for its leases

    def __post_init__(self) -> None:
        self.definitions = DefinitionCache(self.keyring, self.catalog, self.settings.region)
        self.frozen_after = max(self.settings.lease_seconds, _SHORTEST_SILENCE)
        # Later than the sweep, which must still find a frozen process holding its lock.
        self.database.end_idle_transactions_after(2 * self.frozen_after)
        self.leases = Leases(self.database, self.settings.lease_seconds, self.clock)
        self._fairness = Fairness()
        self.stack_ref = cached(LRUCache(10_000), key=lambda _, stack_id: stack_id, lock=threading.Lock())(
            _read_stack_ref
        )

    def new_budget(self) -> AbstractContextManager[None]:
        return budget.limited(self.settings.budget_mib, self.settings.budget_seconds)

    def new_id(self) -> str:
        return str(UUID(int=self.random.getrandbits(128), version=4))

    @contextmanager
    def transaction(
        self, *root_ids: str, new_root: StackRow | None = None, durable: bool = False
    ) -> Iterator["Transaction"]:
        """Lock these trees, in one order everywhere. Steps are published only after the commit."""
        with self.database.transaction(durable=durable) as session:
            if new_root is not None:
                stacks.add(session, new_root)
            tx = Transaction(self, session)
            for root_id in sorted(set(root_ids)):
                tx.lock(root_id)
            yield tx
            events.add(session, tx.events)
        self.publish(tx.due)
        for stack in tx.transitions:
            self.observer.operation_changed(stack)

    def publish(self, due: Sequence[Due]) -> None:
        if not due:
            return
        latest = {step.id: step for step in due}.values()
        try:
            self.publisher.publish(
                [
                    Message(
                        Task(step.task),
                        step.id,
                        step.label,
                        step.delay,
                        self._fairness.is_bulk(step.root_id),
                        step.root_id,
                    )
                    for step in latest
                ]
            )
        except Exception as error:
            log.warning("Could not publish %d steps; the sweep will: %s", len(latest), error)


class Transaction:
    def __init__(self, runtime: Runtime, session: Session) -> None:
        self.runtime, self.session = runtime, session
        self.now = 0.0
        self.events: list[EventRow] = []
        self.due: list[Due] = []
        self.transitions: list[StackRow] = []
        self._first_numbers: dict[str, int] = {}

    def lock(self, root_id: str) -> None:
        ticks, self.now = stacks.lock_root(self.session, root_id)
        self._first_numbers[root_id] = ticks * _EVENTS_PER_TICK

    def stack(self, stack_id: str) -> StackRow:
        row = stacks.get(self.session, stack_id)
        if row is None:
            raise LookupError(f"stack {stack_id} is not in the database")
        return row

    def store(self, *encrypted_definitions: EncryptedDefinition) -> None:
        # Sorted, because inserting an id waits for another tree that is inserting it too.
        for encrypted in sorted(
            {encrypted.id: encrypted for encrypted in encrypted_definitions}.values(),
            key=lambda encrypted: encrypted.id,
        ):
            definitions.put(self.session, encrypted.id, encrypted.bundle_id, encrypted.ciphertext, self.now)

    def stack_event(self, stack: StackRow, reason: str | None = None) -> None:
        if reason is None:  # with one, it is only a remark
            self.transitions.append(stack)
        text = stack.reason if reason is None else reason
        self._event(stack, stack.name, STACK_TYPE, stack.id, stack.action, stack.status, text, None)

    def latest_event_number(self, root_id: str) -> int:
        return self._first_numbers[root_id] + len(self.events) - 1

    def resource_event(self, stack: StackReference, row: ResourceRow, reason: str | None = None) -> None:
        text = row.reason if reason is None else reason
        self._event(stack, row.name, row.type, row.physical_id, row.action, row.status, text, row.applied)

    def _event(
        self,
        stack: StackRow | StackReference,
        name: str,
        type_name: str,
        physical_id: str | None,
        action: str,
        status: str,
        reason: str,
        applied: bytes | None,
    ) -> None:
        number = self._first_numbers[stack.root_id] + len(self.events)
        place = (stack.root_id, number, stack.id, stack.depth)
        self.events.append(
            EventRow(*place, name, type_name, physical_id, action, status, storable(reason), applied, self.now)
        )
