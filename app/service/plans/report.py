"""A plan as people and programs read it. It holds no secret, so it can be stored and shown as it is."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from app.contract import UNKNOWN, Verdict
from app.engine.analysis.diff import Difference
from app.engine.analysis.planned_change import PlannedChange
from app.planning.groups.batch_plan import Batch
from app.template.values import Json

KNOWN_LATER = "(known later)"
CHANGES = ("create", "update", "replace", "delete")  # always counted; "import" only where there is one
_KEEP = "keep"


def report(resources: Sequence[PlannedChange], outputs: Sequence[Difference]) -> dict[str, Json]:
    """Resources that stay as they are appear only in the count."""
    entries = list(_entries(resources, "", {}))
    changing = [entry for entry in entries if entry["change"] != _KEEP]
    will = Counter(entry["change"] for entry in changing if entry["certain"])
    may = Counter(entry["change"] for entry in changing if not entry["certain"])
    return {
        "has_changes": bool(changing or outputs),
        "summary": {
            "will": dict.fromkeys(CHANGES, 0) | will,
            "may": dict.fromkeys(CHANGES, 0) | may,
            "unchanged": len(entries) - len(changing),
            "errors": sum(entry["error"] is not None for entry in changing),
            "destroys_data": sum(entry["destroys_data"] for entry in changing),
        },
        "resources": changing,
        "outputs": list(map(_difference, outputs)),
    }


def _entries(resources: Sequence[PlannedChange], prefix: str, labels: Mapping[str, str]) -> Iterator[dict[str, Json]]:
    """Each resource comes before those inside it."""
    for one in resources:
        path = prefix + labels.get(one.name, one.name)
        added = () if one.names_known else [name for batch in one.batches for name in batch.add]
        unnamed = {name: f"(new {number})" for number, name in enumerate(added, 1)}
        inside = list(_entries(one.inside, f"{path}/", unnamed))
        change, at_least = _effects(one, inside)
        yield {
            "path": path,
            "type": one.type,
            "change": change,
            "certain": at_least == change,
            "at_least": at_least,
            "cause": one.cause,
            "error": one.error,
            "refused": one.refused,
            "destroys_data": one.destroys_data,
            "deletes_first": one.deletes_first,
            "physical_id": one.import_id or one.physical_id,
            "properties": list(map(_difference, one.differences)),
            "is_stack": one.is_stack,
            "contents_known": not one.only_a_sample,
            "next_firings": list(one.firings),
            "batches": [_batch(batch, unnamed) for batch in one.batches],
        }
        yield from inside


def _effects(one: PlannedChange, inside: Sequence[Mapping[str, Json]]) -> tuple[str, str]:
    """The most that can happen to it, and the least."""
    if one.import_id:
        return "import", _KEEP if one.uncertain else "import"
    if one.uncertain:
        return "delete" if one.row and one.row.applied else "create", _KEEP
    if one.refused and one.verdict is not None:
        return "replace", "replace"
    if one.verdict is Verdict.KEEP and one.error:
        return "update", "update"
    if one.verdict is Verdict.KEEP and one.differences:  # only what Stoker itself keeps about it
        return "update", "update" if any(found.certain for found in one.differences) else _KEEP
    if not (one.is_stack and one.verdict is Verdict.UPDATE):
        return _word(one.verdict), _word(one.verdict if one.best_case is None else one.best_case)
    # The engine always looks into a nested stack, which changes nothing in itself.
    if one.changes_nothing and not (one.differences or one.cause or one.error or one.batches or one.only_a_sample):
        return _KEEP, _KEEP
    sure = any(found.certain for found in one.differences) or any(entry["at_least"] != _KEEP for entry in inside)
    open_questions = one.differences or any(not entry["certain"] for entry in inside)
    return "update", "update" if one.best_case is None and (sure or one.cause or not open_questions) else _KEEP


def _word(verdict: Verdict | None) -> str:
    return "delete" if verdict is None else verdict.name.lower()


def _difference(one: Difference) -> dict[str, Json]:
    return {**vars(one), "after": _spelled_out(one.after)}


def _spelled_out(value: Json) -> Json:
    if isinstance(value, Mapping):
        return {key: _spelled_out(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_spelled_out(item) for item in value]
    return value if value is None or (value is not UNKNOWN and isinstance(value, str | int | float)) else KNOWN_LATER


def _batch(batch: Batch, labels: Mapping[str, str]) -> dict[str, Json]:
    checkpoint = batch.checkpoint
    return {
        **{key: [labels.get(name, name) for name in getattr(batch, key)] for key in ("change", "add", "remove")},
        "checkpoint": checkpoint and {"size": checkpoint.size, "hold_seconds": checkpoint.hold_seconds},
        "pause_seconds": batch.pause_seconds,
        "bake_seconds": batch.bake_seconds,
    }
