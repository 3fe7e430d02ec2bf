"""Stored stacks and resources, as types and templates read them."""

import hmac
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from app.contract import (
    Action,
    ChildState,
    Claiming,
    ResourceFailed,
    SignalAddress,
    StackInfo,
    Status,
    UnknownAttribute,
)
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.model.resource_state import Applied, ResourceState
from app.engine.model.stack_ref import SignedReference, StackReference, parse_signed_url, signal_address
from app.engine.runtime.documents import ProjectDocuments
from app.engine.runtime.runtime import Runtime
from app.state.health import Health, Reading
from app.state.states import StackState
from app.store.db.connection import Session
from app.store.queries import resources, stacks
from app.store.schema.rows import ResourceRow, storable
from app.template.masking import derived_from, found_in, leaves
from app.template.values import Json


class Reader:
    """Reads for one step or request, and remembers the secrets of every resource whose values it handed out."""

    def __init__(self, runtime: Runtime, session: Session | None = None) -> None:
        self.runtime = runtime
        self.session = session or runtime.database.reader
        self.secrets: set[str] = set()

    def stack_ref(self, stack_id: str) -> StackReference:
        return self.runtime.stack_ref(self.session, stack_id)

    def compiled(self, definition_id: str, stack: StackReference) -> CompiledDefinition:
        return self.runtime.definitions.compiled(self.session, definition_id, stack)

    def resource(self, row: ResourceRow) -> "StoredResource":
        return StoredResource(self, self.stack_ref(row.stack_id), row)

    def documents(self, project: str) -> ProjectDocuments:
        return ProjectDocuments(self.session, self.runtime.keyring, project)

    def shown(self, stack_id: str, name: str) -> ResourceRow | None:
        return resources.shown(resources.named(self.session, stack_id, [name])).get(name)

    def find(self, project: str, reference: str) -> ResourceRow | None:
        if reference != storable(reference):
            return None
        if signed := parse_signed_url(reference):
            row = self.signed_for(signed)
            return row if row and self.stack_ref(row.stack_id).project == project else None
        return next(iter(resources.by_physical_id(self.session, project, reference)), None)

    def signed_for(self, signed: SignedReference) -> ResourceRow | None:
        """The signature is of the row's token, so it fits no other resource, not even a replacement."""
        if any(text != storable(text) for text in (signed.stack_id, signed.resource, signed.signature)):
            return None
        rows = resources.named(self.session, signed.stack_id, [signed.resource])
        for row in rows + resources.renamed(self.session, signed.stack_id):
            if hmac.compare_digest(self.signature(row).encode(), signed.signature.encode()):
                return row
        return None

    def signature(self, row: ResourceRow) -> str:
        """An adopter chooses the token, so the stack's id is signed too."""
        return self.runtime.keyring.sign(f"{row.stack_id}/{row.token}")


class StoredResource:
    """The contract's `Resource`."""

    def __init__(self, reader: Reader, stack_ref: StackReference, row: ResourceRow) -> None:
        self.reader, self.stack_ref, self.row = reader, stack_ref, row
        self.resource_type = reader.runtime.catalog.implementing(row.implementation)
        self.name, self.type_name, self.implementation = row.name, row.type, row.implementation
        self.stack: StackInfo = stack_ref
        self.token, self.physical_id = row.token, row.physical_id
        self.action, self.status = Action(row.action), Status(row.status)

    @cached_property
    def applied(self) -> Applied:
        return Applied.decrypt(self.reader.runtime.keyring, self.row.applied)

    @cached_property
    def state(self) -> ResourceState:
        return ResourceState.decrypt(self.reader.runtime.keyring, self.row.state)

    @property
    def physical_name(self) -> str:
        return self.state.physical_name or f"{self.stack.name}-{self.name}-{self.token.replace('-', '')[:12]}"

    @property
    def properties(self) -> Mapping[str, Json]:
        return self.applied.properties

    @property
    def metadata(self) -> Mapping[str, Json]:
        return self.applied.metadata

    @property
    def update_policy(self) -> Mapping[str, Json]:
        return self.applied.update_policy

    @property
    def deletion_policy(self) -> str:
        return self.applied.deletion_policy

    @property
    def is_retained(self) -> bool:
        borrowed = self.applied.external_id is not None or self.row.borrowed_by is not None
        return borrowed or self.applied.deletion_policy == "Retain"

    @property
    def is_protected(self) -> bool:
        return self.row.protected and not self.is_known_gone

    @property
    def is_drained(self) -> bool:
        return self.state.drained_at is not None

    @cached_property
    def claims(self) -> Collection[str]:
        is_own = self.row.applied is not None and self.applied.external_id is None
        return self.resource_type.claims(self) if is_own and isinstance(self.resource_type, Claiming) else ()

    @property
    def holds_data(self) -> bool:
        return self.row.applied is not None and self.physical_id is not None and self.resource_type.holds_data(self)

    @property
    def was_built(self) -> bool:
        """Whether its create has ever finished."""
        if self.row.applied is None or (self.action, self.status) == (Action.CREATE, Status.IN_PROGRESS):
            return False
        return not self.state.unfinished or self.applied.attempt is not None

    @property
    def reading(self) -> Reading | None:
        return self.row.reading

    @property
    def is_known_gone(self) -> bool:
        return self.reading is not None and self.reading.health is Health.GONE

    @property
    def is_marked(self) -> bool:
        """As unhealthy, by a person. The marks that an earlier release's probes left have a reading beside them."""
        return self.state.marked and self.row.reading is None

    @property
    def template_file(self) -> str | None:
        return self.applied.template_file

    @property
    def attributes(self) -> dict[str, Json]:
        return self.state.attributes

    @property
    def data(self) -> dict[str, Json]:
        return self.state.data

    @cached_property
    def child(self) -> "StoredChild":
        return StoredChild(self.reader, self.row.child_stack_id)

    @property
    def signal_address(self) -> SignalAddress:
        signature = self.reader.signature(self.row)
        if signature not in self.state.secrets:
            self.state.secrets.append(signature)
        self.reader.secrets.add(signature)
        return signal_address(self.reader.runtime.settings.public_url, self.stack_ref, self.name, signature)

    @property
    def documents(self) -> ProjectDocuments:
        return self.reader.documents(self.stack.project)

    def find(self, reference: str) -> "StoredResource | None":
        row = self.reader.find(self.stack.project, reference)
        return self.reader.resource(row) if row else None

    @property
    def is_broken(self) -> bool:
        return self.row.applied is None or self.state.unfinished or self.action is Action.DELETE

    @property
    def was_given_secrets(self) -> bool:
        return bool(self.applied.secrets or set(self.state.secrets) - {self.reader.signature(self.row)})

    def is_secret(self, value: Json, /) -> bool:
        return bool(found_in(value, self.applied.all_secrets))

    def secrets(self) -> set[str]:
        made: list[Json] = []
        if self.row.applied is not None or self.state.attributes:
            with suppress(UnknownAttribute, ResourceFailed):
                made += self.resource_type.secret_attributes(self)
                made += self._reshaped_secrets()
        return {*self.applied.all_secrets, *self.state.secrets, *leaves(made)}

    def _reshaped_secrets(self) -> Iterable[str]:
        if not (self.resource_type.reshapes_properties and self.applied.secrets):
            return ()
        values, given = self.resource_type.all_attributes(self).values(), set(self.applied.secrets)
        return [secret for value in values for secret in derived_from(value, given)]

    def reference(self) -> Json:
        if self.row.applied is None:
            return None
        self.reader.secrets |= self.secrets()
        return self.applied.external_id or self.resource_type.reference(self)

    def attribute(self, name: str, path: Sequence[str | int] = ()) -> Json:
        if self.row.applied is None:
            return None
        self.reader.secrets |= self.secrets()
        try:
            return self.resource_type.attribute(self, name, path)
        except UnknownAttribute as error:
            if self.status is not Status.COMPLETE:  # it may just not be there yet
                return None
            raise UnknownAttribute(
                str(error) or f"The Referenced Attribute ({self.name} {name}) is incorrect."
            ) from None

    def all_attributes(self) -> Json:
        if self.row.applied is None:
            return None
        self.reader.secrets |= self.secrets()
        return self.resource_type.all_attributes(self)


class StoredChild:
    """The contract's `ChildView`."""

    def __init__(self, reader: Reader, stack_id: str | None) -> None:
        self.reader, self.stack_id = reader, stack_id
        self._resources: dict[str, StoredResource] | None = None

    def state(self) -> ChildState | None:
        if self.stack_id is None or (row := stacks.get(self.reader.session, self.stack_id)) is None:
            return None
        cause = row.failure
        failure = ResourceFailed(cause.message, kind=cause.kind, path=cause.path) if cause else None
        idle = row.state is StackState.BETWEEN_BATCHES
        return ChildState(row.id, StackReference.of(row).arn, Action(row.action), Status(row.status), failure, idle)

    def resources(self) -> Mapping[str, StoredResource]:
        if self._resources is None:
            rows = resources.of_stack(self.reader.session, self.stack_id) if self.stack_id else []
            self._resources = {row.name: self.reader.resource(row) for row in rows if row.current}
        return self._resources

    def resource(self, name: str) -> StoredResource | None:
        row = self.reader.shown(self.stack_id, name) if self.stack_id and name == storable(name) else None
        return self.reader.resource(row) if row and row.current else None
