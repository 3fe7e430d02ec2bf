"""Queries on steps: the queue, its leases and its wakes.

A step is due from `due_at`. Claiming it moves `due_at` to the end of the lease, so a dead worker's step simply becomes
due again. The sweep publishes a step when `publish_at` passes: shortly before a long wait ends, or when a message that
was published seems lost.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Double,
    Text,
    Update,
    bindparam,
    case,
    cast,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from app.state.payloads import PAYLOADS, Apply, Payload, Plan, Refresh
from app.store.db.among import Among
from app.store.db.connection import NOW, NOW_ONCE, Session
from app.store.schema.rows import P, StepRow, chunks, columns
from app.store.schema.tables import resources, stacks, steps

# Countdown tasks sit in a worker's memory, so longer waits stay in SQL until they are this close.
HORIZON_SECONDS = 3.0
# A published step that nobody has claimed this long after it was due is published again.
GRACE_SECONDS = 2.0


class Due(NamedTuple):
    """A step to publish."""

    id: int
    task: str
    label: str
    root_id: str
    delay: float


_c = steps.c
COLUMNS = [_c.goal, cast(_c.payload, Text).label("payload"), *columns(steps, StepRow._fields[1:])]
_THIS = _c.id == bindparam("step")
_MINE = (_THIS, _c.claim == bindparam("my_claim"))
_IN_STACK = _c.stack_id == bindparam("stack")
_THESE = _c.id.in_(bindparam("steps", expanding=True))
_LEASE_END = NOW + bindparam("lease", type_=Double)
# Plain columns, because SQLite 3.40 gets IS NULL wrong in a RETURNING clause.
_READINESS = (_c.id, _c.task, _c.label, _c.root_id, _c.owner, _c.waiting)
_DELAY = bindparam("delay", type_=Double)


def _waking(*where: ColumnElement[bool]) -> Update:
    """An owned step keeps its lease: its owner sees the counter change, and makes it due."""
    idle = _c.owner.is_(None) & (_c.waiting == 0)
    return (
        update(steps)
        .where(*where)
        .values(
            wakes=_c.wakes + 1,
            due_at=case((idle, NOW), else_=_c.due_at),
            publish_at=case((idle, NOW + GRACE_SECONDS), else_=_c.publish_at),
            published=True,
        )
        .returning(*_READINESS)
    )


def _unlocked(*where: ColumnElement[bool], limit: int | None = None) -> ColumnElement[bool]:
    """Housekeeping takes no root lock, so it must never wait for a row: that could deadlock."""
    chosen = select(_c.id).where(*where).order_by(_c.publish_at).limit(limit).with_for_update(skip_locked=True)
    return Among(_c.id, chosen.correlate(None).scalar_subquery())


def _sweeping(*where: ColumnElement[bool]) -> Update:
    return (
        update(steps)
        .where(
            _unlocked(
                *where,
                _c.publish_at <= NOW_ONCE,
                ~_c.published | (_c.publish_at <= NOW_ONCE - bindparam("extra_seconds", type_=Double)),
                limit=500,
            )
        )
        .values(published=True, publish_at=case((_c.due_at > NOW, _c.due_at), else_=NOW) + GRACE_SECONDS)
        .returning(_c.id, _c.task, _c.label, _c.root_id, _c.due_at - NOW, _c.takeovers)
    )


_CLAIM = (
    update(steps)
    .where(_THIS, _c.task == bindparam("my_task"), _c.due_at <= NOW)
    .values(
        takeovers=case((_c.owner.is_(None), _c.takeovers), else_=_c.takeovers + 1),
        owner=bindparam("me"),
        claim=bindparam("new_claim"),
        due_at=_LEASE_END,
        publish_at=_LEASE_END,
        published=False,
    )
    .returning(*COLUMNS, NOW)
)
_EXTENDED = update(steps).values(due_at=_LEASE_END, publish_at=_LEASE_END).returning(_c.claim)
_RENEW = _EXTENDED.where(_unlocked(_THESE, _c.owner == bindparam("me")))
_RENEW_MINE = _EXTENDED.where(*_MINE, _c.owner.is_not(None))
_SWEEP = _sweeping()
_SWEEP_TREES = _sweeping(_c.root_id.in_(bindparam("roots", expanding=True)))
_WOKEN = _c.wakes != bindparam("seen_wakes")
_RESCHEDULE = (
    update(steps)
    .where(*_MINE)
    .values(
        owner=None,
        takeovers=0,
        due_at=case((_WOKEN, NOW), else_=NOW + _DELAY),
        publish_at=case((_WOKEN, NOW + GRACE_SECONDS), else_=NOW + bindparam("publish_in", type_=Double)),
        published=_WOKEN | bindparam("is_published"),
    )
    .returning(_c.task, _c.label, _WOKEN)
)
_LOCK = select(*COLUMNS).where(*_MINE).with_for_update()
_UPDATE = update(steps).where(_THIS)
_INSERT = insert(steps)
_INSERT_DUE = insert(steps).returning(_c.id, _c.task, _c.label, _c.root_id)
_DELETE = delete(steps).where(_THESE)
_DELETE_TIMER = delete(steps).where(_IN_STACK, _c.name.is_(None), _c.goal == bindparam("timer"))
_AT_NODES = (_IN_STACK, _c.attached == True, _c.node.in_(bindparam("nodes", expanding=True)))  # noqa: E712
_LAST_WAIT = _c.waiting == 1
_RELEASE = (
    update(steps)
    .where(*_AT_NODES)
    .values(
        waiting=_c.waiting - 1,
        due_at=case((_LAST_WAIT, NOW)),
        publish_at=case((_LAST_WAIT, NOW + GRACE_SECONDS)),
        published=True,
    )
    .returning(*_READINESS)
)
_BLOCK = update(steps).where(*_AT_NODES).values(waiting=_c.waiting + bindparam("count"))
_GET = select(*COLUMNS).where(_THIS)
_IN_TREE = _c.stack_id.in_(select(stacks.c.id).where(stacks.c.root_id == bindparam("root")))
_ANY_AWAITED_REFRESH = select(_c.id).where(_IN_TREE, _c.goal == Refresh.goal, _c.deadline > NOW).limit(1)
_ANY_ATTACHED = select(_c.id).where(_IN_STACK, _c.attached == True).limit(1)  # noqa: E712
_ANY_WATCHING = select(_c.id).where(_c.watching == bindparam("row"), _c.goal == bindparam("with_goal")).limit(1)
_EARLIEST_HOLD = select(func.min(_c.held_since)).where(_c.root_id == bindparam("root"), _c.held_since.is_not(None))
_OF_STACK = select(*COLUMNS).where(_IN_STACK)
_NAMED = _OF_STACK.where(_c.name == bindparam("resource"))
_WAKE = _waking(_THESE)
_TELL_OF_FAILURE = _waking(_c.stack_id.in_(bindparam("stacks", expanding=True)), _c.yields.is_(True)).values(
    operation_failed=True
)
_WAKE_RESOURCE = _waking(or_(_IN_STACK & (_c.name == bindparam("resource")), _c.watching == bindparam("row")))


def claim(
    session: Session, step_id: int, task: str, worker: str, lease: float, ticket: int
) -> tuple[StepRow, float] | None:
    """The step and the time, if it is due. No other claim may ever have this `ticket`."""
    rows = session.run(_CLAIM, {"step": step_id, "my_task": task, "me": worker, "lease": lease, "new_claim": ticket})
    return (from_row(rows[0][:-1]), rows[0][-1]) if rows else None


def renew(session: Session, step_ids: Sequence[int], worker: str, lease: float) -> list[int]:
    """The tickets of the claims that were renewed."""
    return [row[0] for row in session.run(_RENEW, {"steps": step_ids, "me": worker, "lease": lease})]


def renew_claim(session: Session, step: StepRow, lease: float) -> bool:
    return bool(session.run(_RENEW_MINE, {"step": step.id, "my_claim": step.claim, "lease": lease}))


def excuse(session: Session, step: StepRow) -> None:
    """The step stopped through no fault of its own. It keeps its owner, so that the next claim is still a takeover."""
    session.run(update(steps).where(_c.id == step.id, _c.claim == step.claim).values(takeovers=0))


def sweep(session: Session, extra_seconds: float, random: Random, root_ids: Sequence[str] | None = None) -> list[Due]:
    """What should be published now. A step that was published before must be a further `extra_seconds` seconds late.

    Steps that have lost a second worker are spread out. One of them may be the killer, and would take the rest with it.
    """
    late = {"extra_seconds": extra_seconds}
    rows = session.run(_SWEEP, late) if root_ids is None else session.run(_SWEEP_TREES, {**late, "roots": root_ids})
    return [
        Due(step_id, task, label, root_id, random.uniform(0, GRACE_SECONDS) if takeovers else max(0.0, due_in))
        for step_id, task, label, root_id, due_in, takeovers in rows
    ]


def lock(session: Session, step: StepRow) -> StepRow | None:
    """The step as it is now, locked until the transaction ends; None if this claim is no longer the latest."""
    return next(map(from_row, session.run(_LOCK, {"step": step.id, "my_claim": step.claim})), None)


def reschedule(session: Session, step: StepRow, delay: float, **values: Any) -> list[Due]:
    """Give the step up until `delay` has passed, or at once if it was woken meanwhile, unless the lease was lost."""
    published = delay <= HORIZON_SECONDS
    timing = {"delay": delay, "publish_in": _publish_in(delay), "is_published": published, "seen_wakes": step.wakes}
    rows = session.run(_RESCHEDULE, {"step": step.id, "my_claim": step.claim, **timing, **_to_columns(values)})
    if not rows:
        return []
    task, label, woken = rows[0]
    return [Due(step.id, task, label, step.root_id, 0.0 if woken else delay)] if woken or published else []


def add(session: Session, new: Sequence[StepRow], now: float, delay: float = 0.0) -> list[Due]:
    """Those that wait for no other step become due."""
    published = delay <= HORIZON_SECONDS
    timing = {"due_at": now + delay, "publish_at": now + _publish_in(delay), "published": published}
    ready = [_to_insert(step) | timing for step in new if not step.waiting]
    if blocked := [_to_insert(step) | {"published": False} for step in new if step.waiting]:
        session.run(_INSERT, blocked)
    rows = session.run(_INSERT_DUE, ready) if ready else ()
    return [Due(row.id, row.task, row.label, row.root_id, delay) for row in rows] if published else []


def change(session: Session, step_id: int, **values: Any) -> None:
    session.run(_UPDATE, {"step": step_id, **_to_columns(values)})


def remove(session: Session, step_ids: Sequence[int]) -> None:
    for some in chunks(step_ids):
        session.run(_DELETE, {"steps": some})


def remove_timer(session: Session, stack_id: str, goal: type[Payload]) -> None:
    session.run(_DELETE_TIMER, {"stack": stack_id, "timer": goal.goal})


def release(session: Session, stack_id: str, nodes: Sequence[int]) -> list[Due]:
    """One thing less for each of these nodes to wait for."""
    return [due for some in chunks(nodes) for due in _due_now(session, _RELEASE, stack=stack_id, nodes=some)]


def block(session: Session, stack_id: str, nodes: Sequence[int], count: int) -> None:
    """This many more things for each of these nodes to wait for. They must be waiting already."""
    for some in chunks(nodes):
        session.run(_BLOCK, {"stack": stack_id, "nodes": some, "count": count})


def get(session: Session, step_id: int) -> StepRow | None:
    return next(map(from_row, session.run(_GET, {"step": step_id})), None)


def any_attached(session: Session, stack_id: str) -> bool:
    return bool(session.run(_ANY_ATTACHED, {"stack": stack_id}))


def any_watching(session: Session, row_id: int, goal: type[Payload]) -> bool:
    return bool(session.run(_ANY_WATCHING, {"row": row_id, "with_goal": goal.goal}))


def has_own(session: Session, stack_id: str, goal: type[Payload]) -> bool:
    """Whether the stack itself, and not one of its resources, has a step with this goal."""
    return bool(
        session.run(select(_c.id).where(_c.stack_id == stack_id, _c.name.is_(None), _c.goal == goal.goal).limit(1))
    )


def timer(session: Session, stack_id: str, goal: type[P]) -> P | None:
    rows = session.run(select(_c.payload).where(_c.stack_id == stack_id, _c.name.is_(None), _c.goal == goal.goal))
    return goal.from_json(rows[0][0]) if rows else None


def any_but(session: Session, root_id: str, *goals: type[Payload]) -> bool:
    """Whether the tree has a step with another goal."""
    others = _c.goal.not_in([one.goal for one in goals])
    return bool(session.run(select(_c.id).where(_IN_TREE, others).limit(1), {"root": root_id}))


def any_in_tree(session: Session, root_id: str, goal: type[Payload]) -> bool:
    return bool(session.run(select(_c.id).where(_IN_TREE, _c.goal == goal.goal).limit(1), {"root": root_id}))


def any_awaited_refresh(session: Session, root_id: str) -> bool:
    return bool(session.run(_ANY_AWAITED_REFRESH, {"root": root_id}))


def any_about_to_claim(session: Session, root_id: str, implementation: str, but_in: Sequence[str]) -> bool:
    """Whether a tree may be about to build one of this type: outside these stacks, or in any whose turn has come."""
    same_type = select(resources.c.id).where(
        resources.c.stack_id == _c.stack_id, resources.c.name == _c.name, resources.c.implementation == implementation
    )
    ready = _c.action.is_(None) & (_c.waiting == 0) & _c.hook.is_(None)
    building = _c.goal.in_((Apply.goal, Plan.goal)) & (ready | (_c.stack_id.not_in(but_in) & same_type.exists()))
    return bool(session.run(select(_c.id).where(_IN_TREE, building).limit(1), {"root": root_id}))


def earliest_hold(session: Session, root_id: str) -> float | None:
    since: float | None = session.run(_EARLIEST_HOLD, {"root": root_id})[0][0]
    return since


def earliest_publish(session: Session) -> float | None:
    """When the sweep will next find a step to publish."""
    publish_at: float | None = session.run(select(func.min(_c.publish_at)))[0][0]
    return publish_at


def is_empty(session: Session) -> bool:
    return not session.run(select(_c.id).limit(1))


def of_stack(session: Session, stack_id: str) -> list[StepRow]:
    return list(map(from_row, session.run(_OF_STACK, {"stack": stack_id})))


def named(session: Session, stack_id: str, name: str) -> list[StepRow]:
    return list(map(from_row, session.run(_NAMED, {"stack": stack_id, "resource": name})))


def wake(session: Session, step_ids: Sequence[int]) -> list[Due]:
    return [due for some in chunks(step_ids) for due in _due_now(session, _WAKE, steps=some)]


def tell_of_failure(session: Session, stack_ids: Sequence[str]) -> list[Due]:
    """Wake the steps of these stacks that are polling a nested one."""
    return [due for some in chunks(stack_ids) for due in _due_now(session, _TELL_OF_FAILURE, stacks=some)]


def wake_resource(session: Session, stack_id: str, name: str, row_id: int | None = None) -> list[Due]:
    """Wake the steps of this name, and those that watch its row."""
    return _due_now(session, _WAKE_RESOURCE, stack=stack_id, resource=name, row=row_id)


def _due_now(session: Session, statement: Update, **parameters: Any) -> list[Due]:
    rows = session.run(statement, parameters)
    return [Due(row.id, row.task, row.label, row.root_id, 0.0) for row in rows if row.owner is None and not row.waiting]


def _publish_in(delay: float) -> float:
    return delay + GRACE_SECONDS if delay <= HORIZON_SECONDS else delay - HORIZON_SECONDS


def _to_insert(step: StepRow) -> dict[str, Any]:
    values = _to_columns(step._asdict())
    del values["id"]
    return values | {"goal": step.payload.goal}


def _to_columns(values: dict[str, Any]) -> dict[str, Any]:
    return values | {"payload": values["payload"].to_json()} if "payload" in values else values


def from_row(row: Sequence[Any]) -> StepRow:
    """`row` has `COLUMNS`."""
    return StepRow(_payload(row[0], row[1]), *row[2:])


@lru_cache(1024)  # a step's is read at each claim and each commit, and most are alike
def _payload(goal: str, text: str) -> Payload:
    return PAYLOADS[goal].from_json(json.loads(text))
