"""A user of the console, with one stack."""

import json
import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.world import resource

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    flags = [*_OFFLINE, "--disable-gpu", "--no-first-run"]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=CHROMIUM, args=flags)) as browser,
    ):
        yield browser


def thing(*requires, **properties):
    return resource("OS::Heat::TestResource", requires, **properties)


def member(**properties):
    return {"type": "OS::Heat::TestResource", "properties": properties}


class Console:
    def __init__(self, page, stoker, name):
        self.page, self.stoker, self.name, self.path = page, stoker, name, None

    def create(self, template, expected="CREATE_COMPLETE", **fields):
        """With no `expected`, it does not wait."""
        self.path = self.stoker.create(self.name, template, **fields)
        if expected:
            self.wait(expected)

    def wait(self, expected):
        return self.stoker.wait(self.path, expected)

    def call(self, method, path="", body=None):
        response = self.stoker.call(method, self.path + path, body)
        assert response.status < 300, response.data
        return json.loads(response.data) if response.data else None

    def open(self, tab):
        self.page.goto(f"{self.stoker.url}/ui/#/demo{self.path.removeprefix('/stacks')}/{tab}")

    def update(self, expected="UPDATE_COMPLETE", **fields):
        self.call("PATCH", body=fields)
        if expected:
            self.wait(expected)

    def finish(self, expected):
        """Waits for the operation that a click has begun."""
        expect(self.status).to_contain_text("in progress")
        self.wait(expected)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def button(self, name):
        return self.page.get_by_role("main").get_by_role("button", name=name, exact=True)

    def confirm(self, name):
        self.page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()

    def node(self, name):
        return self.page.locator(".node").filter(has=self.page.get_by_text(name, exact=True)).get_by_role("button")

    @property
    def status(self):
        return self.page.locator(".heading").get_by_role("status")

    @property
    def panel(self):
        return self.page.get_by_role("complementary", name="Resource")
