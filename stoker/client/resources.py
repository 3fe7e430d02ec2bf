"""The routes of one resource, which may be deep in nested stacks."""

from typing import Any

from stoker.client.http import Client, Json, StackRef, linked_stack, segment
from stoker.errors import StokerError


def locate(client: Client, stack: StackRef, path: str) -> tuple[StackRef, str]:
    """The stack that holds the resource at a path such as web/0/server, and its name there."""
    *parents, last = path.split("/")
    if not last:
        raise StokerError(f"{path!r} is not a resource's name or path")
    for name in parents:
        listed = (linked_stack(one, "nested") for one in client.resources(stack) if one["resource_name"] == name)
        if (nested := next(listed, None)) is None:
            raise StokerError(f"stack {stack.name} has no resource {name!r} with a nested stack")
        stack = nested
    return stack, last


class Resource:
    def __init__(self, client: Client, stack: str, path: str) -> None:
        self._client = client
        self._owner, self._name = locate(client, client.find(stack), path)
        self._path = f"{self._owner.path}/resources/{segment(self._name)}"

    def show(self, attributes: list[str] | None) -> Json:
        return dict(self._client.fetch("GET", self._path, "resource", with_attr=attributes))

    def metadata(self) -> Any:
        return self._client.fetch("GET", f"{self._path}/metadata", "metadata")

    def events(self, latest: int | None) -> list[Json]:
        """Oldest first."""
        return list(self._client.fetch("GET", f"{self._path}/events", "events", sort_dir="desc", limit=latest))[::-1]

    def event(self, event_id: str) -> Json:
        return dict(self._client.fetch("GET", f"{self._path}/events/{segment(event_id)}", "event"))

    def mark(self, *, unhealthy: bool, reason: str | None) -> None:
        self._client.command("PATCH", self._path, {"mark_unhealthy": unhealthy, "resource_status_reason": reason})

    def clear_hook(self, hook: str) -> None:
        self._client.signal(self._owner, self._name, {"unset_hook": hook})
