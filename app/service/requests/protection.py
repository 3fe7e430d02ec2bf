"""Refusing a request that would destroy a protected stack, a protected resource, or a protected stack's data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from app.contract import Adoption, InvalidSignal
from app.engine.analysis.plan import preview_update
from app.engine.analysis.planned_change import PlannedChange, by_path
from app.engine.analysis.validation import ValidatedStack, validate_tree
from app.engine.decide.protection import protected_paths
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.features import adopt
from app.engine.model.stack_ref import StackReference
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction
from app.engine.steps.context import StepContext
from app.resources.groups.commands import members_meant
from app.resources.groups.group import Group
from app.service.errors import BadRequest, Conflict
from app.store.db.connection import Session
from app.store.queries import resources, stacks
from app.store.schema.rows import ResourceRow, StackRow, storable
from app.template.values import Json

RESOURCE_PROTECTED, DATA_PROTECTED = "ResourceProtected", "DataProtected"
_MOST_NAMED = 100
_LIFT = "Change the policy in an update of its own first"


def is_protected(session: Session, stack: StackRow) -> bool:
    root = stack if stack.parent_id is None else stacks.get(session, stack.root_id)
    return root is not None and bool(root.protected)


def refuse_if_protected(tx: Transaction, stack: StackRow) -> None:
    if (root := tx.stack(stack.root_id)).protected:
        message = f"Stack {root.name} is protected from deletion. `stoker stack unprotect` lifts that."
        raise Conflict(message, "StackProtected")


def refuse_delete(tx: Transaction, stack: StackRow, retain: Sequence[str]) -> None:
    reader, inner = Reader(tx.runtime, tx.session), stack
    while inner.parent_id is not None:  # a nested stack can be deleted by its own id
        for owner in resources.named(tx.session, inner.parent_id, [inner.parent_resource or ""]):
            if owner.child_stack_id == inner.id and owner.protected:
                raise _protected(f"Deleting stack {stack.name} would delete all or part of", [owner.name], _LIFT)
        inner = tx.stack(inner.parent_id)
    if paths := protected_paths(reader, stack, retain):
        raise _protected(f"Deleting stack {stack.name} would delete", paths, f"{_LIFT}, or name it with --retain")


def refuse_member_removal(runtime: Runtime, group: ResourceRow, body: Json) -> None:
    """`body` is a signal's. If a member becomes protected after this, its group keeps it all the same."""
    removes = isinstance(body, dict) and isinstance(body.get("remove"), list)
    if not (removes and isinstance(runtime.catalog.get(group.implementation), Group)):
        return
    reader = Reader(runtime)
    child = stacks.get(reader.session, group.child_stack_id) if group.child_stack_id else None
    if not (paths := protected_paths(reader, child) if child else []):
        return
    try:
        names = members_meant(StepContext(reader, group, reader.session.now()), body["remove"])
    except InvalidSignal:  # the group says what is wrong with it
        return
    if lost := [f"{group.name}/{path}" for path in paths if path.partition("/")[0] in names]:
        raise _protected("Removing these members would delete", lost, _LIFT)


def require_resources(session: Session, stack: StackRow, paths: Iterable[str], purpose: str) -> None:
    for path in paths:
        if not _leads_to_a_resource(session, stack.id, path):
            raise BadRequest(f"The stack has no resource {path[:300]!r} {purpose}.")


def _leads_to_a_resource(session: Session, stack_id: str, path: str) -> bool:
    name, slash, rest = path.partition("/")
    rows = resources.named(session, stack_id, [storable(name)])
    inside = (_leads_to_a_resource(session, row.child_stack_id, rest) for row in rows if row.child_stack_id)
    return any(inside) if slash else bool(rows)


@dataclass(frozen=True)
class _Basis:
    """All that a preview depends on."""

    definition_id: str
    tree: Sequence[StackRow]
    rows: frozenset[str]


class UpdateGuard:
    """For one request. It previews before the lock is taken, and again under it only if the tree has changed."""

    def __init__(
        self,
        runtime: Runtime,
        destroy_data: Sequence[str],
        renames: Mapping[str, str] | None = None,
        imports: Mapping[str, Adoption] | None = None,
        *,
        restoring: bool = False,
    ) -> None:
        self._restoring = restoring
        self._runtime, self._named, self._renames, self._imports = runtime, destroy_data, renames or {}, imports or {}
        self._sketches: dict[str, ValidatedStack] = {}
        self._basis: _Basis | None = None
        self._seen: Sequence[PlannedChange] = ()

    def prepare(self, stack: StackRow, compiled: CompiledDefinition, validated: ValidatedStack | None = None) -> None:
        if validated is not None:
            self._sketches[compiled.id] = validated
        self._preview(Reader(self._runtime), stack, compiled)

    def enforce(self, tx: Transaction, stack: StackRow, compiled: CompiledDefinition) -> None:
        seen = self._preview(Reader(self._runtime, tx.session), stack, compiled)
        former = {new: old for old, new in self._renames.items()}
        existing = {path for path, one in by_path(seen) if one.row}  # under the names that the template gives them
        parts = (path.partition("/") for path in self._named if path not in existing)
        stored = (former.get(name, name) + slash + rest for name, slash, rest in parts)
        require_resources(tx.session, stack, stored, "whose data could be destroyed")
        if refused := [path for path, one in by_path(seen) if one.refused]:
            raise _protected("The update would delete or replace", refused, _LIFT)
        if (lost := unnamed_losses(seen, self._named)) and is_protected(tx.session, stack):
            raise Conflict(
                f"Stack {stack.name} is protected, and the update will or may destroy the data in: {_listed(lost)}. "
                "To go ahead, name each of them, or a nested stack or group that holds it, with --destroy-data "
                "(`destroy_data` in the API).",
                DATA_PROTECTED,
            )

    def _preview(self, reader: Reader, stack: StackRow, compiled: CompiledDefinition) -> Sequence[PlannedChange]:
        session = reader.session
        if not (is_protected(session, stack) or resources.protected(session, stack.root_id) or self._asks(compiled)):
            return ()
        tree = stacks.subtree(session, stack)
        basis = _Basis(compiled.id, tree, frozenset(map(repr, resources.of_stacks(session, [one.id for one in tree]))))
        if basis != self._basis:
            if self._renames:
                adopt.check_renames(session, stack.id, self._renames, list(compiled.resources))
            self._seen = preview_update(
                reader, StackReference.of(stack), compiled, self._renames, self._imports, restoring=self._restoring
            )
            self._basis = basis
        return self._seen

    def _asks(self, compiled: CompiledDefinition) -> bool:
        """Whether the template asks for protection anywhere, which counts from this very update."""
        if compiled.id not in self._sketches:
            self._sketches[compiled.id] = validate_tree(compiled, self._runtime.catalog, self._runtime.settings)
        return any(one.spec.deletion_policy == "Protect" for _, one in self._sketches[compiled.id].walk())


def unnamed_losses(seen: Sequence[PlannedChange], named: Iterable[str]) -> list[str]:
    """Naming `web` covers `web/0/disk`, and not `web2`."""
    covered = tuple(f"{path}/" for path in named)
    return [path for path, one in by_path(seen) if one.destroys_data and not f"{path}/".startswith(covered)]


def _protected(doing: str, paths: Sequence[str], remedy: str) -> Conflict:
    return Conflict(f"{doing} what has deletion_policy Protect: {_listed(paths)}. {remedy}.", RESOURCE_PROTECTED)


def _listed(paths: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(paths))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
