"""An update with `converge`: a drift check of the whole tree comes first, and the update starts from what it found."""

from dataclasses import replace

from app.contract import ResourceFailed, RunsRemotely, Unreadable
from app.engine.features import drift
from app.engine.operations import lifecycle
from app.engine.runtime.runtime import Runtime, Transaction
from app.state.drift import Drift, Finding
from app.state.payloads import Converge, Plan, ReadDrift
from app.store.queries import resources, stacks, steps
from app.store.schema.rows import StackRow, StepRow

_SAFETY_POLL_SECONDS = 30.0  # the end of a check wakes the step
_MOST_NAMED = 10


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    """In place of the planning step, which runs again without `converge` when this is done."""
    plan = step.payload_as(Plan)
    with runtime.transaction(step.root_id) as tx:
        if (locked := steps.lock(tx.session, step)) is None:
            return
        root = tx.stack(step.root_id)
        if steps.any_in_tree(tx.session, root.id, ReadDrift):  # its own check, or one from before the request
            tx.due += steps.reschedule(tx.session, locked, _SAFETY_POLL_SECONDS)
        elif plan.converge is Converge.ASKED:
            drift.begin(tx, root, repair=False)
            tx.due += steps.reschedule(tx.session, locked, 0, payload=replace(plan, converge=Converge.READING))
        elif failure := _take_findings(tx, root):
            lifecycle.finish_step(tx, locked, failure)
        else:
            tx.due += steps.reschedule(tx.session, locked, 0, payload=replace(plan, converge=None))


def _take_findings(tx: Transaction, root: StackRow) -> ResourceFailed | None:
    findings = drift.findings_of(tx, root)
    if unread := [one for one in findings if one.drift is Drift.UNREADABLE]:
        why = f"{_paths(unread)} could not be read, so nothing was changed: {unread[0].error}"
        return Unreadable(why)
    if left := [one for one in findings if not one.is_repairable]:
        tx.stack_event(root, f"Not converged: {_paths(left)}. The stack's drift report says why.")
    drift.accept_findings(tx, findings)
    live = [one.id for one in stacks.subtree(tx.session, root) if one.deleted_at is None]
    for row in resources.of_stacks(tx.session, live):  # only its region can read a remote stack, so none is passed by
        if row.current and isinstance(tx.runtime.catalog.get(row.implementation), RunsRemotely):
            drift.outdate_members_around(tx, row)
    if report := drift.report_of(tx, root):
        drift.save(tx, root, replace(report, repair="started" if findings else None))
    return None


def _paths(findings: list[Finding]) -> str:
    more = f" and {len(findings) - _MOST_NAMED} more" if findings[_MOST_NAMED:] else ""
    return ", ".join(one.path for one in findings[:_MOST_NAMED]) + more
