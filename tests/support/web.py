"""A web server on loopback, which answers as the test says and remembers what it was asked."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def answer(status=200, body=b"", **headers):
    def respond(handler):
        handler.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)

    return respond


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append((self.command, self.path, body))
        with suppress(ConnectionError):  # the client may hang up at a limit
            self.server.routes.get(self.path, answer(404))(self)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    """It has a `url`, `routes` from a path to a function of the handler, and `heard`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.routes, server.heard = f"http://127.0.0.1:{server.server_port}", {}, []
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
