import shutil
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.driving import Console
from tests.support.servers import free_port
from tests.support.stoker import stoker_up

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_PATIENCE_MS = 30_000


@pytest.fixture(scope="package")
def stoker(tmp_path_factory):
    with stoker_up(tmp_path_factory.mktemp("console"), "--flower", "--flower-port", str(free_port())) as running:
        yield running


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=[*_OFFLINE, "--disable-gpu", "--no-first-run"])
        yield launched
        launched.close()


@pytest.fixture
def page(browser, stoker):
    """The test fails if a script raises, or if the page does what its security policy forbids."""
    flower_login = {"username": "stoker", "password": stoker.token}
    context = browser.new_context(reduced_motion="reduce", http_credentials=flower_login)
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
