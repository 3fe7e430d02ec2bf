"""The keys that say how a group is rolled and healed, which all kinds of group share."""

from collections.abc import Mapping

from app.contract import AllowedPattern, Json, Kind, Length, Property, Range
from app.planning.groups.next_batch import Policy
from app.planning.groups.pacing import Checkpoint, Metric, Pace
from app.planning.groups.scaling import Healing, amount_of
from app.resources.base.properties import updatable
from app.resources.groups.prometheus import BASE_URL


def amount(description: str, *, default: str | None = None, required: bool = False, zero: bool = False) -> Property:
    digits = r"0|[1-9]\d{0,8}" if zero else r"[1-9]\d{0,8}"
    percent = r"100|[1-9]\d?|0" if zero else r"100|[1-9]\d?"
    rule = f"It must be a whole number from {0 if zero else 1}, or a percentage of the group's size such as 25%."
    pattern = AllowedPattern(rf"({percent})%|({digits})(\.0)?", description=rule)
    return Property(Kind.STRING, description, default=default, required=required, constraints=[pattern])


def _seconds(description: str, default: float | None = None, least: float = 0) -> Property:
    return Property(Kind.NUMBER, description, default=default, constraints=[Range(least)])


_FAILURE_THRESHOLD = 3
BATCH_SIZE = amount("The most members that change at once.", default="1")
IN_SERVICE = amount("The fewest that stay in service. Extra members are added to allow it.", default="0", zero=True)
_PAUSE = _seconds("Seconds between one batch and the next.", 0)
_CHECKPOINT = {
    "size": amount("Hold once this many members are up to date.", required=True),
    "hold": _seconds("Seconds to hold. Without it, the rollout holds until `stoker rollout approve`."),
}
_METRIC = {
    "prometheus": Property(Kind.STRING, BASE_URL.description, required=True),
    "query": Property(
        Kind.STRING,
        "PromQL that gives one number. `%new_members%` and `%old_members%` become regular expressions of their names.",
        required=True,
    ),
    "min": Property(Kind.NUMBER, "A measurement below this fails."),
    "max": Property(Kind.NUMBER, "A measurement above this fails."),
    "interval": _seconds("Seconds between measurements.", 15, least=1),
    "failure_limit": Property(Kind.INTEGER, "The failures that a rollout may have.", default=0, constraints=[Range(0)]),
}
CONTROL_KEYS = {
    "surge": amount("Add up to this many new members before any old one goes, so that the size never dips."),
    "checkpoints": Property(Kind.LIST, "Where to hold.", items=Property(Kind.MAP, "One checkpoint.", keys=_CHECKPOINT)),
    "bake_time": _seconds("Seconds to watch each batch. A failed probe or an alarm rolls the update back."),
    "analysis": Property(
        Kind.LIST,
        "Measured through bake times and timed checkpoints. A failure rolls back, and no data holds for approval.",
        items=Property(Kind.MAP, "One metric.", keys=_METRIC),
        constraints=[Length(max=10)],
    ),
}
ROLLING = Property(
    Kind.MAP,
    "Change the members in batches.",
    keys={"max_batch_size": BATCH_SIZE, "min_in_service": IN_SERVICE, "pause_time": _PAUSE, **CONTROL_KEYS},
)
BATCH_CREATE = Property(
    Kind.MAP, "Create the members in batches.", keys={"max_batch_size": BATCH_SIZE, "pause_time": _PAUSE}
)
SELF_HEALING = updatable(
    Kind.MAP,
    "Probe the members, and repair those that fail. `{}` turns it on with the defaults.",
    keys={
        "interval": _seconds("Seconds between probes.", 30, least=1),
        "failure_threshold": Property(
            Kind.INTEGER,
            "The failed probes in a row that make a member unhealthy.",
            default=_FAILURE_THRESHOLD,
            constraints=[Range(1)],
        ),
        "max_replacements": amount("The most members to repair in one `period`.", default="1"),
        "period": _seconds("The seconds over which `max_replacements` counts.", 60),
        "max_unhealthy": amount("With more than this failing, and more than one, nothing is repaired.", default="50%"),
    },
)


def rolling_policy(given: Mapping[str, Json] | None, size: int) -> tuple[Policy, Pace]:
    if given is None:
        return Policy(), Pace()
    surge = max(1, amount_of(given["surge"], size)) if given["surge"] else 0
    policy = Policy(max(1, amount_of(given["max_batch_size"], size)), amount_of(given["min_in_service"], size), surge)
    checkpoints = [
        Checkpoint(one["size"], amount_of(one["size"], size), one["hold"]) for one in given["checkpoints"] or ()
    ]
    analysis = [
        Metric(str(number), *(one[key] for key in _METRIC)) for number, one in enumerate(given.get("analysis") or (), 1)
    ]
    return policy, Pace(given["pause_time"], given["bake_time"] or 0, checkpoints, analysis)


def creation_policy(given: Mapping[str, Json], size: int) -> tuple[Policy, Pace]:
    return Policy(create_batch_size=max(1, amount_of(given["max_batch_size"], size))), Pace(given["pause_time"])


def healing_policy(given: Mapping[str, Json] | None, size: int) -> Healing | None:
    if given is None:
        return None
    # Rounded down, so that with 50% two failing members of three are too many.
    limit = given["max_unhealthy"]
    most_unhealthy = size * int(limit[:-1]) // 100 if limit.endswith("%") else amount_of(limit, size)
    most_replacements = max(1, amount_of(given["max_replacements"], size))
    threshold = given.get("failure_threshold") or _FAILURE_THRESHOLD  # a stored group may lack the key
    return Healing(given["interval"], most_replacements, given["period"], most_unhealthy, threshold)
