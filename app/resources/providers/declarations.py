"""A provider's schemas as Stoker's properties and attributes."""

from collections.abc import Iterator, Mapping

from app.contract import Attribute, Json, Kind, OnChange, Problem, Property
from app.resources.providers.proposal import configuration, nested_values
from app.resources.providers.schema import Field, Nesting, Type
from app.resources.providers.values import WrongType

_KINDS = {
    "string": Kind.STRING,
    "number": Kind.NUMBER,
    "bool": Kind.BOOLEAN,
    "dynamic": Kind.ANY,
    "map": Kind.MAP,
    "object": Kind.MAP,
}


def properties_of(root: Field, *, chooses_its_id: bool) -> dict[str, Property]:
    """Older providers call every resource's `id` optional, and refuse one that is given. A data source may take one."""
    found = _keys(root)
    if chooses_its_id and "id" in found and (root.fields or {})["id"].computed:
        del found["id"]
    return found


def _keys(field: Field) -> dict[str, Property]:
    return {name: _property(inner) for name, inner in (field.fields or {}).items() if inner.settable}


def _property(field: Field) -> Property:
    keys, items = _shape(field.type) if field.fields is None else _nested_shape(field)
    return Property(
        _kind(field.type),
        field.description,
        required=field.required,
        on_change=OnChange.UPDATE,
        keys=keys,
        items=items,
        secret=field.sensitive,
        accepts_single_item=field.is_block,
        lower_case_booleans=True,
    )


def _nested_shape(field: Field) -> tuple[dict[str, Property] | None, Property | None]:
    if field.nesting in (Nesting.LIST, Nesting.SET):
        return None, Property(Kind.MAP, "", keys=_keys(field))
    return None if field.nesting is Nesting.MAP else _keys(field), None


def _shape(kind: Type) -> tuple[dict[str, Property] | None, Property | None]:
    match kind:
        case ["object", attributes, *_]:
            return {name: _property(Field(plain_type=inner)) for name, inner in attributes.items()}, None
        case ["list" | "set", ["object", *_] as inner]:
            return None, _property(Field(plain_type=inner))
    return None, None


def _kind(kind: Type) -> Kind:
    return _KINDS.get(kind if isinstance(kind, str) else kind[0], Kind.LIST)


def attributes_of(root: Field) -> dict[str, Attribute]:
    fields = (root.fields or {}).items()
    return {name: Attribute(one.description, _kind(one.type), secret=one.sensitive) for name, one in fields}


def sensitive_values(root: Field, values: Mapping[str, Json]) -> list[Json]:
    return [value for field, value in nested_values(root, values) if field.sensitive]


def plain_values(root: Field, values: Mapping[str, Json]) -> list[Json]:
    return [value for field, value in nested_values(root, values) if field.fields is None and not field.sensitive]


def without_credentials(root: Field, settings: Mapping[str, Json]) -> dict[str, Json]:
    fields = root.fields or {}
    return {name: value for name, value in settings.items() if not (name in fields and fields[name].sensitive)}


def problems_with(root: Field, properties: Mapping[str, Json]) -> Iterator[Problem]:
    """Those that a `Property` cannot express, such as the type of a map's values."""
    try:
        configuration(root, properties)
    except WrongType as error:
        yield Problem(str(error), error.path)
