"""What every server has that fetches its deployments with os-collect-config."""

from collections.abc import Mapping

from app.contract import Action, Context, Json, NeedsExtraService, PushesMetadata, Resource, Retry
from app.resources.base.temp_urls import UsesTempUrls, swift_if
from app.resources.software.records import configs_for

_COLLECTOR = "os-collect-config"
_URL = "metadata_temp_url"  # in `ctx.data`, while it has the transport POLL_TEMP_URL
TRANSPORT = "How its agent polls: the first two with the `cfn` collector, and `POLL_TEMP_URL` in Swift with `request`."
SWIFT_DATA = "Where `POLL_TEMP_URL` keeps its metadata. By default the container and the object are its own."


class PollingServer(UsesTempUrls, NeedsExtraService, PushesMetadata):
    """Its physical id is what deployments name as their `server`.

    Its keys are those of its own signal address, so they fit no other resource and end with this one.
    """

    def secret_key(self, resource: Resource) -> str:
        return resource.signal_address.token

    def secret_attributes(self, resource: Resource) -> list[Json]:
        """Of the agent's settings only a temporary URL and the signature are secret, and the engine knows that."""
        return [resource.data.get(_URL)]

    def collector_config(self, resource: Resource) -> dict[str, Json]:
        own = resource.metadata.get(_COLLECTOR)
        name, settings = ("request", {"metadata_url": url}) if (url := resource.data.get(_URL)) else self._cfn(resource)
        return {**(own if isinstance(own, dict) else {}), "collectors": [name, "local"], name: settings}

    def _cfn(self, resource: Resource) -> tuple[str, Json]:
        # The collector cuts its path at the first dot, so a name that has one cannot stand there.
        known_as = (resource.physical_id if "." in resource.name else None) or resource.name
        return "cfn", {
            "metadata_url": resource.signal_address.metadata_url,
            "access_key_id": resource.stack.id,
            "secret_access_key": self.secret_key(resource),
            "stack_name": resource.stack.name,
            "path": f"{known_as}.Metadata",
        }

    def show_metadata(self, resource: Resource) -> dict[str, Json]:
        deployments = configs_for(resource.documents, resource.physical_id) if resource.physical_id else []
        return {**resource.metadata, "deployments": deployments, _COLLECTOR: self.collector_config(resource)}

    # Through Swift

    def extra_service(self, properties: Mapping[str, Json]) -> Json:
        return swift_if(properties.get("software_config_transport"), "POLL_TEMP_URL")

    def offer_metadata(self, ctx: Context) -> None:
        """In each create and update. An object that it had before is kept, since its agent learns of the move there."""
        if self.extra_service(ctx.properties):
            named = ctx.properties["deployment_swift_data"] or {}
            content = self.show_metadata(ctx)
            ctx.data[_URL] = self.temp_urls.offer(ctx, named.get("container"), named.get("object"), content)
            if self.show_metadata(ctx) != content:  # it holds its own URL
                self.temp_urls.offer(ctx, named.get("container"), named.get("object"), self.show_metadata(ctx))
        else:
            ctx.data.pop(_URL, None)
        if ctx.physical_id and self.pushes_metadata(ctx):
            ctx.metadata_changed(ctx.physical_id)

    def pushes_metadata(self, resource: Resource) -> bool:
        return self.temp_urls.is_used_by(resource)

    def push_metadata(self, ctx: Context) -> None:
        if not self.pushes_metadata(ctx):
            return
        self.temp_urls.push(ctx, sent := self.show_metadata(ctx))
        # Another push, or its delete, may have overtaken this one.
        latest = ctx.find(ctx.physical_id or "")
        if latest is None or (latest.token == ctx.token and latest.action is Action.DELETE):
            if not ctx.is_retained and ctx.action is not Action.DELETE:
                self.temp_urls.remove(ctx)
        elif self.show_metadata(ctx) != sent:
            raise Retry("its deployments changed meanwhile", after=0)
