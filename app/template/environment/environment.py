"""Environments: reading one, and merging several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product

from app.template.diagnostics import Diagnostic, TemplateError, suggest_or_list
from app.template.environment.registry import SETTINGS, Registry, is_template_name, overlay
from app.template.model.parameters import Parameter
from app.template.values import Json, kind_of
from app.template.yaml.loading import ParsedDocument, Path, Source, load_document

__all__ = ["Environment", "Registry", "is_template_name", "merge_environments", "parse_environment", "without_unset"]

_SECTIONS: dict[str, type] = {
    "parameters": dict,
    "parameter_defaults": dict,
    "resource_registry": dict,
    "encrypted_param_names": list,
    "event_sinks": list,
    "parameter_merge_strategies": dict,
}
_STRATEGIES = ("overwrite", "merge", "deep_merge")
_SINK_KEYS = ("type", "target")


@dataclass(frozen=True)
class Environment:
    parameters: Mapping[str, Json] = field(default_factory=dict, repr=False)
    parameter_defaults: Mapping[str, Json] = field(default_factory=dict, repr=False)
    registry: Registry = field(default_factory=Registry)
    encrypted_param_names: tuple[str, ...] = ()
    event_sinks: tuple[Json, ...] = ()
    merge_strategies: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[Diagnostic, ...] = field(default=(), compare=False)
    document: ParsedDocument | None = field(default=None, compare=False, repr=False)

    def to_json(self) -> dict[str, Json]:
        return {
            "parameters": dict(self.parameters),
            "parameter_defaults": dict(self.parameter_defaults),
            "resource_registry": self.registry.to_json(),
            "encrypted_param_names": list(self.encrypted_param_names),
            "event_sinks": list(self.event_sinks),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Json]) -> Environment:
        return cls(
            data.get("parameters") or {},
            data.get("parameter_defaults") or {},
            Registry(data.get("resource_registry")),
            tuple(data.get("encrypted_param_names") or ()),
            tuple(data.get("event_sinks") or ()),
            data.get("parameter_merge_strategies") or {},
        )


def parse_environment(source: Source | None, file: str) -> Environment:
    if source is None:
        return Environment()
    document = load_document(source, file)
    checker = _Checker(document)
    data = checker.sections()
    if checker.problems:
        raise TemplateError(*checker.problems)
    return replace(Environment.from_json(data), warnings=tuple(document.warnings), document=document)


class _Checker:
    def __init__(self, document: ParsedDocument) -> None:
        self._document = document
        self.problems: list[Diagnostic] = []

    def _report(self, message: str, path: Path, hint: str | None = None, heat_type: str = "HTTPBadRequest") -> None:
        problem = self._document.problem("bad-environment", message, path, key=True, hint=hint, heat_type=heat_type)
        self.problems.append(problem)

    def sections(self) -> dict[str, Json]:
        data: dict[str, Json] = {}
        for key, section in self._document.data.items():
            if key not in _SECTIONS:
                self._report(f'environment has wrong section "{key}"', (key,), suggest_or_list(key, _SECTIONS))
            elif isinstance(section, _SECTIONS[key]):
                data[key] = section
            elif section is not None:
                self._report(f"The {key} section must be {kind_of(_SECTIONS[key]())}, not {kind_of(section)}", (key,))
        for name, strategy in data.get("parameter_merge_strategies", {}).items():
            if strategy is not None and strategy not in _STRATEGIES:
                message = f"Invalid merge strategy '{strategy}' for parameter '{name}'"
                self._report(message, ("parameter_merge_strategies", name), suggest_or_list(strategy, _STRATEGIES))
        for index, sink in enumerate(data.get("event_sinks", ())):
            self._sink(sink, ("event_sinks", index))
        for index, name in enumerate(data.get("encrypted_param_names", ())):
            if not isinstance(name, str):
                self._report("A parameter's name must be a string", ("encrypted_param_names", index))
        data["resource_registry"] = self._registry(data.get("resource_registry", {}))
        return data

    def _sink(self, sink: Json, path: Path) -> None:
        if not isinstance(sink, dict) or not isinstance(sink.get("type"), str):
            self._report("An event sink must be a map with a type", path)
        elif sink["type"] != "webhook":
            self._report(f'An event sink of type "{sink["type"]}" is not supported', (*path, "type"), "use a webhook")
        else:
            for key in sink:
                if key not in _SINK_KEYS:
                    self._report(f'A webhook has no key "{key}"', (*path, key), suggest_or_list(key, _SINK_KEYS))

    def _registry(self, entries: dict[str, Json]) -> dict[str, Json]:
        for key, value in entries.items():
            path = ("resource_registry", key)
            if key == "resources" and isinstance(value, dict):
                for name, section in value.items():
                    self._resource(section, (*path, name))
            elif value is not None and (key == "resources" or not isinstance(value, str)):
                wanted = "a map" if key == "resources" else "a type or a template's name"
                self._report(f"The registry's entry for {key} must be {wanted}, not {kind_of(value)}", path)
        # Clients have applied base_url already, and it is not a type.
        return {key: value for key, value in entries.items() if key != "base_url"}

    def _resource(self, section: Json, path: Path) -> None:
        if not isinstance(section, dict):
            if section is not None and not isinstance(section, str):
                self._report(f"The registry's entry for {path[-1]} cannot be {kind_of(section)}", path)
            return
        for key, value in section.items():
            if key not in SETTINGS:
                self._resource(value, (*path, key))
                continue
            for item in value if isinstance(value, list) else [] if value is None else [value]:
                if item not in SETTINGS[key]:
                    what = "hook type" if key == "hooks" else "restricted_action type"
                    heat_type = "InvalidBreakPointHook" if key == "hooks" else "InvalidRestrictedAction"
                    message = f'Invalid {what} "{item}" for resource {path[-1]}'
                    self._report(message, (*path, key), suggest_or_list(item, SETTINGS[key]), heat_type)


def merge_environments(environments: Sequence[Environment], parameters: Mapping[str, Parameter]) -> Environment:
    """Later environments win, unless a merge strategy says to combine a parameter's values."""
    merged: dict[str, dict[str, Json]] = {"parameters": {}, "parameter_defaults": {}}
    fixed: dict[str, str] = {}
    problems = []
    for environment, (section, values) in product(environments, merged.items()):
        asked, document = environment.merge_strategies, environment.document
        for name, value in getattr(environment, section).items():
            if value is None:
                continue
            # The first environment that sets a parameter fixes its strategy, unless a later one names it.
            strategy = fixed[name] = asked.get(name) or fixed.get(name) or asked.get("default", "overwrite")
            if name not in parameters or strategy not in ("merge", "deep_merge"):
                values[name] = value
                continue
            try:
                values[name] = _combine(parameters[name], values.get(name), value, strategy)
            except ValueError as error:
                message = f"Invalid merge strategy '{strategy}' for parameter '{name}': {error}"
                at, path = document.position(section, name, key=True) if document else None, (section, name)
                problems.append(Diagnostic("bad-merge", message, at, path, heat_type="InvalidMergeStrategyForParam"))
    if problems:
        raise TemplateError(*problems)
    registry: dict[str, Json] = reduce(overlay, (one.registry.to_json() for one in environments), {})
    return Environment(
        merged["parameters"],
        merged["parameter_defaults"],
        Registry(registry),
        tuple(dict.fromkeys(name for one in environments for name in one.encrypted_param_names)),
        next((one.event_sinks for one in reversed(environments) if one.event_sinks), ()),
        warnings=tuple(warning for one in environments for warning in one.warnings),
    )


def _combine(parameter: Parameter, old: Json, new: Json, strategy: str) -> Json:
    if parameter.type in ("number", "boolean"):
        raise ValueError(f"a {parameter.type} cannot be merged")
    new = parameter.convert(new)
    if old is None:
        return new
    old = parameter.convert(old)
    if parameter.type != "json" or strategy == "deep_merge":
        return _deep_merge(old, new)
    if isinstance(old, dict) and isinstance(new, dict):
        return {**old, **{key: value for key, value in new.items() if value is not None}}
    return old + new if isinstance(old, list) and isinstance(new, list) else new


def _deep_merge(old: Json, new: Json) -> Json:
    """Maps are merged, lists and strings are put end to end, and null changes nothing."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {**old, **{key: _deep_merge(old.get(key), value) for key, value in new.items()}}
    if type(old) is type(new) and type(new) in (list, str):
        return old + new
    return old if new is None else new


def without_unset(stored: Environment, patches: Sequence[Environment]) -> Environment:
    """In a PATCH, a null takes back a stored default or registry entry, and an empty list the event sinks."""
    data = stored.to_json()
    for written in (patch.document.data for patch in patches if patch.document):
        defaults = written.get("parameter_defaults") or {}
        unset = {name for name, value in defaults.items() if value is None}
        data["parameter_defaults"] = {k: v for k, v in data["parameter_defaults"].items() if k not in unset}
        data["resource_registry"] = _without_nulls_of(data["resource_registry"], written.get("resource_registry"))
        if written.get("event_sinks") == []:
            data["event_sinks"] = []
    return Environment.from_json(data)


def _without_nulls_of(entries: Json, patch: Json) -> Json:
    if not (isinstance(entries, dict) and isinstance(patch, dict)):
        return entries
    # A section that is left empty is null too, and takes nothing back.
    unset = {key for key, value in patch.items() if value is None and not isinstance(entries.get(key), dict)}
    return {key: _without_nulls_of(value, patch.get(key)) for key, value in entries.items() if key not in unset}
