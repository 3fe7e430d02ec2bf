"""Calling a type's handler, check or cancel hook, with no transaction open, and saying what came of it."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace

from app.contract import Action, Change, NotYet, ResourceFailed, Retry, UnknownAttribute
from app.engine import twins
from app.engine.context import EVERYTHING, StepContext
from app.engine.core import log
from app.engine.doorbell import StepKind
from app.engine.phases import Goal
from app.planning.backoff import poll_delay
from app.planning.change import same
from app.store.database import StoreError
from app.store.rows import StepRow
from app.template.diagnostics import TemplateError
from app.template.values import Json

_LONGEST_REASON = 300


@dataclass(frozen=True)
class Done:
    pass


@dataclass(frozen=True)
class Later:
    kind: StepKind
    delay: float
    state: Json
    polls: int
    hold: bool = False
    retrying: str | None = None  # what went wrong, masked


@dataclass(frozen=True)
class Failed:
    failure: ResourceFailed
    interrupted: bool = False


Outcome = Done | Later | Failed


def act(ctx: StepContext, step: StepRow, *, repeated: bool) -> Outcome:
    """`repeated` says that an earlier attempt may have reached the provider."""

    def call() -> Outcome:
        if leaves_it_alone(ctx, step):
            return Done()
        if step.action == Action.CREATE and repeated and ctx.physical_id is None:
            ctx.physical_id = next(iter(ctx.kind.find_created(ctx)), None)
        elif step.action == Action.DELETE and ctx.row.doubtful:
            twins.delete_before(ctx)
        handler = getattr(ctx.kind, f"handle_{_verb(step)}")
        result = handler(ctx, _change(ctx, step)) if step.action == Action.UPDATE else handler(ctx)
        if _check_of(ctx, step) is None:
            return Done()
        return _later(ctx, StepKind.CHECK, result if isinstance(result, NotYet) else NotYet(state=result), None, 0)

    return _guarded(ctx, step, call)


def check(ctx: StepContext, step: StepRow) -> Outcome:
    def call() -> Outcome:
        method = _check_of(ctx, step)
        result = True if method is None else method(ctx, _state(ctx, step))
        if result and not isinstance(result, NotYet):
            return Done()
        if isinstance(result, NotYet) and result.state is not None and result.state != _state(ctx, step):
            return _later(ctx, StepKind.CHECK, result, None, 1)  # progress: the back-off starts again
        return _later(ctx, StepKind.CHECK, result or NotYet(), _state(ctx, step), step.polls)

    return _guarded(ctx, step, call)


def cancel(ctx: StepContext, step: StepRow, why: str) -> Outcome:
    def call() -> Outcome:
        ctx.kind.handle_cancel(ctx, _state(ctx, step))
        return Done()

    if not isinstance(_guarded(ctx, step, call), Done):
        ctx.note("Its cancel hook failed, so the provider may still be working on it.")
    return Failed(ResourceFailed(f"{step.action} aborted: {why}", kind="Aborted"), interrupted=True)


def leaves_it_alone(ctx: StepContext, step: StepRow) -> bool:
    """What is not the stack's own, or was never begun, is neither deleted nor suspended."""
    if ctx.row.applied is None:
        return True
    if step.action == Action.DELETE and not ctx.row.twin:
        named = not ctx.kind.is_stack and not {ctx.name, EVERYTHING}.isdisjoint(step.options.get("retain", ()))
        if named or ctx.is_retained:
            return True
    return ctx.applied.external_id is not None and _verb(step) != "check"


def _guarded(ctx: StepContext, step: StepRow, call: Callable[[], Outcome]) -> Outcome:
    try:
        return call()
    except StoreError:
        raise  # nothing could be recorded anyway; the step is taken over when its lease ends
    except Retry as retry:
        log.info("%s will be tried again: %s", step.label, why := ctx.masked(str(retry)))
        later = _later(ctx, StepKind(step.kind), NotYet(retry.after), _state(ctx, step), max(1, step.polls))
        return replace(later, retrying=why[:_LONGEST_REASON])
    except Exception as error:
        ctx.forget_child_work()
        return Failed(as_failure(error, step, ctx.masked))


def as_failure(error: Exception, step: StepRow, masked: Callable[[str], str]) -> ResourceFailed:
    if isinstance(error, ResourceFailed):
        return ResourceFailed(masked(error.message), kind=error.kind, path=error.path, roll_back=error.roll_back)
    if isinstance(error, TemplateError):
        return ResourceFailed(masked(str(error)), kind=error.diagnostics[0].heat_type)
    if not isinstance(error, UnknownAttribute):
        log.warning("%s raised:\n%s", step.label, masked("".join(traceback.format_exception(error))))
    return ResourceFailed(masked(str(error)), kind=type(error).__name__)


def _later(ctx: StepContext, kind: StepKind, wish: NotYet, state: Json, polls: int) -> Later:
    delay = poll_delay(polls, ctx.random.random()) if wish.after is None else max(0.0, wish.after)
    return Later(kind, delay, state if wish.state is None else wish.state, polls + 1, wish.hold)


def _verb(step: StepRow) -> str:
    return "check" if step.goal == Goal.PROBE else (step.action or step.goal).lower()


def _check_of(ctx: StepContext, step: StepRow) -> Callable[[StepContext, Json], bool | NotYet] | None:
    return getattr(ctx.kind, f"check_{_verb(step)}_complete", None)


def _state(ctx: StepContext, step: StepRow) -> Json:
    return ctx.reader.core.vault.open(step.state)


def _change(ctx: StepContext, step: StepRow) -> Change:
    old = ctx.before_update
    undoing, metadata_changed = step.options.get("undoing", False), not same(old.metadata, ctx.metadata)
    return Change(old.properties, ctx.properties, frozenset(old.unsettled), undoing, metadata_changed)
