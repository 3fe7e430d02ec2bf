"""Comparing a tree of stacks with what is really there, a task for each resource, and repairing what differs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from app.contract import Action, LiveReadable, Status
from app.engine.features import drift_findings
from app.engine.model.resource_state import Applied
from app.engine.model.stack_ref import StackReference
from app.engine.model.steps import MOST_TAKEOVERS, new_step
from app.engine.operations import health, lifecycle
from app.engine.operations.lifecycle import OperationOptions
from app.engine.read.stored import Reader
from app.engine.runtime.documents import write
from app.engine.runtime.runtime import Runtime, Transaction
from app.engine.steps import commit, readings
from app.engine.steps.context import StepContext
from app.engine.steps.invoke import Later
from app.engine.steps.readings import Found
from app.planning.groups.next_batch import DRIFTED_REVISION
from app.planning.schedules import Schedule
from app.state.documents import DRIFT, DRIFT_FINDING, DRIFT_NOT_READ
from app.state.drift import Drift, DriftReport, Finding, RepairStatus, ReportStatus
from app.state.health import Health, Reading
from app.state.payloads import DriftSchedule, Plan, ReadDrift
from app.state.states import Purpose
from app.store.db.connection import Session
from app.store.queries import documents, resources, stacks, steps
from app.store.schema.rows import ResourceRow, StackRow, StepRow
from app.template.masking import found_in, leaves
from app.template.values import Json

_LONGEST_CHECK_SECONDS = 600


def why_not_now(session: Session, root: StackRow, *, repair: bool) -> str | None:
    if root.status == Status.IN_PROGRESS or root.action in (Action.DELETE, Action.SUSPEND):
        return f"it is {root.action}_{root.status}"
    if repair and root.status == Status.FAILED and root.action != Action.CHECK:
        return f"it is {root.action}_FAILED, and repairing would carry that on: retry or update it first"
    if repair and root.definition_id != root.completed_definition_id:
        return "its last create or update did not finish, and repairing would carry that on: update it first"
    return "a check is running" if steps.any_in_tree(session, root.id, ReadDrift) else None


def is_repair_unfinished(tx: Transaction, root: StackRow) -> bool:
    """The latest repair could not read everything, and nothing but its own update has happened to the stack since."""
    report = report_of(tx, root)
    asked = report and report.repair and report.unreadable and root.updated_at in (report.seen, report.finished_at)
    return bool(asked) and why_not_now(tx.session, root, repair=True) is None


def begin(tx: Transaction, root: StackRow, *, repair: bool) -> None:
    for old in documents.find(tx.session, root.project, DRIFT_FINDING, root.id):
        documents.remove(tx.session, DRIFT_FINDING, old.id)
    readable, skipped = _readable(tx, root)
    if skipped:
        write(tx, root.project, DRIFT_NOT_READ, root.id, skipped, root.id)
    else:
        documents.remove(tx.session, DRIFT_NOT_READ, root.id)
    reader = Reader(tx.runtime, tx.session)
    new = [
        new_step(reader.stack_ref(row.stack_id), ReadDrift(seen=row.updated_at, path=path), row.name)._replace(
            resource_id=row.id,
            started_at=tx.now,
            deadline=tx.now + _LONGEST_CHECK_SECONDS,
        )
        for path, row in readable
    ]
    tx.due += steps.add(tx.session, new, tx.now)
    report = DriftReport(
        started_at=tx.now, seen=root.updated_at, total=len(new), pending=len(new), skipped=len(skipped)
    )
    _advance(tx, root, replace(report, repair="asked") if repair else report)


def _readable(tx: Transaction, root: StackRow) -> tuple[list[tuple[str, ResourceRow]], list[str]]:
    """The resources to read, by path, and the paths of the real things whose type cannot read them."""
    found, skipped, prefixes = [], [], {root.id: ""}
    deleted = {stack.id for stack in stacks.subtree(tx.session, root) if stack.deleted_at is not None}
    while prefixes:
        level = [row for row in resources.of_stacks(tx.session, list(prefixes)) if row.current and row.applied]
        for row in level:
            resource_type = tx.runtime.catalog.get(row.implementation)
            reads = isinstance(resource_type, LiveReadable) and row.physical_id
            if reads or row.child_stack_id in deleted:
                found.append((prefixes[row.stack_id] + row.name, row))
            elif resource_type is None or resource_type.acts_outside:
                skipped.append(prefixes[row.stack_id] + row.name)
        prefixes = {row.child_stack_id: f"{prefixes[row.stack_id]}{row.name}/" for row in level if row.child_stack_id}
    return found, skipped


def read(runtime: Runtime, step: StepRow, now: float) -> None:
    reader, finding = Reader(runtime), None
    row = resources.get(reader.session, step.resource_id or 0)
    if row is not None and _as_seen(row, step.payload_as(ReadDrift).seen):
        ctx = StepContext(reader, row, now, step)
        if isinstance(found := _look(ctx, step), Later):
            runtime.publish(commit.postpone(runtime.database.writer, ctx, step, found))
            return
        finding = drift_findings.of(ctx, found)
    with runtime.transaction(step.root_id) as tx:
        if steps.lock(tx.session, step) is not None:
            _record(tx, step, finding)


def _as_seen(row: ResourceRow, updated_at: float) -> bool:
    """Whatever else happens to the resource comes first."""
    return row.current and row.updated_at == updated_at and row.status != Status.IN_PROGRESS


def _look(ctx: StepContext, step: StepRow) -> Found | Later:
    if step.takeovers >= MOST_TAKEOVERS:
        return Found(Reading(Health.UNKNOWN, ctx.now, "The workers that read it kept stopping."))
    if step.payload_as(ReadDrift).reading is not None and ctx.now >= (step.deadline or 0):
        return Found(Reading(Health.UNKNOWN, ctx.now, "Its check did not finish."))
    if (child := ctx.child.state()) and child.action is Action.DELETE:
        return Found(Reading(Health.GONE, ctx.now, "Its nested stack was deleted.", "NotFound"))
    return readings.take(ctx, step, readings.FOR_A_REPORT, with_properties=True)


def _record(tx: Transaction, step: StepRow, finding: Finding | None) -> None:
    steps.remove(tx.session, [step.id])
    root, payload = tx.stack(step.root_id), step.payload_as(ReadDrift)
    row = resources.get(tx.session, step.resource_id or 0)
    if not (report := report_of(tx, root)):  # the stack was deleted meanwhile
        return
    if row and row.current and not _as_seen(row, payload.seen):
        finding = Finding(Drift.IN_TRANSITION, None, "It was being changed during the check.")
    if finding and row and row.current:
        finding = replace(finding, path=payload.path, type=row.type, row=row.id, seen=row.updated_at)
        write(tx, root.project, DRIFT_FINDING, f"{root.id}/{row.id}", finding.to_json(), root.id)
        was_read = finding.repair is not None
        report = replace(report, drifted=report.drifted + was_read, unreadable=report.unreadable + (not was_read))
    _advance(tx, root, replace(report, pending=report.pending - 1))


def report_of(tx: Transaction, root: StackRow) -> DriftReport | None:
    found = Reader(tx.runtime, tx.session).documents(root.project).get(DRIFT, root.id)
    return DriftReport.from_json(found.body) if found else None


def save(tx: Transaction, root: StackRow, report: DriftReport) -> None:
    write(tx, root.project, DRIFT, root.id, report.to_json(), root.id)


def _advance(tx: Transaction, root: StackRow, report: DriftReport) -> None:
    if not report.pending:
        complete = ReportStatus.INCOMPLETE if report.unreadable else ReportStatus.IN_SYNC
        report = replace(report, status=ReportStatus.DRIFTED if report.drifted else complete, finished_at=tx.now)
        own = steps.of_stack(tx.session, root.id)
        tx.due += steps.wake(
            tx.session, [one.id for one in own if isinstance(one.payload, Plan) and one.payload.converge]
        )
        if report.drifted:
            tx.stack_event(root, f"Drift found in {report.drifted} of {report.total} resources")
        if report.repair:
            report = replace(report, repair=_repair(tx, root, report))
    save(tx, root, report)


def _repair(tx: Transaction, root: StackRow, report: DriftReport) -> RepairStatus:
    """Note what is really there as what was applied, and update the stack to the definition that it has."""
    if not report.drifted:
        return "not needed"
    if root.updated_at != report.seen or why_not_now(tx.session, root, repair=True):
        return "superseded"
    accept_findings(tx, findings_of(tx, root))
    compiled = tx.runtime.definitions.compiled(tx.session, root.definition_id, StackReference.of(root))
    # Rolling back would only ask for the same definition again.
    lifecycle.update(tx, root, compiled, replace(OperationOptions.of(compiled), rollback=False, purpose=Purpose.REPAIR))
    return "started"


def findings_of(tx: Transaction, root: StackRow) -> list[Finding]:
    found = Reader(tx.runtime, tx.session).documents(root.project).find(DRIFT_FINDING, root.id)
    return [Finding.from_json(one.body) for one in found]


def accept_findings(tx: Transaction, found: Sequence[Finding]) -> None:
    for finding in found:
        row = resources.get(tx.session, finding.row)
        if not (row and _as_seen(row, finding.seen) and finding.is_repairable):
            continue
        if finding.reading:
            health.mark_failed(tx, row, finding.reading)
        if finding.live:
            applied = _as_found(Reader(tx.runtime, tx.session).resource(row).applied, finding.live)
            resources.change(tx.session, row.id, applied=applied.encrypt(tx.runtime.keyring))
        outdate_members_around(tx, row)


def outdate_members_around(tx: Transaction, row: ResourceRow) -> None:
    """The groups that it is in, at any depth, then give it a batch."""
    reader = Reader(tx.runtime, tx.session)
    owner: ResourceRow | None = row
    while owner is not None:
        if owner.revision is not None:
            resources.change(tx.session, owner.id, revision=DRIFTED_REVISION)
        stack = tx.stack(owner.stack_id)
        owner = reader.shown(stack.parent_id, stack.parent_resource or "") if stack.parent_id else None


def _as_found(old: Applied, live: Mapping[str, Json]) -> Applied:
    hidden = leaves([value for key, value in live.items() if found_in(old.properties.get(key), old.secrets)])
    # What is wanted stays as the attempt, so that a check after a repair that failed still finds the drift.
    secrets, drifted = sorted({*old.secrets, *hidden}), sorted({*old.drifted, *live})
    return replace(
        old, properties={**old.properties, **live}, secrets=secrets, attempt=old.attempt or old, drifted=drifted
    )


def set_schedule(tx: Transaction, root: StackRow, schedule: DriftSchedule | None) -> None:
    """A schedule is a step that is due at its next firing."""
    steps.remove_timer(tx.session, root.id, DriftSchedule)
    if schedule is not None and (due := next_firing(schedule, tx.now)) is not None:
        tx.due += steps.add(tx.session, [new_step(root, schedule)], tx.now, due - tx.now)


def next_firing(schedule: DriftSchedule, now: float) -> float | None:
    return Schedule(schedule.timezone, schedule.cron).next_after(now)


def fire(runtime: Runtime, step: StepRow, now: float) -> None:
    """A firing that finds the stack busy is left out."""
    schedule = step.payload_as(DriftSchedule)
    with runtime.transaction(step.root_id) as tx:
        if steps.lock(tx.session, step) is None or (root := stacks.get(tx.session, step.root_id)) is None:
            return
        if why_not_now(tx.session, root, repair=False) is None:
            begin(tx, root, repair=schedule.repair and why_not_now(tx.session, root, repair=True) is None)
        set_schedule(tx, root, schedule)
