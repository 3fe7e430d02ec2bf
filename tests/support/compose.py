"""docker-compose.yml's own commands, environment and health checks, as local processes.

Only addresses change: every host becomes loopback, and every port a free one.
"""

import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import yaml
from psycopg import sql

from tests.support.files import ROOT
from tests.support.servers import free_port, postgresql_server, redis_server, wait_until
from tests.support.stoker import BIN, Stoker, clean_environment

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def make_env(folder):
    subprocess.run([ROOT / "deploy" / "make-env"], cwd=folder, check=True, capture_output=True)
    return dict(line.split("=") for line in (folder / ".env").read_text().splitlines())


class Compose(Stoker):
    def __init__(self, folder, postgresql, redis, **variables):
        self.variables = make_env(folder) | variables
        super().__init__(folder, STOKER_TOKEN=self.variables["STOKER_TOKEN"])
        self.postgresql, self.redis, self.running = postgresql, redis, {}
        self._ports = {"5432": postgresql.port, "6379": redis.port, "8004": self.port, "5555": free_port()}
        self.flower_url = f"http://127.0.0.1:{self._ports['5555']}"

    def _local(self, text):
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub("|".join(self._ports), lambda port: str(self._ports[port[0]]), text)
        return re.sub(r"\$\{(\w+):([?-])(.*?)\}", self._interpolated, text)

    def _interpolated(self, found):
        name, operator, default = found.groups()
        return self.variables[name] if operator == "?" else self.variables.get(name, default)

    def environment(self, service):
        given = {name: self._local(value) for name, value in SERVICES[service]["environment"].items()}
        path = f"{BIN}:{self.env['PATH']}:{self.postgresql.programs}"
        return clean_environment(PATH=path, HOME=str(self.folder), **given)

    def run(self, service, *command, **variables):
        """As `docker compose run` does."""
        env = self.environment(service) | variables
        return subprocess.run(command, env=env, cwd=self.folder, capture_output=True, text=True, timeout=120)

    def is_healthy(self, service):
        _, *command = SERVICES[service]["healthcheck"]["test"]
        return self.run(service, *map(self._local, command)).returncode == 0

    def start(self):
        self._prepare_postgresql()
        self.redis.stop()
        self.redis.arguments = [self._local(word) for word in SERVICES["redis"]["command"][1:]]
        self.redis.password = self.variables["REDIS_PASSWORD"]
        self.redis.start()
        migrated = self.run("migrate", *SERVICES["migrate"]["command"])
        assert migrated.returncode == 0, migrated.stderr
        self.up("flower", "beat", "worker", "api")

    def _prepare_postgresql(self):
        """What the image does with its variables."""
        given = self.environment("postgres")
        user, database = (sql.Identifier(given[name]) for name in ("POSTGRES_USER", "POSTGRES_DB"))
        with psycopg.connect(self.postgresql.url.replace("+psycopg", ""), autocommit=True) as connection:
            connection.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(user, given["POSTGRES_PASSWORD"]))
            connection.execute(sql.SQL("CREATE DATABASE {}").format(database))
            rules = Path(connection.execute("SHOW hba_file").fetchone()[0])
            rules.write_text(f"host {given['POSTGRES_DB']} all 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
            connection.execute("SELECT pg_reload_conf()")

    def up(self, *services):
        for service in services:
            command, env = list(map(self._local, SERVICES[service]["command"])), self.environment(service)
            with self.log.open("ab") as log:
                self.running[service] = [
                    subprocess.Popen(command, env=env, cwd=self.folder, stdout=log, stderr=log)
                    for _ in range(SERVICES[service].get("deploy", {}).get("replicas", 1))
                ]
        [self.process] = self.running["api"]
        wait_until(self._is_serving, timeout=90, interval=0.05)

    def down(self, *services, how=signal.SIGTERM):
        """Returns the exit statuses."""
        processes = [process for service in services for process in self.running.pop(service)]
        for process in processes:
            process.send_signal(how)
        return [process.wait(60) for process in processes]

    def stop(self):
        self.down(*self.running, how=signal.SIGKILL)


@contextmanager
def compose_up(folder, **variables):
    with ExitStack() as running:
        servers = running.enter_context(postgresql_server()), running.enter_context(redis_server())
        made = Compose(folder, *servers, **variables)
        running.callback(made.stop)
        made.start()
        yield made
