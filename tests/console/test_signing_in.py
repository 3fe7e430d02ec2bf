import subprocess

from playwright.sync_api import expect

from tests.console.driving import thing
from tests.support.stoker import BIN, stoker_up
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


def test_a_reader_follows_a_link_to_a_stack_and_can_only_look(page, stoker):
    path = stoker.create("looked-at", hot({"a": thing()}))
    command = [BIN / "stoker", "token", "create", "--project", "demo", "--role", "reader"]
    made = subprocess.run(command, env=stoker.env, capture_output=True, text=True, check=True)

    page.goto(f"{stoker.url}/ui/#/demo{path.removeprefix('/stacks')}/graph")
    sign_in(page, next(word for word in made.stdout.split() if word.startswith("stoker_")))
    expect(page.locator(".node")).to_have_count(1)
    expect(page.get_by_role("button", name="Protect")).to_be_disabled()


def test_without_authentication_it_opens_at_once_and_says_when_the_server_is_gone(page, tmp_path):
    with stoker_up(tmp_path, "--auth", "none", STOKER_FLOWER_URL="https://flower.example/tasks-here/") as stoker:
        stoker.create("open", hot())
        page.goto(f"{stoker.url}/ui/#/demo")
        expect(page.get_by_role("link", name="Flower")).to_have_attribute("href", "https://flower.example/tasks-here")
        page.get_by_role("link", name="open").click()
        page.get_by_role("button", name="Protect").click()
        expect(page.get_by_text("Protected", exact=True)).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_the_theme_follows_the_system_until_it_is_chosen(console):
    page = console.page

    def is_dark():
        return page.evaluate("getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)[0] < 128")

    page.goto(f"{console.stoker.url}/ui/")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert not is_dark()
