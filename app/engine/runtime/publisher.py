"""How the engine tells workers that a step is due. The database stays the truth: a message may be lost or doubled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from app.state.payloads import Task


@dataclass(frozen=True, slots=True)
class Message:
    task: Task
    step_id: int
    label: str
    countdown: float
    bulk: bool = False  # its stack has many steps waiting, and others should not queue behind them
    root_id: str = ""  # it stays in this process


class Publisher(Protocol):
    def publish(self, messages: Sequence[Message]) -> None:
        """It may raise: the sweep publishes again whatever did not arrive."""
