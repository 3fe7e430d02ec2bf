"""Stoker::HAProxy::Server"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from ipaddress import ip_address

from app.contract import (
    AllowedPattern,
    Attribute,
    CarriesTraffic,
    Change,
    Context,
    Degraded,
    Gone,
    InTransition,
    Json,
    Kind,
    LiveReadable,
    NotYet,
    Problem,
    Property,
    Range,
    Resource,
    ResourceFailed,
    ResourceType,
    Retry,
    Unreadable,
    Verdict,
    is_known,
)
from app.resources.base.properties import updatable
from app.resources.haproxy import commands, endpoint
from app.resources.haproxy.commands import Checks, Health, Live, Mode, ServerId, Wanted
from app.resources.haproxy.endpoint import Endpoint
from app.resources.haproxy.runtime_api import RuntimeApi

_OUTAGE_SECONDS = 60.0  # that an action bears with, beyond its own limit
_POLL_SECONDS = (0.1, 1.0)
_SUSPENDED = "suspended"  # a key of `ctx.data`


def _limit(description: str, default: float) -> Property:
    return updatable(Kind.NUMBER, description, default=default, constraints=[Range(0)])


class Server(ResourceType, LiveReadable, CarriesTraffic):
    """A server in a backend of a running HAProxy. It gets traffic only once it passes the backend's health check.

    HAProxy forgets it at a restart or a reload. Self-healing, or a repair of drift, puts it back.
    """

    name = "Stoker::HAProxy::Server"
    admin_only = is_link = True
    properties = {
        "runtime_api": Property(
            Kind.STRING,
            f"A `stats socket` with `level admin`, as {endpoint.FORMS}. It must be in `STOKER_FETCH_ALLOW`.",
            required=True,
        ),
        "backend": Property(
            Kind.STRING,
            "The backend's name. Its `balance` must be dynamic, as `roundrobin` and `leastconn` are.",
            required=True,
            constraints=[AllowedPattern(commands.NAME_PATTERN, "A backend's name has letters, digits and _ . : -")],
        ),
        "address": Property(Kind.STRING, "The server's IP address.", required=True),
        "port": Property(Kind.INTEGER, "The server's port.", required=True, constraints=[Range(1, 65535)]),
        "weight": updatable(Kind.INTEGER, "Its share of the traffic.", default=1, constraints=[Range(0, 256)]),
        "check_interval": Property(
            Kind.NUMBER, "Seconds between health checks.", default=2, constraints=[Range(0.1, 3600)]
        ),
        "health_timeout": _limit("The seconds that it has to pass its health check.", 300),
        "drain_timeout": _limit("The seconds that running requests have to finish when it is taken out.", 30),
    }
    attributes = {"name": Attribute("Its name in the backend.", Kind.STRING)}
    validate_ignores = tuple(properties)

    def __init__(self, allow: Iterable[str] = ()) -> None:
        """`allow` is the operator's allow-list."""
        self._allowed = {Endpoint.parse(url) for url in allow if url.startswith(endpoint.SCHEMES)}

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        if is_known(url := properties["runtime_api"]):
            try:
                Endpoint.parse(url)
            except ValueError as error:
                yield Problem(f"It {error}", ("runtime_api",))
        if is_known(address := properties["address"]) and not _is_address(address):
            yield Problem("It must be an IP address: HAProxy resolves no name for a server that is added", ("address",))

    def judge(self, resource: Resource, change: Change) -> Verdict:
        """A new address takes a new server, so that the old one serves until that is healthy. Drift is put back."""
        verdict = super().judge(resource, replace(change, changed=change.changed - change.drifted))
        return max(verdict, Verdict.UPDATE) if change.changed else verdict

    # Reading

    def find_created(self, ctx: Context) -> Sequence[str]:
        with _bearing_outage(ctx, 0):
            return [str(server)] if self._api(ctx).read(server := _named_by_token(ctx)) else []

    def exists(self, ctx: Context) -> bool:
        server = _id(ctx)
        return not is_known(ctx.properties.get("runtime_api")) or self._api(ctx).read(server) is not None

    def handle_adopt(self, ctx: Context) -> None:
        if (server := _id(ctx)).backend != ctx.properties["backend"]:
            raise ResourceFailed(f"Its backend is {ctx.properties['backend']}, so it cannot adopt {server}.")
        with _bearing_outage(ctx, 0):
            live = self._existing(ctx)
        if (live.address, live.port) != ((wanted := _wanted(ctx)).address, wanted.port):
            raise ResourceFailed(f"{server} has the address {live.address} and port {live.port}, unlike the template.")

    def handle_check(self, ctx: Context) -> None:
        live = self._existing(ctx)
        if _is_out(ctx):
            return
        if live.mode is not Mode.READY:
            raise Degraded(f"Its state in HAProxy is {live.mode.name}.")
        if live.checks is Checks.DISABLED:
            raise Degraded("Its health check has been disabled.")
        if live.health is Health.DOWN:  # another server with the same address would be no better
            raise Degraded(f"HAProxy finds it down: {live.last_check}.")
        if live.health is Health.CHANGING:
            raise InTransition("HAProxy is still checking it.")

    def read_live(self, ctx: Context) -> Mapping[str, Json] | None:
        if (live := self._api(ctx).read(_id(ctx))) is None:
            return None
        address = ctx.properties["address"] if live.address == _wanted(ctx).address else str(live.address or "")
        return {"address": address, "port": live.port, "weight": live.weight}

    # Acting. Each look at the server says what is left to do, so no action has state of its own.

    def handle_create(self, ctx: Context) -> None:
        api, server = self._api(ctx), _id(ctx)
        with _bearing_outage(ctx, 0):
            api.run(commands.to_configure(server, api.read(server), _wanted(ctx)))
        ctx.physical_id, ctx.attributes["name"] = str(server), server.name

    def handle_update(self, ctx: Context, change: Change) -> None:
        self.handle_create(ctx)

    def handle_resume(self, ctx: Context) -> None:
        ctx.data.pop(_SUSPENDED, None)

    def check_create_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return _is_out(ctx) or self.serve_traffic(ctx)

    check_update_complete = check_resume_complete = check_create_complete

    def handle_suspend(self, ctx: Context) -> None:
        ctx.data[_SUSPENDED] = True

    def check_suspend_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return self.drain_traffic(ctx)

    def check_delete_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        if ctx.physical_id is None:
            return True
        if (drained := self.drain_traffic(ctx)) is not True:
            return drained
        api, server = self._api(ctx), _id(ctx)
        with _bearing_outage(ctx, ctx.properties["drain_timeout"]):
            if live := api.read(server):
                api.run(commands.to_delete(server, live))
            return api.read(server) is None

    def drain_traffic(self, ctx: Context) -> bool | NotYet:
        api, server, limit = self._api(ctx), _id(ctx), ctx.properties["drain_timeout"]
        with _bearing_outage(ctx, limit):
            if (live := api.read(server)) is None:
                return True
            if steps := commands.to_take_out(server, live):
                api.run(steps)
                return _soon(ctx)
        if live.requests and _waited(ctx, live) < limit:
            return _soon(ctx)
        if live.requests:
            ctx.note(f"{server} still has {live.requests} running requests after its drain_timeout of {limit:g} s")
        return True

    def serve_traffic(self, ctx: Context) -> bool | NotYet:
        api, server, limit = self._api(ctx), _id(ctx), ctx.properties["health_timeout"]
        with _bearing_outage(ctx, limit):
            if (live := api.read(server)) is None:
                api.run(commands.to_configure(server, None, _wanted(ctx)))
                return _soon(ctx)
            if steps := commands.to_put_in(server, live):
                api.run(steps)
                return _soon(ctx)
        if live.health is Health.UP:
            return True
        if _waited(ctx, live) >= limit:
            raise ResourceFailed(f"HAProxy did not find it healthy within {limit:g} s. Last check: {live.last_check}.")
        return _soon(ctx)

    def _existing(self, ctx: Context) -> Live:
        if (live := self._api(ctx).read(server := _id(ctx))) is None:
            raise Gone(f"HAProxy has no server {server}. It forgets them when it restarts or reloads.")
        ctx.attributes["name"] = server.name
        return live

    def _api(self, ctx: Context) -> RuntimeApi:
        if not (url := ctx.properties.get("runtime_api")):  # one with an `external_id` need have no properties
            raise Unreadable("It needs the property runtime_api.", no_effect=True)
        if (chosen := Endpoint.parse(url)) not in self._allowed:
            raise Unreadable(f"{url} is not on the operator's allow-list (STOKER_FETCH_ALLOW).", no_effect=True)
        return RuntimeApi(chosen, ctx.check_lease)


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return "%" not in text  # an IPv6 zone may be any text


def _wanted(ctx: Context) -> Wanted:
    given = ctx.properties
    if not _is_address(given["address"]):
        raise Unreadable("Its address is not an IP address.")
    return Wanted(ip_address(given["address"]), given["port"], given["weight"], given["check_interval"])


def _named_by_token(ctx: Context) -> ServerId:
    return ServerId(ctx.properties["backend"], f"stoker-{ctx.token}")


def _id(ctx: Context) -> ServerId:
    try:
        return ServerId.parse(ctx.physical_id) if ctx.physical_id else _named_by_token(ctx)
    except ValueError as error:
        raise Unreadable(str(error), no_effect=True) from None


def _is_out(ctx: Context) -> bool:
    return ctx.is_drained or _SUSPENDED in ctx.data


def _waited(ctx: Context, live: Live) -> float:
    """Time in which Stoker was down, and HAProxy had not been told yet, does not count."""
    return min(ctx.now - ctx.started_at, live.unchanged_seconds)


def _soon(ctx: Context) -> NotYet:
    return NotYet(min(max((ctx.now - ctx.started_at) / 10, _POLL_SECONDS[0]), _POLL_SECONDS[1]))


@contextmanager
def _bearing_outage(ctx: Context, limit: float) -> Iterator[None]:
    try:
        yield
    except Retry as retry:
        if ctx.now - ctx.started_at > limit + _OUTAGE_SECONDS:
            raise Unreadable(f"{retry}.") from None
        raise
