"""Running a statement that SQLAlchemy has compiled once, straight on the driver's cursor.

A step runs the same few statements over and over, and SQLAlchemy's work around each costs more than the statement.
"""

from collections import namedtuple
from collections.abc import Callable, Hashable, Mapping, Sequence
from operator import itemgetter
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Boolean, Connection, Dialect, Executable, LargeBinary

Parameters = dict[str, Any] | Sequence[dict[str, Any]] | None
Convert = Callable[[Any], Any]
_LONGEST_LIST = 8  # a statement is compiled for each length of an IN list, so long ones go the usual way
_NATIVE = (Boolean, LargeBinary)  # both drivers take these values as they are


class Prepared:
    """One statement, for one set of parameter names and list lengths."""

    def __init__(self, statement: Any, dialect: Dialect, sample: Mapping[str, Any]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(sample))
        expanded = compiled.construct_expanded_state(dict(sample))
        self.sql: str = expanded.statement
        self._dialect = dialect
        self._types = [column.type for column in getattr(statement, "exported_columns", ())]
        self._results: list[tuple[int, Convert]] = []
        self._row: Any = None
        self._lists = [(name, keys) for name, keys in expanded.parameter_expansion.items() if name in sample]
        list_of = {key: name for name, keys in expanded.parameter_expansion.items() for key in keys}
        self._constants = {
            key: value for key, value in expanded.parameters.items() if list_of.get(key, key) not in sample
        }
        types = {key: compiled.binds[list_of.get(key, key)].type for key in expanded.parameters}
        self._conversions = [
            (key, convert)
            for key, kind in types.items()
            if not isinstance(kind, _NATIVE) and (convert := kind.dialect_impl(dialect).bind_processor(dialect))
        ]
        self._arrange = _in_order(expanded.positiontup) if dialect.positional else dict

    def bind(self, given: dict[str, Any]) -> Any:
        values = self._constants | given
        for name, keys in self._lists:
            values.update(zip(keys, given[name], strict=True))
        for key, convert in self._conversions:
            values[key] = convert(values[key])
        return self._arrange(values)

    def rows(self, cursor: Any) -> Sequence[Any]:
        if not self._types:
            return ()
        fetched = cursor.fetchall()
        if self._row is None:
            self._learn(cursor.description)
        rows = []
        for row in map(list, fetched):
            for index, convert in self._results:
                if row[index] is not None:
                    row[index] = convert(row[index])
            rows.append(tuple.__new__(self._row, row))
        return rows

    def _learn(self, description: Sequence[Any]) -> None:
        dialect, columns = self._dialect, zip(self._types, description, strict=True)
        found = (kind.dialect_impl(dialect).result_processor(dialect, column[1]) for kind, column in columns)
        self._results = [(index, convert) for index, convert in enumerate(found) if convert]
        self._row = namedtuple("Row", [column[0] for column in description], rename=True)  # type: ignore[misc]


def _in_order(keys: Sequence[str]) -> Convert:
    """`itemgetter` gives a tuple only for two keys or more."""
    return itemgetter(*keys) if len(keys) > 1 else lambda values: [values[key] for key in keys]


class StatementCache:
    """A statement is prepared when the same object is run a second time, so one built for a single call never is."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._known: WeakKeyDictionary[Any, tuple[list[str], dict[Hashable, Prepared]] | None] = WeakKeyDictionary()

    def run(self, connection: Connection, statement: Executable, parameters: Parameters) -> Sequence[Any]:
        batch = (parameters,) if isinstance(parameters, dict) else parameters or ({},)
        returns_many = len(batch) > 1 and len(getattr(statement, "exported_columns", ()))
        if returns_many or (prepared := self._find(statement, batch[0])) is None:
            result = connection.execute(statement, parameters)
            return result.all() if result.returns_rows else ()
        cursor = _cursor_of(connection)
        if len(batch) > 1:
            cursor.executemany(prepared.sql, list(map(prepared.bind, batch)))
            return ()
        cursor.execute(prepared.sql, prepared.bind(batch[0]))
        return prepared.rows(cursor)

    def command(self, connection: Connection, sql: str) -> None:
        _cursor_of(connection).execute(sql)

    def _find(self, statement: Any, given: Mapping[str, Any]) -> Prepared | None:
        if (known := self._known.get(statement)) is None:
            if statement not in self._known:
                self._known[statement] = None
                return None
            binds = statement.compile(dialect=self._dialect, column_keys=list(given)).binds
            known = self._known[statement] = ([name for name in given if name in binds and binds[name].expanding], {})
        lists, variants = known
        key: tuple[Hashable, ...] = tuple(given)
        for name in lists:
            if not 0 < len(given[name]) <= _LONGEST_LIST:
                return None
            key += (len(given[name]),)
        if (prepared := variants.get(key)) is None:
            prepared = variants[key] = Prepared(statement, self._dialect, given)
        return prepared


def _cursor_of(connection: Connection) -> Any:
    """One for the life of the driver's connection: psycopg's remembers how to convert each type."""
    pooled = connection.connection
    if (cursor := pooled.info.get("cursor")) is None:
        cursor = pooled.info["cursor"] = pooled.cursor()
    return cursor
