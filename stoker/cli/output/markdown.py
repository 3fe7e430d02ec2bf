"""A plan as a comment on a pull request. Users' text goes only into code blocks, where nothing is markup."""

import re
from collections.abc import Iterable, Sequence

from stoker.cli.output.plan import advice_lines, change_lines, summary_lines
from stoker.cli.text import counted, one_line
from stoker.client.http import Json

# GitHub takes 65,536 characters in a comment. The rest is room for the summary and what a job adds.
_MOST_BYTES_OF_CHANGES = 40_000
_MOST_BYTES_OF_A_LIST = 4_000
_WIDEST_LINE = 400
_MOST_LINES_UNFOLDED = 40


def plan_markdown(plan: Json, *, notes: Sequence[str] = (), expand: bool = False) -> str:
    """What can do harm comes first, so that folding never hides it. With `expand`, nothing is left out."""

    def block(lines: Iterable[str], most_bytes: int = _MOST_BYTES_OF_A_LIST) -> str:
        return _code_block(list(lines) if expand else _fitted(list(lines), most_bytes))

    parts = [f"### Plan for {_code(one_line(plan['stack_name']))}"]
    if plan["stack_was_busy"]:
        notes = [*notes, "The stack is in the middle of an operation, so this plan may soon be out of date."]
    parts += (f"**Note:** {_code(one_line(note))}" for note in notes)
    if not plan["has_changes"]:
        return "\n\n".join([*parts, "No changes: the stack already matches."])
    parts.append("\n".join(f"- {' '.join(line.plain.split())}" for line in summary_lines(plan["summary"])))
    resources = plan["resources"]
    if failing := [one_line(f"{one['path']}: {one['error']}") for one in resources if one["error"]]:
        parts += ["**These will fail:**", block(failing)]
    if losing := [one_line(one["path"]) for one in resources if one.get("destroys_data")]:
        parts += ["**These will or may lose their data:**", block(losing)]
    if advice := _plain(advice_lines(plan)):
        parts.append(block(advice))
    changes = _plain(change_lines(plan, expand=expand))
    shown = block(changes, _MOST_BYTES_OF_CHANGES)
    if len(changes) > _MOST_LINES_UNFOLDED:
        shown = f"<details><summary>Show the changes</summary>\n\n{shown}\n\n</details>"
    return "\n\n".join([*parts, shown])


def _plain(lines: Iterable[object]) -> list[str]:
    text = "\n".join(map(str, lines)).strip("\n")
    return text.split("\n") if text else []


def _fitted(lines: Sequence[str], most_bytes: int) -> list[str]:
    kept: list[str] = []
    for line in lines:
        cut = line[:_WIDEST_LINE] + "…" * (len(line) > _WIDEST_LINE)
        if (most_bytes := most_bytes - len(cut.encode()) - 1) < 0:
            return [*kept, f"… and {counted(len(lines) - len(kept), 'more line')}; --expand shows all"]
        kept.append(cut)
    return kept


def _code_block(lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    fence = _backticks_beyond(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _code(text: str) -> str:
    marks, room = _backticks_beyond(text, 1), " " * ("`" in text)
    return f"{marks}{room}{text}{room}{marks}"


def _backticks_beyond(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
