"""OS::Heat::WaitCondition"""

from collections.abc import Sequence
from typing import ClassVar

from app.contract import (
    Attribute,
    Change,
    Context,
    InvalidSignal,
    Json,
    Kind,
    NotYet,
    Property,
    Range,
    Resource,
    ResourceFailed,
    select_path,
)
from app.resources.base.properties import updatable
from app.resources.base.temp_urls import UsesTempUrls
from app.resources.heat.wait_handle import collect_signals, data_of, has_enough, signals_of

_SAFETY_POLL_SECONDS = 600.0  # a signal wakes the check, so this is only the safety net
_SWIFT_POLL_SECONDS = 5.0


class WaitCondition(UsesTempUrls):
    """Stays in progress until its handle has had enough signals of success. One signal of failure fails it."""

    name = "OS::Heat::WaitCondition"
    acts_outside = False
    properties = {
        "handle": Property(Kind.STRING, "A reference to a wait condition handle.", required=True, secret=True),
        "timeout": Property(Kind.NUMBER, "The seconds to wait.", required=True, constraints=[Range(1, 43200)]),
        "count": updatable(Kind.INTEGER, "How many signals to wait for.", default=1, constraints=[Range(1)]),
    }
    attributes = {"data": Attribute("JSON text that maps each signal's id to its data.", Kind.STRING)}
    keys: ClassVar[tuple[str, str, str]] = ("handle", "timeout", "count")

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        """Read from the handle, so that it has the signal of a failure, and those that came late."""
        handle = self._find_handle(resource) if name in self.attributes else None
        if handle is None:
            return super().attribute(resource, name, path)
        return select_path(data_of(signals_of(handle)), path)

    def handle_create(self, ctx: Context) -> None:
        # Watching is committed before the first check reads, so no signal falls between the two.
        ctx.watch(self._handle(ctx))

    def handle_update(self, ctx: Context, change: Change) -> None:
        self.handle_create(ctx)

    def check_create_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        _, timeout, count = (ctx.properties[key] for key in self.keys)
        in_swift = self.temp_urls.is_used_by(handle := self._handle(ctx))
        try:
            if in_swift and not collect_signals(self.temp_urls, ctx, handle):
                return NotYet(after=0)
        except InvalidSignal as error:  # its sender cannot be told
            raise ResourceFailed(str(error), kind="WaitConditionFailure") from None
        signals = signals_of(handle)
        if has_enough(signals, count, "WaitConditionFailure"):
            self._keep_data(ctx, signals)
            return True
        if (remaining := ctx.started_at + timeout - ctx.now) <= 0:
            raise ResourceFailed(f"{len(signals)} of {count} received", kind="WaitConditionTimeout")
        return NotYet(after=min(remaining, _SWIFT_POLL_SECONDS if in_swift else _SAFETY_POLL_SECONDS))

    check_update_complete = check_create_complete

    def handle_adopt(self, ctx: Context) -> None:
        self._keep_data(ctx, signals_of(self._handle(ctx)))

    def _keep_data(self, ctx: Context, signals: dict[str, Json]) -> None:
        """For when the handle, which may be another stack's, is gone."""
        ctx.attributes[next(iter(self.attributes))] = data_of(signals)

    def _find_handle(self, resource: Resource) -> Resource | None:
        handle = resource.find(str(resource.properties.get(self.keys[0])))
        return handle if handle and handle.implementation.endswith("WaitConditionHandle") else None

    def _handle(self, ctx: Context) -> Resource:
        if (handle := self._find_handle(ctx)) is None:
            raise ResourceFailed("Its handle is not a wait condition handle of this project.", kind="ValueError")
        return handle
