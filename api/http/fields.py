"""Fields that read values as Heat's clients send them, and refuse others in Heat's words."""

from typing import Any

from flask import Request
from marshmallow import Schema, ValidationError, fields

# Fits every integer column and LIMIT of both databases.
LARGEST_COUNT = 2**31 - 1
MOST_FILTER_VALUES = 200


def read_query(request: Request, schema: Schema) -> dict[str, Any]:
    """Only what was given. Clients poll, and looking up every field that is absent was a sixth of a poll."""
    declared = schema.fields
    return {
        key: given if isinstance(declared.get(key), fields.List) else given[0] for key, given in request.args.lists()
    }


class Flag(fields.Boolean):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> bool:
        if (word := str(value).lower()) not in ("true", "false"):
            raise ValidationError(f'Unrecognized value "{value}" for "{attr}", acceptable values are: true, false.')
        return word == "true"


class Count(fields.Integer):
    """A whole number from zero. One that only bounds an answer is `clamped`, and any other too large is refused."""

    def __init__(self, *, clamped: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._clamped = clamped

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> int:
        try:
            number = int(str(int(value) if isinstance(value, float) and value.is_integer() else value))
        except ValueError:
            raise ValidationError(f"Only integer is acceptable by '{attr}'.") from None
        if number < 0:
            raise ValidationError(f"Value '{number}' is invalid for '{attr}' which only accepts non-negative integer.")
        if number > LARGEST_COUNT and not self._clamped:
            raise ValidationError(f"'{attr}' may be at most {LARGEST_COUNT}.")
        return min(number, LARGEST_COUNT)


class Values(fields.List[str]):
    """A query parameter that may be repeated and, if `split`, may also hold several values between commas."""

    def __init__(self, *, split: bool = False, **options: Any) -> None:
        super().__init__(fields.String(), **options)
        self._split = split

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> list[str | None]:
        values = [part for text in value for part in text.split(",") if part] if self._split else list(value)
        if len(values) > MOST_FILTER_VALUES:
            raise ValidationError(f"'{attr}' takes at most {MOST_FILTER_VALUES} values.")
        return values


class States(Values):
    """Actions or statuses, in any case. An empty one is no filter."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> list[str | None]:
        return [text.upper() for text in super()._deserialize(value, attr, data, **kwargs) if text]


class DocumentField(fields.Raw):
    """A template or an environment, as an object or as its text."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, dict | str):
            raise ValidationError(f"'{attr}' must be a JSON object, or YAML or JSON text.")
        return value


class Tags(fields.Raw):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> list[str]:
        tags = value.split(",") if isinstance(value, str) else value
        if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
            raise ValidationError("Invalid tags: give a list of strings, or one string with commas between them.")
        return [tag for tag in tags if tag]
