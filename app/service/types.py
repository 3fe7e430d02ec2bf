"""The resource types that a caller may use."""

from app.contract import ResourceType
from app.engine.core import Core
from app.service.caller import Caller
from app.service.errors import BadRequest, Forbidden, NotFound
from app.template.patterns import Pattern
from app.template.values import TooLarge


def list_types(core: Core, caller: Caller, pattern: str | None = None) -> list[ResourceType]:
    """`pattern` is a regular expression that the start of the name must match."""
    names = core.catalog.names(admin=caller.admin)
    if pattern is not None:
        try:
            wanted = Pattern(pattern)
            names = [name for name in names if wanted.match(name)]
        except (ValueError, TooLarge) as error:
            raise BadRequest(f"The name filter cannot be used: {error}") from None
    return [core.catalog.implementing(name) for name in names]


def get(core: Core, caller: Caller, name: str) -> ResourceType:
    catalog = core.catalog
    if why := catalog.why_unavailable(name):
        raise BadRequest(f"The type {name} cannot be used here: {why}.", "ResourceTypeUnavailable")
    if name not in catalog.names(admin=True):
        raise NotFound(f"The Resource Type ({name}) could not be found.")
    kind = catalog.implementing(name)
    if kind.admin_only and not caller.admin:
        raise Forbidden(f"You are not authorized to use {name}.")
    return kind
