"""The chart of how many times as fast as its peers Stoker is."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from xml.sax.saxutils import escape

_LEFT, _DECADE, _ROW, _TOP = 200, 150, 44, 56
_TICKS = (0.5, 1, 10, 100, 1000)
_COLOURS = ("#e2511e", "#2f6db5")


class Comparison(NamedTuple):
    title: str
    ratios: Mapping[str, float]  # by phase: the peer's time over Stoker's


def _x(ratio: float) -> float:
    return _LEFT + _DECADE * math.log10(ratio / _TICKS[0])


def _text(x: float, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _dot(x: float, y: int, colour: str, words: str) -> str:
    return f'<circle cx="{x:.0f}" cy="{y}" r="5" fill="{colour}"/>{_text(x + 9, y + 4, words)}'


def chart(comparisons: Sequence[Comparison]) -> str:
    """A dot for each ratio, because a bar's length would mean nothing on a logarithmic axis."""
    phases = list(dict.fromkeys(phase for one in comparisons for phase in one.ratios))
    bottom = _TOP + _ROW * len(phases)
    parts = [_text(_LEFT - 12, 22, "Times as fast", "end")]
    for ratio in _TICKS:
        parts.append(f'<path d="M{_x(ratio):.0f} {_TOP - 8}V{bottom}" stroke="{"#888" if ratio == 1 else "#ddd"}"/>')
        parts.append(_text(_x(ratio), bottom + 18, f"{ratio}x", "middle"))
    parts += [_text(_LEFT - 12, _TOP + _ROW * row + 20, phase, "end") for row, phase in enumerate(phases)]
    for place, (one, colour) in enumerate(zip(comparisons, _COLOURS, strict=False)):
        parts.append(_dot(_x(1) + 240 * place, 18, colour, one.title))
        for phase, ratio in one.ratios.items():
            y = _TOP + _ROW * phases.index(phase) + 8 + 15 * place
            parts.append(_dot(_x(ratio), y, colour, f"{ratio:.1f}x" if ratio < 10 else f"{ratio:.0f}x"))
    size = f'width="780" height="{bottom + 32}"'
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    return "\n".join([frame, f'<rect {size} fill="#fff"/>', *parts, "</svg>", ""])
