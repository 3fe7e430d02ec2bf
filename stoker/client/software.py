"""The routes of software configs and deployments."""

from dataclasses import dataclass
from typing import Any, Literal

from stoker.client.http import Client, Json, segment


@dataclass(frozen=True)
class Records:
    client: Client
    kind: Literal["software_config", "software_deployment"]

    def page(self, **query: Any) -> list[Json]:
        return list(self.client.fetch("GET", f"/{self.kind}s", f"{self.kind}s", **query))

    def create(self, **fields: Any) -> Json:
        return dict(self.client.fetch("POST", f"/{self.kind}s", self.kind, _given(fields)))

    def show(self, record_id: str) -> Json:
        return dict(self.client.fetch("GET", self._path(record_id), self.kind))

    def update(self, record_id: str, **fields: Any) -> Json:
        return dict(self.client.fetch("PUT", self._path(record_id), self.kind, _given(fields)))

    def delete(self, record_id: str) -> None:
        self.client.command("DELETE", self._path(record_id))

    def _path(self, record_id: str) -> str:
        return f"/{self.kind}s/{segment(record_id)}"


def server_metadata(client: Client, server_id: str) -> list[Json]:
    return list(client.fetch("GET", f"/software_deployments/metadata/{segment(server_id)}", "metadata"))


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
