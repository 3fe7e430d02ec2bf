"""OS::Heat::DeployedServer"""

from collections.abc import Sequence

from app.contract import AllowedValues, Attribute, Change, Context, Json, Kind, Length, Property, Resource, select_path
from app.resources.base.properties import updatable
from app.resources.software.server import SWIFT_DATA, TRANSPORT, PollingServer

_TRANSPORTS = AllowedValues(
    ("POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL"),
    "Use POLL_SERVER_CFN, POLL_SERVER_HEAT or POLL_TEMP_URL. Stoker does not use Zaqar.",
)


class DeployedServer(PollingServer):
    """A machine that exists already. Configure its os-collect-config from the attribute, and it gets deployments."""

    name = "OS::Heat::DeployedServer"
    acts_outside = False
    holds_exclusively = True  # the object that `deployment_swift_data` names
    properties = {
        "name": updatable(Kind.STRING, "Its name."),
        "metadata": updatable(Kind.MAP, "Kept with the resource, and not sent to it."),
        "software_config_transport": updatable(
            Kind.STRING,
            TRANSPORT,
            default="POLL_SERVER_CFN",
            constraints=[_TRANSPORTS],
        ),
        "deployment_swift_data": updatable(
            Kind.MAP,
            SWIFT_DATA,
            default={},
            keys={key: Property(Kind.STRING, "Its name.", constraints=[Length(1)]) for key in ("container", "object")},
        ),
    }
    attributes = {
        "name": Attribute("Its name, given or generated.", Kind.STRING),
        "os_collect_config": Attribute(
            "The agent's settings. Their keys read this server's metadata only.", Kind.MAP, secret=True
        ),
    }

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        if name == "os_collect_config":
            return select_path(self.collector_config(resource), path)
        if name == "name":
            return resource.properties.get("name") or resource.physical_name
        return super().attribute(resource, name, path)

    def handle_create(self, ctx: Context) -> None:
        ctx.physical_id = ctx.physical_id or ctx.token
        self.secret_key(ctx)  # reading it in a step has the engine mask it from here on
        self.offer_metadata(ctx)

    def handle_update(self, ctx: Context, change: Change) -> None:
        self.offer_metadata(ctx)

    def handle_delete(self, ctx: Context) -> None:
        self.temp_urls.remove(ctx)
