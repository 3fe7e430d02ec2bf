"""The Flask application."""

import json
from dataclasses import dataclass, field
from typing import Any

from apiflask import APIFlask
from apiflask.schema_adapters.marshmallow import parser
from flask import Response, request
from flask.json.provider import DefaultJSONProvider
from werkzeug.routing import BaseConverter

from api import openapi
from api.auth import reader_role
from api.auth.base import Authenticator, authenticator_for
from api.console import data, forms, pages
from api.context import Deployment
from api.extensions import deploy, groups, metrics, operations, plans
from api.heat.views import discovery, events, polling, previews, resources, signals, software, stacks, transfer, types
from api.http.bodies import MAX_BODY_BYTES, read_object
from api.http.budgets import Budgets
from api.http.errors import answer_failures
from api.http.fields import read_query
from api.http.rate_limit import FailureLimit, RateLimit
from api.http.request_log import log_requests
from app.contract.bulkhead import Bulkhead
from app.service.errors import BadRequest
from app.service.stacks.commands import StackCommands

_NO_FOLDER: Any = None  # Flask takes None, though APIFlask's annotation does not say so

parser.location_loader("json")(lambda request, _schema: read_object(request))
parser.location_loader("query")(read_query)


@dataclass(frozen=True)
class ApiConfig:
    auth: str
    token: str = field(repr=False)
    public_url: str
    max_body_bytes: int = MAX_BODY_BYTES
    requests_per_second: float = 0
    flower_url: str = ""
    bulkhead: Bulkhead = field(default_factory=lambda: Bulkhead(threads=16))


class _StackArn(BaseConverter):
    """WSGI has decoded the path, so an ARN spans several segments however the client quoted it."""

    regex = r"arn:openstack:heat::[^/]*:stacks/[^/]+/[^/]+"
    part_isolating = False


class _ResourceArn(BaseConverter):
    regex = _StackArn.regex + r"/resources/[^/]+"
    part_isolating = False


class _Json(DefaultJSONProvider):
    sort_keys = False  # a template comes back in the order that it was written
    compact = True

    def dumps(self, obj: Any, **options: Any) -> str:
        """A template or a plug-in can give NaN or an infinity. JSON has neither, so they become null."""
        try:
            return super().dumps(obj, **options, allow_nan=False)
        except ValueError:
            return super().dumps(json.loads(super().dumps(obj), parse_constant=lambda _: None), **options)


def create_app(
    stack_commands: StackCommands, config: ApiConfig, authenticator: Authenticator | None = None
) -> APIFlask:
    """`authenticator` replaces the one that `config.auth` names."""
    app = APIFlask(
        __name__, title="Stoker", version=types.VERSION, docs_path=None, json_errors=False, static_folder=_NO_FOLDER
    )
    app.json = _Json(app)
    app.config["CHALLENGE"] = "Keystone, Bearer" if config.auth == "keystone" else "Bearer"
    app.config.update(
        MAX_CONTENT_LENGTH=config.max_body_bytes, VALIDATION_ERROR_STATUS_CODE=400, FLOWER_URL=config.flower_url
    )
    # Heat's clients take any redirect but the 302 of a lookup for a fault.
    app.url_map.strict_slashes = app.url_map.merge_slashes = app.url_map.redirect_defaults = False
    app.url_map.converters.update(stack_arn=_StackArn, resource_arn=_ResourceArn)
    authenticator = authenticator or authenticator_for(
        config.auth, config.token, config.public_url, stack_commands.runtime
    )
    log_requests(app)
    app.extensions["stoker"] = Deployment(
        stack_commands,
        authenticator,
        config.public_url,
        RateLimit(config.requests_per_second),
        FailureLimit(config.requests_per_second, checks_are_costly=config.auth == "keystone"),
        Budgets(app, stack_commands.runtime, config.bulkhead),
    )
    app.before_request(_refuse_nul)
    app.after_request(_never_a_page)
    app.after_request(reader_role.without_signatures)
    answer_failures(app)
    for views in (
        discovery,
        metrics,
        stacks,
        previews,
        resources,
        events,
        signals,
        types,
        software,
        polling,
        groups,
        transfer,
        operations,
        plans,
        deploy,
        data,
        forms,
    ):
        app.register_blueprint(views.routes)
    app.register_blueprint(signals.signed_routes)
    app.register_blueprint(pages.routes(config.auth))
    openapi.describe(app)
    return app


def _refuse_nul() -> None:
    """No name holds one, and PostgreSQL cannot even be asked about it."""
    if "\0" in request.path or b"%00" in request.query_string or b"\0" in request.query_string:
        raise BadRequest("A URL cannot hold a NUL character.")


def _never_a_page(response: Response) -> Response:
    response.headers["X-Content-Type-Options"] = "nosniff"
    if response.status_code == 204:
        response.headers.remove("Content-Type")
    return response
