"""Answers every GET with its version, and signals its wait condition once it listens."""

import os
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.request import ProxyHandler, Request, build_opener


class Version(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{os.environ['VERSION']}\n".encode())


def signal_success() -> None:
    headers = {"Content-Type": "application/json"}
    request = Request(os.environ["SIGNAL_URL"], b'{"status": "SUCCESS", "id": "server"}', headers, method="PUT")
    for _ in range(120):  # Stoker may be restarting
        try:
            build_opener(ProxyHandler({})).open(request, timeout=10).close()
            return
        except OSError as error:
            print(f"could not signal: {error}", flush=True)
            time.sleep(1)


if __name__ == "__main__":
    time.sleep(float(os.environ["WARM_UP"]))
    ThreadingTCPServer.allow_reuse_address = True
    server = ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Version)
    threading.Thread(target=signal_success).start()
    server.serve_forever()
