"""A test kit: the real engine and store on a virtual clock, with no server, broker or thread.

Hours pass at once, and a test can shuffle, drop and double the queue's messages, or kill the worker.
"""

import heapq
import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from pathlib import Path
from random import Random
from typing import Any, Self

from app.contract import Action, Json, Resource, ResourceType
from app.engine.dispatcher import Engine
from app.engine.features import signals
from app.engine.model.settings import EngineSettings
from app.engine.model.stack_ref import StackReference
from app.engine.read.evaluation import outputs_of
from app.engine.read.stored import Reader
from app.engine.runtime.publisher import Message
from app.engine.runtime.runtime import Runtime
from app.resources import builtin_catalog
from app.service.caller import Caller
from app.service.local_region import OnlyLocalRegion
from app.service.requests.compose import GlobalEnvironment, StackRequest
from app.service.stacks import transfer
from app.service.stacks.commands import StackCommands
from app.store.db.connection import Database
from app.store.keyring import Keyring
from app.store.queries import listings, resources, stacks, steps
from app.store.schema.rows import EventRow, ResourceRow, StackRow
from app.template.diagnostics import TemplateError

__all__ = ["Stack", "TemplateError", "WorkerDied", "World", "as_files", "hot", "resource"]

ADMIN = Caller("demo", "tester", admin=True)
SECRET_KEY = "k" * 32
SWEEP_SECONDS = 0.5
_MOST_TASKS = 1_000_000


class WorkerDied(BaseException):
    """Raise it from a fake provider: the step stores nothing, and a new worker takes over when its lease ends."""


def hot(resources: Json = None, outputs: Json = None, parameters: Json = None) -> dict[str, Json]:
    """A template. `outputs` maps each name straight to its value."""
    return {
        "heat_template_version": "2021-04-16",
        "parameters": parameters or {},
        "resources": resources or {},
        "outputs": {key: {"value": value} for key, value in (outputs or {}).items()},
    }


def resource(type_name: str, depends_on: Iterable[str] = (), **properties: Json) -> dict[str, Json]:
    return {"type": type_name, "properties": properties, "depends_on": list(depends_on)}


def as_files(**templates: Json) -> dict[str, str]:
    """`as_files(member=...)` is the request's files, with that template as member.yaml."""
    return {f"{name}.yaml": json.dumps(template) for name, template in templates.items()}


class World:
    """Keeps its database in `folder`, and knows the built-in types and `types`. Use it in a `with`, or `close` it."""

    def __init__(
        self,
        folder: Path | str,
        types: Iterable[ResourceType] = (),
        seed: int = 0,
        operator: GlobalEnvironment | None = None,
        **settings: Any,
    ) -> None:
        self.now = 1_800_000_000.0
        self.random = Random(seed)
        self.database = Database(f"sqlite:///{folder}/stoker.db", clock=lambda: self.now)
        self.database.upgrade()
        self.keyring = Keyring.unlock(self.database, SECRET_KEY)
        self.settings = EngineSettings(**settings)
        self.queue: list[tuple[float, float, Message]] = []
        self.ran: list[Message] = []
        self.drop_rate = self.double_rate = 0.0
        self.shuffled = False
        self.after_each_task: list[Callable[[], object]] = []
        self.types: list[ResourceType] = []
        self._order = itertools.count()
        self.restart(types, operator)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def restart(self, types: Iterable[ResourceType] | None = None, operator: GlobalEnvironment | None = None) -> None:
        """A new process: the queue and every cache are gone, and only the database is left."""
        self.types = self.types if types is None else list(types)
        self.queue.clear()
        catalog = builtin_catalog(self.types, fetch_allow=self.settings.fetch_allow)
        self.runtime = Runtime(
            self.database, self.keyring, catalog, self, self.settings, self.random, clock=lambda: self.now
        )
        self.engine = Engine(self.runtime)
        self.stack_commands = StackCommands(self.runtime, operator)
        self.runtime.regions = OnlyLocalRegion(self.stack_commands)

    def close(self) -> None:
        self.database.close()

    def publish(self, messages: Sequence[Message]) -> None:
        for message in messages:
            if self.random.random() < self.drop_rate:
                continue
            for _ in range(2 if self.random.random() < self.double_rate else 1):
                order = self.random.random() if self.shuffled else next(self._order)
                heapq.heappush(self.queue, (self.now + message.countdown, order, message))

    def step(self, until: float = inf) -> bool:
        """Run the next task or sweep that falls before `until`. False if there is none."""
        message_at = self.queue[0][0] if self.queue else inf
        if message_at > self.now:
            publish_at = steps.earliest_publish(self.database.reader)
            sweep_at = inf if publish_at is None else max(publish_at + SWEEP_SECONDS / 2, self.now)
            if min(sweep_at, message_at) >= until:
                return False
            self.now = min(sweep_at, message_at + 1e-6)
            if sweep_at < message_at:
                self.engine.sweep(busy=False)
                return True
        message = heapq.heappop(self.queue)[2]
        self.ran.append(message)
        try:
            self.engine.run(message.task, message.step_id)
        except WorkerDied:
            self.engine = Engine(self.runtime)
        for check in self.after_each_task:
            check()
        return True

    def run_for(self, seconds: float) -> None:
        end = self.now + seconds
        while self.step(end + 1e-6):
            pass
        self.now = max(self.now, end)

    def run_until(self, condition: Callable[[], object], within: float = 24 * 3600) -> None:
        end = self.now + within
        for _ in range(_MOST_TASKS):
            if condition():
                return
            if not self.step(end):
                raise AssertionError(f"nothing is left to run, or {within} s have passed")
        raise AssertionError("the engine keeps running tasks and gets nowhere")

    def run_until_idle(self) -> None:
        self.run_until(lambda: steps.is_empty(self.database.reader))

    def stack(self, stack_id: str) -> "Stack":
        return Stack(self, stack_id)

    def start(self, template: Json, name: str | None = None, caller: Caller = ADMIN, **request: Any) -> "Stack":
        """Ask for a stack, and run nothing yet. A template that is not valid raises TemplateError."""
        name = name or f"s{next(self._order)}"
        return self.stack(self.stack_commands.create(caller, name, StackRequest(template, **request)).id)

    def create(self, template: Json, **request: Any) -> "Stack":
        return self.start(template, **request).settle("CREATE_COMPLETE")


class Stack:
    """`update`, `delete`, `act` and `cancel` only ask. `settle` then runs the engine."""

    def __init__(self, world: World, stack_id: str) -> None:
        self.world, self.id = world, stack_id

    @property
    def row(self) -> StackRow:
        if (row := stacks.get(self.world.database.reader, self.id)) is None:
            raise LookupError(f"stack {self.id} is not in the database")
        return row

    @property
    def status(self) -> str:
        row = self.row
        return f"{row.action}_{row.status}"

    @property
    def reason(self) -> str:
        return self.row.reason

    def settle(self, expected: str | None = None) -> Self:
        """Run until the operation ends, and fail unless it ends in `expected`."""
        self.world.run_until(lambda: self.row.status != "IN_PROGRESS")
        if expected not in (None, self.status):
            raise AssertionError(f"{self.status}: {self.reason}")
        return self

    def update(self, template: Json = None, patch: bool = False, **request: Any) -> Self:
        self.world.stack_commands.update(ADMIN, self.row, StackRequest(template, **request), patch=patch)
        return self

    def delete(self, retain: Sequence[str] = ()) -> Self:
        self.world.stack_commands.delete(self.row, retain)
        return self

    def abandon(self) -> Json:
        """The export, for `world.start(None, adopt_stack_data=...)`."""
        return transfer.export(self.world.stack_commands, ADMIN, self.row, abandon=True)

    def act(self, action: Action | str) -> Self:
        """SUSPEND, RESUME or CHECK."""
        self.world.stack_commands.act(self.row, Action(action))
        return self

    def cancel(self, rollback: bool) -> Self:
        self.world.stack_commands.cancel(self.row, rollback=rollback)
        return self

    @property
    def rows(self) -> list[ResourceRow]:
        return resources.of_stack(self.world.database.reader, self.id)

    def __getitem__(self, name: str) -> ResourceRow:
        return resources.shown(self.rows)[name]

    def statuses(self) -> Mapping[str, str]:
        return {name: f"{row.action}_{row.status}" for name, row in resources.shown(self.rows).items()}

    def child(self, name: str) -> "Stack":
        return self.world.stack(self[name].child_stack_id or "")

    def resource(self, name: str) -> Resource:
        return Reader(self.world.runtime).resource(self[name])

    def companions(self, name: str) -> Mapping[str, Resource]:
        """What a `WithCompanions` resource has adopted."""
        return self.resource(name).child.resources()

    def signal(self, name: str, body: Json = None) -> None:
        signals.deliver(self.world.runtime, self[name], body)

    def output(self, key: str) -> Json:
        reader, stack_ref = Reader(self.world.runtime), StackReference.of(self.row)
        [output] = outputs_of(reader, stack_ref, reader.compiled(self.row.definition_id, stack_ref), key)
        if output.error is not None:
            raise AssertionError(output.error)
        return output.value

    def events(self, nested: bool = False) -> Sequence[EventRow]:
        """Oldest first."""
        levels, page = self.world.settings.max_depth if nested else 0, listings.Page(descending=False)
        return [event for event, _ in listings.event_page(self.world.database.reader, self.row, levels, {}, page, None)]

    def history(self) -> list[tuple[str, str]]:
        return [(event.name, f"{event.action}_{event.status}") for event in self.events()]
