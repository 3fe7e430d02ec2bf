"""What a view knows about the request that it is serving."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from apiflask import APIBlueprint
from flask import current_app, g, request

from api.auth import reader_role
from api.auth.base import Authenticator, presented_token
from api.http.budgets import Budgets
from api.http.rate_limit import FailureLimit, RateLimit
from api.http.responses import Urls
from app.service.caller import Caller
from app.service.errors import ServiceError
from app.service.interface import Runtime, StackRow
from app.service.stacks import queries
from app.service.stacks.commands import StackCommands

PROJECT = "/v1/<project>"
STACK = "/stacks/<stack_name>/<stack_id>"
_LONGEST_PROJECT = 255


@dataclass(frozen=True)
class Deployment:
    stack_commands: StackCommands
    authenticator: Authenticator
    public_url: str
    rate: RateLimit
    failures: FailureLimit
    budgets: Budgets


def _deployment() -> Deployment:
    found: Deployment = current_app.extensions["stoker"]
    return found


def stack_commands() -> StackCommands:
    return _deployment().stack_commands


def runtime() -> Runtime:
    return _deployment().stack_commands.runtime


def project_routes(name: str, *, guarded: bool = True) -> APIBlueprint:
    """Routes below a project. Their views get the project and the stack from this module, and not as arguments."""
    routes = APIBlueprint(name, __name__, url_prefix=PROJECT)

    @routes.url_value_preprocessor
    def take_address(_: str | None, values: dict[str, Any] | None) -> None:
        if values is not None:
            g.project, g.stack_name, g.stack_id = (values.pop(k, None) for k in ("project", "stack_name", "stack_id"))

    if guarded:
        routes.before_request(authenticate)
    return routes


def identify() -> Caller:
    with _deployment().failures.checking_token(request.remote_addr, presented_token(request)):
        found = _deployment().authenticator.authenticate(request, g.project)
    admit(found.user, None if found.admin else found.project)  # an administrator's project is whatever the URL says
    return found


def checking_signature() -> AbstractContextManager[None]:
    return _deployment().failures.counting(request.remote_addr)


def admit(*who: object) -> None:
    _deployment().rate.admit(who)


def authenticate() -> None:
    found = identify()
    if not found.admin and found.project != g.project:
        raise ServiceError("Access was denied to this resource.", "HTTPForbidden", 403)
    if len(found.project) > _LONGEST_PROJECT:
        raise ServiceError(f"A project's name is at most {_LONGEST_PROJECT} characters long.", "HTTPBadRequest", 400)
    g.caller = found
    _deployment().budgets.charge_to(found.project)
    reader_role.refuse_change(found, request)


def caller() -> Caller:
    found: Caller = g.caller
    return found


def is_reader() -> bool:
    return caller().read_only


def addressed_stack() -> StackRow:
    return queries.get(runtime(), caller(), g.stack_name, g.stack_id)


def root_url() -> str:
    """The address that the client used. A proxy hides the public one's scheme and prefix, so those are restored."""
    public = _deployment().public_url
    hosts = request.host, request.headers.get("Host")  # the first has lost its port, if that is the scheme's own
    return (public if urlsplit(public).netloc in hosts else request.root_url).rstrip("/")


def urls() -> Urls:
    return Urls(root_url(), g.project)
