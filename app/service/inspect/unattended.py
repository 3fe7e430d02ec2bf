"""What a process needs to know to run a stack for one operation, and then leave it with no server."""

from collections.abc import Collection, Iterator
from enum import StrEnum

from app.contract import Scheduled, Signalled, Status
from app.engine.analysis.validation import ValidatedResource, ValidatedStack
from app.engine.operations import credentials, subscriptions
from app.engine.runtime.runtime import Runtime
from app.resources.groups.types.target_tracking import TargetTracking
from app.resources.remote.stack import RemoteStack
from app.service.admin.processes import registered
from app.service.inspect import explain
from app.state.payloads import DriftSchedule
from app.store.db.connection import Session
from app.store.queries import processes, resources, stacks, steps, waits
from app.store.schema.rows import StackRow

_FOR_A_PERSON = ("signal", "approval", "pause")


class Need(StrEnum):
    """What happens only while a server runs."""

    SIGNALS = "signals"
    SCHEDULES = "schedules"
    HEALING = "healing"
    METRICS = "scaling on metrics"
    WEBHOOKS = "webhooks"


def needs_of(validated: ValidatedStack) -> dict[Need, list[str]]:
    """Each with the names of the resources that have it."""
    found: dict[Need, list[str]] = {}
    for _, resource in validated.walk():
        for need in _needs(resource):
            found.setdefault(need, []).append(resource.spec.name)
    return found | ({Need.WEBHOOKS: []} if subscriptions.webhook_targets(validated.compiled) else {})


def _needs(resource: ValidatedResource) -> Iterator[Need]:
    resource_type = resource.resource_type
    if isinstance(resource_type, Signalled) and not resource_type.is_stack:
        yield Need.SIGNALS
    if isinstance(resource_type, Scheduled):
        yield Need.SCHEDULES
    if isinstance(resource_type, TargetTracking):
        yield Need.METRICS
    settings = (resource.properties, resource.spec.update_policy) if resource_type.is_stack else ()
    if any(isinstance(one, dict) and one.get("self_healing") is not None for one in settings):
        yield Need.HEALING


def has_no_stack(runtime: Runtime) -> bool:
    return not processes.stack_counts(runtime.database.reader)


def has_server(runtime: Runtime) -> bool:
    return any(one.role == "worker" and one.is_up for one in registered(runtime.database.reader))


def has_cluster(session: Session) -> bool:
    """A cluster's worker is a process of its own, where that of `stoker up` is also the API."""
    live = [one for one in registered(session) if one.is_up]
    return bool({one.name for one in live if one.role == "worker"} - {one.name for one in live if one.role == "api"})


def root_of(runtime: Runtime, stack_id: str) -> str:
    return runtime.stack_ref(runtime.database.reader, stack_id).root_id


def roots(runtime: Runtime, stack_ids: Collection[str]) -> list[StackRow]:
    root_ids = sorted({root_of(runtime, stack_id) for stack_id in stack_ids})
    return [stack for root_id in root_ids if (stack := stacks.get(runtime.database.reader, root_id))]


def remote_stacks_here(runtime: Runtime, root_ids: Collection[str]) -> list[str]:
    """Those that these trees run in their own region. Each is a tree of its own."""
    return waits.stacks_named_by(runtime.database.reader, root_ids, RemoteStack.name)


def acts_through_a_trust(runtime: Runtime, stack_id: str) -> bool:
    session = runtime.database.reader
    return any(credentials.current(runtime, session, root) for root in roots(runtime, [stack_id]))


def types_lacking(runtime: Runtime, root_id: str) -> list[str]:
    """Those that an operation under way may call, and that this process does not have."""
    [root] = roots(runtime, [root_id])
    if not is_in_progress(runtime, root):
        return []
    session = runtime.database.reader
    rows = resources.of_stacks(session, [one.id for one in stacks.subtree(session, root) if one.deleted_at is None])
    return sorted(name for name in {row.implementation for row in rows} if runtime.catalog.get(name) is None)


def has_drift_schedule(runtime: Runtime, root: StackRow) -> bool:
    return steps.has_own(runtime.database.reader, root.id, DriftSchedule)


def is_in_progress(runtime: Runtime, root: StackRow) -> bool:
    """A group that scales is in progress while its root is not."""
    return any(one.status == Status.IN_PROGRESS for one in stacks.subtree(runtime.database.reader, root))


def can_be_left(runtime: Runtime, root: StackRow) -> bool:
    """No step is due, and any operation has ended or waits, with no time limit, for somebody else."""
    session, in_progress = runtime.database.reader, is_in_progress(runtime, root)
    now = session.now()
    if any(one.running or (one.due_at is not None and one.due_at <= now) for one in waits.of_tree(session, root.id)):
        return False
    held = (wait.waits_for in _FOR_A_PERSON and wait.until is None for wait in explain.explain(runtime, root).waits)
    return not in_progress or any(held)
