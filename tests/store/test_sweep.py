"""What housekeeping costs PostgreSQL, which keeps the plan that it made while the queue was nearly empty."""

from contextlib import closing
from random import Random

import pytest
from sqlalchemy import text

from app.state.payloads import Propagate, Task
from app.store.db.connection import Database
from app.store.queries import steps
from app.store.schema.rows import StepRow

STEP = StepRow(Propagate(), Task.REFRESH, "label", "root", "stack")
ROWS_READ = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'steps'"


def rows_read(database, query):
    with database.transaction() as session:
        before = session.run(text(ROWS_READ))[0][0]
        answer = query(session)
        return answer, session.run(text(ROWS_READ))[0][0] - before


def sweep(session):
    return steps.sweep(session, 0, Random(0))


@pytest.fixture(params=["one row", "no rows in many pages"])
def database(request, postgresql):
    with closing(Database(postgresql.create_database())) as made:
        made.upgrade()
        made.writer.run(text("ALTER TABLE steps SET (autovacuum_enabled = false)"))
        steps.add(made.writer, [STEP] * (1 if request.param == "one row" else 2000), made.reader.now(), delay=3600)
        if request.param != "one row":
            made.writer.run(text("DELETE FROM steps"))
        made.writer.run(text("ANALYZE steps"))
        for _ in range(20):
            sweep(made.writer)
            steps.renew(made.writer, [1], "worker", 15)
        yield made


def test_a_sweep_reads_only_the_steps_that_it_publishes(database):
    steps.add(database.writer, [STEP] * 1500, database.reader.now(), delay=3600)
    assert rows_read(database, sweep) == ([], 0)

    steps.add(database.writer, [STEP] * 1500, database.reader.now() - 60)
    published, read = rows_read(database, sweep)
    assert len(published) == 500
    assert read <= 3 * 1500


def test_a_renewal_reads_only_the_steps_that_it_renews(database):
    [*_, due] = steps.add(database.writer, [STEP] * 1500, database.reader.now())
    steps.claim(database.writer, due.id, due.task, "worker", 15, ticket=7)
    renewed, read = rows_read(database, lambda session: steps.renew(session, [due.id], "worker", 15))
    assert renewed == [7]
    assert read <= 4
