from urllib.parse import quote

from playwright.sync_api import expect

from tests.console.driving import thing
from tests.support.groups import scaling_group
from tests.support.world import hot, resource


def hostile(what):
    return f"""{what}"'><img src=x onerror=alert(1) class=planted>&amp; #?%2F"""


def test_users_text_stays_text_on_every_page(console, tmp_path):
    name, group, value, failing = map(hostile, ("name", "group", "value", "failing"))
    file = tmp_path / "file"
    template = hot(
        {
            name: thing(value={"get_param": hostile("parameter")}),
            group: scaling_group(1, definition={"type": "OS::Heat::None"}),
            hostile("schedule"): resource(
                "Stoker::ScheduledAction", cron="0 8 1 1 *", group={"get_resource": group}, min_size=1
            ),
            "file": resource("Stoker::Local::File", path=str(file)),
            "__proto__": thing(),
            failing: thing(name, group, "file", "__proto__", hostile("schedule"), fail=True),
        }
    )
    template |= {
        "description": hostile("description"),
        "parameters": {hostile("parameter"): {"type": "string", "default": value}},
        "outputs": {hostile("output"): {"value": {"tag": "img", "props": {"class": "planted"}, "children": []}}},
    }
    console.create(template, "CREATE_FAILED", tags=[hostile("tag")])
    file.write_text(hostile("drift"))
    console.call("POST", "/drift", {})
    console.call("PATCH", "/plan?save=true", {"parameters": {hostile("parameter"): hostile("planned")}})
    page = console.page

    def expect_as_text(*texts):
        for text in texts:
            expect(page.get_by_role("main")).to_contain_text(text)
        assert page.locator(".planted, main img").count() == 0

    reason = f"Test Resource failed {failing}"
    for tab, texts in {
        f"graph?resource={quote(name, safe='')}": [name, value, "__proto__"],
        "groups": [group],
        "timeline": [name, failing],
        "why": [reason],
        "events": [name, reason],
        "plans": [hostile("parameter"), value, hostile("planned")],
        "delete": [name, group],
        "drift": [hostile("drift")],
        "schedules": [hostile("schedule"), group],
        "details": [hostile("output"), '"tag": "img"', hostile("tag"), value],
    }.items():
        console.open(tab)
        expect(page).to_have_title(f"{console.name} · {tab.partition('?')[0].title()} · Stoker")
        expect(page.locator(".loading")).to_be_hidden()
        for text in texts:
            expect(page.locator(".tab")).to_contain_text(text)
        expect_as_text(hostile("description"), reason)

    console.open("groups")
    page.locator(".tile").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(group)
    page.get_by_role("link", name="Stoker", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Stacks")
    expect_as_text(hostile("description"), hostile("tag"), reason)

    page.goto(f"{console.stoker.url}/ui/#/demo/{quote(hostile('address'), safe='').replace('%252F', '')}/id/graph")
    expect(page.get_by_role("heading")).to_contain_text("<img src=x")
    expect_as_text()
