"""The parts of the OpenAPI document that the routes do not declare themselves."""

from typing import Any

from apiflask import APIFlask

from app.template.limits import MIB

_DESCRIPTION = (
    "OpenStack Heat's v1 API. Answers have the shapes that Heat's API reference describes. "
    "A request's body is JSON, of at most {mib:g} MiB."
)
_TEXT = {"type": "string"}
_ENVELOPE = {
    "type": "object",
    "properties": {
        "code": {"type": "integer"},
        "title": _TEXT,
        "explanation": _TEXT,
        "error": {"type": "object", "properties": {"type": _TEXT, "message": _TEXT, "traceback": {"nullable": True}}},
    },
}
_SCHEMES = {
    "token": {"type": "apiKey", "in": "header", "name": "X-Auth-Token"},
    "bearer": {"type": "http", "scheme": "bearer"},
}


def describe(app: APIFlask) -> None:
    app.config.update(
        DESCRIPTION=_DESCRIPTION.format(mib=app.config["MAX_CONTENT_LENGTH"] / MIB),
        HTTP_ERROR_SCHEMA=_ENVELOPE,
        VALIDATION_ERROR_SCHEMA=_ENVELOPE,
        SECURITY_SCHEMES=_SCHEMES,
        AUTO_SERVERS=False,
    )
    app.spec_processor(_completed)


def _completed(spec: Any) -> Any:
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            if path.startswith(("/v1/{project}/", "/metrics")):
                operation["security"] = [{name: []} for name in _SCHEMES]
            # APIFlask lists a 200 for every route, also for one that declares another success.
            if any(status[0] in "23" and status != "200" for status in operation["responses"]):
                operation["responses"].pop("200", None)
    return spec
