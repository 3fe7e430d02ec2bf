"""Taking over what exists: reading an export, checking it, and leaving it on the rows that will adopt it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from uuid import UUID

from app.contract import Adoption, ResourceFailed, Status, bulkhead
from app.contract.cloud import named_service
from app.engine.analysis.validation import ValidatedResource, ValidatedStack
from app.engine.features.export import OWN_DATA
from app.engine.model.resource_state import Applied, ResourceState
from app.engine.model.stack_ref import StackReference
from app.engine.operations.renames import busy_names, carry_out
from app.engine.operations.scheduling import awaiting_adoption
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Transaction
from app.engine.steps.context import StepContext
from app.planning.renames import declared_renames, why_ambiguous
from app.state.states import Role
from app.store.db.connection import Session
from app.store.db.errors import StoreError
from app.store.queries import pruning, resources, stacks
from app.store.schema.rows import storable
from app.template.binding.bound import ResourceSpec
from app.template.diagnostics import Diagnostic, TemplateError, suggest
from app.template.values import Json

Adoptions = Mapping[str, Adoption]
Path = tuple[str, ...]
_LONGEST_ID = 1024


def problem(path: Path, message: str, hint: str | None = None) -> Diagnostic:
    return Diagnostic("adopt", message, path=tuple(part for name in path for part in ("resources", name)), hint=hint)


def read_export(records: Json, template: Json = None, path: Path = ()) -> dict[str, Adoption]:
    """Raises TemplateError with every record that is malformed."""
    if not isinstance(records, dict):
        raise TemplateError(problem(path, "The adopt data's `resources` must be a map."))
    # Heat lists a group's members in no order, but its template for them has the oldest first.
    listed = template.get("resources") if isinstance(template, dict) else None
    order = {name: place for place, name in enumerate(listed)} if isinstance(listed, dict) else {}
    adoptions: dict[str, Adoption] = {}
    problems: list[Diagnostic] = []
    for name in sorted(records, key=lambda name: order.get(name, len(order))):
        try:
            adoptions[str(name)] = _read_record(records[name], (*path, str(name)))
        except TemplateError as error:
            problems += error.diagnostics
        except (AttributeError, TypeError, ValueError) as error:
            problems.append(problem((*path, str(name)), f"Its record in the adopt data is malformed: {error}"))
    if problems:
        raise TemplateError(*problems)
    return adoptions


def _read_record(record: Json, path: Path) -> Adoption:
    resource_data = dict(record.get("resource_data") or {})
    own = resource_data.pop(OWN_DATA, None) or {}
    own = json.loads(own) if isinstance(own, str) else own
    physical_id = record.get("resource_id") or record.get("id")
    for text in (path[-1], physical_id or "", record.get("name") or ""):
        if not isinstance(text, str | int) or len(str(text)) > _LONGEST_ID or storable(str(text)) != str(text):
            raise ValueError("a name or id is not a short text")
    inside = record.get("resources")
    return Adoption(
        physical_id and str(physical_id),
        resource_data,
        dict(record.get("metadata") or {}),
        own.get("token") and str(UUID(own["token"])),
        dict(own.get("attributes") or {}),
        dict(own.get("data") or {}),
        tuple(map(str, own.get("secrets") or ())),
        {} if inside is None else read_export(inside, record.get("template"), path),
        record.get("name") if inside is not None and "id" in record else None,
    )


def read_imports(imports: Mapping[str, str]) -> dict[str, Adoption]:
    """A key is a resource's name, or a path such as `web/server` through nested stacks."""
    inside: dict[str, dict[str, str]] = {}
    for key, physical_id in imports.items():
        if (parts := key.partition("/"))[1]:
            inside.setdefault(parts[0], {})[parts[2]] = physical_id
    direct = read_export({key: {"resource_id": value} for key, value in imports.items() if "/" not in key})
    return direct | {name: Adoption(resources=read_imports(rest), only_inside=True) for name, rest in inside.items()}


class Examiner:
    """Finds everything that is wrong with an adoption before any of it happens. It calls providers."""

    def __init__(self, reader: Reader, root: StackReference, *, whole: bool) -> None:
        """`whole` means an adopt, which must account for every real resource; an import names only some."""
        self._reader, self._root, self._whole = reader, root, whole
        self._claimed: dict[tuple[str, str], Path] = {}

    def require_sound(self, validated_stack: ValidatedStack, adoptions: Adoptions) -> None:
        if problems := list(self._problems(validated_stack, adoptions, ())):
            raise TemplateError(*problems)

    def _problems(self, validated_stack: ValidatedStack, adoptions: Adoptions, path: Path) -> Iterator[Diagnostic]:
        declared = validated_stack.resources
        is_sample = validated_stack.compiled.template is None and len(declared) == 1  # one member stands for all
        for name, adoption in adoptions.items():
            if validated := next(iter(declared.values())) if is_sample else declared.get(name):
                yield from self._about(validated_stack, validated, adoption, (*path, name))
            else:
                yield problem((*path, name), "The template has no such resource.", suggest(name, declared))
        for name, validated in declared.items():
            if self._whole and not is_sample and name not in adoptions and _holds_something_real(validated):
                hint = "add its record, or use --import to adopt some resources and create the rest"
                yield problem((*path, name), "Resource ID was not provided.", hint)

    def _about(
        self, validated_stack: ValidatedStack, validated: ValidatedResource, adoption: Adoption, path: Path
    ) -> Iterator[Diagnostic]:
        resource_type = validated.resource_type
        if resource_type.is_stack and not (self._whole or adoption.only_inside):
            yield problem(path, "A nested stack cannot be imported by its id.", f"import {path[-1]}/RESOURCE=ID")
        elif resource_type.is_stack and validated.nested:
            yield from self._problems(validated.nested, adoption.resources, path)
        elif adoption.only_inside and not resource_type.is_stack:
            yield problem(path, "It is not a nested stack, so there is nothing inside it to import.")
        elif resource_type.acts_outside and validated.spec.external_id is None:
            # Any type's `exists` may call out while the request waits, a plug-in's too.
            name, service = resource_type.name, resource_type.service
            provider = named_service(service) if service else f"the provider of {name}"
            absent = partial(self._absent, validated_stack, validated, adoption)
            if adoption.physical_id is None:
                yield problem(path, "Resource ID was not provided.")
            elif complaint := self._owned(name, adoption.physical_id, path) or bulkhead.call(provider, absent):
                yield problem(path, complaint)

    def _owned(self, implementation: str, physical_id: str, path: Path) -> str | None:
        if (first := self._claimed.setdefault((implementation, physical_id), path)) != path:
            return f"{physical_id} is also given for {'/'.join(first)}."
        for owner in map(self._reader.resource, resources.holding(self._reader.session, implementation, physical_id)):
            if owner.applied.external_id is None:
                is_ours = owner.stack.project == self._root.project
                where = f"{owner.name} in the stack {owner.stack.name}" if is_ours else "another project"
                return f"{physical_id} already belongs to {where}."
        return None

    def _absent(self, validated_stack: ValidatedStack, validated: ValidatedResource, adoption: Adoption) -> str | None:
        runtime, now = self._reader.runtime, self._reader.session.now()
        row = validated_stack.compiled.new_row(adoption.token or runtime.new_id(), now, self._root.id, validated.spec)
        ctx = StepContext(self._reader, row._replace(physical_id=adoption.physical_id), now, stack_ref=self._root)
        ctx.applied, ctx.state = Applied(validated.properties), ResourceState.adopting(adoption)
        try:
            return None if ctx.resource_type.exists(ctx) else f"{adoption.physical_id} does not exist."
        except StoreError:
            raise
        except Exception as error:
            cause = error.message if isinstance(error, ResourceFailed) else f"{type(error).__name__}: {error}"
            return f"{adoption.physical_id} could not be looked up: {ctx.masked(cause)}"


def _holds_something_real(validated: ValidatedResource) -> bool:
    if validated.nested is not None:
        return validated.copies > 0 and any(map(_holds_something_real, validated.nested.resources.values()))
    return validated.resource_type.acts_outside and validated.spec.external_id is None


def with_free_stack_ids(reader: Reader, project: str, adoptions: Adoptions, taken: set[str]) -> dict[str, Adoption]:
    """Nested stacks keep their ids and names where those are free, so that references to them stay the same."""
    result = {}
    for name, adoption in adoptions.items():
        stack_name = adoption.stack_name
        if stack_name is not None:
            free = is_free_id(reader, adoption.physical_id) and not stacks.by_name(reader.session, project, stack_name)
            keys = {stack_name, adoption.physical_id or ""}
            stack_name = stack_name if free and not keys & taken else None
            taken |= keys
        inside = with_free_stack_ids(reader, project, adoption.resources, taken)
        result[name] = replace(adoption, stack_name=stack_name, resources=inside)
    return result


def is_free_id(reader: Reader, stack_id: Json) -> bool:
    try:
        unused = str(UUID(stack_id)) == stack_id and stacks.get(reader.session, stack_id) is None
        return unused and not pruning.is_retired(reader.session, stack_id)
    except (AttributeError, TypeError, ValueError):
        return False


def leave_imports(
    tx: Transaction, stack_id: str, validated_stack: ValidatedStack, imports: Adoptions, path: Path = ()
) -> None:
    """On an update. They wait on rows of their own, so they count even if the update is superseded."""
    rows = resources.named(tx.session, stack_id, imports)
    for name, adoption in imports.items():
        validated = validated_stack.resources.get(name) or next(iter(validated_stack.resources.values()))
        own = [row for row in rows if row.name == name]
        child_id = next((row.child_stack_id for row in own if row.current), None)
        if child_id and validated.nested and adoption.only_inside:
            leave_imports(tx, child_id, validated.nested, adoption.resources, (*path, name))
            continue
        begun = [row for row in own if row.applied is not None]
        if any(row.physical_id or row.status != Status.FAILED for row in begun):
            hint = "take it out of the template in one update, and import it in the next"
            raise TemplateError(problem((*path, name), "The stack has built this resource already, or begun to.", hint))
        # Creates with nothing to show.
        resources.change_many(tx.session, [row.id for row in begun], role=Role.SUPERSEDED)
        resources.remove(tx.session, [row.id for row in own if row.applied is None])
        row = validated_stack.compiled.new_row(tx.runtime.new_id(), tx.now, stack_id, validated.spec)
        row = row._replace(name=name, definition_id=tx.stack(stack_id).definition_id)
        resources.add(tx.session, awaiting_adoption(tx, row, adoption))


def check_renames(session: Session, stack_id: str, renames: Mapping[str, str], wanted: Sequence[str]) -> None:
    names = {row.name for row in resources.outline(session, stack_id)}
    busy = busy_names(session, stack_id)
    problems = []
    for old, new in renames.items():
        if old not in names:
            problems.append(problem((old,), "The stack has no such resource to rename.", suggest(old, names)))
        elif new not in wanted:
            problems.append(problem((new,), "The template has no such resource.", suggest(new, wanted)))
        elif new in names or list(renames.values()).count(new) > 1:
            problems.append(problem((new,), "Another resource has this name already."))
        elif old in busy:
            problems.append(problem((old,), "It cannot be renamed while an action on it is in progress."))
    if problems:
        raise TemplateError(*problems)


def rename(tx: Transaction, stack_id: str, asked: Mapping[str, str], specs: Mapping[str, ResourceSpec]) -> None:
    """What the request asks, and then what its template declares. Nested stacks do theirs when they are planned."""
    _rename(tx, stack_id, asked, specs)
    if any(spec.renamed_from for spec in specs.values()):
        declared = declared_renames(specs, {row.name for row in resources.outline(tx.session, stack_id)})
        if declared.ambiguous:
            raise TemplateError(*(problem((new,), why_ambiguous(old, new)) for old, new in declared.ambiguous.items()))
        _rename(tx, stack_id, declared.pending, specs)


def _rename(tx: Transaction, stack_id: str, renames: Mapping[str, str], specs: Mapping[str, ResourceSpec]) -> None:
    if renames:
        check_renames(tx.session, stack_id, renames, list(specs))
        carry_out(tx, stack_id, renames)
