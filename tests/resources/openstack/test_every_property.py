"""Every property of every OpenStack type changes what is sent, or is refused.

Each gets two values in turn. The type's handlers run from the same state of the cloud, and their writes must differ.
"""

import json
import random
from dataclasses import dataclass, replace

import pytest

from app.contract import AllowedValues, Change, Custom, Kind, NotYet, OnChange, ResourceFailed, Retry, Verdict
from app.contract.schema import conform
from app.engine.read.stored import Reader
from app.engine.steps.context import StepContext
from app.planning.change import changed_keys
from app.resources.openstack.framework.fields import text
from app.resources.openstack.neutron.networks import Net
from tests.resources.openstack.scenarios import CASES
from tests.support.openstack.routing import USERS
from tests.support.world import hot, resource

IDS = ("11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222")
SERVER = "OS::Nova::Server"
BOTH = ("create", "update")
# What rightly changes no write: the type, the property, the actions, and why.
UNSENT = [
    (SERVER, "flavor_update_policy", BOTH, "it says what a change of another property does"),
    (SERVER, "image_update_policy", BOTH, "it says what a change of another property does"),
    (SERVER, "user_data_update_policy", BOTH, "it says what a change of another property does"),
    (SERVER, "software_config_transport", BOTH, "one collector serves both that are accepted"),
    (SERVER, "deployment_swift_data.container", BOTH, "needs POLL_TEMP_URL: see test_temp_urls.py"),
    (SERVER, "deployment_swift_data.object", BOTH, "needs POLL_TEMP_URL: see test_temp_urls.py"),
    (SERVER, "networks.tag", ["update"], "Heat documents that a change is ignored"),
    ("OS::Neutron::Port", "replacement_policy", ["create"], "it says what an update does"),
    ("OS::Nova::KeyPair", "save_private_key", ["create"], "it says what is stored"),
]
# What means nothing in a type's scenario is tried again with these properties.
ALTERNATIVES = {
    SERVER: {"networks": [{"allocate_network": "none"}]},
    "AWS::EC2::Instance": {"BlockDeviceMappings": [{"DeviceName": "vdb", "Ebs": {"SnapshotId": IDS[0]}}]},
    "AWS::EC2::EIPAssociation": {"AllocationId": None},
    "OS::Neutron::RouterInterface": {"subnet": None},
    **{
        f"OS::Keystone::{name}": {"roles": [{"role": IDS[0], "domain": IDS[0]}]}
        for name in ("User", "Group", "UserRoleAssignment", "GroupRoleAssignment")
    },
}
LIKE = {
    "ip_addr": ("10.77.0.51", "10.77.0.52"),
    "net_cidr": ("10.91.0.0/24", "10.92.0.0/24"),
    "ip_or_cidr": ("10.91.0.1", "10.91.0.2"),
    "mac_addr": ("fa:16:3e:00:77:01", "fa:16:3e:00:77:02"),
    "dns_domain": ("one.example.", "two.example."),
}
# The schemas allow any text for these.
BY_NAME = {"gateway_ip": LIKE["ip_addr"], "VolumeSize": ("1", "2"), "segmentation_id": ("20", "21")}
BY_NAME |= dict.fromkeys(("FromPort", "ToPort"), ("20", "21")) | {"Device": ("/dev/vdb", "/dev/vdc")}


def samples(declared):
    """Two values that fit the schema."""
    if declared.keys:
        return [{key: samples(one)[n] for key, one in declared.keys.items() if one.required} for n in (0, 1)]
    rules = {type(rule): rule for rule in declared.constraints}
    if AllowedValues in rules:
        allowed = list(rules[AllowedValues].values)
        pair = allowed[0], allowed[-1]
        return [[one] for one in pair] if declared.kind is Kind.LIST else pair
    if declared.items:
        return [[one] for one in samples(declared.items)]
    by_kind = {
        Kind.BOOLEAN: (False, True),
        Kind.INTEGER: (20, 21),
        Kind.NUMBER: (20, 21),
        Kind.MAP: ({"key": "one"}, {"key": "two"}),
    }
    return LIKE.get(Custom in rules and rules[Custom].name) or by_kind.get(declared.kind, IDS)


def variations(schema, given, path=""):
    """For each leaf: its path, and two sets of properties that differ in nothing else."""
    for key, declared in schema.items():
        respelled = {name: None for name, one in schema.items() if getattr(one, "formerly", None) == key}
        if inner := declared.keys or (declared.items and declared.items.keys):
            present = given.get(key) or samples(declared)[0]
            for leaf, pair in variations(inner, present[0] if declared.items else present, f"{path}{key}."):
                yield leaf, [given | {key: [one] if declared.items else one} for one in pair]
        else:
            first, second = BY_NAME.get(key) or samples(declared)
            if given.get(key) is not None:  # runs with the same properties are shared
                first, second = given[key], first if given[key] == second else second
            if first != second:  # one value may be all that is allowed
                yield path + key, [given | respelled | {key: value} for value in (first, second)]


class Differs(BaseException):
    """Ends a run as soon as the answer is known."""


@dataclass
class Trial:
    """Runs one resource's handlers without the engine, so that nothing is stored."""

    world: object
    cloud: object
    row: object

    def context(self, properties=None):
        ctx = StepContext(Reader(self.world.runtime), self.row, self.world.now)
        ctx.applied = replace(ctx.applied, properties=properties or ctx.properties)
        return ctx

    def run(self, action, ctx, *arguments):
        handle, check = (
            getattr(ctx.resource_type, f"handle_{action}"),
            getattr(ctx.resource_type, f"check_{action}_complete"),
        )
        state = None
        for _ in range(20):
            try:
                result = handle(ctx, *arguments) if state is None else check(ctx, state)
            except Retry:
                result = NotYet()
            if result is True:
                return
            state = result.state or state
            ctx.now = self.world.now = max(self.world.now + 1, self.cloud.quiet_at)

    def act(self, action, properties):
        ctx = self.context(properties)
        if action == "create":
            ctx.physical_id, ctx.state.attributes, ctx.state.data = None, {}, {}
            return self.run(action, ctx)
        before = self.context()
        change = Change(before.properties, properties, changed_keys(before.properties, properties))
        if ctx.resource_type.judge(before, change) is Verdict.REPLACE:
            raise ResourceFailed(f"replaced for {properties}")
        return self.run(action, ctx, change)

    def outcome(self, action, properties, unlike=None):
        """Its writes, and its failure if it has one. The cloud is put back afterwards."""
        found = []

        def note(call):
            if call.method != "GET" or call.path.endswith("associate"):  # Cinder takes those changes as a GET
                found.append((call.method, call.path, json.dumps(call.body or call.query or None, sort_keys=True)))
                if unlike is not None and found != unlike[: len(found)]:
                    raise Differs

        self.cloud.before[:] = [note]
        random.seed(0)  # the boundary in a server's user data
        with self.cloud.undone_afterwards():
            try:
                self.act(action, properties)
            except ResourceFailed as failure:
                found.append(failure.message)
            except Differs:
                pass
        self.cloud.before.clear()
        return found

    def ignored(self, action):
        kind, given = (ctx := self.context()).resource_type, ctx.properties
        paths = [
            path
            for path, _ in variations(kind.properties, given)
            if action == "create" or kind.properties[path.partition(".")[0]].on_change is OnChange.UPDATE
        ]
        for base in (given, given | ALTERNATIVES.get(kind.name, {})):
            paths = list(self._without_effect(action, kind, base, paths))
        return [(kind.name, path, action) for path in paths]

    def _without_effect(self, action, kind, base, paths):
        known = {}
        for path, pair in (one for one in variations(kind.properties, base) if one[0] in paths):
            first, second = (conform(kind.properties, one)[0] for one in pair)
            if (key := json.dumps(first)) not in known:
                known[key] = self.outcome(action, first)
                assert len(known) > 1 or self.outcome(action, first) == known[key], "a run must be repeatable"
            if self.outcome(action, second, unlike=known[key]) == known[key] and not refuses(kind, path, second):
                yield path


def refuses(kind, path, properties):
    places = (".".join(key for key in problem.path if isinstance(key, str)) for problem in kind.validate(properties))
    return path in places


def ignored_by(world, cloud, row):
    trial = Trial(world, cloud, row)
    found = trial.ignored("update")
    trial.run("delete", trial.context())
    return [*found, *trial.ignored("create")]


@pytest.fixture(autouse=True)
def keep_randomness():
    state = random.getstate()
    yield
    random.setstate(state)


@pytest.mark.parametrize("suite", CASES)
def test_each_property_changes_what_is_sent(admin_world, openstack, suite):
    tried = {one.name: resource(one.type, **one.original.given) for one in suite.scenarios}
    parameters = {"project": {"type": "string", "default": USERS["admin"].project}}
    stack = admin_world.create(hot(suite.around | tried, parameters=parameters))

    found = {one for name in tried for one in ignored_by(admin_world, openstack, stack[name])}

    types = {one.type for one in suite.scenarios}
    assert found == {(kind, path, one) for kind, path, actions, _ in UNSENT if kind in types for one in actions}


def test_a_property_that_is_never_sent_or_only_at_first_is_found(openstack, tmp_path):
    class Careless(Net):
        name = "Test::Careless"
        properties = {"name": Net.properties["name"], "never": text("", wire=""), "description": text("", update=True)}
        scheduling = None

        def body(self, job, keys):
            return super().body(job, [key for key in keys if key != "description" or job.changed is None])

    with openstack.world(tmp_path, [Careless(openstack.provider())]) as world:
        stack = world.create(hot({"a": resource(Careless.name)}))

        found = ignored_by(world, openstack, stack["a"])

    assert found == [(Careless.name, "description", "update"), (Careless.name, "never", "create")]
