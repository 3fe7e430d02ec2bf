"""An engine that runs only the stacks that its command acts on.

Others in the same database may need plug-ins, credentials or a host that this process lacks, and would fail here.
"""

from collections.abc import Sequence

from app.engine.dispatcher import Engine
from app.engine.runtime.publisher import Message, Publisher
from app.engine.runtime.runtime import Runtime
from app.service.inspect import unattended


class Trees:
    """The trees that this process runs. As a publisher, it adds each one for which a request makes a step due."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._root_ids: set[str] = set()

    def publish(self, messages: Sequence[Message]) -> None:
        self._root_ids.update([message.root_id for message in messages])
        self._publisher.publish(messages)

    def add(self, *root_ids: str) -> None:
        self._root_ids.update(root_ids)

    def root_ids(self) -> list[str]:
        return sorted(self._root_ids.copy())


class EmbeddedEngine(Engine):
    def __init__(self, runtime: Runtime, trees: Trees) -> None:
        super().__init__(runtime)
        self._trees = trees

    def sweep(self, busy: bool) -> None:
        if root_ids := self._trees.root_ids():
            self._trees.add(*unattended.remote_stacks_here(self.runtime, root_ids))
            self.sweep_trees(busy, root_ids)
