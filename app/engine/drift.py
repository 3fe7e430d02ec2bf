"""Comparing a tree of stacks with what is really there, a task for each resource, and mending what differs."""

from collections.abc import Mapping
from dataclasses import replace

from app.contract import Action, ResourceType, Retry, Status
from app.engine import handlers, health, operations
from app.engine.context import StepContext
from app.engine.core import Core, Transaction
from app.engine.doorbell import StepKind
from app.engine.identity import Identity
from app.engine.operations import DRIFT, DRIFT_FINDING, Terms
from app.engine.phases import MOST_TAKEOVERS, Goal, new_step
from app.engine.project_documents import ProjectDocuments, write
from app.engine.reading import Reader
from app.planning.backoff import poll_delay
from app.planning.change import same
from app.planning.rolling import DRIFTED_REVISION
from app.planning.schedules import Schedule
from app.planning.secrets import MASK, found_in, leaves, mask
from app.store import documents, resources, stacks, steps
from app.store.database import StoreError
from app.store.rows import ResourceRow, StackRow, StepRow
from app.template.values import Json

RUNNING, IN_SYNC, DRIFTED, INCOMPLETE = "running", "in sync", "drifted", "incomplete"
CHANGED, REMOVED, UNREADABLE = "changed", "removed", "unreadable"
_LONGEST_CHECK_SECONDS = 600


def why_not_now(tx: Transaction, root: StackRow, *, repair: bool) -> str | None:
    if root.status == Status.IN_PROGRESS or root.action in (Action.DELETE, Action.SUSPEND):
        return f"it is {root.action}_{root.status}"
    if repair and root.status == Status.FAILED and root.action != Action.CHECK:
        return f"it is {root.action}_FAILED, and repairing would carry that on: retry or update it first"
    if repair and root.definition_id != root.completed_definition_id:
        return "its last create or update did not finish, and repairing would carry that on: update it first"
    return "a check is running" if _report(tx, root).get("status") == RUNNING else None


def begin(tx: Transaction, root: StackRow, *, repair: bool) -> None:
    for old in documents.find(tx.session, root.project, DRIFT_FINDING, root.id):
        documents.remove(tx.session, DRIFT_FINDING, old.id)
    readable, skipped = _readable(tx, root)
    report = {"status": RUNNING, "started_at": tx.now, "finished_at": None, "seen": root.updated_at}
    counts = {"total": len(readable), "pending": len(readable), "skipped": skipped, "drifted": 0, "unreadable": 0}
    reader = Reader(tx.core, tx.session)
    new = [
        new_step(reader.identity(row.stack_id), StepKind.CHECK, Goal.DRIFT, row.name)._replace(
            resource_id=row.id,
            options={"seen": row.updated_at, "path": path},
            started_at=tx.now,
            deadline=tx.now + _LONGEST_CHECK_SECONDS,
        )
        for path, row in readable
    ]
    tx.due += steps.add(tx.session, new, tx.now)
    _save(tx, root, report | counts | {"repair": "asked" if repair else None})


def _readable(tx: Transaction, root: StackRow) -> tuple[list[tuple[str, ResourceRow]], int]:
    """The resources to read, by path, and how many real things have a type that cannot read them."""
    found, skipped, prefixes = [], 0, {root.id: ""}
    deleted = {stack.id for stack in stacks.subtree(tx.session, root) if stack.deleted_at is not None}
    while prefixes:
        level = [row for row in resources.of_stacks(tx.session, list(prefixes)) if row.current and row.applied]
        for row in level:
            kind = tx.core.catalog.get(row.implementation)
            reads = kind and type(kind).read_live is not ResourceType.read_live and row.physical_id
            if reads or row.child_stack_id in deleted:
                found.append((prefixes[row.stack_id] + row.name, row))
            else:
                skipped += kind is None or kind.acts_outside
        prefixes = {row.child_stack_id: f"{prefixes[row.stack_id]}{row.name}/" for row in level if row.child_stack_id}
    return found, skipped


def read(core: Core, step: StepRow, now: float) -> None:
    reader, finding = Reader(core), None
    row = resources.get(reader.session, step.resource_id or 0)
    if row is not None and _as_seen(row, step.options["seen"]):
        ctx = StepContext(reader, row, now, step)
        try:
            if step.takeovers >= MOST_TAKEOVERS:
                raise RuntimeError("The workers that read it kept stopping.")
            child = ctx.child.state()
            finding = _compare(ctx, None if child and child.action is Action.DELETE else ctx.kind.read_live(ctx))
        except StoreError:
            raise
        except Exception as error:
            if isinstance(error, Retry) and now < (step.deadline or 0):
                delay = poll_delay(step.polls + 1, core.random.random()) if error.after is None else error.after
                core.publish(steps.reschedule(core.database.writer, step, delay, polls=step.polls + 1) or [])
                return
            said = ctx.masked(str(error)) if isinstance(error, Retry) else handlers.as_failure(error, step, ctx.masked)
            finding = {"drift": UNREADABLE, "error": str(said), "properties": []}
    with core.transaction(step.root_id) as tx:
        if steps.hold(tx.session, step) is not None:
            _record(tx, step, finding)


def _as_seen(row: ResourceRow, updated_at: float) -> bool:
    """Whatever else happens to the resource comes first."""
    return row.current and row.updated_at == updated_at and row.status != Status.IN_PROGRESS


def _compare(ctx: StepContext, live: Mapping[str, Json] | None) -> dict[str, Json] | None:
    if live is None:
        return {"drift": REMOVED, "properties": []}
    if ctx.applied.external_id is not None:  # its properties are not the stack's to say
        return None
    expected = ctx.applied.attempt.properties if ctx.applied.attempt else ctx.properties
    differing = {key: value for key, value in live.items() if not same(expected.get(key), value)}
    secrets, shown = ctx.secrets(), []
    for key, value in differing.items():
        hidden = bool(found_in(expected.get(key), secrets))  # what replaced a secret is likely one too
        actual = MASK if hidden else mask(value, secrets)
        shown.append({"name": key, "expected": mask(expected.get(key), secrets), "actual": actual})
    return {"drift": CHANGED, "properties": shown, "live": differing} if differing else None


def _record(tx: Transaction, step: StepRow, finding: dict[str, Json] | None) -> None:
    steps.remove(tx.session, [step.id])
    root, row = tx.stack(step.root_id), resources.get(tx.session, step.resource_id or 0)
    if not (report := _report(tx, root)):  # the stack was deleted meanwhile
        return
    if finding and row and _as_seen(row, step.options["seen"]):
        about = {"path": step.options["path"], "type": row.type, "row": row.id, "seen": row.updated_at}
        write(tx, root.project, DRIFT_FINDING, f"{root.id}/{row.id}", finding | about, root.id)
        report["unreadable" if finding["drift"] == UNREADABLE else "drifted"] += 1
    _save(tx, root, report | {"pending": report["pending"] - 1})


def _report(tx: Transaction, root: StackRow) -> dict[str, Json]:
    found = ProjectDocuments(tx.session, tx.core.vault, root.project).get(DRIFT, root.id)
    return dict(found.body) if found else {}


def _save(tx: Transaction, root: StackRow, report: dict[str, Json]) -> None:
    if not report["pending"]:
        status = DRIFTED if report["drifted"] else INCOMPLETE if report["unreadable"] else IN_SYNC
        report |= {"status": status, "finished_at": tx.now}
    write(tx, root.project, DRIFT, root.id, report, root.id)
    if report["status"] == DRIFTED:
        tx.stack_event(root, f"Drift found in {report['drifted']} of {report['total']} resources")
    if report["repair"] and not report["pending"]:
        write(tx, root.project, DRIFT, root.id, report | {"repair": _repair(tx, root, report)}, root.id)


def _repair(tx: Transaction, root: StackRow, report: Mapping[str, Json]) -> str:
    """Note what is really there as what was applied, and update the stack to the definition that it has."""
    if not report["drifted"]:
        return "not needed"
    if root.updated_at != report["seen"] or why_not_now(tx, root, repair=True):
        return "superseded"
    for finding in ProjectDocuments(tx.session, tx.core.vault, root.project).find(DRIFT_FINDING, root.id):
        row = resources.get(tx.session, finding.body["row"])
        if row is None or not _as_seen(row, finding.body["seen"]):
            continue
        if finding.body["drift"] == REMOVED:
            health.mark(tx, row, "It no longer exists", unhealthy=True)
        elif finding.body["drift"] == CHANGED:
            _take_as_applied(tx, row, finding.body["live"])
    blueprint = tx.core.library.blueprint(tx.session, root.definition_id, Identity.of(root))
    # Rolling back would only ask for the same definition again.
    operations.update(tx, root, blueprint, replace(Terms.of(blueprint), rollback=False))
    return "started"


def _take_as_applied(tx: Transaction, row: ResourceRow, live: Mapping[str, Json]) -> None:
    reader = Reader(tx.core, tx.session)
    old = reader.resource(row).applied
    hidden = leaves([value for key, value in live.items() if found_in(old.properties.get(key), old.secrets)])
    # What is wanted stays as the attempt, so that a check after a repair that failed still finds the drift.
    secrets = sorted({*old.secrets, *hidden})
    new = replace(old, properties={**old.properties, **live}, secrets=secrets, attempt=old.attempt or old)
    resources.change(tx.session, row.id, applied=new.seal(tx.core.vault))
    owner: ResourceRow | None = row
    while owner is not None:
        if owner.revision is not None:
            resources.change(tx.session, owner.id, revision=DRIFTED_REVISION)
        stack = tx.stack(owner.stack_id)
        owner = reader.shown(stack.parent_id, stack.parent_resource or "") if stack.parent_id else None


def set_schedule(tx: Transaction, root: StackRow, schedule: Mapping[str, Json] | None) -> None:
    """A schedule is a step that is due at its next firing."""
    steps.remove_timer(tx.session, root.id, Goal.DRIFT_TIMER)
    if schedule is not None and (due := next_firing(schedule, tx.now)) is not None:
        timer = new_step(root, StepKind.ADVANCE, Goal.DRIFT_TIMER)._replace(options=dict(schedule))
        tx.due += steps.add(tx.session, [timer], tx.now, due - tx.now)


def next_firing(schedule: Mapping[str, Json], now: float) -> float | None:
    return Schedule(schedule["timezone"], schedule["cron"]).next_after(now)


def fire(core: Core, step: StepRow, now: float) -> None:
    """A firing that finds the stack busy is left out."""
    with core.transaction(step.root_id) as tx:
        if steps.hold(tx.session, step) is None or (root := stacks.get(tx.session, step.root_id)) is None:
            return
        if why_not_now(tx, root, repair=False) is None:
            begin(tx, root, repair=step.options["repair"] and why_not_now(tx, root, repair=True) is None)
        set_schedule(tx, root, step.options)
