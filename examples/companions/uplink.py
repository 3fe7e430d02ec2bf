"""A plug-in whose Example::Uplink brings a network and a subnet with it, which no template names."""

import json
import uuid
from pathlib import Path

from stoker.sdk import (
    Attribute,
    Companion,
    Context,
    Json,
    Kind,
    Property,
    ResourceFailed,
    ResourceType,
    WithCompanions,
)


class Fabric:
    """Stands in for a service's client. Each thing is a file, and cannot be deleted while another is on it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def create(self, kind: str, tag: str = "", **fields: Json) -> str:
        thing = {"id": f"{kind}-{uuid.uuid4().hex[:8]}", "kind": kind, "tag": tag, **fields}
        self.folder.mkdir(parents=True, exist_ok=True)
        (draft := self.folder / f"{thing['id']}.draft").write_text(json.dumps(thing))
        draft.replace(draft.with_suffix(".json"))
        return str(thing["id"])

    def create_uplink(self, cidr: str, tag: str) -> str:
        """The service makes the other two by itself, and never removes them."""
        subnet = self.create("subnet", on=self.create("network"), cidr=cidr)
        return self.create("uplink", tag, on=subnet)

    def things(self) -> dict[str, Json]:
        return {path.stem: json.loads(path.read_text()) for path in sorted(self.folder.glob("*.json"))}

    def delete(self, thing_id: str) -> None:
        things = self.things()
        if any(thing.get("on") == thing_id for thing in things.values()):
            raise ResourceFailed(f"{thing_id} is in use")
        if thing_id in things:
            (self.folder / f"{thing_id}.json").unlink()


class Thing(ResourceType):
    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric

    def find_created(self, ctx: Context) -> list[str]:
        return [thing["id"] for thing in self.fabric.things().values() if thing["tag"] == ctx.token]

    def exists(self, ctx: Context) -> bool:
        return ctx.physical_id in self.fabric.things()

    def handle_check(self, ctx: Context) -> None:
        # An adopt runs this too, so it is where a companion gets its attributes.
        if (thing := self.fabric.things().get(ctx.physical_id or "")) is None:
            raise ResourceFailed(f"{ctx.physical_id} is gone")
        ctx.attributes.update({name: thing[name] for name in self.attributes})

    def handle_delete(self, ctx: Context) -> None:
        if ctx.physical_id is not None:
            self.fabric.delete(ctx.physical_id)


class Network(Thing):
    """A network."""

    name = "Example::Network"

    def handle_create(self, ctx: Context) -> None:
        ctx.physical_id = ctx.physical_id or self.fabric.create("network", ctx.token)


class Subnet(Thing):
    """A range of addresses on a network."""

    name = "Example::Subnet"
    properties = {
        "network": Property(Kind.STRING, "Its network's id.", required=True),
        "cidr": Property(Kind.STRING, "Its addresses.", required=True),
    }
    attributes = {"cidr": Attribute("Its addresses.", Kind.STRING)}

    def handle_create(self, ctx: Context) -> None:
        network, cidr = ctx.properties["network"], ctx.properties["cidr"]
        ctx.physical_id = ctx.physical_id or self.fabric.create("subnet", ctx.token, on=network, cidr=cidr)
        self.handle_check(ctx)


class BareUplink(Thing):
    """An ordinary type, which knows nothing of companions."""

    properties = {"cidr": Property(Kind.STRING, "The addresses of its subnet.", default="10.0.0.0/24")}

    def handle_create(self, ctx: Context) -> None:
        ctx.physical_id = ctx.physical_id or self.fabric.create_uplink(ctx.properties["cidr"], ctx.token)


class Uplink(WithCompanions, BareUplink):
    """A port that comes with a network and a subnet of its own."""

    name = "Example::Uplink"

    def companions(self, ctx: Context) -> dict[str, Companion]:
        things = self.fabric.things()
        if (uplink := things.get(ctx.physical_id or "")) is None:
            return {}
        subnet = things[uplink["on"]]
        properties = {"network": subnet["on"], "cidr": subnet["cidr"]}
        return {
            "network": Companion("Example::Network", subnet["on"]),
            "subnet": Companion("Example::Subnet", subnet["id"], properties, depends_on=["network"]),
        }


def resource_types() -> list[ResourceType]:
    fabric = Fabric(Path("example-fabric").absolute())
    return [Network(fabric), Subnet(fabric), Uplink(fabric)]
