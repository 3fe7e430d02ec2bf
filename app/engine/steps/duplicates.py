"""A create that is repeated can make two things. Each extra one gets a hidden row, and is deleted like any other."""

from app.contract import Action, ResourceFailed, Retry, Status
from app.engine.model.stack_ref import StackReference
from app.engine.model.steps import MOST_TAKEOVERS, new_step
from app.engine.operations import duplicate_rows
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction, log
from app.engine.steps import ownership
from app.engine.steps.context import StepContext
from app.engine.steps.effects import DeleteDuplicates
from app.state.payloads import FindDuplicates, Task
from app.state.states import Role
from app.store.db.errors import StoreError
from app.store.queries import resources, stacks, steps
from app.store.schema.rows import ResourceRow, StepRow
from app.template.values import Json

_LEASES_BEFORE_LOOKING = 2  # time for a worker that was frozen, or a call that timed out, to make its duplicate
_MOST_LOOKS = 10


def look_later(tx: Transaction, stack: StackReference, row: ResourceRow) -> None:
    _schedule(tx, stack, row, None, _LEASES_BEFORE_LOOKING * tx.runtime.settings.lease_seconds)


def report(tx: Transaction, ctx: StepContext) -> None:
    """A worker that lost its lease says what it made. The row may be gone by now, so the report carries a copy."""
    ownership.extend_create_window(ctx, ctx.started_at, tx.now)
    _schedule(tx, ctx.stack_ref, ctx.changed_row(), ctx.physical_id, 0)


def _schedule(tx: Transaction, stack: StackReference, row: ResourceRow, made: str | None, delay: float) -> None:
    keyring = tx.runtime.keyring
    copy = row._asdict() | {
        "applied": keyring.decrypt(row.applied),
        "state": keyring.decrypt(row.state),
        "reading": None,
    }
    step = new_step(stack, FindDuplicates(), row.name)
    # Nothing waits for it.
    step = step._replace(name=None, encrypted_state=keyring.encrypt({"row": copy, "made": made}))
    tx.due += steps.add(tx.session, [step], tx.now, delay)


def run(runtime: Runtime, step: StepRow, now: float) -> None:
    report = runtime.keyring.decrypt(step.encrypted_state)
    encrypted: dict[str, Json] = {key: runtime.keyring.encrypt(report["row"][key]) for key in ("applied", "state")}
    copy = ResourceRow(**{key: report["row"][key] for key in ResourceRow._fields if key in report["row"]} | encrypted)
    ctx = StepContext(Reader(runtime), copy, now)
    search, looked = ownership.Search((), (), ()), True
    try:
        search = ownership.search(ctx)
    except StoreError:
        raise
    except Exception as error:
        looked = step.polls >= _MOST_LOOKS
        log.warning("%s could not look for duplicates: %s", step.label, ctx.masked(str(error)))
    with runtime.transaction(step.root_id) as tx:
        if steps.lock(tx.session, step) is None:
            return
        named = steps.named(tx.session, copy.stack_id, copy.name)
        undecided = any(other.action == Action.CREATE and other.task == Task.ACTION for other in named)
        if undecided or not looked:  # a step that took over, or a replacement, may yet pick one as its own
            tx.due += steps.reschedule(tx.session, step, runtime.settings.lease_seconds, polls=step.polls + 1)
            return
        steps.remove(tx.session, [step.id])
        row = resources.get(tx.session, copy.id)
        duplicate_rows.schedule_deletion(
            tx, ctx.stack_ref, copy, {report["made"], *search.proven} - {None, row and row.physical_id}
        )
        for one in search.alike:
            if not resources.holding(tx.session, copy.implementation, one.physical_id):
                tx.resource_event(ctx.stack_ref, row or copy, ownership.unproven(one))


def delete_before(ctx: StepContext) -> None:
    """Duplicates go first: like the resource itself, they may hold on to what it depends on."""
    session = ctx.reader.session
    deleting = {step.resource_id for step in steps.named(session, ctx.stack.id, ctx.name)}
    known = resources.duplicates_of(session, ctx.row)
    for duplicate in known:
        if duplicate.status == Status.FAILED and duplicate.id not in deleting:
            raise ResourceFailed(f"Its duplicate {duplicate.physical_id} could not be deleted: {duplicate.reason}")
    search = ownership.search(ctx)
    if search.proven or known:
        ctx.effects.append(DeleteDuplicates(search.proven))
        raise Retry("its duplicates are being deleted")
    for one in (*search.alike, *search.copies):
        ctx.note(ownership.unproven(one))


def is_stranded(ctx: StepContext) -> bool:
    """A duplicate whose stack is gone. No later operation will try again, so its step must, until its deadline."""
    if (
        ctx.row.role != Role.DUPLICATE
        or ctx.step is None
        or ctx.step.deadline is None
        or ctx.step.takeovers >= MOST_TAKEOVERS
    ):
        return False
    stack = stacks.get(ctx.reader.session, ctx.row.stack_id)
    return stack is not None and stack.deleted_at is not None
