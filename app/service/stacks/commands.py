"""Requests that start or end an operation. Each is checked whole, and is on disk before it is answered."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from app.contract import Action, Adoption, Status
from app.engine.analysis.hidden_parameters import parameters_hidden_below
from app.engine.analysis.validation import ValidatedStack, validate_tree
from app.engine.definitions.cache import EncryptedDefinition
from app.engine.definitions.compiled import CompiledDefinition
from app.engine.features import adopt, drift, webhooks
from app.engine.features.signals import accept_deletion_policies, remember_request
from app.engine.model.stack_ref import StackReference
from app.engine.operations import lifecycle, subscriptions
from app.engine.operations.lifecycle import OperationOptions
from app.engine.read.stored import Reader
from app.engine.runtime.documents import write
from app.engine.runtime.runtime import Runtime, Transaction
from app.planning.change import same
from app.service.caller import Caller
from app.service.errors import BadRequest, Conflict, NotSupported, cloud_errors_as_refusals
from app.service.requests.compose import GlobalEnvironment, StackRequest, Stored, compose, with_export
from app.service.requests.delegation import delegation
from app.service.requests.preconditions import (
    refuse_fields,
    refuse_for_a_new_stack,
    refuse_if_deleted,
    refuse_if_nested,
    refuse_update,
    refuse_while_busy,
)
from app.service.requests.protection import UpdateGuard, refuse_delete, refuse_if_protected, require_resources
from app.service.requests.template_url import with_fetched_template
from app.service.requests.zones import zones_for
from app.service.validation.cloud import CloudChecks
from app.service.validation.regions import check_regions
from app.state.documents import RETAINED
from app.state.payloads import ROW_ACTIONS, Delete
from app.store.db.errors import UniqueViolation
from app.store.queries import resources, stacks
from app.store.schema.rows import StackRow
from app.template.diagnostics import TemplateError
from app.template.masking import found_in, parts_of

_STACK_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,254}")
_BUILDING = (Action.CREATE, Action.ADOPT, Action.UPDATE, Action.RESTORE)


@dataclass(frozen=True)
class Checked:
    """A request that passed validation."""

    compiled: CompiledDefinition
    validated_stack: ValidatedStack
    encrypted_definitions: Sequence[EncryptedDefinition]
    notices: Sequence[str]


Guard = Callable[[Transaction, StackRow, Checked], None]
"""It runs under the stack's lock, just before the operation begins, and raises to refuse it."""


class StackCommands:
    def __init__(
        self, runtime: Runtime, operator: GlobalEnvironment | None = None, *, asks_cloud: bool = False
    ) -> None:
        """With `asks_cloud`, a request that is otherwise sound is also checked against the caller's cloud."""
        self.runtime, self.operator, self._asks_cloud = runtime, operator or GlobalEnvironment(), asks_cloud

    def validate(self, caller: Caller, request: StackRequest) -> ValidatedStack:
        """Raises only if the template cannot be read at all; other faults are in the validated stack's `errors`."""
        request = with_fetched_template(request, self.runtime.settings)
        stored, _ = compose(request, self.operator.without_secrets, admin=caller.admin)
        validated = stored.validated(self.runtime.catalog, self.runtime.settings)
        check_regions(self.runtime, caller, validated, ask_them=False)
        if self._asks_cloud:
            CloudChecks(self.runtime.cloud, caller).apply_to(validated, names=False)
        return validated

    def check(
        self,
        caller: Caller,
        stack_ref: StackReference,
        request: StackRequest,
        existing: StackRow | None = None,
        *,
        patch: bool = False,
    ) -> Checked:
        runtime, session = self.runtime, self.runtime.database.reader
        before = self.stored(existing) if existing else None
        request = with_fetched_template(request, runtime.settings)
        stored, notices = compose(request, self.operator, admin=caller.admin, existing=before, patch=patch)
        bundle = runtime.definitions.encrypt(replace(stored.bundle, zones=zones_for(runtime, caller, stored, before)))
        definition = runtime.definitions.encrypt(replace(stored.definition, bundle_id=bundle.id))
        compiled = runtime.definitions.compile_new(session, definition, stack_ref, bundle)
        validated = validate_tree(compiled, runtime.catalog, runtime.settings)
        check_regions(runtime, caller, validated, ask_them=not request.recover)
        if validated.errors:
            raise TemplateError(*validated.errors)
        if secrets := _secrets_to_add(validated, before):
            hiding = replace(compiled.definition, secrets=sorted(secrets.union(compiled.definition.secrets)))
            definition = runtime.definitions.encrypt(hiding)
            compiled = runtime.definitions.compile_new(session, definition, stack_ref, bundle)
        webhooks.require_permitted(compiled, runtime.settings)
        if existing:
            _refuse_immutable(runtime.definitions.compiled(session, existing.definition_id, stack_ref), compiled)
        if self._asks_cloud:
            self._check_with_cloud(caller, request, validated)
        return Checked(compiled, validated, (bundle, definition), notices)

    def _check_with_cloud(self, caller: Caller, request: StackRequest, validated: ValidatedStack) -> None:
        # What is adopted exists already, even if the image that it was made from does not.
        names = not (request.recover or request.adopt_stack_data)
        with cloud_errors_as_refusals():
            CloudChecks(self.runtime.cloud, caller).apply_to(validated, names=names)
        if validated.errors:
            raise TemplateError(*validated.errors)

    def stored(self, stack: StackRow) -> Stored:
        session = self.runtime.database.reader
        definition = self.runtime.definitions.definition(session, stack.definition_id)
        return Stored(definition, self.runtime.definitions.bundle(session, definition.bundle_id))

    def new_stack_ref(self, caller: Caller, name: str, stack_id: str | None = None) -> StackReference:
        if not _STACK_NAME.fullmatch(name):
            raise BadRequest(
                f"Invalid stack name {name[:300]!r}: it must start with a letter, have only letters, digits and the "
                "characters _ . - and be at most 255 long.",
                "StackValidationFailed",
            )
        stack_id = stack_id or self.runtime.new_id()
        return StackReference(stack_id, name, caller.project, stack_id)

    def create(
        self,
        caller: Caller,
        name: str,
        request: StackRequest,
        *,
        stack_id: str | None = None,
        guard: Guard = lambda *_: None,
    ) -> StackRow:
        stack_ref, reader = self.new_stack_ref(caller, name, stack_id), Reader(self.runtime)
        action, adoptions = Action.CREATE, adopt.read_imports(request.imports)
        refuse_for_a_new_stack(request)
        if request.adopt_stack_data:
            request, export = with_export(request)
            if adopt.is_free_id(reader, export.get("id")):  # so that OS::stack_id stays the same
                stack_ref = replace(stack_ref, id=export["id"], root_id=export["id"])
            exported = adopt.read_export(export.get("resources") or {})
            action = Action.ADOPT
            adoptions = adopt.with_free_stack_ids(reader, caller.project, exported, {name, stack_ref.id}) | adoptions
        checked = self.check(caller, stack_ref, request)
        examiner = adopt.Examiner(reader, stack_ref, whole=action is Action.ADOPT)
        examiner.require_sound(checked.validated_stack, adoptions)
        stack = lifecycle.blank_stack(stack_ref, caller.user, checked.compiled.id, reader.session.now())
        try:
            with (
                delegation(self.runtime, caller, stack, checked.validated_stack) as delegate,
                self.runtime.transaction(stack.id, new_root=stack, durable=True) as tx,
            ):
                delegate(tx)
                guard(tx, stack, checked)
                tx.store(*checked.encrypted_definitions)
                subscriptions.subscribe(tx, stack, checked.compiled)
                lifecycle.create(tx, stack, checked.compiled, OperationOptions.of(checked.compiled), adoptions, action)
        except UniqueViolation:
            raise Conflict(f"The Stack ({name}) already exists.", "StackExists") from None
        return stack

    def update(
        self,
        caller: Caller,
        stack: StackRow,
        request: StackRequest,
        *,
        patch: bool = False,
        guard: Guard = lambda *_: None,
    ) -> None:
        refuse_fields(request, "An update", "adopt_stack_data")
        if request.converge and stack.parent_id is not None:
            raise NotSupported("Converging a nested stack is not supported: converge its root.")
        imports = adopt.read_imports(request.imports)
        protection = UpdateGuard(self.runtime, request.destroy_data, request.renames, imports)
        while True:
            refuse_update(stack)
            checked = self.check(caller, stack_ref := StackReference.of(stack), request, stack, patch=patch)
            adopt.Examiner(Reader(self.runtime), stack_ref, whole=False).require_sound(checked.validated_stack, imports)
            protection.prepare(stack, checked.compiled, checked.validated_stack)
            with self.locked(stack, caller, wanted=checked.validated_stack) as (tx, latest):
                # A PATCH builds on the newest request, so if another came first it is composed again.
                if latest.definition_id == stack.definition_id:
                    refuse_update(latest)
                    guard(tx, latest, checked)
                    protection.enforce(tx, latest, checked.compiled)
                    _begin_update(tx, latest, checked, imports, request)
                    return
            stack = latest

    def delete(self, stack: StackRow, retain: Sequence[str] = (), caller: Caller | None = None) -> None:
        """`retain` lists the paths of resources to leave as they are."""
        with self.locked(stack, caller) as (tx, latest):
            refuse_if_protected(tx, latest)
            require_resources(tx.session, latest, retain, "to retain")
            if retain:  # any later delete must spare these too
                write(tx, latest.project, RETAINED, latest.id, sorted({*retain, *_retained(tx, latest)}), latest.id)
            _begin_delete(tx, latest)
            lifecycle.flag_for_repair(tx, latest)

    def act(self, stack: StackRow, action: Action, caller: Caller | None = None) -> None:
        """Suspend, resume or check."""
        with self.locked(stack, caller) as (tx, latest):
            refuse_while_busy(latest)
            suspended = latest.action == Action.SUSPEND
            if latest.action == Action.DELETE or (action is Action.CHECK and suspended):
                raise NotSupported(f"{action} of a stack that is {latest.action}_{latest.status} is not supported.")
            if action is Action.RESUME and not (suspended or latest.action == action or _holds_suspended(tx, latest)):
                raise NotSupported(f"Stack {latest.name} is not suspended, so it cannot be resumed.")
            lifecycle.act(tx, latest, ROW_ACTIONS[action], OperationOptions(latest.timeout_mins, latest.rollback))

    def retry(self, stack: StackRow, caller: Caller | None = None, destroy_data: Sequence[str] = ()) -> str:
        """Ask again for what the failed operation or repair asked. Returns the action that this takes."""
        protection = UpdateGuard(self.runtime, destroy_data)
        if stack.status == Status.FAILED and stack.action in _BUILDING:
            protection.prepare(stack, Reader(self.runtime).compiled(stack.definition_id, StackReference.of(stack)))
        with self.locked(stack, caller) as (tx, latest):
            refuse_while_busy(latest)
            refuse_if_nested(latest, "Retrying a nested stack is not supported: retry its root.")
            if latest.status == Status.COMPLETE and drift.is_repair_unfinished(tx, latest):
                drift.begin(tx, latest, repair=True)
                return "REPAIR"
            if latest.status != Status.FAILED or latest.action == Action.SNAPSHOT:
                state = f"{latest.action}_{latest.status}"
                raise NotSupported(f"Stack {latest.name} is {state}, so there is nothing to retry.")
            if (action := Action(latest.action)) is Action.ROLLBACK:
                lifecycle.roll_back(tx, latest)
            elif action is Action.DELETE:
                refuse_if_protected(tx, latest)
                _begin_delete(tx, latest)
            elif action in (Action.SUSPEND, Action.RESUME, Action.CHECK):
                lifecycle.act(tx, latest, ROW_ACTIONS[action], OperationOptions(latest.timeout_mins, latest.rollback))
            else:
                reader = Reader(tx.runtime, tx.session)
                compiled = reader.compiled(latest.definition_id, StackReference.of(latest))
                protection.enforce(tx, latest, compiled)
                options = replace(OperationOptions.of(compiled), converge=lifecycle.asked_to_converge(reader, latest))
                lifecycle.update(tx, latest, compiled, options, action := Action.UPDATE)
            return action

    def protect(self, stack: StackRow, caller: Caller, *, protected: bool) -> None:
        with self.locked(stack) as (tx, latest):
            refuse_if_nested(latest, "Protecting a nested stack is not supported: protect its root.")
            if protected and (latest.action, latest.status) == (Action.DELETE, Status.IN_PROGRESS):
                raise Conflict(f"Stack {latest.name} is already being deleted.")
            if protected != latest.protected:
                stacks.change(tx.session, latest, protected=protected)
                tx.stack_event(
                    latest, f"Protection from deletion turned {'on' if protected else 'off'} by {caller.user}"
                )

    def cancel(self, stack: StackRow, *, rollback: bool) -> None:
        with self.locked(stack) as (tx, latest):
            cancellable = _BUILDING if rollback else (*_BUILDING, Action.ROLLBACK)
            if latest.status != Status.IN_PROGRESS or latest.action not in cancellable:
                state = f"{latest.action}_{latest.status}"
                raise NotSupported(f"Cancelling update when stack is {state} is not supported.")
            if rollback and latest.parent_id is not None:
                raise NotSupported("Rolling back a nested stack is not supported: cancel its root.")
            lifecycle.cancel(tx, latest, rollback=rollback)

    @contextmanager
    def locked(
        self, stack: StackRow, caller: Caller | None = None, *, wanted: ValidatedStack | None = None
    ) -> Iterator[tuple[Transaction, StackRow]]:
        with (
            delegation(self.runtime, caller, stack, wanted) as delegate,
            self.runtime.transaction(stack.root_id, durable=True) as tx,
        ):
            delegate(tx)
            refuse_if_deleted(latest := tx.stack(stack.id))
            yield tx, latest


def _begin_update(
    tx: Transaction, stack: StackRow, checked: Checked, imports: Mapping[str, Adoption], request: StackRequest
) -> None:
    compiled, validated = checked.compiled, checked.validated_stack
    tx.store(*checked.encrypted_definitions)
    lifecycle.update(tx, stack, compiled, replace(OperationOptions.of(compiled), converge=request.converge))
    adopt.rename(tx, stack.id, request.renames, compiled.resources)
    adopt.leave_imports(tx, stack.id, validated, imports)
    remember_request(tx, stack.id, validated)
    accept_deletion_policies(tx, stack.id, validated)
    lifecycle.flag_for_repair(tx, stack)  # a nested stack no longer matches what its parent asked for
    for text in checked.notices:
        tx.stack_event(tx.stack(stack.id), text)


def _secrets_to_add(validated: ValidatedStack, before: Stored | None) -> set[str]:
    """What a nested template hides, or hid in an earlier update, for as long as a parameter has it."""
    root = validated.compiled
    names = parameters_hidden_below(validated) - root.parameter_secrets.keys()
    below = (parts_of(root.parameters.get(name)) for name in names)
    earlier = found_in(list(root.parameters.values()), before.definition.secrets if before else ())
    return earlier.union(*below) - root.secrets


def _holds_suspended(tx: Transaction, stack: StackRow) -> bool:
    """An update that repairs a failed resume leaves what that had not reached as it was."""
    tree = [one.id for one in stacks.subtree(tx.session, stack)]
    return any(row.action == Action.SUSPEND for row in resources.of_stacks(tx.session, tree))


def _retained(tx: Transaction, stack: StackRow) -> list[str]:
    found = Reader(tx.runtime, tx.session).documents(stack.project).get(RETAINED, stack.id)
    return list(found.body) if found else []


def _begin_delete(tx: Transaction, stack: StackRow) -> None:
    retain = _retained(tx, stack)
    refuse_delete(tx, stack, retain)
    lifecycle.act(tx, stack, Delete(retain=tuple(retain)), OperationOptions(stack.timeout_mins))


def _refuse_immutable(old: CompiledDefinition, new: CompiledDefinition) -> None:
    declared = new.template.parameters if new.template else {}
    changed = [
        name
        for name, value in old.parameters.items()
        if name in declared and declared[name].immutable and not same(value, new.parameters[name])
    ]
    if changed:
        message = f"The following parameters are immutable and may not be updated: {', '.join(changed)}"
        raise BadRequest(message, "ImmutableParameterModified")
