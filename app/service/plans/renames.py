"""Suggesting a rename where a plan deletes one resource and creates its like."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice

from app.contract import UNKNOWN, ResourceFailed, Verdict
from app.engine.analysis import diff
from app.engine.analysis.planned_change import PlannedChange, Stake
from app.engine.decide.verdict import decide
from app.engine.read.stored import Reader

_MOST_PAIRS = 2500  # it is only a hint, and must not make a large plan slow


def suggested(reader: Reader, resources: Sequence[PlannedChange], definition_id: str) -> dict[str, str]:
    """Old names and their new ones. Only pairs that the rename would keep, the most alike first."""
    found: dict[str, str] = {}
    for _, _, old, new in sorted(_pairs(reader, resources, definition_id)):
        if old not in found and new not in found.values():
            found[old] = new
    return dict(sorted(found.items()))


def _pairs(
    reader: Reader, resources: Sequence[PlannedChange], definition_id: str
) -> Iterator[tuple[int, float, str, str]]:
    staying = {one.name for one in resources if one.verdict is not None}
    going = [one for one in resources if one.name not in staying and one.may_go]
    going.sort(key=lambda one: all(inner.stake is Stake.NOTHING for inner in one.walk()))
    coming = [one for one in resources if one.row is None and not (one.uncertain or one.import_id)]
    for old, new in islice(((old, new) for old in going for new in coming if old.type == new.type), _MOST_PAIRS):
        if old.row is None or new.wanted is None or new.wanted.applied.properties is UNKNOWN:
            continue
        applied = reader.resource(old.row).applied
        # What is not known yet may come from another resource that is being renamed.
        wanted = diff.best_case(applied, new.wanted)
        try:
            verdict = decide(reader, [old.row], wanted, definition_id).verdict
        except ResourceFailed:
            continue
        if verdict <= Verdict.UPDATE:
            likeness = SequenceMatcher(None, old.name, new.name).ratio()
            yield len(applied.changes_to(wanted.applied)), -likeness, old.name, new.name
