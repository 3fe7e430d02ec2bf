"""A stack outlives the global environment that it was built with."""

import json
import shutil
import subprocess

from tests.support.groups import scaling_group, site
from tests.support.servers import wait_until
from tests.support.stoker import BIN, Stoker, stoker_up
from tests.support.world import hot, resource

ENVIRONMENT = "resource_registry: {'Site::Web': types/web.yaml}\nparameter_defaults: {colour: blue}\n"
WEB = hot(
    {"page": resource("page.yaml", text={"list_join": [" ", [{"get_param": "release"}, {"get_param": "colour"}]]})},
    {"page": {"get_attr": ["page", "html"]}},
    {"release": {"type": "string"}, "colour": {"type": "string"}},
)
PARTS = [{"get_file": "head.html"}, {"get_param": "text"}]
PAGE = hot(
    {
        "html": resource(
            "OS::Heat::Value", value={"list_join": ["", [{"get_file": "head.html"}, {"get_param": "text"}]]}
        )
    },
    {"html": {"get_attr": ["html", "value"]}},
    {"text": {"type": "string"}},
)


def shop(release):
    group = scaling_group(1, definition={"type": "Site::Web", "properties": {"release": release}})
    return site(group, {"pages": {"get_attr": ["web", "outputs_list", "page"]}})


def test_a_stack_works_after_the_folder_is_removed(tmp_path):
    folder = tmp_path / "environment.d"
    (folder / "types").mkdir(parents=True)
    (folder / "site.yaml").write_text(ENVIRONMENT)
    for name, text in {"web.yaml": json.dumps(WEB), "page.yaml": json.dumps(PAGE), "head.html": "<p>"}.items():
        (folder / "types" / name).write_text(text)

    def pages():
        return stoker.call("GET", path).json()["stack"]["outputs"][0]["output_value"]

    def ask(method, part, body, expected):
        response = stoker.call(method, path + part, body)
        assert response.status < 300, response.data
        stoker.wait(path, expected)

    with stoker_up(tmp_path, STOKER_ENVIRONMENT_DIR=str(folder)) as stoker:
        path = stoker.create("shop", shop("v1"))
        stoker.wait(path, "CREATE_COMPLETE")
        stoker.stop()
        shutil.rmtree(folder)
        stoker.start()

        assert stoker.call("POST", "/stacks", {"stack_name": "new", "template": shop("v1")}).status == 400
        assert pages() == ["<p>v1 blue"]
        ask("POST", "/resources/up/signal", None, "CREATE_COMPLETE")
        wait_until(lambda: pages() == ["<p>v1 blue"] * 2)
        ask("POST", "/actions", {"suspend": None}, "SUSPEND_COMPLETE")
        ask("POST", "/actions", {"resume": None}, "RESUME_COMPLETE")
        for release in ("v2", "v3"):  # the stored entries carry on from one update to the next
            ask("PUT", "", {"template": shop(release)}, "UPDATE_COMPLETE")
            assert pages() == [f"<p>{release} blue"] * 2
        reasons = [event["resource_status_reason"] for event in stoker.call("GET", f"{path}/events").json()["events"]]
        assert any("no longer exist: Site::Web" in reason for reason in reasons)
        ask("DELETE", "", None, "DELETE_COMPLETE")


def test_a_faulty_file_stops_the_start(tmp_path):
    (tmp_path / "site.yaml").write_text("parameter_defaults:\n\tcolour: blue\n")
    stoker = Stoker(tmp_path, STOKER_ENVIRONMENT_DIR=str(tmp_path))
    command = [BIN / "stoker", "up", "--port", str(stoker.port)]
    ended = subprocess.run(command, env=stoker.env, cwd=tmp_path, capture_output=True, text=True, timeout=90)
    assert ended.returncode == 1
    assert "site.yaml:2:1" in ended.stderr and "Traceback" not in ended.stderr
