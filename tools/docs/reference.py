"""The reference pages, made from the engine's own schemas. `./dev docs` writes them."""

import inspect
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from app.contract import Json, OnChange, Property, ResourceType, Schema
from app.resources import builtin_catalog
from app.resources.local import local_types
from app.resources.missing import missing_types
from app.template.model.versions import DIALECTS
from tools.docs.diagrams import with_fresh_diagrams
from tools.docs.functions import function_reference
from tools.docs.manual import command_blocks

_GENERATED = "`./dev docs` generates it from the code."
_CHANGE = {OnChange.UPDATE: "updates", OnChange.REPLACE: "replaces", OnChange.REFUSE: "is refused"}


def pages() -> dict[str, str]:
    return {
        "resource-types.md": _page(_resource_types()),
        "missing-types.md": _page(_missing_types()),
        "functions.md": _page(_functions()),
        "commands.md": _page(command_blocks()),
    }


def _page(blocks: Iterable[str]) -> str:
    return "\n\n".join(blocks) + "\n"


def _resource_types() -> Iterator[str]:
    catalog = builtin_catalog(local_types(Path()))
    kinds = [catalog.implementing(name) for name in catalog.names(admin=True)]
    yield "# Resource types"
    yield (
        f"This page lists the properties and attributes of each built-in type. {_GENERATED} In a property's name, a dot"
        " selects a key of a map, and `[]` stands for each item of a list."
    )
    yield "\n".join(f"- [{kind.name}](#{kind.name.replace('::', '').lower()})" for kind in kinds)
    for kind in kinds:
        yield from _resource_type(kind)


def _missing_types() -> Iterator[str]:
    catalog = builtin_catalog()
    yield "# Types that are missing"
    yield f"This page lists the types that Heat has or had, and that Stoker lacks. {_GENERATED}"
    yield (
        "A template that uses one of them is refused at validation. A [plug-in](../guides/plugins.md) can supply any of"
        " them, and [providers](../guides/providers.md) have equivalents of many."
    )
    missing = {name: way for name, way in missing_types(()).items() if catalog.get(name) is None}
    yield _table(["Type", "What to use instead"], ([f"`{name}`", way] for name, way in missing.items()))


def _resource_type(kind: ResourceType) -> Iterator[str]:
    yield f"## {kind.name}"
    yield inspect.cleandoc(type(kind).__doc__ or "")
    if kind.aliases:
        yield f"Also accepted as {_codes(kind.aliases)}."
    if kind.admin_only:
        yield "Only administrators may use it."
    if kind.properties:
        change = {name: _CHANGE[declared.on_change] for name, declared in kind.properties.items()}
        rows = ([*_property(path, one), change.get(path, "")] for path, one in _flattened(kind.properties))
        yield _table(["Property", "Type", "Default", "Description", "A change"], rows)
    if kind.update_policy:
        rows = (_property(path, one) for path, one in _flattened(kind.update_policy))
        yield _table(["Update policy", "Type", "Default", "Description"], rows)
    if kind.attributes:
        rows = ([f"`{name}`", one.kind, one.description] for name, one in kind.attributes.items())
        yield _table(["Attribute", "Type", "Description"], rows)


def _flattened(schema: Schema, prefix: str = "") -> Iterator[tuple[str, Property]]:
    for name, declared in schema.items():
        yield prefix + name, declared
        yield from _flattened(declared.keys or {}, f"{prefix}{name}.")
        if (items := declared.items) and (items.keys or items.items or items.constraints):
            inside = f"{prefix}{name}[]"
            yield from _flattened(items.keys, f"{inside}.") if items.keys else _flattened({inside: items})


def _property(path: str, declared: Property) -> list[str]:
    kind = f"list of {declared.items.kind}s" if declared.items else declared.kind
    default = "required" if declared.required else "" if declared.default is None else _code(declared.default)
    rules = (_rule(constraint.to_json()) for constraint in declared.constraints)
    return [f"`{path}`", kind, default, " ".join([declared.description, *rules])]


def _rule(constraint: Json) -> str:
    match constraint:
        case {"allowed_values": values} if len(values) < 30 or "description" not in constraint:
            return f"Allowed: {_codes(values)}."
        case {"description": text}:
            return str(text)
        case {"range": bounds}:
            return f"Value: {_bounds(bounds)}."
        case {"length": bounds}:
            return f"Length: {_bounds(bounds)}."
        case {"modulo": {"step": step, "offset": offset}}:
            return f"A multiple of {step}, plus {offset}."
        case {"allowed_pattern": pattern}:
            return f"Matches `{pattern}`."
    return f"Checked as {_codes(constraint.values())}."


def _bounds(bounds: Json) -> str:
    if "min" in bounds and "max" in bounds:
        return f"{bounds['min']} to {bounds['max']}"
    return f"at least {bounds['min']}" if "min" in bounds else f"at most {bounds['max']}"


def _functions() -> Iterator[str]:
    yield "# Template functions"
    yield (
        f"This page lists the template versions and the intrinsic functions. {_GENERATED} Each function is shown in its"
        " newest form, with the template versions that have it."
    )
    yield _table(["Version key", "Version", "Also written"], ([f"`{d.key}`", d.date, d.alias or ""] for d in DIALECTS))
    for function in function_reference():
        yield f"## {function.name}"
        yield function.summary
        yield f"```yaml\n{function.example.strip()}\n```"
        uses = {"values": function.versions, "conditions": function.condition_versions}
        yield " ".join(f"In {place}: {_versions(dates)}." for place, dates in uses.items() if dates)


def _versions(dates: Sequence[str]) -> str:
    """A function is in one unbroken run of HOT versions."""
    every = [dialect.date for dialect in DIALECTS if dialect.is_hot]
    parts = [f"`{dialect.key}`" for dialect in DIALECTS if not dialect.is_hot and dialect.date in dates]
    if hot := [date for date in every if date in dates]:
        end = " and later" if hot[-1] == every[-1] else f" to {hot[-1]}" if len(hot) > 1 else " only"
        parts.append(f"HOT {hot[0]}{end}")
    return ", ".join(parts)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _code(value: Json) -> str:
    return f"`{value if isinstance(value, str) and value else json.dumps(value)}`"


def _codes(values: Iterable[Json]) -> str:
    return ", ".join(map(_code, values))


if __name__ == "__main__":
    for file_name, content in pages().items():
        Path("docs/reference", file_name).write_text(content, encoding="utf-8")
    architecture = Path("ARCHITECTURE.md")
    architecture.write_text(with_fresh_diagrams(architecture.read_text(encoding="utf-8")), encoding="utf-8")
