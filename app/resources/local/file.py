"""Stoker::Local::File"""

import os
import shutil
import stat
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from app.contract import (
    AllowedPattern,
    Attribute,
    Change,
    Context,
    Degraded,
    Gone,
    Json,
    Kind,
    LiveReadable,
    PlansAttributes,
    Problem,
    Property,
    Resource,
    ResourceFailed,
    ResourceType,
    Unreadable,
)
from app.resources.base.properties import updatable
from app.resources.local.disk import failing_as, locked, path_problems, read_note, write_note

_MOST_FOREIGN_BYTES = 1 << 20


class File(ResourceType, LiveReadable, PlansAttributes):
    """A text file on the worker's host. One that someone else made, or has edited, is overwritten only by a repair."""

    name = "Stoker::Local::File"
    admin_only = True
    properties = {
        "path": Property(Kind.STRING, "An absolute path. Missing folders are made, and stay.", required=True),
        "content": updatable(Kind.STRING, "Its text.", default=""),
        "mode": updatable(
            Kind.STRING,
            "Its permissions, in octal.",
            default="0644",
            # YAML reads a bare 0644 as 420, which the leading zero tells apart.
            constraints=[AllowedPattern("0[0-7]{3}", "A mode is four octal digits in quotes, such as '0644'.")],
        ),
    }
    attributes = {"path": Attribute("Its path, with ~ expanded.", Kind.STRING)}

    def __init__(self, notes: Path) -> None:
        self._notes = notes

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        return path_problems(properties, "path")

    def survives_failure(self, resource: Resource) -> bool:
        return True  # a replacement would find this one in its way

    def find_created(self, ctx: Context) -> Sequence[str]:
        return [str(_path(ctx))] if self._is_ours(ctx) else []

    def handle_create(self, ctx: Context) -> None:
        path, draft = _path(ctx), _draft(ctx)
        with failing_as("It could not be written"), locked(self._notes / ctx.token):
            before = _fingerprint(path)
            if before and not self._is_ours(ctx):
                raise ResourceFailed(f"{path} exists and is not as this resource wrote it. Move it away and try again.")
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                _write(draft, ctx.properties["content"], int(ctx.properties["mode"], 8))
                # Noted first, so that after a crash the file is known whether or not the draft took its place.
                write_note(self._note(ctx), [before, _fingerprint(draft)])
                if before:
                    draft.replace(path)
                else:
                    path.hardlink_to(draft)  # unlike a rename, this fails if a file has appeared
            finally:
                draft.unlink(missing_ok=True)
        ctx.physical_id = ctx.attributes["path"] = str(path)

    def handle_update(self, ctx: Context, change: Change) -> None:
        # A repair has noted what someone else wrote as the old content, so that may be overwritten too.
        expected = (change.old["content"], change.new["content"])
        if self._was_edited(ctx, expected):
            raise ResourceFailed(_edited(ctx))
        if not self._is_ours(ctx) and _path(ctx).is_file():
            with failing_as("It could not be written"), locked(self._notes / ctx.token):
                write_note(self._note(ctx), [_fingerprint(_path(ctx))])
        self.handle_create(ctx)

    def plan_attributes(self, ctx: Context, settled: bool) -> None:
        """A plan is made on the API's host, which can tell only if it has the worker's notes."""
        before = ctx.find(ctx.physical_id or "") if self._note(ctx).exists() else None
        if (
            before
            and before.token == ctx.token
            and self._was_edited(ctx, (before.properties["content"], ctx.properties["content"]))
        ):
            raise Degraded(_edited(ctx))

    def _was_edited(self, ctx: Context, expected: Collection[Json]) -> bool:
        live = None if self._is_ours(ctx) else self.read_live(ctx)
        return live is not None and live["content"] not in expected

    def read_live(self, ctx: Context) -> Mapping[str, Json] | None:
        path = _path(ctx)
        if not path.is_file():
            return None
        with failing_as("It could not be read"), path.open("rb") as stream:
            content = stream.read(len(str(ctx.properties.get("content", "")).encode()) + _MOST_FOREIGN_BYTES)
            return {"content": content.decode(errors="replace"), "mode": f"{stat.S_IMODE(path.stat().st_mode):04o}"}

    def exists(self, ctx: Context) -> bool:
        return Path(ctx.physical_id or "").is_file()

    def handle_adopt(self, ctx: Context) -> None:
        path = _path(ctx)
        if str(path) != ctx.physical_id:
            raise ResourceFailed(f"Its path is {path}, so it cannot adopt {ctx.physical_id}.")
        with failing_as("It could not be adopted"), locked(self._notes / ctx.token):
            if path.read_bytes() != ctx.properties["content"].encode():
                raise ResourceFailed(f"{path} does not have the content that the template gives.")
            write_note(self._note(ctx), [_fingerprint(path)])
        ctx.attributes["path"] = str(path)

    def handle_check(self, ctx: Context) -> None:
        path = _path(ctx)
        if not self._note(ctx).exists() and path.is_file():  # known by its `external_id`, and never written
            ctx.attributes["path"] = str(path)
            return
        try:
            live = self.read_live(ctx)
        except ResourceFailed as error:
            raise Unreadable(error.message) from None
        if live is None:
            raise Gone(f"{path} has been removed.")
        if live["content"] != ctx.properties["content"]:
            raise Degraded(f"{path} has been changed.")
        if live["mode"] != ctx.properties["mode"]:
            raise Degraded(f"{path} has the mode {live['mode']}.")

    def handle_delete(self, ctx: Context) -> None:
        with failing_as("It could not be deleted"):
            if self._is_ours(ctx):
                _path(ctx).unlink(missing_ok=True)
            elif ctx.physical_id and _fingerprint(_path(ctx)):
                ctx.note(f"{_path(ctx)} was changed by someone else, so it is left as it is")
            if _fingerprint(_draft(ctx)):
                _draft(ctx).unlink(missing_ok=True)
        shutil.rmtree(self._notes / ctx.token, ignore_errors=True)

    def _is_ours(self, ctx: Context) -> bool:
        found = _fingerprint(_path(ctx))
        return found is not None and found in (read_note(self._note(ctx)) or ())

    def _note(self, ctx: Context) -> Path:
        return self._notes / ctx.token / "written"


def _path(ctx: Context) -> Path:
    """One that is known by its `external_id` need have no properties."""
    return Path(ctx.properties.get("path") or ctx.physical_id or "").expanduser()


def _edited(ctx: Context) -> str:
    return (
        f"{_path(ctx)} was edited by hand, so it is not overwritten. Move it away, or have it overwritten by a repair "
        "or an update with --converge."
    )


def _draft(ctx: Context) -> Path:
    return _path(ctx).parent / f".stoker-{ctx.token}"


def _fingerprint(path: Path) -> list[int] | None:
    """The inode alone would not do: a new file often gets the number of the one that was just removed."""
    try:
        found = path.lstat()
    except OSError:
        return None
    return [found.st_ino, found.st_size, found.st_mtime_ns]


def _write(draft: Path, content: str, mode: int) -> None:
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
        stream.write(content.encode())
        stream.flush()
        os.fchmod(stream.fileno(), mode)
        # The kernel's own stamps are coarse, so an edit soon after could have the same one.
        os.utime(stream.fileno(), ns=(time.time_ns(),) * 2)
        os.fsync(stream.fileno())
