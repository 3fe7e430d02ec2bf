"""OS::Heat::WaitConditionHandle and OS::Heat::UpdateWaitConditionHandle"""

import json
import shlex
from collections.abc import Mapping
from typing import ClassVar

from app.contract import (
    AllowedValues,
    Attribute,
    Change,
    Context,
    InvalidSignal,
    Json,
    Kind,
    NeedsExtraService,
    Property,
    Resource,
    ResourceFailed,
    ResourceType,
    Scope,
    Signalled,
    Verdict,
)
from app.resources.base.temp_urls import TempUrls, UsesTempUrls, swift_if

MOST_SIGNALS = 10_000
LARGEST_IN_SWIFT = 2**16  # bytes of one signal
_STATUSES = ("SUCCESS", "FAILURE")
_FIELDS = {"status": "status", "reason": "reason", "data": "data", "id": "id"}
_FIELDS |= {"Status": "status", "Reason": "reason", "Data": "data", "UniqueId": "id"}
_TRANSPORTS = AllowedValues(
    ("TOKEN_SIGNAL", "CFN_SIGNAL", "HEAT_SIGNAL", "TEMP_URL_SIGNAL", "NO_SIGNAL"),
    "Use TOKEN_SIGNAL, CFN_SIGNAL, HEAT_SIGNAL, TEMP_URL_SIGNAL or NO_SIGNAL. Stoker does not use Zaqar.",
)
_OBJECT = "signal"  # in Swift
_HEARD = "heard"  # in `ctx.data`: the times of the signals that were taken from there


def signals_of(handle: Resource) -> dict[str, Json]:
    return dict(handle.data.get("signals", {}))


def with_signal(signals: dict[str, Json], body: Json) -> tuple[dict[str, Json], Json]:
    """All the signals by id, and the new one."""
    if not isinstance(body, dict | None):
        raise InvalidSignal("A wait condition's signal must be a JSON object.")
    if unknown := sorted(set(body or ()) - set(_FIELDS)):
        raise InvalidSignal(f"A wait condition's signal has only status, reason, data and id, not {unknown[0]!r}.")
    given = {_FIELDS[key]: value for key, value in (body or {}).items() if value is not None}
    number = len(signals) + 1
    signal = {"status": "SUCCESS", "reason": f"Signal {number} received", "data": None} | given
    key = signal.pop("id", None)
    if signal["status"] not in _STATUSES or not isinstance(key, str | int | float | None):
        raise InvalidSignal("A signal's status must be SUCCESS or FAILURE, and its id a string or a number.")
    while key is None:  # a sender may have chosen the next number as its own id
        key, number = (None if str(number) in signals else number), number + 1
    if len(signals) >= MOST_SIGNALS and str(key) not in signals:
        raise InvalidSignal(f"A handle keeps at most {MOST_SIGNALS} signals.")
    return signals | {str(key): signal}, signal


def has_enough(signals: dict[str, Json], count: int, failure_kind: str) -> bool:
    """Raises if one is a signal of failure."""
    if failures := [str(signal["reason"]) for signal in signals.values() if signal["status"] == "FAILURE"]:
        raise ResourceFailed(";".join(failures), kind=failure_kind)
    return len(signals) >= count


def data_of(signals: dict[str, Json]) -> str:
    return json.dumps({key: one["data"] for key, one in signals.items()})


def collect_signals(temp_urls: TempUrls, ctx: Context, handle: Resource) -> bool:
    """Give the handle what was sent to it through Swift. True if there was nothing new."""
    heard = temp_urls.signals(ctx, handle, _OBJECT, set(handle.data.get(_HEARD, ())), LARGEST_IN_SWIFT)
    if not heard.bodies:
        return True
    with ctx.editing(handle) as latest:
        if latest is None:
            return True
        for time, body in heard.bodies.items():
            if time not in latest.data.setdefault(_HEARD, []):  # another wait condition may have the same handle
                latest.note(_receive(latest, body))
                latest.data[_HEARD].append(time)
    return False


def _receive(ctx: Context, body: Json) -> str:
    ctx.data["signals"], signal = with_signal(signals_of(ctx), body)
    return f"Signal: status:{signal['status']} reason:{signal['reason']}"


class Handle(ResourceType, Signalled):
    """Collects signals for a wait condition. A body may use Heat's keys or CloudFormation's."""

    acts_outside = False
    shown_fields: ClassVar[tuple[str, ...]] = ("status", "reason", "data")

    def secret_attributes(self, resource: Resource) -> list[Json]:
        return [value for value in super().secret_attributes(resource) if value != "null"]  # `signal`, with no URL

    def show_metadata(self, resource: Resource) -> dict[str, Json]:
        signals = signals_of(resource).items()
        shown = {key: {field: signal[_FIELDS[field]] for field in self.shown_fields} for key, signal in signals}
        return {**resource.metadata, **shown}

    def handle_create(self, ctx: Context) -> None:
        ctx.physical_id = ctx.token

    def handle_adopt(self, ctx: Context) -> None:
        """It keeps its signals. Its URL is new, because it belongs to another stack."""
        super().handle_adopt(ctx)
        shown = ctx.adoption.metadata if ctx.adoption else {}
        signals = {
            key: {field: one.get(field, one.get(field.capitalize())) for field in Handle.shown_fields}
            for key, one in shown.items()
            if isinstance(one, dict)
        }
        ctx.data["signals"] = {key: one for key, one in signals.items() if one["status"] in _STATUSES}

    def handle_signal(self, ctx: Context, body: Json, target: Context | None) -> str:
        return _receive(ctx, body)


class UrlHandle(Handle):
    shown_fields = ("Status", "Reason", "Data")

    def reference(self, resource: Resource) -> Json:
        return resource.data.get("url")

    def handle_create(self, ctx: Context) -> None:
        super().handle_create(ctx)
        ctx.data["url"] = ctx.signal_address.wait_condition_url


class WaitConditionHandle(Handle, UsesTempUrls, NeedsExtraService):
    """The address to which a server reports, for an `OS::Heat::WaitCondition`."""

    name = "OS::Heat::WaitConditionHandle"
    reference_scope = Scope.REGION
    properties = {
        "signal_transport": Property(
            Kind.STRING,
            "`TOKEN_SIGNAL` fills `token`, `endpoint` and `curl_cli`. `CFN_SIGNAL` and `HEAT_SIGNAL` put a signed URL "
            "in `signal`, and `TEMP_URL_SIGNAL` a URL in Swift to PUT to.",
            default="TOKEN_SIGNAL",
            constraints=[_TRANSPORTS],
        )
    }
    attributes = {
        "token": Attribute("A token that can signal this handle and do nothing else.", Kind.STRING, secret=True),
        "endpoint": Attribute("The URL to POST to, with the token in `X-Auth-Token`.", Kind.STRING, secret=True),
        "curl_cli": Attribute(
            "A curl command that signals success; add `--data-binary` to say more.", Kind.STRING, secret=True
        ),
        "signal": Attribute("JSON text whose `alarm_url` needs no token.", Kind.STRING, secret=True),
    }

    def extra_service(self, properties: Mapping[str, Json]) -> Json:
        return swift_if(properties.get("signal_transport"), "TEMP_URL_SIGNAL")

    def secret_attributes(self, resource: Resource) -> list[Json]:
        return [*super().secret_attributes(resource), resource.data.get("temp_url")]

    def handle_delete(self, ctx: Context) -> None:
        self.temp_urls.remove(ctx)

    def handle_create(self, ctx: Context) -> None:
        address, transport = ctx.signal_address, ctx.properties["signal_transport"]
        url = {"CFN_SIGNAL": address.wait_condition_url, "HEAT_SIGNAL": address.signal_url}.get(transport)
        if self.extra_service(ctx.properties):
            url = ctx.data["temp_url"] = self.temp_urls.signal_url(ctx, _OBJECT, keeps_all=True)
        super().handle_create(ctx)
        ctx.attributes["signal"] = json.dumps(url and {"alarm_url": url})
        if transport == "TOKEN_SIGNAL":
            headers = (f"X-Auth-Token: {address.token}", "Content-Type: application/json", "Accept: application/json")
            words = ["curl", "-i", "-X", "POST", *(word for header in headers for word in ("-H", header))]
            curl = shlex.join([*words, address.endpoint])
            ctx.attributes.update(token=address.token, endpoint=address.endpoint, curl_cli=curl)


class UpdateWaitConditionHandle(UrlHandle):
    """A handle that is renewed whenever its stack is updated, so its wait condition waits again.

    `get_resource` gives a signed URL to PUT to. In a group, only the members that an update changes are updated.
    """

    name = "OS::Heat::UpdateWaitConditionHandle"

    def judge(self, resource: Resource, change: Change) -> Verdict:
        return Verdict.KEEP if change.undoing else Verdict.REPLACE
