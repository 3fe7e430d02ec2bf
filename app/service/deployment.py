"""Facts about the running deployment."""

import os
import socket
from dataclasses import dataclass

from app.engine.core import Core
from app.service.caller import Caller
from app.service.errors import Forbidden
from app.store import listings


@dataclass(frozen=True)
class Process:
    role: str
    name: str  # starts with its host's name and a colon
    seen_at: float

    @property
    def host(self) -> str:
        return self.name.partition(":")[0]


def check_health(core: Core) -> None:
    """Raises the store's Unavailable unless requests can be served."""
    listings.ping(core.database.reader)


def processes(core: Core, caller: Caller) -> list[Process]:
    """This API process and the workers that hold a step. Workers do not register, so an idle one is not seen."""
    if not caller.admin:
        raise Forbidden("You are not authorized to use service:index.")
    session = core.database.reader
    now = session.now()
    workers = (Process("worker", name, now) for name in listings.lease_holders(session))
    return [Process("api", f"{socket.gethostname()}:{os.getpid()}", now), *workers]
