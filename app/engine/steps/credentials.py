"""The steps that withdraw a tree's credentials, or swap them for narrower ones."""

from app.contract import Action, Status
from app.engine.operations.credentials import (
    SECONDS_BETWEEN_TRIES,
    current,
    has_redelegating_rows,
    keep,
    schedule_release,
)
from app.engine.runtime.runtime import Runtime, log
from app.state.documents import CREDENTIALS
from app.state.payloads import Narrow, Release
from app.store.queries import documents, steps
from app.store.schema.rows import StepRow

_MOST_TRIES = 20


def narrow(runtime: Runtime, step: StepRow, now: float) -> None:
    payload = step.payload_as(Narrow)
    with runtime.transaction(step.root_id) as tx:
        root = tx.stack(step.root_id)
        is_that_update = (root.action, root.definition_id) == (Action.UPDATE, payload.definition_id)
        if is_that_update and root.status == Status.IN_PROGRESS:
            tx.due += steps.reschedule(tx.session, step, SECONDS_BETWEEN_TRIES)
        elif steps.lock(tx.session, step) is not None:
            steps.remove(tx.session, [step.id])
            successor, present, key = (
                runtime.keyring.decrypt(step.encrypted_state),
                current(runtime, tx.session, root),
                payload.replaces,
            )
            is_due = is_that_update and root.status == Status.COMPLETE and present and present.key == key
            if is_due and not has_redelegating_rows(runtime, tx.session, root):
                keep(tx, root, key, successor)
            else:
                schedule_release(tx, root, successor, last=False)


def release(runtime: Runtime, step: StepRow, now: float) -> None:
    last = step.payload_as(Release).last
    # Duplicates may still have to be deleted with them.
    done = not (last and steps.any_but(runtime.database.reader, step.root_id, Release, Narrow))
    tries = step.polls + done
    try:
        if done:
            runtime.cloud.release(runtime.keyring.decrypt(step.encrypted_state))
    except Exception as error:
        log.warning("%s could not withdraw its credentials: %s", step.label, type(error).__name__)
        done = tries >= _MOST_TRIES
    with runtime.transaction(step.root_id) as tx:
        if not done:
            tx.due += steps.reschedule(tx.session, step, SECONDS_BETWEEN_TRIES, polls=tries)
        elif steps.lock(tx.session, step) is not None:
            steps.remove(tx.session, [step.id])
            if last:
                documents.remove(tx.session, CREDENTIALS, step.root_id)
