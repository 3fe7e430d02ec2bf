"""A resource while a handler runs. Nothing that the handler does here is stored before the step commits."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from app.contract import Action, NestedStack, Resource, ResourceFailed, Standing, Unreadable
from app.contract.remote import ParentStack, Region
from app.engine.decide import claims
from app.engine.model.resource_state import ResourceState
from app.engine.model.stack_ref import StackReference
from app.engine.model.steps import apply_options
from app.engine.operations import lifecycle
from app.engine.read.stored import Reader, StoredResource
from app.engine.runtime import outbound_http
from app.engine.runtime.documents import ProjectDocuments
from app.engine.runtime.runtime import Transaction
from app.engine.steps import effects, remote_context
from app.engine.steps.effects import PutDocument, RemoveDocument, StartPush, StartReconciling, StartRefreshes
from app.engine.steps.nested import ChildControl
from app.engine.steps.step_resource import StepResource
from app.state.documents import CREDENTIALS
from app.state.states import Purpose
from app.store.queries import documents, resources, steps
from app.store.schema.rows import ResourceRow, StepRow, storable
from app.template.echoes import without_echoes
from app.template.masking import leaves, mask_text
from app.template.values import Json

_LONGEST_QUOTABLE = 255  # a name or a path


class StepContext(StepResource):
    """The contract's `Context`."""

    def __init__(
        self,
        reader: Reader,
        row: ResourceRow,
        now: float,
        step: StepRow | None = None,
        *,
        stack_ref: StackReference | None = None,
    ) -> None:
        super().__init__(reader, stack_ref or reader.stack_ref(row.stack_id), row, step)
        self.now, self.random = now, reader.runtime.random
        self.started_at = step.started_at if step and step.started_at is not None else now
        self.notes: list[str] = []
        self.displaced: list[ResourceRow] = []
        self.watching = step.watching if step else None
        self.operation_failed = step is not None and step.operation_failed
        self.taken_over = step is not None and step.takeovers > 0
        self.undoing = apply_options(step).undoing
        self.spares_data, self.repairing = self.purpose is not None, self.purpose is Purpose.REPAIR
        self.scheduled_at = row.scheduled_at

    @cached_property
    def child(self) -> ChildControl:
        return ChildControl(self)

    @cached_property
    def credentials(self) -> Json:
        found = self.documents.get(CREDENTIALS, self.stack.root_id)
        return found.body if found else None

    @cached_property
    def parent_stack(self) -> ParentStack:
        secrets = set(self.applied.secrets)
        return remote_context.parent_stack(
            self.reader, self.stack_ref, self.compiled, self.name, self.type_name, secrets
        )

    @cached_property
    def has_become_external(self) -> bool:
        """It is being cleaned up, and its tree now names the same thing by `external_id`."""
        if self.row.current or self.physical_id is None or not self.resource_type.acts_outside:
            return False
        rows = resources.holding(self.reader.session, self.implementation, self.physical_id)
        others = (self.reader.resource(row) for row in rows if row.current)
        return any(one.applied.external_id is not None and one.stack.root_id == self.stack.root_id for one in others)

    def region(self, name: str | None) -> Region:
        runtime = self.reader.runtime
        principal = remote_context.principal(self.reader, self.stack_ref, self.credentials)
        return runtime.regions.open(name or runtime.settings.region, principal)

    def other_generations(self) -> Sequence[Resource]:
        rows = resources.named(self.reader.session, self.stack.id, [self.name])
        return [self.reader.resource(row) for row in rows if row.id != self.row.id and row.applied is not None]

    def rivals(self, wanted: Collection[str], /) -> Sequence[Resource]:
        return [one for one in claims.holders(self.reader, self.stack.root_id, wanted) if one.row.id != self.row.id]

    def rivals_elsewhere(self, claim: str, /) -> Sequence[Resource]:
        return claims.holders_elsewhere(self.reader, self.stack.root_id, claim)

    def standing(self, other: Resource) -> Standing:
        def will_change(group: ResourceRow, step: StepRow, member: str) -> bool:
            ctx = StepContext(self.reader, group, self.now, step)
            return isinstance(ctx.resource_type, NestedStack) and ctx.resource_type.will_change(ctx, member)

        found = claims.standing(self.reader, _stored(other).row, will_change)
        replaced = (other.stack.id, other.name) == (self.stack.id, self.name)
        return Standing.STAYING if found is Standing.LEAVING and other.is_retained and not replaced else found

    def displace(self, other: Resource) -> None:
        self.displaced.append(_stored(other).row)

    def refresh(self, physical_ids: Collection[str], /) -> None:
        if physical_ids:
            self.effects.append(StartRefreshes(physical_ids))

    def metadata_changed(self, physical_id: str, /) -> None:
        self.effects.append(StartPush(physical_id))

    def derive_secret(self, label: str, /) -> str:
        return self.reader.runtime.keyring.sign(f"secret/{self.stack.project}/{label}")

    def current_time(self) -> float:
        return self.reader.session.now()

    def check_lease(self) -> None:
        if self.step is not None:
            self.reader.runtime.leases.check(self.step)

    def note(self, text: str) -> None:
        self.notes.append(self.masked(text))

    @property
    def documents(self) -> "_PendingDocuments":
        return _PendingDocuments(self)

    def watch(self, other: Resource) -> None:
        self.watching = _stored(other).row.id

    def is_there(self, other: Resource) -> bool:
        ctx = StepContext(self.reader, _stored(other).row, self.now)
        return ctx.resource_type.exists(ctx)

    def share_secrets_of(self, other: Resource) -> None:
        if isinstance(other, StoredResource):
            self.state.secrets = sorted(other.secrets().union(self.state.secrets))

    def fetch(self, url: str) -> bytes:
        try:
            return outbound_http.get(url, self.reader.runtime.settings)
        except outbound_http.FetchError as error:
            raise Unreadable(str(error)) from None

    def require_fetchable(self, url: str) -> None:
        try:
            outbound_http.permitted(url, self.reader.runtime.settings.fetch_allow)
        except outbound_http.FetchError as error:
            raise ResourceFailed(f"It cannot use its URL: {error}.", kind="ValueError") from None

    @contextmanager
    def editing(self, other: Resource) -> Iterator["StepContext | None"]:
        self.check_lease()
        with self.reader.runtime.transaction(other.stack.root_id) as tx:
            going = any(
                tx.stack(stack_id).action == Action.DELETE for stack_id in {other.stack.id, other.stack.root_id}
            )
            ctx = None if going else StepContext.afresh(tx, _stored(other).row)
            yield ctx
            if ctx:
                ctx.save(tx)

    @staticmethod
    def afresh(tx: Transaction, row: ResourceRow) -> "StepContext | None":
        latest = resources.get(tx.session, row.id)
        return StepContext(Reader(tx.runtime, tx.session), latest, tx.now) if latest else None

    def save(self, tx: Transaction) -> None:
        """Store what was done to it outside a step, and wake its steps."""
        changed = self.changed_row()
        if changed != self.row or self.effects:
            tx.due += steps.wake_resource(tx.session, changed.stack_id, changed.name, changed.id)
        self.take_effect(tx, resources.save(tx.session, self.row, changed))

    def reconcile(self) -> None:
        self.effects.append(StartReconciling())

    def masked(self, text: str) -> str:
        secrets = self.secrets() | self.reader.secrets | set(self.before_update.secrets)
        text = mask_text(text, secrets)
        # A provider may repeat what it was sent, in any form.
        if self.resource_type.acts_outside and not self.resource_type.is_stack:
            given = {} if self.resource_type.quotes_logs else dict(self.properties)
            sent = (one for one in leaves(given) if len(one) > _LONGEST_QUOTABLE)
            text = without_echoes(text, {"secrets": [*secrets, *sent]})
        return storable(text)

    @cached_property
    def _state_as_read(self) -> ResourceState:
        return ResourceState.decrypt(self.reader.runtime.keyring, self.row.state)

    def changed_row(self, latest: ResourceRow | None = None) -> ResourceRow:
        """The row with what the handler changed. `latest` is given if something else wrote to it meanwhile."""
        keyring = self.reader.runtime.keyring
        read = self._state_as_read
        state = self.state.rebased(read, ResourceState.decrypt(keyring, latest.state)) if latest else self.state
        unchanged = latest is None and state == read
        return self.row._replace(
            physical_id=self.physical_id and storable(self.physical_id),
            child_stack_id=self.child.stack_id,
            scheduled_at=self.scheduled_at,
            state=self.row.state if unchanged else state.encrypt(keyring),
        )

    def forget_child_work(self) -> None:
        """The handler raised, so what it asked of its nested stack does not happen. What it changed is still read."""
        self.effects = [replace(one, awaited=False) for one in self.effects if isinstance(one, StartRefreshes)]
        if self.child.stack_id != self.row.child_stack_id:
            self.child.stack_id, self.physical_id = self.row.child_stack_id, self.row.physical_id

    def forget_state(self) -> None:
        self.forget_child_work()
        self.state = ResourceState.decrypt(self.reader.runtime.keyring, self.row.state)

    def take_effect(self, tx: Transaction, row: ResourceRow) -> None:
        self.row = row
        for text in self.notes:
            tx.resource_event(self.stack_ref, row, text)
        for other in self.displaced:
            lifecycle.flag_displaced(tx, other)
        for effect in self.effects:
            effects.apply(tx, self, self.step, effect)


def _stored(resource: Resource) -> StoredResource:
    if not isinstance(resource, StoredResource):
        raise TypeError("this takes a resource that the context returned")
    return resource


class _PendingDocuments(ProjectDocuments):
    """The contract's `Documents`."""

    def __init__(self, owner: StepContext) -> None:
        super().__init__(owner.reader.session, owner.reader.runtime.keyring, owner.stack.project)
        self._owner = owner

    def new_id(self) -> str:
        return self._owner.reader.runtime.new_id()

    def put(self, kind: str, document_id: str, body: Json, key: str | None = None) -> None:
        self._if_ours(PutDocument(kind, document_id, body, key))

    def remove(self, kind: str, document_id: str) -> None:
        self._if_ours(RemoveDocument(kind, document_id))

    def _if_ours(self, effect: PutDocument | RemoveDocument) -> None:
        """An id can come from a template, and must not reach into another project."""
        existing = documents.get(self._session, effect.kind, storable(effect.id))
        if existing is None or existing.project == self._project:
            self._owner.effects.append(effect)
