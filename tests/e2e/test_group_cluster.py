"""Scaling with two of everything: APIs, workers and beats as processes, on Redis and PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

from tests.support.alarms import alertmanager, aodh
from tests.support.cluster import Cluster
from tests.support.groups import scaling_group, site
from tests.support.servers import free_port, postgresql_server, redis_server, wait_until
from tests.support.world import resource

GROUP = scaling_group(10, definition={"type": "OS::Heat::None"}, group={"max_size": 500})


class Doubled(Cluster):
    def start(self):
        super().start()
        self.ports = (self.port, free_port())
        self.run("beat")
        self.run("api", "--port", str(self.ports[1]))
        wait_until(lambda: all(self.log.read_text().count(f"{part}  ") == 2 for part in ("Beat", "Worker", "API")), 90)

    def group(self, path):
        return self.call("GET", f"{path}/groups/web").json()["group"]

    def until_settled(self, path):
        return wait_until(lambda: not (group := self.group(path))["scaling"] and group, timeout=60, interval=0.1)

    def reasons(self, path, name):
        events = self.call("GET", f"{path}/resources/{name}/events?resource_action=SIGNAL&sort_dir=asc").json()
        return [event["resource_status_reason"] for event in events["events"]]


@contextmanager
def doubled(folder):
    with postgresql_server() as postgresql, redis_server() as redis, ExitStack() as running:
        made = Doubled(folder, postgresql, redis)
        running.callback(made.stop)
        made.start()
        yield made


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with doubled(tmp_path_factory.mktemp("cluster")) as made:
        yield made
    assert "Traceback" not in made.log.read_text()


def test_concurrent_signals_add_up(cluster):
    template = site(GROUP) | {"outputs": {"size": {"value": {"get_attr": ["web", "current_size"]}}}}
    path = cluster.create("signalled", template)
    cluster.wait(path, "CREATE_COMPLETE")
    up, down = (
        cluster.call("GET", f"{path}/resources/{name}").json()["resource"]["attributes"] for name in ("up", "down")
    )
    other_api = up["signal_url"].replace(*(f":{port}/" for port in cluster.ports))
    one_round = [
        (up["alarm_url"], aodh()),
        (other_api, alertmanager()),
        (down["signal_url"], None),
        (other_api, None),
        (up["alarm_url"], alertmanager("resolved")),
    ]

    with ThreadPoolExecutor(10) as senders, urllib3.PoolManager(maxsize=10, retries=False, timeout=60) as pool:
        statuses = set(senders.map(lambda sent: pool.request("POST", sent[0], json=sent[1]).status, one_round * 8))

    group = cluster.until_settled(path)
    assert (statuses, group["size"], group["current_size"], group["serving"]) == ({200}, 26, 26, 26)
    wait_until(lambda: cluster.call("GET", f"{path}/outputs/size").json()["output"]["output_value"] == 26)
    assert len(cluster.reasons(path, "up")) == 32


def test_with_two_beats_each_firing_happens_once(cluster):
    def template(**schedules):
        action = {"policy": {"get_resource": "up"}}
        return site(
            GROUP, **{name: resource("Stoker::ScheduledAction", **when, **action) for name, when in schedules.items()}
        )

    path = cluster.create("scheduled", template(often={"cron": "* * * * * *"}))
    cluster.wait(path, "CREATE_COMPLETE")
    wait_until(lambda: len(cluster.reasons(path, "often")) >= 4, interval=0.2)
    next_year = (datetime.now(UTC) + timedelta(days=365)).isoformat()
    assert cluster.call("PUT", path, {"template": template(often={"at": next_year})}).status == 202
    cluster.wait(path, "UPDATE_COMPLETE")

    fired_for = [reason.split()[2] for reason in cluster.reasons(path, "often")]
    assert len(set(fired_for)) == len(fired_for)
    assert cluster.until_settled(path)["current_size"] == 10 + len(fired_for)
