"""The Heat v1 wire protocol."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from stoker.errors import StokerError

if TYPE_CHECKING:  # urllib3 is slow to load, and a command's help does not need it
    from urllib3 import BaseHTTPResponse

Json = dict[str, Any]

ALL_LEVELS = 100
"""A `nested_depth` beyond any server's limit on nesting."""

_EVENT_PAGE = 500


class ApiError(StokerError):
    def __init__(self, status: int, message: str, kind: str | None = None) -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


@contextmanager
def unless_not_found() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status != 404:
            raise


class Unavailable(StokerError):
    """The server did not answer, or said to come back later."""


@dataclass(frozen=True)
class StackRef:
    name: str
    id: str

    @classmethod
    def from_url(cls, url: str) -> "StackRef":
        *_, name, stack_id = urlsplit(url).path.split("/")
        return cls(unquote(name), unquote(stack_id))

    @property
    def path(self) -> str:
        return f"/stacks/{segment(self.name)}/{segment(self.id)}"

    def resource_path(self, name: str) -> str:
        return f"{self.path}/resources/{segment(name)}"


def linked_stack(item: Json, relation: str) -> StackRef | None:
    """The stack that a resource or an event links to, as `stack` or as `nested`."""
    return next((StackRef.from_url(link["href"]) for link in item.get("links", []) if link["rel"] == relation), None)


class Client:
    hint_if_silent = "; is `stoker up` running?"
    hint_if_refused = "; give a valid token with --token or STOKER_TOKEN, or for Keystone set OS_CLOUD"
    is_embedded = False  # its command was given --embedded
    runs_engine = False  # and no `stoker up` had the state folder
    caveat = ""  # what a reader of any plan has to know about the state behind it

    def __init__(
        self,
        url: str,
        project: str | None,
        token: str | Callable[[], str] = "",
        *,
        seconds: float = 300,
        tls: Mapping[str, Any] | None = None,
    ) -> None:
        """With no `project`, `url` is a whole endpoint, as a Keystone catalog lists it.

        A `token` that may expire is a function. `seconds` limits each wait, and `tls` holds urllib3's options for
        certificates.
        """
        import urllib3

        self._url = url.rstrip("/")
        self.endpoint = self._url if project is None else f"{self._url}/v1/{segment(project)}"
        self.project = unquote(self.endpoint.rpartition("/")[2]) if project is None else project
        self._token = token
        # No retries and no redirects: a request must not be made twice, nor carry the token to another host.
        self._pool = urllib3.PoolManager(
            retries=False, timeout=urllib3.Timeout(connect=min(10, seconds / 3), read=seconds), **(tls or {})
        )

    def token(self) -> str:
        return self._token() if callable(self._token) else self._token

    def find(self, name_or_id: str) -> StackRef:
        return StackRef.from_url(self._redirect(f"/stacks/{segment(name_or_id)}"))

    def find_if_any(self, name_or_id: str) -> StackRef | None:
        with unless_not_found():
            return self.find(name_or_id)
        return None

    def attend(self, stack: StackRef) -> None:
        """The caller is about to wait for this stack. A server carries it on without being told."""

    def locate(self, name_or_id: str, path: str) -> tuple[StackRef, str]:
        """The stack that holds the resource at a path such as web/0/server, and its name there."""
        stack, (*parents, last) = self.find(name_or_id), path.split("/")
        if not last:
            raise StokerError(f"{path!r} is not a resource's name or path")
        for name in parents:
            listed = (linked_stack(one, "nested") for one in self.resources(stack) if one["resource_name"] == name)
            if (nested := next(listed, None)) is None:
                raise StokerError(f"stack {stack.name} has no resource {name!r} with a nested stack")
            stack = nested
        return stack, last

    def create(self, name: str, fields: Json) -> StackRef:
        return StackRef(name, self.fetch("POST", "/stacks", "stack", {"stack_name": name, **fields})["id"])

    def update(self, stack: StackRef, fields: Json, *, existing: bool = False) -> None:
        self.command("PATCH" if existing else "PUT", stack.path, fields)

    def delete(self, stack: StackRef, retain: Sequence[str] = ()) -> None:
        self.command("DELETE", stack.path + _query({"retain": retain}))

    def validate(self, fields: Json, **query: Any) -> Json:
        return dict(self.fetch("POST", "/validate", None, fields, **query))

    def act(self, stack: StackRef, action: str) -> None:
        self.command("POST", f"{stack.path}/actions", {action: None})

    def cancel(self, stack: StackRef, *, rollback: bool) -> None:
        self.act(stack, "cancel_update" if rollback else "cancel_without_rollback")

    def mark(self, stack: StackRef, resource: str, *, unhealthy: bool, reason: str | None) -> None:
        body = {"mark_unhealthy": unhealthy, "resource_status_reason": reason}
        self.command("PATCH", stack.resource_path(resource), body)

    def export(self, stack: StackRef) -> Json:
        return dict(self.get(f"{stack.path}/export"))

    def abandon(self, stack: StackRef) -> Json:
        return dict(self.fetch("DELETE", f"{stack.path}/abandon", None))

    def stacks(self, **filters: Any) -> list[Json]:
        return list(self.get("/stacks", "stacks", **filters))

    def show(self, stack: StackRef, *, outputs: bool = True) -> Json:
        return dict(self.get(stack.path, "stack", resolve_outputs=outputs))

    def resources(self, stack: StackRef, depth: int = 0, **filters: Any) -> list[Json]:
        return list(self.get(f"{stack.path}/resources", "resources", nested_depth=depth or None, **filters))

    def output(self, stack: StackRef, key: str) -> Json:
        return dict(self.get(f"{stack.path}/outputs/{segment(key)}", "output"))

    def latest_events(self, stack: StackRef, count: int, depth: int = 0, **filters: Any) -> list[Json]:
        """Oldest first."""
        return self._events(stack, depth, sort_dir="desc", limit=count, **filters)[::-1]

    def events(self, stack: StackRef, depth: int = 0, after: str | None = None, **filters: Any) -> Iterator[Json]:
        """Oldest first."""
        while page := self._events(stack, depth, sort_dir="asc", limit=_EVENT_PAGE, marker=after, **filters):
            yield from page
            if len(page) < _EVENT_PAGE or page[-1]["id"] == after:
                return
            after = page[-1]["id"]

    # Stoker's own routes, which Heat lacks

    def find_abandoned(self, name: str) -> StackRef:
        return StackRef.from_url(self._redirect(f"/abandoned/{segment(name)}").removesuffix("/export"))

    def check_adoption(self, name: str, fields: Json) -> None:
        self.command("POST", "/adoptions/check", {"stack_name": name, **fields})

    def groups(self, stack: StackRef, group: str | None = None, *, members: bool = True) -> list[Json]:
        if group is None:
            return list(self.get(f"{stack.path}/groups", "groups", with_members=members))
        return [self.get(f"{stack.path}/groups/{segment(group)}", "group", with_members=members)]

    def root_page(self, path: str) -> str:
        """One that belongs to no project, such as /metrics."""
        if (response := self._send("GET", path, base=self._url)).status != 200:
            raise self._not_heat(response)
        return response.data.decode(errors="replace")

    def wants_keystone(self) -> bool:
        """Whether the server refuses this client, and says that it takes Keystone's tokens."""
        challenge = self._exchange("GET", f"{self.endpoint}/build_info").headers.get("WWW-Authenticate", "")
        return challenge.lower().startswith("keystone")

    def _redirect(self, path: str) -> str:
        if (response := self._send("GET", path)).status != 302:
            raise self._not_heat(response)
        return response.headers["Location"]

    def _events(self, stack: StackRef, depth: int, **query: Any) -> list[Json]:
        return list(self.get(f"{stack.path}/events", "events", nested_depth=depth or None, **query))

    def get(self, path: str, key: str | None = None, **query: Any) -> Any:
        return self.fetch("GET", path, key, **query)

    def fetch(self, method: str, path: str, key: str | None, body: Json | None = None, **query: Any) -> Any:
        """The answer's `key`, or all of it."""
        response = self._send(method, path + _query(query), body)
        try:
            return dict(response.json()) if key is None else response.json()[key]
        except (ValueError, LookupError, TypeError):
            raise self._not_heat(response) from None

    def command(self, method: str, path: str, body: Json | None = None) -> None:
        if (response := self._send(method, path, body)).status >= 300:
            raise self._not_heat(response)

    def _exchange(self, method: str, url: str, body: Json | None = None) -> "BaseHTTPResponse":
        from urllib3.exceptions import HTTPError

        token = self.token()
        headers = {"Accept": "application/json"} | ({"X-Auth-Token": token} if token else {})
        try:
            return self._request(method, url, headers, body)
        except HTTPError as error:
            reason = getattr(error.__cause__, "strerror", None) or error
            raise Unavailable(f"no answer from {self._url}: {reason}{self.hint_if_silent}") from error
        except UnicodeEncodeError as error:
            raise StokerError("an argument is not valid UTF-8") from error

    def _request(self, method: str, url: str, headers: dict[str, str], body: Json | None) -> "BaseHTTPResponse":
        return self._pool.request(method, url, headers=headers, json=body, redirect=False)

    def _send(self, method: str, path: str, body: Json | None = None, base: str = "") -> "BaseHTTPResponse":
        response = self._exchange(method, (base or self.endpoint) + path, body)
        if response.status < 400:
            return response
        message = _error_field(response, "message") or f"{self.endpoint} answered {response.status} {response.reason}"
        if response.status in (502, 503, 504):
            raise Unavailable(message)
        hint = self.hint_if_refused if response.status == 401 else ""
        raise ApiError(response.status, message.rstrip(".") + hint if hint else message, _error_field(response, "type"))

    def _not_heat(self, response: "BaseHTTPResponse") -> ApiError:
        message = f"{self._url} gave an unexpected answer (HTTP {response.status}); is it the server's root?"
        return ApiError(response.status, message)


class ForeignClient(Client):
    """For another region or cloud, about which the usual hints would mislead."""

    hint_if_silent = hint_if_refused = ""


def without_none(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _query(values: Mapping[str, Any]) -> str:
    text = urlencode(without_none(**values), doseq=True, errors="surrogateescape")
    return f"?{text}" if text else ""


def segment(text: str) -> str:
    # urllib3 resolves these, so deleting the plan `..` would delete its stack.
    if text in (".", ".."):
        raise StokerError(f"{text!r} is not a name or an id")
    return quote(text, safe="", errors="surrogateescape")


def _error_field(response: "BaseHTTPResponse", key: str) -> str | None:
    try:
        return str(response.json()["error"][key])
    except (ValueError, LookupError, TypeError):
        return None
