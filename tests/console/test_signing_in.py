from playwright.sync_api import expect

from app.service.admin import tokens
from tests.console.driving import thing
from tests.console.serving import Served
from tests.support.api import TOKEN
from tests.support.openstack import SimulatedCloud
from tests.support.openstack.operated import operated
from tests.support.servers import wait_until
from tests.support.stoker import stoker_up
from tests.support.world import hot


def sign_in(page, token, project="demo"):
    page.get_by_label("Token").fill(token)
    page.get_by_label("Project").fill(project)
    page.keyboard.press("Enter")


def test_a_token_is_asked_for_and_kept_only_in_the_tab(page, stoker):
    stoker.wait(stoker.create("listed", hot()), "CREATE_COMPLETE")
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    assert f"Console {stoker.url}/ui/" in stoker.log.read_text()

    policy = page.goto(f"{stoker.url}/ui").headers["content-security-policy"]
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    sign_in(page, stoker.token)
    expect(page.get_by_role("link", name="listed")).to_be_visible()
    page.reload()
    expect(page.get_by_role("link", name="listed")).to_be_visible()

    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert all(url.startswith(stoker.url) and stoker.token not in url for url in [*urls, page.url])
    assert page.evaluate("localStorage.length") == 0 and page.context.cookies() == []
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert stoker.token not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_reader_follows_a_link_to_a_stack_and_can_only_look(simulation, page):
    stoker = simulation
    path = stoker.create("looked-at", hot({"a": thing()}))
    made = tokens.create(stoker.world.database, "demo", tokens.Role.READER)[1]

    page.goto(f"{stoker.url}/ui/#/demo{path.removeprefix('/stacks')}/graph")
    sign_in(page, made)
    expect(page.locator(".node")).to_have_count(1)
    expect(page.get_by_role("button", name="Protect")).to_be_disabled()

    page.goto(f"{stoker.url}/ui/#/other")
    page.reload()
    expect(page.get_by_role("heading", name="The project other cannot be opened")).to_be_visible()
    page.get_by_role("link", name="Go back to demo").click()
    expect(page.get_by_role("link", name="looked-at")).to_be_visible()
    expect(page.get_by_role("button", name="New stack")).to_be_disabled()


def test_a_keystone_token_opens_its_own_project_and_no_other(page, port, tmp_path):
    with operated(SimulatedCloud(), tmp_path) as stoker:
        url = Served(stoker.api, port).url
        made = stoker.send("p1.alice", "POST", "/stacks", {"stack_name": "shop", "template": hot()})
        assert made.status_code == 201
        page.goto(f"{url}/ui/")
        expect(page.get_by_text("openstack token issue")).to_be_visible()
        expect(page.get_by_label("Project id")).to_have_value("")

        stoker.keystone.service_user_may_check = False
        sign_in(page, "p1.bob", "p1")
        expect(page.get_by_role("alert")).to_contain_text("Tokens cannot be checked")
        stoker.keystone.service_user_may_check = True
        sign_in(page, "p2.carol", "p1")
        expect(page.get_by_role("alert")).to_contain_text("cannot open the project p1")
        assert page.evaluate("sessionStorage.getItem('stoker.token')") is None

        sign_in(page, "p1.bob", "p1")
        page.get_by_role("link", name="shop").click()
        page.get_by_role("button", name="Protect").click()
        page.get_by_role("link", name="Events").click()
        expect(page.get_by_role("table")).to_contain_text("turned on by bob")
        page.goto("about:blank")


def test_a_server_that_is_gone_or_hangs_is_reported_at_sign_in_and_after(simulation, page):
    held = []
    alert = page.get_by_role("alert")
    page.clock.install()
    page.goto(f"{simulation.url}/ui/#/demo")

    page.route("**/v1/**", lambda route: route.abort())
    sign_in(page, TOKEN)
    expect(alert).to_contain_text("cannot be reached")
    page.route("**/v1/**", lambda route: route.fulfill(content_type="text/html", body="Log in to the network"))
    page.keyboard.press("Enter")
    expect(alert).to_contain_text("other than Stoker")
    page.unroute("**/v1/**")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No stacks in the project demo")).to_be_visible()

    page.route("**/v1/**", lambda route: held.append(route))
    wait_until(lambda: page.title() and held)  # Playwright serves routes only during a call
    page.clock.fast_forward(10_000)
    expect(page.get_by_text("slow to answer")).to_be_visible()
    page.clock.fast_forward(90_000)
    expect(alert).to_contain_text("did not answer")
    page.unroute("**/v1/**")
    page.clock.fast_forward(90_000)
    expect(alert).to_be_hidden()


def test_without_authentication_it_opens_at_once_and_says_when_the_server_is_gone(page, tmp_path):
    with stoker_up(tmp_path, "--auth", "none", STOKER_FLOWER_URL="https://flower.example/tasks-here/") as stoker:
        stoker.create("open", hot())
        page.goto(f"{stoker.url}/ui/#/demo")
        expect(page.get_by_role("link", name="Flower")).to_have_attribute("href", "https://flower.example/tasks-here")
        page.get_by_role("link", name="open").click()
        page.get_by_role("button", name="Protect").click()
        expect(page.get_by_text("Protected", exact=True)).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_the_theme_follows_the_system_until_it_is_chosen(simulation, page):
    def is_dark():
        return page.evaluate("getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)[0] < 128")

    page.add_init_script(f"sessionStorage.setItem('stoker.token', {TOKEN!r})")
    page.goto(f"{simulation.url}/ui/")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert not is_dark()
