"""Canaries go into a stack in every way that a secret can. A reader then asks every route in the URL map for them."""

import base64
import hashlib
import itertools
import json
import re
from urllib.parse import quote

import pytest

from app.service.admin import tokens
from app.service.requests.compose import GlobalEnvironment
from app.service.stacks import events, queries
from app.store.queries import activity, stacks
from app.store.queries.listings import Page
from app.template.environment.environment import parse_environment
from stoker.sdk.testing import as_files
from tests.support.api import TOKEN, Api
from tests.support.cloud import Cloud, Server
from tests.support.world import World, hot, resource

WAYS = ("flag", "env_file", "overridden", "default", "nested_default", "env_default", "root_default", "operator")
WAYS += ("json", "literal", "file", "remote_default", "config", "api", "sink", "planned", "plain_at_the_root")
CANARY = {way: f'Zq8x/{way}"canary' for way in WAYS}
PLAIN = "nothing-to-hide"
_PLACEHOLDER = re.compile(r"<(?:([^:>]+):)?(\w+)>")
_QUERY = "?with_detail=True&nested_depth=9&show_nested=True&with_members=True&mark_secrets=True"


def hidden(**more):
    return {"type": "string", "hidden": True, **more}


def param(*name):
    return {"get_param": name[0] if len(name) == 1 else list(name)}


def attr(*path):
    return {"get_attr": list(path)}


def upper(value):
    return {"yaql": {"expression": "[$.data, $.data.toUpper()]", "data": value}}


def encodings(secret):
    """As it could appear in JSON text."""
    raw = secret.encode()
    forms = [secret, secret.upper(), quote(secret, safe=""), hashlib.sha256(raw).hexdigest(), raw.hex()]
    forms += [base64.b64encode(b"\0" * shift + raw).decode()[4:-4] for shift in range(3)]
    return {*forms, *(piece for form in forms for piece in form.split('"') if len(piece) >= 8)}


class Named(Server):
    """Its physical id and an attribute are made from a property."""

    name = "Sim::Named"
    reshapes_properties = True

    def handle_create(self, ctx):
        ctx.physical_id = f"/srv/{ctx.properties['user_data']}"
        ctx.attributes.update(image=ctx.properties["user_data"], size=ctx.properties["user_data"].encode().hex())

    def check_create_complete(self, ctx, state):
        return True

    def read_live(self, ctx):
        return {"user_data": ctx.properties["user_data"].upper()}

    def handle_check(self, ctx):
        pass


class Echoing(Server):
    name = "Sim::Echoing"

    def handle_create(self, ctx):
        sent = base64.b64encode(f"#!/bin/sh\nexport KEY={ctx.properties['user_data']}\n".encode() * 999).decode()
        raise ValueError(f"Invalid input {sent!r}; {sent[:60]} is too long")


SHOWN = {"given": {"type": "string", "default": ""}, "root_default": {"type": "string"}}
CHILD = hot(
    {
        "made": resource("OS::Heat::RandomString"),
        "user": resource("OS::Heat::None", **{name: upper(param(name)) for name in ("given", "root_default", "own")}),
    },
    {
        **{name: upper(param(name)) for name in ("given", "root_default", "own", "env_default", "operator")},
        "made": upper(attr("made", "value")),
        "plain": PLAIN,
    },
    SHOWN | {"own": hidden(default=CANARY["nested_default"]), "env_default": hidden(), "operator": hidden(default="")},
)
FAR = CHILD | {"parameters": CHILD["parameters"] | {"own": hidden(default=CANARY["remote_default"])}}


def template():
    flag, member = (
        param("flag"),
        {"type": "child.yaml", "properties": {"given": param("flag"), "own": CANARY["literal"]}},
    )
    script = {"list_join": ["", ["echo ", param("config")]]}
    parts = {
        "plain": resource("OS::Heat::Value", value=PLAIN),
        "value": resource("OS::Heat::Value", value=upper(flag)) | {"metadata": {"k": upper(param("json", "key"))}},
        "named": resource(Named.name, user_data=param("env_file")),
        "nested": resource("child.yaml", given=flag, own={"get_file": "password.txt"}),
        "defaults": resource("child.yaml"),
        "lent": resource("child.yaml", own=param("plain_at_the_root")),
        "group": resource("OS::Heat::ResourceGroup", count=1, resource_def=member),
        "web": resource(
            "OS::Heat::AutoScalingGroup",
            min_size=1,
            max_size=2,
            resource={"type": Named.name, "properties": {"user_data": flag}},
        ),
        "chain": resource("OS::Heat::ResourceChain", resources=["child.yaml"], resource_properties={"given": flag}),
        "far": resource("OS::Heat::Stack", template=json.dumps(FAR), parameters={"given": param("default")}),
        "written": resource(
            "OS::Heat::Stack",
            template={
                "str_replace": {
                    "template": json.dumps(
                        hot({"v": resource("OS::Heat::Value", value="X")}, {"v": attr("v", "value")})
                    ),
                    "params": {"X": {"digest": ["sha256", flag]}},
                }
            },
        ),
        "up": resource(
            "OS::Heat::ScalingPolicy",
            auto_scaling_group_id={"get_resource": "web"},
            adjustment_type="change_in_capacity",
            scaling_adjustment=1,
        ),
        "handle": resource("OS::Heat::WaitConditionHandle"),
        "url": resource("AWS::CloudFormation::WaitConditionHandle"),
        "box": resource("OS::Heat::DeployedServer"),
        "script": resource("OS::Heat::SoftwareConfig", config=script, outputs=[{"name": "result"}]),
        "cloud": resource("OS::Heat::CloudConfig", cloud_config={"password": param("config")}),
        "mime": resource("OS::Heat::MultipartMime", parts=[{"config": {"list_join": ["é", [script, ""]]}}]),
        "run": resource(
            "OS::Heat::SoftwareDeployment", config={"get_resource": "script"}, server={"get_resource": "box"}
        ),
        "echo": resource(Echoing.name, user_data=flag) | {"condition": param("fail")},
    }
    outputs = {name: attr(name) for name in parts if name != "echo"} | {
        "digest": {"digest": ["sha256", flag]},
        "half": {"list_join": [" ", [flag, {"str_split": ['"', param("env_file"), 0]}]]},
        "address": {"make_url": {"host": "db", "password": flag, "path": flag}},
        "json": param("json"),
        "guess": {"yaql": {"expression": "$.data.startsWith('Z')", "data": flag}},
        "signal": upper(attr("up", "alarm_url")),
        "reference": upper({"get_resource": "url"}),
        "members": attr("group", "made"),
        "far_plain": attr("far", "outputs", "plain"),
    }
    declared = {name: hidden() for name in ("flag", "env_file", "config", "root_default")} | {
        "default": hidden(default=CANARY["default"]),
        "json": {"type": "json", "hidden": True},
        "fail": {"type": "boolean", "default": False},
        "plain_at_the_root": {"type": "string"},
        "plain": {"type": "string", "default": PLAIN},
    }
    return hot(parts, outputs, declared)


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    """The API, the stack's path and a reader's token."""
    operator = GlobalEnvironment(parse_environment({"parameter_defaults": {"operator": CANARY["operator"]}}, "global"))
    types = [Named(Cloud()), Echoing(Cloud())]
    with World(
        tmp_path_factory.mktemp("readers"), types, operator=operator, fetch_allow=("http://127.0.0.1:9",)
    ) as world:
        api = Api(world)
        environment = {
            "parameters": {"env_file": CANARY["env_file"], "flag": CANARY["overridden"]},
            "parameter_defaults": {name: CANARY[name] for name in ("env_default", "root_default")},
            "event_sinks": [{"type": "webhook", "target": f"http://127.0.0.1:9/{quote(CANARY['sink'], safe='')}"}],
        }
        files = {
            "secrets.yaml": json.dumps(environment),
            "child.yaml": json.dumps(CHILD),
            "password.txt": CANARY["file"],
        }
        given = {name: CANARY[name] for name in ("flag", "config", "plain_at_the_root")} | {
            "json": {"key": CANARY["json"]}
        }
        path = api.start(template(), files=files, environment_files=["secrets.yaml"], parameters=given)
        world.run_for(5)
        printed = {"deploy_stdout": CANARY["config"].encode().hex(), "result": CANARY["config"].upper()}
        api.ok("POST", f"{path}/resources/run/signal", printed)
        api.settle(path, "CREATE_COMPLETE")
        api.ok("POST", f"{path}/snapshots", {})
        api.settle(path, "SNAPSHOT_COMPLETE")
        api.ok("POST", f"{path}/drift", {}, 202)
        world.run_for(5)
        api.ok(
            "PATCH", f"{path}/plan?save=True", {"parameters": dict.fromkeys(["flag", "env_file"], CANARY["planned"])}
        )
        hiding = hot(
            {"v": resource("OS::Heat::Value", value={"get_param": "p"})},
            parameters={"p": {"type": "string", "hidden": True}},
        )
        api.ok(
            "POST",
            "/plan?save=True",
            {"stack_name": "next", "template": hiding, "parameters": {"p": CANARY["planned"]}},
        )
        inputs = [{"name": "key", "default": CANARY["api"]}]
        made = api.ok(
            "POST", "/software_configs", {"config": CANARY["api"], "inputs": inputs, "options": {"k": CANARY["api"]}}
        )
        deployment = {
            "config_id": made["software_config"]["id"],
            "server_id": "vm",
            "input_values": {"k": CANARY["api"]},
        }
        api.ok("POST", "/software_deployments", deployment)
        api.ok("PATCH", path, {"parameters": {"fail": True}}, 202)
        api.settle(path, "UPDATE_FAILED")
        yield api, path, tokens.create(world.database, "demo", tokens.Role.READER)[1]


def places(api):
    """For each stack, every value that each placeholder can have."""

    def ids(path, key, field="id"):
        answer = api.send("GET", path)
        return [one[field] for one in answer.json[key]] if answer.status_code == 200 else []

    shared = {
        "project": ["demo"],
        "config_id": ids("/software_configs", "software_configs"),
        "deployment_id": ids("/software_deployments", "software_deployments"),
        "server_id": ids("/software_deployments", "software_deployments", "server_id"),
        "type_name": ["OS::Heat::None"],
        "template_version": ["heat_template_version.2021-04-16"],
        "name": ["shop"],
        "new_plan_id": ids("/plans", "plans"),
        "part": ["template"],
    }
    for stack in api.get("/stacks?show_nested=True")["stacks"]:
        path = f"/stacks/{stack['stack_name']}/{stack['id']}"
        own = {"stack_name": [stack["stack_name"]], "stack_id": [stack["id"]], "reference": [stack["id"]]}
        own |= {
            "key": ids(f"{path}/outputs", "outputs", "output_key"),
            "group_path": ids(f"{path}/groups", "groups", "path"),
        }
        row = stacks.get(api.world.database.reader, stack["id"])
        own["number"] = [str(one.number) for one in activity.beginnings(api.world.database.reader, row, 10)]
        own |= {"snapshot_id": ids(f"{path}/snapshots", "snapshots"), "plan_id": ids(f"{path}/plans", "plans")}
        for name in ids(f"{path}/resources", "resources", "resource_name"):
            events = ids(f"{path}/resources/{name}/events", "events")
            yield shared | own | {"resource_name": [name], "event_id": events[:1]}


def walk(api, token):
    """The text of each answer, by URL. A route with a placeholder that `places` lacks is a KeyError."""
    urls, asked, rules = set(), set(), [rule.rule for rule in api.app.url_map.iter_rules() if "GET" in rule.methods]
    for values in places(api):
        for rule in rules:
            names = [name for _, name in _PLACEHOLDER.findall(rule)]
            for chosen in itertools.product(*(values[name] for name in names)):
                given = dict(zip(names, chosen, strict=True))
                urls.add(_PLACEHOLDER.sub(lambda found, given=given: given[found[2]], rule))
                asked.add(rule)
    assert asked == set(rules)
    answers = {}
    for url in urls:
        answer = api.send("GET", f"http://localhost{url}{_QUERY}", token=token)
        if answer.status_code == 400:  # it takes none of those
            answer = api.send("GET", f"http://localhost{url}?with_detail=True", token=token)
        if answer.status_code == 400:
            answer = api.send("GET", f"http://localhost{url}", token=token)
        assert answer.status_code < 500, url
        answers[url] = answer.text
    return answers


def secrets_of(api, path):
    def output(key):
        return api.get(f"{path}/outputs/{key}")["output"]["output_value"]

    made = {"nested": output("nested")["made"][0], "member": output("members")[0][0]}
    made["far"] = output("far")["outputs"]["made"][0]
    signed = {name: output(name)[0][-64:] for name in ("signal", "reference")}
    signed |= {
        "token": output("handle")["token"][-64:],
        "agent": output("box")["os_collect_config"]["cfn"]["secret_access_key"][-64:],
    }
    return CANARY | made | signed


def leaks(answers, secrets):
    forms = {name: encodings(secret) for name, secret in secrets.items()}
    return {(name, url) for url, text in answers.items() for name in forms if any(one in text for one in forms[name])}


def test_a_reader_gets_no_secret_by_any_route_in_any_form(seeded):
    api, path, reader = seeded
    assert leaks(walk(api, reader), secrets_of(api, path)) == set()


def test_the_walk_finds_each_secret_for_one_who_may_see_it(seeded):
    api, path, _ = seeded
    secrets = secrets_of(api, path)
    assert {name for name, _ in leaks(walk(api, TOKEN), secrets)} == set(secrets) - {"planned"}


def test_a_reader_gets_what_is_not_secret_and_not_even_a_yes_or_no_about_what_is(seeded):
    api, path, reader = seeded
    stack = api.get(path, token=reader)["stack"]
    outputs = {one["output_key"]: one["output_value"] for one in stack["outputs"]}
    assert (outputs["plain"], outputs["far_plain"], stack["parameters"]["plain"]) == ({"value": PLAIN}, PLAIN, PLAIN)
    assert outputs["guess"] == "******"
    assert api.get(f"{path}/resources/nested", token=reader)["resource"]["attributes"]["plain"] == PLAIN
    assert api.get(f"{path}/template", token=reader)["resources"]["named"] == template()["resources"]["named"]
    assert api.get(f"{path}/resources?physical_resource_id=/srv/{quote(CANARY['env_file'])}", token=reader) == {
        "resources": []
    }


def test_no_role_sees_a_hidden_value_in_parameters_environments_or_reasons(seeded):
    api, path, _ = seeded
    hidden_everywhere = {
        name: value for name, value in secrets_of(api, path).items() if name not in ("sink", "plain_at_the_root")
    }
    answers = {}
    for stack in api.get("/stacks?show_nested=True")["stacks"]:
        own = f"/stacks/{stack['stack_name']}/{stack['id']}"
        answers |= {url: api.send("GET", url).text for url in (f"{own}?resolve_outputs=False", f"{own}/environment")}
        answers[own] = json.dumps([event["resource_status_reason"] for event in api.get(f"{own}/events")["events"]])
    assert leaks(answers, hidden_everywhere) == set()


def test_a_providers_message_is_stored_short_and_without_the_echo(seeded):
    api, path, _ = seeded
    reason = api.get(path)["stack"]["stack_status_reason"]
    assert reason.endswith("resources.echo: Invalid input '******'; ****** is too long")


HIDING = hot(parameters={"x": hidden()})
TELLING = hot(outputs={"o": param("x")}, parameters={"x": {"type": "string"}})
PASSED_ON = {
    "directly": {"n": resource("hiding.yaml", x=param("pw"))},
    "in a text": {"n": resource("hiding.yaml", x={"list_join": [":", ["root", param("pw")]]})},
    "through a value": {
        "v": resource("OS::Heat::Value", value=param("pw")),
        "n": resource("hiding.yaml", x=attr("v", "value")),
    },
    "to members": {
        "n": resource("OS::Heat::ResourceGroup", resource_def={"type": "hiding.yaml", "properties": {"x": param("pw")}})
    },
    "two levels down": {"n": resource("middle.yaml", y=param("pw"))},
}


@pytest.mark.parametrize("way", PASSED_ON)
def test_a_value_that_only_a_nested_template_hides_is_secret_in_the_whole_tree_and_stays_so(world, way):
    middle = hot({"n": resource("hiding.yaml", x=param("y"))}, parameters={"y": {"type": "string"}})
    request = {"files": as_files(hiding=HIDING, telling=TELLING, middle=middle), "parameters": {"pw": "s3cret"}}

    def template(more):
        outputs = {"hash": {"digest": ["sha256", param("pw")]}, "plain": param("plain")}
        declared = {"pw": {"type": "string"}, "plain": {"type": "string", "default": PLAIN}}
        return hot({"sibling": resource("telling.yaml", x=param("pw"))} | more, outputs, declared)

    def shown(stack):
        outputs = queries.outputs(world.runtime, stack.row, redacted=True)
        return {one.name: one.value for one in outputs} | queries.parameters(world.runtime, stack.row, redacted=True)

    stack = world.create(template(PASSED_ON[way]), **request)
    for _ in range(2):
        root, sibling = shown(stack), shown(stack.child("sibling"))
        assert {root["pw"], root["hash"], sibling["x"], sibling["o"]} == {"******"} and root["plain"] == PLAIN
        stack.update(template({}), **request).settle("UPDATE_COMPLETE")


def test_an_events_properties_keep_a_hidden_maps_keys_and_what_is_hidden_since(world):
    def template(is_hidden):
        parts = {"map": resource("OS::Heat::Value", value=param("map"))}
        parts["hash"] = resource("OS::Heat::Value", value={"digest": ["sha256", param("pw")]})
        declared = {"map": {"type": "json", "hidden": True}, "pw": {"type": "string", "hidden": is_hidden}}
        return {"template": hot(parts, parameters=declared), "parameters": {"map": {"key": "alice"}, "pw": "s3cret"}}

    def shown(name):
        first = events.of_resource(world.runtime, stack.row, name, Page(descending=False), {})[0]
        return events.show(world.runtime, stack.row, name, first.id, redacted=True)[1]["value"]

    stack = world.create(**template(False))
    assert shown("map") == "******" and len(shown("hash")) == 64
    world.run_for(1)
    stack.update(**template(True)).settle("UPDATE_COMPLETE")
    assert shown("hash") == "******"
