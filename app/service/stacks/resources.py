"""Reading a stack's resources."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from app.contract import Action, ResourceFailed, Status, UnknownAttribute
from app.engine.model.stack_ref import StackReference
from app.engine.read.stored import Reader, StoredResource
from app.engine.runtime.runtime import Runtime
from app.service import redaction
from app.service.errors import NotFound
from app.store.queries import listings, resources, stacks
from app.store.queries.listings import Filters, StackName
from app.store.schema.rows import ResourceRow, StackRow
from app.template.diagnostics import TemplateError
from app.template.values import Json

_UNREADABLE = (UnknownAttribute, ResourceFailed, TemplateError)
_CREATED = (Action.CREATE, Status.COMPLETE)


@dataclass(frozen=True)
class Listed:
    row: ResourceRow
    stack: StackName
    nested: StackName | None
    required_by: Sequence[str]
    attributes: Mapping[str, Json] | None = None
    description: str | None = None

    @property
    def action(self) -> str:
        """To Heat's clients, a member that a rolling update brought in was updated."""
        row = self.row
        return Action.UPDATE if row.rolled_in and (row.action, row.status) == _CREATED else row.action


def find(runtime: Runtime, stack: StackRow, name: str, *, or_physical_id: bool = False) -> ResourceRow:
    reader = Reader(runtime)
    row = reader.shown(stack.id, name)
    if row is None and or_physical_id:
        candidates = resources.by_physical_id(reader.session, stack.project, name)
        row = next((one for one in candidates if one.stack_id == stack.id and one.current), None)
    if row is None:
        raise NotFound(f"The Resource ({name}) could not be found in Stack {stack.name}.", "ResourceNotFound")
    return row


def list_resources(
    runtime: Runtime, stack: StackRow, filters: Filters, depth: int = 0, *, detail: bool = False, redacted: bool = False
) -> list[Listed]:
    """Each stack's resources, followed by those of its nested stacks."""
    reader, levels = Reader(runtime), min(depth, runtime.settings.max_depth)
    by_stack: dict[str, list[ResourceRow]] = defaultdict(list)
    for row in listings.resources_below(reader.session, stack, levels, encrypted=detail or redacted):
        by_stack[row.stack_id].append(row)
    names = listings.live_stacks_below(reader.session, stack, levels + 1)
    found: list[Listed] = []
    pending = [names[stack.id]]
    while pending:
        owner = pending.pop()
        rows = by_stack.pop(owner.id, [])
        dependents = _dependents(reader, rows, stack if owner.id == stack.id else None)
        own = [
            Listed(row, owner, names.get(row.child_stack_id or ""), dependents.get(row.name, ()))
            for row in resources.shown(rows).values()
        ]
        found += own
        pending += (listed.nested for listed in reversed(own) if listed.nested)
    # A filter sees no more than its caller does, or it would confirm a guess at a masked id.
    by_masked_id = redacted and "physical_id" in filters
    wanted = [listed for listed in found if _matches(_redacted(reader, listed) if by_masked_id else listed, filters)]
    return [_presented(runtime, listed, detail, redacted) for listed in wanted]


def show(
    runtime: Runtime, stack: StackRow, name: str, with_attributes: Iterable[str] = (), *, redacted: bool = False
) -> Listed:
    reader, row = Reader(runtime), find(runtime, stack, name)
    child = stacks.get(reader.session, row.child_stack_id) if row.child_stack_id else None
    nested = _name_of(child) if child and child.deleted_at is None else None
    dependents = _dependents(reader, listings.resources_below(reader.session, stack, 0, encrypted=False), stack)
    listed = Listed(row, _name_of(stack), nested, dependents.get(name, ()))
    return _presented(runtime, listed, True, redacted, with_attributes)


def metadata(runtime: Runtime, row: ResourceRow, *, redacted: bool = False) -> Mapping[str, Json]:
    resource = Reader(runtime).resource(row)
    shown = resource.resource_type.show_metadata(resource) if row.applied else {}
    return redaction.metadata(resource, shown) if redacted else shown


def _name_of(stack: StackRow) -> StackName:
    return StackName(stack.id, stack.name, stack.parent_resource)


def _dependents(reader: Reader, rows: Sequence[ResourceRow], stack: StackRow | None) -> dict[str, list[str]]:
    """A row that is not built yet has no edges. If `stack` is given, they are read from its definition."""
    names = {row.id: row.name for row in rows}
    unbuilt = stack and any(row.action == Action.INIT for row in rows)
    specs = reader.compiled(stack.definition_id, StackReference.of(stack)).resources if stack and unbuilt else {}
    dependents: dict[str, list[str]] = defaultdict(list)
    for row in resources.shown(rows).values():
        spec = specs.get(row.name) if row.action == Action.INIT else None
        for required in spec.requires if spec else {names[edge] for edge in row.requires if edge in names}:
            dependents[required].append(row.name)
    return dependents


def _matches(listed: Listed, filters: Filters) -> bool:
    if not filters:
        return True
    row = listed.row
    known = {
        "id": [str(row.id)],
        "name": [row.name],
        "type": [row.type, row.implementation],
        "action": [listed.action],
        "status": [row.status, f"{listed.action}_{row.status}"],
        "physical_id": [row.physical_id or ""],
    }
    return all(any(value in wanted for value in known[key]) for key, wanted in filters.items())


def _redacted(reader: Reader, listed: Listed) -> Listed:
    return replace(listed, row=redaction.resource_row(reader.resource(listed.row)))


def _presented(
    runtime: Runtime, listed: Listed, detail: bool, redacted: bool, with_attributes: Iterable[str] = ()
) -> Listed:
    reader = Reader(runtime)  # one for each resource, since it gathers the secrets of what it reads
    if detail:
        resource = reader.resource(listed.row)
        attributes = all_attributes(resource) | {name: _attribute(resource, name) for name in with_attributes}
        spec = reader.compiled(listed.row.definition_id, resource.stack_ref).spec(resource.name)
        shown = redaction.attributes(resource, attributes) if redacted else attributes
        listed = replace(listed, attributes=shown, description=spec.description if spec else None)
    return _redacted(reader, listed) if redacted else listed


def all_attributes(resource: StoredResource) -> dict[str, Json]:
    with suppress(*_UNREADABLE):
        if (values := resource.all_attributes()) is not None:
            return dict(values)
    return {name: _attribute(resource, name) for name in resource.resource_type.attributes if name != "show"}


def _attribute(resource: StoredResource, name: str) -> Json:
    """One that cannot be read is null, and spoils no other."""
    try:
        return resource.attribute(name)
    except _UNREADABLE:
        return None
