"""The bare loop: Stoker's Celery settings, two tasks a resource, a claim and a commit for each, and nothing else."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager

from sqlalchemy import Column, Integer, MetaData, Table, bindparam, create_engine, event, insert, update

from app.engine.runtime.publisher import Message
from app.state.payloads import Task
from app.store.db.connection import Database
from stoker.settings import Settings
from tests.support.servers import wait_until
from tools.bench.servers import api_of, server
from tools.bench.table import row
from tools.bench.templates import diamond
from workers.broker import EMBEDDED_BROKER_URL
from workers.celery_app import make_celery
from workers.local_publisher import LocalPublisher
from workers.worker import Worker

_steps = Table(
    "steps", MetaData(), Column("id", Integer, primary_key=True), Column("owned", Integer), Column("runs", Integer)
)
_THIS = _steps.c.id == bindparam("step")
_DEFAULTS = {name: Settings.model_fields[name].default for name in ("concurrency", "lease_seconds")}
_CLAIM = update(_steps).where(_THIS, _steps.c.owned == 0).values(owned=1).returning(_steps.c.runs)
_FINISH = update(_steps).where(_THIS, _steps.c.owned == 1).values(owned=0, runs=_steps.c.runs + 1)


def on_sqlalchemy(url):
    """As SQLAlchemy's documentation would have it, with the statements built once."""
    engine, lock = create_engine(url), threading.Lock()
    event.listen(
        engine, "connect", lambda db, _: db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
    )

    def write(statement, parameters):
        with lock, engine.begin() as connection:
            result = connection.execute(statement, parameters)
            return result.all() if result.returns_rows else ()

    return engine, write


def on_stokers_cursors(url):
    """Through Stoker's own pool and prepared statements: the least that its two tasks could cost."""
    database = Database(url)
    return database.engine, database.writer.run


class Loop:
    def __init__(self, write, publisher, size):
        self._write, self._publisher, self._finished = write, publisher, []
        self._size, self.done = size, threading.Event()

    def run(self, kind, step_id):
        self._write(_CLAIM, {"step": step_id})
        self._write(_FINISH, {"step": step_id})
        if kind is Task.ACTION:
            self._publisher.publish([Message(Task.CHECK, step_id, "bare", 0)])
            return
        self._finished.append(step_id)
        if len(self._finished) == self._size:
            self.done.set()

    def renew_leases(self):
        pass

    def sweep(self, busy):
        pass


@contextmanager
def _working(celery, loop, publisher):
    worker = Worker(celery, loop, send_events=False, local=publisher, **_DEFAULTS)
    worker.start()
    wait_until(lambda: celery.control.ping(limit=1, timeout=0.5))
    try:
        yield
    finally:
        worker.stop()


def seconds(store, size):
    with tempfile.TemporaryDirectory() as folder:
        engine, write = store(f"sqlite:///{folder}/bare.db")
        _steps.create(engine)
        celery = make_celery(EMBEDDED_BROKER_URL)
        loop = Loop(write, publisher := LocalPublisher(_DEFAULTS["concurrency"]), size)
        with _working(celery, loop, publisher):
            started = time.monotonic()
            write(insert(_steps), [{"id": number, "owned": 0, "runs": 0} for number in range(size)])
            publisher.publish([Message(Task.ACTION, number, "bare", 0) for number in range(size)])
            assert loop.done.wait(600)
            return time.monotonic() - started


def bare(given):
    """Stoker's time for a resource beside that of a loop which only claims and commits two tasks."""
    size, times = 3000, {"sqlalchemy": [], "cursors": [], "stoker": []}
    with server(cluster=False) as stoker:
        api = api_of(stoker)
        for _ in range(given.runs):
            for store in ("sqlalchemy", "cursors"):
                command = [sys.executable, "-m", "tools.bench.bare", store, str(size)]
                times[store].append(float(subprocess.run(command, capture_output=True, check=True).stdout))
            started = time.monotonic()
            api.create(diamond(size - 2)).wait("CREATE")
            times["stoker"].append(time.monotonic() - started)
    each = {name: statistics.median(runs) / size * 1000 for name, runs in times.items()}
    row(f"{size} resources", "ms each", "Stoker / it")
    row("Stoker, from the request to CREATE_COMPLETE", f"{each['stoker']:.2f}")
    for store, label in (("sqlalchemy", "SQLAlchemy Core"), ("cursors", "Stoker's statement cache")):
        row(f"bare loop on {label}", f"{each[store]:.2f}", f"{each['stoker'] / each[store]:.2f}x")


if __name__ == "__main__":  # a process runs one Celery worker, so each measurement has a process of its own
    print(seconds({"sqlalchemy": on_sqlalchemy, "cursors": on_stokers_cursors}[sys.argv[1]], int(sys.argv[2])))
