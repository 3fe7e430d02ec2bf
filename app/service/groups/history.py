"""An autoscaling group's sizes and metrics over time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.engine.read.stored import Reader, StoredResource
from app.engine.runtime.runtime import Runtime
from app.planning.groups.history import Sample, SizeChange, joined
from app.planning.groups.scaling import Sizes
from app.resources.groups.history import changes_of, samples_of
from app.resources.groups.state import GroupState
from app.resources.groups.types.target_tracking import Watch
from app.service.errors import BadRequest
from app.service.groups.groups import find_groups, has_secret_bound, secrets_of
from app.state.payloads import Reconcile
from app.store.queries import steps
from app.store.schema.rows import StackRow
from app.template.masking import found_in


@dataclass(frozen=True)
class ListedChange:
    change: SizeChange
    bounds: Sizes | None  # None if they are withheld


@dataclass(frozen=True)
class Metric:
    policy: str
    measures: str
    samples: Sequence[Sample]
    withheld: bool = False


@dataclass(frozen=True)
class GroupHistory:
    now: float
    changes: Sequence[ListedChange]
    metrics: Sequence[Metric]


def of_group(runtime: Runtime, stack: StackRow, path: str, *, redacted: bool) -> GroupHistory:
    group = find_groups(Reader(runtime), stack, path)[path]
    state = GroupState(group)
    if state.sizes is None:
        raise BadRequest(f"{path} has no history: only an autoscaling group has one, once it is created.", "Invalid")
    policies = sorted(filter(None, map(group.find, state.tracked)), key=lambda one: one.name)
    changes, metrics = changes_of(group), [_metric(group, one) for one in policies]
    if not redacted:
        return GroupHistory(group.now, [ListedChange(one, one.sizes) for one in changes], metrics)
    # What is hidden now may not have been when it was recorded.
    secrets, hidden = secrets_of(group), {one.name for one in policies if _uses_a_secret(one)}
    return GroupHistory(
        group.now,
        [_change_for_a_reader(one, secrets, hidden) for one in changes],
        [_metric_for_a_reader(one, hidden) for one in metrics],
    )


def _metric(group: StoredResource, policy: StoredResource) -> Metric:
    """The latest samples are still with the policy's step. That is read first, or some could pass between the two."""
    reader = policy.reader
    named = steps.named(reader.session, policy.stack.id, policy.name)
    step = next((one for one in named if isinstance(one.payload, Reconcile) and one.resource_id == policy.row.id), None)
    watch = Watch.from_json((step and reader.runtime.keyring.decrypt(step.encrypted_state)) or {})
    return Metric(policy.name, policy.properties["measures"], joined(samples_of(group, policy), watch.unstored))


def _uses_a_secret(policy: StoredResource) -> bool:
    measured = [policy.properties[key] for key in ("prometheus", "query", "target")]
    return policy.was_given_secrets or bool(found_in(measured, secrets_of(policy)))


def _change_for_a_reader(change: SizeChange, secrets: frozenset[str], hidden_policies: set[str]) -> ListedChange:
    if change.reason.secret or change.reason.by in hidden_policies:
        change = replace(change, reason=replace(change.reason, detail=None))
    return ListedChange(change, None if change.secret or has_secret_bound(change.sizes, secrets) else change.sizes)


def _metric_for_a_reader(metric: Metric, hidden_policies: set[str]) -> Metric:
    shown = [] if metric.policy in hidden_policies else [one for one in metric.samples if not one.secret]
    return replace(metric, samples=shown, withheld=len(shown) < len(metric.samples))
