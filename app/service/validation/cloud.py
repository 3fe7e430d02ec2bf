"""What only the caller's cloud can say about a request: whether its services exist, and the things that it names."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache

from app.contract import Custom, Property, ResourceType
from app.contract.cloud import Cloud
from app.engine.analysis.validation import ValidatedResource, ValidatedStack
from app.engine.definitions.secret_properties import declared_secrets
from app.service.caller import Caller
from app.template.diagnostics import Diagnostic
from app.template.masking import mask_text
from app.template.model.constraints import Constraint
from app.template.model.custom_constraints import CLOUD_CONSTRAINTS
from app.template.values import Json, is_known

Path = tuple[str | int, ...]


def _would_keep_no_copy(resource_type: ResourceType) -> bool:
    return (resource_type.acts_outside or resource_type.is_stack) and not resource_type.keeps_a_copy


class CloudChecks:
    """For one request: the cloud is asked each distinct question once."""

    def __init__(self, cloud: Cloud, caller: Caller) -> None:
        self._why_absent = cache(lambda service: cloud.why_unavailable(caller.login, service))
        self._violation = cache(lambda constraint, value: cloud.violation(caller.login, constraint, value))
        self._found: dict[int, list[Diagnostic]] = {}
        self._root: ValidatedStack | None = None
        self._made_here: set[str] = set()

    def why_unavailable(self, resource_type: ResourceType) -> str | None:
        return self._why_absent(resource_type.service) if resource_type.service else None

    def apply_to(self, root: ValidatedStack, *, names: bool) -> None:
        """Adds what it finds to the stack's diagnostics. Without `names`, only services are checked."""
        self._root = root
        self._made_here = {kind for _, one in root.walk() for kind in getattr(one.resource_type, "makes", ())}
        root.diagnostics += self._stack(root, names)

    def _stack(self, stack: ValidatedStack, names: bool) -> list[Diagnostic]:
        if id(stack) not in self._found:  # stacks that are alike share a validated stack
            # A nested stack may name what its parent is yet to make.
            asked = CLOUD_CONSTRAINTS - (set() if stack is self._root else self._made_here) if names else frozenset()
            found = list(self._parameters(stack, asked))
            for validated in stack.resources.values():
                found += self._resource(validated, names, asked)
            secrets = stack.compiled.secrets
            self._found[id(stack)] = [replace(one, message=mask_text(one.message, secrets)) for one in found]
        return self._found[id(stack)]

    def _parameters(self, stack: ValidatedStack, asked: Set[str]) -> Iterator[Diagnostic]:
        template = stack.compiled.template
        for name, declared in template.parameters.items() if template else ():
            for complaint in self._complaints(declared.constraints, stack.compiled.parameters.get(name), asked):
                message = f"Parameter '{name}' is invalid: {complaint}"
                yield Diagnostic("bad-parameter", message, path=("parameters", name))

    def _resource(self, validated: ValidatedResource, names: bool, asked: Set[str]) -> Iterator[Diagnostic]:
        spec, resource_type = validated.spec, validated.resource_type
        here = ("resources", spec.name)
        if why := self.why_unavailable(resource_type):
            message = f"ResourceTypeUnavailable: the type {resource_type.name} cannot be used here: {why}."
            at = spec.position("type")
            yield Diagnostic("unavailable-type", message, at, (*here, "type"), heat_type="ResourceTypeUnavailable")
        elif isinstance(service := validated.extra_service, str) and (why := self._why_absent(service)):
            message = f"These properties need the {service} service, which cannot be used here: {why}."
            yield Diagnostic("invalid-property", message, spec.position("properties"), (*here, "properties"))
        elif spec.deletion_policy == "Snapshot" and _would_keep_no_copy(resource_type):
            message = f'The deletion policy "Snapshot" is not supported for {resource_type.name}. Use Retain.'
            yield Diagnostic("bad-resource", message, spec.position("deletion_policy"), (*here, "deletion_policy"))
        elif names and spec.external_id is None:
            for path, complaint in self._values(resource_type.properties or {}, validated.properties, (), asked):
                message = mask_text(complaint, declared_secrets(resource_type.properties, validated.properties))
                at = spec.position("properties", *path) or spec.position()
                yield Diagnostic("invalid-property", message, at, (*here, "properties", *map(str, path)))
        if validated.nested is not None:
            via = f"{spec.name}<{validated.template_file or 'nested_stack'}>"
            for found in self._stack(validated.nested, names):
                severity = found.severity if validated.copies else "warning"  # an empty group may have a faulty member
                path = ("resources", via, *found.path)
                yield replace(found, path=tuple(map(str, path)), at=found.at or spec.position(), severity=severity)

    def _values(
        self, schema: Mapping[str, Property], values: Json, path: Path, asked: Set[str]
    ) -> Iterator[tuple[Path, str]]:
        for key, declared in schema.items() if isinstance(values, dict) else ():
            # As in Heat, a property that refers to a resource may also name what is yet to be made.
            now = asked if is_known(values.get(key)) else asked - self._made_here
            yield from self._value(declared, values.get(key), (*path, key), now)

    def _value(self, declared: Property, value: Json, path: Path, asked: Set[str]) -> Iterator[tuple[Path, str]]:
        yield from ((path, complaint) for complaint in self._complaints(declared.constraints, value, asked))
        if declared.keys:
            yield from self._values(declared.keys, value, path, asked)
        elif declared.items and isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._value(declared.items, item, (*path, index), asked)

    def _complaints(self, constraints: Sequence[Constraint], value: Json, asked: Set[str]) -> Iterator[str]:
        for rule in constraints:
            if isinstance(rule, Custom) and rule.name in asked:
                for item in value if isinstance(value, list) else [value]:
                    if isinstance(item, str | int) and item != "" and (why := self._violation(rule.name, str(item))):
                        yield rule.description or f"Error validating value '{item}': {why}"
