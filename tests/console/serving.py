"""The API of a World on a loopback port, where a browser can reach it."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

from werkzeug.serving import WSGIRequestHandler, make_server


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def served():
    """A server with no application yet."""
    server = make_server("127.0.0.1", 0, None, threaded=True, request_handler=_Quiet)
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        thread.join()


class Served:
    """Driven as `tests.support.stoker.Stoker` is."""

    def __init__(self, api, server):
        api.app.config["SEND_FILE_MAX_AGE_DEFAULT"] = 3600
        server.app = api.app
        self.api, self.url, self.world = api, f"http://127.0.0.1:{server.port}", api.world

    def call(self, method, path, body=None):
        response = self.api.send(method, path, body)
        return SimpleNamespace(status=response.status_code, data=response.data)

    def create(self, name, template, **fields):
        return self.api.start(template, name, **fields)

    def wait(self, path, expected):
        return self.api.settle(path, expected)
