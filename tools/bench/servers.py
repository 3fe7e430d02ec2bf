"""A Stoker to measure, and what its processes use."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from app.store.db.connection import Database
from tests.support.cluster import cluster_up
from tests.support.stoker import Stoker, stoker_up
from tools.bench import templates
from tools.bench.client import Api


@contextmanager
def server(cluster: bool, **options: object) -> Iterator[Stoker]:
    """`stoker up`, or PostgreSQL, Redis, an API, beat and two workers."""
    with (
        tempfile.TemporaryDirectory(prefix="stoker-bench-") as name,
        cluster_up(Path(name), fsync=True, **options) if cluster else stoker_up(name, **options) as started,
    ):
        yield started


def api_of(stoker: Stoker, project: str = "demo") -> Api:
    return warmed(Api(stoker.endpoint(project), stoker.token))


def warmed(api: Api) -> Api:
    for _ in range(3):
        api.create(templates.chain(1)).wait("CREATE").delete().wait("DELETE")
    return api


def database_of(stoker: Stoker) -> Database:
    return Database(stoker.env.get("STOKER_DATABASE_URL") or f"sqlite:///{stoker.state_dir}/stoker.db")


def _pids(stoker: Stoker) -> list[int]:
    return [part.pid for part in getattr(stoker, "parts", None) or [stoker.process]]


def cpu_seconds(stoker: Stoker) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in _pids(stoker))


def peak_megabytes(stoker: Stoker) -> float:
    """Of the largest process."""
    lines = (line for pid in _pids(stoker) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return max(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024
