"""Each button changes the real stack."""

from playwright.sync_api import expect

from tests.console.driving import member, thing
from tests.support.groups import indexed_group, scaling_group
from tests.support.world import hot, resource

VERSION = {"get_param": "version"}
PARAMETERS = {"version": {"type": "string", "default": "v1"}}


def test_a_rollout_is_paused_resumed_and_aborted(console):
    rolling = {"max_batch_size": 1, "checkpoints": [{"size": 1}, {"size": 2}]}
    web = indexed_group(3, rolling, member(value=VERSION))
    console.create(hot({"web": web}, parameters=PARAMETERS))
    console.call("PATCH", body={"parameters": {"version": "v2"}})
    page = console.page
    stage, tiles = page.locator(".group .badge"), page.locator(".tile")

    def expect_held_with(up_to_date):
        expect(page.locator(".tile.revision-0.serving")).to_have_count(up_to_date)
        expect(stage).to_have_text("Awaiting approval")

    console.open("groups")
    expect_held_with(1)
    colours = tiles.evaluate_all("all => all.map(tile => getComputedStyle(tile).backgroundColor)")
    assert colours[0] != colours[1] == colours[2]
    tiles.first.focus()
    page.keyboard.press("ArrowRight")
    expect(tiles.nth(1)).to_be_focused()

    console.button("Pause").click()
    expect(stage).to_have_text("Paused")
    console.button("Resume").click()
    expect_held_with(1)
    expect(console.button("Resume")).to_be_disabled()
    console.button("Approve").click()
    expect_held_with(2)

    console.button("Abort").click()
    console.confirm("Cancel")
    assert console.call("GET", "/groups/web")["group"]["rollout"]["abort_reason"] is None
    console.button("Abort").click()
    console.confirm("Roll back")
    expect(console.status).to_have_text("Rollback complete")


def test_a_plan_is_made_read_and_applied_and_leaves_a_hidden_parameter_alone(console):
    parameters = PARAMETERS | {"password": {"type": "string", "hidden": True}}
    resources = {
        "disk": thing(update_replace_value=VERSION),
        "user": thing(value={"get_resource": "disk"}),
        "login": thing(value={"get_param": "password"}),
    }
    console.create(hot(resources, parameters=parameters), parameters={"password": "hunter2-hunter2"})
    older = console.call("PATCH", "/plan?save=true", {})["plan"]["id"]
    page = console.page

    console.open("plans")
    page.get_by_label("version").fill("v2")
    console.button("Make a plan").click()
    disk = page.locator(".entry").filter(has_text="Forces replacement")
    expect(disk.locator("del, ins")).to_have_text(["v1", "v2"])
    expect(page.locator(".entry b")).to_have_text(["disk", "user"])
    assert "hunter2" not in page.content()

    console.button("Apply").click()
    console.confirm("Apply")
    expect(console.status).to_have_text("Update complete")
    assert console.wait("UPDATE_COMPLETE")["parameters"]["version"] == "v2"

    console.open(f"plans?plan={older}")
    expect(console.button("Apply")).to_be_disabled()
    console.button("Discard").click()
    console.confirm("Cancel")
    assert [plan["id"] for plan in console.call("GET", "/plans")["plans"]] == [older]
    console.button("Discard").click()
    console.confirm("Discard")
    expect(page.get_by_text("No saved plans")).to_be_visible()


def test_a_failure_shows_its_cause_and_is_retried(console, tmp_path):
    (in_the_way := tmp_path / "motd").write_text("someone else's")
    console.create(hot({"motd": resource("Stoker::Local::File", path=str(in_the_way))}), "CREATE_FAILED")

    console.open("graph")
    console.page.get_by_role("link", name="See the cause").click()
    expect(console.page.locator("section").filter(has_text="First cause")).to_contain_text(str(in_the_way))
    in_the_way.unlink()
    console.button("Retry").click()
    expect(console.status).to_contain_text("complete")
    assert in_the_way.read_text() == ""


def test_drift_is_found_and_repaired(console, tmp_path):
    motd = tmp_path / "motd"
    console.create(hot({"motd": resource("Stoker::Local::File", path=str(motd), content="hello\nworld")}))
    motd.write_text("hello\nthere")

    console.open("drift")
    console.button("Check now").click()
    expect(console.page.locator("del, ins")).to_have_text(["world", "there"])
    console.button("Repair").click()
    console.confirm("Repair")
    expect(console.status).to_have_text("Update complete")
    assert motd.read_text() == "hello\nworld"
    expect(console.page.locator(".tab .badge")).to_have_text(["Repaired", "Put back"])
    expect(console.button("Repair")).to_be_disabled()

    console.update(parameters={})
    expect(console.page.locator(".tab .badge").first).to_have_text("Out of date")


def test_protection_is_put_on_and_taken_off(console):
    console.create(hot())
    console.open("details")
    console.button("Protect").click()
    console.button("Unprotect").click()
    assert console.stoker.call("DELETE", console.path).status == 409
    expect(console.page.locator(".heading button.risky")).to_be_disabled()
    console.confirm("Unprotect")
    expect(console.button("Protect")).to_be_visible()
    console.call("DELETE")
    expect(console.status).to_have_text("Delete complete")


def test_schedules_are_listed_for_the_stack_and_the_project(console):
    morning = resource("Stoker::ScheduledAction", cron="0 8 1 1 *", group={"get_resource": "web"}, min_size=2)
    console.create(hot({"web": scaling_group(0, definition={"type": "OS::Heat::None"}), "morning": morning}))
    row = console.page.get_by_role("row").filter(has_text=console.name)

    console.open("schedules")
    expect(row).to_contain_text("Sets web: smallest size 2")
    console.page.get_by_role("navigation", name="Project").get_by_role("link", name="Schedules").click()
    expect(console.page.get_by_role("heading", level=1)).to_have_text("Schedules")
    expect(row).to_contain_text("0 8 1 1 *")
