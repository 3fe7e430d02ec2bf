"""Follows an operation on a stack to its end."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from stoker.client.http import ALL_LEVELS, Client, Json, StackRef, Unavailable, linked_stack, unless_not_found
from stoker.client.tree import Node, build_tree

# An operation outlives a restart of the server, so the wait for it should too.
OUTAGE_SECONDS = 60
# A stack shows *_FAILED for a moment before its rollback starts.
ROLLBACK_GRACE_SECONDS = 2
# Event times are whole seconds, so the old events of the last second are told apart by their ids.
_RECENT_EVENTS = 100


@dataclass(frozen=True)
class Event:
    time: str
    path: str
    status: str
    reason: str


@dataclass(frozen=True)
class Snapshot:
    stack: Json
    tree: Node
    events: list[Event]
    """Those since the last snapshot."""


class EventNamer:
    """Gives each event the path of its resource, such as `shop/web/2/server`."""

    def __init__(self, root: StackRef) -> None:
        self._root = root
        self._paths = {root.id: root.name}

    def learn(self, tree: Node) -> None:
        """Paths are kept, because a member's last events arrive after it has left the listing."""
        self._paths.update((node.nested_id, path) for path, node in tree.walk(f"{tree.name}/") if node.nested_id)

    def owner(self, event: Json) -> StackRef:
        return linked_stack(event, "stack") or self._root

    def knows(self, event: Json) -> bool:
        return self.owner(event).id in self._paths

    def name(self, events: Iterable[Json]) -> list[Event]:
        """Leaves out a nested stack's own events, which its resource in the parent repeats."""
        named = []
        for event in events:
            owner = self.owner(event)
            is_own = event.get("physical_resource_id") == owner.id
            if is_own and owner.id != self._root.id:
                continue
            path = self._paths.get(owner.id, owner.name) + ("" if is_own else f"/{event['resource_name']}")
            reason = event.get("resource_status_reason") or ""
            named.append(Event(event["event_time"], path, event["resource_status"], reason))
        return named


class Watch:
    def __init__(self, client: Client, stack: StackRef, action: str, *, with_tree: bool) -> None:
        """Make it before sending the request, unless that is a create, so that it knows which events are old."""
        self._client, self._stack, self._action, self._with_tree = client, stack, action, with_tree
        self._namer = EventNamer(stack)
        self._touched: set[tuple[str, str]] = set()
        self._seen: set[str] = set()
        self._marker: str | None = None
        self._since = ""
        if action not in ("CREATE", "ADOPT"):
            for event in client.latest_events(stack, _RECENT_EVENTS, ALL_LEVELS):
                self._marker, self._since = event["id"], event["event_time"]
                self._seen.add(event["id"])
            self._namer.learn(build_tree(client.show(stack, outputs=False), self._resources()))

    def snapshots(self, is_over: Callable[[], bool] = lambda: False) -> Iterator[Snapshot]:
        """The last one shows how the operation ended. `is_over` ends the watch even though the stack is busy."""
        self._client.attend(self._stack)
        answered = running = time.monotonic()
        while True:
            asked = time.monotonic()
            try:
                is_last, snapshot = is_over(), self._poll()
            except Unavailable:
                if asked - answered > OUTAGE_SECONDS:
                    raise
                time.sleep(0.5)
                continue
            answered = time.monotonic()
            yield snapshot
            if is_last:
                return
            status = snapshot.stack["stack_status"]
            # Heat answers a delete before it has started it.
            if snapshot.tree.active or (self._action == "DELETE" and not status.startswith("DELETE_")):
                running = answered
            elif not _may_roll_back(snapshot.stack) or answered - running > ROLLBACK_GRACE_SECONDS:
                return
            # A large stack is slow to list, and watching it should not take much of the server's time.
            time.sleep(min(max(0.2, 3 * (answered - asked)), 5))

    def _poll(self) -> Snapshot:
        """The stack, or one nested in it, may go while it is being read."""
        # The status is read first, so that the events of a finished operation are all there.
        stack = {"id": self._stack.id, "stack_name": self._stack.name, "stack_status": "DELETE_COMPLETE"}
        with unless_not_found():
            stack = self._client.show(self._stack, outputs=False)
        events = self._new_events()
        needs_listing = self._with_tree or not all(map(self._namer.knows, events))
        resources = self._resources() if needs_listing and stack["stack_status"] != "DELETE_COMPLETE" else []
        self._touched.update((self._namer.owner(event).id, event["resource_name"]) for event in events)
        tree = build_tree(stack, resources, self._touched)
        self._namer.learn(tree)
        return Snapshot(stack, tree, self._namer.name(events))

    def _new_events(self) -> list[Json]:
        events: list[Json] = []
        with unless_not_found():
            events = list(self._client.events(self._stack, ALL_LEVELS, self._marker))
        self._marker = events[-1]["id"] if events else self._marker
        # A server that no longer has the marker starts again from its oldest event.
        events = [event for event in events if event["id"] not in self._seen and event["event_time"] >= self._since]
        self._seen.update(event["id"] for event in events)
        return events

    def _resources(self) -> list[Json]:
        with unless_not_found():
            return self._client.resources(self._stack, ALL_LEVELS)
        return []


def poll(ask: Callable[[], Json], is_final: Callable[[Json], bool]) -> Json:
    answered, pause = time.monotonic(), 0.1
    while True:
        try:
            if is_final(latest := ask()):
                return latest
            answered = time.monotonic()
        except Unavailable:
            if time.monotonic() - answered > OUTAGE_SECONDS:
                raise
        time.sleep(pause := min(pause * 1.3, 2))


def _may_roll_back(stack: Json) -> bool:
    undone = ("CREATE_FAILED", "UPDATE_FAILED", "ADOPT_FAILED")
    return stack["stack_status"] in undone and not stack.get("disable_rollback", True)
