"""What an embedded run has to say, because no server stays behind when it ends."""

import shlex
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from app.engine.runtime.runtime import Runtime
from app.service.inspect import unattended
from app.service.inspect.unattended import Need

Say = Callable[[str], None]
_MOST_NAMED = 5

BESIDE_A_SERVER = (
    "A server is running on this database. Its workers may run some of the steps, so it needs the same plug-ins, "
    "credentials and settings as this command."
)


def about_empty_state(folder: Path | None, *, is_new: bool) -> str:
    """`folder` is None for a shared database."""
    what = f"The state folder {folder}" if folder else "The database in STOKER_DATABASE_URL"
    return (
        f"{what} {'is new: this command has just made it, so it' if is_new else 'is empty: it'} knows of no stack, and "
        "everything would be created. If you have deployed before, use that state instead."
    )


def about_needs(name: str, needs: dict[Need, list[str]], public_url: str) -> Iterator[str]:
    if not needs:
        return
    listed = (f"{need} ({', '.join(names[:_MOST_NAMED])})" if names else need for need, names in needs.items())
    yield (
        f"{name} needs a lasting server for {'; '.join(listed)}. "
        "An embedded run opens no port and ends with its operation, so run `stoker up` or a cluster on the same state."
    )
    if Need.SIGNALS in needs:
        yield f"New signal URLs begin with {public_url}. If that is not the server's address, set STOKER_PUBLIC_URL."


def on_leaving(runtime: Runtime, stack_ids: Collection[str], project: str) -> Iterator[str]:
    options = ["--embedded", *(["--project", project] if project != "default" else [])]
    for stack in unattended.roots(runtime, stack_ids):
        if unattended.is_in_progress(runtime, stack):
            command = shlex.join(["stoker", "stack", "wait", stack.name, *options])
            yield f"{stack.name} has unfinished work. Nothing is lost: unless another process runs it, use `{command}`."
        if unattended.has_drift_schedule(runtime, stack):
            yield f"{stack.name} needs a lasting server for its schedule of drift checks."
