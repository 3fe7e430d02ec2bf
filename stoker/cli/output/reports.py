"""Drift reports, and the reasons why a stack waits, for people to read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from stoker.cli.output import render
from stoker.cli.output.diff import describe, leaves
from stoker.cli.output.folding import name_list
from stoker.cli.text import counted, one_line
from stoker.client.http import Json

_FINDINGS = {
    "changed": ("~", "was changed", "yellow"),
    "removed": ("-", "is gone", "red"),
    "failed": ("!", "has failed", "red"),
    "in transition": ("?", "is in transition", "cyan"),
    "unreadable": ("!", "could not be read", "red"),
}
_MENDS = {"put back": "puts back", "make again": "makes again", "replace": "replaces", "leave": "leaves alone"}
_HEALTH = {"failed": "red", "gone": "red", "in transition": "cyan", "unknown": "yellow"}
_REPAIRS = {
    "started": "A repair was started.",
    "COMPLETE": "The repair has finished.",
    "FAILED": "The repair has failed.",
    "superseded": "Nothing was repaired, because the stack changed during the check.",
}
_MOST_UNFOLDED = 3


def drift_lines(name: str, report: Json, *, expand: bool = False) -> Iterator[Text]:
    for one in report["resources"]:
        sign, fate, style = _FINDINGS[one["drift"]]
        kind = (f"  {one_line(one['type'])}", "dim")
        yield Text.assemble((f"{sign} ", style), (one_line(one["path"]), "bold"), " ", (fate, style), kind)
        if one["error"]:
            yield Text(f"    {one_line(one['error'])}")
        for found in one["properties"]:
            for leaf in leaves(found["name"], found["expected"], found["actual"]):
                yield from (Text.assemble("    ", line) for line in describe(leaf, whole=expand))
    if report["resources"]:
        yield Text()
    total = counted(report["total"], "resource")
    verdict = {
        "running": f"is being checked: {report['pending']:,} of {total} to go",
        "in sync": f"is in sync: {total} checked",
        "drifted": f"has drifted: {report['drifted']:,} of {total}",
        "incomplete": f"was not fully checked: {report['unreadable']:,} of {total} could not be compared",
    }[report["status"]]
    yield Text(f"{one_line(name)} {verdict}.", "bold")
    for repair, does in _MENDS.items():
        if paths := [one["path"] for one in report["resources"] if one["repair"] == repair]:
            yield Text(f"A repair {does}: {name_list(paths, whole=expand)}", "yellow" if repair == "leave" else "")
    if report["skipped"]:
        yield Text(f"Left out: {counted(report['skipped'], 'resource')} whose type cannot read what is there.")
    if report["not_read"]:
        yield Text(f"    {name_list(report['not_read'], whole=expand)}", "dim")
    if outcome := _REPAIRS.get(report["repair_status"]) or _REPAIRS.get(report["repair"]):
        yield Text(outcome)
    if report["outdated"]:
        yield Text("The stack has had another operation since this check.")


def is_repairable(finding: Json) -> bool:
    return finding["repair"] not in (None, "leave")


def shortfalls(report: Json, *, repairing: bool) -> list[str]:
    """Why a check, or a repair, was less than complete."""
    moving = sum(one["drift"] == "in transition" for one in report["resources"])
    unread = report["unreadable"] - moving
    left = [one["path"] for one in report["resources"] if repairing and not is_repairable(one)]
    faults = [
        unread and f"{counted(unread, 'resource')} could not be read",
        moving and f"{counted(moving, 'resource')} {'is' if moving == 1 else 'are'} in transition",
        left and f"not repaired: {name_list(left)}",
    ]
    return [fault for fault in faults if isinstance(fault, str)]


def schedule_sentence(name: str, schedule: Json | None) -> str:
    if schedule is None:
        return one_line(f"{name} is not checked on a schedule.")
    does = "checked and repaired" if schedule["repair"] else "checked"
    return one_line(
        f"{name} is {does} at `{schedule['cron']}` ({schedule['timezone']}), next at {schedule['next_check']}."
    )


def why_lines(name: str, found: Json, *, expand: bool = False) -> Iterator[Text]:
    yield Text.assemble((one_line(name), "bold"), " is ", render.status(found["stack_status"]), ".")
    if failure := found["failure"]:
        yield Text.assemble(
            "\nThe first failure", (f" was in {one_line(failure['path'])}" if failure["path"] else ""), ":"
        )
        yield Text(f"    {one_line(failure['message'])}", "red")
    # Those that only follow others come last, since the reader can do nothing about them.
    waits = sorted(found["waiting"], key=lambda wait: wait["waits_for"] in ("dependency", "nested stack"))
    for alike in _folded(waits, "action", expand):
        yield from _wait_lines(alike)
    if not (failure or waits):
        busy = found["stack_status"].endswith("_IN_PROGRESS")
        yield Text("A worker is about to take its next step." if busy else "Nothing is waiting.")
    if found["readings"]:
        yield Text("\nNot healthy at the last reading:")
    for alike in _folded(found["readings"], "health", expand):
        yield from _reading_lines(alike)


def _reading_lines(alike: Sequence[Json]) -> Iterator[Text]:
    reading = alike[0]
    names, kind = (name_list([one["path"] for one in alike]), "bold"), (one_line(reading["type"]), "dim")
    yield Text.assemble("  ", names, ": ", (reading["health"], _HEALTH[reading["health"]]), "  ", kind)
    since = f" (since {reading['since']})" if len(alike) == 1 else ""
    yield Text.assemble(f"    {one_line(reading['detail'])}", (since, "dim"))


def _folded(entries: Sequence[Json], key: str, expand: bool) -> Iterator[Sequence[Json]]:
    folds: dict[tuple[str, ...], list[Json]] = defaultdict(list)
    for one in entries:
        folds[one["path"].partition("/")[0], one["type"], one[key], one["detail"]].append(one)
    for alike in folds.values():
        yield from [[one] for one in alike] if expand or len(alike) <= _MOST_UNFOLDED else [alike]


def _wait_lines(alike: Sequence[Json]) -> Iterator[Text]:
    wait = alike[0]
    what = wait["waits_for"]
    own = "its " if len(alike) == 1 else "their "
    article = {"approval": "", "provider": own, "nested stack": own}.get(what, "a ")
    names = (name_list([one["path"] for one in alike]), "bold")
    about = (one_line(f"{wait['type']}, {wait['action'].lower()}"), "dim")
    yield Text.assemble(
        "\n", names, " waits for " if len(alike) == 1 else " wait for ", (article + what, "yellow"), "  ", about
    )
    times = ", ".join(f"{word} {wait[word]}" for word in ("since", "until") if wait[word] and len(alike) == 1)
    yield Text.assemble(f"    {one_line(wait['detail'])}", (f" ({times})" if times else "", "dim"))
