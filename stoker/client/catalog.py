"""The routes that say what a server offers."""

from dataclasses import dataclass

from stoker.client.http import Client, Json, segment


@dataclass(frozen=True)
class Catalog:
    client: Client

    def types(self, name: str | None) -> list[Json]:
        return list(self.client.fetch("GET", "/resource_types", "resource_types", name=name, with_description=True))

    def schema(self, name: str) -> Json:
        return dict(self.client.fetch("GET", f"/resource_types/{segment(name)}", None, with_description=True))

    def sample(self, name: str, dialect: str) -> Json:
        return dict(self.client.fetch("GET", f"/resource_types/{segment(name)}/template", None, template_type=dialect))

    def versions(self) -> list[Json]:
        return list(self.client.fetch("GET", "/template_versions", "template_versions"))

    def functions(self, version: str, *, conditions: bool) -> list[Json]:
        path = f"/template_versions/{segment(version)}/functions"
        return list(self.client.fetch("GET", path, "template_functions", with_condition_func=conditions or None))

    def build_info(self) -> Json:
        return dict(self.client.fetch("GET", "/build_info", None))

    def services(self) -> list[Json]:
        return list(self.client.fetch("GET", "/services", "services"))
