"""Every route in the application's URL map, against real tokens. A new route is covered without being named here."""

import re

import pytest
from sqlalchemy import select

from app.service.admin import tokens
from app.service.errors import BadRequest, NotFound
from app.store.schema import tables
from tests.support.api import TOKEN
from tests.support.groups import scaling_group, site

# What these answer belongs to no project.
PUBLIC = {"/", "/v1", "/v1/<project>", "/healthcheck", "/openapi.json", "/ui/", "/ui/login.json", "/ui/<path:name>"}
# A resource's own signature opens these, and no token does.
SIGNED = {"/v1/", "/v1/signal/<resource_arn:arn>", "/v1/waitcondition/<resource_arn:arn>"}
ANY_TOKEN = {"/metrics"}
# Placeholders for what is the same in every project.
SHARED = {"project", "type_name", "template_version"}

_PLACEHOLDER = re.compile(r"<(?:([^:>]+):)?(\w+)>")
# By the last segment of a route: what gets a request past the check of its body.
_BODIES = {"actions": {"check": None}, "<resource_name>": {"mark_unhealthy": True}}
_BODIES |= {"protection": {"protected": True}, "schedule": {"cron": "0 * * * *"}}
_BODIES |= {"approve": {"checkpoint": 1}}
_BODIES |= {verb: {"members": ["a"]} for verb in ("remove", "protect", "unprotect", "drained")}


def token_for(world, project, role="member"):
    return tokens.create(world.database, project, tokens.Role(role))[1]


def everything(world):
    return [world.database.reader.run(select(table)) for table in tables.metadata.sorted_tables]


def routes(api):
    for rule in api.app.url_map.iter_rules():
        if rule.rule not in PUBLIC | SIGNED:
            for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                yield method, rule.rule, _BODIES.get(rule.rule.rpartition("/")[2])


@pytest.fixture
def owned(api, world):
    """Something of the project `demo` for each placeholder."""
    api.ok("DELETE", api.create(site(scaling_group(0)), name="given-up") + "/abandon")
    template = site(scaling_group(1), {"url": {"get_attr": ["up", "alarm_url"]}})
    begun = api.ok("POST", "/deploy", {"stack_name": "shop", "template": template}, 202)
    api.settle(path := f"/stacks/shop/{begun['stack']['id']}", "CREATE_COMPLETE")
    snapshot = api.ok("POST", f"{path}/snapshots", {})["id"]
    api.settle(path, "SNAPSHOT_COMPLETE")
    plan = api.ok("PATCH", f"{path}/plan?save=True", {})["plan"]["id"]
    config = api.ok("POST", "/software_configs", {"name": "c", "config": "x"})["software_config"]["id"]
    made = api.ok("POST", "/software_deployments", {"config_id": config, "server_id": "vm-of-demo"})
    stack_id, event = path.rpartition("/")[2], api.get(f"{path}/resources/up/events")["events"][0]["id"]
    return {
        "stack_name": "shop",
        "stack_id": stack_id,
        "reference": stack_id,
        "part": "events",
        "key": "url",
        "resource_name": "up",
        "event_id": event,
        "group_path": "web",
        "snapshot_id": snapshot,
        "name": "given-up",
        "config_id": config,
        "deployment_id": made["software_deployment"]["id"],
        "server_id": "vm-of-demo",
        "plan_id": plan,
        "number": str(begun["operation"]["number"]),
        "new_plan_id": api.ok("POST", "/plan?save=True", {"stack_name": "next", "template": site(scaling_group(0))})[
            "plan"
        ]["id"],
        "type_name": "OS::Heat::None",
        "template_version": "heat_template_version.2021-04-16",
    }


def url(rule, owned, project):
    arn = f"arn:openstack:heat::demo:stacks/shop/{owned['stack_id']}"
    values = {**owned, "project": project}
    return "http://localhost" + _PLACEHOLDER.sub(lambda m: arn if m[1] == "stack_arn" else values.get(m[2], "x"), rule)


def test_no_route_answers_without_a_valid_token(api, world, owned):
    row, revoked = tokens.create(world.database, "demo", tokens.Role.ADMIN)
    api.get("/stacks", token=revoked)
    tokens.revoke(world.database, row.id)
    for method, rule, _ in routes(api):
        for token in (None, "wrong", TOKEN + "x", "ü", "stoker_ü", revoked):
            api.refused(401, method, url(rule, owned, "demo"), token=token, data="{not json")


def test_another_projects_token_sees_and_changes_nothing(api, world, owned):
    stranger = token_for(world, "other")
    before, private = everything(world), [owned[key] for key in owned if key.endswith("_id")]
    for method, rule, body in routes(api):
        if rule not in ANY_TOKEN:
            api.refused(403, method, url(rule, owned, "demo"), body, token=stranger)

        # Under the stranger's own project, with the owner's ids.
        response = api.send(method, url(rule, owned, "other"), body, token=stranger)
        if {name for _, name in _PLACEHOLDER.findall(rule)} - SHARED - {"server_id"}:
            assert response.status_code == 404, (method, rule, response.text)
        else:
            assert response.status_code < 500, (method, rule)
            assert not any(one in response.text for one in private), (method, rule)
        if method != "POST" or not rule.endswith("/software_configs"):
            assert everything(world) == before, (method, rule)
        before = everything(world)

    deploying = {"config_id": owned["config_id"], "server_id": "vm-of-demo"}
    assert api.send("POST", "/v1/other/software_deployments", deploying, token=stranger).status_code in (400, 404)
    for path in ("stacks?global_tenant=True", "software_configs?global_tenant=True", "services"):
        api.refused(403, "GET", f"/v1/other/{path}", token=stranger)


def test_a_token_is_no_signature(api, world, owned):
    arn = f"arn:openstack:heat::demo:stacks/shop/{owned['stack_id']}/resources/up"
    stranger = token_for(world, "other")
    api.refused(403, "POST", f"/v1/signal/{arn}", token=stranger)
    api.refused(403, "PUT", f"/v1/waitcondition/{arn}", token=stranger)
    polling = f"/v1/?Action=DescribeStackResource&StackName={owned['stack_id']}&LogicalResourceId=up"
    assert api.send("GET", polling, token=stranger).status_code == 400


def test_a_reader_may_look_but_gets_no_means_to_act(api, world, owned):
    reader, found = token_for(world, "demo", "reader"), set()
    signature = api.get(f"/stacks/shop/{owned['stack_id']}/outputs/url")["output"]["output_value"][-64:]
    before = everything(world)
    for method, rule, body in routes(api):
        response = api.send(method, url(rule, owned, "demo"), body, token=reader)
        assert signature not in response.text, rule
        if method != "GET" or rule.endswith(("/export", "/services")):
            assert response.status_code == 403, (method, rule)
        elif response.status_code in (200, 302):
            found |= {name for _, name in _PLACEHOLDER.findall(rule)}
    assert found >= set(owned), "the ids are real, so a stranger's 404 is a refusal"
    assert everything(world) == before


def test_a_member_acts_and_an_admin_reaches_every_project(api, world, owned):
    api.ok("POST", f"/stacks/shop/{owned['stack_id']}/resources/up/signal", token=token_for(world, "demo"))
    assert len(api.get("/stacks", token=token_for(world, "other", "admin"))["stacks"]) == 1


def test_a_signal_url_dies_with_its_resource_and_is_not_inherited(api, world, owned):
    path = f"/stacks/shop/{owned['stack_id']}"
    signed = api.get(f"{path}/outputs/url")["output"]["output_value"]
    api.ok("POST", signed, token=None)
    whole = site(scaling_group(1))
    for template in ({**whole, "resources": {"web": scaling_group(1)}}, whole):
        api.ok("PUT", path, {"template": template}, 202)
        api.settle(path, "UPDATE_COMPLETE")
        api.refused(403, "POST", signed, token=None)


def test_tokens_are_stored_hashed_and_bad_ones_are_not_made(world):
    token = token_for(world, "demo")
    assert token.removeprefix(tokens.PREFIX) not in repr(everything(world))
    for project in ("", "a/b", "a\n", "x" * 256):
        with pytest.raises(BadRequest):
            token_for(world, project)
    with pytest.raises(NotFound):
        tokens.revoke(world.database, token)
