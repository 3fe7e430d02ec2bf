"""What a page says is so, whatever has happened to the stack."""

from itertools import pairwise

from playwright.sync_api import expect

from app.service.inspect import event_search
from tests.console.driving import member, thing
from tests.support.groups import indexed_group, scaling_group, site
from tests.support.world import hot, resource

VERSION = {"get_param": "version"}
PARAMETERS = {"version": {"type": "string", "default": "v1"}}


def test_the_panel_has_the_properties_of_the_resource_that_exists(simulated):
    def template(version, **more):
        return hot({"disk": thing(update_replace_value=version), "last": thing("disk", **more)})

    simulated.create(template("v1"))
    simulated.open("graph?resource=disk")
    properties = simulated.region("Properties")
    expect(properties).to_contain_text("v1")

    simulated.update(template=template("v2"))
    expect(simulated.panel.get_by_role("listitem").first).to_contain_text("Delete completeanother of this name")
    expect(properties).to_contain_text("v2")

    simulated.update("ROLLBACK_COMPLETE", template=template("v3", fail=True), disable_rollback=False)
    expect(simulated.status).to_have_text("Rollback complete")
    simulated.page.reload()
    expect(properties).to_contain_text("v2")

    simulated.update("UPDATE_FAILED", template=template("v2", fail=True, value="wanted"), disable_rollback=True)
    simulated.node("last").click()
    expect(simulated.region("Asked for by the update that failed")).to_contain_text("wanted")
    expect(properties).not_to_contain_text("wanted")


def test_a_plan_leads_with_its_failure_folds_members_and_shows_a_late_checkpoint(simulated):
    rolling = {"max_batch_size": 2, "checkpoints": [{"size": 50}]}
    resources = {"web": indexed_group(60, rolling, member(value=VERSION)), "last": thing("web", value=VERSION)}
    restricted = {"resource_registry": {"resources": {"last": {"restricted_actions": "update"}}}}
    simulated.create(hot(resources, parameters=PARAMETERS), environment=restricted)
    simulated.call("PATCH", "/plan?save=true", {"parameters": {"version": "v2"}})
    page = simulated.page

    simulated.open("plans")
    expect(page.locator(".entry b")).to_have_text(["last", "web", "web/*"])
    expect(page.locator(".entry").first).to_contain_text("Fails to update")
    expect(page.locator(".entry").last).to_contain_text("60 members: 0\N{EN DASH}59")
    expect(page.locator(".batches li")).to_contain_text(
        ["2 at a time", "at 50 members: waits for approval", "26.", "27"]
    )

    simulated.button("Apply").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        "Will fail at 1 resource, of 62 to update. What will fail: last."
    )
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(["Cancel", "Apply anyway"])
    simulated.confirm("Cancel")
    page.get_by_label("Show each member").check()
    expect(page.locator(".entry b").nth(2)).to_have_text("web/0")


def test_no_other_plan_takes_the_place_of_one_that_has_gone(simulated):
    simulated.create(hot({"a": thing(value=VERSION)}, parameters=PARAMETERS))
    for version in ("v2", "v3"):
        simulated.call("PATCH", "/plan?save=true", {"parameters": {"version": version}})
    gone = simulated.page.get_by_role("heading", name="This plan is no longer saved")
    simulated.open("plans")
    simulated.button("Apply").click()

    chosen = simulated.page.url.rpartition("=")[2]
    assert chosen in {one["id"] for one in simulated.call("GET", "/plans")["plans"]}
    simulated.call("POST", f"/plans/{chosen}/apply", {})
    simulated.wait("UPDATE_COMPLETE")
    simulated.call("PATCH", "/plan?save=true", {"parameters": {"version": "v4"}})
    expect(gone).to_be_visible()
    expect(simulated.page.get_by_role("dialog")).to_be_hidden()
    simulated.page.reload()
    expect(gone).to_be_visible()
    expect(simulated.button("Apply")).to_have_count(0)


def test_values_are_exact_and_secrets_arrive_only_when_asked_for(simulated):
    large = 1234567890123456789
    parameters = {"labels": {"type": "json", "default": {"名前": large}, "description": "What to call it"}}
    outputs = {
        "serial": {"value": large, "description": "Printed on its box"},
        "pass/word": {"value": {"get_attr": ["key", "value"]}},
    }
    resources = {"key": resource("OS::Heat::RandomString"), "box": resource("OS::Heat::Value", value=[large])}
    simulated.create(hot(resources, parameters=parameters) | {"outputs": outputs})
    secret = simulated.call("GET", "/resources/key")["resource"]["attributes"]["value"]
    page, answers = simulated.page, []
    page.on("requestfinished", lambda request: "/v1/" in request.url and answers.append(request.url))

    simulated.open("details")
    expect(simulated.region("Outputs").locator("dd")).to_have_text([f"{large}Printed on its box", "******Show"])
    expect(simulated.region("Parameters").locator("dd")).to_have_text(f'{{"名前": {large}}}What to call it')
    simulated.open("graph?resource=box")
    expect(simulated.region("Attributes")).to_contain_text(str(large))
    simulated.node("key").click()
    expect(simulated.button("Show value")).to_be_visible()
    assert not any(secret in simulated.stoker.api.send("GET", url).text for url in set(answers))

    simulated.button("Show value").click()
    expect(simulated.region("Attributes")).to_contain_text(secret)
    simulated.open("details")
    simulated.button("Show pass/word").click()
    expect(simulated.region("Outputs")).to_contain_text(secret)
    simulated.button("Hide pass/word").click()
    expect(page.get_by_role("main")).not_to_contain_text(secret)


def test_a_running_resource_goes_on_in_the_timeline_of_a_failed_operation(simulated):
    simulated.create(hot({"bad": thing(fail=True), "slow": thing(wait_secs=-1)}), "CREATE_FAILED")
    simulated.open("timeline")
    took = simulated.page.locator(".span.busy .took")
    expect(took).to_be_visible()
    simulated.stoker.world.run_for(600)
    expect(took).to_contain_text("10 min")


def test_filters_search_every_event_know_the_badges_words_and_survive_back(simulated, monkeypatch):
    monkeypatch.setattr(event_search, "MOST_SEARCHED", 120)
    simulated.create(hot({"early": thing(fail=True)}), "CREATE_FAILED")
    simulated.update(template=hot({f"r{number}": resource("OS::Heat::None") for number in range(70)}))
    page = simulated.page
    rows = page.locator("tbody tr")

    simulated.open("events")
    expect(rows).to_have_count(100)
    page.get_by_label("Search the events").fill("Create failed")
    expect(page.get_by_text("None of the newest 120 events matches.")).to_be_visible()
    simulated.button("Search older").click()
    expect(rows.get_by_role("link")).to_have_text(["shop", "early"])
    expect(simulated.button("Search older")).to_be_hidden()

    for address, label, words, found in (
        ("timeline", "Filter resources", "Delete complete", page.locator("a.span")),
        ("graph", "Find a resource", "Create complete", page.get_by_text("70 matches")),
        (None, "Filter by name", "Update complete", rows),
    ):
        simulated.open(address) if address else page.get_by_role("link", name="Stoker", exact=True).click()
        page.get_by_label(label).fill(words)
        simulated.open("details")
        expect(simulated.region("Outputs")).to_be_visible()
        page.go_back()
        expect(page.get_by_label(label)).to_have_value(words)
        expect(found).to_have_count(1)


def test_a_schedule_has_its_own_zone_and_says_what_came_of_a_firing(simulated):
    def daily(hour, **does):
        return resource("Stoker::ScheduledAction", cron=f"0 {hour} * * *", timezone="Asia/Tokyo", **does)

    web = scaling_group(1, definition={"type": "OS::Heat::None"}, group={"max_size": 3, "cooldown": 7200})
    group, policy = {"get_resource": "web"}, {"get_resource": "down"}
    schedules = {
        "a": daily(8, group=group, desired_capacity=9),
        "b": daily(9, policy=policy),
        "c": daily(10, policy=policy),
    }
    simulated.create(site(web, **schedules))
    for _ in range(48):
        simulated.stoker.world.run_for(3600)
        simulated.stoker.world.engine.fire_schedules()

    simulated.open("schedules")
    last, following = (simulated.page.locator(f"td[data-heading={heading}]") for heading in ("Last", "Next"))
    expect(last.locator(".badge")).to_have_text(["Capped", "Ignored"])
    expect(last).to_contain_text(["8:00:00", "from 3 to 2", "cooling down"])
    expect(following).to_contain_text(["8:00:00 AM GMT+9", "9:00:00 AM GMT+9", "10:00:00 AM GMT+9"])


def test_an_address_of_nothing_says_so_and_leads_on(simulated):
    simulated.create(hot({"a": thing()}))
    page, home = simulated.page, f"{simulated.stoker.url}/ui/#"

    def follow(said, link):
        expect(page.get_by_role("main")).to_contain_text(said)
        page.get_by_role("link", name=link, exact=True).click()

    simulated.open("graph?resource=b")
    follow("no resource b", "Look for it in the events")
    expect(page.get_by_label("Search the events")).to_have_value("b")
    for operation in ("999999", "x"):
        simulated.open(f"timeline?operation={operation}")
        follow("No such operation", "See the latest")
        expect(page.locator("a.span")).to_have_count(1)
    page.goto(f"{home}/dmeo")
    follow("No stacks in the project dmeo", "demo")
    expect(page.get_by_role("link", name="shop")).to_be_visible()
    page.goto(f"{home}/demo/shop/an-old-id/graph")
    follow("There is no stack shop", "Look for it by name")
    expect(page.get_by_role("link", name="shop")).to_be_visible()


def test_nothing_is_squeezed_or_cut_off_on_a_phone(simulated, tmp_path):
    (state := tmp_path / "state").write_text("broken")
    simulated.create(
        hot({"db": resource("Test::Disk", file=str(state)), "web": indexed_group(2, None, member(wait_secs=70))})
    )
    simulated.call("POST", "/drift", {})
    simulated.stoker.world.run_for(60)
    page = simulated.page
    page.set_viewport_size({"width": 375, "height": 700})

    def expect_room(selector, *, least_width=0, most_height=700):
        box = page.locator(selector).first.bounding_box()
        assert box["width"] >= least_width and box["height"] <= most_height and box["x"] + box["width"] <= 375
        wide = "all => all.filter(one => one.scrollWidth > one.clientWidth).length"
        assert page.locator("html, main, .tab, .scrolls, .gantt").evaluate_all(wide) == 0

    page.goto(f"{simulated.stoker.url}/ui/#/demo")
    expect_room(".tally", most_height=25)
    expect(page.locator("td time")).to_contain_text("min ago")  # by the server's clock, which is not the browser's
    simulated.open("timeline")
    expect_room(".span .track", least_width=100)
    ticks = [tick.bounding_box() for tick in page.locator(".axis .track span").all()]
    assert len(ticks) > 1 and all(one["x"] + one["width"] < other["x"] for one, other in pairwise(ticks))
    simulated.open("drift")
    expect_room(".tab .headline .muted", least_width=200, most_height=50)
