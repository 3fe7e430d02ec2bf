"""What the types of one provider share: a schema that is opened when it is needed, a configuration, and calls."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeVar

from app.contract import (
    UNKNOWN,
    Attribute,
    Context,
    Json,
    Kind,
    OnChange,
    Problem,
    Property,
    Resource,
    ResourceFailed,
    ResourceType,
    Schema,
)
from app.contract.helpers import changed_keys, leaves
from app.resources.providers import PREFIX, declarations
from app.resources.providers.digests import digests_among
from app.resources.providers.installed import CONFIGURATION, RESOURCE, Provider
from app.resources.providers.pool import Pool
from app.resources.providers.schema import TypeSchema
from app.resources.providers.session import Plan, Session, State
from app.resources.providers.stored import id_of, store, stored

T = TypeVar("T")
PROVIDER = Property(
    Kind.STRING,
    "A reference to its `TF::Provider`. Without one, the provider gets no settings.",
    on_change=OnChange.UPDATE,
)


@dataclass(frozen=True)
class Host:
    """What runs providers for this process."""

    pool: Pool
    start_runner: Callable[[], None]  # unless this host has one


class ProviderType(ResourceType):
    section: ClassVar[str]
    own_properties: ClassVar[Schema] = {}
    admin_only = True

    def __init__(self, provider: Provider, type_name: str, description: str, host: Host) -> None:
        self.provider, self.host, self._type_name = provider, host, type_name
        self.name, self.__doc__ = f"{PREFIX}{self.section}::{type_name}", description or type(self).__doc__

    @cached_property
    def schema(self) -> TypeSchema:
        return self.provider.schema(self.section, self._type_name)

    @cached_property
    def properties(self) -> Schema:  # type: ignore[override]
        declared = declarations.properties_of(self.schema.root, chooses_its_id=self.section == RESOURCE)
        return {**self.own_properties, **declared}

    @cached_property
    def attributes(self) -> Mapping[str, Attribute]:  # type: ignore[override]
        return declarations.attributes_of(self.schema.root)

    def validate(self, properties: Mapping[str, Json]) -> Iterable[Problem]:
        return declarations.problems_with(self.schema.root, properties)

    def secret_attributes(self, resource: Resource) -> Iterable[Json]:
        given, made = dict(resource.properties), resource.attributes
        sensitive = [declarations.sensitive_values(self.schema.root, values) for values in (given, made)]
        digests = digests_among(made, [sensitive, given if resource.was_given_secrets else None])
        # A provider that does not know a value to be secret calls nothing sensitive that it computes from it.
        unaware = resource.is_secret(declarations.plain_values(self.schema.root, given))
        return [sensitive, digests, sorted({*leaves(made)} - {*leaves(given)}) if unaware else []]

    def configuration(self, resource: Resource, reference: Json) -> Resource | None:
        found = resource.find(reference) if isinstance(reference, str) else None
        if found and found.implementation != (expected := f"{PREFIX}{CONFIGURATION}::{self.provider.program.name}"):
            raise ResourceFailed(f"Its provider must be a {expected}, and not a {found.type_name}.", kind="ValueError")
        if found:
            found.reference()  # from which on its secrets are masked
        return found

    def settings(self, resource: Resource, reference: Json) -> dict[str, Json]:
        """If its configuration is gone or is not known yet, those with which it was last changed."""
        if reference is None:
            return {}
        if found := self.configuration(resource, reference):
            return dict(found.properties)
        if reference in (UNKNOWN, (before := stored(resource)).provider):
            return before.settings or {}
        raise ResourceFailed("Its provider is not a reference to a `TF::Provider` of this project.", kind="ValueError")

    def settings_to_keep(self, ctx: Context) -> dict[str, Json]:
        """What is secret in them becomes secret in this resource."""
        if found := self.configuration(ctx, ctx.properties["provider"]):
            ctx.share_secrets_of(found)
        return self.settings(ctx, ctx.properties["provider"])

    def is_same_place(self, *settings: Mapping[str, Json] | None) -> bool:
        """Whether two configurations differ in no more than their credentials."""
        root = self.provider.schema(CONFIGURATION, self.provider.program.name).root
        return not changed_keys(*(declarations.without_credentials(root, one or {}) for one in settings))

    def ask(self, resource: Resource, reference: Json, work: Callable[[Session], T]) -> T:
        return self.host.pool.run(self.provider, self.settings(resource, reference), work)

    def plan(self, resource: Resource, properties: Mapping[str, Json]) -> Plan:
        schema, state = self.schema, stored(resource).state
        return self.ask(
            resource, properties["provider"], lambda one: one.plan(schema, one.load(schema, state), properties)
        )

    def keep(self, ctx: Context, state: State | None) -> None:
        store(ctx, state=state)
        ctx.attributes.clear()
        ctx.attributes.update(state.attributes if state else {})
        ctx.share_secrets_of(ctx)  # so that they stay masked if the provider is taken away
        if state is None:
            ctx.physical_id = None
        elif (own := id_of(ctx)) is None or _mentions(list(self.secret_attributes(ctx)), own):
            ctx.physical_id = ctx.physical_id or ctx.physical_name
        else:
            ctx.physical_id = str(own)


def _mentions(values: Json, text: Json) -> bool:
    return any(_mentions(one, text) for one in values) if isinstance(values, list) else bool(values == text)
