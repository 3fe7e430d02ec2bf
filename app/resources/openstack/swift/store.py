"""Calls to Swift, which keeps a container's settings in headers."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

from app.contract import Json, ResourceFailed
from app.resources.openstack.client.client import OBJECT_STORE, Client, Collection
from app.resources.openstack.client.errors import IN_USE_SECONDS, Busy, NoSuchThing, Refused, garbled

if TYPE_CHECKING:
    from requests import Response

CONTAINERS = Collection(OBJECT_STORE, "", "", "")
COUNT = "x-container-object-count"
STAMP, KEY, VERSIONS = "x-container-meta-stoker-token", "x-container-meta-temp-url-key", "x-versions-location"
_NEVER = 2**31 - 1  # when a URL expires
_DELETES_IN_A_STEP = 50


@dataclass(frozen=True)
class Shown:
    url: str
    headers: dict[str, str]  # by their names in lower case


def path_of(container: str, *object_name: str) -> str:
    return CONTAINERS.at(container, *object_name).removeprefix("/")


def get(cloud: Client, path: str, **options: Any) -> "Response | None":
    """None if Swift says twice that it is not there. A HEAD's 404 has no body, which alone tells who sent it."""
    for _ in range(2):
        with suppress(NoSuchThing):
            return cloud.exchange(CONTAINERS, "GET", path, **options)
    return None


def show(cloud: Client, container: str | None) -> Shown | None:
    """A container, or with None the account. `X-Newest` asks every replica, since one may be behind."""
    path = "" if container is None else path_of(container)
    if (reply := get(cloud, path, params={"format": "json", "limit": 1}, headers={"X-Newest": "true"})) is None:
        return None
    if ("x-account-container-count" if container is None else COUNT) not in reply.headers:
        raise garbled(OBJECT_STORE)
    headers = {name.lower(): value.encode("latin-1").decode(errors="replace") for name, value in reply.headers.items()}
    return Shown(reply.url.partition("?")[0], headers)


def write(cloud: Client, method: str, container: str | None, headers: Mapping[str, str]) -> None:
    """An empty value removes its header."""
    in_utf8 = {name: value.strip().encode().decode("latin-1") for name, value in headers.items()}
    cloud.exchange(CONTAINERS, method, "" if container is None else path_of(container), headers=in_utf8)


def put(cloud: Client, container: str, name: str, content: Json, headers: Mapping[str, str]) -> None:
    cloud.exchange(CONTAINERS, "PUT", path_of(container, name), content, headers=dict(headers), log=False)


def temp_url(container: Shown, name: str, method: str) -> str:
    """It is good for one object, for as long as the container has its key."""
    if not (key := container.headers.get(KEY)):
        raise ResourceFailed(f"The container {container.url} has no key to sign a URL with.")
    url = f"{container.url}/{quote(name)}"
    path = unquote(urlsplit(url).path)
    signed = f"{method}\n{_NEVER}\n{path[path.find('/v1/') :]}"  # Swift does not see a proxy's prefix
    signature = hmac.new(key.encode(), signed.encode(), hashlib.sha256).hexdigest()
    return f"{url}?temp_url_sig={signature}&temp_url_expires={_NEVER}"


def revoke(cloud: Client, container: str, headers: Mapping[str, str]) -> None:
    """Before a purge, or a guest could add objects, and deleting a version would bring back the one before."""
    if KEY in headers or VERSIONS in headers:
        write(
            cloud, "POST", container, {KEY: "", **({"X-Remove-Versions-Location": "x"} if VERSIONS in headers else {})}
        )


def objects(cloud: Client, container: str, **query: Json) -> list[Json]:
    """One page."""
    reply = get(cloud, path_of(container), params={"format": "json", **query}, headers={"X-Newest": "true"})
    if reply is None or reply.status_code == 204:
        return []
    with suppress(ValueError):
        if isinstance(listed := json.loads(reply.content), list):
            return listed
    raise garbled(OBJECT_STORE)


def purge(cloud: Client, container: str) -> bool:
    """Delete some of its objects. True once it has none."""
    listed = objects(cloud, container, limit=_DELETES_IN_A_STEP)
    for one in listed:
        remove(cloud, container, one["name"])
    return not listed


def remove(cloud: Client, container: str, *object_name: str) -> None:
    cloud.send_if_there(CONTAINERS, "DELETE", path_of(container, *object_name))


def remove_emptied(cloud: Client, container: str) -> None:
    try:
        remove(cloud, container)
    except Refused as refusal:
        if refusal.status != 409:
            raise
        raise Busy("Swift still counts objects in the container.", patience=IN_USE_SECONDS) from None
