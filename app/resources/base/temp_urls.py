"""What the `TEMP_URL` transports need from Swift. A resource's containers and objects are noted in its own data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from app.contract import UNKNOWN, Context, Json, Resource, ResourceType

SWIFT = "object-store"


@dataclass(frozen=True)
class Heard:
    bodies: Mapping[str, Json]  # by the time at which each was sent, oldest first
    is_all: bool = True  # otherwise there are more than one step reads


class TempUrls(Protocol):
    """Each method is safe to repeat. Those that change something may raise `Retry` to have `ctx.data` stored first."""

    def signal_url(self, ctx: Context, name: str, *, keeps_all: bool) -> str:
        """A URL that takes a PUT of one object. Without `keeps_all`, each signal overwrites the last."""

    def signals(self, ctx: Context, owner: Resource, name: str, known: Collection[str], largest: int) -> Heard:
        """What was sent to `owner`'s object, except at the times in `known`. A signal may have `largest` bytes."""

    def offer(self, ctx: Context, container: str | None, name: str | None, content: Json) -> str:
        """Write an object, whoever had it before, and give a URL that takes a GET of it."""

    def push(self, ctx: Context, content: Json) -> None:
        """Overwrite each object that it has offered, unless another resource has offered that since."""

    def is_used_by(self, resource: Resource) -> bool: ...

    def remove(self, ctx: Context) -> None:
        """Delete all that was made for it."""


class UsesTempUrls(ResourceType):
    def __init__(self, temp_urls: TempUrls) -> None:
        self.temp_urls = temp_urls


def swift_if(chosen: Json, transport: str) -> Json:
    """An answer to `extra_service`."""
    return UNKNOWN if chosen is UNKNOWN else SWIFT if chosen == transport else None
