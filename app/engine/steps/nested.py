"""`ctx.child`, a resource's control of its nested stack. What it asks for becomes an effect for the commit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from app.contract import Action, Adoption, MemberSpec, Nested, ResourceFailed, Status
from app.contract.names import shortened
from app.engine.decide import protection
from app.engine.definitions.cache import EncryptedDefinition
from app.engine.definitions.compiled import CompiledDefinition, Definition
from app.engine.definitions.nested import member_values, nested_definition
from app.engine.model.stack_ref import StackReference
from app.engine.model.steps import retained_by
from app.engine.operations import health, lifecycle
from app.engine.operations.scheduling import Wanted
from app.engine.read.evaluation import outputs_of
from app.engine.read.stored import StoredChild
from app.engine.steps.effects import (
    ApplyDefinition,
    CloseGroup,
    NestedOperation,
    OpenGroup,
    PropagateAttributes,
    RunBatch,
    StartAction,
    StartDrains,
    StartProbes,
)
from app.engine.steps.step_resource import StepResource
from app.planning.groups.next_batch import Member
from app.state.payloads import ROW_ACTIONS, Apply, Delete, Probe
from app.state.states import Purpose, Role
from app.store.queries import resources, stacks, steps
from app.store.queries.resources import Outline
from app.template import budget
from app.template.binding.bound import ResourceSpec


class ChildControl(StoredChild):
    """The contract's `Child`."""

    def __init__(self, owner: StepResource) -> None:
        super().__init__(owner.reader, owner.row.child_stack_id)
        self._owner, self._runtime = owner, owner.reader.runtime
        self._adoption = owner.adoption

    def apply(self, content: Nested, adopt: Mapping[str, Adoption] | None = None) -> None:
        owner = self._owner
        facade = {
            "metadata": owner.metadata,
            "deletion_policy": owner.applied.deletion_policy,
            "update_policy": owner.update_policy,
        }
        definition = replace(self._definition(content), facade=facade).with_secrets(owner.secrets())
        owner.effects.append(ApplyDefinition(self._operation(definition, adopt or self._adoptions())))

    def start(self, action: Action) -> None:
        retain = protection.retained_inside(self._owner.name, retained_by(self._owner.step))
        payload = Delete(retain=tuple(retain)) if action is Action.DELETE else ROW_ACTIONS[action]
        self._owner.effects.append(StartAction(self._id, payload, self._owner.inheritance))

    def keep_outputs(self) -> None:
        stack = stacks.get(self.reader.session, self._id)
        if stack is None:
            return
        stack_ref, state = StackReference.of(stack), self._owner.state
        outputs = outputs_of(self.reader, stack_ref, self.reader.compiled(stack.definition_id, stack_ref))
        state.attributes = {output.name: output.value for output in outputs}
        state.data["output_errors"] = {output.name: output.error for output in outputs if output.error}
        state.secrets = sorted({secret for output in outputs for secret in output.secrets})

    def open_group(self) -> None:
        self._owner.effects.append(OpenGroup(self._operation(self._definition(None), self._adoptions())))

    def members(self, names: Collection[str] | None = None) -> Sequence[Member]:
        rows = self._outline if names is None else resources.outline(self.reader.session, self._id, list(names))
        return [
            Member(
                row.name,
                row.revision,
                lifecycle.is_built(row) and not row.needs_repair,
                row.status == Status.IN_PROGRESS,
                row.child_stack_id is not None,
            )
            for row in rows
            if row.current
        ]

    def not_serving(self) -> Collection[str]:
        return resources.unsettled_names(self.reader.session, self._id)

    def has_leftovers(self) -> bool:
        return bool(lifecycle.leftovers(resources.outline_of_superseded(self.reader.session, self.stack_id or "")))

    def revision(self, spec: MemberSpec, name: str) -> str:
        with budget.timed():
            budget.charge_for(budget.Item.MEMBER)
            described = self._group.sources.describe(name, spec.type, spec.properties, spec.metadata)
            return self._runtime.keyring.digest(described + (spec.deletion_policy or ""))

    def run_batch(self, put: Mapping[str, MemberSpec], remove: Collection[str] = (), *, rolling: bool = False) -> None:
        stack_ref = self._stack_ref()[0]
        by_spec: dict[
            int, tuple[EncryptedDefinition, CompiledDefinition]
        ] = {}  # by identity: most groups put one spec many times
        wanted, secrets = [], self._owner.secrets()
        for name, spec in put.items():
            if id(spec) not in by_spec:
                definition = replace(self._group.definition, resources=None, member=member_values(spec))
                by_spec[id(spec)] = self._compile(definition.with_secrets(secrets), stack_ref)
            compiled = by_spec[id(spec)][1]
            payload = Apply(revision=self.revision(spec, name), rolling=rolling, purpose=self._owner.purpose)
            if resource := compiled.spec(name):
                wanted.append(Wanted(resource, compiled, payload))

        self._owner.effects.append(RunBatch(self._id, wanted, remove, [encrypted for encrypted, _ in by_spec.values()]))

    def run_as_built(self, models: Mapping[str, str]) -> None:
        self._run_as_built(models, self._owner.purpose)

    def repair(self, names: Collection[str]) -> None:
        self._run_as_built({name: name for name in names}, Purpose.HEALING)

    def _run_as_built(self, models: Mapping[str, str], purpose: Purpose | None) -> None:
        rows = resources.shown(resources.named(self.reader.session, self._id, set(models.values())))
        wanted = []
        for name, model in models.items():
            compiled = self.reader.compiled(rows[model].definition_id, self._stack_ref()[0])
            if spec := compiled.spec(name):
                wanted.append(Wanted(spec, compiled, Apply(revision=rows[model].revision, purpose=purpose)))
        self._owner.effects.append(RunBatch(self._id, wanted))

    def await_members(self, names: Collection[str]) -> None:
        wanted = [Wanted(ResourceSpec(name, ""), self._group, Apply(only_wait=True)) for name in names]
        self._owner.effects.append(RunBatch(self._id, wanted))

    def holds_data(self, name: str) -> bool:
        return (member := self.resource(name)) is not None and protection.holds_any_data(member)

    def protected_members(self, names: Collection[str] | None = None) -> Collection[str]:
        if names is not None:
            rows = resources.named(self.reader.session, self._id, names)
            return {row.name for row in rows if protection.refusal_to_delete(self.reader, row)}
        stack = stacks.get(self.reader.session, self.stack_id) if self.stack_id else None
        return {path.partition("/")[0] for path in protection.protected_paths(self.reader, stack)} if stack else ()

    def probe(self, names: Collection[str], failure_threshold: int = 1) -> None:
        rows = health.worth_probing(self.reader, self._id, names)
        self._owner.effects.append(StartProbes(rows, failure_threshold))

    def drain(self, names: Collection[str]) -> None:
        self._owner.effects.append(StartDrains(self._id, names))

    def is_probing(self) -> bool:
        return steps.any_watching(self.reader.session, self._owner.row.id, Probe)

    def publish(self) -> None:
        self._owner.effects.append(PropagateAttributes())

    def close_group(self) -> None:
        self._owner.effects.append(CloseGroup(self._id))

    @property
    def _id(self) -> str:
        if self.stack_id is None:
            raise ResourceFailed("Its nested stack was never created.")
        return self.stack_id

    @cached_property
    def _outline(self) -> Sequence[Outline]:
        return resources.outline(self.reader.session, self.stack_id) if self.stack_id else ()

    @cached_property
    def _group(self) -> CompiledDefinition:
        return self._compile(self._definition(None), self._stack_ref()[0])[1]

    def _adoptions(self) -> Mapping[str, Adoption]:
        return self._adoption.resources if self._adoption else {}

    def _definition(self, content: Nested | None) -> Definition:
        return nested_definition(self._owner.compiled, self._owner.name, self._owner.type_name, content)

    def _compile(
        self, definition: Definition, stack_ref: StackReference
    ) -> tuple[EncryptedDefinition, CompiledDefinition]:
        encrypted = self._runtime.definitions.encrypt(definition)
        compiled = self._runtime.definitions.compile_new(self.reader.session, encrypted, stack_ref)
        compiled.require_valid()
        return encrypted, compiled

    def _stack_ref(self) -> tuple[StackReference, bool]:
        """The nested stack's reference, and whether it is still to be stored."""
        owner, parent = self._owner, self._owner.stack_ref
        if owner.row.child_stack_id is not None:
            return self.reader.stack_ref(owner.row.child_stack_id), False
        if parent.depth >= (limit := self._runtime.settings.max_depth):
            raise ResourceFailed(f"Recursion depth exceeds {limit}.", kind="RequestLimitExceeded")
        kept_name = self._adoption.stack_name if self._adoption else None
        kept_id = self._adoption.physical_id if self._adoption and kept_name else None
        self.stack_id = self.stack_id or kept_id or self._runtime.new_id()
        owner.physical_id = owner.physical_id or self.stack_id
        place = (parent.root_id, parent.id, owner.name, parent.depth + 1)
        # A duplicate has its original's token, and so its physical name.
        suffix = f"-{self.stack_id[:8]}" if owner.row.role == Role.DUPLICATE else ""
        name = kept_name or shortened(owner.physical_name + suffix)
        return StackReference(self.stack_id, name, parent.project, *place), True

    def _operation(self, definition: Definition, adoptions: Mapping[str, Adoption]) -> NestedOperation:
        stack_ref, is_new = self._stack_ref()
        encrypted, compiled = self._compile(definition, stack_ref)
        first = Action.ADOPT if self._owner.action is Action.ADOPT else Action.CREATE
        return NestedOperation(
            stack_ref, first if is_new else Action.UPDATE, encrypted, compiled, adoptions, self._owner.inheritance
        )
