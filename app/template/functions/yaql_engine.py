"""Runs yaql within the limits. The library bounds collections and memory; time and integers are bounded here."""

from __future__ import annotations

import collections.abc  # noqa: F401  (yaql uses it without importing it)
import datetime
import threading
import time
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import yaql
from yaql.language import contexts, exceptions, specs, yaqltypes

from app.template import limits
from app.template.expressions import CallFailed
from app.template.values import Json, TooLarge, size_of

_deadline: ContextVar[float] = ContextVar("yaql_deadline")


class _TimedContext(contexts.Context):  # type: ignore[misc]
    """Every operator and function is looked up here, which makes it the place to watch the time."""

    def collect_functions(self, *args: Any, **kwargs: Any) -> Any:
        if time.thread_time() > _deadline.get():
            raise TooLarge(f"yaql ran for longer than the limit of {limits.MAX_YAQL_CPU_SECONDS:g} seconds")
        return super().collect_functions(*args, **kwargs)


def _check_bits(bits: float) -> None:
    if bits > limits.MAX_YAQL_INTEGER_BITS:
        raise TooLarge(f"yaql would make an integer longer than the limit of {limits.MAX_YAQL_INTEGER_BITS} bits")


def _power(a: Any, b: Any, c: Any = None) -> Any:
    if c is None and isinstance(a, int) and isinstance(b, int):
        _check_bits((abs(a).bit_length() - 1) * b)
    return pow(a, b, c)


def _shift_left(value: int, bits_number: int) -> int:
    _check_bits(value.bit_length() + bits_number)
    return value << bits_number


def _multiply(left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        _check_bits(left.bit_length() + right.bit_length())
    return left * right


def _standard_context() -> Any:
    """yaql's library, under guarded versions of what can run for hours in a single call."""
    context = yaql.create_context(context=_TimedContext(convention=yaql.language.conventions.CamelCaseConvention()))
    context = context.create_child_context()
    number = yaqltypes.Number()
    guarded: dict[str, tuple[Any, dict[str, Any]]] = {
        "pow": (_power, {"a": number, "b": number, "c": yaqltypes.Number(nullable=True)}),
        "shiftBitsLeft": (_shift_left, {"value": int, "bits_number": int}),
        "#operator_*": (_multiply, {"left": number, "right": number}),
    }
    for name, (function, parameters) in guarded.items():
        for parameter, kind in parameters.items():
            specs.parameter(parameter, kind)(function)
        context.register_function(function, name=name)
    return context


_CONTEXT = _standard_context()
_ENGINE = yaql.YaqlFactory().create(
    {
        "yaql.limitIterators": limits.MAX_YAQL_ITEMS,
        "yaql.memoryQuota": limits.MAX_YAQL_BYTES,
        "yaql.convertSetsToLists": True,
    }
)
# The engine's lexer and parser keep state while they work.
_parsing = threading.Lock()


@lru_cache(maxsize=1024)
def parse(expression: str) -> Any:
    try:
        with _parsing:
            return _ENGINE(expression)
    except (exceptions.YaqlException, ValueError, RecursionError) as error:
        position = getattr(error, "position", None)
        where = "it ends too soon" if position is None else f"it cannot be read at character {position + 1}"
        raise CallFailed(f"Bad expression for yaql: {where}", code="yaql") from None


def run(expression: str, data: Json, *, may_quote: bool) -> Json:
    statement = parse(expression)
    _deadline.set(time.thread_time() + limits.MAX_YAQL_CPU_SECONDS)
    try:
        result = statement.evaluate({"data": data}, _CONTEXT.create_child_context())
    except TooLarge:
        raise
    except exceptions.CollectionTooLargeException:
        raise TooLarge(f"A yaql collection is longer than the limit of {limits.MAX_YAQL_ITEMS:,} items") from None
    except (exceptions.MemoryQuotaExceededException, MemoryError):
        raise TooLarge(f"yaql needs more memory than the limit of {limits.MAX_YAQL_BYTES // limits.MIB} MiB") from None
    except Exception as error:  # a query can raise anything that Python can
        raise CallFailed(f"yaql failed: {_explain(error, expression if may_quote else '')}", code="yaql") from None
    size_of(result, limits.MAX_VALUE_SIZE)  # refuses a result that is too deep to convert
    return _as_json(result)


def _explain(error: Exception, expression: str) -> str:
    """yaql's own messages quote the data, which may be secret. This quotes only words of the expression."""
    if isinstance(error, KeyError):
        key = error.args[0] if error.args else None
        return f"there is no key {key!r}" if isinstance(key, str) and key in expression else "a key is missing"
    if isinstance(error, exceptions.ResolutionError):
        name = [*str(error).split('"'), ""][1].removeprefix("#operator_").removeprefix("#property#")
        what = repr(name) if name and name in expression else "a function"
        return f"{what} does not exist, or does not take values of these types"
    if isinstance(error, StopIteration):
        return "a collection is empty"
    return type(error).__name__


def _as_json(value: Any) -> Json:
    if isinstance(value, int):
        _check_bits(value.bit_length())
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {_as_json(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_as_json(item) for item in value]
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat(timespec="microseconds")
    return str(value)
