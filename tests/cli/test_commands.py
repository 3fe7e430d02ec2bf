"""The installed command, where it has to refuse, and the HTTP server under it."""

import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from waitress.trigger import trigger

from stoker.server.http_server import HttpServer, listen
from tests.support.servers import free_port, wait_until


def stoker(*arguments, python=()):
    command = [sys.executable, *python, "-c", "from stoker.cli import main; main()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def assert_refused(result, complaint):
    assert result.returncode == 1
    assert result.stderr.startswith("error: ")
    assert complaint in result.stderr
    assert "Traceback" not in result.stderr


def test_help_loads_nothing_heavy():
    result = stoker("--help", python=["-v"])
    loaded = set(re.findall(r"^import '([\w.]+)'", result.stderr, re.MULTILINE))
    assert "stoker.cli.stack.plans" not in loaded
    assert "stack" in result.stdout
    assert "typer" in loaded
    assert not loaded & {"celery", "flask", "pydantic", "rich", "sqlalchemy", "structlog", "urllib3", "yaml"}
    assert not loaded & {"api", "app", "workers", "openstack", "prometheus_client", "stoker.client"}


def test_the_help_of_the_stack_commands_loads_nothing_to_send_requests_with():
    result = stoker("stack", "--help", python=["-v"])
    loaded = set(re.findall(r"^import '([\w.]+)'", result.stderr, re.MULTILINE))
    assert "stoker.cli.stack.plans" in loaded
    assert not loaded & {"app", "urllib3", "yaml", "rich.console", "rich.table", "rich.live"}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("worker", "needs STOKER_DATABASE_URL, STOKER_BROKER_URL, STOKER_SECRET_KEY;"),
        ("api --database-url sqlite://", "needs STOKER_BROKER_URL, STOKER_SECRET_KEY, STOKER_TOKEN;"),
        ("beat --broker-url memory://", "cannot share memory://"),
        # With no other setting this could not listen anywhere, even if the check were gone.
        ("api --auth none --host 0.0.0.0", "must be loopback"),
        ("up --port 70000", "--port: should be less than or equal to 65535"),
        ("stack update shop", "--existing"),
        ("stack update shop --existing -P oops", "NAME=VALUE"),
        ("stack create shop -t absent.yaml", "absent.yaml: No such file"),
    ],
)
def test_a_mistake_gets_a_sentence(arguments, complaint):
    assert_refused(stoker(*arguments.split()), complaint)


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert_refused(stoker("up", "--port", port), f"cannot listen on 127.0.0.1:{port}: Address already in use")
        assert_refused(stoker("up", "--port", "0", "--flower", "--flower-port", port), "Flower cannot listen")


def test_flower_does_not_start_without_a_password():
    assert_refused(stoker("flower", "--broker-url", f"redis://127.0.0.1:{free_port()}"), "Flower needs a password")


def test_no_server():
    assert_refused(stoker("stack", "list", "--url", f"http://127.0.0.1:{free_port()}"), "is `stoker up` running?")


def test_stopping_the_http_server_lets_a_request_finish():
    entered, release = threading.Event(), threading.Event()

    def application(environ, start_response):
        entered.set()
        release.wait(60)
        start_response("200 OK", [])
        return [b"done"]

    with listen("127.0.0.1", 0) as listener, ThreadPoolExecutor() as pool:
        server = HttpServer(application, listener)
        server.start()
        answer = pool.submit(urllib3.request, "GET", f"http://127.0.0.1:{listener.getsockname()[1]}", retries=False)
        assert entered.wait(60)
        threading.Timer(0.2, release.set).start()
        server.stop()
        assert answer.result().data == b"done"
        assert not server.is_alive()


def test_the_http_server_stops_even_if_its_loop_wakes_before_it_is_told_to(monkeypatch):
    pull = trigger._physical_pull

    def overtaken(self):
        pull(self)
        wait_until(lambda: not server.is_alive())
        pull(self)

    with listen("127.0.0.1", 0) as listener:
        server = HttpServer(lambda *_: [], listener)
        server.start()
        monkeypatch.setattr(trigger, "_physical_pull", overtaken)
        server.stop()
        assert listener.fileno() == -1
