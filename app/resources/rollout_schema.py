"""The keys that say how a group is rolled, which all kinds of group share."""

from collections.abc import Mapping

from app.contract import Json, Kind, Property, Range
from app.planning.rolling import Policy

_BATCH_SIZE = Property(Kind.INTEGER, "The most members that change at once.", default=1, constraints=[Range(1)])
_PAUSE = Property(Kind.NUMBER, "Seconds between one batch and the next.", default=0, constraints=[Range(0)])
ROLLING_KEYS = {
    "max_batch_size": _BATCH_SIZE,
    "min_in_service": Property(
        Kind.INTEGER,
        "The fewest members that stay in service. Extra members are added for as long as that takes.",
        default=0,
        constraints=[Range(0)],
    ),
    "pause_time": _PAUSE,
}
ROLLING = Property(Kind.MAP, "Change the members in batches.", keys=ROLLING_KEYS)
BATCH_CREATE = Property(
    Kind.MAP, "Create the members in batches.", keys={"max_batch_size": _BATCH_SIZE, "pause_time": _PAUSE}
)


def rolling_policy(given: Mapping[str, Json] | None, size: int) -> tuple[Policy, float]:
    if given is None:
        return Policy(), 0
    return Policy(given["max_batch_size"], given["min_in_service"]), given["pause_time"]
