"""A plan in Markdown, read back with a CommonMark parser."""

from markdown_it import MarkdownIt

from tests.cli.terminal import write
from tests.support.cloud import server
from tests.support.world import hot, resource

HOSTILE = "x ``` ```` @everyone <img src=x> <details> [a](b) **b** | #1\n```\n# heading"


def outside_code(text):
    blocks = [token for token in MarkdownIt().parse(text) if token.type != "fence"]
    parts = (part for token in blocks for part in token.children or [token])
    return " ".join(part.content for part in parts if part.type != "code_inline")


def test_users_text_stays_text_and_secrets_stay_masked(stoker):
    def template(text):
        values = {"value": {"a": text, "secret": {"get_param": "password"}}}
        resources = {HOSTILE: resource("OS::Heat::Value", **values), f"`{HOSTILE}": server(zone=text)}
        return write("t.yaml", hot(resources, parameters={"password": {"type": "string", "hidden": True}}))

    stoker(f"stack deploy shop -t {template('one')} -P password=old-secret")
    text = stoker(f"stack plan shop -t {template(HOSTILE)} -P password=new-secret -f markdown", 1)
    assert "@everyone" in text and "-secret" not in text
    assert outside_code(text).split() == [
        "Plan",
        "for",
        "Will",
        "change:",
        "2",
        "to",
        "update",
        "Will",
        "fail:",
        "1",
        "These",
        "will",
        "fail:",
    ]


def test_a_large_plan_fits_a_comment_and_its_failures_stay_in_sight(stoker):
    stoker(f"stack deploy shop -t {write('t.yaml', hot({'last': server(zone='a')}))}")
    many = {f"{'名' * 100}{number}": server() for number in range(200)}
    line = f"stack plan shop -t {write('t.yaml', hot(many | {'last': server(zone='b')}))} -f markdown"
    text = stoker(line, 1)
    shown, _, folded = text.partition("<details>")
    assert len(text.encode()) < 65_536
    assert "200 to create" in shown and "last: " in shown
    assert "more lines" in folded and folded.endswith("```\n\n</details>\n")
    assert stoker(f"{line} --expand", 1).count("will be created") == 200
