"""What an update would do, decided by the code that the update itself uses. Nothing is stored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from app.contract import UNKNOWN, Change, ResourceFailed, Status, Verdict, is_known
from app.engine.blueprint import Blueprint
from app.engine.children import nested_definition
from app.engine.context import StepContext
from app.engine.core import Core
from app.engine.deciding import Resolved, decide, resolve
from app.engine.identity import Identity
from app.engine.phases import new_row
from app.engine.reading import Reader
from app.engine.scope import StackScope
from app.engine.validation import unknown_pseudo_parameters
from app.planning.change import same
from app.planning.graph import in_order
from app.planning.secrets import found_in, mask
from app.store import resources, stacks
from app.store.rows import ResourceRow
from app.template.diagnostics import TemplateError
from app.template.expressions import uses
from app.template.template import ResourceSpec
from app.template.values import Json


@dataclass
class Foreseen:
    """One resource's part in an update. A `verdict` of None means that it is deleted."""

    name: str
    type: str
    verdict: Verdict | None
    stack: Identity  # for a nested stack that does not exist yet, an id and name that stand in for it
    row: ResourceRow | None  # what exists now
    properties: Json = field(default_factory=dict)  # masked; may hold UNKNOWN
    required_by: list[str] = field(default_factory=list)
    error: str | None = None  # why its step would fail
    is_stack: bool = False
    same_outputs: bool = False  # of a nested stack, provided that its resources stay as they are
    nested: list["Foreseen"] = field(default_factory=list)

    @property
    def changes_nothing(self) -> bool:
        if self.is_stack and self.verdict is Verdict.UPDATE:
            return self.same_outputs and all(inner.changes_nothing for inner in self.nested)
        return self.verdict is Verdict.KEEP

    def walk(self) -> Iterator["Foreseen"]:
        yield self
        for inner in self.nested:
            yield from inner.walk()


def preview_update(core: Core, stack: Identity, blueprint: Blueprint) -> list[Foreseen]:
    """It also previews a create: pass an identity that is not stored."""
    reader = Reader(core)
    return _Previewer(reader, reader.session.now()).stack(stack, blueprint)


class _Previewer:
    def __init__(self, reader: Reader, now: float) -> None:
        self._reader, self._now = reader, now

    def stack(self, stack: Identity, blueprint: Blueprint | None, revisions: Mapping[str, str] = {}) -> list[Foreseen]:
        by_name: dict[str, list[ResourceRow]] = defaultdict(list)
        for row in resources.of_stack(self._reader.session, stack.id):
            by_name[row.name].append(row)
        seen: dict[str, Foreseen] = {}
        specs = blueprint.resources if blueprint else {}
        if blueprint:
            scope = _ScopeOfWhatStays(self._reader, stack, blueprint, seen)
            for name in in_order({name: spec.requires for name, spec in specs.items()}):
                seen[name] = self._resource(stack, blueprint, specs[name], by_name[name], scope, revisions.get(name))
                for required in specs[name].requires:
                    seen[required].required_by.append(name)
        leaving = (resources.shown(rows)[name] for name, rows in by_name.items() if name not in specs)
        return [*(seen[name] for name in specs), *(self._existing(stack, row, None) for row in leaving)]

    def _resource(
        self,
        stack: Identity,
        blueprint: Blueprint,
        spec: ResourceSpec,
        rows: Sequence[ResourceRow],
        scope: StackScope,
        revision: str | None,
    ) -> Foreseen:
        shown = resources.shown(rows).get(spec.name)
        if (
            shown
            and revision
            and (shown.revision, shown.status, shown.needs_repair) == (revision, Status.COMPLETE, False)
        ):
            return self._existing(stack, shown, Verdict.KEEP)
        try:
            wanted = resolve(self._reader, blueprint, spec, scope)
            decision = decide(self._reader, rows, wanted, blueprint.id)
            properties = mask(wanted.applied.properties, wanted.applied.secrets)
            result = Foreseen(spec.name, spec.type, decision.verdict, stack, decision.row, properties)
            if wanted.kind.is_stack:
                result.is_stack, result.nested = True, self._inside(result, blueprint, spec, wanted)
        except (ResourceFailed, TemplateError) as error:
            verdict = Verdict.UPDATE if shown else Verdict.CREATE
            return Foreseen(spec.name, spec.type, verdict, stack, shown, error=scope.masked(str(error)))
        if decision.verdict is Verdict.REPLACE and decision.row:
            result.nested += self._existing(stack, decision.row, None).nested
        return result

    def _inside(self, owner: Foreseen, blueprint: Blueprint, spec: ResourceSpec, wanted: Resolved) -> list[Foreseen]:
        core, parent = self._reader.core, owner.stack
        row = owner.row if owner.verdict is Verdict.UPDATE else None
        row = row or new_row(core.new_id(), self._now, parent.id, spec, blueprint)
        ctx = StepContext(self._reader, row, self._now, identity=parent)
        ctx.applied = wanted.applied
        old = ctx.before_update
        change = Change(old.properties, ctx.properties, old.changes_to(wanted.applied)) if row.applied else None
        content = wanted.kind.preview(ctx, change)
        if content is None or parent.depth >= core.settings.max_depth:
            return []
        place = (parent.project, parent.root_id, parent.id, spec.name, parent.depth + 1)
        stack = (
            self._reader.identity(row.child_stack_id)
            if row.child_stack_id
            else Identity(core.new_id(), ctx.physical_name, *place)
        )
        definition = nested_definition(blueprint, spec.name, spec.type, content)
        secrets = sorted(found_in([definition.parameters, definition.resources], wanted.applied.secrets))
        facade = {key: getattr(wanted.applied, key) for key in ("metadata", "deletion_policy", "update_policy")}
        pseudo = partial(core.library.pseudo_parameters, stack) if row.child_stack_id else unknown_pseudo_parameters
        child = Blueprint(replace(definition, secrets=secrets, facade=facade), blueprint.bundle, pseudo)
        revisions = {
            name: core.vault.digest(child.sources.describe(name, member.type, member.properties, member.metadata))
            for name, member in child.resources.items()
            if child.template is None and is_known([member.properties, member.metadata])
        }
        before = stacks.get(self._reader.session, stack.id)
        owner.same_outputs = before is not None and _alike(self._reader.blueprint(before.definition_id, stack), child)
        return self.stack(stack, child, revisions)

    def _existing(self, stack: Identity, row: ResourceRow, verdict: Verdict | None) -> Foreseen:
        """A resource that is kept or deleted whole, with everything in it."""
        stored = self._reader.resource(row)
        result = Foreseen(row.name, row.type, verdict, stack, row, mask(dict(stored.properties), stored.secrets()))
        if row.child_stack_id is not None:
            child = self._reader.identity(row.child_stack_id)
            rows = resources.shown(resources.of_stack(self._reader.session, child.id)).values()
            result.is_stack, result.nested = True, [self._existing(child, inner, verdict) for inner in rows]
        return result


def _alike(old: Blueprint, new: Blueprint) -> bool:
    def inputs(blueprint: Blueprint) -> Json:
        files = blueprint.bundle.files
        read = {key: files.get(key) for output in blueprint.outputs.values() for key in uses(output.value).files}
        return [blueprint.template and blueprint.template.data, blueprint.parameters, read]

    return same(inputs(old), inputs(new))


class _ScopeOfWhatStays(StackScope):
    """What a resource will give is known only if the update leaves it alone."""

    def __init__(self, reader: Reader, stack: Identity, blueprint: Blueprint, seen: Mapping[str, Foreseen]) -> None:
        self._staying: dict[str, ResourceRow] = {}
        super().__init__(reader, stack, blueprint, self._staying)
        self._seen = seen

    def _stays(self, name: str, *, unchanged: bool) -> bool:
        seen = self._seen[name]
        in_place = seen.verdict is Verdict.UPDATE and not (unchanged or seen.is_stack)
        if seen.row is None or not (in_place or seen.changes_nothing):
            return False
        self._staying[name] = seen.row
        return True

    def reference(self, resource: str) -> Json:
        return super().reference(resource) if self._stays(resource, unchanged=False) else UNKNOWN

    def attribute(self, resource: str, name: str, path: Sequence[str | int]) -> Json:
        return super().attribute(resource, name, path) if self._stays(resource, unchanged=True) else UNKNOWN

    def attributes(self, resource: str) -> Json:
        return super().attributes(resource) if self._stays(resource, unchanged=True) else UNKNOWN
