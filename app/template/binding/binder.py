"""Applies parameters to a template: which resources exist, and what each of them waits for."""

from collections.abc import Mapping

from app.template.binding.bound import BoundTemplate, Origin, OutputSpec, ResourceSpec
from app.template.binding.compiler import Compiler, unknown_resource
from app.template.binding.cycles import find_cycles
from app.template.diagnostics import Diagnostic, suggest, suggest_or_list
from app.template.expressions import Call, Expr
from app.template.model.template import Template
from app.template.values import UNKNOWN, Json, kind_of
from app.template.yaml.loading import Path


def bind(template: Template, parameters: Mapping[str, Json]) -> BoundTemplate:
    """Settles conditions and finds dependencies, reading only the parameters that this takes."""
    try:
        return _Binder(template, parameters).bind()
    except RecursionError:
        # Each depth has its own limit, but deep conditions inside deep values add up.
        message = "Functions and conditions are nested too deeply"
        return BoundTemplate({}, {}, (Diagnostic("limit", message, heat_type="RequestLimitExceeded"),))


class _Binder:
    def __init__(self, template: Template, parameters: Mapping[str, Json]) -> None:
        self._template, self._document, self._dialect = template, template.document, template.dialect
        self._compiler = Compiler(template, parameters)
        self._section = self._dialect.sections["resources"]
        # Resources whose condition is not known yet.
        self._uncertain: set[str] = set()

    def bind(self) -> BoundTemplate:
        compiler, sections = self._compiler, self._template.resource_sections
        for name, section in sections.items():
            if "condition" in section:
                truth = compiler.condition(section["condition"], self._path(name, "condition"))
                if truth is False:
                    compiler.disabled.add(name)
                elif truth is UNKNOWN:
                    self._uncertain.add(name)
        compiled = {name: self._resource(name, sections[name]) for name in sections if name not in compiler.disabled}
        outputs = {name: self._output(name, section) for name, section in self._template.output_sections.items()}
        self._report_cycles(compiled)
        self._report_renames(compiled)
        return BoundTemplate(compiled, outputs, tuple(dict.fromkeys(compiler.problems)))

    def _path(self, name: str, key: str) -> Path:
        return (self._section, name, self._dialect.resource_keys[key])

    def _report(self, code: str, message: str, path: Path, **details: Json) -> None:
        self._compiler.problems.append(self._document.problem(code, message, path, **details))

    def _resource(self, name: str, section: Mapping[str, Json]) -> ResourceSpec:
        deletion_policy, external_id = self._deletion_policy(name, section), self._external_id(name, section)
        self._compiler.reads.clear()
        properties = self._map(name, section, "properties")
        metadata = self._map(name, section, "metadata")
        update_policy = self._map(name, section, "update_policy")
        reads = frozenset(self._compiler.reads)
        depends_on = self._depends_on(name, section)
        if depends_on and "external_id" in section:
            message = f"Resource {name} has an external_id, so it cannot depend on other resources"
            self._report(
                "bad-resource", message, self._path(name, "depends_on"), heat_type="InvalidExternalResourceDependency"
            )
        return ResourceSpec(
            name,
            # One with no type has been reported already. It stays, as others may name it.
            section.get("type") or "OS::Heat::None",
            properties,
            metadata,
            update_policy,
            deletion_policy,
            external_id,
            requires=reads.union(depends_on),
            reads=reads,
            description=section.get("description"),
            renamed_from=section.get("renamed_from"),
            uncertain=name in self._uncertain,
            origin=Origin(self._document, (self._section, name), self._dialect.resource_keys),
        )

    def _report_renames(self, specs: Mapping[str, ResourceSpec]) -> None:
        heirs: dict[str, str] = {}
        for name, spec in specs.items():
            if (old := spec.renamed_from) is None or spec.uncertain:
                continue
            if not old or "/" in old:
                message = f"Resource {name} renamed_from must be the name that it had in the same template"
            elif old in specs and not specs[old].uncertain:
                message = f"Resource {name} is renamed from {old}, but the template still has a resource {old}"
            elif heirs.setdefault(old, name) != name:
                message = f"Resources {heirs[old]} and {name} are both renamed from {old}"
            else:
                continue
            self._report("bad-resource", message, self._path(name, "renamed_from"))

    def _map(self, name: str, section: Mapping[str, Json], key: str) -> Expr:
        if key not in section:
            return {}
        path = self._path(name, key)
        expr = self._compiler.value(section[key], path)
        if expr is UNKNOWN or isinstance(expr, (dict, Call)):
            return expr
        if expr is not None:
            self._report("bad-resource", f"Resource {name} {path[-1]} type must be a map, not {kind_of(expr)}", path)
        return {}

    def _setting(self, name: str, section: Mapping[str, Json], key: str) -> Json:
        if key not in section:
            return None
        path = self._path(name, key)
        return self._compiler.early_value(self._compiler.value(section[key], path), path)

    def _deletion_policy(self, name: str, section: Mapping[str, Json]) -> str:
        policy, policies = self._setting(name, section, "deletion_policy"), self._dialect.deletion_policies
        if policy is None or policy is UNKNOWN:
            return "Delete"
        if policy in policies:
            return str(policy).title()
        shown = f' "{policy}"' if isinstance(section["deletion_policy"], str) else ""
        hint = suggest_or_list(policy, policies)
        self._report("bad-resource", f"Invalid deletion policy{shown}", self._path(name, "deletion_policy"), hint=hint)
        return "Delete"

    def _external_id(self, name: str, section: Mapping[str, Json]) -> str | None:
        value = self._setting(name, section, "external_id")
        if isinstance(value, (dict, list)):
            message = f"Resource {name} external_id type must be a string, not {kind_of(value)}"
            self._report("bad-resource", message, self._path(name, "external_id"))
            return None
        return None if value is None or value is UNKNOWN else str(value)

    def _depends_on(self, name: str, section: Mapping[str, Json]) -> list[str]:
        written, known = section.get("depends_on", []), self._template.resource_sections
        found = []
        for index, other in enumerate([written] if isinstance(written, str) else written):
            path = self._path(name, "depends_on") + (() if isinstance(written, str) else (index,))
            if not isinstance(other, str):
                self._report("bad-resource", f"Resource {name} depends_on must be a list of strings", path)
            elif other not in known:
                failure = unknown_resource(other, name, suggest(other, known))
                self._report(failure.code, str(failure), path, hint=failure.hint, heat_type=failure.heat_type)
            elif other not in self._compiler.disabled:
                found.append(other)
        return found

    def _output(self, name: str, section: Mapping[str, Json]) -> OutputSpec:
        path, keys = (self._dialect.sections["outputs"], name), self._dialect.output_keys
        truth = self._compiler.condition(section.get("condition"), (*path, keys.get("condition", "")))
        self._compiler.reads.clear()
        value = None if truth is False else self._compiler.value(section.get("value"), (*path, keys["value"]))
        description = None if section.get("description") is None else str(section["description"])
        return OutputSpec(name, description, UNKNOWN if truth is UNKNOWN else value, frozenset(self._compiler.reads))

    def _report_cycles(self, resources: Mapping[str, ResourceSpec]) -> None:
        # Two resources that may never exist together are no cycle.
        certain = {name: spec.requires for name, spec in resources.items() if name not in self._uncertain}
        for cycle in find_cycles(certain):
            self._report(
                "cycle",
                f"Circular Dependency Found: {' -> '.join([*cycle, cycle[0]])}",
                (self._section, cycle[0]),
                key=True,
                hint="each of these waits for the next; remove one of the references",
                heat_type="CircularDependencyException",
            )
