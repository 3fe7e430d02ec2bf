"""The template formats, and exactly what each of them has."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from app.template.diagnostics import TemplateError, suggest
from app.template.expressions import Function
from app.template.functions import logic, query, references, strings, structures
from app.template.values import Json
from app.template.yaml.loading import ParsedDocument

HOT_KEY = "heat_template_version"
AWS_KEY = "AWSTemplateFormatVersion"
HEAT_CFN_KEY = "HeatTemplateFormatVersion"


@dataclass(frozen=True, eq=False)
class Dialect:
    """The maps of keys lead from HOT's name for a thing to this format's."""

    key: str
    date: str
    sections: Mapping[str, str]
    resource_keys: Mapping[str, str]
    output_keys: Mapping[str, str]
    alias: str | None = None
    functions: Mapping[str, Function] = field(default_factory=dict)
    condition_functions: Mapping[str, Function] = field(default_factory=dict)
    # Names that are refused, where any other unknown name is plain data.
    removed_functions: frozenset[str] = frozenset()
    deletion_policies: tuple[str, ...] = ("Delete", "Retain", "Snapshot", "Protect")
    parameter_keys: tuple[str, ...] = ()
    constraint_keys: tuple[str, ...] = ()

    @property
    def is_hot(self) -> bool:
        return self.key == HOT_KEY

    @property
    def name(self) -> str:
        return f"{self.key}.{self.date}"


def _by_name(*functions: Function) -> dict[str, Function]:
    return {function.name: function for function in functions}


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _camel(*names: str) -> dict[str, str]:
    return {name: name.title().replace("_", "") for name in names}


def _after(
    earlier: Dialect, date: str, alias: str | None, *added: Function, removed: tuple[str, ...] = (), **changes: Json
) -> Dialect:
    functions = {name: f for name, f in earlier.functions.items() if name not in removed} | _by_name(*added)
    gone = earlier.removed_functions.union(removed)
    return replace(earlier, date=date, alias=alias, functions=functions, removed_functions=gone, **changes)


_RESOURCE_KEYS = (
    "type",
    "properties",
    "metadata",
    "depends_on",
    "deletion_policy",
    "update_policy",
    "description",
    "renamed_from",
)
_SHARED_WITH_CFN = _by_name(
    references.FN_GET_AZS,
    references.REF,
    structures.FN_SELECT,
    strings.FN_JOIN,
    strings.FN_SPLIT,
    strings.FN_REPLACE,
    strings.FN_BASE64,
    structures.FN_MEMBER_LIST_TO_MAP,
    references.FN_RESOURCE_FACADE,
)

_HEAT_CFN = Dialect(
    HEAT_CFN_KEY,
    "2012-12-12",
    sections=_camel("description", "mappings", "parameters", "resources", "outputs"),
    resource_keys=_camel(*_RESOURCE_KEYS),
    output_keys=_camel("description", "value"),
    functions=_SHARED_WITH_CFN | _by_name(references.FN_FIND_IN_MAP, references.FN_GET_ATT),
)
_AWS = _after(
    _HEAT_CFN,
    "2010-09-09",
    None,
    logic.FN_IF,
    key=AWS_KEY,
    sections=_camel(*_HEAT_CFN.sections, "conditions"),
    resource_keys=_camel(*_RESOURCE_KEYS, "condition"),
    output_keys=_camel("description", "value", "condition"),
    condition_functions=_by_name(
        logic.FN_EQUALS, logic.FN_NOT, logic.FN_AND, logic.FN_OR, references.REF_TO_PARAMETER, references.FN_FIND_IN_MAP
    ),
)
_ICEHOUSE = Dialect(
    HOT_KEY,
    "2013-05-23",
    sections=_same("description", "parameter_groups", "parameters", "resources", "outputs"),
    resource_keys=_same(*_RESOURCE_KEYS),
    output_keys=_same("description", "value"),
    functions=_SHARED_WITH_CFN
    | _by_name(
        references.GET_PARAM,
        references.GET_RESOURCE,
        references.GET_WHOLE_ATTR,
        references.GET_FILE,
        references.RESOURCE_FACADE,
        strings.LIST_JOIN,
        strings.STR_REPLACE,
    ),
    parameter_keys=("type", "description", "default", "constraints", "hidden", "label", "immutable", "schema"),
    constraint_keys=("range", "length", "allowed_values", "allowed_pattern", "custom_constraint"),
)
_JUNO = _after(
    _ICEHOUSE,
    "2014-10-16",
    None,
    references.GET_ATTR,
    removed=tuple(name for name in _SHARED_WITH_CFN if name != "Fn::Select"),
)
_KILO = _after(_JUNO, "2015-04-30", None, structures.REPEAT, strings.DIGEST)
_LIBERTY = _after(
    _KILO,
    "2015-10-15",
    None,
    references.GET_ANY_ATTR,
    strings.LIST_JOIN_MANY,
    strings.STR_REPLACE_JSON,
    strings.STR_SPLIT,
    removed=("Fn::Select",),
)
_MITAKA = _after(_LIBERTY, "2016-04-08", None, structures.MAP_MERGE)
_NEWTON = _after(
    _MITAKA,
    "2016-10-14",
    "newton",
    query.YAQL,
    structures.MAP_REPLACE,
    structures.REPEAT_MAPS,
    logic.IF,
    sections=_same(*_MITAKA.sections, "conditions"),
    resource_keys=_same(*_RESOURCE_KEYS, "external_id", "condition"),
    output_keys=_same("description", "value", "condition"),
    condition_functions=_by_name(references.GET_PARAM, logic.EQUALS, logic.NOT, logic.AND, logic.OR),
    deletion_policies=("Delete", "Retain", "Snapshot", "Protect", "delete", "retain", "snapshot", "protect"),
)
_OCATA = _after(
    _NEWTON,
    "2017-02-24",
    "ocata",
    structures.FILTER,
    strings.STR_REPLACE_STRICT,
    constraint_keys=(*_NEWTON.constraint_keys, "modulo"),
)
_PIKE = _after(
    _OCATA,
    "2017-09-01",
    "pike",
    strings.MAKE_URL,
    structures.LIST_CONCAT,
    strings.STR_REPLACE_VSTRICT,
    structures.LIST_CONCAT_UNIQUE,
    structures.CONTAINS,
    structures.REPEAT_ZIPPED,
    condition_functions={**_OCATA.condition_functions, **_by_name(query.YAQL, structures.CONTAINS)},
)
_QUEENS = _after(_PIKE, "2018-03-02", "queens", parameter_keys=(*_PIKE.parameter_keys, "tags"))
_ROCKY = _after(_QUEENS, "2018-08-31", "rocky")
_WALLABY = _after(_ROCKY, "2021-04-16", "wallaby", logic.IF_OR_OMIT)

DIALECTS = (
    *(_AWS, _HEAT_CFN),
    *(_ICEHOUSE, _JUNO, _KILO, _LIBERTY, _MITAKA, _NEWTON, _OCATA, _PIKE, _QUEENS, _ROCKY, _WALLABY),
)
_BY_NAME = {f"{d.key}.{version}": d for d in DIALECTS for version in (d.date, d.alias) if version}


def dialect_of(document: ParsedDocument) -> Dialect:
    keys = [key for key in (HOT_KEY, AWS_KEY, HEAT_CFN_KEY) if key in document.data]
    if len(keys) == 1 and (dialect := _BY_NAME.get(f"{keys[0]}.{document.data[keys[0]]}")):
        return dialect
    hint: str | None
    heat_type = "InvalidTemplateVersion" if keys else "HTTPBadRequest"
    if not keys:
        message = "Template format version not found."
        near = next((key for key in document.data if suggest(key, [HOT_KEY]) and "version" in key.lower()), None)
        hint = f"did you mean {HOT_KEY!r} for {near!r}?" if near else f"start with '{HOT_KEY}: {_WALLABY.date}'"
    elif len(keys) > 1:
        message, hint = f"The template version is invalid: Ambiguous versions ({', '.join(keys)})", "keep one of them"
    else:
        given = document.data[keys[0]]
        known = [name.partition(".")[2] for name, dialect in _BY_NAME.items() if dialect.key == keys[0]]
        message = f'The template version is invalid: "{keys[0]}: {given}". It should be one of: {", ".join(known)}'
        hint = suggest(given, known)
    path = tuple(keys[:1])
    raise TemplateError(document.problem("version", message, path, hint=hint, heat_type=heat_type))


def template_versions() -> list[dict[str, Json]]:
    return [
        {"version": d.name, "type": "hot" if d.is_hot else "cfn", "aliases": [f"{d.key}.{d.alias}"] if d.alias else []}
        for d in DIALECTS
    ]


def functions_of(version: str, with_conditions: bool = False) -> list[dict[str, Json]] | None:
    """`version` is spelled as in `template_versions`, like heat_template_version.2016-10-14."""
    if (dialect := _BY_NAME.get(version)) is None:
        return None
    functions = {**dialect.functions, **(dialect.condition_functions if with_conditions else {})}
    return [{"functions": name, "description": function.summary} for name, function in functions.items()]


NEWEST_FUNCTIONS = {name: one for d in DIALECTS for name, one in {**d.condition_functions, **d.functions}.items()}
