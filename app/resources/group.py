"""What all groups share: each check asks the planner for one move, and the end of a batch wakes the next check."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from app.contract import (
    Action,
    Adoption,
    Change,
    Context,
    Json,
    MemberSpec,
    Nested,
    NestedResources,
    NotYet,
    Resource,
    ResourceFailed,
    Status,
    is_known,
)
from app.planning.rolling import Apply, Member, Move, Policy, Remove, Target, is_current, next_move, next_resize
from app.planning.rollout import Pace, Progress, Stage, Wait, baking, before_batch, next_checkpoint
from app.planning.scaling import Healing
from app.resources import group_commands
from app.resources.group_commands import load_progress, save_progress
from app.resources.nested import StackResource, until_woken
from app.resources.rollout_schema import healing_policy

_LONGEST_BETWEEN_PROBES = 15.0
_WHILE_PROBES_RUN = 0.25


@dataclass(frozen=True)
class Survey:
    """The members that exist now, and what they should be."""

    members: Sequence[Member]
    spec_of: Callable[[str], MemberSpec]
    target: Target


class Group(StackResource):
    """A subclass says what its members are, how many, and how they may be changed."""

    def member(self, ctx: Context) -> Callable[[str], MemberSpec]:
        """The definition of each member, by its name."""
        raise NotImplementedError

    def target(self, ctx: Context, revision_of: Callable[[str], str]) -> Target:
        raise NotImplementedError

    def policy(self, ctx: Context, size: int) -> tuple[Policy, Pace]:
        raise NotImplementedError

    def spare_names(self, ctx: Context) -> Iterator[str]:
        """Names for new members. Those that are taken are skipped."""
        raise NotImplementedError

    def healing(self, resource: Resource) -> Json:
        return resource.update_policy.get("self_healing")

    def prepare(self, ctx: Context, change: Change | None) -> None:
        """Bring `ctx.data` in line with the properties, before any member is touched."""

    def draining(self, ctx: Context, names: Sequence[str]) -> Wait | None:
        """Whether these members must be given time before they are removed."""
        return None

    def settled(self, ctx: Context) -> None:
        """It has just been created, or has finished scaling."""

    def survey(self, ctx: Context) -> Survey:
        spec_of = cache(self.member(ctx))
        target = self.target(ctx, cache(lambda name: ctx.child.revision(spec_of(name), name)))
        members = [replace(m, serving=False) if m.name in target.unwanted else m for m in ctx.child.members()]
        return Survey(members, spec_of, target)

    def preview(self, ctx: Context, change: Change | None) -> Nested | None:
        definitions = ("resource", "resource_def")
        sampled = super().preview(ctx, change)
        if not is_known([value for key, value in ctx.properties.items() if key not in definitions or not sampled]):
            return sampled
        self.prepare(ctx, change)
        spec_of, target = self.member(ctx), self.target(ctx, lambda name: "")
        staying = [name for name in ctx.child.resources() if name not in target.unwanted]
        staying = staying[max(0, len(staying) - target.size) :]
        names = target.names or [*staying, *islice(self.spare_names(ctx), target.size - len(staying))]
        return NestedResources({name: spec_of(name) for name in names})

    # An operation

    def handle_create(self, ctx: Context) -> Json:
        return self._open(ctx, None)

    def handle_update(self, ctx: Context, change: Change) -> Json:
        return self._open(ctx, change)

    def _open(self, ctx: Context, change: Change | None) -> None:
        self.prepare(ctx, change)
        if ctx.adoption and change is None:
            self._check_adopted(ctx, ctx.adoption)
        ctx.child.open_group()
        before = load_progress(ctx)
        progress = Progress(ctx.child.revision(self.member(ctx)("0"), "0"), undoing=bool(change and change.undoing))
        if before and before.revision == progress.revision and before.stage != Stage.DONE and not before.abort:
            progress = before  # the same rollout, asked for again: its approvals and its pause stand
        save_progress(ctx, progress)

    def _check_adopted(self, ctx: Context, adoption: Adoption) -> None:
        """A member that the group has no place for would be silently left behind."""
        target = self.target(ctx, lambda name: "")
        names = list(adoption.resources)
        if surplus := names[target.size :] if target.names is None else sorted(set(names) - set(target.names)):
            raise ResourceFailed(f"The group has no place for these members of the adopt data: {', '.join(surplus)}")

    def check_create_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        progress = load_progress(ctx) or Progress("")
        try:
            return self._roll(ctx, progress)
        finally:
            save_progress(ctx, progress)

    def _roll(self, ctx: Context, progress: Progress) -> bool | NotYet:
        if progress.abort:
            raise ResourceFailed(progress.abort, kind="RolloutAborted", roll_back=progress.roll_back)
        if not between_batches(ctx):
            return until_woken(ctx)
        survey = self.survey(ctx)
        policy, pace = self.policy(ctx, survey.target.size)
        progress.size = survey.target.size
        progress.up_to_date = sum(is_current(member, survey.target) for member in survey.members)
        if progress.batches and progress.batch_ended_at is None:
            progress.batch_ended_at = ctx.now
        if progress.undoing:  # a rollback keeps to the batches, and waits for nobody's approval
            pace = Pace(pace.pause_seconds)
        elif not _outdated(survey):
            pace = replace(pace, checkpoints=())
        if failing := [
            m.name
            for m in survey.members
            if m.name in progress.changed and not m.serving and m.name not in survey.target.unwanted
        ]:
            progress.abort = f"Member {failing[0]} failed its probe after it was updated."
            return self._roll(ctx, progress)

        move = next_move(survey.members, survey.target, policy)
        wait = baking(progress, pace, ctx.now, probing=bool(progress.changed) and ctx.child.is_probing())
        if wait is None and isinstance(move, Apply):
            wait = before_batch(progress, pace, ctx.now)
        if wait is not None:
            return self._wait(ctx, progress, pace, wait, survey)
        if isinstance(move, Remove) and (wait := self.draining(ctx, move.names)):
            return _waiting(ctx, progress, wait)
        if isinstance(move, Apply) and (checkpoint := next_checkpoint(progress, pace)):
            room = min(checkpoint.size - progress.up_to_date, policy.max_batch_size or checkpoint.size)
            move = next_move(survey.members, survey.target, replace(policy, max_batch_size=room))
        return self._go_on(ctx, progress, pace, move, survey)

    def _go_on(self, ctx: Context, progress: Progress, pace: Pace, move: Move, survey: Survey) -> bool | NotYet:
        progress.stage, progress.until, progress.surplus = Stage.ROLLING, None, None
        names = self._make(ctx, move, survey)
        if isinstance(move, Apply) and names:
            progress.batches, progress.batch_ended_at = progress.batches + 1, None
            if pace.bake_seconds and move.rolling:
                progress.changed = sorted({*progress.changed, *names})
        if names is not None:
            return until_woken(ctx)
        progress.stage, progress.changed, progress.paused = Stage.DONE, [], False
        ctx.child.close_group()
        if ctx.action is Action.CREATE:
            self.settled(ctx)
        if self.healing(ctx) is not None:
            ctx.reconcile()
        return True

    def _wait(self, ctx: Context, progress: Progress, pace: Pace, wait: Wait, survey: Survey) -> NotYet:
        result = _waiting(ctx, progress, wait)
        if survey.target.names is None:
            self._scale_while_waiting(ctx, progress, survey)
        if not progress.changed:
            return result
        # What has been changed is watched for as long as the rollout waits.
        interval = min(max(pace.bake_seconds / 4, 1), _LONGEST_BETWEEN_PROBES)
        if wait.stage is not Stage.BAKING:
            interval = _LONGEST_BETWEEN_PROBES
        probed_at = progress.probed_at or 0.0
        last_is_due = wait.stage is Stage.BAKING and probed_at < (wait.until or 0) <= ctx.now
        if (last_is_due or ctx.now >= probed_at + interval) and not ctx.child.is_probing():
            ctx.child.probe(progress.changed)
            progress.probed_at = ctx.now
        return replace(result, after=max(_WHILE_PROBES_RUN, min(interval, result.after or 0)))

    def _scale_while_waiting(self, ctx: Context, progress: Progress, survey: Survey) -> None:
        """New members are copies of an outdated one, so that a canary stays a canary."""
        if progress.surplus is None:
            progress.surplus = len(survey.members) - survey.target.size
        move = next_resize(survey.members, replace(survey.target, size=survey.target.size + progress.surplus))
        models = [member.name for member in _outdated(survey) if member.serving]
        if isinstance(move, Apply) and models:
            ctx.child.copy_member(models[-1], self._new_names(ctx, survey, move.new))
        elif isinstance(move, Apply) or (isinstance(move, Remove) and self._can_spare(ctx, survey, move)):
            self._make(ctx, move, survey)

    def _can_spare(self, ctx: Context, survey: Survey, move: Remove) -> bool:
        staying = sum(member.serving and member.name not in move.names for member in survey.members)
        floor = min(self.policy(ctx, survey.target.size)[0].min_in_service, survey.target.size)
        return staying >= floor and self.draining(ctx, move.names) is None

    def _make(self, ctx: Context, move: Move, survey: Survey) -> Sequence[str] | None:
        """Start the batch for this move, and name the members that it builds. None if there is nothing to do."""
        if isinstance(move, Apply):
            names = [*move.names, *self._new_names(ctx, survey, move.new, move.names)]
            ctx.child.run_batch({name: survey.spec_of(name) for name in names}, rolling=move.rolling)
            return names
        if move is None and not ctx.child.has_leftovers():
            return None
        ctx.child.run_batch({}, move.names if move else ())
        if move:
            group_commands.forget_members(ctx, move.names)
        return ()

    def _new_names(self, ctx: Context, survey: Survey, count: int, also_taken: Sequence[str] = ()) -> list[str]:
        taken = {member.name for member in survey.members}.union(also_taken)
        return list(islice((name for name in self.spare_names(ctx) if name not in taken), count))

    # Between operations: scaling and healing

    def handle_signal(self, ctx: Context, body: Json, target: Context | None) -> str:
        return group_commands.obey(ctx, body)

    def check_reconcile_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        is_open = bool(state and state["open"])
        try:
            if is_open and not between_batches(ctx):
                return until_woken(ctx)
        except ResourceFailed as failure:
            ctx.data["scaling"] = False
            ctx.child.publish()
            if (given := self.healing(ctx)) is None:
                raise
            ctx.note(f"Member {'/'.join(failure.path)} could not be built or removed: {failure.message}")
            return NotYet(given["interval"], {"open": False})
        survey = self.survey(ctx)
        healing = healing_policy(self.healing(ctx), survey.target.size)
        move = next_resize(survey.members, survey.target) if ctx.data.get("scaling") else None
        if isinstance(move, Remove) and (wait := self.draining(ctx, move.names)):
            return NotYet((wait.until or 0) - ctx.now, {"open": is_open}, hold=is_open)
        if move is None and healing and ctx.status is Status.COMPLETE:
            move = _mending(ctx, healing, survey)
        if move is not None:
            if not is_open:
                _require_child(ctx)
                ctx.child.open_group()
            self._make(ctx, move, survey)
            return until_woken(ctx, {"open": True})
        if is_open:
            ctx.child.close_group()
            ctx.child.publish()
        if ctx.data.get("scaling"):
            ctx.data["scaling"] = False
            self.settled(ctx)
        return _watch(ctx, healing, survey, state) if healing else True


def _outdated(survey: Survey) -> list[Member]:
    return [m for m in survey.members if m.revision not in (None, survey.target.revision_of(m.name))]


def _waiting(ctx: Context, progress: Progress, wait: Wait) -> NotYet:
    if wait.is_deliberate and (progress.stage, progress.checkpoint) != (wait.stage, wait.checkpoint):
        ctx.note(f"Rollout {wait.stage}: {progress.up_to_date} of {progress.size} members are up to date")
    progress.stage, progress.until, progress.checkpoint = wait.stage, wait.until, wait.checkpoint
    after = until_woken(ctx).after if wait.until is None else wait.until - ctx.now
    return NotYet(after, hold=wait.is_deliberate)


def _mending(ctx: Context, healing: Healing, survey: Survey) -> Apply | None:
    unhealthy = [m.name for m in survey.members if not m.serving and m.name not in survey.target.unwanted]
    hopeless = healing.is_hopeless(len(unhealthy))
    if hopeless and not ctx.data.get("healing_stopped"):
        ctx.note(f"Self-healing has stopped: {len(unhealthy)} of {len(survey.members)} members are failing")
    ctx.data["healing_stopped"] = hopeless
    healed_at = ctx.data.get("healed_at", [])
    if hopeless or not (names := unhealthy[: healing.allowance(healed_at, ctx.now)]):
        return None
    ctx.data["healed_at"] = [*healing.recent(healed_at, ctx.now), *[ctx.now] * len(names)]
    ctx.note(f"Self-healing is mending {', '.join(names)}")
    return Apply(names)


def _watch(ctx: Context, healing: Healing, survey: Survey, state: Json) -> NotYet:
    probe_at = (state or {}).get("probe_at", ctx.now + healing.interval)
    if ctx.now >= probe_at:
        if not ctx.child.is_probing():
            ctx.child.probe([member.name for member in survey.members if member.serving])
        probe_at = ctx.now + healing.interval
    return NotYet(probe_at - ctx.now, {"open": False, "probe_at": probe_at})


def _require_child(ctx: Context) -> None:
    child = ctx.child.state()
    if child is None or child.action is Action.DELETE:
        raise ResourceFailed("Its nested stack was deleted.")


def between_batches(ctx: Context) -> bool:
    child = ctx.child.state()
    if child is None or child.action is Action.DELETE:
        raise ResourceFailed("Its nested stack was deleted.")
    if child.failure is not None:
        raise child.failure
    if child.status is not Status.IN_PROGRESS:
        raise ResourceFailed(f"A {child.action} of its nested stack interrupted it.")
    return child.between_batches
