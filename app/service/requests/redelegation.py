"""Whether a tree of stacks has something that gets its own credentials from the tree's, such as a remote stack."""

from collections.abc import Iterable

from app.contract import Redelegates, RunsRemotely
from app.contract.catalog import Catalog
from app.engine.analysis.validation import ValidatedResource, ValidatedStack, validate_tree
from app.engine.model.stack_ref import StackReference
from app.engine.operations import credentials
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import STACK_TYPE
from app.service.requests.compose import Stored
from app.state.documents import SNAPSHOT
from app.store.queries import stacks
from app.store.schema.rows import StackRow


def in_sketch(tree: ValidatedStack, catalog: Catalog) -> bool:
    validated = [one for _, one in tree.walk()]
    if any(map(_needs_it, validated)):
        return True
    # Validation sees one member of a group, and no type that is computed. There, naming the type is enough.
    if not any(one.resource_type.is_stack and not (one.nested and one.nested.compiled.template) for one in validated):
        return False
    sent = Stored(tree.compiled.definition, tree.compiled.bundle)
    texts = [sent.definition.template, sent.own_environment, *sent.own_files.values()]
    kinds = map(catalog.implementing, catalog.names_of(Redelegates))
    names = [STACK_TYPE, *(name for kind in kinds for name in (kind.name, *kind.aliases))]
    return any(name in text for text in map(str, texts) for name in names)


def _needs_it(one: ValidatedResource) -> bool:
    kind = one.resource_type
    return isinstance(kind, RunsRemotely) or (isinstance(kind, Redelegates) and kind.needs_redelegation(one.properties))


def in_stored_tree(reader: Reader, root_id: str) -> bool:
    """Now, or after a rollback or a restore."""
    if (root := stacks.get(reader.session, root_id)) is None:
        return False
    return (
        credentials.has_redelegating_rows(reader.runtime, reader.session, root)
        or _in_definitions(reader, root, filter(None, [root.definition_id, root.completed_definition_id]))
        or in_snapshots(reader, root)
    )


def in_snapshots(reader: Reader, root: StackRow) -> bool:
    snapshots = reader.documents(root.project).find(SNAPSHOT, root.id)
    return _in_definitions(reader, root, (one.body["definition_id"] for one in snapshots))


def _in_definitions(reader: Reader, root: StackRow, definition_ids: Iterable[str]) -> bool:
    definitions = (reader.compiled(one, StackReference.of(root)) for one in set(definition_ids))
    catalog = reader.runtime.catalog
    return any(in_sketch(validate_tree(one, catalog, reader.runtime.settings), catalog) for one in definitions)
