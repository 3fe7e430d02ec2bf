"""What a step costs PostgreSQL, with one thread and no broker, so that nothing waits for anything."""

import time
from collections import deque
from contextlib import closing, contextmanager

import psutil

from app.engine.dispatcher import Engine
from app.engine.runtime.runtime import Runtime
from app.resources import builtin_catalog
from app.service.requests.compose import StackRequest
from app.service.stacks.commands import StackCommands
from app.store.db.connection import Database
from app.store.keyring import Keyring
from tests.support.servers import postgresql_server
from tests.support.world import ADMIN
from tools.bench.table import row
from tools.bench.templates import diamond


class Queue(deque):
    publish = deque.extend


class Timing(Database):
    held = 0.0

    @contextmanager
    def transaction(self, **options):
        """A transaction's first statement takes the root's lock."""
        with super().transaction(**options) as session:
            started = time.perf_counter()
            yield session
        self.held += time.perf_counter() - started


def milliseconds_a_step(size):
    """For which the root's lock is held, and of the server's CPU."""
    with postgresql_server() as server, closing(Timing(server.create_database())) as database:
        database.upgrade()
        runtime = Runtime(database, Keyring.unlock(database, "k" * 32), builtin_catalog([]), queue := Queue())
        StackCommands(runtime).create(ADMIN, "measured", StackRequest(diamond(size)))
        engine, backends = Engine(runtime), psutil.Process(server.process.pid).children()

        def cpu():
            return sum(sum(one.cpu_times()[:2]) for one in backends if one.is_running())

        database.held, before, steps = 0.0, cpu(), 0
        while queue:
            if not (message := queue.popleft()).countdown:
                engine.run(message.task, message.step_id)
                steps += 1
        return database.held / steps * 1000, (cpu() - before) / steps * 1000


def database(given):
    """What a step costs PostgreSQL, over 3,000 resources."""
    held, cpu = milliseconds_a_step(3000)
    row("the root's lock is held for", f"{held:.2f} ms")
    row("the server's CPU", f"{cpu:.2f} ms")
