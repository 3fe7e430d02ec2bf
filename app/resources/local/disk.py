"""Paths from templates, and the notes that local types keep on disk, where a crash cannot lose them."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from app.contract import Json, Problem, ResourceFailed, Retry


def path_problems(properties: Mapping[str, Json], *keys: str) -> Iterator[Problem]:
    for key in keys:
        path = properties[key]
        if path is not None and ("\0" in path or not path.startswith(("/", "~/"))):
            yield Problem(f"{path!r} is not an absolute path", (key,), "start it with / or ~/")


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        raise ResourceFailed(f"{what}: {error.strerror}{where}") from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a worker that lost its lease from acting beside the one that took over. It never waits."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Retry("another worker is acting on it") from None
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a child that another thread is starting shares the descriptor
        os.close(descriptor)


def read_note(file: Path) -> Json:
    try:
        return json.loads(file.read_text())
    except (FileNotFoundError, ValueError):  # a power cut can leave it empty
        return None


def write_note(file: Path, value: Json) -> None:
    draft = file.with_name(f"{file.name}.{uuid4().hex}")  # two workers may write the same note
    draft.write_text(json.dumps(value))
    draft.replace(file)
