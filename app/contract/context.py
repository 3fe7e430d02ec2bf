"""What a resource type can see and do."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from random import Random
from typing import Protocol

from app.contract.adoption import Adoption
from app.contract.documents import Documents
from app.contract.nested import Child
from app.contract.ownership import Standing
from app.contract.remote import ParentStack, Region
from app.contract.resource import Resource
from app.template.values import Json


class Context(Resource, Protocol):
    """A resource during one step.

    Changes to `physical_id`, `attributes` and `data` are stored when the step ends, even if it raises.
    """

    now: float  # the database's clock, in seconds since the epoch
    started_at: float  # when this action began
    random: Random
    operation_failed: bool  # for a resource that is a stack: something else has failed the operation
    taken_over: bool  # a worker died or froze in this very call, so part of it may have been done
    undoing: bool  # the operation is a rollback
    spares_data: bool  # nobody changed the template for this operation, so it must destroy no data
    repairing: bool  # it is a repair of drift, and does nothing that its report did not show
    scheduled_at: float | None  # set it to have `handle_schedule` called then

    @property
    def child(self) -> Child: ...

    @property
    def documents(self) -> Documents: ...

    @property
    def adoption(self) -> Adoption | None:
        """What it is taking over, for as long as that lasts."""

    @property
    def credentials(self) -> Json:
        """What `Cloud.delegate` gave for this tree of stacks, if anything."""

    @property
    def parent_stack(self) -> ParentStack:
        """Its root stack, and its place there."""

    def region(self, name: str | None) -> Region:
        """The project's stacks in a region; None is this one. Raises NoSuchRegion."""

    def other_generations(self) -> Sequence[Resource]:
        """The other resources that bear this name: the one that it replaces, or replacements that were given up.

        A type that `holds_exclusively` takes what it needs from them in `handle_create`. When a rollback returns to
        it, it gets a `handle_update` in which nothing has changed, to take those things back.
        """

    def rivals(self, claims: Collection[str], /) -> Sequence[Resource]:
        """The other resources of this tree of stacks that have one of these among their `Claiming.claims`."""

    def rivals_elsewhere(self, claim: str, /) -> Sequence[Resource]:
        """Those of other trees, in any project. It is slow, and only for types that are `admin_only`."""

    def standing(self, other: Resource) -> Standing: ...

    def displace(self, other: Resource) -> None:
        """Something was taken from `other`. If it stays after all, it gets an update with `Change.restoring`."""

    def refresh(self, physical_ids: Collection[str], /) -> None:
        """This action changed those things. Their resources are read again before what depends on this one starts."""

    def metadata_changed(self, physical_id: str, /) -> None:
        """This step changes what that resource shows as its metadata. See `PushesMetadata`."""

    def derive_secret(self, label: str, /) -> str:
        """A secret that is the same for each resource of the project that gives this label."""

    def current_time(self) -> float:
        """`now` is when the step began. This asks the same clock again, after a call that may have been slow."""

    def check_lease(self) -> None:
        """Call it before each call that writes. It raises if another worker may have taken this step over."""

    def note(self, text: str) -> None:
        """Add an event to the resource's history."""

    def watch(self, other: Resource) -> None:
        """Run this action's next check as soon as `other` is signalled."""

    def is_there(self, other: Resource) -> bool:
        """Whether the real thing behind `other` still exists. This may call its provider."""

    def share_secrets_of(self, other: Resource) -> None:
        """Values were copied from `other`: whatever is masked for it is masked for this resource too."""

    def fetch(self, url: str) -> bytes:
        """GET a URL that a template chose, if the operator allows it. Raises Unreadable."""

    def require_fetchable(self, url: str) -> None:
        """Fail the action unless the operator allows this URL."""

    def editing(self, other: Resource) -> AbstractContextManager[Context | None]:
        """Change another resource's data, as a signal would. It is stored at once, so it must be safe to repeat.

        It runs inside a transaction: call no provider. None if `other` is gone, or its stack is being deleted.
        """

    def reconcile(self) -> None:
        """Have `handle_reconcile` run, once no operation is acting on this resource."""
