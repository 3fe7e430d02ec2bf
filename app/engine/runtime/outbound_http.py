"""The one way in which the server requests a URL that a tenant chose.

It uses http.client, which follows no redirect, proxy or compression of its own accord.
"""

import http.client
import ssl
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote, urljoin, urlsplit

from app.engine.model.settings import EngineSettings
from app.engine.runtime.deadline_socket import DeadlineSocket

MOST_REDIRECTS = 5
_PORTS = {"http": 80, "https": 443}
_REDIRECTS = {"GET": (301, 302, 303, 307, 308), "POST": (307, 308)}  # the others would turn a POST into a GET


class FetchError(Exception):
    """The message names no path or query, because a webhook's secret is often there."""


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str
    query: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        if not all("!" <= character <= "~" and character != "\\" for character in url):
            raise FetchError("a URL must be ASCII, with no spaces or backslashes")
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise FetchError("it is not a URL") from None
        if parts.scheme not in _PORTS or not parts.hostname:
            raise FetchError("only http and https URLs are fetched")
        if "@" in parts.netloc:
            raise FetchError("a URL cannot hold a user name")
        # Servers differ in how often they decode, and some take `..;` or a backslash for a step upwards.
        decoded = unquote(unquote(parts.path)).replace("\\", "/")
        if any(segment.partition(";")[0] == ".." for segment in decoded.split("/")):
            raise FetchError("a URL's path cannot hold `..`")
        port = _PORTS[parts.scheme] if port is None else port
        return cls(parts.scheme, parts.hostname, port, parts.path or "/", parts.query)

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    def covers(self, other: "Address") -> bool:
        return self.origin == other.origin and f"{other.path}/".startswith(f"{self.path.rstrip('/')}/")


def permitted(url: str, allow: Sequence[str]) -> Address:
    """Raises unless the URL is at or below an entry of the allow-list."""
    address = Address.parse(url)
    prefixes = (entry for entry in allow if urlsplit(entry).scheme in _PORTS)  # the others are HAProxy's sockets
    if not any(Address.parse(entry).covers(address) for entry in prefixes):
        raise FetchError(f"this URL at {address.origin} is not on the operator's allow-list (STOKER_FETCH_ALLOW)")
    return address


def get(url: str, settings: EngineSettings) -> bytes:
    return _fetch("GET", url, None, settings)


def post_json(url: str, body: bytes, settings: EngineSettings) -> None:
    _fetch("POST", url, body, settings)


def _fetch(method: str, url: str, body: bytes | None, settings: EngineSettings) -> bytes:
    deadline = time.monotonic() + settings.fetch_seconds
    for _ in range(MOST_REDIRECTS + 1):
        address = permitted(url, settings.fetch_allow)
        status, location, content = _exchange(method, address, body, deadline, settings)
        if 200 <= status < 300:
            return content
        if status not in _REDIRECTS[method] or not location:
            raise FetchError(f"{address.origin} answered {status}")
        try:
            url = urljoin(url, location)
        except ValueError:
            raise FetchError(f"{address.origin} redirected to something that is not a URL") from None
    raise FetchError(f"it redirects more than {MOST_REDIRECTS} times")


def _exchange(
    method: str, address: Address, body: bytes | None, deadline: float, settings: EngineSettings
) -> tuple[int, str | None, bytes]:
    limit, content = settings.fetch_max_bytes, b""
    too_slow = FetchError(f"{address.origin} took longer than the limit of {settings.fetch_seconds:g} s")
    headers = {"User-Agent": "stoker", **({} if body is None else {"Content-Type": "application/json"})}
    try:
        with closing(_connect(address, deadline)) as connection:
            connection.request(method, address.path + (f"?{address.query}" if address.query else ""), body, headers)
            # Not `getresponse`, which may close the socket before the body is read.
            with http.client.HTTPResponse(connection.sock) as response:
                response.begin()
                wanted = method == "GET" and 200 <= response.status < 300
                promised = (response.length or 0) if wanted else 0
                if wanted and promised <= limit:
                    content = _read(response, limit + 1)
    except (OSError, UnicodeError, http.client.HTTPException) as error:
        why = getattr(error, "strerror", None) or type(error).__name__
        raise (too_slow if time.monotonic() >= deadline else FetchError(f"{address.origin}: {why}")) from None
    if time.monotonic() >= deadline:
        raise too_slow
    if max(promised, len(content)) > limit:
        raise FetchError(f"the answer is larger than the limit of {limit} bytes")
    if len(content) < promised:
        raise FetchError(f"the answer from {address.origin} was cut short")
    return response.status, response.getheader("Location"), content


def _read(response: http.client.HTTPResponse, most: int) -> bytes:
    """In pieces, because `read` takes a chunk of negative length to mean everything that follows."""
    content = bytearray()
    while len(content) < most and (piece := response.read1(min(most - len(content), 65536))):
        content += piece
    return bytes(content)


def _connect(address: Address, deadline: float) -> http.client.HTTPConnection:
    seconds = max(deadline - time.monotonic(), 0.001)
    connection = (
        http.client.HTTPSConnection(address.host, address.port, timeout=seconds, context=_tls())
        if address.scheme == "https"
        else http.client.HTTPConnection(address.host, address.port, timeout=seconds)
    )
    try:
        connection.connect()
    except BaseException:
        connection.close()
        raise
    connection.sock = DeadlineSocket(connection.sock, deadline)
    return connection


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
