"""A small client for Heat's API, so that the same code drives Stoker and Heat."""

import json
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from typing import Any, Self

Json = dict[str, Any]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Failed(Exception):
    """A server refused a request, or did not do what was asked."""


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise Failed(f"wanted {wanted!r:.200}, and got {found!r:.200}")


def _send(method: str, url: str, body: Json | None, token: str = "") -> tuple[Any, Message]:
    headers = {"Content-Type": "application/json", "Accept": "application/json", "X-Auth-Token": token}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)
    try:
        with _direct.open(request, timeout=300) as reply:
            is_json = reply.headers.get_content_type() == "application/json" and reply.status in (200, 201)
            return json.load(reply) if is_json else None, reply.headers
    except urllib.error.HTTPError as error:
        raise Failed(f"HTTP {error.code}: {error.read(400).decode(errors='replace')}") from None


@dataclass(frozen=True)
class Api:
    """One project's view of a server: `base` ends in /v1/PROJECT."""

    base: str
    token: str

    @classmethod
    def from_keystone(cls, login: Mapping[str, str], url: str | None = None) -> Self:
        """`login` has the OS_* variables. Without a `url`, this is the Heat in Keystone's catalog."""
        domain = {"name": "Default"}
        user = {"name": login["OS_USERNAME"], "password": login["OS_PASSWORD"], "domain": domain}
        auth = {
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"name": login["OS_PROJECT_NAME"], "domain": domain}},
        }
        reply, headers = _send("POST", f"{login['OS_AUTH_URL']}/auth/tokens", {"auth": auth})
        if url:
            return cls(f"{url}/v1/{reply['token']['project']['id']}", headers["X-Subject-Token"])
        heat = next(one for one in reply["token"]["catalog"] if one["type"] == "orchestration")
        public = next(one["url"] for one in heat["endpoints"] if one["interface"] == "public")
        return cls(public, headers["X-Subject-Token"])

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        return _send(method, self.base + path, body, self.token)[0]

    def create(self, template: Json, **fields: Any) -> "Stack":
        name = f"s{uuid.uuid4().hex[:10]}"
        reply = self.call("POST", "/stacks", {"stack_name": name, "template": template, **fields})
        return Stack(self, name, reply["stack"]["id"])


@dataclass(frozen=True)
class Stack:
    api: Api
    name: str
    id: str

    @property
    def path(self) -> str:
        return f"/stacks/{self.name}/{self.id}"

    def update(self, template: Json, **fields: Any) -> Self:
        self.api.call("PUT", self.path, {"template": template, **fields})
        return self

    def delete(self) -> Self:
        self.api.call("DELETE", self.path)
        return self

    def wait(self, action: str, timeout: float = 3600) -> Self:
        """Until it is complete. Polls read the listing, which is cheapest, at a twentieth of the time waited."""
        started = time.monotonic()
        while True:
            rows = self.api.call("GET", f"/stacks?id={self.id}")["stacks"]
            status, waited = rows[0]["stack_status"] if rows else "DELETE_COMPLETE", time.monotonic() - started
            if status == f"{action}_COMPLETE":
                return self
            if status == f"{action}_FAILED" or waited > timeout:
                raise Failed(f"{status}: {rows[0]['stack_status_reason'][:300]}")
            time.sleep(min(max(0.005, waited / 20), 2))

    def output(self, key: str) -> Any:
        return self.api.call("GET", f"{self.path}/outputs/{key}")["output"]["output_value"]

    def statuses(self) -> list[str]:
        return [one["resource_status"] for one in self.api.call("GET", f"{self.path}/resources")["resources"]]
