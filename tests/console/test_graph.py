import re

from playwright.sync_api import expect

from tests.console.driving import thing
from tests.support.servers import wait_until
from tests.support.world import as_files, hot, resource


def test_the_graph_follows_an_operation_and_why_says_what_it_waits_for(console):
    gate = resource("OS::Heat::WaitCondition", handle={"get_resource": "handle"}, timeout=600)
    handle = resource("OS::Heat::WaitConditionHandle")
    console.create(hot({"last": thing("gate"), "gate": gate, "handle": handle}), expected=None)

    console.open("why")
    expect(console.page.get_by_role("row").filter(has_text="Dependency")).to_contain_text(["last"])
    console.page.get_by_role("link", name="gate", exact=True).click()
    expect(console.panel).to_contain_text("Create in progress")
    expect(console.node("last")).to_have_accessible_name(re.compile("Not started"))
    lefts = [console.node(name).bounding_box()["x"] for name in ("handle", "gate", "last")]
    assert lefts[0] < lefts[1] < lefts[2]

    console.call("POST", "/resources/handle/signal", {})
    expect(console.node("last")).to_have_accessible_name(re.compile("Create complete"))
    expect(console.panel.locator(".badge")).to_have_text("Create complete")
    expect(console.status).to_have_text("Create complete")


def test_the_keyboard_leads_into_a_nested_stack_and_back(console):
    inner = hot({"disk": thing(), "server": thing("disk", value="inside")})
    template = hot({"network": thing(), "site": {"type": "inner.yaml", "depends_on": "network"}})
    console.create(template, files=as_files(inner=inner))
    page, press = console.page, console.page.keyboard.press

    console.open("graph")
    expect(console.node("site")).to_be_visible()
    for key in ("/", "Tab", "Tab", "Tab", "Tab", "Tab"):
        press(key)
    expect(console.node("network")).to_be_focused()
    press("ArrowRight")
    press("o")
    expect(console.node("disk")).to_be_focused()
    expect(page.get_by_role("heading", level=1)).to_have_text("site")
    press("ArrowRight")
    press("Enter")
    expect(console.panel).to_contain_text("inside")
    press("Escape")
    expect(console.panel).to_be_hidden()
    press("u")
    expect(console.node("site")).to_be_focused()

    console.open("graph?resource=site/server")
    expect(console.panel.get_by_role("heading", level=2)).to_have_text("server")


def test_a_large_stack_draws_only_what_is_in_sight_and_all_of_it_can_be_reached(console):
    console.create(hot({f"r{number}": resource("OS::Heat::None") for number in range(400)}))
    page = console.page

    console.open("graph")
    expect(console.node("r0")).to_be_in_viewport()
    assert page.locator(".node").count() < 200
    page.get_by_label("Find a resource").fill("r399")
    page.keyboard.press("Enter")
    expect(console.node("r399")).to_be_in_viewport()

    console.open("timeline")
    page.locator("a.span").first.focus()
    page.keyboard.press("End")
    expect(page.locator("a.span:focus")).to_have_css("top", f"{399 * 28}px")
    expect(page.locator("a.span:focus")).to_be_in_viewport()
    assert page.locator("a.span").count() < 100


def test_a_link_to_flower_finds_the_tasks_of_that_resource_alone(console, page):
    awkward = """it's a "web" (1) & é"""
    console.create(hot({"web": thing(), "web2": thing(), awkward: thing()}))
    console.open("graph")

    for name in ("web", awkward):
        console.node(name).click()
        expect(console.panel.get_by_role("heading", level=2)).to_have_text(name)
        link = console.panel.get_by_role("link", name="Tasks in Flower").get_attribute("href")

        def listed(link=link):
            with page.expect_response(re.compile("tasks/datatable")) as answer:
                page.goto(link)
            return answer.value.json()["data"]

        labels = {
            task["args"].replace("\\'", "'").split(", ", 1)[1].rpartition(" ")[0] for task in wait_until(listed, 30)
        }
        assert labels == {f"'{console.name}/{name}"}


def test_events_are_named_by_path_even_in_a_nested_stack_that_has_gone(console):
    group = resource("OS::Heat::ResourceGroup", count=1, resource_def={"type": "inner.yaml"})
    console.create(hot({"web": group}), files=as_files(inner=hot({"disk": thing()})))
    console.call("PUT", body={"template": hot()})
    console.wait("UPDATE_COMPLETE")

    console.open("events")
    console.page.get_by_label("Search the events").fill("web/0/")
    expect(console.page.get_by_role("table").get_by_role("link")).to_have_text(["web/0/disk"] * 4)


def test_the_timelines_controls_do_not_overlap_in_a_narrow_window(console):
    console.create(hot({"a": thing()}))
    console.open("timeline")
    summary = console.page.locator(".toolbar .grow")
    for width in (1000, 1050):
        console.page.set_viewport_size({"width": width, "height": 600})
        assert summary.evaluate("text => text.scrollWidth <= text.clientWidth"), width
