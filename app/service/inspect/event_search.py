"""Searching the events of a stack and of those that it nests, by path, status and reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from app.contract import Status
from app.engine.read import events
from app.engine.runtime.runtime import Runtime
from app.service.inspect.graph import paths_below
from app.store.queries import listings
from app.store.queries.listings import Page
from app.store.schema.rows import EventRow, StackRow

PAGE = 100
MOST_SEARCHED = 20_000  # in one request, which must not hold a thread for long
_AT_ONCE = 2000


@dataclass(frozen=True)
class Search:
    text: str = ""
    nested: bool = True
    only_failures: bool = False
    before: int | None = None  # an event's number


@dataclass(frozen=True)
class Match:
    row: EventRow
    path: str
    stack_name: str

    @property
    def is_about_stack(self) -> bool:
        return self.row.physical_id == self.row.stack_id

    def has(self, text: str) -> bool:
        status = f"{self.row.action}_{self.row.status}"
        fields = (self.path, status, status.replace("_", " "), self.row.reason)
        return any(text.casefold() in field.casefold() for field in fields)


@dataclass(frozen=True)
class Found:
    matches: Sequence[Match]  # newest first
    searched: int
    older: int | None  # what to give as `before`, unless the search reached the first event


def search(runtime: Runtime, stack: StackRow, wanted: Search, *, redacted: bool = False) -> Found:
    """A reader's search sees only masked reasons, or it would confirm a guess at a secret."""
    paths = paths_below(runtime, stack)
    matches: list[Match] = []
    before, searched = wanted.before, 0
    for row, stack_name in _newest_first(runtime, stack, wanted, encrypted=redacted):
        if len(matches) == PAGE or searched == MOST_SEARCHED:
            return Found(matches, searched, before)
        before, searched = row.number, searched + 1
        holder = paths.get(row.stack_id, (stack_name,))  # it may have been made just now
        path = "/".join(holder if row.physical_id == row.stack_id else (*holder, row.name))
        match = Match(events.masked(runtime.keyring, row) if redacted else row, path or stack_name, stack_name)
        if match.has(wanted.text.strip()):
            matches.append(match)
    return Found(matches, searched, None)


def _newest_first(
    runtime: Runtime, stack: StackRow, wanted: Search, *, encrypted: bool
) -> Iterator[tuple[EventRow, str]]:
    levels = runtime.settings.max_depth if wanted.nested else 0
    filters = {"status": [Status.FAILED]} if wanted.only_failures else {}
    page, before = Page(_AT_ONCE if wanted.text else PAGE + 1), wanted.before
    while found := listings.event_page(
        runtime.database.reader, stack, levels, filters, page, before, encrypted=encrypted
    ):
        if before is not None and found[0][0].number >= before:  # that event was pruned, and so were the older ones
            return
        yield from found
        before = found[-1][0].number
