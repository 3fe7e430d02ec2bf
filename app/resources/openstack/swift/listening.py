"""Reading the signals that were PUT to an object, and to its earlier versions."""

import json
from collections.abc import Collection
from urllib.parse import unquote

from app.contract import Json, ResourceFailed
from app.resources.base.temp_urls import Heard
from app.resources.heat.wait_handle import MOST_SIGNALS
from app.resources.openstack.client.client import Client
from app.resources.openstack.swift import store

_READS_IN_A_STEP = 50


def listen(cloud: Client, container: str, name: str, known: Collection[str], largest: int) -> Heard:
    if (shown := store.show(cloud, container)) is None:
        raise ResourceFailed("The container for its signals is not in the project's account.", kind="NotFound")
    # The object comes first: what replaces it meanwhile has put it among the versions.
    latest = _read(cloud, container, name, largest)
    archive = unquote(shown.headers.get(store.VERSIONS, ""))
    unread = [one for one in _versions(cloud, archive, name) if _time_of(one) not in known] if archive else []
    is_all = len(unread) <= _READS_IN_A_STEP
    bodies = {time: body for time, body in latest.items() if is_all and time not in known}
    for version in unread[:_READS_IN_A_STEP]:
        bodies |= {_time_of(version): body for body in _read(cloud, archive, version, largest).values()}
    return Heard(dict(sorted(bodies.items())), is_all)


def _versions(cloud: Client, archive: str, name: str) -> list[str]:
    listed = store.objects(cloud, archive, prefix=f"{len(name.encode()):03x}{name}/", limit=MOST_SIGNALS)
    return [one["name"] for one in listed]


def _time_of(version: str) -> str:
    return version.rpartition("/")[2]


def _read(cloud: Client, container: str, name: str, largest: int) -> dict[str, Json]:
    """Its signal by its time, if it has one."""
    reply = store.get(cloud, store.path_of(container, name), headers={"X-Newest": "true"}, stream=True, log=False)
    if reply is None:
        return {}
    with reply:
        if int(reply.headers.get("Content-Length", largest + 1)) > largest:
            raise ResourceFailed(f"A signal may have at most {largest} bytes.", kind="SwiftSignalFailure")
        content = reply.raw.read(largest).strip()
    if content == b"in progress":  # what Heat puts in a new handle
        return {}
    try:
        return {reply.headers["X-Timestamp"]: json.loads(content or "{}")}
    except ValueError:
        raise ResourceFailed("A signal is not JSON.", kind="SwiftSignalFailure") from None
