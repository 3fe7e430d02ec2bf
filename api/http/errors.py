"""Turns whatever a request raises into Heat's error envelope."""

import logging
from collections.abc import Iterator, Mapping
from http import HTTPStatus

from apiflask import APIFlask, HTTPError
from flask import Response, current_app, jsonify, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, RequestEntityTooLarge

from api.http.diagnostics import diagnosed
from api.http.rate_limit import TooManyRequests
from app.contract.bulkhead import TooManyCalls, TryLater
from app.service.errors import CloudUnavailable, ServiceError
from app.service.interface import DiskFull, Unavailable
from app.template.budget import OverBudget, OverShare
from app.template.diagnostics import TemplateError
from app.template.limits import MIB
from app.template.values import Json

log = logging.getLogger("stoker.api")


def answer_failures(app: APIFlask) -> None:
    app.register_error_handler(ServiceError, _refused)
    app.register_error_handler(TemplateError, lambda error: _failure(*diagnosed(error.diagnostics)))
    app.register_error_handler(OverBudget, lambda error: _failure(400, error.heat_type, str(error)))
    app.register_error_handler(OverShare, lambda error: _too_many(str(error)))
    app.register_error_handler(TooManyCalls, lambda error: _too_many(f"{error} Try again shortly."))
    app.register_error_handler(TryLater, lambda error: _dependency_down(f"{error} Try again shortly."))
    app.register_error_handler(CloudUnavailable, lambda error: _dependency_down(error.message))
    app.register_error_handler(HTTPError, _invalid_input)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Unavailable, _unavailable)
    app.register_error_handler(Exception, _unexpected)


def _failure(
    status: int, heat_type: str, message: str, retry_after: int | None = None, explanation: str = ""
) -> Response:
    known, error = HTTPStatus(status), {"type": heat_type, "message": message, "traceback": None}
    response = jsonify(code=status, title=known.phrase, explanation=explanation or f"{known.description}.", error=error)
    response.status_code = status
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = current_app.config["CHALLENGE"]
    if retry_after is not None:
        response.headers["Retry-After"] = str(retry_after)
    return response


def _refused(error: ServiceError) -> Response:
    retry_after = error.retry_after if isinstance(error, TooManyRequests) else None
    return _failure(error.status, error.heat_type, error.message, retry_after)


def _too_many(message: str) -> Response:
    return _failure(429, "HTTPTooManyRequests", message, retry_after=5)


def _dependency_down(message: str) -> Response:
    explanation = "A service that Stoker depends on cannot be used."  # the standard one blames a high load
    return _failure(503, "HTTPServiceUnavailable", message, retry_after=5, explanation=explanation)


def _invalid_input(error: HTTPError) -> Response:
    """The detail maps a location to what is wrong with each of its fields."""
    by_location = error.detail if isinstance(error.detail, Mapping) else {}
    complaints = [text for fields in by_location.values() for text in _complaints(fields)]
    return _failure(error.status_code, "HTTPBadRequest", "\n".join(complaints) or error.message or "")


def _complaints(detail: Json, field: str = "") -> Iterator[str]:
    if isinstance(detail, Mapping):
        for key, inner in detail.items():
            yield from _complaints(inner, field or ("" if key == "_schema" else key))
    else:
        # Heat's own messages name their field; the library's do not.
        for text in detail:
            named = field in text or field.replace("_", " ") in text
            yield text if named else f"Invalid {field}: {text}"


def _http_error(error: HTTPException) -> Response:
    if isinstance(error, RequestEntityTooLarge):
        message = f"The request's body is larger than the limit of {(request.max_content_length or 0) / MIB:g} MiB."
        return _failure(413, "RequestLimitExceeded", message)
    response = _failure(error.code or 500, f"HTTP{type(error).__name__}", error.description or error.name)
    if isinstance(error, MethodNotAllowed):
        response.headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
    return response


def _unavailable(error: Unavailable) -> Response:
    log.warning("%s", error)  # it may name the database's host, which is not the caller's business
    full = isinstance(error, DiskFull)
    why = "The database's disk is full or failing." if full else "The database is unavailable."
    return _failure(503, "HTTPServiceUnavailable", f"{why} Try again shortly.", retry_after=2)


def _unexpected(error: Exception) -> Response:
    log.error("%s %s failed", request.method, request.url_rule, exc_info=error)  # the URL may hold a signature
    return _failure(500, "HTTPInternalServerError", "Stoker could not serve the request. Its log says why.")
