"""What a request would do, with nothing stored."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from app.engine.identity import Identity
from app.engine.reading import Reader
from app.engine.scope import Output, outputs_of
from app.engine.validation import Sketch
from app.service.caller import Caller
from app.service.errors import Conflict
from app.service.lifecycle import Lifecycle
from app.service.requests import StackRequest
from app.service.stacks import shown_parameters
from app.store import stacks
from app.template.diagnostics import TemplateError


@dataclass(frozen=True)
class NewStack:
    identity: Identity
    owner: str
    at: float
    sketch: Sketch
    parameters: Mapping[str, str]
    outputs: Sequence[Output]


def validate(lifecycle: Lifecycle, caller: Caller, request: StackRequest, ignored: Collection[str] = ()) -> Sketch:
    """Parameters may be missing. `ignored` holds the codes of diagnostics that the caller accepts."""
    sketch = lifecycle.validate(caller, request)
    if errors := [error for error in sketch.errors if error.code not in ignored]:
        raise TemplateError(*errors)
    return sketch


def preview_create(lifecycle: Lifecycle, caller: Caller, name: str, request: StackRequest) -> NewStack:
    reader, identity = Reader(lifecycle.core), lifecycle.new_identity(caller, name)
    checked = lifecycle.check(caller, identity, request)
    if stacks.by_name(reader.session, caller.project, name):
        raise Conflict(f"The Stack ({name}) already exists.", "StackExists")
    parameters = shown_parameters(lifecycle.core, identity, checked.blueprint)
    outputs = outputs_of(reader, identity, checked.blueprint)
    return NewStack(identity, caller.user, reader.session.now(), checked.sketch, parameters, outputs)
