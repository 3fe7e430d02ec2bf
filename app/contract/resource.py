"""A stored resource and its nested stack, as a type reads them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from app.contract.documents import DocumentsView
from app.contract.errors import ResourceFailed
from app.state.states import Action, Status
from app.template.values import Json


@dataclass(frozen=True)
class StackInfo:
    id: str
    name: str
    project: str
    root_id: str


@dataclass(frozen=True)
class SignalAddress:
    """Ways to signal one resource, and no other, for as long as it exists."""

    endpoint: str  # the Heat route; send `token` as X-Auth-Token
    token: str
    signal_url: str  # signed, for POST without credentials
    wait_condition_url: str  # signed, for PUT without credentials
    metadata_url: str  # where a server polls with DescribeStackResource

    @property
    def signed_endpoint(self) -> str:
        return f"{self.endpoint}?{self.signal_url.partition('?')[2]}"


@dataclass(frozen=True)
class ChildState:
    id: str
    arn: str
    action: Action
    status: Status
    failure: ResourceFailed | None
    between_batches: bool


class ChildView(Protocol):
    def state(self) -> ChildState | None:
        """None until the nested stack exists."""

    def resources(self) -> Mapping[str, Resource]:
        """Its resources by name, oldest first."""

    def resource(self, name: str) -> Resource | None: ...


class Resource(Protocol):
    """A resource as it is stored."""

    name: str
    type_name: str  # as the template wrote it
    implementation: str  # the type that this resolved to
    stack: StackInfo
    token: str  # fixed before the first call of handle_create: stamp it on what you make
    physical_id: str | None
    action: Action
    status: Status

    @property
    def physical_name(self) -> str:
        """A name that is unique to this resource: stack, resource and part of the token."""

    @property
    def properties(self) -> Mapping[str, Json]:
        """Every declared property, with its type or default; during an update, the new values."""

    @property
    def metadata(self) -> Mapping[str, Json]: ...

    @property
    def update_policy(self) -> Mapping[str, Json]: ...

    @property
    def deletion_policy(self) -> str:
        """Delete, Retain, Snapshot or Protect. The engine sees to all but Snapshot."""

    @property
    def is_retained(self) -> bool:
        """The real thing must outlive it: by its deletion policy, as external, or as only just adopted."""

    @property
    def is_protected(self) -> bool:
        """It was built with `deletion_policy: Protect`, so nothing may delete or replace it."""

    @property
    def is_marked(self) -> bool:
        """A person has marked it unhealthy, and so asked for it to be replaced."""

    @property
    def is_drained(self) -> bool:
        """Its group has taken it out of service, and only `serve_traffic` puts it back."""

    @property
    def claims(self) -> Collection[str]:
        """What its type says that it holds. An external resource holds nothing."""

    @property
    def was_given_secrets(self) -> bool:
        """In its properties, or through `share_secrets_of`."""

    def is_secret(self, value: Json, /) -> bool:
        """Whether this part of its properties holds a secret."""

    @property
    def template_file(self) -> str | None:
        """The file that the type name resolved to, if it is a template."""

    @property
    def attributes(self) -> dict[str, Json]:
        """What `get_attr` reads, unless the type overrides `attribute`."""

    @property
    def data(self) -> dict[str, Json]:
        """The type's own notes, kept for the life of the resource."""

    @property
    def child(self) -> ChildView: ...

    @property
    def signal_address(self) -> SignalAddress: ...

    @property
    def documents(self) -> DocumentsView: ...

    def find(self, reference: str) -> Resource | None:
        """The resource of this project that has this physical id or signed URL."""

    def reference(self) -> Json:
        """What `get_resource` gives."""

    def attribute(self, name: str, path: Sequence[str | int] = ()) -> Json:
        """What `get_attr` gives."""
