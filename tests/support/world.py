"""The real engine and store on a virtual clock, with a queue that a test can shuffle, drop from and double."""

import heapq
import itertools
import json
from random import Random

from sqlalchemy import func, select

from app.engine import signals
from app.engine.core import Core
from app.engine.engine import Engine
from app.engine.identity import Identity
from app.engine.reading import Reader
from app.engine.scope import outputs_of
from app.engine.settings import EngineSettings
from app.resources import builtin_catalog
from app.service.caller import Caller
from app.service.lifecycle import Lifecycle
from app.service.requests import StackRequest
from app.store import resources, stacks, tables
from app.store.database import Database
from app.store.vault import Vault

ADMIN = Caller("demo", "tester", admin=True)
SWEEP_SECONDS = 0.5


def hot(resources=None, outputs=None, parameters=None):
    return {
        "heat_template_version": "2021-04-16",
        "parameters": parameters or {},
        "resources": resources or {},
        "outputs": {key: {"value": value} for key, value in (outputs or {}).items()},
    }


def resource(type_name, depends_on=(), **properties):
    return {"type": type_name, "properties": properties, "depends_on": list(depends_on)}


def as_files(**templates):
    """`as_files(member=...)` is the request's files, with that template as member.yaml."""
    return {f"{name}.yaml": json.dumps(template) for name, template in templates.items()}


class World:
    def __init__(self, folder, types=(), seed=0, operator=None, **settings):
        self.now = 1_800_000_000.0
        self.random = Random(seed)
        self.database = Database(f"sqlite:///{folder}/stoker.db", clock=lambda: self.now)
        self.database.upgrade()
        self.vault = Vault.unlock(self.database, "k" * 32)
        self.settings = EngineSettings(**settings)
        self.queue, self.ran = [], []
        self.drop_rate = self.double_rate = 0.0
        self.shuffled = False
        self.after_each_task = []
        self._order = itertools.count()
        self.restart(types, operator)

    def restart(self, types=None, operator=None):
        """A new process: the queue and every cache are gone, and only the database is left."""
        self.types = self.types if types is None else list(types)
        self.queue.clear()
        self.core = Core(self.database, self.vault, builtin_catalog(self.types), self, self.settings, self.random)
        self.engine = Engine(self.core)
        self.lifecycle = Lifecycle(self.core, operator)

    def close(self):
        self.database.close()

    def ring(self, rings):
        for ring in rings:
            if self.random.random() < self.drop_rate:
                continue
            for _ in range(2 if self.random.random() < self.double_rate else 1):
                order = self.random.random() if self.shuffled else next(self._order)
                heapq.heappush(self.queue, (self.now + ring.countdown, order, ring))

    def step(self, until=float("inf")):
        """Run the next task or sweep that falls before `until`. False if there is none."""
        message_at = self.queue[0][0] if self.queue else float("inf")
        if message_at > self.now:
            ring_at = self.database.reader.run(select(func.min(tables.steps.c.ring_at)))[0][0]
            sweep_at = float("inf") if ring_at is None else max(ring_at + SWEEP_SECONDS / 2, self.now)
            if min(sweep_at, message_at) >= until:
                return False
            self.now = min(sweep_at, message_at + 1e-6)
            if sweep_at < message_at:
                self.engine.sweep(busy=False)
                return True
        ring = heapq.heappop(self.queue)[2]
        self.ran.append(ring)
        self.engine.run(ring.kind, ring.step_id)
        for check in self.after_each_task:
            check()
        return True

    def run_for(self, seconds):
        end = self.now + seconds
        while self.step(end + 1e-6):
            pass
        self.now = max(self.now, end)

    def run_until(self, condition, within=24 * 3600):
        end = self.now + within
        for _ in range(1_000_000):
            if condition():
                return
            assert self.step(end), f"nothing is left to run, or {within} s have passed"
        raise AssertionError("the engine keeps running tasks and gets nowhere")

    def run_until_idle(self):
        self.run_until(lambda: not self.count(tables.steps))

    def count(self, table):
        return self.database.reader.run(select(func.count()).select_from(table))[0][0]

    def start(self, template, name=None, caller=ADMIN, **request):
        """Ask for a stack, and run nothing yet."""
        name = name or f"s{next(self._order)}"
        return Stack(self, self.lifecycle.create(caller, name, StackRequest(template, **request)).id)

    def create(self, template, **request):
        return self.start(template, **request).settle("CREATE_COMPLETE")


class Stack:
    def __init__(self, world, stack_id):
        self.world, self.id = world, stack_id

    @property
    def row(self):
        return stacks.get(self.world.database.reader, self.id)

    @property
    def status(self):
        row = self.row
        return f"{row.action}_{row.status}"

    def settle(self, expected=None):
        self.world.run_until(lambda: self.row.status != "IN_PROGRESS")
        assert expected in (None, self.status), f"{self.status}: {self.row.reason}"
        return self

    def update(self, template=None, patch=False, **request):
        self.world.lifecycle.update(ADMIN, self.row, StackRequest(template, **request), patch=patch)
        return self

    def delete(self):
        self.world.lifecycle.delete(self.row)
        return self

    def act(self, action):
        self.world.lifecycle.act(self.row, action)
        return self

    def cancel(self, rollback):
        self.world.lifecycle.cancel(self.row, rollback=rollback)
        return self

    @property
    def rows(self):
        return resources.of_stack(self.world.database.reader, self.id)

    def __getitem__(self, name):
        return resources.shown(self.rows)[name]

    def statuses(self):
        return {name: f"{row.action}_{row.status}" for name, row in resources.shown(self.rows).items()}

    def child(self, name):
        return Stack(self.world, self[name].child_stack_id)

    def resource(self, name):
        return Reader(self.world.core).resource(self[name])

    def signal(self, name, body=None):
        signals.deliver(self.world.core, self[name], body)

    def output(self, key):
        reader, identity = Reader(self.world.core), Identity.of(self.row)
        [output] = outputs_of(reader, identity, reader.blueprint(self.row.definition_id, identity), key)
        assert output.error is None, output.error
        return output.value

    def events(self, nested=False):
        table = tables.events
        mine = table.c.root_id == self.id if nested else table.c.stack_id == self.id
        return self.world.database.reader.run(select(table).where(mine).order_by(table.c.number))

    def history(self):
        return [(event.name, f"{event.action}_{event.status}") for event in self.events()]
