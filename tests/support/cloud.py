"""A simulated provider, and a resource type on it that is written as a plug-in's author would write one."""

import itertools
from dataclasses import dataclass

from app.contract import Attribute, Kind, NotYet, OnChange, Property, ResourceFailed, ResourceType
from tests.support.world import resource


@dataclass
class Machine:
    id: str
    name: str
    token: str
    image: str
    size: str
    uses: list
    state: str = "booting"


class Cloud:
    def __init__(self):
        self.machines = {}
        self.log = []
        self.on_call = lambda what, machine: None
        self._ids = itertools.count(1)

    def record(self, what, machine):
        self.log.append((what, machine.name))
        self.on_call(what, machine)

    def boot(self, name, token, image, size, uses):
        machine = Machine(f"m{next(self._ids)}", name, token, image, size, uses)
        self.machines[machine.id] = machine
        self.record("boot", machine)
        return machine

    def calls(self, what):
        return [name for kind, name in self.log if kind == what]

    def serving(self):
        return sorted(machine.image for machine in self.machines.values() if machine.state == "active")


class Server(ResourceType):
    """The image "bad" fails to boot and the size "bad" fails to resize."""

    name = "Sim::Server"
    properties = {
        "image": Property(Kind.STRING, "Replaces.", default="v1"),
        "size": Property(Kind.STRING, "Updates in place.", default="small", on_change=OnChange.UPDATE),
        "seconds": Property(Kind.NUMBER, "How long an action takes.", default=10, on_change=OnChange.UPDATE),
        "uses": Property(Kind.LIST, "Machines that it needs.", default=[], on_change=OnChange.UPDATE),
        "user_data": Property(Kind.ANY, "Replaces."),
        "zone": Property(Kind.STRING, "Cannot change.", on_change=OnChange.REFUSE),
    }
    attributes = {"image": Attribute("Its image."), "size": Attribute("Its size.")}

    def __init__(self, cloud):
        self.cloud = cloud

    def find_created(self, ctx):
        return [machine.id for machine in self.cloud.machines.values() if machine.token == ctx.token]

    def exists(self, ctx):
        return ctx.physical_id in self.cloud.machines

    def handle_create(self, ctx):
        given = ctx.properties
        if ctx.physical_id is None:
            ctx.physical_id = self.cloud.boot(ctx.name, ctx.token, given["image"], given["size"], given["uses"]).id

    def check_create_complete(self, ctx, state):
        if (remaining := ctx.started_at + ctx.properties["seconds"] - ctx.now) > 0:
            return NotYet(after=remaining)
        if (machine := self.cloud.machines.get(ctx.physical_id)) is None:
            raise ResourceFailed("it is gone")
        if "bad" in (machine.image, machine.size):
            machine.state = "error"
            raise ResourceFailed(f"it would not start with {ctx.properties['user_data']}", kind="BootError")
        machine.state = "active"
        self.cloud.record("active", machine)
        ctx.attributes.update(image=machine.image, size=machine.size)
        return True

    def handle_update(self, ctx, change):
        machine = self.cloud.machines[ctx.physical_id]
        machine.size, machine.uses, machine.state = change.new["size"], change.new["uses"], "resizing"
        self.cloud.record("resize", machine)

    check_update_complete = check_create_complete

    def handle_delete(self, ctx):
        if machine := self.cloud.machines.pop(ctx.physical_id, None):
            self.cloud.record("delete", machine)

    def handle_cancel(self, ctx, state):
        if machine := self.cloud.machines.get(ctx.physical_id):
            self.cloud.record("cancel", machine)

    def handle_suspend(self, ctx):
        self._become(ctx, "suspended")

    def handle_resume(self, ctx):
        self._become(ctx, "active")

    def handle_check(self, ctx):
        machine = self.cloud.machines.get(ctx.physical_id)
        if machine is None or machine.state != "active":
            raise ResourceFailed("it is not active")
        ctx.attributes.update(image=machine.image, size=machine.size)

    def read_live(self, ctx):
        machine = self.cloud.machines.get(ctx.physical_id)
        if machine is not None:
            self.cloud.record("read", machine)
        return machine and {"image": machine.image, "size": machine.size}

    def _become(self, ctx, state):
        machine = self.cloud.machines[ctx.physical_id]
        machine.state = state
        self.cloud.record(state, machine)


def server(depends_on=(), **properties):
    return resource(Server.name, depends_on, **properties)
