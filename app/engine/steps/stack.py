"""The steps that belong to a stack and not to a resource: planning an update, and its timer."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from app.contract import Action, ResourceFailed, Status, Verdict
from app.engine.decide import protection
from app.engine.decide.resolve import resolve
from app.engine.decide.verdict import decide
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.model.stack_ref import StackReference
from app.engine.operations import lifecycle, renames, scheduling
from app.engine.operations.scheduling import Wanted
from app.engine.read.evaluation import StackScope
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction, log
from app.planning.graph import in_order
from app.planning.renames import declared_renames, why_ambiguous
from app.state.payloads import Apply, Delete, Plan
from app.state.states import Purpose, Role
from app.store.db.errors import StoreError
from app.store.queries import resources, steps
from app.store.schema.rows import ResourceRow, StackRow, StepRow
from app.template.binding.bound import ResourceSpec

_SECONDS_FOR_A_REFRESH = 0.5
_SECONDS_FOR_AN_ACTION = 1.0


def time_out(runtime: Runtime, step: StepRow, now: float) -> None:
    with runtime.transaction(step.root_id) as tx:
        if steps.lock(tx.session, step) is None:
            return
        lifecycle.credit_holds(tx, step.root_id)
        stack = tx.stack(step.stack_id)
        if stack.deadline is not None and stack.deadline > tx.now:
            tx.due += steps.reschedule(tx.session, step, max(1.0, stack.deadline - tx.now))
            return
        cause = ResourceFailed(f"Stack {stack.action} timed out", kind="Timeout")
        lifecycle.fail(tx, stack, "Timed out", cause, stop="the stack timed out")


def plan(runtime: Runtime, step: StepRow, now: float) -> None:
    reader = Reader(runtime)
    stack_ref = reader.stack_ref(step.stack_id)
    if stack_ref.depth == 0 and steps.any_awaited_refresh(reader.session, step.root_id):  # of an earlier operation
        runtime.publish(steps.reschedule(runtime.database.writer, step, _SECONDS_FOR_A_REFRESH))
        return
    compiled = reader.compiled(step.definition_id, stack_ref) if step.definition_id else None
    # A plan that keeps killing its worker is left to the resources' own steps, which fail one by one.
    kept = _needing_nothing(reader, stack_ref, compiled) if compiled and not step.takeovers else {}
    with runtime.transaction(step.root_id) as tx:
        if (locked := steps.lock(tx.session, step)) is None:
            return
        stack = tx.stack(step.stack_id)
        specs = compiled.resources if compiled else {}
        if not _rename(tx, locked, stack, specs):
            return
        rows, running = resources.outline(tx.session, stack.id), steps.of_stack(tx.session, stack.id)
        sound = {row.id for row in rows if row.current and row.status == Status.COMPLETE}
        sound -= {row.id for row in rows if row.needs_repair}
        if any(row.id not in sound for row in kept.values()):  # one was marked unhealthy since it was read
            tx.due += steps.reschedule(tx.session, locked, 0)
            return
        leaving, purpose = {row.name for row in rows if row.name not in specs}, step.payload_as(Plan).purpose
        if refusal := _refusal_to_remove(Reader(runtime, tx.session), stack.id, leaving, purpose):
            lifecycle.finish_step(tx, locked, refusal)
            return
        lifecycle.retire(tx, rows, running, leaving)
        if compiled:
            resources.change_many(tx.session, [row.id for row in kept.values()], definition_id=compiled.id)
            wanted = [
                Wanted(spec, compiled, Apply(purpose=purpose)) for name, spec in specs.items() if name not in kept
            ]
            scheduling.stop(
                tx, _deleting_data(Reader(runtime, tx.session), running, specs.keys() - kept), "it is wanted again"
            )
            scheduling.schedule_apply(
                tx, stack, wanted, {row.name for row in rows if row.role != Role.DUPLICATE}, running
            )
        lifecycle.finish_step(tx, locked)


def _refusal_to_remove(
    reader: Reader, stack_id: str, names: Collection[str], purpose: Purpose | None
) -> ResourceFailed | None:
    """Before anything else is changed, so that what a protected resource needs stays too."""
    for row in resources.named(reader.session, stack_id, names):
        refusal = protection.refusal_to_delete(reader, row)
        if refusal := refusal or (
            protection.refusal_to_lose_data(reader, row, purpose) if purpose and row.current else None
        ):
            return ResourceFailed(refusal.message, kind=refusal.kind, path=(row.name,))
    return None


def _deleting_data(reader: Reader, running: Sequence[StepRow], names: Collection[str]) -> list[StepRow]:
    """The provider may not have done it yet."""
    deletes = (step for step in running if isinstance(step.payload, Delete) and step.name in names)
    rows = ((step, resources.get(reader.session, step.resource_id or 0)) for step in deletes)
    return [step for step, row in rows if row and row.role != Role.DUPLICATE and reader.resource(row).holds_data]


def _rename(tx: Transaction, step: StepRow, stack: StackRow, specs: Mapping[str, ResourceSpec]) -> bool:
    """Whether planning can go on. If not, the step has failed or will run again."""
    goes_back = stack.rolling_back or step.payload_as(Plan).purpose is Purpose.HEALING
    if goes_back := goes_back or tx.stack(stack.root_id).action == Action.RESTORE:
        renames.undo(tx, stack.id, specs)
    if not any(spec.renamed_from for spec in specs.values()):
        return True
    declared = declared_renames(specs, {row.name for row in resources.outline(tx.session, stack.id)})
    if declared.ambiguous and not goes_back:
        old, new = min(declared.ambiguous.items())
        lifecycle.finish_step(tx, step, ResourceFailed(why_ambiguous(old, new), path=(new,)))
        return False
    if declared.pending.keys() & renames.busy_names(tx.session, stack.id):
        tx.due += steps.reschedule(tx.session, step, _SECONDS_FOR_AN_ACTION)
        return False
    renames.carry_out(tx, stack.id, declared.pending)
    return True


def _needing_nothing(reader: Reader, stack: StackReference, compiled: CompiledDefinition) -> dict[str, ResourceRow]:
    """The resources that are exactly as wanted, and depend only on others that are. They get no task."""
    by_name: dict[str, list[ResourceRow]] = defaultdict(list)
    for row in resources.of_stack(reader.session, stack.id):
        by_name[row.name].append(row)
    kept: dict[str, ResourceRow] = {}
    scope = StackScope(reader, stack, compiled, kept)
    for name in in_order({name: spec.requires for name, spec in compiled.resources.items()}):
        spec = compiled.resources[name]
        if not spec.requires <= kept.keys() or compiled.registry.hooks(name):
            continue
        try:
            if same := _unchanged(reader, compiled, spec, scope, by_name[name], [kept[n].id for n in spec.requires]):
                kept[name] = same
        except StoreError:
            raise
        except Exception:
            log.debug("Leaving %s/%s to its own step, which reports the failure", stack.name, name)
    return kept


def _unchanged(
    reader: Reader,
    compiled: CompiledDefinition,
    spec: ResourceSpec,
    scope: StackScope,
    rows: Sequence[ResourceRow],
    requires: Sequence[int],
) -> ResourceRow | None:
    row = next((row for row in rows if row.current), None)
    if row is None or row.status != Status.COMPLETE or row.needs_repair or row.child_stack_id or row.type != spec.type:
        return None
    wanted = resolve(reader, compiled, spec, scope)
    as_wanted = reader.resource(row).applied.same_as(wanted.applied) and row.protected == wanted.applied.protects
    as_wanted = as_wanted and set(row.requires) == set(requires)
    return row if as_wanted and decide(reader, [row], wanted, compiled.id).verdict is Verdict.KEEP else None
