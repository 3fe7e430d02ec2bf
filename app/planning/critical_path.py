"""An operation as spans of time, and the chain of them that decided how long it took."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from app.planning.graph import Graph, reversed_graph
from app.state.states import Action, Status

Path = tuple[str, ...]
# What the resources inside a path require, by name. A group's members follow batches instead, so it has None.
Requirements = Callable[[Path], Graph[str] | None]

SUPERSEDED = "SUPERSEDED"
_DEPENDENTS_FIRST = (Action.DELETE, Action.SUSPEND)


class Mark(NamedTuple):
    """A resource's event."""

    path: Path
    type: str
    action: str
    status: str
    at: float


@dataclass(eq=False)
class Span:
    path: Path
    type: str
    action: str
    status: str
    start: float
    end: float


def spans_of(marks: Iterable[Mark], until: float) -> list[Span]:
    """In the order that they began. One that has not ended lasts `until` then."""
    spans: list[Span] = []
    running: dict[tuple[Path, str], Span] = {}
    for path, kind, action, status, at in marks:
        if status == Status.IN_PROGRESS:
            if (path, action) not in running:  # or else it is only a remark
                spans.append(span := Span(path, kind, action, status, at, max(at, until)))
                running[path, action] = span
        elif ended := running.pop((path, action), None):
            ended.status, ended.end = status, at
        elif status == Status.FAILED:  # before it could begin
            spans.append(Span(path, kind, action, status, at, at))
    return spans


def follow_unfinished(spans: Iterable[Span], later: Iterable[Mark], now: float) -> None:
    """An action can outlive its operation. It lasts until it ends or another takes its place, or else until now."""
    running = {span.path: span for span in spans if span.status == Status.IN_PROGRESS}
    for span in running.values():
        span.end = max(span.end, now)
    for path, _, action, status, at in later:
        if (found := running.get(path)) is None:
            continue
        has_ended = action == found.action and status != Status.IN_PROGRESS
        if has_ended or (action != found.action and status == Status.IN_PROGRESS):
            found.status, found.end = status if has_ended else SUPERSEDED, at
            del running[path]


def critical_path(spans: Sequence[Span], requirements: Requirements) -> list[Span]:
    """From the last to end, back through whatever each waited for longest. A nested stack is followed by its own."""
    inside: dict[Path, list[Span]] = defaultdict(list)
    for span in spans:
        inside[span.path[:-1]].append(span)

    def through(path: Path, siblings: Sequence[Span]) -> Iterator[Span]:
        for span in _chain(siblings, requirements(path)) if siblings else ():
            yield span
            yield from through(span.path, [one for one in inside[span.path] if span.start <= one.start <= span.end])

    return list(through((), inside[()]))


def _chain(siblings: Sequence[Span], graph: Graph[str] | None) -> list[Span]:
    position = {span: index for index, span in enumerate(siblings)}
    named: dict[str, list[Span]] = defaultdict(list)
    for span in siblings:
        named[span.path[-1]].append(span)
    forwards, backwards = graph or {}, reversed_graph(graph or {})
    closers = _closers_of_waves(siblings)

    def awaited(span: Span) -> Iterator[Span]:
        edges = backwards if span.action in _DEPENDENTS_FIRST else forwards
        pending, seen = list(edges.get(span.path[-1], ())), set()
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                done = [one for one in named[name] if one.end <= span.start]
                yield from done
                if not done:  # it had nothing to do, and passed on the wait for what it requires
                    pending += edges.get(name, ())
        # A batch, and the clean-up after an update, wait for all that came before.
        if graph is None or span.action == Action.DELETE:
            yield from closers[: bisect_right(closers, span.start, key=lambda one: one.end)][-1:]

    def last(candidates: Iterable[Span]) -> Span | None:
        return max(candidates, key=lambda one: (one.end, position[one]), default=None)

    chain, current = [], last(siblings)
    while current is not None:
        chain.append(current)
        current = last(one for one in awaited(current) if position[one] < position[current])
    return chain[::-1]


def _closers_of_waves(spans: Sequence[Span]) -> list[Span]:
    """Those whose end left nothing running. Of 0-3, 1-2 and 4-5, they are 0-3 and 4-5. An instant holds nothing up."""
    closers: list[Span] = []
    for span in spans:
        if span.end == span.start:
            continue
        if not closers or span.start >= closers[-1].end:
            closers.append(span)
        elif span.end > closers[-1].end:
            closers[-1] = span
    return closers
