"""The console's files. They hold no data, so they need no credentials."""

from pathlib import Path, PurePosixPath

from apiflask import APIBlueprint
from flask import Response, abort, redirect, request, send_from_directory
from flask.typing import ResponseReturnValue

_FOLDER = Path(__file__).with_name("static")
# Not the host's table of types: a browser refuses a module that comes as anything else.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


def routes(auth: str) -> APIBlueprint:
    pages = APIBlueprint("console_pages", __name__, url_prefix="/ui", enable_openapi=False)

    @pages.get("/")
    def show_console() -> ResponseReturnValue:
        # The console's links are all relative, so that it works below a proxy's prefix.
        return send_file("index.html") if request.path.endswith("/") else redirect("ui/")

    @pages.get("/login.json")
    def show_login() -> ResponseReturnValue:
        return {"auth": auth}

    @pages.get("/<path:name>")
    def send_file(name: str) -> Response:
        kind = _TYPES.get(PurePosixPath(name).suffix) or abort(404)
        return send_from_directory(_FOLDER, name, mimetype=kind)

    @pages.after_request
    def confine(response: Response) -> Response:
        response.headers.update({"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"})
        return response

    return pages
