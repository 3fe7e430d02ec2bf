"""The commands of docs/guides/adopt-and-import.md and docs/guides/move-from-heat.md."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3

from examples.companions.uplink import Fabric
from tests.e2e.commands import ask, outputs, path_of, run, stacks, written
from tests.support.files import EXAMPLES
from tests.support.servers import wait_until
from tests.support.stoker import Stoker
from tests.support.world import hot, resource

SWITCHED_OFF = {
    "code": 400,
    "title": "Bad Request",
    "explanation": "",
    "error": {"type": "NotSupported", "message": "Stack Abandon is not supported.", "traceback": None},
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    plugins = str(EXAMPLES / "companions")
    both = [Stoker(tmp_path_factory.mktemp(name), STOKER_PLUGIN_DIR=plugins) for name in ("stoker", "old")]
    with ThreadPoolExecutor() as pool:
        try:
            list(pool.map(Stoker.start, both))
            yield both
        finally:
            list(pool.map(Stoker.stop, both))


@pytest.fixture
def stoker(servers):
    return servers[0]


@pytest.fixture
def old(servers):
    """Plays Heat's part."""
    return servers[1]


class Front(BaseHTTPRequestHandler):
    """Passes requests on to `server.behind`, unless `server.faults` has the last word of the path."""

    def relay(self):
        fault = self.server.faults.get(self.path.rpartition("/")[2])
        if fault == "off":
            return self.answer(400, json.dumps(SWITCHED_OFF).encode())
        if fault == "lose the request":
            return None
        headers = {"X-Auth-Token": self.headers["X-Auth-Token"]}
        real = urllib3.request(self.command, self.server.behind + self.path, headers=headers, redirect=False)
        return None if fault else self.answer(real.status, real.data, real.headers.get("Location", ""))

    do_GET = do_DELETE = relay

    def answer(self, status, body, location=""):
        self.send_response(status)
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def front(old):
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as server:
        server.behind, server.faults = old.url, {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def migrate(stoker, old, front, tmp_path):
    auth = {"endpoint": f"http://127.0.0.1:{front.server_port}/v1/demo", "token": old.token}
    clouds = written(tmp_path / "clouds.yaml", {"clouds": {"old": {"auth_type": "admin_token", "auth": auth}}})
    return lambda *arguments, **options: run(
        stoker, "migrate", *arguments, "--from-cloud", "old", OS_CLIENT_CONFIG_FILE=str(clouds), **options
    )


def test_abandon_and_adopt_keep_nested_groups_as_they_are(stoker, tmp_path):
    run(stoker, "stack", "create", "kept", "-t", "moving/shop.yaml", "--wait")
    before, file = outputs(stoker, "kept"), tmp_path / "kept.json"
    assert stoker.call("DELETE", path_of(stoker, "kept") + "/abandon").status == 200  # and its answer is lost

    run(stoker, "stack", "export", "kept", "--abandoned", "-o", file)
    run(stoker, "stack", "adopt", "kept", "--adopt-file", file, "--wait")
    ask(stoker, "kept", "PATCH", "", {}, "UPDATE_COMPLETE")

    assert outputs(stoker, "kept") | {"grow_url": None} == before | {"grow_url": None}


def test_import_adopts_one_resource_and_rename_keeps_it(stoker, tmp_path):
    (motd := tmp_path / "motd").write_text("hello")
    inode, folder = motd.stat().st_ino, ("-P", f"folder={tmp_path}")
    create = ("-t", "moving/notes.yaml", *folder, "--import", f"motd={motd}", "--wait")

    run(stoker, "stack", "create", "notes", *create)
    assert (tmp_path / "index").read_text() == str(motd)
    assert "already belongs to motd in the stack notes" in run(stoker, "stack", "create", "again", *create, status=1)
    run(stoker, "stack", "update", "notes", "-t", "moving/renamed.yaml", *folder, "--rename", "motd=greeting", "--wait")
    assert motd.stat().st_ino == inode

    ask(stoker, "notes", "DELETE", "", None, "DELETE_COMPLETE")
    assert not motd.exists()


def test_companions_are_listed_and_deleted_after_their_owner(stoker):
    fabric = Fabric(stoker.folder / "example-fabric")
    run(stoker, "stack", "create", "link", "-t", "companions/stack.yaml", "--wait")
    listed = run(stoker, "stack", "resources", "link")
    assert "link/subnet" in listed and len(fabric.things()) == 3 and all(one in listed for one in fabric.things())
    assert outputs(stoker, "link")["cidr"] == "10.1.0.0/24"
    assert list(stoker.call("GET", path_of(stoker, "link") + "/template").json()["resources"]) == ["link"]

    ask(stoker, "link", "DELETE", "", None, "DELETE_COMPLETE")
    assert fabric.things() == {}


def test_a_migration_keeps_the_outputs_and_survives_interruptions(stoker, old, front, migrate):
    run(old, "stack", "create", "shop", "-t", "moving/shop.yaml", "--wait")
    old.call("POST", path_of(old, "shop") + "/resources/grow/signal")
    before = wait_until(lambda: len((now := outputs(old, "shop"))["workers"]) == 2 and now)

    front.faults = {"export": "off", "abandon": "off"}
    assert "enable_stack_abandon = true" in migrate("shop", status=1)
    front.faults = {"abandon": "lose the request"}
    assert "grow: its signal URL changes" in migrate("shop", "--dry-run")
    assert "shop" not in stacks(stoker)

    assert "The output grow_url changed: it holds a signal URL" in migrate("shop", status=1)
    assert "shop" in stacks(old)
    front.faults = {"abandon": "lose the answer"}
    assert "An earlier run adopted shop" in migrate("shop", status=1)
    assert "migrated already" in migrate("shop")

    assert "shop" not in stacks(old)
    assert outputs(stoker, "shop") | {"grow_url": None} == before | {"grow_url": None}


def test_a_migration_that_does_not_verify_leaves_the_stack_in_heat(stoker, old, migrate):
    for server, place in ((old, "there"), (stoker, "here")):
        server.wait(server.create("taken", hot({"a": resource("OS::Heat::Value", value=place)})), "CREATE_COMPLETE")
    assert "Stoker has another stack named taken" in migrate("taken", status=1)

    template = hot({}, {"place": {"get_param": "place"}}, {"place": {"type": "string", "default": "there"}})
    old.wait(old.create("odd", template), "CREATE_COMPLETE")
    environment = written(old.folder / "site.yaml", {"parameter_defaults": {"place": "here"}})
    assert "the output place differs" in migrate("odd", "-e", environment, status=1)
    assert "odd" in stacks(old)

    def report(*options):
        return json.loads(migrate("odd", "--format", "json", *options, stdout_only=True))

    rehearsed = report("--dry-run")
    assert rehearsed == {
        "stack_name": "odd",
        "result": "dry_run",
        "changed_outputs": None,
        "left_behind": ["events and snapshots stay in Heat"],
    }
    assert report("--accept-output", "place") == rehearsed | {"result": "migrated", "changed_outputs": ["place"]}
    assert "odd" not in stacks(old)
    assert report() == rehearsed | {"result": "already_migrated", "left_behind": None}


def test_a_stack_whose_plug_in_is_gone_can_still_leave(old):
    template = hot({"net": resource("Example::Network"), "note": resource("OS::Heat::None")})
    for name in ("stuck", "given"):
        old.wait(old.create(name, template), "CREATE_COMPLETE")
    old.kill()
    del old.env["STOKER_PLUGIN_DIR"]
    old.start()

    reason = ask(old, "stuck", "DELETE", "", None, "DELETE_FAILED")["stack_status_reason"]
    assert all(word in reason for word in ("Example::Network", "--retain", "abandon")), reason
    assert "Retained: network-" in run(old, "stack", "delete", "stuck", "--retain", "net", "--wait")
    assert "network-" in run(old, "stack", "abandon", "given")
    assert len(Fabric(old.folder / "example-fabric").things()) == 2
