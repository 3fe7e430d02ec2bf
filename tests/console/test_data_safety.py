"""Data at risk in a plan, readings, and what a repair would do."""

from playwright.sync_api import expect

from tests.support.world import hot, resource

MARKUP = "<img src=x onerror=alert(1)>"


def disk(**properties):
    return resource("Test::Disk", **properties)


def test_a_plan_that_destroys_data_in_a_protected_stack_is_confirmed_by_name(console):
    console.create(hot({"db": disk(zone="a"), MARKUP: disk(zone="c")}))
    console.call("PUT", "/protection", {"protected": True})
    console.call("PUT", "/plan?save=true", {"template": hot({"db": disk(zone="b"), "log": disk(zone="c")})})
    page = console.page

    console.open("plans")
    expect(page.locator(".entry").filter(has_text="Destroys data").locator("b")).to_have_text(["db", MARKUP])
    expect(page.locator(".entry b")).to_have_text(["db", MARKUP, "log"])
    expect(page.get_by_role("heading", name="destroys data in 2 resources")).to_be_visible()
    expect(page.locator(".entry").filter(has_text="deleted first").locator("b")).to_have_text("db")
    expect(page.locator(".callout code")).to_have_text(f'renamed_from: "{MARKUP}"')

    console.button("Apply").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(["db", MARKUP])
    console.confirm("Destroy data and apply")
    expect(console.status).to_have_text("Update complete")


def test_a_plan_shows_that_a_protected_resource_would_refuse(console):
    console.create(hot({"db": disk() | {"deletion_policy": "Protect"}}))
    console.call("PUT", "/plan?save=true", {"template": hot()})

    console.open("plans")
    expect(console.page.locator(".entry .callout.bad")).to_contain_text("deletion_policy Protect")
    expect(console.page.locator(".callout.warn")).to_contain_text("Protect: db.")
    expect(console.button("Apply")).to_be_disabled()

    console.button("Delete").click()
    expect(console.button("Delete the stack")).to_be_disabled()
    expect(console.page.locator(".callout.warn")).to_contain_text("Protect: db.")


def test_readings_are_shown_in_drift_in_why_and_on_the_resource(console, tmp_path):
    states = {"a": "broken", "b": "fine", "c": f"unreachable {MARKUP}"}
    for name, state in states.items():
        (tmp_path / name).write_text(state)
    console.create(hot({name: disk(file=str(tmp_path / name)) for name in states} | {"box": resource("Test::Opaque")}))
    page = console.page

    console.open("drift")
    console.button("Check now").click()
    expect(page.locator(".entry .badge")).to_have_text(["Failed", "Unreadable"])
    expect(page.locator(".entry .tag")).to_have_text(["A repair leaves it as it is"])
    expect(page.get_by_role("region", name="Not read").get_by_role("link")).to_have_text(["box"])
    expect(console.button("Check now")).to_be_enabled()
    expect(console.button("Repair")).to_be_disabled()

    console.call("POST", "/actions", {"check": None})
    console.wait("CHECK_FAILED")
    console.open("why")
    expect(page.locator("td .badge")).to_have_text(["Failed", "Unknown"])
    page.get_by_role("cell").get_by_role("link", name="c", exact=True).click()
    reading = console.panel.get_by_role("region", name="Last reading")
    expect(reading).to_contain_text("Unknown")
    expect(reading).to_contain_text(states["c"])


def test_a_resource_in_transition_is_shown_as_such(console, tmp_path):
    (state := tmp_path / "state").write_text("unreachable")
    console.create(hot({"db": disk(file=str(state))}))

    def in_transition(route):
        # The engine reports a transition only after it has waited for it, on the real clock.
        answer = route.fetch()
        route.fulfill(response=answer, body=answer.text().replace('"drift":"unreadable"', '"drift":"in transition"'))

    console.page.route(f"**{console.path}/drift", in_transition)
    console.open("drift")
    console.button("Check now").click()
    expect(console.page.locator(".entry .badge.busy")).to_have_text("In transition")
    console.page.unroute_all(behavior="ignoreErrors")
