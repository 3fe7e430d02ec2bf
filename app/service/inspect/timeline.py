"""One operation of a stack, rebuilt from its events."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from app.contract import Status
from app.engine.runtime.runtime import Runtime
from app.planning.critical_path import SUPERSEDED, Mark, Path, Span, critical_path, follow_unfinished, spans_of
from app.planning.graph import Graph
from app.service.errors import NotFound
from app.service.inspect import graph
from app.store.queries import activity, stacks
from app.store.queries.activity import Happening
from app.store.schema.rows import StackRow

MOST_OPERATIONS = 50


@dataclass(frozen=True)
class Timeline:
    operations: Sequence[Happening]  # how each began, newest first
    began: Happening
    status: str
    end: float
    spans: Sequence[Span]
    critical: Collection[Span]


def of_operation(runtime: Runtime, stack: StackRow, number: int | None) -> Timeline | None:
    """The latest, unless `number` names another. None if the events of all have been pruned."""
    session = runtime.database.reader
    operations = activity.beginnings(session, stack, MOST_OPERATIONS)
    index = next((at for at, one in enumerate(operations) if number in (None, one.number)), None)
    if index is None:
        if number is None:
            return None
        raise NotFound(f"That is not one of the last {MOST_OPERATIONS} operations of stack {stack.name}.", "NotFound")
    began, following = operations[index], operations[index - 1] if index else None
    ended = activity.ending(session, stack, began.number)
    limit: int | None
    if following and not (ended and ended.number < following.number):
        status, end, limit = SUPERSEDED, following.at, following.number
    elif ended:
        # What is running when an operation fails goes on to its end.
        last = ended if ended.status == Status.COMPLETE else following
        status, end, limit = ended.status, ended.at, last.number if last else None
    else:
        status, end, limit = Status.IN_PROGRESS, session.now(), None

    happened = activity.of_resources(session, stack.root_id, began.number, limit)
    paths = graph.paths_below(runtime, stack)
    inside = [one for one in happened if one.stack_id in paths]
    holders = {paths[one.stack_id]: one.stack_id for one in inside}
    spans = spans_of(_marks(inside, paths), end)
    if status != Status.COMPLETE and any(span.status == Status.IN_PROGRESS for span in spans):
        later = () if limit is None else activity.of_resources(session, stack.root_id, limit, None)
        follow_unfinished(spans, _marks(later, paths), stack.deleted_at or session.now())

    def requirements(path: Path) -> Graph[str] | None:
        holder = stacks.get(session, holders[path])
        return None if holder is None or holder.is_group else graph.requirements(runtime, holder)

    end = max([end, *(span.end for span in spans)])
    return Timeline(operations, began, status, end, spans, set(critical_path(spans, requirements)))


def _marks(happened: Iterable[Happening], paths: Mapping[str, Path]) -> Iterator[Mark]:
    inside = (one for one in happened if one.stack_id in paths)
    return (Mark((*paths[one.stack_id], one.name), one.type, one.action, one.status, one.at) for one in inside)
