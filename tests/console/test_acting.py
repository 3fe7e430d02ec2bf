"""A button does what was asked, of the stack that was meant, or says why it cannot."""

from playwright.sync_api import expect

from tests.console.driving import member, thing
from tests.support.api import TOKEN
from tests.support.groups import indexed_group
from tests.support.servers import wait_until
from tests.support.world import as_files, hot, resource

VERSION = {"get_param": "version"}
PARAMETERS = {"version": {"type": "string", "default": "v1"}}


def test_an_abort_is_tied_to_its_page_is_sent_while_another_action_hangs_and_leaves_no_current_revision(simulated):
    web = indexed_group(3, {"max_batch_size": 1, "checkpoints": [{"size": 1}]}, member(value=VERSION))
    simulated.create(hot({"web": web}, parameters=PARAMETERS))
    simulated.update(None, parameters={"version": "v2"})
    simulated.stoker.world.run_for(60)
    page, held = simulated.page, []
    dialog = page.get_by_role("dialog")

    simulated.open("plans")
    expect(simulated.button("Make a plan")).to_be_disabled()
    simulated.open("groups")
    simulated.button("Abort").click()
    expect(dialog).to_be_visible()
    page.go_back()
    expect(dialog).to_be_hidden()
    page.go_forward()
    expect(simulated.button("Abort")).to_be_enabled()
    expect(dialog).to_be_hidden()

    page.route("**/rollouts/pause", lambda route: held.append(route))
    simulated.button("Pause").click()
    expect(simulated.button("Pause")).to_be_disabled()
    simulated.button("Abort").click()
    simulated.confirm("Stop here")
    expect(page.locator(".notice")).to_contain_text("Rollout aborted")
    expect(simulated.button("Approve")).to_be_disabled()
    simulated.wait("UPDATE_FAILED")
    wait_until(lambda: page.title() and held)[0].continue_()
    expect(page.locator(".notice.bad")).to_contain_text("no rollout in progress")
    expect(page.locator(".legend li")).to_contain_text(["aborted revision, 1 member", "earlier revision, 2 members"])
    expect(page.locator(".tile.revision-0")).to_have_count(0)


def test_a_dialog_does_not_outlive_a_sign_out(simulated):
    simulated.create(hot())
    simulated.call("PUT", "/protection", {"protected": True})
    page = simulated.page
    simulated.open("details")
    simulated.button("Unprotect").click()
    expect(page.get_by_role("dialog")).to_be_visible()

    page.evaluate("sessionStorage.setItem('stoker.token', 'revoked')")
    expect(page.get_by_role("alert")).to_contain_text("no longer valid")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(simulated.button("Unprotect")).to_be_enabled()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_hidden_parameter_gets_exactly_what_is_typed_or_pasted(simulated):
    names = ("typed", "pasted", "left")
    template = hot(parameters={name: {"type": "string", "hidden": True} for name in names})
    template["outputs"] = {name: {"value": {"get_param": name}} for name in names}
    simulated.create(template, parameters=dict.fromkeys(names, "old-secret"))
    page = simulated.page
    page.context.grant_permissions(["clipboard-write"])

    simulated.open("plans")
    expect(page.get_by_label("typed")).to_have_attribute("type", "password")
    page.get_by_label("typed").press_sequentially("newpw")
    page.get_by_label("left").press_sequentially("x")
    page.keyboard.press("Backspace")
    page.evaluate("navigator.clipboard.writeText('BEGIN\\r\\nkey\\r\\nEND\\r\\n')")
    page.get_by_label("pasted").press("ControlOrMeta+v")
    expect(page.get_by_text("Clear the 3 lines pasted")).to_be_visible()
    simulated.button("Make a plan").click()
    simulated.button("Apply").click()
    simulated.confirm("Apply")
    simulated.finish("UPDATE_COMPLETE")

    outputs = simulated.call("GET")["stack"]["outputs"]
    assert [one["output_value"] for one in outputs] == ["newpw", "BEGIN\nkey\nEND\n", "old-secret"]


def test_a_nested_stack_is_changed_through_its_root_or_with_a_warning(simulated):
    inner = hot({"a": thing(value=VERSION)}, parameters=PARAMETERS)
    simulated.create(hot({"site": resource("inner.yaml")}), files=as_files(inner=inner))
    nested = simulated.call("GET", "/graph")["resources"][0]["nested"]
    simulated.path = f"/stacks/{nested['name']}/{nested['id']}"
    assert simulated.call("PATCH", "/plan?save=true", {"parameters": {"version": "v2"}})["plan"]["stack_is_nested"]
    page = simulated.page

    simulated.open("plans")
    simulated.button("Apply").click()
    expect(page.get_by_role("dialog")).to_contain_text("behind its parent")
    simulated.confirm("Cancel")
    expect(simulated.button("Make a plan").or_(simulated.button("Delete"))).to_have_count(0)
    page.locator(".callout").get_by_role("link", name="shop").click()
    expect(simulated.button("Make a plan")).to_be_enabled()


def test_an_update_that_failed_on_an_edited_file_was_foreseen_and_can_be_repaired(console, tmp_path):
    motd = tmp_path / "motd"
    console.create(
        hot({"motd": resource("Stoker::Local::File", path=str(motd), content=VERSION)}, parameters=PARAMETERS)
    )
    motd.write_text("by hand")
    page = console.page

    console.open("plans")
    page.get_by_label("version").fill("v2")
    page.keyboard.press("Enter")
    expect(page.locator(".entry .callout.bad")).to_contain_text("edited by hand")
    console.button("Apply").click()
    console.confirm("Apply anyway")
    page.get_by_role("link", name="Look for drift").click()
    console.button("Check now").click()
    expect(page.locator("ins")).to_have_text("by hand")
    console.button("Repair and retry").click()
    console.confirm("Repair and retry")
    expect(console.status).to_have_text("Update complete")
    expect(page.locator(".tab .badge").first).to_have_text("Repaired")
    assert motd.read_text() == "v2"
