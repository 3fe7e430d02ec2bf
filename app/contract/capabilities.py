"""What a type may do beyond the life cycle. It lists a capability among its bases, and defines the method.

As with `collections.abc`, a class that has the method has the capability even if it does not list it.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from app.contract.cloud import Declarations, Declared
from app.contract.context import Context
from app.contract.nested import Nested
from app.contract.remote import Remote
from app.contract.resource import Resource
from app.contract.resource_type import Change, NotYet, ResourceType
from app.template.values import Json


class Capability(ABC):  # noqa: B024
    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        is_capability = Capability in cls.__bases__
        return (is_capability and all(hasattr(other, name) for name in cls.__abstractmethods__)) or NotImplemented


class Signalled(Capability):
    @abstractmethod
    def handle_signal(self, ctx: Context, body: Json, target: Context | None) -> str:
        """Record the signal and return the text of its event. It runs inside a transaction: call no provider."""


class Scheduled(Capability):
    @abstractmethod
    def handle_schedule(self, ctx: Context, target: Context | None) -> str:
        """Like a signal, once `ctx.scheduled_at` has passed. Set the next time, or None."""


class ListsFirings(Capability):
    @abstractmethod
    def next_firings(self, properties: Mapping[str, Json], now: float) -> Sequence[str]:
        """The next few times at which it would fire, for a plan. Values may be UNKNOWN, or masked."""


class HasTarget(Capability):
    @abstractmethod
    def signal_target(self, resource: Resource) -> str | None:
        """The reference of another resource that a signal or a firing changes."""


class LiveReadable(Capability):
    @abstractmethod
    def read_live(self, ctx: Context) -> Mapping[str, Json] | None:
        """The properties that can be read from the real thing, as a template would give them; None if it is gone."""


class Refreshable(Capability):
    @abstractmethod
    def read_attributes(self, ctx: Context) -> None:
        """Fill `ctx.attributes` from the real thing, and then raise `InTransition` if that is changing."""


class PlansAttributes(Capability):
    @abstractmethod
    def plan_attributes(self, ctx: Context, settled: bool) -> Mapping[str, Json] | None:
        """For a plan: its attributes after the create or update, with UNKNOWN for those that come later.

        None if it cannot tell. Unless `settled`, something that it depends on changes first, and a failure is ignored
        unless it is `Degraded`. Properties may be UNKNOWN, and nothing done to `ctx` is stored.
        """


class Claiming(Capability):
    @abstractmethod
    def claims(self, resource: Resource) -> Collection[str]:
        """The links and exclusive values that it holds or is taking, named by what they join. See `Context.rivals`."""


class CarriesTraffic(Capability):
    """A load balancer's entry for a member of a group.

    Each method is called until it answers True, and may be called again after that. `ctx.started_at` is when the first
    call was due. Nothing that they do to `ctx` is stored, except for notes.
    """

    @abstractmethod
    def drain_traffic(self, ctx: Context) -> bool | NotYet:
        """Send the member nothing new. True once what it has is finished, or has had its time, or the entry is gone."""

    @abstractmethod
    def serve_traffic(self, ctx: Context) -> bool | NotYet:
        """Let it have traffic. True once the balancer finds it healthy. If that takes too long, raise."""


class ImpliesDependencies(Capability):
    @abstractmethod
    def implied_dependencies(self, declared: Declared, others: Declarations) -> Iterable[str]:
        """What it needs in its stack without naming it. A dependency that would make a cycle is dropped."""


class NeedsExtraService(Capability):
    @abstractmethod
    def extra_service(self, properties: Mapping[str, Json]) -> Json:
        """A service that only some properties need, beside `service`: its type, None, or UNKNOWN as they may be.

        With one, the resource acts outside, whatever `acts_outside` says.
        """


class PushesMetadata(Capability):
    """Its guest reads its metadata somewhere else, so each change has to be copied there."""

    @abstractmethod
    def pushes_metadata(self, resource: Resource) -> bool: ...

    @abstractmethod
    def push_metadata(self, ctx: Context) -> None:
        """Called between its actions, until it does not raise. Two may run at once. Nothing done to `ctx` is stored."""


class Redelegates(Capability):
    """Its provider makes credentials of its own from the stack's, and they end when those do."""

    @abstractmethod
    def needs_redelegation(self, properties: Mapping[str, Json]) -> bool:
        """True also if that depends on values that are still UNKNOWN."""

    @abstractmethod
    def redelegate(self, ctx: Context) -> None:
        """The stack has new credentials: have the provider use them. It is called as `push_metadata` is."""


class RunsRemotely(Capability):
    @abstractmethod
    def remote(self, properties: Mapping[str, Json]) -> Remote | None:
        """The stack that it would run in a region. Values may still be UNKNOWN."""


class NestedStack(ResourceType):
    """The resource is its nested stack: it is repaired in place, and a newer update takes over without waiting."""

    acts_outside, is_stack = False, True
    member_property: str | None = None  # of a group: the property that defines its members

    def nested(self, properties: Mapping[str, Json], template_file: str | None) -> Nested | None:
        """What the nested stack would hold, so that it can be validated. Values may still be UNKNOWN."""
        return None

    def samples(self, properties: Mapping[str, Json], template_file: str | None) -> Iterable[Nested]:
        """Like `nested`, with one for each member where members may differ in their region."""
        return [content] if (content := self.nested(properties, template_file)) else []

    def preview(self, ctx: Context, change: Change | None) -> Nested | None:
        """The same for a preview, in which a group names all its members. Nothing done to `ctx` is stored."""
        return self.nested(ctx.properties, ctx.template_file)

    def remember(self, ctx: Context, properties: Mapping[str, Json]) -> None:
        """An update with these properties was accepted. Note in `ctx.data` what must count even if it is superseded."""

    def refresh(self, ctx: Context) -> None:
        """Something in the nested stack changed outside an operation: bring the attributes up to date."""

    def handle_reconcile(self, ctx: Context) -> Json:
        """For a resource that is a stack: act on what a signal stored in `ctx.data`. Its status does not change."""

    def will_change(self, ctx: Context, name: str) -> bool:
        """For a group during an update: whether a batch is still to change or remove this member."""
        return False


CAPABILITIES = (*Capability.__subclasses__(), NestedStack)
