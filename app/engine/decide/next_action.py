"""What an action step finds that it has to do, before it does anything."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.contract import Action, Adoption, ResourceFailed, Status, Verdict
from app.engine.decide import claims, protection
from app.engine.decide.resolve import Resolved, resolve
from app.engine.decide.verdict import (
    Decision,
    decide,
    is_displaced,
    only_lifts_protection,
    only_was_cut_short,
    restriction,
)
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.model.resource_state import Applied, ResourceState
from app.engine.read.evaluation import StackScope
from app.engine.read.stored import Reader
from app.planning.backoff import poll_delay
from app.state.documents import DRIFT_FINDING
from app.state.drift import Finding
from app.state.payloads import Apply, Delete, Reconcile, ResourcePayload
from app.state.states import Purpose, Role
from app.state.transitions import RESOURCE, ResourceEvent
from app.store.queries import resources, stacks
from app.store.schema.rows import ResourceRow, StepRow
from app.template.binding.bound import ResourceSpec

STATE_CHANGED = "state changed"
_MOST_POLLS_FOR_A_CLAIMANT = 16  # about a minute


@dataclass(frozen=True)
class Act:
    """Run a handler. The row goes from `before` to `during`; if `during` has no id, it is a new row."""

    action: str
    before: ResourceRow
    during: ResourceRow
    displaces: int | None = None  # the row that was current
    requires: list[int] | None = None  # the row's edges once an update has succeeded
    restoring: bool = False


@dataclass(frozen=True)
class Keep:
    """No handler has anything to do, though the row's bookkeeping may change."""

    before: ResourceRow | None = None
    after: ResourceRow | None = None
    displaces: int | None = None


@dataclass(frozen=True)
class Pause:
    """Wait for a hook to be cleared, for another action to end, or for others to claim what it holds."""

    row: ResourceRow
    hook: str | None = None
    seconds: float | None = None  # look again this soon, since nothing will wake it


@dataclass(frozen=True)
class Refuse:
    """The step fails before any handler ran, so the resource itself is no worse than it was."""

    row: ResourceRow | None
    failure: ResourceFailed
    keeps_status: bool = False


@dataclass(frozen=True)
class Look:
    """What to do depends on how the real thing is now."""

    row: ResourceRow
    needs_an_answer: bool  # otherwise the step goes on after a reading that settles nothing


@dataclass(frozen=True)
class DeleteFirst:
    """These rows go, and then the step starts again. `successor` holds the name meanwhile."""

    rows: Sequence[ResourceRow]
    successor: ResourceRow | None


@dataclass(frozen=True)
class Unprotect:
    """The update only lifts its protection. That counts even if the resource then cannot be repaired."""

    row: ResourceRow


Intent = Act | Keep | Pause | Refuse | Look | DeleteFirst | Unprotect


def intent_of(reader: Reader, step: StepRow, now: float) -> Intent:
    payload = step.payload
    if isinstance(payload, Apply):
        return Keep() if payload.only_wait else _to_apply(reader, step, now)
    row = resources.get(reader.session, step.resource_id or 0)
    if row is None or row.role == Role.TOMBSTONE:
        return Keep()
    if isinstance(payload, Reconcile):
        if row.status == Status.IN_PROGRESS:
            return Pause(row)
        # Whatever brings it back into use asks for reconciling again.
        in_use = row.current and row.action not in (Action.DELETE, Action.SUSPEND)
        return Act(payload.goal, row, row) if in_use else Keep()
    if isinstance(payload, Delete) and step.attached and row.role != Role.DUPLICATE:
        compiled = reader.compiled(row.definition_id, reader.stack_ref(row.stack_id))
        if hook := pending_hook(reader, compiled, step, "pre-delete"):
            return Pause(row, hook)
        refusal = protection.refusal_to_delete(reader, row, payload.retain)
        if refusal := refusal or protection.refusal_to_roll_back(reader, row):
            return Refuse(row, refusal, keeps_status=True)
        if step.polls < _MOST_POLLS_FOR_A_CLAIMANT and claims.may_be_wanted_soon(reader, row):
            return Pause(row, seconds=poll_delay(step.polls + 1, reader.runtime.random.random()))
    if not isinstance(payload, Delete) and reader.resource(row).is_broken:
        # Succeeding at another action must not make it look sound.
        return Refuse(row, ResourceFailed("Its last create or update did not succeed.", kind="ResourceInError"))
    return Act(payload.goal, row, _in_progress(row, payload.goal, now))


def pending_hook(reader: Reader, compiled: CompiledDefinition, step: StepRow, hook: str) -> str | None:
    """As in Heat, the hooks of a create or a delete hold only while the resource's own stack is created or deleted."""
    if hook not in compiled.registry.hooks(step.name or "") or hook in step.payload_as(ResourcePayload).cleared:
        return None
    if (action := hook.partition("-")[2].upper()) == Action.UPDATE:
        return hook
    stack = stacks.get(reader.session, step.stack_id)
    return hook if stack and stack.action == action else None


def _to_apply(reader: Reader, step: StepRow, now: float) -> Intent:
    stack, payload = reader.stack_ref(step.stack_id), step.payload_as(Apply)
    compiled = reader.compiled(step.definition_id or "", stack)
    spec = compiled.spec(step.name or "")
    if spec is None:
        raise LookupError(f"{step.label} is not in its definition")
    rows = resources.named(reader.session, stack.id, {spec.name, *spec.requires})
    own = [row for row in rows if row.name == spec.name]
    inputs = {row.name: row for row in rows if row.current}
    current = inputs.pop(spec.name, None)
    shown = resources.shown(own).get(spec.name)

    revision, purpose = payload.revision, payload.purpose
    if current and revision and current.revision == revision and _is_sound(current):
        return Keep()  # an earlier operation was already bringing this member to the revision
    if shown and (hook := pending_hook(reader, compiled, step, "pre-update" if shown.applied else "pre-create")):
        return Pause(shown, hook)
    try:
        wanted = resolve(reader, compiled, spec, StackScope(reader, stack, compiled, inputs))
        if current and purpose is Purpose.REPAIR and _is_no_part_of_the_repair(reader, current, wanted):
            return Keep(current, current._replace(revision=revision))
        if current and current.status == Status.FAILED and only_lifts_protection(reader.resource(current), wanted):
            return Unprotect(current)
        decision = decide(reader, own, wanted, compiled.id, undoing=payload.undoing, read=payload.read)
    except ResourceFailed as failure:
        return Refuse(shown, failure, keeps_status=failure.kind in protection.REFUSALS)
    if decision.row and decision.replaced_if:
        return Look(decision.row, needs_an_answer=not only_was_cut_short(reader.resource(decision.row)))
    refusal = restriction(compiled, spec.name, decision.verdict)
    if purpose and decision.row and (decision.verdict is Verdict.REPLACE or decision.overwrites):
        refusal = refusal or protection.refusal_to_lose_data(reader, decision.row, purpose)
        if purpose is Purpose.REPAIR:
            refusal = refusal or protection.refusal_to_replace_the_healthy(reader.resource(decision.row))
    if refusal:
        return Refuse(shown, refusal, keeps_status=True)
    if decision.in_the_way:
        vacant = current is None or current in decision.in_the_way
        successor = compiled.new_row(reader.runtime.new_id(), now, stack.id, spec) if vacant else None
        return DeleteFirst(decision.in_the_way, successor)
    requires = sorted(row.id for row in inputs.values())
    return _carry_out(reader, step, compiled, spec, wanted, decision, current, requires, now)


def _is_no_part_of_the_repair(reader: Reader, row: ResourceRow, wanted: Resolved) -> bool:
    """It is if the report says so, or if it uses something that the repair has changed."""
    resource = reader.resource(row)
    if row.applied is None or resource.is_marked or wanted.resource_type.is_stack:
        return resource.is_marked
    findings = reader.documents(resource.stack.project)
    finding = findings.get(DRIFT_FINDING, f"{resource.stack.root_id}/{row.id}")
    if finding and Finding.from_json(finding.body).is_repairable:
        return False
    return (resource.applied.attempt or resource.applied).same_as(wanted.applied) and not is_displaced(resource)


def _carry_out(
    reader: Reader,
    step: StepRow,
    compiled: CompiledDefinition,
    spec: ResourceSpec,
    wanted: Resolved,
    decision: Decision,
    current: ResourceRow | None,
    requires: list[int],
    now: float,
) -> Intent:
    keyring, row, payload = reader.runtime.keyring, decision.row, step.payload_as(Apply)
    if row is None or decision.verdict is Verdict.REPLACE:
        row = compiled.new_row(reader.runtime.new_id(), now, step.stack_id, spec)
    displaces = current.id if current and current.id != row.id else None
    chosen = row._replace(role=Role.CURRENT, type=spec.type, implementation=wanted.resource_type.name)

    if decision.verdict is Verdict.UPDATE:
        attempt = Applied.decrypt(keyring, row.applied).attempting(wanted.applied)
        # Until the update succeeds the resource may still use what it was built with, so it has both sets of edges.
        edges = sorted({*row.requires, *requires})
        during = chosen._replace(applied=attempt.encrypt(keyring), requires=edges, needs_repair=False)
        resource = reader.resource(row)
        degraded = row.id in payload.read and resource.reading is not None
        restoring = degraded or is_displaced(resource) or not resource.was_built
        return Act(Action.UPDATE, row, _in_progress(during, Action.UPDATE, now), displaces, requires, restoring)
    built = chosen._replace(applied=wanted.applied.encrypt(keyring), requires=requires, definition_id=compiled.id)
    if decision.verdict is Verdict.KEEP:
        kept = built._replace(revision=payload.revision, protected=wanted.applied.protects)
        return Keep(row, kept, displaces)
    if wanted.applied.external_id is not None:
        external = built._replace(physical_id=wanted.applied.external_id)
        return Act(Action.CHECK, row, _in_progress(external, Action.CHECK, now), displaces)
    born = built._replace(created_at=now, needs_repair=False, rolled_in=payload.rolling)
    action = Action.CREATE
    record = ResourceState.decrypt(keyring, row.state).adoption
    if record and not (adoption := Adoption.from_json(record)).only_inside:
        action, born = Action.ADOPT, _adopting(reader, step, born, wanted, adoption)
    return Act(action, row, _in_progress(born, action, now), displaces)


def _adopting(reader: Reader, step: StepRow, row: ResourceRow, wanted: Resolved, adoption: Adoption) -> ResourceRow:
    if wanted.resource_type.is_stack:
        return row
    return row._replace(
        physical_id=adoption.physical_id,
        token=adoption.token or row.token,
        state=ResourceState.adopting(adoption).encrypt(reader.runtime.keyring),
        borrowed_by=step.root_id if adoption.borrowed else None,
    )


def _is_sound(row: ResourceRow) -> bool:
    return row.status == Status.COMPLETE and row.applied is not None and not row.needs_repair


def _in_progress(row: ResourceRow, action: str, now: float) -> ResourceRow:
    status = RESOURCE.next(Status(row.status), ResourceEvent.BEGIN)
    return row._replace(action=action, status=status, reason=STATE_CHANGED, updated_at=now)
