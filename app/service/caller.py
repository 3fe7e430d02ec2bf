"""Who is asking."""

from dataclasses import dataclass, field

from app.template.values import Json


@dataclass(frozen=True)
class Caller:
    project: str
    user: str
    admin: bool = False
    login: Json = field(default=None, repr=False, compare=False)  # for the cloud: see app.contract.cloud
    read_only: bool = False
