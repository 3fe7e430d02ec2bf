"""Asking for a drift check, reading its report, and scheduling checks."""

from collections.abc import Mapping
from zoneinfo import available_timezones

from app.engine.features import drift
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime
from app.service.caller import Caller
from app.service.errors import BadRequest, Conflict
from app.service.requests.preconditions import refuse_if_nested
from app.service.stacks.commands import StackCommands
from app.state.documents import DRIFT, DRIFT_FINDING, DRIFT_NOT_READ
from app.state.drift import DriftReport
from app.state.payloads import DriftSchedule
from app.store.queries import stacks, steps
from app.store.schema.rows import StackRow
from app.template.model.cron import ambiguity
from app.template.values import Json

_SHOWN = ("path", "type", "drift", "properties", "error", "repair")
_ONLY_A_ROOT = "Drift is checked for a whole tree of stacks: ask its root."


def start(stack_commands: StackCommands, caller: Caller, stack: StackRow, *, repair: bool) -> None:
    refuse_if_nested(stack, _ONLY_A_ROOT)
    with stack_commands.locked(stack, caller) as (tx, latest):
        if why := drift.why_not_now(tx.session, latest, repair=repair):
            raise Conflict(f"Stack {stack.name} cannot be {'repaired' if repair else 'checked for drift'} now: {why}.")
        drift.begin(tx, latest, repair=repair)


def report(runtime: Runtime, stack: StackRow) -> dict[str, Json] | None:
    """Of the latest check, which may still be running."""
    refuse_if_nested(stack, _ONLY_A_ROOT)
    kept = Reader(runtime).documents(stack.project)
    if (found := kept.get(DRIFT, stack.id)) is None:
        return None
    findings = ({key: one.body.get(key) for key in _SHOWN} for one in kept.find(DRIFT_FINDING, stack.id))
    not_read = sorted(skipped.body) if (skipped := kept.get(DRIFT_NOT_READ, stack.id)) else []
    latest = stacks.get(runtime.database.reader, stack.id) or stack  # no older than the report
    return {
        **found.body,
        **_since(DriftReport.from_json(found.body), latest),
        "why_no_repair": drift.why_not_now(runtime.database.reader, latest, repair=True),
        "resources": sorted(findings, key=lambda one: one["path"]),
        "not_read": not_read,
    }


def _since(report: DriftReport, root: StackRow) -> dict[str, Json]:
    """A repair is an update that begins as the check ends. An update with `converge` began before it."""
    repairing = report.repair == "started" and root.updated_at in (report.seen, report.finished_at)
    return {
        "repair_status": root.status if repairing else None,
        "outdated": not repairing and root.updated_at != report.seen,
    }


def schedule(runtime: Runtime, stack: StackRow) -> dict[str, Json] | None:
    session = runtime.database.reader
    found = steps.timer(session, stack.id, DriftSchedule)
    return {**found.to_json(), "next_check": drift.next_firing(found, session.now())} if found else None


def set_schedule(stack_commands: StackCommands, stack: StackRow, given: Mapping[str, Json] | None) -> None:
    refuse_if_nested(stack, _ONLY_A_ROOT)
    wanted = None if given is None else DriftSchedule.from_json(given)
    if wanted is not None:
        _check_schedule(wanted, stack_commands.runtime.database.reader.now())
    with stack_commands.locked(stack) as (tx, latest):
        drift.set_schedule(tx, latest, wanted)


def _check_schedule(wanted: DriftSchedule, now: float) -> None:
    if wanted.timezone not in available_timezones():
        raise BadRequest(f"{wanted.timezone[:100]!r} is not a time zone, such as Europe/Paris.")
    if why := ambiguity(wanted.cron):
        raise BadRequest(f"{why[:300]}.")
    try:
        firing = drift.next_firing(wanted, now)
    except ValueError as error:
        raise BadRequest(f"{wanted.cron[:100]!r} is not a cron expression: {error}.") from None
    if firing is None:
        raise BadRequest(f"{wanted.cron!r} never fires.")
