"""The two encrypted values of a resource row: what was applied to it, and what it has become."""

from dataclasses import dataclass, field, replace

from pydantic import SkipValidation

from app.contract import Adoption
from app.planning.change import changed_keys, same
from app.state.record import Record
from app.store.keyring import Keyring
from app.template.values import Json

Values = SkipValidation[dict[str, Json]]  # a template's, which only its type can judge


@dataclass(frozen=True)
class Applied(Record):
    properties: Values = field(default_factory=dict)
    metadata: Values = field(default_factory=dict)
    update_policy: Values = field(default_factory=dict)
    deletion_policy: str = "Delete"
    template_file: str | None = None
    external_id: str | None = None
    secrets: list[str] = field(default_factory=list)
    # An update that began and has not succeeded, and every property that such updates may have touched.
    attempt: "Applied | None" = None
    unsettled: list[str] = field(default_factory=list)
    # The properties whose values a repair read from the real thing. `attempt` has what they should be.
    drifted: list[str] = field(default_factory=list)

    @property
    def protects(self) -> bool:
        return self.deletion_policy == "Protect" and self.external_id is None

    @property
    def all_secrets(self) -> set[str]:
        return {*self.secrets, *(self.attempt.secrets if self.attempt else ())}

    def changes_to(self, wanted: "Applied") -> frozenset[str]:
        return changed_keys(self.properties, wanted.properties).union(self.unsettled)

    def attempting(self, wanted: "Applied") -> "Applied":
        unsettled, drifted = sorted(self.changes_to(wanted)), sorted(self.drifted_from(wanted))
        return replace(self, attempt=wanted, unsettled=unsettled, drifted=drifted)

    def drifted_from(self, wanted: "Applied") -> frozenset[str]:
        """Those that the template has not changed as well."""
        asked = self.attempt.properties if self.attempt else {}
        return frozenset(key for key in self.drifted if same(asked.get(key), wanted.properties.get(key)))

    def same_as(self, other: "Applied") -> bool:
        return same(self.to_json(), other.to_json())

    def encrypt(self, keyring: Keyring) -> bytes:
        return keyring.encrypt(self.to_json())

    @classmethod
    def decrypt(cls, keyring: Keyring, encrypted: bytes | None) -> "Applied":
        return cls() if encrypted is None else cls.from_json(keyring.decrypt(encrypted))

    def to_json(self) -> dict[str, Json]:
        """Without copying the values, which can be large."""
        return {**vars(self), "attempt": self.attempt and self.attempt.to_json()}


@dataclass
class ResourceState(Record):
    attributes: dict[str, Json] = field(default_factory=dict)
    data: dict[str, Json] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    interrupted: bool = False  # it is FAILED because the engine stopped, and not because it is broken
    unfinished: bool = False  # its last create or update did not succeed
    adoption: Json = None  # what it is to take over, until it has
    refreshed_at: float = 0  # when the latest refresh of its attributes began
    marked: bool = False  # as unhealthy, since its last action
    create_window: list[float] | None = None  # when the calls to create it that got no clear answer began and ended
    # Of one that carries a member's traffic: when its group took it out of service, or else put it in.
    drained_at: float | None = None
    serving_at: float | None = None
    physical_name: str | None = None  # of one that was renamed: what it had before
    earlier_names: list[str] = field(default_factory=list)  # those before its row's `former_name`, oldest first

    @classmethod
    def adopting(cls, adoption: Adoption) -> "ResourceState":
        return cls(dict(adoption.attributes), dict(adoption.data), list(adoption.secrets), adoption=adoption.to_json())

    def encrypt(self, keyring: Keyring) -> bytes:
        return keyring.encrypt(vars(self))

    @classmethod
    def decrypt(cls, keyring: Keyring, encrypted: bytes | None) -> "ResourceState":
        return cls() if encrypted is None else cls.from_json(keyring.decrypt(encrypted))

    def rebased(self, read: "ResourceState", latest: "ResourceState") -> "ResourceState":
        """These changes to `read`, made to `latest` instead, so that a signal that came in between is kept."""
        return replace(
            self,
            attributes=_merge(self.attributes, read.attributes, latest.attributes),
            data=_merge(self.data, read.data, latest.data),
            secrets=sorted({*self.secrets, *latest.secrets}),
            drained_at=latest.drained_at,
            serving_at=latest.serving_at,
            physical_name=latest.physical_name,
            earlier_names=latest.earlier_names,
        )


def _merge(mine: dict[str, Json], read: dict[str, Json], latest: dict[str, Json]) -> dict[str, Json]:
    touched = changed_keys(read, mine)
    return {k: v for k, v in latest.items() if k not in touched} | {k: v for k, v in mine.items() if k in touched}
