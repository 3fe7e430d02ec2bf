"""waitress as a component of a process."""

import socket
import threading
import time
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress import wasyncore
from waitress.server import create_server
from werkzeug.middleware.proxy_fix import ProxyFix

from stoker.errors import StokerError

THREADS = 32
DRAIN_SECONDS = 10


def listen(host: str, port: int) -> socket.socket:
    """Done before anything slow, so that a port in use is found at once and port 0 has its number."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise StokerError(f"cannot listen on {host}:{port}: {reason}; choose another --host or --port") from error


def behind_proxies(
    application: WSGIApplication, trusted: Sequence[IPv4Network | IPv6Network], *, forwarded_host: bool
) -> WSGIApplication:
    """Forwarded headers count only when a trusted proxy sends them."""
    # A header's last value is the proxy's own. Those before it are whatever its client sent.
    forwarded = ProxyFix(application, x_for=1, x_proto=1, x_host=int(forwarded_host))

    def by_peer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        peer = ip_address(environ["REMOTE_ADDR"])
        chosen = forwarded if any(peer in network for network in trusted) else application
        return chosen(environ, start_response)

    return by_peer


class HttpServer:
    def __init__(self, application: WSGIApplication, listener: socket.socket, max_body_bytes: int = 1 << 29) -> None:
        self._channels: dict[int, Any] = {}
        self._server: Any = create_server(
            application,
            map=self._channels,
            sockets=[listener],
            threads=THREADS,
            connection_limit=500,
            # waitress stores a whole body before the application can refuse it, so far larger ones stop here.
            max_request_body_size=2 * max_body_bytes,
            ident="stoker",
            clear_untrusted_proxy_headers=False,  # waitress can trust only one address, so `behind_proxies` decides
        )
        self._stopped = False
        self._thread = threading.Thread(target=self._serve, name="http", daemon=True)

    def _serve(self) -> None:
        while not self._stopped:
            wasyncore.loop(timeout=1, use_poll=True, map=self._channels, count=1)

    def start(self) -> None:
        self._thread.start()

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def _is_sending(self) -> bool:
        return any(getattr(channel, "total_outbufs_len", 0) for channel in list(self._channels.values()))

    def stop(self) -> None:
        self._server.accepting = False
        self._server.task_dispatcher.shutdown(timeout=DRAIN_SECONDS)
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._is_sending() and time.monotonic() < deadline:
            time.sleep(0.02)
        # The loop must not close the sockets itself: it could close the trigger's pipe before this has written to it.
        self._stopped = True
        self._server.pull_trigger()
        self._thread.join(DRAIN_SECONDS)
        wasyncore.close_all(self._channels)
