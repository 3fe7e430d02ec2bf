"""What an update would do, decided by the code that the update itself uses. Nothing is stored."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from app.contract import UNKNOWN, Action, Change, NestedResources, ResourceFailed, Verdict, is_known
from app.contract.resource_type import BatchedResources
from app.engine import differences
from app.engine.blueprint import Blueprint
from app.engine.children import nested_definition
from app.engine.context import StepContext
from app.engine.core import Core
from app.engine.deciding import Decision, Resolved, decide, resolve, restriction
from app.engine.differences import Difference
from app.engine.identity import Identity
from app.engine.phases import new_row
from app.engine.reading import Reader
from app.engine.scope import StackScope, outputs_of
from app.engine.validation import unknown_pseudo_parameters
from app.planning.change import same
from app.planning.forecast import Batch
from app.planning.graph import in_order
from app.planning.secrets import found_in, mask
from app.resources.template import REFERENCE_OUTPUT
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
    verdict: Verdict | None  # if everything that is not known yet turns out to have changed
    stack: Identity  # for a nested stack that does not exist yet, an id and name that stand in for it
    row: ResourceRow | None  # what exists now
    properties: Json = field(default_factory=dict)  # masked; may hold UNKNOWN
    required_by: list[str] = field(default_factory=list)
    error: str | None = None  # why its step would fail
    differences: Sequence[Difference] = ()
    cause: str | None = None
    at_best: Verdict | None = None  # set only where that would be less than `verdict`
    doubtful: bool = False  # whether it is wanted at all hangs on a value that is not known yet
    is_stack: bool = False
    same_outputs: bool = False  # of a nested stack, provided that its resources stay as they are
    same_reference: bool = True  # provided that it is not replaced
    nested: list["Foreseen"] = field(default_factory=list)
    only_a_sample: bool = False  # which resources it will hold is not known yet
    batches: Sequence[Batch] = ()
    names_known: bool = True  # of the members that it adds

    @property
    def changes_nothing(self) -> bool:
        if self.doubtful:
            return False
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


def output_differences(
    core: Core, stack: Identity, old: Blueprint | None, new: Blueprint, seen: Sequence[Foreseen]
) -> list[Difference]:
    reader = Reader(core)
    before = {one.name: one for one in outputs_of(reader, stack, old)} if old else {}
    scope, found = _ScopeOfWhatStays(reader, stack, new, {one.name: one for one in seen}), []
    for name in dict.fromkeys([*new.outputs, *before]):
        secrets, was = (set(before[name].secrets), before[name].value) if name in before else (set(), None)
        try:
            value = scope.resolve(new.outputs[name].value, secrets) if name in new.outputs else None
        except TemplateError:  # it will show its error, and have no value
            value = None
        if name not in before or name not in new.outputs:
            found.append(Difference(name, mask(was, secrets), mask(value, secrets)))
        elif not same(was, value):
            found.append(differences.difference(name, was, value, secrets))
    return found


class _Previewer:
    def __init__(self, reader: Reader, now: float) -> None:
        self._reader, self._now = reader, now

    def stack(
        self, stack: Identity, blueprint: Blueprint, untouched: Callable[[ResourceRow], bool] = lambda row: False
    ) -> list[Foreseen]:
        by_name: dict[str, list[ResourceRow]] = defaultdict(list)
        for row in resources.of_stack(self._reader.session, stack.id):
            by_name[row.name].append(row)
        seen: dict[str, Foreseen] = {}
        specs, scope = blueprint.resources, _ScopeOfWhatStays(self._reader, stack, blueprint, seen)
        for name in in_order({name: spec.requires for name, spec in specs.items()}):
            shown = resources.shown(by_name[name]).get(name)
            if shown and untouched(shown):
                seen[name] = self._existing(stack, shown, Verdict.KEEP)
            else:
                seen[name] = self._resource(stack, blueprint, specs[name], by_name[name], scope)
            if specs[name].doubtful:
                seen[name].doubtful = True
                _cast_doubt_on(seen[name].nested)
            for required in specs[name].requires:
                seen[required].required_by.append(name)
        leaving = (resources.shown(rows)[name] for name, rows in by_name.items() if name not in specs)
        found = [*(seen[name] for name in specs), *(self._existing(stack, row, None) for row in leaving)]
        return found + self._spare_copies(stack, by_name, found)

    def _spare_copies(
        self, stack: Identity, by_name: Mapping[str, Sequence[ResourceRow]], found: Sequence[Foreseen]
    ) -> list[Foreseen]:
        """A replacement that was cut short leaves a name with several rows, and the clean-up keeps one."""
        used = {one.row.id for one in found if one.row}
        spare = (row for rows in by_name.values() for row in rows if row.applied and row.id not in used)
        copies = (self._existing(stack, row, None) for row in spare)
        return [
            replace(one, cause=one.cause or "it is a spare copy, which an unfinished update left") for one in copies
        ]

    def _resource(
        self, stack: Identity, blueprint: Blueprint, spec: ResourceSpec, rows: Sequence[ResourceRow], scope: StackScope
    ) -> Foreseen:
        shown = resources.shown(rows).get(spec.name)
        try:
            wanted = resolve(self._reader, blueprint, spec, scope)
            decision, at_best = self._decide(rows, wanted, blueprint)
            properties = mask(wanted.applied.properties, wanted.applied.secrets)
            result = Foreseen(spec.name, spec.type, decision.verdict, stack, decision.row, properties, at_best=at_best)
            self._explain(result, wanted)
            if wanted.kind.is_stack:
                result.is_stack, result.nested = True, self._inside(result, blueprint, spec, wanted)
        except (ResourceFailed, TemplateError) as error:
            verdict = Verdict.UPDATE if shown else Verdict.CREATE
            return Foreseen(spec.name, spec.type, verdict, stack, shown, error=scope.masked(str(error)))
        if decision.verdict is Verdict.REPLACE and decision.row:
            result.nested += self._existing(stack, decision.row, None).nested
            if at_best is not None:
                _cast_doubt_on(result.nested)
        if refusal := restriction(blueprint, spec.name, decision.verdict):
            result.error = refusal.message
        return result

    def _decide(
        self, rows: Sequence[ResourceRow], wanted: Resolved, blueprint: Blueprint
    ) -> tuple[Decision, Verdict | None]:
        built = [row for row in rows if row.applied]
        if not built or is_known([wanted.applied.properties, wanted.applied.metadata]):
            return decide(self._reader, rows, wanted, blueprint.id), None
        hopes = (differences.at_best(self._reader.resource(row).applied, wanted) for row in built)
        best = min((decide(self._reader, rows, hope, blueprint.id) for hope in hopes), key=lambda one: one.verdict)
        try:
            if wanted.applied.properties is UNKNOWN:
                raise ResourceFailed("Nothing is known of its properties.")
            worst = decide(self._reader, rows, wanted, blueprint.id)
        except ResourceFailed:  # only if what is not known turns out to have changed
            worst = Decision(Verdict.REPLACE, best.row)
        return worst, best.verdict if best.verdict < worst.verdict else None

    def _explain(self, result: Foreseen, wanted: Resolved) -> None:
        if result.verdict is None or result.row is None or result.row.applied is None:
            result.differences = differences.of_new(wanted.applied)
            return
        stored = self._reader.resource(result.row)
        result.differences = differences.between(stored, wanted, result.verdict)
        if result.verdict is not Verdict.KEEP:
            result.cause = differences.other_cause(stored, wanted, result.differences)

    def _inside(self, owner: Foreseen, blueprint: Blueprint, spec: ResourceSpec, wanted: Resolved) -> list[Foreseen]:
        core, parent = self._reader.core, owner.stack
        row = owner.row if owner.verdict is Verdict.UPDATE else None
        row = row or new_row(core.new_id(), self._now, parent.id, spec, blueprint)
        ctx = StepContext(self._reader, row, self._now, identity=parent)
        ctx.applied, ctx.blueprint = wanted.applied, blueprint
        ctx.action, old = Action.UPDATE if row.applied else Action.CREATE, ctx.before_update
        if parent.depth >= core.settings.max_depth or wanted.applied.properties is UNKNOWN:
            owner.only_a_sample = True
            return []
        change = Change(old.properties, ctx.properties, old.changes_to(wanted.applied)) if row.applied else None
        if (content := wanted.kind.preview(ctx, change)) is None:
            owner.only_a_sample = True
            return []
        place = (parent.project, parent.root_id, parent.id, spec.name, parent.depth + 1)
        stack = (
            self._reader.identity(row.child_stack_id)
            if row.child_stack_id
            else Identity(core.new_id(), ctx.physical_name, *place)
        )
        definition = nested_definition(blueprint, spec.name, spec.type, content)
        secrets = sorted(found_in([definition.parameters, definition.resources], ctx.secrets()))
        facade = {key: getattr(wanted.applied, key) for key in ("metadata", "deletion_policy", "update_policy")}
        pseudo = partial(core.library.pseudo_parameters, stack) if row.child_stack_id else unknown_pseudo_parameters
        child = Blueprint(replace(definition, secrets=secrets, facade=facade), blueprint.bundle, pseudo)
        if before := stacks.get(self._reader.session, stack.id):
            was = self._reader.blueprint(before.definition_id, stack)
            owner.same_outputs = _alike(was, child) and not owner.differences
            owner.same_reference = REFERENCE_OUTPUT not in {*was.outputs, *child.outputs}
        if isinstance(content, BatchedResources):
            owner.batches, owner.names_known = content.batches, content.names_known
            touched = {name for batch in content.batches for name in (*batch.change, *batch.add)}
            nested = self.stack(stack, child, lambda member: member.name not in touched)
        else:
            owner.only_a_sample = isinstance(content, NestedResources) and not is_known(ctx.properties)
            nested = self.stack(stack, child)
        if before and isinstance(content, NestedResources) and differences.hinges_on_unknowns(owner.differences):
            _cast_doubt_on(nested)
        return nested

    def _existing(self, stack: Identity, row: ResourceRow, verdict: Verdict | None) -> Foreseen:
        """A resource that is kept or deleted whole, with everything in it."""
        stored = self._reader.resource(row)
        result = Foreseen(row.name, row.type, verdict, stack, row, mask(dict(stored.properties), stored.secrets()))
        if verdict is None and stored.is_retained:
            result.cause = "the real thing is left as it is"
        if row.child_stack_id is not None:
            child = self._reader.identity(row.child_stack_id)
            rows = resources.shown(resources.of_stack(self._reader.session, child.id)).values()
            result.is_stack, result.nested = True, [self._existing(child, inner, verdict) for inner in rows]
            for inner in result.walk() if result.cause else ():
                inner.cause = result.cause
        return result


def _cast_doubt_on(nested: Sequence[Foreseen]) -> None:
    for one in (inner for top in nested for inner in top.walk()):
        one.at_best = None if one.verdict is Verdict.KEEP else Verdict.KEEP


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
        in_place = seen.verdict is Verdict.UPDATE and seen.same_reference and not unchanged
        if seen.row is None or seen.doubtful or not (in_place or seen.changes_nothing):
            return False
        self._staying[name] = seen.row
        return True

    def reference(self, resource: str) -> Json:
        return super().reference(resource) if self._stays(resource, unchanged=False) else UNKNOWN

    def attribute(self, resource: str, name: str, path: Sequence[str | int]) -> Json:
        return super().attribute(resource, name, path) if self._stays(resource, unchanged=True) else UNKNOWN

    def attributes(self, resource: str) -> Json:
        return super().attributes(resource) if self._stays(resource, unchanged=True) else UNKNOWN
