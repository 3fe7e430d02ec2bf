"""Security groups and their rules."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from ipaddress import ip_network

from app.contract import AllowedValues, Json, Problem, Range, Resource
from app.resources.openstack import fields
from app.resources.openstack.client import NETWORK, Collection
from app.resources.openstack.fields import DESCRIPTION, NAME, flag, integer, listing, reference, text
from app.resources.openstack.job import Job
from app.resources.openstack.names import SECURITY_GROUPS
from app.resources.openstack.neutron.base import NeutronType

_RULES = Collection(NETWORK, "/security-group-rules", "security_group_rule", "security_group_rules")
_NAMES = (
    "ah dccp egp esp gre icmp icmpv6 igmp ipv6-encap ipv6-frag ipv6-icmp ipv6-nonxt ipv6-opts ipv6-route ospf pgm rsvp "
    "sctp tcp udp udplite vrrp"
)
_PROTOCOLS = [AllowedValues([*_NAMES.split(), *map(str, range(256))], f"Use a number to 255, or one of: {_NAMES}.")]
_NUMBERS = {"tcp": "6", "udp": "17", "icmp": "1", "icmpv6": "58", "ipv6-icmp": "58"}
_RULE = {
    "direction": text("Which way it lets traffic through.", one_of="ingress egress", default="ingress"),
    "ethertype": text("The IP version.", one_of="IPv4 IPv6", default="IPv4"),
    "port_range_min": integer("The first port, or the ICMP type.", constraints=[Range(0, 65535)]),
    "port_range_max": integer("The last port, or the ICMP code.", constraints=[Range(0, 65535)]),
    "remote_ip_prefix": text("The range at the other end.", like="net_cidr"),
    "description": text("What it is for."),
}
_ANY_EGRESS = [{"direction": "egress", "ethertype": version} for version in ("IPv4", "IPv6")]
_APPLIED = "rules"  # in `ctx.data`: the essence of every rule that the group itself may have made


def essence(rule: Mapping[str, Json]) -> list[Json]:
    """Equal for two rules that Neutron takes for duplicates."""
    protocol = _NUMBERS.get(rule.get("protocol") or "", rule.get("protocol"))
    protocol = "58" if (protocol, rule["ethertype"]) == ("1", "IPv6") else protocol
    ports, prefix = [rule.get("port_range_min"), rule.get("port_range_max")], rule.get("remote_ip_prefix")
    with suppress(ValueError):
        prefix = str(network) if (network := ip_network(prefix or "", strict=False)).prefixlen else None
    remote = [prefix or None, rule.get("remote_group_id")]
    return [rule["direction"], rule["ethertype"], protocol, *([None, None] if ports == [1, 65535] else ports), *remote]


class SecurityGroup(NeutronType):
    """Rules that let traffic through to a port. All traffic may leave, unless the group has an egress rule."""

    name = "OS::Neutron::SecurityGroup"
    collection = SECURITY_GROUPS
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "stateful": flag("Whether replies are let through without a rule.", update=True),
        "rules": listing(
            "Its rules. An update leaves alone those that stay, and those that something else added.",
            {
                **_RULE,
                "protocol": text("By default any.", constraints=_PROTOCOLS),
                "remote_mode": text(
                    "Which of the two properties says what is at the other end. The other has no effect.",
                    one_of="remote_ip_prefix remote_group_id",
                    default="remote_ip_prefix",
                    wire="",
                ),
                "remote_group_id": reference(
                    "neutron.security_group", "The group at the other end. By default this one."
                ),
            },
            default=[],
            update=True,
            wire="",
        ),
    }

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        if given["name"] == "default":
            yield Problem('Security groups cannot be assigned the name "default".', ("name",))

    def _rules(self, job: Job, rules: Sequence[Json]) -> list[Json]:
        """As Neutron takes them, in the template's order."""
        result = []
        for rule in rules:
            unused = "remote_ip_prefix" if rule["remote_mode"] == "remote_group_id" else "remote_group_id"
            body = {
                key: value for key, value in rule.items() if value is not None and key not in (unused, "remote_mode")
            }
            result.append({"remote_group_id": job.id, **body} if unused == "remote_ip_prefix" else body)
        return result

    def configure(self, job: Job) -> None:
        if job.changed is not None and not job.touches("rules"):
            return
        rules = self._rules(job, job.value("rules"))
        rules += [] if any(rule["direction"] == "egress" for rule in rules) else _ANY_EGRESS
        wanted = {str(essence(rule)): rule for rule in reversed(rules)}
        before = fields.respelled(self.properties, job.old, job.recall)["rules"] or ()
        ours = {*job.ctx.data.get(_APPLIED, ()), *wanted}
        ours.update(str(essence(rule)) for rule in (*self._rules(job, before), *_ANY_EGRESS))
        job.ctx.data[_APPLIED] = sorted(ours)
        present = {str(essence(rule)): rule for rule in self.existing(job)["security_group_rules"]}
        # A rule cannot be changed, so one with a new description is made again. New rules come before old ones go.
        for key in wanted.keys() & present.keys():
            if wanted[key].get("description") not in (None, present[key].get("description")):
                job.cloud.delete(_RULES, present.pop(key)["id"])
        if missing := [{**rule, "security_group_id": job.id} for key, rule in wanted.items() if key not in present]:
            job.cloud.send(_RULES, "POST", _RULES.path, {_RULES.many: missing})
        for key in sorted(present.keys() & ours - wanted.keys()):
            job.cloud.delete(_RULES, present[key]["id"])
        job.ctx.data[_APPLIED] = sorted(wanted)

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        """Only its own rules count, since SecurityGroupRule resources add others."""
        present = [essence(rule) for rule in live["security_group_rules"]]
        pairs = zip(job.given["rules"], self._rules(job, job.recalled("rules")), strict=True)
        return {**live, "rules": fields.AsWritten([given for given, rule in pairs if essence(rule) in present])}


class SecurityGroupRule(NeutronType):
    """One rule of a group. Two groups that refer to each other need these."""

    name = "OS::Neutron::SecurityGroupRule"
    collection = _RULES
    named_by_default = False
    natural_key = ("security_group_id", "description", "direction", "ethertype", "remote_group_id")
    holds_exclusively = True
    properties = {
        "security_group": reference("neutron.security_group", "Its group.", required=True, wire="security_group_id"),
        **_RULE,
        "protocol": text("The protocol.", default="tcp", constraints=_PROTOCOLS),
        "remote_group": reference("neutron.security_group", "The group at the other end.", wire="remote_group_id"),
    }

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        yield from fields.at_most_one(given, "remote_group", "remote_ip_prefix")

    def clashes(self, job: Job, other: Resource) -> bool:
        mine, theirs = (fields.sent(self.properties, given) for given in (job.given, self.given(other)))
        return mine["security_group_id"] == theirs["security_group_id"] and essence(mine) == essence(theirs)

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        """It cannot be changed, and Neutron has its own way to write the same rule."""
        return {"security_group_id": live["security_group_id"], "direction": live["direction"]}
