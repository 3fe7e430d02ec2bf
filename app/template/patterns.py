"""Users' regular expressions, under a time limit. Python's own `re` cannot be stopped, and holds up every thread."""

import re
from collections.abc import Iterator
from functools import partialmethod
from typing import Any

import regex

from app.template import budget, limits
from app.template.values import TooLarge

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]?|\{(\d{1,12})(?:,\d*)?\}|.", re.DOTALL)
_GRACE_SECONDS = 0.2


def _unrolled_length(pattern: str) -> int:
    """`regex` compiles x{n} as n copies of x, so (x{1000}){1000} is a million long."""
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[1]:
            extra = last * max(int(token[1]) - 1, 0)
            groups[-1] += extra
            last += extra
        elif token[0] == "(":
            groups.append(0)
        elif not token[0].isspace():
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
        if groups[-1] > limits.MAX_PATTERN_LENGTH:
            break
    return sum(groups)


class Pattern:
    """The part of `re.Pattern` that constraints and yaql use. Raises ValueError or TooLarge."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        if _unrolled_length(pattern) > limits.MAX_PATTERN_LENGTH:
            raise TooLarge(f"The pattern is longer than the limit of {limits.MAX_PATTERN_LENGTH:,} items")
        budget.check()
        try:
            self._compiled = regex.compile(pattern, flags)
        except (regex.error, OverflowError, RecursionError) as error:
            raise ValueError(f"the pattern is not a regular expression: {error}") from None

    def _timed(self, method: str, *args: Any) -> Any:
        budget.check()
        seconds = min(limits.MAX_PATTERN_SECONDS, budget.seconds_left() + _GRACE_SECONDS)
        try:
            result = getattr(self._compiled, method)(*args, timeout=seconds)
            return list(result) if isinstance(result, Iterator) else result
        except TimeoutError:
            budget.check()
            raise TooLarge(f"Matching took longer than the limit of {limits.MAX_PATTERN_SECONDS:g} seconds") from None

    match = partialmethod(_timed, "match")
    search = partialmethod(_timed, "search")
    finditer = partialmethod(_timed, "finditer")

    def split(self, text: str, most: int = 0) -> Any:
        return self._timed("split", text, most)

    def sub(self, replacement: Any, text: str, most: int = 0) -> Any:
        if isinstance(replacement, str) and len(replacement) * len(self.finditer(text)) > limits.MAX_VALUE_SIZE:
            raise TooLarge(f"The value is larger than the limit of {limits.MAX_VALUE_SIZE // limits.MIB} MiB")
        return self._timed("sub", replacement, text, most)
