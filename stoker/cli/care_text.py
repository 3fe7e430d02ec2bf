"""Drift reports, and the reasons why a stack waits, for people to read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from stoker.cli import render
from stoker.cli.differences import describe, leaves
from stoker.cli.folding import name_list
from stoker.cli.text import counted, one_line
from stoker.client.http import Json

_FINDINGS = {
    "changed": ("~", "was changed", "yellow"),
    "removed": ("-", "is gone", "red"),
    "unreadable": ("!", "could not be read", "red"),
}
_REPAIRS = {
    "started": "A repair was started.",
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
        "incomplete": f"was not fully checked: {report['unreadable']:,} of {total} could not be read",
    }[report["status"]]
    yield Text(f"{one_line(name)} {verdict}.", "bold")
    if report["skipped"]:
        yield Text(f"Left out: {counted(report['skipped'], 'resource')} whose type cannot read what is there.")
    if report["repair"] in _REPAIRS:
        yield Text(_REPAIRS[report["repair"]])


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
    for alike in _folded(waits, expand):
        yield from _wait_lines(alike)
    if not (failure or waits):
        busy = found["stack_status"].endswith("_IN_PROGRESS")
        yield Text("A worker is about to take its next step." if busy else "Nothing is waiting.")


def _folded(waits: Sequence[Json], expand: bool) -> Iterator[Sequence[Json]]:
    folds: dict[tuple[str, ...], list[Json]] = defaultdict(list)
    for wait in waits:
        folds[wait["path"].partition("/")[0], wait["type"], wait["action"], wait["detail"]].append(wait)
    for alike in folds.values():
        yield from [[wait] for wait in alike] if expand or len(alike) <= _MOST_UNFOLDED else [alike]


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
