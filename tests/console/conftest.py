import uuid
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


@pytest.fixture
def page(browser):
    """The test fails if a script raises, or if the page does what its security policy forbids."""
    flower_login = {"username": "stoker", "password": STOKER_TOKEN}
    context = browser.new_context(reduced_motion="reduce", http_credentials=flower_login)
    context.add_init_script(_EAGER)
    context.set_default_timeout(_PATIENCE_MS)
    opened, faults = context.new_page(), []
    opened.on("pageerror", lambda error: faults.append(error.stack))
    opened.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    yield opened
    context.close()
    assert faults == []


@pytest.fixture
def console(page, stoker):
    """Signed in, and with stack names of its own."""
    page.add_init_script(f"sessionStorage.setItem('stoker.token', {stoker.token!r})")
    return Console(page, stoker, f"s{uuid.uuid4().hex[:8]}")


@pytest.fixture
def simulated(page, tmp_path_factory):
    """Like `console`, but on the virtual clock: the engine works only when the test lets it."""
    with World(tmp_path_factory.mktemp("world"), [Disk()]) as world, served((api := Api(world)).app) as url:
        page.goto(f"{url}/ui/icon.svg")
        page.evaluate("token => sessionStorage.setItem('stoker.token', token)", TOKEN)
        yield Console(page, Served(api, url), "shop")
        page.goto("about:blank")
