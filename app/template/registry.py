"""The resource registry: what implements each type, and each resource's hooks and restrictions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from app.template import limits
from app.template.diagnostics import Diagnostic, TemplateError
from app.template.values import Json

HOOKS = ("pre-create", "pre-update", "pre-delete", "post-create", "post-update", "post-delete")
RESTRICTED_ACTIONS = ("update", "replace")
SETTINGS = {"hooks": HOOKS, "restricted_actions": RESTRICTED_ACTIONS}


def is_template_name(name: str) -> bool:
    return name.endswith((".yaml", ".yml", ".template", ".json")) or name.startswith(("file:", "http://", "https://"))


def overlay(base: Mapping[str, Json], top: Mapping[str, Json]) -> dict[str, Json]:
    """Merges maps at every depth. Anything else in `top` replaces what `base` has."""
    merged = dict(base)
    for key, value in top.items():
        both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = overlay(merged[key], value) if both_maps else value
    return merged


class Registry:
    """Immutable. A nested stack's registry shares the root's entries, and holds only how it differs."""

    __slots__ = ("_dropped", "_patterns", "_resources", "_root", "_types", "_wildcards")

    def __init__(self, entries: Mapping[str, Json] | None = None) -> None:
        entries = entries or {}
        # A null entry maps nothing. It is kept because it cancels an earlier environment's entry in a merge.
        self._types: dict[str, Json] = {key: value for key, value in entries.items() if key != "resources"}
        self._wildcards = sorted(key for key, value in self._types.items() if key.endswith("*") and value)
        self._dropped: frozenset[str] = frozenset()
        self._root = self
        self._set_resources(entries.get("resources") or {})

    def _set_resources(self, resources: dict[str, Json]) -> None:
        self._resources = resources
        self._patterns = [key for key in resources if any(symbol in key for symbol in "*?[")]

    def _variant(self, resources: dict[str, Json], dropped: frozenset[str]) -> Registry:
        other = Registry.__new__(Registry)
        other._types, other._wildcards, other._root, other._dropped = self._types, self._wildcards, self._root, dropped
        other._set_resources(resources)
        return other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Registry) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"Registry({self.to_json()!r})"

    def _sections(self, resource_name: str) -> list[dict[str, Json]]:
        """The per-resource entries that apply, the one with the exact name last."""
        keys = [key for key in self._patterns if key != resource_name and fnmatchcase(resource_name, key)]
        return [section for key in (*keys, resource_name) if isinstance(section := self._resources.get(key), dict)]

    def _lookup(self, sections: list[dict[str, Json]], name: str) -> tuple[str, str, str, bool] | None:
        """The entry that maps this name: its key, its value, the name that it leads to, and whether it is shared."""
        for section in reversed(sections):
            if name not in SETTINGS and isinstance(target := section.get(name), str):
                return name, target, target, False
        if (target := self._types.get(name)) and name not in self._dropped:
            return name, target, target, True
        for key in self._wildcards:
            target = self._types[key]
            if name.startswith(key[:-1]) and name != target and key not in self._dropped:
                return key, target, target[:-1] + name[len(key) - 1 :] if target.endswith("*") else target, True
        return None

    def _chain(self, resource_name: str, type_name: str) -> Iterator[tuple[str, str, str, bool]]:
        sections = self._sections(resource_name) if self._resources else []
        trail = [type_name]
        while (step := self._lookup(sections, trail[-1])) and step[2] != trail[-1]:
            yield step
            target = step[2]
            if is_template_name(target):
                return
            if target in trail or len(trail) > limits.MAX_REGISTRY_HOPS:
                loop = " -> ".join([*trail, target][:10])
                raise TemplateError(Diagnostic("registry-loop", f"The resource_registry maps types in a loop: {loop}"))
            trail.append(target)

    def resolve(self, resource_name: str, type_name: str) -> str:
        """The plain type, or the key of the template file, that implements a resource."""
        steps = list(self._chain(resource_name, type_name))
        return steps[-1][2] if steps else type_name

    def entries_used(self, resource_name: str, type_name: str) -> dict[str, str]:
        return {key: value for key, value, _, _ in self._chain(resource_name, type_name)}

    def _setting(self, resource_name: str, key: str) -> frozenset[str]:
        values = (section.get(key) or [] for section in self._sections(resource_name))
        return frozenset(item for value in values for item in ([value] if isinstance(value, str) else value))

    def hooks(self, resource_name: str) -> frozenset[str]:
        return self._setting(resource_name, "hooks")

    def restricted_actions(self, resource_name: str) -> frozenset[str]:
        return self._setting(resource_name, "restricted_actions")

    def descend(self, resource_name: str, type_name: str) -> Registry:
        """The registry of this resource's nested stack, in which a template can use the type that it overrides."""
        resources: dict[str, Json] = {}
        for section in self._sections(resource_name):
            resources = overlay(resources, {key: value for key, value in section.items() if isinstance(value, dict)})
        steps = self._chain(resource_name, type_name)
        dropped = self._dropped.union(key for key, _, target, shared in steps if shared and is_template_name(target))
        return self._variant(resources, dropped)

    @property
    def scope(self) -> Json:
        scope: dict[str, Json] = {}
        if self._resources != self._root._resources:
            scope["resources"] = self._resources
        if self._dropped:
            scope["dropped"] = sorted(self._dropped)
        return scope

    def with_scope(self, scope: Json) -> Registry:
        if not scope:
            return self._root
        return self._variant(scope.get("resources", self._root._resources), frozenset(scope.get("dropped", ())))

    def names(self) -> list[str]:
        return [key for key, value in self._types.items() if value and key[-1:] != "*" and key not in self._dropped]

    def to_json(self, *, with_nulls: bool = False) -> dict[str, Json]:
        types = {k: v for k, v in self._types.items() if k not in self._dropped and (with_nulls or v is not None)}
        return {**types, "resources": self._resources}
