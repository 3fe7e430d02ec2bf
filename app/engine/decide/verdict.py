"""Keep, update, create or replace: what a resolved definition means for the rows that bear its name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from app.contract import (
    Action,
    Change,
    OnChange,
    ResourceFailed,
    Status,
    Verdict,
)
from app.engine.decide import protection
from app.engine.decide.resolve import Resolved
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.read.stored import Reader, StoredResource
from app.planning.change import changed_keys, cheapest, same
from app.state.health import Health
from app.store.schema.rows import ResourceRow
from app.template.masking import mask_text


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    row: ResourceRow | None  # the row to keep, update or create in; for a replacement, the one that gives way
    # The row has to be read afresh first. It is replaced after all if it is gone or, with FAILED, if it has failed.
    replaced_if: Health | None = None
    in_the_way: Sequence[ResourceRow] = ()  # these have to be deleted before the new one is created
    overwrites: bool = False  # it is updated in place, and that destroys its data

    @property
    def deletes_first(self) -> bool:
        return bool(self.in_the_way)


def decide(
    reader: Reader,
    rows: Sequence[ResourceRow],
    wanted: Resolved,
    definition_id: str,
    *,
    undoing: bool = False,
    read: Collection[int] = (),
) -> Decision:
    """`read` names the rows whose readings are fresh. Any other that can be read is taken to be healthy."""
    candidates = sorted((row for row in rows if row.current or row.applied), key=lambda r: (not r.current, -r.id))
    stored = [reader.resource(row) for row in candidates]
    is_imported = len(stored) > 1 and stored[0].row.applied is None and stored[0].state.adoption
    usable = stored[:1] if is_imported else stored
    resource, verdict = cheapest(
        [(one, _judge(one, wanted, undoing and one.row.definition_id == definition_id, read)) for one in usable]
    )
    if resource is None:
        return Decision(verdict, None)
    overwrites = (
        verdict is Verdict.UPDATE
        and resource.holds_data
        and wanted.resource_type.overwrites_data(resource, _change(resource, wanted, undoing))
    )
    if verdict is Verdict.REPLACE:
        _refuse_immutable(resource, wanted)
    if verdict is Verdict.REPLACE or overwrites:
        _refuse_protected(reader, resource, wanted)
    if verdict is not Verdict.REPLACE and _needs_a_reading(resource) and resource.row.id not in read:
        replaced_if = Health.GONE if _is_precious(resource) or only_was_cut_short(resource) else Health.FAILED
        return Decision(verdict, resource.row, replaced_if, overwrites=overwrites)
    if verdict < Verdict.CREATE:
        return Decision(verdict, resource.row, overwrites=overwrites)
    others = [one for one in stored if verdict is Verdict.REPLACE or one is not resource]
    return Decision(verdict, resource.row, in_the_way=_in_the_way(others, wanted))


def _in_the_way(others: Sequence[StoredResource], wanted: Resolved) -> list[ResourceRow]:
    existing = (
        one for one in others if one.physical_id and one.row.applied and one.resource_type is wanted.resource_type
    )
    found = [one for one in existing if one.resource_type.deletes_first(one, wanted.applied.properties)]
    for one in found:
        if one.is_retained and not one.is_known_gone:
            raise ResourceFailed(
                f"{one.physical_id} would have to be deleted, since both cannot exist at once, but it is retained: it "
                "has deletion_policy Retain, is external, or was adopted by an operation that has not succeeded. "
                "Change that in an update of its own first, or delete it yourself.",
                kind="Conflict",
            )
    return [one.row for one in found]


def restriction(compiled: CompiledDefinition, name: str, verdict: Verdict) -> ResourceFailed | None:
    """The refusal, if the environment's `restricted_actions` forbid what was decided."""
    action = {Verdict.UPDATE: "update", Verdict.REPLACE: "replace"}.get(verdict)
    if action not in compiled.registry.restricted_actions(name):
        return None
    return ResourceFailed(f"{action} is restricted for resource.", kind="ResourceActionRestricted")


def _judge(resource: StoredResource, wanted: Resolved, undoing: bool, read: Collection[int]) -> Verdict:
    row, old, new = resource.row, resource.applied, wanted.applied
    if row.applied is None:
        return Verdict.CREATE
    if row.action == Action.DELETE and not (row.status == Status.FAILED and _has_data_left(resource)):
        return Verdict.REPLACE
    if new.external_id is not None and row.current and old.external_id != new.external_id:
        message = f"Update to property external_id of {row.name} ({row.type}) is not supported."
        raise ResourceFailed(message, kind="NotSupported")
    if row.implementation != wanted.resource_type.name:
        return Verdict.REPLACE
    if new.external_id is not None:
        return Verdict.KEEP if row.status == Status.COMPLETE else Verdict.REPLACE
    if old.external_id is not None:  # the stack takes it under its control
        return Verdict.UPDATE
    if _is_beyond_repair(resource, fresh=row.id in read):
        return Verdict.REPLACE

    change = _change(resource, wanted, undoing)
    if _failed_for_good(resource) and not resource.was_built:
        if not change.changed:
            return Verdict.CREATE  # it carries on, with the same token
        if not resource.holds_data:  # otherwise somebody may have used it since
            return Verdict.REPLACE
    schema = wanted.resource_type.properties or {}
    if any(key in schema and schema[key].on_change is OnChange.REFUSE for key in change.changed):
        return Verdict.REPLACE
    try:
        verdict = wanted.resource_type.judge(resource, change)
    except ResourceFailed as failure:  # it may have asked a provider, which may repeat what it was sent
        secrets = resource.secrets().union(new.secrets, resource.reader.secrets)
        raise ResourceFailed(mask_text(failure.message, secrets), kind=failure.kind) from None
    settled = row.status == Status.COMPLETE and not (change.metadata_changed or is_displaced(resource))
    return verdict if settled else max(verdict, Verdict.UPDATE)


def _has_data_left(resource: StoredResource) -> bool:
    return resource.holds_data or (resource.resource_type.is_stack and protection.holds_any_data(resource))


def _change(resource: StoredResource, wanted: Resolved, undoing: bool) -> Change:
    old, new = resource.applied, wanted.applied
    metadata_changed = not same(old.metadata, new.metadata)
    return Change(old.properties, new.properties, old.changes_to(new), undoing, metadata_changed, old.drifted_from(new))


def is_displaced(resource: StoredResource) -> bool:
    """Whether its replacement, or another resource, may have taken something that it held."""
    taken = resource.row.needs_repair and resource.row.child_stack_id is None
    return taken or (resource.resource_type.holds_exclusively and not resource.row.current)


def _failed_for_good(resource: StoredResource) -> bool:
    return resource.status is Status.FAILED and not (
        resource.state.interrupted or resource.resource_type.survives_failure(resource)
    )


def _is_precious(resource: StoredResource) -> bool:
    return resource.row.protected or (resource.holds_data and resource.was_built)


def _needs_a_reading(resource: StoredResource) -> bool:
    readable = (
        resource.resource_type.takes_readings and resource.physical_id is not None and resource.row.applied is not None
    )
    own = readable and resource.applied.external_id is None
    return own and (_failed_for_good(resource) or is_displaced(resource) or only_was_cut_short(resource))


def only_was_cut_short(resource: StoredResource) -> bool:
    """Its update was stopped halfway. It may well read as failed or in transition, and carrying on repairs it."""
    stopped = resource.status is Status.FAILED and resource.state.interrupted and resource.state.unfinished
    return stopped and not (is_displaced(resource) or resource.resource_type.survives_failure(resource))


def _is_beyond_repair(resource: StoredResource, *, fresh: bool) -> bool:
    if resource.status is Status.FAILED and resource.is_marked:
        # A stack's mark is on all of it. After a failed check, only what failed inside is replaced.
        return resource.resource_type.is_stack or not resource.resource_type.survives_failure(resource)
    if not _needs_a_reading(resource):
        may_be_found = resource.row.outcome_unknown and resource.physical_id is None and not resource.was_built
        return _failed_for_good(resource) and not (may_be_found or _is_precious(resource))
    if not fresh or (reading := resource.reading) is None:
        return False
    if reading.health is Health.GONE or not resource.was_built:
        return reading.is_bad
    if only_was_cut_short(resource):
        return False
    if reading.is_beyond_repair and resource.holds_data:
        raise protection.data_refusal(f"It has failed: {reading.detail.rstrip('.')}.")
    return reading.is_beyond_repair


def only_lifts_protection(resource: StoredResource, wanted: Resolved) -> bool:
    lifts = resource.row.protected and not wanted.applied.protects and resource.resource_type is wanted.resource_type
    return lifts and not changed_keys(resource.applied.properties, wanted.applied.properties)


def _refuse_protected(reader: Reader, resource: StoredResource, wanted: Resolved) -> None:
    if only_lifts_protection(resource, wanted):
        return
    exists = resource.was_built and not (resource.is_known_gone or resource.is_retained)
    if exists and wanted.applied.protects:
        raise protection.refusal("It has")
    if refusal := protection.refusal_to_delete(reader, resource.row):
        raise refusal


def _refuse_immutable(resource: StoredResource, wanted: Resolved) -> None:
    if resource.implementation != wanted.resource_type.name or resource.status is not Status.COMPLETE:
        return
    schema = wanted.resource_type.properties or {}
    changed = resource.applied.changes_to(wanted.applied)
    if refused := sorted(key for key in changed if key in schema and schema[key].on_change is OnChange.REFUSE):
        message = f"Update to properties {', '.join(refused)} of {resource.name} ({resource.type_name})"
        raise ResourceFailed(f"{message} is not supported.", kind="NotSupported")
