"""`column IN (subquery)`, for a subquery that must run exactly once."""

from typing import Any

from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class Among(FunctionElement[bool]):
    """Takes a column and a scalar subquery.

    PostgreSQL makes a join of `IN`. If the table was small when it planned that, it runs the subquery again for every
    row, which takes minutes once the table is large, and lets a `LIMIT` choose other rows each time.
    """

    inherit_cache = True


@compiles(Among, "sqlite")
def _on_sqlite(among: Among, compiler: Any, **options: Any) -> str:
    column, subquery = (compiler.process(one, **options) for one in among.clauses)
    return f"{column} IN {subquery}"


@compiles(Among, "postgresql")
def _on_postgresql(among: Among, compiler: Any, **options: Any) -> str:
    column, subquery = (compiler.process(one, **options) for one in among.clauses)
    return f"{column} = ANY (ARRAY{subquery})"
