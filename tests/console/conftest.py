import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.driving import CHROMIUM, Console, chromium
from tests.console.plugin.disks import Disk
from tests.console.serving import Served, served
from tests.support.api import TOKEN, Api
from tests.support.prometheus import scripted_prometheus
from tests.support.servers import free_port
from tests.support.stoker import TOKEN as STOKER_TOKEN
from tests.support.stoker import stoker_up
from tests.support.world import World

_PATIENCE_MS = 30_000
# The console rests for a second between polls, which most of a test's time would go on.
_EAGER = "{const later = setTimeout; setTimeout = (run, ms) => later(run, ms === 1000 ? 200 : ms);}"


@pytest.fixture(scope="package")
def prometheus():
    with scripted_prometheus() as scripted:
        yield scripted


@pytest.fixture(scope="package")
def stoker(tmp_path_factory, prometheus):
    flower, plugins = ("--flower", "--flower-port", str(free_port())), str(Path(__file__).with_name("plugin"))
    settings = {"STOKER_PLUGIN_DIR": plugins, "STOKER_FETCH_ALLOW": prometheus.url}
    with stoker_up(tmp_path_factory.mktemp("console"), *flower, **settings) as running:
        yield running


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH: `apt-get install chromium`, or your system's equivalent")
    expect.set_options(timeout=_PATIENCE_MS)
    with chromium() as launched:
        yield launched


def _new_context(browser):
    flower_login = {"username": "stoker", "password": STOKER_TOKEN}
    context = browser.new_context(reduced_motion="reduce", http_credentials=flower_login)
    context.add_init_script(_EAGER)
    context.set_default_timeout(_PATIENCE_MS)
    return context


@contextmanager
def _checked_page(context):
    """The test fails if a script raises, or if the page does what its security policy forbids."""
    with context.new_page() as opened:
        faults = []
        opened.on("pageerror", lambda error: faults.append(error.stack))
        opened.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield opened
    assert faults == []


@pytest.fixture
def page(browser):
    """In a context of its own, and not signed in."""
    with _new_context(browser) as context, _checked_page(context) as opened:
        yield opened


@pytest.fixture(scope="package")
def shared_context(browser):
    """Its cache spares each test the loading and compiling of the console's files."""
    with _new_context(browser) as context:
        yield context


@pytest.fixture
def console(shared_context, stoker):
    """Signed in, and with stack names of its own."""
    with _checked_page(shared_context) as page:
        page.add_init_script(f"sessionStorage.setItem('stoker.token', {stoker.token!r})")
        yield Console(page, stoker, f"s{uuid.uuid4().hex[:8]}")


@pytest.fixture(scope="package")
def port():
    with served() as server:
        yield server


@pytest.fixture
def simulation(port, tmp_path_factory):
    """A server on the virtual clock: its engine works only when the test lets it."""
    with World(tmp_path_factory.mktemp("world"), [Disk()]) as world:
        yield Served(Api(world), port)


@pytest.fixture
def simulated(simulation, shared_context):
    """Like `console`, on that server."""
    with _checked_page(shared_context) as page:
        page.add_init_script(f"sessionStorage['stoker.token'] ??= {TOKEN!r}")
        yield Console(page, simulation, "shop")
