"""Something that exists already, which a resource takes over instead of creating it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from app.template.values import Json


@dataclass(frozen=True)
class Adoption:
    physical_id: str | None = None
    resource_data: Mapping[str, Json] = field(default_factory=dict)  # as Heat exports it
    metadata: Mapping[str, Json] = field(default_factory=dict)
    # What Stoker itself exported. A user may have edited it.
    token: str | None = None
    attributes: Mapping[str, Json] = field(default_factory=dict)
    data: Mapping[str, Json] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    # For a nested stack: what is in it, oldest first, and the name that it keeps.
    resources: Mapping[str, "Adoption"] = field(default_factory=dict)
    stack_name: str | None = None
    only_inside: bool = False  # this resource is created as usual, and some of `resources` are adopted
    borrowed: bool = True  # until the operation succeeds it is not ours to delete

    def to_json(self) -> dict[str, Json]:
        return {**vars(self), "resources": {name: inner.to_json() for name, inner in self.resources.items()}}

    @classmethod
    def from_json(cls, values: Mapping[str, Json]) -> "Adoption":
        resources = {name: cls.from_json(inner) for name, inner in values["resources"].items()}
        return cls(**{**values, "secrets": tuple(values["secrets"]), "resources": resources})
