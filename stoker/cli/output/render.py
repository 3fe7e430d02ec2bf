"""Tables, event lines and the tree. Users' text goes into Text objects, so it is never read as markup."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from stoker.cli.connection import Format, print_json
from stoker.cli.text import one_line, printable
from stoker.client.http import Json
from stoker.client.tree import Node
from stoker.client.watch import Event

if TYPE_CHECKING:  # these are slow to load, and a command's help does not need them
    from rich.console import RenderableType
    from rich.table import Table

_BAR_WIDTH = 12


def show(renderable: "RenderableType") -> None:
    from rich.console import Console

    console = Console()
    if console.is_terminal:
        console.print(renderable)
        return
    # In a pipe nothing is wrapped, cut or padded, so that grep and awk see whole values.
    for line in Console(width=1_000_000).render_lines(renderable, pad=False):
        print("".join(segment.text for segment in line).rstrip())


def show_lines(lines: Iterable[Text]) -> None:
    show(Text("\n").join(lines))


def tabulate(value: object, output: Format, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Programs get `value`, and people the rows."""
    if output is Format.JSON:
        print_json(value)
    else:
        show(table(headings, rows))


def listing(items: Sequence[Json], output: Format, **columns: str) -> None:
    """`columns` gives each heading its key."""
    rows = ([item.get(key) for key in columns.values()] for item in items)
    tabulate(items, output, [heading.replace("_", " ") for heading in columns], rows)


def document(value: object, output: Format) -> None:
    """People get YAML."""
    if output is Format.JSON:
        return print_json(value)
    import yaml

    class Dumper(yaml.SafeDumper):
        def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
            return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    return print(printable(yaml.dump(value, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=120)), end="")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def status(name: str) -> Text:
    if name == "INIT_COMPLETE":
        return Text("waiting", "dim")
    if name.endswith("_FAILED"):
        return Text(one_line(name), "red")
    return Text(one_line(name), "green" if name.endswith("_COMPLETE") and "ROLLBACK" not in name else "yellow")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> "Table":
    from rich.table import Table

    grid = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headings))
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*map(_cell, row))
    return grid


def _cell(value: object) -> Text:
    return value if isinstance(value, Text) else Text("" if value is None else printable(as_text(value)))


def output_rows(outputs: list[Json]) -> Iterator[tuple[str, object]]:
    for one in sorted(outputs, key=lambda one: one["output_key"]):
        error = one.get("output_error")
        yield one["output_key"], Text(one_line(f"error: {error}"), "red") if error else as_text(one.get("output_value"))


def stack_details(stack: Json) -> "RenderableType":
    from rich.console import Group

    facts = {
        "Name": stack["stack_name"],
        "ID": stack["id"],
        "Status": status(stack["stack_status"]),
        "Reason": stack.get("stack_status_reason"),
        "Description": (stack.get("description") or "").strip(),
        "Created": stack.get("creation_time"),
        "Updated": stack.get("updated_time"),
        "Timeout": stack.get("timeout_mins") and f"{stack['timeout_mins']} min",
        "Rollback": "disabled" if stack.get("disable_rollback", True) else "enabled",
        "Protected": stack.get("protected") and "from deletion",
        "Tags": ", ".join(stack.get("tags") or []),
    }
    parts: list[RenderableType] = [table(["", ""], [row for row in facts.items() if row[1]])]
    parameters = sorted(row for row in (stack.get("parameters") or {}).items() if not row[0].startswith("OS::"))
    for heading, rows in (("PARAMETER", parameters), ("OUTPUT", list(output_rows(stack.get("outputs") or [])))):
        if rows:
            parts += ["", table([heading, "VALUE"], rows)]
    return Group(*parts)


def event_line(event: Event) -> str:
    return "  ".join(one_line(part) for part in (event.time, event.path, event.status, event.reason)).rstrip()


def tree(root: Node, height: int) -> Text:
    """At most `height` lines where that can be done, by folding away what is neither running nor failed."""
    for most in (height, 12, 8, 5, 3, 2, 1):
        rows = [("", root), *_rows(root, "", most)]
        if len(rows) <= height:
            break
    width = max(Text(guide + one_line(row.name)).cell_len for guide, row in rows if isinstance(row, Node))
    lines = [_line(guide, row, width) if isinstance(row, Node) else Text(guide + row, "dim") for guide, row in rows]
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def _rows(parent: Node, indent: str, most: int) -> Iterator[tuple[str, Node | str]]:
    urgent_first = sorted(parent.children, key=lambda node: (not node.failed, not node.active))
    kept = {node.name for node in urgent_first[:most]}
    rows: list[Node | str] = [node for node in parent.children if node.name in kept]
    if hidden := len(parent.children) - len(rows):
        rows.append(f"… and {hidden} more")
    for row in rows:
        is_last = row is rows[-1]
        yield indent + ("└─ " if is_last else "├─ "), row
        if isinstance(row, Node) and (row.active or row.failed):
            yield from _rows(row, indent + ("   " if is_last else "│  "), most)


def _line(guide: str, node: Node, width: int) -> Text:
    line = Text.assemble((guide, "dim"), (one_line(node.name), "bold" if node.nested_id else ""))
    line.pad_right(width + 2 - line.cell_len)
    state = status(node.status)
    line.append(state).append(" " * (len("ROLLBACK_IN_PROGRESS") + 1 - state.cell_len))
    done, total = node.progress
    if total:
        filled = _BAR_WIDTH * done // total
        line.append("█" * filled, "green").append("░" * (_BAR_WIDTH - filled), "dim").append(f" {done}/{total}  ")
    if node.failed and not any(child.failed for child in node.children):
        line.append(one_line(node.reason), "red")
    else:
        line.append(one_line(node.type), "dim")
    line.rstrip()
    return line
