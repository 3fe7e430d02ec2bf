"""Telling whoever waits that a group is holding, and how to go on."""

import shlex
import time

from stoker.cli.connection import options_of
from stoker.cli.text import one_line
from stoker.client.http import ApiError, Client, Json, StackRef, Unavailable
from stoker.client.watch import Snapshot

_FOR_A_PERSON = ("awaiting approval", "paused")
_FOR_A_TIME = ("at checkpoint", "baking", "draining")
_SECONDS_BETWEEN_ASKING = 1.0  # listing a large group is slow


def notice(client: Client, stack: StackRef, group: Json) -> str | None:
    """None unless the group's rollout is holding on purpose."""
    rollout = group["rollout"]
    if not (rollout and rollout["running"] and rollout["stage"] in _FOR_A_PERSON + _FOR_A_TIME):
        return None
    where = shlex.join([stack.name, group["path"], *options_of(client)])
    until = f" until {rollout['hold_until']}" if rollout["hold_until"] else ""
    resume, abort = f"`stoker rollout resume {where}`", f"`stoker rollout abort {where}`"
    approve = f"`stoker rollout approve {where} --checkpoint {rollout['checkpoint']}`"
    advice = {
        "awaiting approval": f"Go on with {approve}, or back with {abort}.",
        "at checkpoint": f"Go on now with {approve}, or back with {abort}.",
        "baking": f"Go back with {abort}.",
        "draining": f"Let members go sooner with `stoker group drained {where} MEMBER`.",
    }.get(rollout["stage"], f"Go on with {resume}, or back with {abort}.")
    counts = f"{rollout['up_to_date']} of {rollout['size']} members up to date"
    return one_line(f"{group['path']} is holding ({rollout['stage']}{until}) with {counts}. {advice}")


class Holds:
    """Asks the server only when a hold may have changed: when events stop coming, and now and then while they come."""

    def __init__(self, client: Client, stack: StackRef) -> None:
        self._client, self._stack = client, stack
        self._notices: list[str] = []
        self._stale, self._due = True, 0.0

    def notices(self, snapshot: Snapshot) -> list[str]:
        if not snapshot.tree.active:
            return []
        if snapshot.events:
            if self._notices or time.monotonic() >= self._due:
                self._ask()
            self._stale = True  # a command's event comes before the group has acted on it
        elif self._stale:
            self._ask()
        return self._notices

    def _ask(self) -> None:
        self._due = time.monotonic() + _SECONDS_BETWEEN_ASKING
        try:
            groups = self._client.groups(self._stack, members=False)
        except Unavailable:
            return
        except ApiError:  # the server is Heat, which has no holds
            groups = []
        found = (notice(self._client, self._stack, group) for group in groups)
        self._notices, self._stale = list(filter(None, found)), False
