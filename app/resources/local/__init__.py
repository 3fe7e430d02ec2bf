"""Types that act on the worker's own host. All the workers that run them must share one host and one state folder."""

from pathlib import Path

from app.contract import ResourceType
from app.resources.local.file import File
from app.resources.local.port import Port
from app.resources.local.process import Process

PREFIX = "Stoker::Local::"


def local_types(state_dir: Path) -> list[ResourceType]:
    return [File(state_dir / "files"), Port(state_dir / "ports"), Process(processes_folder(state_dir))]


def processes_folder(state_dir: Path) -> Path:
    return state_dir / "processes"
