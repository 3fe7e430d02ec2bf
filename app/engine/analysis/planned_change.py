"""One resource's part in an update, as a preview finds it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from app.contract import Verdict
from app.engine.analysis.diff import Difference
from app.engine.decide.resolve import Resolved
from app.engine.model.stack_ref import StackReference
from app.engine.read.stored import StoredResource
from app.planning.groups.batch_plan import Batch
from app.store.schema.rows import ResourceRow
from app.template.values import Json


class Stake(Enum):
    """What deleting or replacing a resource would mean."""

    NOTHING = auto()
    DATA = auto()
    PROTECTED = auto()  # it would be refused

    @classmethod
    def of(cls, resource: StoredResource) -> "Stake":
        if resource.is_retained:
            return cls.NOTHING
        return cls.PROTECTED if resource.is_protected else cls.DATA if resource.holds_data else cls.NOTHING


@dataclass
class PlannedChange:
    """A `verdict` of None means that it is deleted."""

    name: str
    type: str
    verdict: Verdict | None  # if everything that is not known yet turns out to have changed
    stack: StackReference  # for a nested stack that does not exist yet, an id and name that stand in for it
    row: ResourceRow | None  # what exists now
    properties: Json = field(default_factory=dict)  # masked; may hold UNKNOWN
    physical_id: str | None = None  # of `row`, masked
    required_by: list[str] = field(default_factory=list)
    error: str | None = None  # why its step would fail
    differences: Sequence[Difference] = ()
    cause: str | None = None
    best_case: Verdict | None = None  # set only where that would be less than `verdict`
    uncertain: bool = False  # whether it is wanted at all hangs on a value that is not known yet
    is_stack: bool = False
    same_outputs: bool = False  # of a nested stack, provided that its resources stay as they are
    same_reference: bool = True  # provided that it is not replaced
    nested: list["PlannedChange"] = field(default_factory=list)
    only_a_sample: bool = False  # which resources it will hold is not known yet
    batches: Sequence[Batch] = ()
    firings: Sequence[str] = ()  # the next few, of a schedule that is new or changes
    names_known: bool = True  # of the members that it adds
    stake: Stake = Stake.NOTHING
    deletes_first: bool = False  # the old one goes before its replacement is made
    overwrites: bool = False  # an update in place destroys its data
    refused: bool = False  # `error` is that it would destroy something protected
    # What it holds now and may lose, where `nested` cannot tell. Only the branches with something at stake.
    at_risk: list["PlannedChange"] = field(default_factory=list)
    import_id: str | None = None  # of the thing that it takes over, where it would have been created; masked
    imported_as: str | None = None  # its reference, where an import decides that
    wanted: Resolved | None = field(default=None, repr=False)  # of a new one; not masked
    attributes: Mapping[str, Json] | None = field(default=None, repr=False)  # as its type foresees them; not masked

    @property
    def may_go(self) -> bool:
        """Whether what exists will or may be deleted or replaced."""
        exists = self.row is not None and self.row.applied is not None
        return exists and (self.uncertain or self.verdict in (None, Verdict.REPLACE))

    @property
    def destroys_data(self) -> bool:
        return self.overwrites or (self.may_go and self.stake is Stake.DATA)

    @property
    def inside(self) -> list["PlannedChange"]:
        """As a plan shows it."""
        return self.at_risk if self.only_a_sample else self.nested + self.at_risk

    @property
    def changes_nothing(self) -> bool:
        if self.uncertain:
            return False
        if self.is_stack and self.verdict is Verdict.UPDATE:
            return self.same_outputs and all(inner.changes_nothing for inner in self.nested)
        return self.verdict is Verdict.KEEP

    def walk(self) -> Iterator["PlannedChange"]:
        yield self
        for inner in self.nested:
            yield from inner.walk()


def by_path(resources: Sequence[PlannedChange], prefix: str = "") -> Iterator[tuple[str, PlannedChange]]:
    for one in resources:
        yield prefix + one.name, one
        yield from by_path(one.inside, f"{prefix}{one.name}/")
