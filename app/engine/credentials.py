"""The credentials that a tree of stacks acts with. They are kept encrypted, and withdrawn when the tree is gone."""

from app.engine.core import Core, Transaction, log
from app.engine.doorbell import StepKind
from app.engine.phases import Goal, new_step
from app.engine.project_documents import CREDENTIALS, ProjectDocuments, write
from app.store import documents, steps
from app.store.database import Session
from app.store.rows import StackRow, StepRow
from app.template.values import Json

_MOST_TRIES = 20
_SECONDS_BETWEEN_TRIES = 30


def holder(core: Core, session: Session, stack: StackRow) -> str | None:
    """The user whose rights the tree acts with."""
    found = ProjectDocuments(session, core.vault, stack.project).get(CREDENTIALS, stack.root_id)
    return found.key if found else None


def keep(tx: Transaction, stack: StackRow, user: str, credentials: Json) -> None:
    if before := ProjectDocuments(tx.session, tx.core.vault, stack.project).get(CREDENTIALS, stack.root_id):
        _schedule_release(tx, stack, before.body, last=False)
    write(tx, stack.project, CREDENTIALS, stack.root_id, credentials, user)


def release_when_idle(tx: Transaction, root: StackRow) -> None:
    if found := ProjectDocuments(tx.session, tx.core.vault, root.project).get(CREDENTIALS, root.id):
        _schedule_release(tx, root, found.body, last=True)


def _schedule_release(tx: Transaction, stack: StackRow, credentials: Json, *, last: bool) -> None:
    step = new_step(stack, StepKind.REAP, Goal.RELEASE)._replace(options={"last": last})
    # Calls that are under way with the ones being replaced get a lease's time to finish.
    delay = 0 if last else tx.core.settings.lease_seconds
    tx.due += steps.add(tx.session, [step._replace(state=tx.core.vault.seal(credentials))], tx.now, delay)


def run(core: Core, step: StepRow, now: float) -> None:
    # Twins may still have to be deleted with them.
    done = not (step.options["last"] and steps.any_but(core.database.reader, step.root_id, Goal.RELEASE))
    tries = step.polls + done
    try:
        if done:
            core.cloud.release(core.vault.open(step.state))
    except Exception as error:
        log.warning("%s could not withdraw its credentials: %s", step.label, type(error).__name__)
        done = tries >= _MOST_TRIES
    with core.transaction(step.root_id) as tx:
        if not done:
            tx.due += steps.reschedule(tx.session, step, _SECONDS_BETWEEN_TRIES, polls=tries) or []
        elif steps.hold(tx.session, step) is not None:
            steps.remove(tx.session, [step.id])
            if step.options["last"]:
                documents.remove(tx.session, CREDENTIALS, step.root_id)
