"""Every property and update policy key of the types that need no cloud is read by the type, outside validation."""

import time
from urllib.parse import urlsplit

import pytest

from app.engine.read.stored import StoredResource
from app.resources import builtin_catalog
from app.resources.openstack.nova.ec2_instance import Instance
from tests.live_cloud.rig import ref
from tests.support.haproxy import haproxy_server
from tests.support.prometheus import scripted_prometheus
from tests.support.regions import remote
from tests.support.web import answer, web_server
from tests.support.world import World, as_files, hot, resource

HEAT, AWS_GROUP = "OS::Heat::", "AWS::AutoScaling::AutoScalingGroup"
UNREAD = {
    (HEAT + "RandomString", "salt"): "a change replaces it",
    (HEAT + "TestResource", "update_replace_value"): "a change replaces it",
    (HEAT + "TestResource", "update_replace"): "`judge` reads it from the change",
    (HEAT + "TestResource", "client_name"): "it has no effect on the result in Heat, whose tests set it",
    (HEAT + "TestResource", "entity_name"): "it has no effect on the result in Heat, whose tests set it",
    (HEAT + "Stack", "context.credential_secret_id"): "refused",
    (HEAT + "Stack", "context.ca_cert"): "refused",
    (HEAT + "Stack", "context.insecure"): "refused if true",
    (HEAT + "InstanceGroup", "LoadBalancerNames"): "refused unless empty",
    (AWS_GROUP, "LoadBalancerNames"): "refused unless empty",
    (HEAT + "InstanceGroup", "AvailabilityZones"): "Heat documents it as not implemented",
    (AWS_GROUP, "AvailabilityZones"): "Heat documents it as not implemented",
    (HEAT + "DeployedServer", "metadata"): "it asks only to be stored",
    (HEAT + "DeployedServer", "deployment_swift_data.container"): "needs POLL_TEMP_URL: see test_temp_urls.py",
    (HEAT + "DeployedServer", "deployment_swift_data.object"): "needs POLL_TEMP_URL: see test_temp_urls.py",
}


class Recording(dict):
    """Notes each key that is read. Going through it reads them all, as passing it on does."""

    def __init__(self, values, note, path=""):
        super().__init__({key: _recording(value, note, f"{path}{key}.") for key, value in values.items()})
        self._note, self._path = note, path

    def __getitem__(self, key):
        self._note(f"{self._path}{key}")
        return super().__getitem__(key)

    def get(self, key, default=None):
        return self[key] if key in self else default  # noqa: SIM401

    def __iter__(self):  # without this, `**` would bypass `__getitem__`
        return super().__iter__()

    def items(self):
        return [(key, self[key]) for key in self]


def _recording(value, note, path):
    if isinstance(value, list):
        return [_recording(one, note, path) for one in value]
    return Recording(value, note, path) if isinstance(value, dict) else value


def leaves(schema, path=""):
    for key, declared in (schema or {}).items():
        inner = declared.keys or (declared.items and declared.items.keys)
        yield from leaves(inner, f"{path}{key}.") if inner else [path + key]


def template(version, prometheus, entry):
    """One resource of each type, with every map filled in. `version` changes those that have an update policy."""
    member, pairs = {"type": "OS::Heat::Value", "properties": {"value": version}}, [{"Key": "a", "Value": "b"}]
    rolling = {
        "checkpoints": [{"size": 1, "hold": 1}],
        "analysis": [{"prometheus": prometheus, "query": "load", "max": 1}],
    }
    batches = {"update_policy": {"rolling_update": {"pause_time": 0}, "batch_create": {"pause_time": 0}}}
    instances = {"AvailabilityZones": [], "LaunchConfigurationName": ref("launch"), "Tags": pairs, "self_healing": {}}
    declared = {"inputs": [{"name": "a"}], "outputs": [{"name": "b"}]}
    deployed = {"signal_transport": "NO_SIGNAL", "input_values": {"a": version}}
    return hot(
        {
            "scaling": resource(
                HEAT + "AutoScalingGroup",
                min_size=1,
                max_size=2,
                resource=member,
                rolling_updates=rolling,
                self_healing={},
            ),
            "indexed": resource(HEAT + "ResourceGroup", resource_def=member, removal_policies=[{"resource_list": [7]}])
            | {"update_policy": {"rolling_update": rolling, "batch_create": {"pause_time": 0}, "self_healing": {}}},
            "launch": resource(
                "AWS::AutoScaling::LaunchConfiguration", ImageId=version, InstanceType="a", NovaSchedulerHints=pairs
            ),
            "instances": resource(HEAT + "InstanceGroup", Size=3 - version, **instances)
            | {"update_policy": {"RollingUpdate": rolling}},
            "aws_group": resource(AWS_GROUP, MinSize=0, MaxSize=3, DesiredCapacity=3 - version, **instances)
            | {"update_policy": {"AutoScalingRollingUpdate": rolling}},
            "policy": resource(
                HEAT + "ScalingPolicy",
                auto_scaling_group_id=ref("scaling"),
                adjustment_type="change_in_capacity",
                scaling_adjustment=1,
            ),
            "aws_policy": resource(
                "AWS::AutoScaling::ScalingPolicy",
                AutoScalingGroupName=ref("aws_group"),
                AdjustmentType="ExactCapacity",
                ScalingAdjustment=1,
            ),
            "schedule": resource("Stoker::ScheduledAction", cron="* * * * *", group=ref("scaling"), desired_capacity=1),
            "tracking": resource(
                "Stoker::TargetTracking", group=ref("scaling"), prometheus=prometheus, query="load", target=1
            ),
            "group_handle": resource("Stoker::GroupHandle", group=ref("scaling")),
            "entry": resource("Stoker::HAProxy::Server", **entry),
            "chain": resource(HEAT + "ResourceChain", resources=[HEAT + "None"]),
            "aws_stack": resource("AWS::CloudFormation::Stack", TemplateURL="empty.yaml"),
            "remote": remote("RegionOne", hot()),
            "handle": resource(HEAT + "WaitConditionHandle"),
            "wait": resource(HEAT + "WaitCondition", handle=ref("handle"), timeout=600),
            "aws_wait": resource("AWS::CloudFormation::WaitCondition", Handle=ref("handle"), Timeout=600),
            "delay": resource(HEAT + "Delay"),
            "random": resource(HEAT + "RandomString", character_sequences=[{"sequence": "ab"}]),
            "test": resource(HEAT + "TestResource", value=version, action_wait_secs={"create": 0}),
            "server": resource(HEAT + "DeployedServer"),
            "cloud_config": resource(HEAT + "CloudConfig"),
            "mime": resource(HEAT + "MultipartMime", parts=[{"config": "a"}]),
            "config": resource(HEAT + "SoftwareConfig", **declared),
            "structured": resource(HEAT + "StructuredConfig", **declared),
            "component": resource(HEAT + "SoftwareComponent", configs=[{"tool": "script"}], **declared),
            "one": resource(HEAT + "SoftwareDeployment", server="a", config=ref("config"), **deployed),
            "other": resource(HEAT + "StructuredDeployment", server="a", config=ref("structured"), **deployed),
            "some": resource(HEAT + "SoftwareDeploymentGroup", servers={"a": "a"}, **deployed) | batches,
            "others": resource(HEAT + "StructuredDeploymentGroup", servers={"a": "a"}, **deployed) | batches,
        }
    )


@pytest.fixture
def read(monkeypatch):
    found = set()
    for part in ("properties", "update_policy"):

        def recorded(self, part=part):
            return Recording(getattr(self.applied, part), lambda path: found.add((self.implementation, path)))

        monkeypatch.setattr(StoredResource, part, property(recorded))
    return found


@pytest.fixture
def prometheus():
    with scripted_prometheus() as server:
        server.values["load"] = 1
        yield server


@pytest.fixture
def entry():
    with haproxy_server() as haproxy, web_server() as web:
        web.routes["/health"] = answer()
        server = {"address": "127.0.0.1", "port": urlsplit(web.url).port, "check_interval": 0.1}
        yield {"runtime_api": haproxy.runtime_api, "backend": "web", **server}


@pytest.fixture
def world(tmp_path, prometheus, entry):
    with World(tmp_path, fetch_allow=(prometheus.url, entry["runtime_api"])) as made:
        made.after_each_task.append(lambda: time.sleep(0.001))  # HAProxy's checks take real time
        yield made


def test_each_property_is_read(world, read, prometheus, entry):
    environment = {"resource_registry": {Instance.name: HEAT + "None"}}
    request = {"files": as_files(empty=hot()), "environment": environment}
    stack = world.start(template(1, prometheus.url, entry), **request)
    world.run_for(10)
    stack.signal("handle")
    stack.settle("CREATE_COMPLETE").update(template(2, prometheus.url, entry), **request).settle("UPDATE_COMPLETE")
    stack.signal("group_handle")
    stack.resource("server").all_attributes()
    stack.update(template(1, prometheus.url, entry), **request).settle("UPDATE_COMPLETE")
    stack.signal("policy")
    world.run_for(60)
    stack.signal("aws_policy")
    world.engine.fire_schedules()
    world.run_for(5)
    stack.delete().settle("DELETE_COMPLETE")

    catalog = builtin_catalog()
    kinds = [kind for name in catalog.names(admin=True) if not (kind := catalog.get(name)).service]
    declared = {(kind.name, path) for kind in kinds for path in (*leaves(kind.properties), *leaves(kind.update_policy))}
    assert declared - read == UNREAD.keys()
