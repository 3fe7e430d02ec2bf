"""A template as written: its version, its sections and the shape of each."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from cachetools import LRUCache, cached

from app.template import budget, limits
from app.template.diagnostics import Diagnostic, Severity, suggest_or_list
from app.template.model.declarations import Declarations
from app.template.model.parameters import CFN_PSEUDO_PARAMETERS, HOT_PSEUDO_PARAMETERS, Parameter
from app.template.model.versions import DIALECTS, Dialect, dialect_of
from app.template.values import UNKNOWN, Json, kind_of
from app.template.yaml.loading import ParsedDocument, Path, Source, load_document

_CACHE_MIB = 1024  # a small template counts as one
_BYTES_PER_SIZE = 10

_RESOURCE_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "type": ((str,), "a string"),
    "properties": ((dict,), "a map"),
    "metadata": ((dict,), "a map"),
    "update_policy": ((dict,), "a map"),
    "depends_on": ((list, str), "a list or a string"),
    "deletion_policy": ((str, dict), "a string"),
    "external_id": ((str, dict), "a string"),
    "condition": ((str, bool, dict), "a string, a boolean or a function"),
    "description": ((str,), "a string"),
    "renamed_from": ((str,), "a string"),
}


@dataclass(frozen=True, eq=False)
class Template:
    document: ParsedDocument = field(repr=False)
    dialect: Dialect = field(repr=False)
    description: str | None
    parameters: Mapping[str, Parameter]
    parameter_groups: tuple[Json, ...]
    # The well-formed keys of each resource and output, under HOT's names.
    resource_sections: Mapping[str, Mapping[str, Json]] = field(repr=False)
    output_sections: Mapping[str, Mapping[str, Json]] = field(repr=False)
    conditions: Mapping[str, Json] = field(repr=False)
    diagnostics: tuple[Diagnostic, ...]

    @property
    def data(self) -> dict[str, Json]:
        data: dict[str, Json] = self.document.data
        return data

    @property
    def without_renames(self) -> dict[str, Json]:
        """For comparing: taking out a `renamed_from` that has done its work is no change."""
        renamed = [name for name, section in self.resource_sections.items() if "renamed_from" in section]
        if not renamed:
            return self.data
        written = self.data["resources"]
        plain = {name: {key: one for key, one in written[name].items() if key != "renamed_from"} for name in renamed}
        return self.data | {"resources": written | plain}

    @property
    def file(self) -> str:
        return self.document.file

    def diagnostics_given(self, defaults: Collection[str]) -> list[Diagnostic]:
        """A faulty default does no harm where `parameter_defaults` replaces it."""
        section = self.dialect.sections["parameters"]
        replaced = {
            (section, name, key) for name in self.parameters if name in defaults for key in ("default", "Default")
        }
        return [one for one in self.diagnostics if one.path not in replaced]

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.output_sections)

    @property
    def pseudo_parameter_names(self) -> tuple[str, ...]:
        return HOT_PSEUDO_PARAMETERS if self.dialect.is_hot else CFN_PSEUDO_PARAMETERS


@budget.timed()
def parse_template(source: Source, file: str) -> Template:
    """Raises TemplateError for bad syntax or a bad version. Other problems are in the result's diagnostics."""
    document = load_document(source, file)
    return _Reader(document, dialect_of(document)).template()


def _slots(template: Template) -> int:
    return 1 + template.document.size * _BYTES_PER_SIZE // limits.MIB


@cached(LRUCache(_CACHE_MIB, getsizeof=_slots), lock=threading.Lock())
def parse_cached(text: str, file: str) -> Template:
    return parse_template(text, file)


class _Reader:
    def __init__(self, document: ParsedDocument, dialect: Dialect) -> None:
        self._document, self._dialect = document, dialect
        self._problems = list(document.warnings)

    def template(self) -> Template:
        data, sections = self._document.data, self._dialect.sections
        for key in data:
            if key != self._dialect.key and key not in sections.values():
                message, hint = f"The template section is invalid: {key}", self._hint(key, "sections")
                self._report("unknown-section", message, (key,), hint)
        declarations = Declarations(self._document, self._dialect, self._problems)
        parameters = {name: declarations.parameter(name, spec) for name, spec in self._section("parameters").items()}
        groups = declarations.groups(data.get("parameter_groups") if self._dialect.is_hot else None, parameters)
        resources = {name: self._resource(name, spec) for name, spec in self._section("resources").items()}
        outputs = {name: self._output(name, spec) for name, spec in self._section("outputs").items()}
        conditions = {name: self._condition(name, spec) for name, spec in self._section("conditions").items()}
        description = data.get(sections["description"])
        return Template(
            self._document,
            self._dialect,
            description=None if description is None else str(description),
            parameters=parameters,
            parameter_groups=groups,
            resource_sections=resources,
            output_sections=outputs,
            conditions=conditions,
            diagnostics=tuple(self._problems),
        )

    def _report(
        self, code: str, message: str, path: Path, hint: str | None = None, severity: Severity = "error"
    ) -> None:
        self._problems.append(self._document.problem(code, message, path, key=True, hint=hint, severity=severity))

    def _hint(self, key: str, table: str) -> str | None:
        for other in DIALECTS:
            if other.is_hot == self._dialect.is_hot and key in getattr(other, table).values():
                return f"{key!r} needs {other.key}: {other.date}"
        return suggest_or_list(key, getattr(self._dialect, table).values())

    def _section(self, name: str) -> dict[str, Json]:
        key = self._dialect.sections.get(name)
        section = self._document.data.get(key) or {}
        if isinstance(section, dict):
            return section
        self._report("bad-section", f"The {key} section must be a map, not {kind_of(section)}", (str(key),))
        return {}

    def _keys(self, what: str, spec: dict[str, Json], path: Path, table: str, strict: bool) -> dict[str, Json]:
        keys = getattr(self._dialect, table)
        known = {name: spec[key] for name, key in keys.items() if key in spec}
        for key in spec if len(known) < len(spec) else ():
            if key not in keys.values():
                message = f'"{key}" is not a valid keyword inside {what} definition'
                self._report(
                    "unknown-key", message, (*path, key), self._hint(key, table), "error" if strict else "warning"
                )
        return known

    def _resource(self, name: str, spec: Json) -> dict[str, Json]:
        budget.charge_for(budget.Item.NODE)
        path, keys = (self._dialect.sections["resources"], name), self._dialect.resource_keys
        if "/" in name:
            self._report("bad-resource", f'Resource name may not contain "/": {name}', path)
        if not isinstance(spec, dict):
            message = f"Resources must contain Resource. Resource {name} is {kind_of(spec)}, not a map"
            self._report("bad-resource", message, path, "check the indentation")
            return {}
        if spec.get(keys["type"]) in (None, ""):
            self._report("bad-resource", f'Resource {name} is missing "{keys["type"]}"', path)
        sound = {}
        for key, value in self._keys("a resource", spec, path, "resource_keys", self._dialect.is_hot).items():
            kinds, wanted = _RESOURCE_KINDS[key]
            if isinstance(value, kinds):
                sound[key] = value
            elif value is not None:
                message = f"Resource {name} {keys[key]} type must be {wanted}, not {kind_of(value)}"
                self._report("bad-resource", message, (*path, keys[key]))
        return sound

    def _condition(self, name: str, spec: Json) -> Json:
        if isinstance(spec, (bool, dict)):
            return spec
        message = f'The definition of condition "{name}" is invalid: it is {kind_of(spec)}'
        self._report(
            "bad-condition", message, (self._dialect.sections["conditions"], name), "use a boolean or a function"
        )
        return UNKNOWN

    def _output(self, name: str, spec: Json) -> dict[str, Json]:
        path, value_key = (self._dialect.sections["outputs"], name), self._dialect.output_keys["value"]
        if not isinstance(spec, dict):
            message = f"Output {name} must be a map, not {kind_of(spec)}"
            self._report("bad-output", message, path, f"put the value under '{value_key}:'")
            return {}
        if value_key not in spec:
            self._report("bad-output", f"Each output definition must contain a {value_key} key.", path)
        return self._keys("an output", spec, path, "output_keys", strict=False)
