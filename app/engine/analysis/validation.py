"""Finding everything that is wrong with a request, through nested stacks and groups, before any of it is stored."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from app.contract import (
    UNKNOWN,
    NeedsExtraService,
    Nested,
    NestedResources,
    NestedStack,
    NestedTemplate,
    Problem,
    ResourceType,
    RunsRemotely,
)
from app.contract.catalog import Catalog
from app.engine.decide.resolve import checked_properties, conform_or_keep
from app.engine.definitions.compiled import CompiledDefinition, charge_for_content
from app.engine.definitions.nested import nested_definition
from app.engine.definitions.secret_properties import declared_secrets
from app.engine.definitions.static_evaluation import BeforeAnythingExists, evaluated
from app.engine.model.settings import EngineSettings
from app.store.schema.rows import storable
from app.template import budget
from app.template.binding.bound import ResourceSpec
from app.template.diagnostics import Diagnostic, Position, Severity, TemplateError, suggest, suggest_or_list
from app.template.environment.registry import is_template_name
from app.template.expressions import Expr, uses
from app.template.masking import mask_text
from app.template.model.template import Template
from app.template.values import Json, canonical_json

_MOST_REPORTED = 200
_MOST_DISTINCT_STACKS = 10_000  # the members of a group count once


@dataclass
class ValidatedStack:
    """What a definition would build, as far as can be known before anything exists. A group shows one member."""

    compiled: CompiledDefinition
    resources: dict[str, "ValidatedResource"] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    size: int = 0  # resources, nested ones included

    def walk(self) -> Iterator[tuple["ValidatedStack", "ValidatedResource"]]:
        """Every resource at any depth, with its stack. Stacks that are alike are one object, and come once."""
        seen, pending = {id(self)}, [self]
        while pending:
            stack = pending.pop()
            for validated in stack.resources.values():
                yield stack, validated
                if validated.nested is not None and id(validated.nested) not in seen:
                    seen.add(id(validated.nested))
                    pending.append(validated.nested)

    @property
    def needs_credentials(self) -> bool:
        """A nested stack whose content is not known yet might."""
        return any(
            one.resource_type.service
            or one.extra_service
            or isinstance(one.resource_type, RunsRemotely)
            or (one.resource_type.is_stack and one.nested is None)
            for _, one in self.walk()
        )

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]


@dataclass
class ValidatedResource:
    spec: ResourceSpec
    resource_type: ResourceType
    template_file: str | None
    properties: Json  # may hold UNKNOWN, and secrets: mask them with `compiled.secrets`
    nested: ValidatedStack | None = None
    copies: int = 1  # of each resource in `nested`

    @property
    def extra_service(self) -> Json:
        kind = self.resource_type
        return kind.extra_service(self.properties) if isinstance(kind, NeedsExtraService) else None


def unknown_pseudo_parameters(template: Template) -> Mapping[str, Json]:
    return dict.fromkeys(template.pseudo_parameter_names, UNKNOWN)


@budget.timed()
def validate_tree(
    compiled: CompiledDefinition, catalog: Catalog, settings: EngineSettings, *, allow_missing: bool = False
) -> ValidatedStack:
    try:
        return _Validator(catalog, settings, allow_missing).stack(compiled, 0)
    except _TooLarge as error:
        return ValidatedStack(compiled, diagnostics=[error.diagnostic])


class _TooLarge(Exception):
    """Validation stops at the first limit, because each further one could cost as much again."""

    def __init__(self, found: Diagnostic | str) -> None:
        self.diagnostic = (
            Diagnostic("limit", found, heat_type="RequestLimitExceeded") if isinstance(found, str) else found
        )


def _reporter(stack: ValidatedStack, severity: Severity = "error") -> Callable[[Diagnostic], None]:
    def report(found: Diagnostic) -> None:
        if found.code == "limit":
            raise _TooLarge(replace(found, message=mask_text(found.message, stack.compiled.secrets)))
        stack.diagnostics.append(replace(found, severity=severity))

    return report


class _Validator:
    def __init__(self, catalog: Catalog, settings: EngineSettings, allow_missing: bool) -> None:
        self._catalog, self._settings, self._allow_missing = catalog, settings, allow_missing
        self._done: dict[str, ValidatedStack] = {}
        self._visited = 0

    def stack(self, compiled: CompiledDefinition, depth: int) -> ValidatedStack:
        if depth > self._settings.max_depth:
            raise _TooLarge(f"Recursion depth exceeds {self._settings.max_depth}. Does a template include itself?")
        result = ValidatedStack(compiled, diagnostics=list(compiled.diagnostics))
        for spec in compiled.resources.values():
            if validated := self._resource(result, spec, depth):
                result.resources[spec.name] = validated
                result.size += validated.copies * validated.nested.size if validated.nested else 0
        result.size += len(compiled.resources)
        self._visited += len(compiled.resources)
        if max(result.size, self._visited) > (limit := self._settings.max_resources):
            raise _TooLarge(f"Maximum resources per stack exceeded: the limit is {limit}, nested ones included.")
        for spec in compiled.resources.values():
            result.diagnostics += _bad_attributes(result, [spec.properties, spec.metadata], ("resources", spec.name))
        for output in compiled.outputs.values():
            path = ("outputs", output.name)
            result.diagnostics += _bad_attributes(result, output.value, path)
            # Heat accepts these, and shows the error as the output's value.
            evaluated(output.value, BeforeAnythingExists(compiled), path, _reporter(result, "warning"))
        unique = dict.fromkeys(replace(d, message=mask_text(d.message, compiled.secrets)) for d in result.diagnostics)
        result.diagnostics = sorted(unique, key=lambda d: d.severity)[:_MOST_REPORTED]
        return result

    def _resource(self, stack: ValidatedStack, spec: ResourceSpec, depth: int) -> ValidatedResource | None:
        compiled, report = stack.compiled, _reporter(stack)
        path = ("resources", spec.name)
        budget.charge_for(budget.Item.RESOURCE)
        if spec.name + spec.type != storable(spec.name + spec.type):
            report(Diagnostic("bad-resource", "A name or type holds NUL or invalid Unicode", spec.position(), path))
        given = evaluated(spec.properties, BeforeAnythingExists(compiled), (*path, "properties"), report)
        evaluated(spec.metadata, BeforeAnythingExists(compiled), (*path, "metadata"), report)
        policy = evaluated(spec.update_policy, BeforeAnythingExists(compiled), (*path, "update_policy"), report)
        try:
            implementation, file = compiled.implementation(spec.name, spec.type)
            resource_type = self._type(compiled, implementation)
            properties, problems = checked_properties(resource_type, given)
            if file is not None:
                properties, problems = _as_parameters(compiled, spec, file, properties)
        except TemplateError as error:
            stack.diagnostics += (_placed(d, (*path, "type"), spec.position("type")) for d in error.diagnostics)
            return None
        validated = ValidatedResource(spec, resource_type, file, properties)
        if spec.external_id is not None:
            return validated
        secrets = declared_secrets(resource_type.properties, given)
        stack.diagnostics += (_about(spec, "properties", problem, secrets) for problem in problems)
        stack.diagnostics += (
            _about(spec, "update_policy", p, set()) for p in conform_or_keep(resource_type.update_policy, policy)[1]
        )
        if isinstance(resource_type, NestedStack) and (content := resource_type.nested(properties, file)):
            self._descend(stack, validated, content, depth)
        return validated

    def _type(self, compiled: CompiledDefinition, name: str) -> ResourceType:
        resource_type = self._catalog.get(name)
        if resource_type is not None and (compiled.bundle.admin or not resource_type.admin_only):
            return resource_type
        if resource_type is not None:
            problem = Diagnostic("forbidden-type", f"You are not authorized to use {name}.", heat_type="Forbidden")
        elif why := self._catalog.why_unavailable(name):
            message = f"ResourceTypeUnavailable: the type {name} cannot be used here: {why}."
            problem = Diagnostic("unavailable-type", message, heat_type="ResourceTypeUnavailable")
        else:
            hint = suggest(name, [*self._catalog.names(admin=compiled.bundle.admin), *compiled.registry.names()])
            problem = Diagnostic("unknown-type", f"The Resource Type ({name}) could not be found.", hint=hint)
        raise TemplateError(problem)

    def _descend(self, stack: ValidatedStack, owner: ValidatedResource, content: Nested, depth: int) -> None:
        parent, spec = stack.compiled, owner.spec
        definition = nested_definition(parent, spec.name, spec.type, content)
        charge_for_content(definition)
        definition = definition.with_secrets(parent.secrets)
        key = hashlib.sha256(canonical_json(vars(definition)).encode()).hexdigest()
        if key not in self._done:  # resources that are alike are validated once
            try:
                child = CompiledDefinition(
                    definition, parent.bundle, unknown_pseudo_parameters, allow_missing=self._allow_missing
                )
            except TemplateError as error:
                stack.diagnostics += (_placed(d, ("resources", spec.name), spec.position()) for d in error.diagnostics)
                return
            try:
                if len(self._done) >= _MOST_DISTINCT_STACKS:
                    raise _TooLarge(f"The template has more than {_MOST_DISTINCT_STACKS} different nested stacks.")
                self._done[key] = self.stack(child, depth + 1)
            except _TooLarge as error:
                error.diagnostic = replace(error.diagnostic, at=error.diagnostic.at or spec.position())
                raise
        owner.nested = self._done[key]
        owner.copies = content.copies if isinstance(content, NestedResources) else 1
        via = f"{spec.name}<{content.file if isinstance(content, NestedTemplate) else 'nested_stack'}>"
        given = content.parameters if isinstance(content, NestedTemplate) else {}
        for found in owner.nested.diagnostics:
            at = found.at or _position_in_owner(owner, found)
            if found.code == "bad-parameter" and found.path[-1] in given:
                at = spec.position("properties", found.path[-1])  # the value came from here
            # Heat accepts a faulty member for as long as the group is empty.
            severity = found.severity if owner.copies else "warning"
            stack.diagnostics.append(replace(found, path=("resources", via, *found.path), at=at, severity=severity))


def _position_in_owner(owner: ValidatedResource, found: Diagnostic) -> Position | None:
    """A generated member has no source of its own: its definition is one of its group's properties."""
    key = owner.resource_type.member_property if isinstance(owner.resource_type, NestedStack) else None
    inside = found.path[2:] if key else ()
    while inside and not owner.spec.position("properties", key or "", *inside):
        inside = inside[:-1]
    return owner.spec.position("properties", key, *inside) if key else owner.spec.position()


def _as_parameters(
    compiled: CompiledDefinition, spec: ResourceSpec, file: str, given: Json
) -> tuple[Json, list[Problem]]:
    """A template's parameters are the properties of the resources that use it."""
    template = compiled.bundle.template(file)
    _check_facade(compiled, spec, file, template)
    if given is UNKNOWN:
        return dict.fromkeys(template.parameters, UNKNOWN), []
    defaults = compiled.bundle.parsed_environment.parameter_defaults
    known = {key: value for key, value in given.items() if key in template.parameters}
    missing = [n for n, p in template.parameters.items() if n not in given and not p.has_default and n not in defaults]
    problems = [
        Problem(f"Unknown Property {key}", (key,), suggest(key, template.parameters), "unknown-property")
        for key in given
        if key not in known
    ]
    problems += [Problem(f"Property {name} not assigned", code="missing-property") for name in missing]
    return known | dict.fromkeys(missing, UNKNOWN), problems


def _check_facade(compiled: CompiledDefinition, spec: ResourceSpec, file: str, provider: Template) -> None:
    """A template that stands in for a type's usual one, on a single resource, has to offer the same interface."""
    usual = compiled.registry.resolve("", spec.type)
    if usual == file or not is_template_name(usual) or usual not in compiled.bundle.files:
        return
    facade = compiled.bundle.template(usual)
    required = (name for name, declared in facade.parameters.items() if not declared.has_default)
    missing = [f"Required property {name}" for name in required if name not in provider.parameters]
    missing += [f"Attribute {name}" for name in facade.output_names if name not in provider.output_names]
    if missing:
        raise TemplateError(
            *(Diagnostic("facade", f"{what} for facade {spec.type} missing in provider") for what in missing)
        )


def _bad_attributes(stack: ValidatedStack, expr: Expr, path: tuple[str, ...]) -> Iterator[Diagnostic]:
    for use in uses(expr).attributes:
        target = stack.resources.get(use.resource)
        if target is None or use.name is None:
            continue
        if target.template_file is not None:
            known = list(stack.compiled.bundle.template(target.template_file).output_names)
            exists = use.name in known or use.name.startswith("resource.")
        else:
            known, exists = list(target.resource_type.attributes), target.resource_type.has_attribute(use.name)
        if not exists:
            message = f"The Referenced Attribute ({use.resource} {use.name}) is incorrect."
            # Heat creates a stack whose output names an attribute that a nested stack lacks.
            lenient = path[0] == "outputs" and target.resource_type.is_stack
            hint = suggest_or_list(use.name, known)
            severity: Severity = "warning" if lenient else "error"
            yield Diagnostic("unknown-attribute", message, use.at, path, hint, severity, "InvalidTemplateAttribute")


def _placed(diagnostic: Diagnostic, path: tuple[str, ...], at: Position | None) -> Diagnostic:
    return replace(diagnostic, path=path, at=diagnostic.at or at)


def _about(spec: ResourceSpec, section: str, problem: Problem, secrets: set[str]) -> Diagnostic:
    at = spec.position(section, *problem.path, key=problem.code == "unknown-property") or spec.position()
    path = ("resources", spec.name, section, *map(str, problem.path))
    return Diagnostic(problem.code, mask_text(problem.message, secrets), at, path, problem.hint)
