"""The cluster that docker-compose.yml describes. It is slow to start, so one test takes it through every stage."""

import base64
import json
import re
import stat
import subprocess
import threading
from contextlib import closing, contextmanager
from math import inf

import pytest
import urllib3
from sqlalchemy import func, select

from app.store.db.connection import Database
from app.store.queries import pruning
from app.store.schema import tables
from tests.support.compose import SERVICES, compose_up, make_env
from tests.support.files import ROOT
from tests.support.groups import scaling_group, site
from tests.support.servers import wait_until
from tests.support.web import answer
from tests.support.world import as_files, hot, resource

CANARY = "canary-5d1c9e07"
HIDDEN = {"password": {"type": "string", "hidden": True}}
PASSWORD = {"get_param": "password"}
SLOW = hot({"a": resource("OS::Heat::TestResource", wait_secs=1), "b": resource("OS::Heat::None", ["a"])})


def test_only_the_api_and_flower_are_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"api": ["127.0.0.1:8004:8004"], "flower": ["127.0.0.1:5555:5555"]}
    assert {name for name, service in SERVICES.items() if "healthcheck" not in service} == {"migrate"}


def test_stokers_containers_are_unprivileged():
    last_stage = (ROOT / "Dockerfile").read_text().rpartition("FROM ")[2]
    assert int(re.findall(r"^USER (\d+)$", last_stage, re.MULTILINE)[-1]) > 0
    confined = [(one.get("user"), one["read_only"], one["cap_drop"]) for one in SERVICES.values() if "build" in one]
    assert confined == [(None, True, ["ALL"])] * 5


def test_secrets_are_generated_once_for_the_owner_alone(tmp_path):
    made = make_env(tmp_path)
    assert set(made) == set(re.findall(r"\$\{(\w+):\?", (ROOT / "docker-compose.yml").read_text()))
    assert len(set(made.values())) == len(made) and {len(value) for value in made.values()} == {64}
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    with pytest.raises(subprocess.CalledProcessError):
        make_env(tmp_path)
    assert made["STOKER_SECRET_KEY"] in (tmp_path / ".env").read_text()


@pytest.mark.timeout(400)
def test_the_cluster(tmp_path, web):
    (tmp_path / "stoker.toml").write_text("lease_seconds = 3")  # an outage costs one lease
    with compose_up(tmp_path, STOKER_FETCH_ALLOW=web.url) as cluster:
        becomes_healthy(cluster)
        path = keeps_a_canary_secret(cluster, web)
        accepts_requests_while_redis_is_down(cluster)
        outlasts_the_database(cluster)
        is_restored_and_given_a_new_key(cluster, path)
        assert cluster.down("flower", "beat") == [0, 0]
        is_pruned(cluster, path)
        assert cluster.down("api", "worker") == [0, 0, 0]
        log = cluster.log.read_text()
        assert not [name for name, secret in cluster.variables.items() if secret in log and "ALLOW" not in name]


def succeeds(cluster, service, *command, **variables):
    done = cluster.run(service, *command, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def becomes_healthy(cluster):
    def up():
        return sorted(one["topic"] for one in cluster.call("GET", "/services").json()["services"])

    wait_until(lambda: up() == ["api", "beat", "worker", "worker"], timeout=90, interval=0.2)
    wait_until(lambda: "Flower  " in cluster.log.read_text(), timeout=90)
    assert [name for name in SERVICES if name != "migrate" and not cluster.is_healthy(name)] == []
    assert re.search(r"ok +workers +2 alive", succeeds(cluster, "api", "stoker", "doctor"))
    assert urllib3.request("GET", f"{cluster.flower_url}/api/tasks").status == 401


@contextmanager
def overhearing(redis):
    """Every command that Redis gets, with the messages in them decoded."""
    commands = []
    with redis.client() as client, client.monitor() as monitor:

        def listen():
            while (command := monitor.next_command()["command"]) != "ECHO enough":
                commands.append(command)
                commands.extend(base64.b64decode(body).decode() for body in re.findall(r'"body": "(.*?)"', command))

        thread = threading.Thread(target=listen)
        thread.start()
        try:
            yield commands
        finally:
            client.echo("enough")
            thread.join()


def keeps_a_canary_secret(cluster, web):
    web.routes[f"/{CANARY}"] = answer(204)
    leaf = resource("OS::Heat::TestResource", value={"list_join": ["-", ["x", {"get_param": "plain"}]]})
    files = as_files(member=hot({"leaf": leaf}, parameters={"plain": {"type": "string"}}))
    group = scaling_group(2, definition={"type": "member.yaml", "properties": {"plain": PASSWORD}})
    outputs = {"clear": {"get_attr": ["value", "value"]}, "url": {"get_attr": ["up", "alarm_url"]}}

    def request(password=CANARY, **more):
        others = {"value": resource("OS::Heat::Value", value=PASSWORD), **more}
        others["config"] = resource("OS::Heat::SoftwareConfig", config=PASSWORD)
        return {
            "template": site(group, outputs, **others) | {"parameters": HIDDEN},
            "files": files,
            "parameters": {"password": password},
            "environment": {"event_sinks": [{"type": "webhook", "target": f"{web.url}/{CANARY}"}]},
        }

    def text(status, method, path, body=None):
        response = cluster.call(method, path, body)
        assert response.status == status, response.data
        return response.data.decode()

    def flower():
        login = urllib3.make_headers(basic_auth=f"stoker:{cluster.variables['FLOWER_PASSWORD']}")
        return urllib3.request("GET", f"{cluster.flower_url}/api/tasks", headers=login).data.decode()

    with overhearing(cluster.redis) as commands:
        path = cluster.create("shop", **request())
        assert CANARY in json.dumps(cluster.wait(path, "CREATE_COMPLETE")["outputs"]), "the owner may read it"
        late = resource("OS::Heat::Value", type="number", value={"get_attr": ["value", "value"]})
        text(202, "PUT", path, request(late=late))
        reason = cluster.wait(path, "UPDATE_FAILED")["stack_status_reason"]
        wait_until(lambda: any(b'"shop"' in body and b'"FAILED"' in body for _, _, body in web.heard))
    wait_until(lambda: "shop/late" in flower(), interval=0.2)

    early = request(early=resource("OS::Heat::TestResource", wait_secs=PASSWORD))
    # Each place, and something that shows that the right place was searched.
    places = {
        "dump": (succeeds(cluster, "api", "pg_dump", cluster.environment("api")["STOKER_DATABASE_URL"]), "shop"),
        "Redis": ("\n".join(commands), '"shop/late '),
        "Flower": (flower(), "shop/late"),
        "log": (cluster.log.read_text(), "UPDATE_FAILED"),
        "events": (text(200, "GET", f"{path}/events?nested_depth=5"), "leaf"),
        "sink": (b"".join(body for _, _, body in web.heard).decode(), "******"),
        "stack": (text(200, "GET", f"{path}?resolve_outputs=False"), "******"),
        "groups": (text(200, "GET", f"{path}/groups"), "web"),
        "preview": (text(200, "POST", "/stacks/preview", {"stack_name": "new", **request()}), "******"),
        "update preview": (text(200, "PUT", f"{path}/preview?show_nested=True", request(CANARY + "2")), "updated"),
        "plan": (text(200, "POST", "/plan", {"stack_name": "new", **request()}), "config"),
        "why": (text(200, "GET", f"{path}/why"), "late"),
        "refusal": (text(400, "PUT", path, early), "wait_secs"),
        "failure": (reason, "late"),
    }
    for place, (found, proof) in places.items():
        assert proof in found, place
        assert CANARY not in found and CANARY.encode().hex() not in found, place
    return path


def accepts_requests_while_redis_is_down(cluster):
    cluster.redis.stop()
    path = cluster.create("patient", hot({"a": resource("OS::Heat::None")}))
    assert cluster.call("GET", path).json()["stack"]["stack_status"] == "CREATE_IN_PROGRESS"
    assert "FAILED broker" in cluster.run("api", "stoker", "doctor").stdout
    cluster.redis.start()
    cluster.wait(path, "CREATE_COMPLETE")


def outlasts_the_database(cluster):
    path = cluster.create("interrupted", SLOW)
    cluster.postgresql.stop()
    refused = cluster.call("POST", "/stacks", {"stack_name": "refused", "template": SLOW})
    assert (refused.status, refused.headers["Retry-After"], cluster.health()) == (503, "2", 503)
    assert "127.0.0.1" not in refused.data.decode()
    wait_until(lambda: cluster.log.read_text().count('"sweep failed') >= 2)
    cluster.postgresql.start()
    wait_until(lambda: cluster.health() == 200)
    cluster.wait(path, "CREATE_COMPLETE")
    assert [process.poll() for processes in cluster.running.values() for process in processes] == [None] * 5


def is_restored_and_given_a_new_key(cluster, path):
    """With the commands of docs/guides/operations.md."""

    def outputs():
        return {one["output_key"]: one["output_value"] for one in cluster.call("GET", path).json()["stack"]["outputs"]}

    def members():
        return len(cluster.call("GET", f"{path}/groups/web").json()["group"]["members"])

    url, before, new_key = cluster.environment("api")["STOKER_DATABASE_URL"], outputs(), "n" * 32
    succeeds(cluster, "api", "pg_dump", "--format=custom", "--file=stoker.dump", url)
    cluster.call("DELETE", path)
    cluster.wait(path, "DELETE_COMPLETE")
    assert cluster.down("api", "worker") == [0, 0, 0]
    succeeds(cluster, "api", "pg_restore", "--clean", "--if-exists", "--single-transaction", "-d", url, "stoker.dump")
    succeeds(cluster, "api", "stoker", "key", "rotate", STOKER_NEW_SECRET_KEY=new_key)
    assert "not the key" in cluster.run("worker", "stoker", "worker").stderr
    cluster.variables["STOKER_SECRET_KEY"] = new_key
    cluster.up("api", "worker")

    assert (outputs(), members()) == (before, 2)
    assert urllib3.request("POST", before["url"]).status == 200
    wait_until(lambda: members() == 3, interval=0.1)


def is_pruned(cluster, path):
    """The rules are tested on the virtual clock. This is their SQL on PostgreSQL."""
    for one in (path, "/stacks/patient", "/stacks/interrupted"):
        found = re.sub(r".*(?=/stacks/)", "", cluster.call("GET", one).headers.get("Location", one))
        cluster.call("DELETE", found)
        cluster.wait(found, "DELETE_COMPLETE")
    with closing(Database(cluster.environment("api")["STOKER_DATABASE_URL"])) as database:

        def nothing_is_left():
            pruning.deleted_stacks(database, inf, 0)
            pruning.unused_definitions(database, inf, 0)
            pruning.release_ids(database)
            kept = tables.stacks, tables.resources, tables.events, tables.definitions, tables.sinks
            return not any(database.reader.run(select(func.count()).select_from(table))[0][0] for table in kept)

        assert pruning.old_events(database, inf)
        wait_until(nothing_is_left)
