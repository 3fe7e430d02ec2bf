"""Reads the parameters that a template declares, and their groups."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial

from app.template.diagnostics import Diagnostic, Severity, suggest, suggest_or_list
from app.template.model.constraints import AllowedPattern, AllowedValues, Constraint, Custom, Length, Modulo, Range
from app.template.model.custom_constraints import CUSTOM_CONSTRAINTS
from app.template.model.parameters import TYPE_NAMES, Parameter
from app.template.model.versions import Dialect
from app.template.patterns import Pattern
from app.template.values import UNKNOWN, Json, TooLarge, kind_of, to_number
from app.template.yaml.loading import ParsedDocument, Path

_CFN_KEYS = (
    *("Type", "Default", "NoEcho", "Description", "ConstraintDescription", "Label"),
    *("AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "MinValue", "MaxValue"),
)
_TAKES = {"allowed_values": "a list", "allowed_pattern": "a string", "custom_constraint": "a name"}
_FITS: dict[type[Constraint], Collection[str]] = {
    Range: ("number",),
    Modulo: ("number",),
    Length: ("string", "comma_delimited_list", "json"),
    AllowedPattern: ("string",),
    AllowedValues: ("string", "number", "boolean", "comma_delimited_list"),
    Custom: TYPE_NAMES,
}


def _numbers(spec: Json, *keys: str) -> list[Json]:
    if not isinstance(spec, dict) or not set(spec) <= set(keys):
        raise ValueError(f"it takes a map with {' and '.join(keys)}")
    try:
        numbers = [None if spec.get(key) is None else to_number(spec[key]) for key in keys]
    except ValueError:
        raise ValueError(f"{' and '.join(keys)} must be numbers") from None
    if any(isinstance(number, float) and math.isnan(number) for number in numbers):
        raise ValueError(f"{' and '.join(keys)} must be numbers")
    if all(number is None for number in numbers):
        raise ValueError(f"it needs {' or '.join(keys)}")
    return numbers


def _built(kind: str, spec: Json, description: str | None) -> Constraint:
    """Raises ValueError or TooLarge."""
    match kind, spec:
        case "range", _:
            least, most = _numbers(spec, "min", "max")
            return Range(least, most, description)
        case "length", _:
            least, most = _numbers(spec, "min", "max")
            if isinstance(least, float) or isinstance(most, float):
                raise ValueError("min and max must be integers")
            return Length(least, most, description)
        case "modulo", _:
            step, offset = _numbers(spec, "step", "offset")
            if step is None or offset is None or step % 1 or offset % 1:
                raise ValueError("step and offset must both be integers")
            if abs(offset) >= abs(step) or step * offset < 0:
                raise ValueError("the offset must be smaller than the step, and have the same sign")
            return Modulo(step, offset, description)
        case "allowed_values", list():
            return AllowedValues(spec, description)
        case "allowed_pattern", str():
            Pattern(spec)  # it must compile
            return AllowedPattern(spec, description)
        case "custom_constraint", str():
            return Custom(spec, description)
    raise ValueError(f"it takes {_TAKES[kind]}")


# A constraint as written: its kind, its argument, its description and its place.
_Written = tuple[str, Json, Json, Path]


class Declarations:
    def __init__(self, document: ParsedDocument, dialect: Dialect, problems: list[Diagnostic]) -> None:
        self._document, self._dialect, self._problems = document, dialect, problems

    def _report(
        self, message: str, path: Path, hint: str | None = None, *, key: bool = False, severity: Severity = "error"
    ) -> None:
        problem = partial(self._document.problem, key=key, hint=hint, severity=severity, heat_type="InvalidSchemaError")
        self._problems.append(problem("bad-declaration", message, path))

    def parameter(self, name: str, spec: Json) -> Parameter:
        """Gives a parameter even for a faulty declaration, so that its uses raise no further complaint."""
        hot = self._dialect.is_hot
        path = (self._dialect.sections["parameters"], name)
        if not isinstance(spec, dict):
            self._report(f"Invalid parameter ({name}): it must be a map, not {kind_of(spec)}", path, key=True)
            return Parameter(name)
        allowed = self._dialect.parameter_keys if hot else _CFN_KEYS
        for key in spec:
            if key not in allowed:
                message, hint = f"Invalid key '{key}' for parameter ({name})", suggest_or_list(key, allowed)
                self._report(message, (*path, key), hint, key=True)
            elif key == "schema" and spec[key]:
                message = f"The schema of parameter ({name}) is not supported: nothing would be checked against it"
                self._report(message, (*path, key), key=True)

        def get(key: str) -> Json:
            return spec.get(key if hot else key.title())

        tags = spec.get("tags") if hot else None
        if tags is not None and not isinstance(tags, list):
            self._report(f"The tags of parameter ({name}) must be a list", (*path, "tags"))
        kind = self._type(name, get("type"), path)
        parameter = Parameter(
            name,
            kind or "string",
            default=get("default"),
            has_default=get("default") is not None,
            hidden=bool(spec.get("hidden")) if hot else str(spec.get("NoEcho")).lower() == "true",
            immutable=hot and bool(spec.get("immutable")),
            description=get("description") or "",
            label=get("label"),
            tags=tuple(tags) if isinstance(tags, list) else (),
        )
        if kind is None:
            return parameter
        written = self._hot_constraints(name, spec, path) if hot else _cfn_constraints(spec, path)
        constraints = (self._constraint(parameter, *one) for one in written)
        return self._with_sound_default(replace(parameter, constraints=tuple(filter(None, constraints))), path)

    def _type(self, name: str, written: Json, path: Path) -> str | None:
        hot = self._dialect.is_hot
        names = {hot_name if hot else cfn_name: hot_name for hot_name, cfn_name in TYPE_NAMES.items()}
        if isinstance(written, str) and written in names:
            return names[written]
        if written is None:
            self._report(f"Missing parameter type for parameter: {name}", path, f"choose from: {', '.join(names)}")
        else:
            self._report(
                f"Invalid type ({written})", (*path, "type" if hot else "Type"), suggest_or_list(written, names)
            )
        return None

    def _hot_constraints(self, name: str, spec: dict[str, Json], path: Path) -> Iterator[_Written]:
        entries, kinds = spec.get("constraints"), self._dialect.constraint_keys
        if entries is None:
            return
        if not isinstance(entries, list):
            self._report(f"Invalid parameter constraints for parameter {name}, expected a list", (*path, "constraints"))
            return
        for index, entry in enumerate(entries):
            here = (*path, "constraints", index)
            if not isinstance(entry, dict):
                self._report("Invalid parameter constraints, expected a mapping", here)
            elif strange := [key for key in entry if key not in kinds and key != "description"]:
                message = f"Invalid key '{strange[0]}' for parameter constraints"
                self._report(message, (*here, strange[0]), suggest_or_list(strange[0], kinds), key=True)
            elif named := [kind for kind in kinds if kind in entry]:
                kind, *others = named
                for other in others:
                    message = f"One entry has both {kind} and {other}, and can have only one constraint"
                    self._report(message, (*here, other), f"begin {other} with a dash of its own", key=True)
                yield kind, entry[kind], entry.get("description"), (*here, kind)
            else:
                self._report("No constraint expressed", here, f"choose from: {', '.join(kinds)}")

    def _constraint(self, parameter: Parameter, kind: str, spec: Json, note: Json, path: Path) -> Constraint | None:
        try:
            constraint = _built(kind, spec, None if note is None else str(note))
            if parameter.type not in _FITS[type(constraint)]:
                raise ValueError(f"it does not apply to a parameter of type {parameter.type}")
        except (ValueError, TooLarge) as error:
            self._report(f"Invalid {kind} constraint for parameter {parameter.name}: {error}", path)
            return None
        if isinstance(constraint, Custom) and spec not in CUSTOM_CONSTRAINTS:
            message = f"There is no custom constraint {spec!r}, so no value can meet it"
            self._report(message, path, suggest(spec, CUSTOM_CONSTRAINTS), severity="warning")
        return constraint

    def _with_sound_default(self, parameter: Parameter, path: Path) -> Parameter:
        if not parameter.has_default:
            return parameter
        # Heat applies a custom constraint only to the value in use, so a default of "" may stand beside ip_addr.
        plain = replace(parameter, constraints=tuple(c for c in parameter.constraints if not isinstance(c, Custom)))
        try:
            faults = plain.violations(parameter.convert(parameter.default))
        except ValueError as error:
            faults = [str(error)]
        # Heat overlooks a default of the wrong type until it is used, unless there are constraints to check.
        severity: Severity = "error" if plain.constraints else "warning"
        for fault in faults:
            here = (*path, "default" if self._dialect.is_hot else "Default")
            self._report(f"Parameter '{parameter.name}' is invalid: Invalid default ({fault})", here, severity=severity)
        return replace(parameter, default=UNKNOWN) if faults and plain.constraints else parameter

    def groups(self, groups: Json, parameters: Mapping[str, Parameter]) -> tuple[Json, ...]:
        def report(message: str, *path: str | int, hint: str | None = None) -> None:
            here = ("parameter_groups", *path)
            self._problems.append(self._document.problem("bad-parameter-group", message, here, hint=hint))

        if not groups:
            return ()
        if not isinstance(groups, list):
            report("The parameter_groups should be a list.")
            return ()
        grouped = set()
        for index, group in enumerate(groups):
            names = group.get("parameters") if isinstance(group, dict) else None
            if not isinstance(names, list):
                report("The parameters must be provided for each parameter group, as a list.", index)
                continue
            for place, name in enumerate(names):
                if not isinstance(name, str) or name not in parameters:
                    message = f"The grouped parameter {name} does not reference a valid parameter."
                    report(message, index, "parameters", place, hint=suggest(name, parameters))
                elif name in grouped:
                    message = f"The {name} parameter must be assigned to one parameter group only."
                    report(message, index, "parameters", place)
                else:
                    grouped.add(name)
        return tuple(groups)


def _cfn_constraints(spec: dict[str, Json], path: Path) -> Iterator[_Written]:
    note = spec.get("ConstraintDescription")
    for kind, suffix in (("range", "Value"), ("length", "Length")):
        if given := [key for key in ("Min" + suffix, "Max" + suffix) if key in spec]:
            yield kind, {key[:3].lower(): spec[key] for key in given}, note, (*path, given[0])
    for kind, key in (("allowed_values", "AllowedValues"), ("allowed_pattern", "AllowedPattern")):
        if key in spec:
            yield kind, spec[key], note, (*path, key)
