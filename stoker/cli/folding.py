"""Saying many names in few words."""

import re
from collections.abc import Sequence

from stoker.cli.text import one_line

_NUMBERED = re.compile(r"(\(new )?(0|[1-9][0-9]{0,8})(?(1)\))")
_MOST_NAMED = 4


def name_list(names: Sequence[str], *, whole: bool = False) -> str:
    """`0-997, 999`, `(new 1-3)`, or `a, b, c, d and 12 more`."""
    runs: list[tuple[str, list[int]]] = []
    matches = {name: _NUMBERED.fullmatch(name) for name in names}
    for prefix, number in sorted((match[1] or "", int(match[2])) for match in matches.values() if match):
        if runs and runs[-1][0] == prefix and runs[-1][1][-1] == number - 1:
            runs[-1][1].append(number)
        else:
            runs.append((prefix, [number]))
    parts = [(one_line(name), 1) for name, match in matches.items() if not match]
    parts += [(f"{prefix}{span(run[0], run[-1])}{')' * bool(prefix)}", len(run)) for prefix, run in runs]
    shown = parts if whole or len(parts) <= _MOST_NAMED + 1 else parts[:_MOST_NAMED]
    left_out = sum(size for _, size in parts[len(shown) :])
    return ", ".join(text for text, _ in shown) + (f" and {left_out:,} more" if left_out else "")


def span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"
