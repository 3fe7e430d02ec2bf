"""Finding a region: Stoker's own, then STOKER_REGIONS, then the cloud's catalog. Each gets its own token only."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Literal

from app.contract import Json, ResourceFailed, Retry
from app.contract.remote import NoSuchRegion, Outputs, Principal, Region, RemoteStackInfo
from app.engine.decide.protection import REFUSALS
from app.service.local_region import OnlyLocalRegion
from app.service.stacks.commands import StackCommands
from app.template.echoes import without_echoes
from stoker import settings
from stoker.client.http import ApiError, Client, ForeignClient, StackRef, Unavailable

_SECONDS, _SECONDS_WHEN_HURRIED = 30, 6  # the longest wait for an answer; a third of it to connect
_PASSING = (408, 409, 429)


class KnownRegions(OnlyLocalRegion):
    def __init__(self, stack_commands: StackCommands, listed: Mapping[str, settings.Region]) -> None:
        super().__init__(stack_commands)
        self._listed = listed
        self._client = lru_cache(maxsize=64)(ForeignClient)  # so that polls share their connections

    def open(self, name: str, principal: Principal, *, hurried: bool = False) -> Region:
        runtime, seconds = self.stack_commands.runtime, _SECONDS_WHEN_HURRIED if hurried else _SECONDS
        if name == runtime.settings.region:
            return super().open(name, principal)
        if listed := self._listed.get(name):
            return HttpRegion(self._client(listed.url, principal.project, listed.token, seconds=seconds))
        if (found := runtime.cloud.orchestrator(principal.credentials, name)) is None:
            raise NoSuchRegion(name)
        url, token = found
        return HttpRegion(self._client(url, None, token, seconds=seconds))


class HttpRegion:
    def __init__(self, client: Client) -> None:
        self._client = client

    def find(self, by: Literal["id", "name", "tags"], value: str) -> Sequence[RemoteStackInfo]:
        """A listing keeps to the project, even for an administrator's token, and needs no redirect."""
        with _translated():
            listed = self._client.stacks(**{by: value}, show_deleted=by == "id" or None)
        return [
            RemoteStackInfo(one["id"], one["stack_name"], one["stack_status"], _reason(one), one["tags"] or ())
            for one in listed
            if one.get("project", self._client.project) == self._client.project  # Heat lists them all for one
        ]

    def outputs(self, remote_stack: RemoteStackInfo) -> Outputs:
        with _translated():
            found = self._client.get(_address(remote_stack).path, "stack", mark_secrets=True).get("outputs") or ()
        values = {output["output_key"]: output.get("output_value") for output in found}
        return Outputs(values, [output["output_key"] for output in found if output.get("secret") is False])

    def validate(self, fields: Mapping[str, Json]) -> None:
        with _translated(fields):
            self._client.validate(dict(fields))

    def create(self, name: str, fields: Mapping[str, Json]) -> str:
        with _translated(fields):
            return self._client.create(name, _body(fields)).id

    def update(self, remote_stack: RemoteStackInfo, fields: Mapping[str, Json], *, patch: bool = False) -> None:
        with _translated(fields):
            self._client.update(_address(remote_stack), _body(fields), existing=patch)

    def act(self, remote_stack: RemoteStackInfo, action: str) -> None:
        with _translated():
            if action == "CANCEL":
                self._client.cancel(_address(remote_stack), rollback=False)
            elif action == "DELETE":
                self._client.delete(_address(remote_stack))
            else:
                self._client.act(_address(remote_stack), action.lower())


def _reason(stack: Json) -> str:
    return without_echoes(stack["stack_status_reason"] or "")


def _address(remote_stack: RemoteStackInfo) -> StackRef:
    return StackRef(remote_stack.name, remote_stack.id)


def _body(fields: Mapping[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in fields.items() if value is not None} | {"tags": ",".join(fields["tags"])}


@contextmanager
def _translated(sent: Mapping[str, Json] | None = None) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise Retry(without_echoes(str(error), sent)) from None
    except ApiError as error:
        message = without_echoes(str(error), sent)
        if (error.status in _PASSING and error.kind not in REFUSALS) or error.status >= 500:
            raise Retry(message) from None
        raise ResourceFailed(message, kind="RegionRefused") from None
