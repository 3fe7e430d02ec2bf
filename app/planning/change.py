"""Keep, update in place or replace: which of a name's rows an update should carry on with."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import TypeVar

from app.template.values import Json, canonical_json

Row = TypeVar("Row")


class Verdict(IntEnum):
    """In order of cost."""

    KEEP = 0
    UPDATE = 1
    CREATE = 2
    REPLACE = 3


def changed_keys(old: Mapping[str, Json], new: Mapping[str, Json]) -> frozenset[str]:
    """An absent key equals null, so a release that adds an optional property changes no resource."""
    return frozenset(key for key in old.keys() | new.keys() if not same(old.get(key), new.get(key)))


def same(left: Json, right: Json) -> bool:
    """Equality as JSON has it: true is not 1, and the keys 1 and "1" are one key."""
    if type(left) is str and type(right) is str:
        return left == right
    return left is right or canonical_json(left) == canonical_json(right)


def cheapest(verdicts: Sequence[tuple[Row, Verdict]]) -> tuple[Row | None, Verdict]:
    """Any surviving row may be reused. Of equal verdicts the first wins, so list the current row first."""
    return min(verdicts, key=lambda pair: pair[1]) if verdicts else (None, Verdict.CREATE)
