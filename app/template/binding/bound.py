"""What is left of a template once its parameters have settled its conditions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from app.template.diagnostics import Diagnostic, Position
from app.template.expressions import Expr
from app.template.yaml.loading import ParsedDocument, Path


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a definition stands, and how its format spells HOT's keys."""

    document: ParsedDocument
    path: Path
    keys: Mapping[str, str]


@dataclass(frozen=True)
class ResourceSpec:
    name: str
    type: str
    properties: Expr = field(default_factory=dict)
    metadata: Expr = field(default_factory=dict)
    update_policy: Expr = field(default_factory=dict)
    deletion_policy: str = "Delete"
    external_id: str | None = None
    # The resources that must come first: those in `reads` and in depends_on.
    requires: frozenset[str] = frozenset()
    # The resources that its functions name.
    reads: frozenset[str] = frozenset()
    description: str | None = None
    renamed_from: str | None = None
    uncertain: bool = False  # its condition is not known yet
    origin: Origin | None = field(default=None, compare=False, repr=False)

    def position(self, *path: str | int, key: bool = False) -> Position | None:
        if self.origin is None:
            return None
        if path and isinstance(path[0], str):
            path = (self.origin.keys.get(path[0], path[0]), *path[1:])
        return self.origin.document.position(*self.origin.path, *path, key=key or not path)


@dataclass(frozen=True)
class OutputSpec:
    name: str
    description: str | None = None
    value: Expr = None
    reads: frozenset[str] = frozenset()


@dataclass(frozen=True)
class BoundTemplate:
    resources: Mapping[str, ResourceSpec]
    outputs: Mapping[str, OutputSpec]
    diagnostics: tuple[Diagnostic, ...] = ()
