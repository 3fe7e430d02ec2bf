"""Who is asking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caller:
    project: str
    user: str
    admin: bool = False
