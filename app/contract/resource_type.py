"""The base of every resource type.

A `handle_*` starts something and returns JSON state. Its `check_*_complete`, if the type defines one, gets that state
on any worker until it answers True. Neither may sleep, and either may run twice. What only some types do is in
`capabilities`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from app.contract.context import Context
from app.contract.errors import UnknownAttribute
from app.contract.ownership import Candidate
from app.contract.resource import Resource
from app.contract.schema import Attribute, OnChange, Problem, Schema, Scope
from app.planning.change import Verdict
from app.state.states import Action
from app.template.expressions import select_path
from app.template.values import Json


@dataclass(frozen=True)
class NotYet:
    """Check again in `after` seconds (default: backing off), with `state` (default: as it was). A wake comes sooner."""

    after: float | None = None
    state: Json = None
    hold: bool = False  # the wait is deliberate, and does not use up the stack's timeout


@dataclass(frozen=True)
class Change:
    old: Mapping[str, Json]
    new: Mapping[str, Json]
    changed: frozenset[str]  # includes what an interrupted update may have half applied
    undoing: bool = False  # part of a rollback; for `judge`, one to the definition that this resource was built from
    metadata_changed: bool = False
    # Of `changed`, those that differ only because the real thing was edited. `old` has the values that were found.
    drifted: frozenset[str] = frozenset()
    # Whatever `changed` says, put right what `Degraded` reported, and take back what another resource took from it.
    restoring: bool = False


class ResourceType:
    """These are usually set on the class. A type that is made at run time sets them on its instance."""

    name: str
    aliases: Sequence[str] = ()  # older names: they are not listed, and a change of name replaces nothing
    properties: Schema | None = MappingProxyType({})  # None accepts anything
    attributes: Mapping[str, Attribute] = MappingProxyType({})
    update_policy: Schema | None = MappingProxyType({})
    validate_ignores: tuple[str, ...] = ()  # properties that `validate` can do without
    service: str | None = None  # the cloud's service that it needs, such as "compute"
    # It may hold something that only one resource can, such as a port or a name. See `Context.other_generations`.
    holds_exclusively: bool = False
    # It only joins other things, so nothing is lost if it is deleted and made again.
    is_link: bool = False
    # It may go when something that it depends on is deleted. If that is then made again, this is read afresh.
    goes_with_its_dependencies: bool = False
    keeps_a_copy: bool = False  # its delete obeys `deletion_policy: Snapshot`
    reference_scope: Scope | None = None  # of what `get_resource` gives; by default, `scope` decides
    # Its attributes are its properties in another form, in which a secret could no longer be recognised.
    reshapes_properties: bool = False
    passes_values_on: bool = False  # its attributes are its properties, unchanged
    quotes_logs: bool = False  # its messages may repeat its script, so only secrets are cut out of them
    admin_only: bool = False
    is_listed: bool = True  # otherwise it is only for old templates, and the API neither lists nor describes it
    # False promises that handlers change nothing outside their context, so no intent need be committed before them.
    acts_outside: bool = True
    is_stack: bool = False  # see `NestedStack`

    # Before anything runs

    def validate(self, properties: Mapping[str, Json]) -> Iterable[Problem]:
        """Rules that span properties. Called once they fit the schema, and all but `validate_ignores` are known."""
        return ()

    def scope(self, attribute: str | None) -> Scope:
        """Of an attribute, or with None of the reference. A service's ids belong to its region, except Keystone's."""
        declared = self.attributes.get(attribute or "")
        if chosen := self.reference_scope if attribute is None else declared and declared.scope:
            return chosen
        is_an_id = attribute is None or attribute.rpartition("_")[2] in ("id", "ids")
        return Scope.REGION if is_an_id and self.service not in (None, "identity") else Scope.GLOBAL

    def has_attribute(self, name: str) -> bool:
        return name in self.attributes or name == "show"

    def judge(self, resource: Resource, change: Change) -> Verdict:
        """Keep, update in place or replace. By default the properties' `on_change` decides."""
        if not change.changed:
            return Verdict.KEEP
        schema = self.properties or {}
        replace = any(key in schema and schema[key].on_change is OnChange.REPLACE for key in change.changed)
        return Verdict.REPLACE if replace else Verdict.UPDATE

    def survives_failure(self, resource: Resource) -> bool:
        """Whether the next update repairs this failed resource in place, whatever `handle_check` would say."""
        return self.is_stack

    def holds_data(self, resource: Resource) -> bool:
        """Whether deleting it loses what no template can make again. Then only a person's request deletes it."""
        return False

    def overwrites_data(self, resource: Resource, change: Change) -> bool:
        """Whether this update in place destroys its data, as restoring a backup over it does."""
        return False

    def deletes_first(self, resource: Resource, properties: Mapping[str, Json]) -> bool:
        """Whether it must go before a replacement with these properties can exist. Values may still be UNKNOWN."""
        return False

    def likeness(self, resource: Resource) -> Json:
        """Equal for two creates whose things could not be told apart without a token."""
        return resource.properties

    # Reading. These use what is stored and call no provider.

    def reference(self, resource: Resource) -> Json:
        return resource.physical_id or resource.name

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        if not self.has_attribute(name):
            raise UnknownAttribute
        return select_path(resource.attributes.get(name), path)

    def all_attributes(self, resource: Resource) -> dict[str, Json]:
        return {name: self.attribute(resource, name, ()) for name in self.attributes if name != "show"}

    def secret_attributes(self, resource: Resource) -> Iterable[Json]:
        """The values to mask. By default, those of the attributes that are declared `secret`."""
        return [self.attribute(resource, name, ()) for name, declared in self.attributes.items() if declared.secret]

    def show_metadata(self, resource: Resource) -> Mapping[str, Json]:
        return resource.metadata

    def export_data(self, resource: Resource) -> Mapping[str, str]:
        """What Heat would need in `resource_data` to adopt it. Stoker exports its own state besides."""
        return {}

    # Acting

    def handle_create(self, ctx: Context) -> Json:
        """If `ctx.physical_id` is already set, an earlier attempt made it: carry on from there."""

    def exists(self, ctx: Context) -> bool:
        """Whether `ctx.physical_id` names something real. Asked before an adopt, when properties may be UNKNOWN."""
        return True

    def handle_adopt(self, ctx: Context) -> Json:
        """Take over `ctx.physical_id`, and fill in the attributes. By default a real thing is checked."""
        if self.acts_outside:
            return self.handle_check(ctx)
        physical_id = ctx.physical_id
        self.handle_create(ctx)
        ctx.physical_id = physical_id or ctx.physical_id
        return None

    def check_adopt_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        check = getattr(self, "check_check_complete", None) if self.acts_outside else None
        return True if check is None else check(ctx, state)

    def handle_update(self, ctx: Context, change: Change) -> Json: ...

    def handle_delete(self, ctx: Context) -> Json:
        """Must succeed if the thing is already gone, or was never made (`ctx.physical_id` is None)."""

    def handle_suspend(self, ctx: Context) -> Json: ...

    def handle_resume(self, ctx: Context) -> Json: ...

    def handle_check(self, ctx: Context) -> Json:
        """Take a reading, and change nothing. Return if the thing is healthy.

        Otherwise raise `ResourceFailed`, `Degraded`, `Gone` or `InTransition`. Any other exception, `Retry` and
        `Unreadable` among them, means that nothing is known.
        """

    def handle_snapshot(self, ctx: Context) -> Json: ...

    def handle_cancel(self, ctx: Context, state: Json) -> None:
        """The engine has stopped polling `ctx.action`: withdraw it, if the provider allows."""

    def find_created(self, ctx: Context) -> Sequence[str | Candidate]:
        """All that bears `ctx.token`, by id or as a `Candidate`. The engine keeps one and deletes its duplicates."""
        return ()

    # Signals

    def hears_signals(self, resource: Resource) -> bool:
        """Whether it takes a signal in its present state."""
        return resource.action not in (Action.SUSPEND, Action.DELETE)

    @property
    def takes_readings(self) -> bool:
        return not self.is_stack and type(self).handle_check is not ResourceType.handle_check
