"""Creating, updating and deleting a stack in the console, each with its plan first."""

import base64

from playwright.sync_api import expect

from app.engine.operations.definition_history import MOST_KEPT
from app.service.admin import tokens
from tests.support.world import hot

TEMPLATE = """\
heat_template_version: 2021-04-16
parameters:
  zone: {type: string, description: Where the data lives}
  owner: {type: string, default: nobody}
  password: {type: string, hidden: true, default: hunter2-hunter2}
resources:
  db: {type: Test::Disk, properties: {zone: {get_param: zone}}}
  site: {type: lib/site.yaml}
  logs: {type: Test::Disk, deletion_policy: Retain}
outputs:
  given: {value: [{get_param: owner}, {get_file: logo.png}]}
"""
SITE = "heat_template_version: 2021-04-16\ndescription: 名前\nresources:\n  page: {type: OS::Heat::None}\n"
LOGO = bytes(range(256))


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_a_stack_is_created_updated_compared_and_deleted(simulated):
    page, api = simulated.page, simulated.stoker.api
    problem, entries = page.get_by_role("alert"), page.locator(".entry b")
    page.goto(f"{simulated.stoker.url}/ui/#/demo")
    simulated.button("New stack").click()
    page.get_by_label("Stack name").fill("shop")
    page.get_by_label("Open the template's file").set_input_files(upload("shop.yaml", b"\xe9\xff"))
    expect(problem).to_contain_text("shop.yaml is not text")
    as_saved = TEMPLATE.replace("\n", "\r\n").encode("utf-8-sig")
    page.get_by_label("Open the template's file").set_input_files(upload("shop.yaml", as_saved))
    page.get_by_label("zone").fill("a")
    expect(page.get_by_label("password")).to_have_value("")
    page.get_by_label("Environment", exact=True).fill("parameters: {owner: alice}")
    expect(page.get_by_label("owner")).to_have_value("alice")

    page.get_by_label("Add files").set_input_files(
        [upload("site.yaml", SITE.encode("utf-16")), upload("logo.png", LOGO)]
    )
    expect(page.get_by_label("Name of logo.png")).to_be_visible()
    simulated.button("Make a plan").click()
    expect(problem).to_contain_text("lib/site.yaml")
    page.get_by_label("Name of site.yaml").fill("lib/site.yaml")
    simulated.button("Make a plan").click()
    expect(entries).to_have_text(["db", "site", "site/page", "logs"])
    page.get_by_label("zone").fill("b")
    edited = page.get_by_text("the plan does not have those edits")
    expect(edited).to_be_visible()
    simulated.button("Make a plan").click()
    expect(edited).to_be_hidden()
    expect(page.get_by_role("navigation", name="Saved plans").get_by_role("link")).to_contain_text(["shop", "shop"])
    page.reload()
    simulated.button("Create").click()
    assert api.get("/stacks")["stacks"] == []
    simulated.confirm("Create")
    expect(simulated.status).to_have_text("Create in progress")
    simulated.path = f"/stacks/shop/{api.get('/stacks')['stacks'][0]['id']}"
    stack = simulated.wait("CREATE_COMPLETE")
    assert stack["parameters"]["zone"] == "b"
    assert stack["outputs"][0]["output_value"] == ["alice", base64.encodebytes(LOGO).decode()]
    assert simulated.call("GET", "/files")["lib/site.yaml"] == SITE

    page.get_by_role("link", name="Plans").click()
    simulated.button("Change the template or its files").click()
    editor = page.get_by_label("Template", exact=True)
    expect(editor).to_have_value(TEMPLATE)
    editor.fill(
        TEMPLATE.replace("  owner:", "  size: {type: number}\n  owner:").replace("hunter2-hunter2", "sesame-sesame")
    )
    page.get_by_label("size").fill("3")
    page.get_by_label("Add files").set_input_files(upload("site.yaml", SITE.replace("page", "home").encode()))
    page.get_by_label("Name of site.yaml").fill("lib/site.yaml")
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("heading", name="No changes")).to_be_visible()
    page.go_back()
    simulated.button("Make a plan").click()
    expect(entries).to_have_text(["site", "site/home", "site/page"])
    simulated.button("Apply").click()
    simulated.confirm("Apply")
    simulated.finish("UPDATE_COMPLETE")

    page.get_by_role("link", name="Changes").click()
    expect(simulated.region("Template").locator("ins")).to_have_text("size: {type: number}")
    expect(simulated.region("lib/site.yaml").locator("del, ins")).to_contain_text(["page", "home"])
    expect(simulated.region("Parameters").locator("code")).to_have_text(["password", "size"])
    assert "hunter2" not in page.content() and "sesame" not in page.content()

    simulated.button("Delete").click()
    expect(page.locator(".entry").filter(has_text="left as it is").locator("b")).to_have_text("logs")
    simulated.button("Delete the stack").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(["db"])
    simulated.confirm("Destroy data and delete")
    simulated.finish("DELETE_COMPLETE")


def test_the_latest_changes_are_kept_with_rollbacks_and_a_reader_gets_no_text(api, world):
    def template(value, **more):
        return hot({"a": {"type": "OS::Heat::TestResource", "properties": {"value": f"value-{value}", **more}}})

    path = api.create(template(0))
    for value in range(1, MOST_KEPT + 1):
        api.ok("PUT", path, {"template": template(value)}, 202)
    api.ok("PATCH", path, {}, 202)
    api.settle(path, "UPDATE_COMPLETE")
    api.ok("PATCH", path, {"template": template("bad", fail=True), "disable_rollback": False}, 202)
    api.settle(path, "ROLLBACK_COMPLETE")

    latest = api.get(f"{path}/changes")
    assert [one["action"] for one in latest["operations"]] == ["ROLLBACK", *["UPDATE"] * (MOST_KEPT - 1)]
    [undone] = latest["differences"]
    assert "value-bad" in undone["before"] and f"value-{MOST_KEPT}" in undone["after"]
    [oldest] = api.get(f"{path}/changes?operation={latest['operations'][-1]['id']}")["differences"]
    assert "value-2\n" in oldest["before"] and "value-3\n" in oldest["after"]
    api.refused(404, "GET", f"{path}/changes?operation=1")

    reader = tokens.create(world.database, "demo", tokens.Role.READER)[1]
    [masked] = api.get(f"{path}/changes", token=reader)["differences"]
    assert masked == {"kind": "template", "name": "template", "before": "******", "after": "******"}


def test_a_parsed_template_comes_back_as_text_that_means_the_same_and_its_diff_has_no_secret(api):
    def template(*secrets):
        hidden = {f"p{at}": {"type": "string", "hidden": True, "default": one} for at, one in enumerate(secrets)}
        awkward = [
            "0644",
            "yes",
            "1e3",
            "1:30",
            "~",
            "2021-04-16",
            " a\n\tb \n\n",
            "a\r\nb",
            "\x85",
            "名前",
            1e30,
            {"<<": 1},
        ]
        return hot({"a": {"type": "OS::Heat::Value", "properties": {"value": awkward}}}, parameters=hidden)

    path = api.create(template())
    api.ok("PATCH", path, {"template": api.get(f"{path}/source")["template"]}, 202)
    assert api.get(f"{path}/template") == template()
    assert api.get(f"{path}/changes")["differences"] == []

    api.ok("PATCH", path, {"template": template("'canary: it's", "first-canary\nsecond-canary\n")}, 202)
    shown = api.send("GET", f"{path}/changes").text
    assert "hidden: true" in shown and "canary" not in shown
