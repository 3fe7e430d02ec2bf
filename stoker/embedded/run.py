"""One embedded run: it starts a worker, lends the command a client, and finishes what that began."""

import os
import secrets
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from api.server import ApiConfig, create_app
from app.engine.model.stack_ref import StackReference
from app.engine.runtime.runtime import Runtime
from app.service.caller import Caller
from app.service.inspect import unattended
from app.service.stacks.commands import Checked, StackCommands
from app.template.limits import MIB
from stoker.client.http import Client
from stoker.embedded import notes, storage
from stoker.embedded.client import EmbeddedClient
from stoker.embedded.engine import EmbeddedEngine, Trees
from stoker.embedded.notes import Say
from stoker.embedded.storage import Storage
from stoker.errors import StokerError
from stoker.server import wiring
from stoker.server.global_environment import load_global_environment
from stoker.server.logs import configure_logging
from stoker.server.processes import build_worker, embedded_settings
from stoker.settings import Settings
from stoker.state import StateFolder
from workers.broker import EMBEDDED_BROKER_URL
from workers.celery_app import make_celery
from workers.local_publisher import LocalPublisher

_POLL_SECONDS = 0.05


@contextmanager
def embedded_client(given: Settings, say: Say) -> Iterator[Client]:
    if given.auth == "keystone":
        raise StokerError("--embedded acts with your own cloud credentials, so it does not take auth `keystone`")
    state = StateFolder(given.state_dir)
    with ExitStack() as held:
        if given.database_url:
            opened = held.enter_context(storage.shared(given))
        elif server := held.enter_context(state.shared()):
            say(f"`stoker up` is running on {state.path}, so this command uses that server, at {server}.")
            client = Client(server, given.project, given.token or state.token())
            client.is_embedded = True
            yield client
            return
        else:
            opened = held.enter_context(storage.in_folder(given, state))
        yield held.enter_context(_running(given, state, opened, say))


@contextmanager
def _running(given: Settings, state: StateFolder, opened: Storage, say: Say) -> Iterator[Client]:
    configure_logging(given.log_level if "log_level" in given.model_fields_set else "warning")
    # The token never leaves this process. The address is the one that `stoker up` would have with these settings.
    own: dict[str, object] = {
        "database_url": opened.url,
        "secret_key": opened.secret_key,
        "token": secrets.token_hex(32),
    }
    own |= {"broker_url": EMBEDDED_BROKER_URL, "auth": "token"}
    if given.local_resources is None and unattended.has_cluster(opened.database.reader):
        own["local_resources"] = False  # as for its workers, which would fail any such step that they took
    settings = embedded_settings(given.model_copy(update=own), state, given.port)
    trees = Trees(local := LocalPublisher(settings.concurrency))
    runtime = wiring.build_engine(settings, opened.database, trees).runtime
    worker = build_worker(make_celery(settings.broker_url), EmbeddedEngine(runtime, trees), settings, local)
    config = ApiConfig("token", settings.token, settings.public_url, int(settings.max_body_mib * MIB))
    api = create_app(_Commands(runtime, settings, say), config)
    requests = ThreadPoolExecutor(1)
    client = EmbeddedClient(api, settings.project, settings.token, runtime, trees, requests)
    if unattended.has_no_stack(runtime):
        client.caveat = notes.about_empty_state(None if given.database_url else state.path, is_new=opened.is_new)
        say(client.caveat)
    if given.database_url and unattended.has_server(runtime):
        say(notes.BESIDE_A_SERVER)
    worker.start()
    try:
        # A pipeline that is cancelled sends SIGTERM.
        with _handling(signal.default_int_handler, signal.SIGTERM):
            yield client
            _settle(runtime, trees)
    finally:
        with _handling(lambda number, _: os._exit(128 + number), signal.SIGINT, signal.SIGTERM):
            requests.shutdown()
            worker.stop()
        for note in notes.on_leaving(runtime, {*client.found, *trees.root_ids()}, settings.project):
            say(note)


class _Commands(StackCommands):
    """Says what a request needs of a server as soon as it is checked, since its operation may wait for that."""

    def __init__(self, runtime: Runtime, settings: Settings, say: Say) -> None:
        super().__init__(runtime, load_global_environment(settings.environment_dir), asks_cloud=True)
        self._say = say

    def check(self, caller: Caller, stack_ref: StackReference, *request: Any, **options: Any) -> Checked:
        checked = super().check(caller, stack_ref, *request, **options)
        needs = unattended.needs_of(checked.validated_stack)
        for note in notes.about_needs(stack_ref.name, needs, self.runtime.settings.public_url):
            self._say(note)
        return checked


def _settle(runtime: Runtime, trees: Trees) -> None:
    """Twice in a row, since work may pass from a step to a stack's status while the two are being read."""
    calm_looks = 0
    while calm_looks < 2 and (root_ids := trees.root_ids()):
        is_calm = all(unattended.can_be_left(runtime, stack) for stack in unattended.roots(runtime, root_ids))
        calm_looks = calm_looks + 1 if is_calm else 0
        time.sleep(_POLL_SECONDS if is_calm else 4 * _POLL_SECONDS)


@contextmanager
def _handling(handler: Any, *numbers: signal.Signals) -> Iterator[None]:
    with ExitStack() as restore:
        for number in numbers:
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
