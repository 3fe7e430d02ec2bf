"""What an update would do, decided by the code that the update itself uses. Nothing is stored."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from app.contract import (
    UNKNOWN,
    Action,
    Adoption,
    Change,
    ListsFirings,
    NestedResources,
    NestedStack,
    PlansAttributes,
    ResourceFailed,
    ResourceType,
    Status,
    Verdict,
    is_known,
)
from app.contract.catalog import REFERENCE_OUTPUT
from app.contract.names import shortened
from app.contract.nested import BatchedResources
from app.engine.analysis import diff
from app.engine.analysis.diff import Difference
from app.engine.analysis.planned_attributes import add_planned_attributes
from app.engine.analysis.planned_change import PlannedChange, Stake, by_path
from app.engine.analysis.validation import unknown_pseudo_parameters
from app.engine.decide import protection
from app.engine.decide.resolve import Resolved, resolve
from app.engine.decide.verdict import Decision, decide, only_lifts_protection, restriction
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.definitions.nested import nested_definition
from app.engine.model.stack_ref import StackReference
from app.engine.operations.renames import as_renamed, undoing
from app.engine.read.evaluation import StackScope, outputs_of
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime
from app.engine.steps.context import StepContext
from app.planning.change import same
from app.planning.graph import in_order
from app.planning.renames import at_once, declared_renames, why_ambiguous
from app.state.health import Health
from app.store.queries import resources, stacks
from app.store.schema.rows import ResourceRow
from app.template import budget
from app.template.binding.bound import ResourceSpec
from app.template.diagnostics import TemplateError
from app.template.expressions import select_path, uses
from app.template.masking import mask, withheld
from app.template.values import Json

_ROOM_PER_ROW = 32_000  # so that a stack that exists can be planned, whatever its size
_PROTECTED = protection.refusal("It has")
_IF_READ = {
    Health.FAILED: "it is read afresh first, and replaced if it has failed or is gone",
    Health.GONE: "it is read afresh first, and made again only if it is gone",
}


@budget.timed()
def preview_update(
    reader: Reader,
    stack: StackReference,
    compiled: CompiledDefinition,
    renames: Mapping[str, str] | None = None,
    imports: Mapping[str, Adoption] | None = None,
    *,
    restoring: bool = False,
) -> list[PlannedChange]:
    """It also previews a create: pass a reference that is not stored."""
    found = _Previewer(reader, reader.session.now(), restoring).stack(stack, compiled, imports or {}, renames or {})
    for _, one in by_path(found):
        if one.may_go and one.stake is Stake.PROTECTED and not one.error:
            if one.best_case is None and not one.uncertain:
                one.error, one.refused = _PROTECTED.message, True
            else:
                one.cause = "it is protected, so the update fails if it turns out that it has to go"
    return found


@budget.timed()
def preview_delete(reader: Reader, stack: StackReference) -> list[PlannedChange]:
    found = _Previewer(reader, reader.session.now()).everything_in(stack, None)
    for _, one in by_path(found):
        if one.may_go and one.stake is Stake.PROTECTED:
            one.error, one.refused = _PROTECTED.message, True
    return found


def output_differences(
    runtime: Runtime,
    stack: StackReference,
    old: CompiledDefinition | None,
    new: CompiledDefinition,
    seen: Sequence[PlannedChange],
) -> list[Difference]:
    reader = Reader(runtime)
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
            found.append(diff.difference(name, was, value, secrets))
    return found


class _Previewer:
    def __init__(self, reader: Reader, now: float, restoring: bool = False) -> None:
        self._reader, self._now, self._restoring = reader, now, restoring

    def stack(
        self,
        stack: StackReference,
        compiled: CompiledDefinition,
        imports: Mapping[str, Adoption],
        renames: Mapping[str, str],
        untouched: Callable[[ResourceRow], bool] = lambda row: False,
    ) -> list[PlannedChange]:
        by_name: dict[str, list[ResourceRow]] = defaultdict(list)
        stored = resources.of_stack(self._reader.session, stack.id)
        if self._restoring:
            renames = at_once(undoing(self._reader, stack.id, compiled.resources))
        declared = declared_renames(compiled.resources, {renames.get(row.name, row.name) for row in stored})
        renames = {**renames, **declared.pending}
        for row in stored:
            budget.grant(_ROOM_PER_ROW + 4 * len(row.applied or b""))
            name = renames.get(row.name, row.name)
            by_name[name].append(row if name == row.name else as_renamed(self._reader, row, name))
        seen: dict[str, PlannedChange] = {}
        specs, scope = compiled.resources, _ScopeOfWhatStays(self._reader, stack, compiled, seen)
        for name in in_order({name: spec.requires for name, spec in specs.items()}):
            budget.charge_for(budget.Item.PLANNED)
            shown = resources.shown(by_name[name]).get(name)
            if shown and untouched(shown):
                seen[name] = self._existing(stack, shown, Verdict.KEEP)
            else:
                seen[name] = self._resource(stack, compiled, specs[name], by_name[name], scope, imports.get(name))
            if specs[name].uncertain:
                seen[name].uncertain = True
                _mark_uncertain(seen[name].nested)
            if seen[name].uncertain or seen[name].only_a_sample:
                seen[name].at_risk = self._at_risk(seen[name])
            for required in specs[name].requires:
                seen[required].required_by.append(name)
        for old, new in renames.items():
            if new in seen:  # a restore also renames what it moves out of the way
                seen[new].differences = [Difference(diff.NAME, old, new), *seen[new].differences]
        for old, new in declared.ambiguous.items():
            seen[new].error = why_ambiguous(old, new)
        leaving = (resources.shown(rows)[name] for name, rows in by_name.items() if name not in specs)
        found = [*(seen[name] for name in specs), *(self._existing(stack, row, None) for row in leaving)]
        return found + self._spare_copies(stack, by_name, found)

    def _spare_copies(
        self, stack: StackReference, by_name: Mapping[str, Sequence[ResourceRow]], found: Sequence[PlannedChange]
    ) -> list[PlannedChange]:
        """A replacement that was cut short leaves a name with several rows, and the clean-up keeps one."""
        used = {one.row.id for one in found if one.row}
        spare = (row for rows in by_name.values() for row in rows if row.applied and row.id not in used)
        copies = (self._existing(stack, row, None) for row in spare)
        return [
            replace(one, cause=one.cause or "it is a spare copy, which an unfinished update left") for one in copies
        ]

    def _at_risk(self, owner: PlannedChange) -> list[PlannedChange]:
        """Whether it stays, or what it will hold, is not known yet, so anything in it may go."""
        if owner.row is None or owner.row.child_stack_id is None:
            return []
        # A member that leaves goes by its own policy, whatever that of its group.
        whole = not owner.only_a_sample or owner.verdict is Verdict.REPLACE
        inside = self._existing(owner.stack, owner.row, None).nested if whole else self._contents(owner.row, None)
        if owner.verdict is not Verdict.REPLACE or owner.best_case is not None:
            _mark_uncertain(inside)
        return _with_stakes(inside)

    def _resource(
        self,
        stack: StackReference,
        compiled: CompiledDefinition,
        spec: ResourceSpec,
        rows: Sequence[ResourceRow],
        scope: "_ScopeOfWhatStays",
        adoption: Adoption | None,
    ) -> PlannedChange:
        shown, wanted = resources.shown(rows).get(spec.name), None
        try:
            if adoption and not adoption.only_inside:
                rows = _left_for_an_import(rows)
            wanted = resolve(self._reader, compiled, spec, scope)
            decision, best_case = self._decide(rows, wanted, compiled)
            properties = mask(wanted.applied.properties, wanted.applied.secrets)
            result = PlannedChange(
                spec.name, spec.type, decision.verdict, stack, decision.row, properties, best_case=best_case
            )
            self._explain(result, wanted)
            self._weigh(result, decision, wanted)
            if adoption and not adoption.only_inside:
                result.import_id = withheld(adoption.physical_id, wanted.applied.secrets)
            if adoption and type(wanted.resource_type).reference is ResourceType.reference:
                result.imported_as = adoption.physical_id
            if isinstance(wanted.resource_type, ListsFirings) and decision.verdict is not Verdict.KEEP:
                result.firings = wanted.resource_type.next_firings(properties, self._now)
            if isinstance(wanted.resource_type, PlansAttributes) and not (adoption or decision.replaced_if):
                ctx = self._context(result, compiled, spec, wanted)
                add_planned_attributes(result, wanted.resource_type, ctx, settled=scope.all_stay(spec.requires))
            if wanted.resource_type.is_stack:
                imports = adoption.resources if adoption else {}
                result.is_stack, result.nested = True, self._inside(result, compiled, spec, wanted, imports)
        except (ResourceFailed, TemplateError) as error:
            verdict = Verdict.UPDATE if shown else Verdict.CREATE
            failed = PlannedChange(spec.name, spec.type, verdict, stack, shown, error=scope.masked(str(error)))
            failed.physical_id = shown and withheld(shown.physical_id, self._reader.resource(shown).secrets())
            if wanted and shown and isinstance(error, ResourceFailed) and error.kind == _PROTECTED.kind:
                failed.refused = True
                failed.differences = diff.between(self._reader.resource(shown), wanted, Verdict.REPLACE)
            return failed
        if result.verdict is Verdict.REPLACE and decision.row:
            result.nested += self._existing(stack, decision.row, None).nested
            if result.best_case is not None:
                _mark_uncertain(result.nested)
        if refusal := restriction(compiled, spec.name, decision.verdict):
            result.error = refusal.message
        return result

    def _weigh(self, result: PlannedChange, decision: Decision, wanted: Resolved) -> None:
        """What becomes of the thing that exists."""
        result.deletes_first, result.overwrites = decision.deletes_first, decision.overwrites
        if decision.row is None or decision.row.applied is None:
            return
        stored = self._reader.resource(decision.row)
        result.stake, result.physical_id = Stake.of(stored), withheld(stored.physical_id, stored.secrets())
        if only_lifts_protection(stored, wanted) and result.stake is Stake.PROTECTED:
            result.stake = Stake.DATA if stored.holds_data else Stake.NOTHING
        if wanted.applied.protects and stored.was_built and not (stored.is_retained or stored.is_known_gone):
            result.stake = Stake.PROTECTED
        if decision.replaced_if is not None:
            result.best_case = decision.verdict if result.best_case is None else result.best_case
            result.verdict = Verdict.REPLACE
            result.cause = "; ".join(filter(None, (result.cause, _IF_READ[decision.replaced_if])))
            if decision.replaced_if is Health.GONE:  # and then there is nothing left to lose
                result.stake = Stake.NOTHING

    def _decide(
        self, rows: Sequence[ResourceRow], wanted: Resolved, compiled: CompiledDefinition
    ) -> tuple[Decision, Verdict | None]:
        built = [row for row in rows if row.applied]
        if not built or is_known([wanted.applied.properties, wanted.applied.metadata]):
            return decide(self._reader, rows, wanted, compiled.id), None
        hopes = (diff.best_case(self._reader.resource(row).applied, wanted) for row in built)
        best = min((decide(self._reader, rows, hope, compiled.id) for hope in hopes), key=lambda one: one.verdict)
        try:
            if wanted.applied.properties is UNKNOWN:
                raise ResourceFailed("Nothing is known of its properties.")
            worst = decide(self._reader, rows, wanted, compiled.id)
        except ResourceFailed:  # only if what is not known turns out to have changed
            worst = Decision(Verdict.REPLACE, best.row)
        return worst, best.verdict if best.verdict < worst.verdict else None

    def _explain(self, result: PlannedChange, wanted: Resolved) -> None:
        if result.verdict is None or result.row is None or result.row.applied is None:
            result.differences, result.wanted = diff.of_new(wanted.applied), wanted
            return
        stored = self._reader.resource(result.row)
        result.differences = diff.between(stored, wanted, result.verdict)
        if result.verdict is not Verdict.KEEP:
            result.cause = diff.other_cause(stored, wanted, result.differences)

    def _context(
        self, change: PlannedChange, compiled: CompiledDefinition, spec: ResourceSpec, wanted: Resolved
    ) -> StepContext:
        """As its handler would get it."""
        row = change.row if change.verdict is Verdict.UPDATE else None
        row = row or compiled.new_row(self._reader.runtime.new_id(), self._now, change.stack.id, spec)
        ctx = StepContext(self._reader, row, self._now, stack_ref=change.stack)
        ctx.applied, ctx.compiled = wanted.applied, compiled
        ctx.action = Action.UPDATE if row.applied else Action.CREATE
        return ctx

    def _inside(
        self,
        owner: PlannedChange,
        compiled: CompiledDefinition,
        spec: ResourceSpec,
        wanted: Resolved,
        imports: Mapping[str, Adoption],
    ) -> list[PlannedChange]:
        runtime, parent = self._reader.runtime, owner.stack
        ctx = self._context(owner, compiled, spec, wanted)
        row, old = ctx.row, ctx.before_update
        if parent.depth >= runtime.settings.max_depth or wanted.applied.properties is UNKNOWN:
            owner.only_a_sample = True
            return []
        change = Change(old.properties, ctx.properties, old.changes_to(wanted.applied)) if row.applied else None
        content = wanted.resource_type.preview(ctx, change) if isinstance(wanted.resource_type, NestedStack) else None
        if content is None:
            owner.only_a_sample = True
            return []
        place = (parent.project, parent.root_id, parent.id, spec.name, parent.depth + 1)
        if row.child_stack_id:
            stack = self._reader.stack_ref(row.child_stack_id)
        else:
            stack = StackReference(runtime.new_id(), shortened(ctx.physical_name), *place)
        definition = nested_definition(compiled, spec.name, spec.type, content)
        facade = {key: getattr(wanted.applied, key) for key in ("metadata", "deletion_policy", "update_policy")}
        pseudo = (
            partial(runtime.definitions.pseudo_parameters, stack) if row.child_stack_id else unknown_pseudo_parameters
        )
        child = CompiledDefinition(
            replace(definition, facade=facade).with_secrets(ctx.secrets()), compiled.bundle, pseudo
        )
        if before := stacks.get(self._reader.session, stack.id):
            was = self._reader.compiled(before.definition_id, stack)
            owner.same_outputs = _alike(was, child) and not owner.differences
            owner.same_reference = REFERENCE_OUTPUT not in {*was.outputs, *child.outputs}
        if isinstance(content, BatchedResources):
            owner.batches, owner.names_known = content.batches, content.names_known
            touched = {name for batch in content.batches for name in (*batch.change, *batch.add)}
            nested = self.stack(stack, child, imports, {}, lambda member: member.name not in touched)
        else:
            owner.only_a_sample = isinstance(content, NestedResources) and not is_known(ctx.properties)
            nested = self.stack(stack, child, imports, {})
        if before and isinstance(content, NestedResources) and diff.hinges_on_unknowns(owner.differences):
            _mark_uncertain(nested)
        return nested

    def _existing(self, stack: StackReference, row: ResourceRow, verdict: Verdict | None) -> PlannedChange:
        """A resource that is kept or deleted whole, with everything in it."""
        budget.charge_for(budget.Item.MEMBER)
        stored = self._reader.resource(row)
        result = PlannedChange(row.name, row.type, verdict, stack, row, mask(dict(stored.properties), stored.secrets()))
        result.stake, result.physical_id = Stake.of(stored), withheld(stored.physical_id, stored.secrets())
        result.is_stack, result.nested = row.child_stack_id is not None, self._contents(row, verdict)
        if verdict is None and stored.is_retained:
            for one in result.walk():
                one.cause, one.stake = "the real thing is left as it is", Stake.NOTHING
        return result

    def _contents(self, owner: ResourceRow, verdict: Verdict | None) -> list[PlannedChange]:
        if owner.child_stack_id is None:
            return []
        return self.everything_in(self._reader.stack_ref(owner.child_stack_id), verdict)

    def everything_in(self, stack: StackReference, verdict: Verdict | None) -> list[PlannedChange]:
        rows = resources.of_stack(self._reader.session, stack.id)
        shown = resources.shown(rows)
        # A delete also takes the originals that an unfinished replacement left, and those are the ones with the data.
        spare = [row for row in rows if verdict is None and row.applied and row is not shown[row.name]]
        return [self._existing(stack, row, verdict) for row in (*shown.values(), *spare)]


def _left_for_an_import(rows: Sequence[ResourceRow]) -> list[ResourceRow]:
    """An import sets aside the creates that failed with nothing to show."""
    if any(row.applied and (row.physical_id or row.status != Status.FAILED) for row in rows):
        raise ResourceFailed("It cannot be imported: the stack has built this resource already, or begun to.")
    return [row for row in rows if row.applied is None]


def _with_stakes(nested: Sequence[PlannedChange]) -> list[PlannedChange]:
    pruned = (replace(one, nested=_with_stakes(one.nested)) for one in nested)
    return [one for one in pruned if one.nested or one.stake is not Stake.NOTHING]


def _mark_uncertain(nested: Sequence[PlannedChange]) -> None:
    for one in (inner for top in nested for inner in top.walk()):
        one.best_case = None if one.verdict is Verdict.KEEP else Verdict.KEEP


def _alike(old: CompiledDefinition, new: CompiledDefinition) -> bool:
    def inputs(compiled: CompiledDefinition) -> Json:
        files = compiled.bundle.files
        read = {key: files.get(key) for output in compiled.outputs.values() for key in uses(output.value).files}
        return [compiled.template and compiled.template.without_renames, compiled.parameters, read]

    return same(inputs(old), inputs(new))


class _ScopeOfWhatStays(StackScope):
    """What a resource will give is known only if the update leaves it alone."""

    def __init__(
        self, reader: Reader, stack: StackReference, compiled: CompiledDefinition, seen: Mapping[str, PlannedChange]
    ) -> None:
        self._staying: dict[str, ResourceRow] = {}
        super().__init__(reader, stack, compiled, self._staying)
        self._seen = seen

    def _stays(self, name: str, *, unchanged: bool) -> bool:
        seen = self._seen[name]
        in_place = seen.verdict is Verdict.UPDATE and seen.same_reference and not unchanged
        if seen.row is None or seen.uncertain or not (in_place or seen.changes_nothing):
            return False
        self._staying[name] = seen.row
        return True

    def all_stay(self, names: Collection[str]) -> bool:
        return all(self._seen[name].changes_nothing for name in names)

    def reference(self, resource: str) -> Json:
        if self._stays(resource, unchanged=False):
            return super().reference(resource)
        return self._seen[resource].imported_as or UNKNOWN

    def attribute(self, resource: str, name: str, path: Sequence[str | int]) -> Json:
        seen = self._seen[resource]
        if seen.attributes and not seen.uncertain:
            return self._noting_secrets(select_path(seen.attributes.get(name, UNKNOWN), path))
        return super().attribute(resource, name, path) if self._stays(resource, unchanged=True) else UNKNOWN

    def attributes(self, resource: str) -> Json:
        return super().attributes(resource) if self._stays(resource, unchanged=True) else UNKNOWN
