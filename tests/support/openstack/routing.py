"""Requests and answers: routes, each service's error envelope, filters and pages."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import unquote, urlencode

COMPUTE, NETWORK, STORAGE, IMAGE = "compute", "network", "block-storage", "image"
BALANCER, IDENTITY, OBJECT_STORE = "load-balancer", "identity", "object-store"
_FAULT_NAMES = {
    400: "badRequest",
    403: "forbidden",
    404: "itemNotFound",
    409: "conflictingRequest",
    413: "overLimit",
    429: "overLimit",
    501: "notImplemented",
    503: "serviceUnavailable",
}
_NO_SUCH = "The resource could not be found."


@dataclass(frozen=True)
class User:
    name: str
    id: str
    project: str
    admin: bool


USERS = {"demo": User("demo", "d" * 32, "1" * 32, False), "admin": User("admin", "a" * 32, "2" * 32, True)}


@dataclass(eq=False)
class Call:
    actor: str | None
    user: User
    service: str
    method: str
    path: str
    query: dict = field(default_factory=dict)  # a list of values for each key
    body: dict | None = None
    version: tuple = (0, 0)  # the microversion
    at: float = 0.0
    if_match: str | None = None  # the header
    headers: dict = field(default_factory=dict)  # by their names in lower case
    ids: tuple = ()  # those in the path
    status: int | None = None  # of the answer that the caller got, if it got one
    answer: object = None  # the service's own, even if it was lost. None until the request has landed.
    fault: object = None
    # What a fault has done to it.
    page_size: int | None = None
    hidden: str | None = None
    slowness: float = 1.0
    doomed: bool = False

    def __repr__(self):
        return f"<{self.at:.1f} {self.actor}: {self.method} {self.service}{self.path} {self.status}>"

    def asked(self, key, default=None):
        return self.query.get(key, [default])[-1]


@dataclass
class Answer:
    status: int
    body: object = None  # JSON, or text
    headers: dict = field(default_factory=dict)


class ApiError(Exception):
    def __init__(self, status, message, name=None):
        """`name` is the `type` that Neutron gives it."""
        super().__init__(message)
        self.status, self.message, self.name = status, message, name


@dataclass(frozen=True)
class Kind:
    missing: str  # the words of its 404
    view: Callable  # from the cloud and what is stored, to what the API shows
    error_name: str | None = None


KINDS = {}
_ROUTES = defaultdict(list)


def public(cloud, thing):
    return {key: value for key, value in thing.items() if key[0] != "_"}


def route(service, method, path):
    """Each `{}` in the path is passed to the handler, after the cloud and the call."""

    def register(handler):
        _ROUTES[service, method].append((re.compile(path.replace("{}", "([^/]+)")), handler))
        return handler

    return register


def resolve(call):
    for pattern, handler in _ROUTES[call.service, call.method]:
        if match := pattern.fullmatch(call.path):
            return handler, tuple(map(unquote, match.groups()))
    return None, ()


def error_answer(service, status, message, name=None):
    title = HTTPStatus(status).phrase
    if service == IDENTITY or status == 401:  # a 401 comes from Keystone's middleware, in every service
        return Answer(status, {"error": {"code": status, "title": title, "message": message}})
    if service == OBJECT_STORE:
        return Answer(status, f"<html><h1>{title}</h1><p>{message}</p></html>")
    if service == NETWORK:
        name = name or "HTTP" + title.replace(" ", "")
        return Answer(status, {"NeutronError": {"type": name, "message": message, "detail": ""}})
    if service == BALANCER:
        side = "Client" if status < 500 else "Server"
        return Answer(status, {"faultcode": side, "faultstring": message, "debuginfo": None})
    if service == IMAGE:
        return bare_error(status, f"{message}<br /><br />\n\n\n")
    return Answer(status, {_FAULT_NAMES.get(status, "computeFault"): {"code": status, "message": message}})


def bare_error(status, message):
    """What WebOb answers when the service puts no envelope around it."""
    title = HTTPStatus(status).phrase
    return Answer(status, {"message": message, "code": f"{status} {title}", "title": title})


def no_such_route(service):
    if service == NETWORK:
        return error_answer(NETWORK, 404, _NO_SUCH)
    if service == BALANCER:
        return Answer(404, {"code": 404, "title": "Not Found", "description": ""})
    if service == IDENTITY:
        page = "<!doctype html>\n<title>404 Not Found</title>\n<p>The requested URL was not found on the server.</p>\n"
        return Answer(404, page, {"Content-Type": "text/html; charset=utf-8"})
    return bare_error(404, f"{_NO_SUCH}<br /><br />\n\n\n")


def require_admin(call, rule):
    if not call.user.admin:
        raise ApiError(403, f"Policy doesn't allow {rule} to be performed.", "PolicyNotAuthorized")


def filtered(call, things, keys=None):
    """Those that have one of the values asked for under each key. A key that they lack is ignored."""
    for key, values in call.query.items():
        if key in ("tags", "tags-any", "not-tags", "not-tags-any"):
            tags = {tag for value in values for tag in value.split(",")}
            test = tags.intersection if key.endswith("any") else tags.issubset
            things = [one for one in things if bool(test(one.get("tags", ()))) != key.startswith("not")]
        elif keys is None or key in keys:
            things = [one for one in things if key not in one or _is_among(one[key], values)]
    return things


def _is_among(value, wanted):
    if isinstance(value, list):
        return any(_is_among(item, wanted) for item in value)
    if isinstance(value, dict):  # such as fixed_ips=subnet_id=...
        return all(str(value.get(key)) == item for key, _, item in (one.partition("=") for one in wanted))
    return str(value).lower() in map(str.lower, wanted) if isinstance(value, bool) else str(value) in wanted


def page(cloud, call, many, things):
    """One page. Its link names a host that does not exist, as it often does behind a proxy."""
    size = min(int(call.asked("limit", 0)) or cloud.page_size, call.page_size or cloud.page_size)
    if marker := call.asked("marker"):
        ids = [one["id"] for one in things]
        if marker not in ids:
            raise ApiError(404 if call.service == NETWORK else 400, f"marker [{marker}] not found")
        things = things[ids.index(marker) + 1 :]
    body = {many: things[:size]}
    if len(things) >= size:
        query = urlencode({**call.query, "marker": things[size - 1]["id"]}, doseq=True)
        link = f"http://behind-a-proxy.invalid{call.path}?{query}"
        body |= {"next": link} if call.service == IMAGE else {f"{many}_links": [{"rel": "next", "href": link}]}
    return body
