"""Which credentials a request leaves its stack with.

A member of the project who acts on a stack takes it over, so it does not die with its creator's account. The
credentials allow redelegation only while the tree needs it: for a remote stack, or a type that `Redelegates`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from app.contract.cloud import CloudError
from app.engine.analysis.validation import ValidatedStack
from app.engine.operations import credentials
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime, Transaction
from app.service.caller import Caller
from app.service.errors import Conflict, Forbidden, cloud_errors_as_refusals
from app.service.requests import redelegation
from app.store.schema.rows import StackRow
from app.template.values import Json


@contextmanager
def delegation(
    runtime: Runtime, caller: Caller | None, stack: StackRow, wanted: ValidatedStack | None
) -> Iterator[Callable[[Transaction], None]]:
    """Asks the cloud, and gives what stores the outcome. `wanted` is the stack's new definition, if it gets one."""
    if caller is None or caller.login is None:
        yield lambda tx: None
        return
    change = _Change(runtime, caller, stack, wanted)
    try:
        with cloud_errors_as_refusals():
            change.prepare()
        yield change.store
    except Exception:
        change.withdraw()
        raise


class _Change:
    def __init__(self, runtime: Runtime, caller: Caller, stack: StackRow, wanted: ValidatedStack | None) -> None:
        self._runtime, self._caller, self._stack, self._wanted = runtime, caller, stack, wanted
        self._redelegates = wanted is not None and redelegation.in_sketch(wanted, runtime.catalog)
        self._made: Json = None
        self._successor: Json = None  # for when the update has deleted the last thing that needs redelegation

    def prepare(self) -> None:
        runtime, stack, reader = self._runtime, self._stack, Reader(self._runtime)
        locked = credentials.current(runtime, reader.session, stack)
        allowed = locked is not None and runtime.cloud.redelegates(locked.body)
        if self._caller.project != stack.project:
            if locked and self._redelegates and not allowed:
                what = "its first remote stack, or alarm that may need a trust"
                raise Forbidden(f"Only a member of the stack's project can give it {what}.")
            return
        if not (locked or self._redelegates or (self._wanted and self._wanted.needs_credentials)):
            return
        needed = self._redelegates or ((allowed or not locked) and redelegation.in_stored_tree(reader, stack.root_id))
        is_callers = locked is not None and (locked.key or "").rpartition("/")[0] == self._caller.user
        if not (
            locked and is_callers and allowed >= needed and runtime.cloud.still_serve(locked.body, self._caller.login)
        ):
            self._made = runtime.cloud.delegate(self._caller.login, redelegation=needed)
        elif allowed and not needed:
            self._made = self._without_redelegation()
        takes_out = needed and self._wanted and not self._redelegates and stack.parent_id is None
        if takes_out and not redelegation.in_snapshots(reader, stack):
            self._successor = self._without_redelegation()

    def _without_redelegation(self) -> Json:
        """A login that cannot delegate, such as a restricted application credential's, can still use what is held."""
        with suppress(CloudError):
            return self._runtime.cloud.delegate(self._caller.login, redelegation=False)
        return None

    def store(self, tx: Transaction) -> None:
        if self._is_outdated(tx):
            raise Conflict(f"Stack {self._stack.name} changed while this request was being checked. Try again.")
        if self._made is not None:
            credentials.keep(tx, self._stack, f"{self._caller.user}/{self._runtime.new_id()}", self._made)
        if self._successor is not None and self._wanted:
            credentials.keep_after_update(tx, self._stack, self._wanted.compiled.id, self._successor)

    def _is_outdated(self, tx: Transaction) -> bool:
        """Another request may have changed the need for redelegation since `prepare`."""
        cloud, locked = self._runtime.cloud, credentials.current(self._runtime, tx.session, self._stack)
        if locked is None:
            return False
        if self._made is None:
            return self._redelegates and not cloud.redelegates(locked.body)
        narrows = cloud.redelegates(locked.body) and not cloud.redelegates(self._made)
        return narrows and redelegation.in_stored_tree(Reader(self._runtime, tx.session), self._stack.root_id)

    def withdraw(self) -> None:
        for made in filter(None, [self._made, self._successor]):
            with suppress(Exception):  # the refusal is what the caller has to hear of
                self._runtime.cloud.release(made)
