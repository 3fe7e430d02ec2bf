"""`stoker api`, two workers, beat and Flower as processes, on Redis and PostgreSQL."""

import signal
import subprocess
from contextlib import ExitStack

import pytest

from stoker.demo.visitor import serving, visiting
from tests.e2e.rollout import WebGroup, flower_tasks
from tests.support.servers import free_port, postgresql_server, redis_server, wait_until
from tests.support.stoker import BIN, Stoker
from workers.celery_app import make_celery


class Cluster(Stoker):
    def start(self):
        subprocess.run([BIN / "stoker", "db", "upgrade"], env=self.env, cwd=self.folder, check=True)
        self.parts, flower_port = [], free_port()
        self.flower_url = f"http://127.0.0.1:{flower_port}"
        self._run("flower", "--port", str(flower_port))
        self._run("beat")
        self.workers = [self._run("worker", "--public-url", self.url) for _ in range(2)]
        self.process = self._run("api", "--port", str(self.port))
        wait_until(self._is_serving, timeout=90, interval=0.05)
        wait_until(lambda: "Flower  " in self.log.read_text(), timeout=90)
        with make_celery(self.env["STOKER_BROKER_URL"]) as celery:
            wait_until(lambda: len(celery.control.ping(limit=2)) == 2, timeout=90)

    def _run(self, *arguments):
        with self.log.open("ab") as log:
            part = subprocess.Popen([BIN / "stoker", *arguments], env=self.env, cwd=self.folder, stdout=log, stderr=log)
        self.parts.append(part)
        return part

    def stop(self):
        for part in getattr(self, "parts", ()):
            part.kill()
            part.wait()


@pytest.fixture(scope="module")
def postgresql():
    with postgresql_server() as server:
        yield server


@pytest.fixture
def cluster(tmp_path, postgresql):
    with ExitStack() as running:
        made = Cluster(
            tmp_path,
            STOKER_DATABASE_URL=postgresql.create_database(),
            STOKER_BROKER_URL=running.enter_context(redis_server()).url,
            STOKER_SECRET_KEY="k" * 32,
            STOKER_LOCAL_RESOURCES="true",
            STOKER_LEASE_SECONDS="2",
        )
        running.callback(made.stop)
        made.start()
        yield made


def test_two_workers_share_one_rollout(cluster, tmp_path):
    web = WebGroup(cluster, tmp_path)
    with visiting(web.urls) as rounds:
        web.roll()
        cluster.wait(web.path, "UPDATE_COMPLETE")
    assert rounds[-1] == {"v2": 6}
    assert min(seen.total() for seen in rounds) >= 4

    labels = ("stoker.resource.action", "/server UPDATE"), ("stoker.resource.check", "shop/web UPDATE")
    tasks = flower_tasks(cluster.flower_url, cluster.token, *labels)
    ran_on = {int(task["worker"].split("-")[1]) for task in tasks if task["args"].endswith("/server UPDATE')")}
    assert ran_on == {worker.pid for worker in cluster.workers}
    web.delete()
    assert not serving(web.urls)
    assert "Traceback" not in cluster.log.read_text()


def test_the_other_worker_runs_the_batches_that_a_killed_one_left(cluster, tmp_path):
    web = WebGroup(cluster, tmp_path)
    web.roll(victims=cluster.workers)
    cluster.wait(web.path, "UPDATE_COMPLETE")

    pids = {worker.poll(): worker.pid for worker in cluster.workers}
    assert set(pids) == {None, -signal.SIGKILL}
    started_by = [start.worker for start in web.starts("v2")]
    assert len(started_by) == 6, "no server was started twice"
    assert pids[-signal.SIGKILL] in started_by[2:4]
    assert started_by[4:] == [pids[None]] * 2
    assert serving(web.urls) == {"v2": 6}
