"""OS::Heat::SoftwareDeploymentGroup"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from app.contract import (
    UNKNOWN,
    Action,
    Attribute,
    Context,
    Json,
    Kind,
    MemberSpec,
    NestedResources,
    Problem,
    Property,
    Resource,
    select_path,
)
from app.planning.groups.next_batch import Policy, Target
from app.planning.groups.pacing import Pace
from app.planning.groups.scaling import amount_of
from app.resources.base.nested_stack import RESOURCE_PREFIX, member_name
from app.resources.base.properties import updatable
from app.resources.groups.group import Group
from app.resources.groups.members import of_each, of_one
from app.resources.groups.schema import BATCH_CREATE
from app.resources.software.types.software_deployment import DEPLOYMENT_PROPERTIES, SoftwareDeployment


class SoftwareDeploymentGroup(Group):
    """One deployment of a config for each of several servers. An attribute of the deployments gives a map by name."""

    name = "OS::Heat::SoftwareDeploymentGroup"
    aliases = ("OS::Heat::SoftwareDeployments",)
    member_type: ClassVar[str] = SoftwareDeployment.name
    properties = {
        "servers": updatable(Kind.MAP, "The servers' ids. Each key names a deployment.", required=True),
        **DEPLOYMENT_PROPERTIES,
    }
    validate_ignores = tuple(DEPLOYMENT_PROPERTIES)
    update_policy = {
        # There is one deployment a server, so no extra member could keep up a minimum in service.
        "rolling_update": Property(Kind.MAP, "Change the deployments in batches.", keys=BATCH_CREATE.keys),
        "batch_create": BATCH_CREATE,
    }
    attributes = {
        "deploy_stdouts": Attribute("Each deployment's `deploy_stdout`, by name.", Kind.MAP),
        "deploy_stderrs": Attribute("Each deployment's `deploy_stderr`, by name.", Kind.MAP),
        "deploy_status_codes": Attribute("Each deployment's `deploy_status_code`, by name.", Kind.MAP),
    }

    def validate(self, properties: Mapping[str, Json]) -> Iterator[Problem]:
        for name, server in properties["servers"].items():
            if name == "" or "/" in str(name) or not str(name).isprintable():
                yield Problem(f"{name!r} cannot name a resource: use printable text with no '/'.", ("servers",))
            elif not isinstance(server, str | int):
                yield Problem("A server's id must be a string.", ("servers", name))

    def nested(self, properties: Mapping[str, Json], template_file: str | None) -> NestedResources:
        servers = {"0": UNKNOWN} if properties["servers"] is UNKNOWN else properties["servers"]
        # The group's own schema has judged these values, and a fault in them is to be reported once.
        # But the transport says whether the stack needs Swift.
        transport = properties["signal_transport"]
        unknown = dict.fromkeys(properties, UNKNOWN)
        unknown["signal_transport"] = transport if transport in (UNKNOWN, "TEMP_URL_SIGNAL") else None
        return NestedResources({str(next(iter(servers), 0)): self._spec(unknown, UNKNOWN)}, len(servers))

    def knows_its_members(self, ctx: Context) -> bool:
        """The names are usually known, even while the config and the servers' ids are not."""
        return ctx.properties["servers"] is not UNKNOWN

    def has_attribute(self, name: str) -> bool:
        return True

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        if name.startswith(RESOURCE_PREFIX):
            return of_one(resource, resource.child.resource(member_name(name)), name, path)
        # Unlike other groups it includes members that failed: their output says why.
        members = {key: one for key, one in resource.child.resources().items() if one.action is not Action.INIT}
        return select_path(of_each(members, [name.removesuffix("s") if name in self.attributes else name]), path)

    def specs_by_name(self, ctx: Context) -> Callable[[str], MemberSpec]:
        servers = _servers(ctx)
        return lambda name: self._spec(ctx.properties, servers.get(name))

    def spare_names(self, ctx: Context) -> Iterator[str]:
        return iter(_servers(ctx))

    def target(self, ctx: Context, revision_of: Callable[[str], str]) -> Target:
        names = _servers(ctx)
        return Target(len(names), revision_of, names)

    def policy(self, ctx: Context, size: int) -> tuple[Policy, Pace]:
        creating = ctx.action is Action.CREATE
        if not (batches := ctx.update_policy.get("batch_create" if creating else "rolling_update")):
            return Policy(), Pace()
        most = max(1, amount_of(batches["max_batch_size"], size))
        return Policy(max_batch_size=most, create_batch_size=most), Pace(batches["pause_time"])

    def _spec(self, properties: Mapping[str, Json], server: Json) -> MemberSpec:
        shared = {key: value for key, value in properties.items() if key != "servers" and value is not None}
        return MemberSpec(self.member_type, {**shared, "server": server})


def _servers(ctx: Context) -> dict[str, Json]:
    return {str(name): server for name, server in ctx.properties["servers"].items()}
