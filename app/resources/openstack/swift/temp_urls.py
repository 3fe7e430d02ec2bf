"""Swift's side of the `TEMP_URL` transports."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from app.contract import Context, Json, Resource, ResourceFailed, Retry
from app.resources.base.temp_urls import Heard
from app.resources.openstack.client.auth import OpenStack
from app.resources.openstack.client.client import Client
from app.resources.openstack.client.errors import Busy, Refused
from app.resources.openstack.framework import retry_budget
from app.resources.openstack.swift import listening, store

_PLACES = "swift_places"  # in `ctx.data`. Each is on disk before Swift hears of it.
_OWNER = "x-object-meta-stoker-token"
_SHARED = "shared"  # the stamp of a container that a template named and Stoker made: the last one out deletes it


@dataclass(frozen=True)
class _Place:
    container: str
    name: str | None = None  # of the object that has its metadata


class SwiftTempUrls:
    """The `TempUrls` of a cloud. A resource has a container of its own, unless its template names one."""

    def __init__(self, cloud: OpenStack) -> None:
        self._cloud = cloud

    def signal_url(self, ctx: Context, name: str, *, keeps_all: bool) -> str:
        container = _own_container(ctx)
        with self._calling(ctx) as cloud:
            shown = _open(ctx, cloud, _Place(container), {store.VERSIONS: container} if keeps_all else {})
        return store.temp_url(shown, name, "PUT")

    def signals(self, ctx: Context, owner: Resource, name: str, known: Collection[str], largest: int) -> Heard:
        with self._calling(ctx) as cloud:
            return listening.listen(cloud, _own_container(owner), name, known, largest)

    def offer(self, ctx: Context, container: str | None, name: str | None, content: Json) -> str:
        container, name = container or _own_container(ctx), name or ctx.token
        with self._calling(ctx) as cloud:
            shown = _open(ctx, cloud, _Place(container, name), {})
            try:
                store.put(cloud, container, name, content, {_OWNER: ctx.token})
            except Refused as refusal:
                if refusal.status != 404:
                    raise
                raise Retry("the last server in its container has just deleted that", no_effect=True) from None
        return store.temp_url(shown, name, "GET")

    def push(self, ctx: Context, content: Json) -> None:
        """It makes no container, since the resource may be deleted meanwhile."""
        with self._calling(ctx) as cloud:
            for place in _places(ctx):
                if place.name and _owner(cloud, place.container, place.name) in (None, ctx.token):
                    store.put(cloud, place.container, place.name, content, {_OWNER: ctx.token})

    def is_used_by(self, resource: Resource) -> bool:
        return bool(_places(resource))

    def remove(self, ctx: Context) -> None:
        if not self.is_used_by(ctx) or any(other.token == ctx.token for other in ctx.other_generations()):
            return  # a duplicate's notes are those of the server that stays
        with self._calling(ctx) as cloud:
            for place in _places(ctx):
                if (shown := store.show(cloud, place.container)) is None:
                    continue
                if shown.headers.get(store.STAMP) == ctx.token:
                    _delete_own(cloud, place.container, shown)
                else:
                    _leave(ctx, cloud, place, shown)

    @contextmanager
    def _calling(self, ctx: Context) -> Iterator[Client]:
        try:
            yield self._cloud.client(ctx.credentials).for_step(ctx.check_lease)
        except Busy as busy:
            if not retry_budget.is_exhausted(ctx, busy, lambda locked: None):
                raise
            retry_budget.renew(ctx)
            raise ResourceFailed(f"Gave up after {busy.patience:.0f} s. {busy}", kind="ClientException") from None
        retry_budget.renew(ctx)


def _own_container(resource: Resource) -> str:
    return f"stoker-{resource.token}"


def _places(resource: Resource) -> list[_Place]:
    return [_Place(**one) for one in resource.data.get(_PLACES, ())]


def _open(ctx: Context, cloud: Client, place: _Place, headers: Mapping[str, str]) -> store.Shown:
    """The container, with a key. Looking comes first, so that no delete needs a Swift that never answered."""
    shown = store.show(cloud, place.container)
    if place not in (noted := _places(ctx)):
        ctx.data[_PLACES] = [asdict(one) for one in (*noted, place)]
        raise Retry("it is preparing to use Swift", after=0, no_effect=True)
    if shown and store.KEY in shown.headers:
        return shown
    stamp = ctx.token if place.container == _own_container(ctx) else _SHARED
    # Servers that share a container may all set its key at once, so they have to agree on it.
    key = ctx.derive_secret(f"temp URL key of {place.container}")
    store.write(cloud, "PUT", place.container, {**headers, store.KEY: key, **({} if shown else {store.STAMP: stamp})})
    if (shown := store.show(cloud, place.container)) is None:
        raise Retry("its container is not there yet", no_effect=True)
    return shown


def _owner(cloud: Client, container: str, name: str) -> str | None:
    """The token of the resource that offered the object. None if there is no such object."""
    reply = store.get(cloud, store.path_of(container, name), headers={"X-Newest": "true"}, stream=True, log=False)
    if reply is None:
        return None
    with reply:
        return reply.headers.get(_OWNER, "")


def _delete_own(cloud: Client, container: str, shown: store.Shown) -> None:
    store.revoke(cloud, container, shown.headers)
    if not (store.purge(cloud, container) or store.purge(cloud, container)):
        raise Retry("its container still has objects", no_effect=True)
    store.remove_emptied(cloud, container)


def _leave(ctx: Context, cloud: Client, place: _Place, shown: store.Shown) -> None:
    if place.name and _owner(cloud, place.container, place.name) == ctx.token:
        store.remove(cloud, place.container, place.name)
    if shown.headers.get(store.STAMP) == _SHARED and not store.objects(cloud, place.container, limit=1):
        store.remove_emptied(cloud, place.container)
