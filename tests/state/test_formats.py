"""What is stored as JSON keeps its fields. `formats.json` only grows, unless a migration says otherwise."""

import json
from dataclasses import MISSING, fields
from pathlib import Path

from app.engine.definitions.compiled import Bundle, Definition
from app.engine.model.resource_state import Applied, ResourceState
from app.engine.operations.definition_history import DefinitionChange
from app.planning.groups.capacity import Bounds, Capacity, Withdrawal
from app.planning.groups.history import Reason, Sample, SizeChange
from app.planning.groups.pacing import Analysis, RolloutProgress
from app.planning.groups.scaling import Sizes
from app.planning.groups.tracking import History
from app.planning.groups.window import Window
from app.resources.groups.state import GroupState, Key
from app.resources.groups.types.scheduled_action import Outcome
from app.resources.groups.types.target_tracking import Watch
from app.resources.groups.upkeep import Cycle
from app.resources.providers.changing import Progress
from app.resources.providers.jobs import Job, Result
from app.resources.providers.session import State
from app.resources.providers.stored import Stored
from app.state.drift import DriftReport, Finding
from app.state.health import Reading
from app.state.payloads import PAYLOADS, FormerStatus, ReadingProgress
from app.state.states import Failure

RECORDS = (
    Applied,
    ResourceState,
    Bundle,
    Definition,
    RolloutProgress,
    Analysis,
    Window,
    Watch,
    History,
    Sizes,
    Bounds,
    Withdrawal,
    Capacity,
    Reason,
    SizeChange,
    Sample,
    Cycle,
    DriftReport,
    Finding,
    Reading,
    Failure,
    FormerStatus,
    ReadingProgress,
    Job,
    Stored,
    Progress,
    Result,
    State,
    DefinitionChange,
    Outcome,
)
FORMATS = Path(__file__).with_name("formats.json")


def formats():
    """A field with no default ends in `!`."""
    named = {one.__name__: one for one in RECORDS} | {f"step {goal}": one for goal, one in PAYLOADS.items()}
    found = {
        name: " ".join(one.name + "!" * (one.default is one.default_factory is MISSING) for one in fields(record))
        for name, record in named.items()
    }
    return found | {"GroupState": " ".join(name for name, one in vars(GroupState).items() if isinstance(one, Key))}


def test_the_stored_formats_are_the_recorded_ones():
    assert formats() == json.loads(FORMATS.read_text())


def test_text_that_is_not_valid_unicode_survives_a_record():
    stored = {"secrets": ["a\ud800"], "data": {"\udc00": 1}}
    assert stored.items() <= ResourceState.from_json(stored).to_json().items()
