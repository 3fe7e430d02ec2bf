"""A root stack's template as text, and what each operation changed in it, its files, environment and parameters."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from app.engine.definitions.compiled import CompiledDefinition
from app.engine.definitions.secret_properties import hidden_defaults_of
from app.engine.model.stack_ref import StackReference
from app.engine.operations.definition_history import MOST_KEPT, DefinitionChange
from app.engine.read.stored import Reader
from app.engine.runtime.runtime import Runtime
from app.planning.change import same
from app.service import redaction
from app.service.errors import NotFound
from app.service.inspect.parameters import as_text
from app.service.requests.compose import Stored
from app.service.requests.preconditions import refuse_if_nested
from app.service.stacks import queries
from app.state.documents import DEFINITION_CHANGE
from app.store.queries import stacks
from app.store.schema.rows import StackRow
from app.template.masking import MASK, found_in, mask_text
from app.template.yaml.dumping import as_yaml

_ONLY_A_ROOT = "A nested stack's template is one of its root's files: ask its root."


@dataclass(frozen=True)
class Operation:
    id: int
    action: str
    started_at: float


@dataclass(frozen=True)
class Difference:
    """The texts are masked. None means that there was none."""

    kind: str  # template, file, environment or parameter
    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class History:
    operations: Sequence[Operation]  # those that changed the definition, newest first
    chosen: Operation | None
    differences: Sequence[Difference]


def source(runtime: Runtime, stack: StackRow, *, redacted: bool = False) -> str:
    """As it was written, if it was sent as text. A reader gets no comments, since those cannot be masked."""
    refuse_if_nested(stack, _ONLY_A_ROOT)
    written = queries.compiled_definition_of(runtime, stack).definition.template
    if isinstance(written, str) and not redacted:
        return _plain(written)
    return as_yaml(queries.template(runtime, stack, redacted=redacted))


def history(runtime: Runtime, stack: StackRow, operation: int | None, *, redacted: bool = False) -> History:
    """Of the latest such operation, unless another is named. A reader learns only which parts changed."""
    refuse_if_nested(stack, _ONLY_A_ROOT)
    reader = Reader(runtime)
    kept = reader.documents(stack.project).find(DEFINITION_CHANGE, stack.id)[::-1]
    changes = [DefinitionChange.from_json(one.body) for one in kept]
    operations = [Operation(c.operation, c.action, one.created_at) for c, one in zip(changes, kept, strict=True)]
    index = next((at for at, one in enumerate(operations) if operation in (None, one.id)), None)
    if index is None:
        if operation is None:
            return History((), None, ())
        raise NotFound(f"That is not one of the last {MOST_KEPT} changes to stack {stack.name}.", "NotFound")
    stack = stacks.get(reader.session, stack.id) or stack  # no older than the changes that were read
    ids = (changes[index].previous, changes[index - 1].previous if index else stack.definition_id, stack.definition_id)
    old, new, current = (reader.compiled(one, StackReference.of(stack)) for one in ids)
    secrets = {secret for one in (old, new, current) for secret in _secrets_of(runtime, one)}

    def masked(kind: str, text: str | None) -> str | None:
        if text is None:
            return None
        return MASK if redacted or (kind == "parameter" and found_in(text, secrets)) else mask_text(text, secrets)

    differences = [
        Difference(one.kind, one.name, masked(one.kind, one.before), masked(one.kind, one.after))
        for one in _differences(old, new)
    ]
    return History(operations, operations[index], differences)


def _secrets_of(runtime: Runtime, compiled: CompiledDefinition) -> Collection[str]:
    """In the forms that YAML gives them: it indents each line of a long one, and may double a quote."""
    defaults = hidden_defaults_of(compiled.template) if compiled.template else set()
    whole = redaction.secrets_within(runtime, compiled) | defaults
    parts = whole.union(line.strip() for secret in whole for line in secret.splitlines() if line.strip())
    return parts.union(part.replace("'", "''") for part in parts)


def _differences(old: CompiledDefinition, new: CompiledDefinition) -> Iterator[Difference]:
    # One client sends text and another a parsed document, and those can be compared only in one form.
    as_written = all(isinstance(one.definition.template, str) for one in (old, new))
    before, after = (_parts(one, as_written=as_written) for one in (old, new))
    for kind, name in before | after:
        if (was := before.get((kind, name))) != (now := after.get((kind, name))):
            yield Difference(kind, name, was, now)
    for name in old.parameters | new.parameters:
        if not same(old.parameters.get(name), new.parameters.get(name)):
            yield Difference("parameter", name, _parameter(old, name), _parameter(new, name))


def _parts(compiled: CompiledDefinition, *, as_written: bool) -> dict[tuple[str, str], str]:
    stored, parsed = Stored(compiled.definition, compiled.bundle), compiled.template and compiled.template.data
    parts = {("template", "template"): _plain(compiled.definition.template) if as_written else as_yaml(parsed)}
    parts |= {("file", name): _plain(text) for name, text in stored.own_files.items()}
    # A webhook's URL is a credential.
    environment = {k: v for k, v in stored.own_environment.items() if v and k not in ("parameters", "event_sinks")}
    return parts | ({("environment", "environment"): as_yaml(environment)} if environment else {})


def _parameter(compiled: CompiledDefinition, name: str) -> str | None:
    if compiled.template is None or name not in compiled.parameters:
        return None
    hidden = name in compiled.parameter_secrets
    return MASK if hidden else as_text(compiled.template.parameters[name], compiled.parameters[name])


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")
