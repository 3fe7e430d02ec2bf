"""A plan as a tree for people to read. A group's members are shown once for all that change alike."""

import json
import shlex
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from rich.text import Text

from stoker.cli.output.diff import KNOWN_LATER, VARIES, Leaf, describe, leaves
from stoker.cli.output.folding import name_list, span
from stoker.cli.text import counted, one_line
from stoker.client.http import Json

_LOOKS = {
    "create": ("+", "created", "green"),
    "import": ("←", "imported", "green"),
    "update": ("~", "updated", "yellow"),
    "replace": ("±", "replaced", "magenta"),
    "delete": ("-", "deleted", "red"),
}
_MOST_VARIANTS = 3
_MOST_BATCHES = 6


@dataclass
class _Node:
    name: str
    entry: Json
    children: list["_Node"] = field(default_factory=list)

    @cached_property
    def changes(self) -> list[tuple[Json, Leaf]]:
        """Each property, with each of its parts that differs."""
        return [(one, leaf) for one in self.entry["properties"] for leaf in _leaves_of(one)]

    @cached_property
    def shape(self) -> Hashable:
        """All that is shown of it, but for its name and its values."""
        facts = [self.entry[key] for key in ("type", "change", "at_least", "cause", "error", "contents_known")]
        facts += [self.entry.get(key) for key in ("destroys_data", "deletes_first")]
        facts += self.entry.get("next_firings", ())
        changes = [(leaf.name, one["certain"], one["forces_replacement"]) for one, leaf in self.changes]
        inside = [(child.name, child.shape) for child in self.children]
        return *facts, json.dumps(self.entry["batches"]), tuple(changes), tuple(inside)

    @property
    def is_group(self) -> bool:
        return bool(self.entry["batches"]) or self.entry["type"].endswith("Group")


_Alike = Sequence[tuple[str, _Node]]
"""Nodes of one shape, each with the name of the member that it belongs to."""


def plan_lines(plan: Json, *, expand: bool = False) -> Iterator[Text]:
    name = one_line(plan["stack_name"])
    if plan["stack_was_busy"]:
        yield Text(f"{name} is in the middle of an operation, so this plan may soon be out of date.\n", "yellow")
    if not plan["has_changes"]:
        yield Text(f"No changes: {name} already matches.")
        return
    yield from change_lines(plan, expand=expand)
    yield Text()
    yield from summary_lines(plan["summary"])
    yield from advice_lines(plan)


def change_lines(plan: Json, *, expand: bool) -> Iterator[Text]:
    yield Text(one_line(plan["stack_name"]), "bold")
    yield from _branches([[("", node)] for node in _tree(plan["resources"])], "", expand)
    if plan["outputs"]:
        yield Text("\nOutputs", "bold")
        for one in plan["outputs"]:
            for leaf in _leaves_of(one):
                first, *rest = describe(leaf, is_new=one["before"] is None, whole=expand)
                doubt = "" if one["certain"] else "  may change"
                yield from _indented("  ", [first.append(doubt, "cyan"), *rest])


def consent_needed(plan: Json) -> list[str]:
    """The options without which a protected stack refuses this plan. One that an older release saved has none."""
    lost = (one["path"] for one in plan["resources"] if plan.get("stack_was_protected") and one["destroys_data"])
    return [word for path in dict.fromkeys(lost) for word in ("--destroy-data", path)]


def advice_lines(plan: Json) -> Iterator[Text]:
    if plan.get("stack_is_nested"):
        yield Text("\nThis stack is nested, and its parent's next update undoes what is changed here.", "yellow")
    if renames := plan.get("suggested_renames"):
        options = [word for old, new in renames.items() for word in ("--rename", f"{old}={new}")]
        yield Text(
            f"\nIf only {'its name has' if len(renames) == 1 else 'their names have'} changed, keep what exists with:",
            "cyan",
        )
        yield Text(f"  {one_line(shlex.join(options))}")
    if consent := consent_needed(plan):
        yield Text("\nThe stack is protected, so the update is refused without:", "yellow")
        yield Text(f"  {one_line(shlex.join(consent))}")


def summary_lines(summary: Json) -> Iterator[Text]:
    will, may = tally(summary["will"]), tally(summary["may"])
    rows = {
        "Will change": will or "no resource",
        "May change": may and f"{may} (known only once the update runs)",
        "Unchanged": summary["unchanged"] and f"{summary['unchanged']:,}",
        "Will fail": summary["errors"] and f"{summary['errors']:,}",
    }
    yield from (Text.assemble((f"{label + ':':<13}", "bold"), text) for label, text in rows.items() if text)
    if lost := summary.get("destroys_data"):
        yield Text(f"Destroys data in {counted(lost, 'resource')}.", "bold red")


def tally(counts: Json) -> str:
    return ", ".join(f"{number:,} to {change}" for change, number in counts.items() if number)


def _leaves_of(difference: Json) -> list[Leaf]:
    return leaves(difference["name"], difference["before"], difference["after"])


def _tree(entries: Sequence[Json]) -> list[_Node]:
    """Each entry comes after its parent. A replaced stack has its old and new resources under the same paths."""
    top: list[_Node] = []
    latest: dict[str, _Node] = {}
    for entry in entries:
        parent_path, _, name = entry["path"].rpartition("/")
        parent = latest.get(parent_path)
        latest[entry["path"]] = node = _Node(name if parent else entry["path"], entry)
        (parent.children if parent else top).append(node)
    return top


def _branches(siblings: Sequence[_Alike], indent: str, expand: bool) -> Iterator[Text]:
    for alike in siblings:
        guide, below = ("└─ ", "   ") if alike is siblings[-1] else ("├─ ", "│  ")
        node = alike[0][1]
        yield Text.assemble((indent + guide, "dim"), _heading(alike))
        yield from _indented(indent + below + ("│   " if node.children else "    "), _details(alike, expand))
        yield from _branches(_inside(alike, expand), indent + below, expand)


def _inside(alike: _Alike, expand: bool) -> list[_Alike]:
    first = alike[0][1]
    folds: dict[Hashable, list[tuple[str, _Node]]] = defaultdict(list)
    folding = first.is_group and not expand
    for index, child in enumerate(first.children):
        for member, node in alike:
            label = "/".join(filter(None, (member, child.name))) if folding else member
            folds[child.shape if folding else index].append((label, node.children[index]))
    return list(folds.values())


def _heading(alike: _Alike) -> Text:
    entry, names = alike[0][1].entry, list(dict.fromkeys(node.name for _, node in alike))
    sign, done, style = _LOOKS[entry["change"]]
    fate = f"will be {done}"
    if entry["error"]:
        sign, fate, style = "!", "will fail", "bold red"
    elif entry["at_least"] not in _LOOKS:
        sign, fate, style = "?", f"may be {done}", "cyan"
    elif not entry["certain"]:
        sign, least, style = _LOOKS[entry["at_least"]]
        fate = f"will be {least}, and may be {done}"
    many = f" ({len(names):,} members)" if len(names) > 1 else ""
    kind = (f"  {one_line(entry['type'])}", "dim")
    loss = ("  destroys data" if entry.get("destroys_data") else "", "bold red")
    return Text.assemble((f"{sign} ", style), (name_list(names), "bold"), f"{many} ", (fate, style), kind, loss)


def _details(alike: _Alike, expand: bool) -> Iterator[Text]:
    node = alike[0][1]
    entry = node.entry
    if entry["error"]:
        yield Text(one_line(entry["error"]), "red")
    if entry["change"] == "import":
        yield Text(one_line(f"takes over {name_list([one.entry['physical_id'] for _, one in alike], whole=expand)}"))
    if entry["cause"]:
        yield Text(("" if entry["change"] == "delete" else "because ") + one_line(entry["cause"]))
    if entry.get("deletes_first"):
        yield Text("the old one is deleted first, since both cannot exist at once", "yellow")
    for index, (difference, _) in enumerate(node.changes):
        yield from _change(difference, [(member, one.changes[index][1]) for member, one in alike], entry, expand)
    if not entry["contents_known"]:
        yield Text(f"what it holds: {KNOWN_LATER}", "cyan")
    if firings := entry.get("next_firings"):
        yield Text(one_line(f"fires next at {', '.join(firings)}"))
    yield from _rollout(entry["batches"], expand)


def _change(difference: Json, by_member: Sequence[tuple[str, Leaf]], entry: Json, expand: bool) -> Iterator[Text]:
    variants: dict[str, list[tuple[str, Leaf]]] = defaultdict(list)
    for member, leaf in by_member:
        variants[json.dumps([leaf.before, leaf.after])].append((member, leaf))
    if len(variants) > 1 and all(leaf.after == KNOWN_LATER for _, leaf in by_member):
        variants = {"": [("", replace(by_member[0][1], before=VARIES))]}
    few = len(variants) <= _MOST_VARIANTS
    for sharing in list(variants.values())[: None if few else 1]:
        first, *rest = describe(sharing[0][1], is_new=entry["change"] in ("create", "import"), whole=expand)
        if difference["forces_replacement"]:
            first.append("  forces replacement" if difference["certain"] else "  may force replacement", "bold magenta")
        if len(variants) > 1:
            others = "" if few else f"; {counted(len(variants) - 1, 'other value')} in the rest"
            first.append(f"  (in {name_list([member for member, _ in sharing])}{others})", "dim")
        yield from (first, *rest)


def _rollout(batches: Sequence[Json], expand: bool) -> Iterator[Text]:
    done = 0
    for _, found in groupby(batches, key=id if expand or len(batches) <= _MOST_BATCHES else _rhythm):
        run = list(found)
        if checkpoint := run[0]["checkpoint"]:
            hold = "approval" if checkpoint["hold_seconds"] is None else f"{checkpoint['hold_seconds']:g} s"
            yield Text(f"checkpoint at {counted(checkpoint['size'], 'member')}: waits for {hold}", "yellow")
        label = f"{'batch' if len(run) == 1 else 'batches'} {span(done + 1, done + len(run))} of {len(batches)}: "
        yield Text.assemble((label, "blue"), _work(run, expand))
        done += len(run)


def _rhythm(batch: Json) -> Hashable:
    sizes = (len(batch[key]) for key in ("change", "add", "remove"))
    return *sizes, batch["pause_seconds"], batch["bake_seconds"], json.dumps(batch["checkpoint"])


def _work(run: Sequence[Json], expand: bool) -> str:
    first, steps = run[0], []
    each = " each time" * (len(run) > 1)
    for verb in ("change", "add", "remove"):
        if names := [name for batch in run for name in batch[verb]]:
            pace = f", {len(first[verb]):,} at a time" * (len(run) > 1)
            steps.append(f"{verb} {name_list(names, whole=expand)}{pace}")
    pause = f", after a pause of {first['pause_seconds']:g} s{each}" if first["pause_seconds"] else ""
    bake = f", then bake for {first['bake_seconds']:g} s{each}" if first["bake_seconds"] else ""
    return "; ".join(steps) + pause + bake


def _indented(guide: str, lines: Iterator[Text] | Sequence[Text]) -> Iterator[Text]:
    return (Text.assemble((guide, "dim"), line) for line in lines)
