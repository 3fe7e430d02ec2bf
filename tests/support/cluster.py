"""`stoker api`, workers and beat as processes, on a PostgreSQL and a Redis of their own."""

import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress

from kombu.exceptions import OperationalError
from redis import RedisError

from tests.support.servers import postgresql_server, redis_server, wait_until
from tests.support.stoker import BIN, Stoker
from workers.celery_app import make_celery


class Part:
    """One process, which can be started again."""

    def __init__(self, cluster, *arguments):
        self._cluster, self._arguments = cluster, arguments
        self.start()

    def start(self):
        cluster = self._cluster
        with cluster.log.open("ab") as log:
            self.process = subprocess.Popen(
                [BIN / "stoker", *self._arguments], env=cluster.env, cwd=cluster.folder, stdout=log, stderr=log
            )

    @property
    def pid(self):
        return self.process.pid

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


class Cluster(Stoker):
    def __init__(self, folder, postgresql, redis, workers=2, **variables):
        own = {"STOKER_DATABASE_URL": postgresql.create_database(), "STOKER_BROKER_URL": redis.url}
        super().__init__(folder, STOKER_SECRET_KEY="k" * 32, **own | variables)
        self.postgresql, self.redis, self._size, self.parts = postgresql, redis, workers, []

    def start(self):
        subprocess.run(
            [BIN / "stoker", "db", "upgrade"], env=self.env, cwd=self.folder, check=True, capture_output=True
        )
        self.beat = self.run("beat")
        self.workers = [self.run("worker", "--public-url", self.url) for _ in range(self._size)]
        self.api = self.run("api", "--port", str(self.port))
        self.process = self.api.process
        wait_until(self._is_serving, timeout=90, interval=0.05)
        self.wait_for_workers()

    def wait_for_workers(self):
        def all_answer():
            # kombu's pools are global, and may hold a connection from before a restart of Redis.
            with suppress(RedisError, OperationalError), make_celery(self.redis.url) as celery:
                return len(celery.control.ping(limit=self._size)) == self._size

        wait_until(all_answer, timeout=90)

    def run(self, *arguments):
        self.parts.append(Part(self, *arguments))
        return self.parts[-1]

    def stop(self):
        for part in self.parts:
            part.kill()


@contextmanager
def cluster_up(folder, *, workers=2, postgresql=None, fsync=False, **variables):
    with ExitStack() as running:
        postgresql = postgresql or running.enter_context(postgresql_server())
        if fsync:
            postgresql.stop()
            postgresql.arguments = ["-c", "fsync=on"]
            postgresql.start()
        cluster = Cluster(folder, postgresql, running.enter_context(redis_server()), workers, **variables)
        running.callback(cluster.stop)
        cluster.start()
        yield cluster
