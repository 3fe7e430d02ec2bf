"""Finding secret values in data, and masking them in text."""

import re
from collections.abc import Collection, Iterator

from app.template.values import Json

MASK = "******"
# A shorter secret counts only where it stands alone: "ab" must not blank out every word that contains it.
_SHORTEST_INSIDE_TEXT = 4


def leaves(value: Json, *, keys: bool = False) -> Iterator[str]:
    """The strings and numbers in a value."""
    if isinstance(value, dict | list):
        for item in value if isinstance(value, list) else [*value.values(), *(value if keys else ())]:
            yield from leaves(item, keys=keys)
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and value != "":
        yield str(value)


def found_in(value: Json, secrets: Collection[str]) -> set[str]:
    if not secrets:
        return set()
    whole = set(leaves(value, keys=True))
    text = "\0".join(whole)
    return {s for s in secrets if s in whole or (len(s) >= _SHORTEST_INSIDE_TEXT and s in text)}


def derived_from(result: Json, inputs: Collection[str]) -> set[str]:
    """What is secret in a function's result, given the secrets that it read.

    A map that merely carries a password keeps its other values readable. If the password was split or hashed, so that
    it cannot be recognised, the whole result is secret.
    """
    return found_in(result, inputs) or set(leaves(result))


def mask_text(text: str, secrets: Collection[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) < _SHORTEST_INSIDE_TEXT:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK, text)
        else:  # a message may quote the value, and so escape it
            text = text.replace(secret, MASK).replace(repr(secret)[1:-1], MASK)
    return text


def mask(value: Json, secrets: Collection[str]) -> Json:
    if isinstance(value, dict):
        return {mask_text(str(key), secrets): mask(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [mask(item, secrets) for item in value]
    if isinstance(value, str):
        return mask_text(value, secrets)
    return MASK if found_in(value, secrets) else value
