"""A user of the console, with one stack."""

from tests.support.world import resource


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
        return response.json() if response.data else None

    def open(self, tab):
        self.page.goto(f"{self.stoker.url}/ui/#/demo{self.path.removeprefix('/stacks')}/{tab}")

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
