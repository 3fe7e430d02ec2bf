from urllib.parse import quote

import pytest

from tests.support.api import link
from tests.support.world import as_files, hot, resource

SERVER = hot(
    {"vm": resource("Sim::Server", size={"get_param": "size"})},
    {"size": {"get_attr": ["vm", "size"]}, "a/b ü": 1},
    {
        "size": {"type": "string", "default": "small"},
        "public": {"type": "boolean", "default": False},
        "password": {"type": "string", "hidden": True, "default": "default-secret"},
    },
)


def test_a_stack_is_in_progress_as_soon_as_it_is_created(api):
    response = api.send("POST", "/stacks", {"stack_name": "shop", "template": SERVER})
    stack = response.json["stack"]

    assert response.status_code == 201
    assert response.location == link(stack, "self") == f"http://localhost/v1/demo/stacks/shop/{stack['id']}"
    assert api.status(response.location) == "CREATE_IN_PROGRESS"
    assert api.refused(409, "POST", "/stacks", {"stack_name": "shop", "template": SERVER})["type"] == "StackExists"


def test_details_have_heats_shape(api):
    path = api.create(
        SERVER, parameters={"password": "hunter2"}, tags="a,b", timeout_mins="5", disable_rollback="False"
    )
    stack = api.get(path)["stack"]

    assert stack["parameters"] == {
        "OS::stack_id": stack["id"],
        "OS::stack_name": "shop",
        "OS::project_id": "demo",
        "size": "small",
        "public": "False",
        "password": "******",
    }
    assert (stack["tags"], stack["timeout_mins"], stack["disable_rollback"]) == (["a", "b"], 5, False)
    assert (stack["creation_time"], stack["updated_time"]) == ("2027-01-15T08:00:00Z", None)
    assert stack["outputs"][0] == {"output_key": "size", "description": "No description given", "output_value": "small"}
    assert "outputs" not in api.get(f"{path}?resolve_outputs=False")["stack"]
    assert api.get(f"{path}/environment")["parameters"] == {"password": "******"}
    assert api.get(f"{path}/template") == SERVER


def test_outputs_by_key(api):
    path = api.create(SERVER)

    assert [one["output_key"] for one in api.get(f"{path}/outputs")["outputs"]] == ["size", "a/b ü"]
    assert api.get(f"{path}/outputs/{quote('a/b ü', safe='')}")["output"]["output_value"] == 1
    assert api.refused(404, "GET", f"{path}/outputs/nope")["message"] == "Specified output key nope not found."


def test_patch_keeps_what_put_replaces(api):
    path = api.create(SERVER, parameters={"size": "large"}, tags=["a"])

    api.ok("PATCH", path, {"parameters": {"public": True}}, 202)
    assert api.status(path) == "UPDATE_IN_PROGRESS"
    stack = api.settle(path, "UPDATE_COMPLETE")
    assert (stack["parameters"]["size"], stack["parameters"]["public"], stack["tags"]) == ("large", "True", ["a"])

    api.ok("PUT", path, {"template": SERVER}, 202)
    stack = api.settle(path, "UPDATE_COMPLETE")
    assert (stack["parameters"]["size"], stack["parameters"]["public"], stack["tags"]) == ("small", "False", [])


def test_put_keeps_the_timeout_and_the_rollback_unless_it_names_them(api):
    path = api.create(SERVER, timeout_mins=240, disable_rollback=False)
    for given, expected in (
        ({}, (240, False)),
        ({"timeout_mins": 0}, (240, False)),
        ({"timeout_mins": 5, "disable_rollback": True}, (5, True)),
    ):
        api.ok("PUT", path, {"template": SERVER, **given}, 202)
        stack = api.settle(path, "UPDATE_COMPLETE")
        assert (stack["timeout_mins"], stack["disable_rollback"]) == expected


def test_only_patch_ignores_an_undeclared_parameter_and_says_so(api):
    path, body = api.create(SERVER), {"parameters": {"size": "large", "colour": "red"}}
    assert api.refused(400, "PUT", path, {"template": SERVER, **body})["type"] == "UnknownUserParameter"

    api.ok("PATCH", path, body, 202)

    assert api.settle(path, "UPDATE_COMPLETE")["parameters"]["size"] == "large"
    reasons = [event["resource_status_reason"] for event in api.get(f"{path}/events")["events"]]
    assert "Ignoring parameters that the template does not declare: colour" in reasons


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_null_in_a_patch_takes_a_stored_entry_back(api, in_a_file):
    def environment(value, others):
        registry = {"Sim::Server": value, **others, "resources": {"db": {"A": value, **others}}}
        return {"parameter_defaults": {"size": value, **others}, "resource_registry": registry}

    kept = {"B": "OS::Heat::None"}
    path, nulls = api.create(SERVER, environment=environment("OS::Heat::None", kept)), environment(None, {})
    api.ok("PATCH", path, {"environment": {"resource_registry": {"resources": None}, "parameter_defaults": None}}, 202)

    body = {"files": {"e": nulls}, "environment_files": ["e"]} if in_a_file else {"environment": nulls}
    api.ok("PATCH", path, body, 202)

    assert api.settle(path, "UPDATE_COMPLETE")["outputs"][0]["output_value"] == "small"
    shown = api.get(f"{path}/environment")
    assert shown["parameter_defaults"] == kept
    assert shown["resource_registry"]["B"] == shown["resource_registry"]["resources"]["db"]["B"] == kept["B"]
    assert not shown["resource_registry"]["resources"]["db"].get("A")


@pytest.mark.parametrize("part", ["", "/resources", "/events", "/template", "/actions", "/environment", "/files"])
def test_a_name_an_id_and_an_arn_redirect(api, part):
    path = api.start(SERVER)
    arn = f"arn:openstack:heat::demo:{path[1:]}"
    for reference in ("shop", path.rpartition("/")[2], arn, quote(arn, safe="")):
        for method in ("GET", "PUT", "PATCH", "POST", "DELETE"):
            response = api.send(method, f"/stacks/{reference}{part}?a=b%20c&d=%2F")
            assert (response.status_code, response.location) == (
                302,
                f"http://localhost/v1/demo{path}{part}?a=b%20c&d=%2F",
            )


@pytest.mark.parametrize("part", ["/resources/vm", "/resources/a%3Fb/events", "/outputs/size"])
def test_any_path_may_follow_an_arn(api, part):
    path = api.start(SERVER)
    response = api.send("GET", f"/stacks/arn:openstack:heat::demo:{path[1:]}{part}")
    assert (response.status_code, response.location) == (302, f"http://localhost/v1/demo{path}{part}")


@pytest.mark.parametrize("name", ["preview", "resources", "events"])
def test_a_stack_may_be_named_like_a_route(api, name):
    path = api.create(hot(), name)
    assert api.send("GET", f"/stacks/{name}").location.endswith(path)


def test_a_deleted_stack_is_found_only_by_its_id(api):
    path = api.create(SERVER)
    api.ok("DELETE", path, status=204)
    stack = api.settle(path, "DELETE_COMPLETE")

    assert stack["deletion_time"] and "outputs" not in stack
    assert api.send("GET", f"/stacks/{stack['id']}").status_code == 302
    assert api.get(f"{path}/resources") == {"resources": []}
    assert api.get(f"{path}/events?limit=1")["events"][0]["resource_status"] == "DELETE_COMPLETE"
    assert api.refused(404, "GET", "/stacks/shop")["message"] == "The Stack (shop) could not be found."
    api.refused(404, "GET", f"/stacks/other/{stack['id']}")
    for method, part in (("DELETE", ""), ("PATCH", ""), ("GET", "/outputs"), ("GET", "/outputs/size")):
        assert api.refused(404, method, path + part, {})["type"] == "EntityNotFound"


def test_actions(api):
    path = api.create(SERVER)
    for action in ("suspend", "resume", "check"):
        assert api.ok("POST", f"{path}/actions", {action: None}) is None
        assert api.refused(409, "POST", f"{path}/actions", {"check": None})["type"] == "ActionInProgress"
        api.settle(path, f"{action.upper()}_COMPLETE")
    for action, end in (("cancel_update", "ROLLBACK_COMPLETE"), ("cancel_without_rollback", "UPDATE_FAILED")):
        api.ok("PATCH", path, {"parameters": {"size": "large"}}, 202)
        api.ok("POST", f"{path}/actions", {action: None})
        api.settle(path, end)
    for body in ({}, {"dance": None}, {"suspend": None, "check": None}):
        assert "action" in api.refused(400, "POST", f"{path}/actions", body)["message"]


def test_a_groups_stack_has_a_template_of_its_members(api, tree):
    group = link(api.get(f"{tree}/resources/web")["resource"], "nested")

    assert api.get(group)["stack"]["parent"] == tree.rpartition("/")[2]
    assert api.get(f"{group}/template")["resources"] == {
        "0": {"type": "member.yaml", "properties": {"word": "w0"}},
        "1": {"type": "member.yaml", "properties": {"word": "w1"}},
    }
    assert list(api.get(f"{group}/files")) == list(api.get(f"{tree}/files")) == ["member.yaml"]


def test_a_hidden_parameter_stays_hidden_on_the_way_down(api):
    secret = {"get_param": "password"}
    member = hot({"vm": resource("Sim::Server", size={"get_param": "word"})}, parameters={"word": {"type": "string"}})
    group = resource("OS::Heat::ResourceGroup", resource_def={"type": "member.yaml", "properties": {"word": secret}})
    template = hot({"web": group}, parameters={"password": {"type": "string", "hidden": True}})
    request = {"files": as_files(member=member), "environment": {"parameter_defaults": {"password": "hunter2"}}}
    preview = api.send("POST", "/stacks/preview", {"stack_name": "shop", "template": template, **request})
    path = api.create(template, **request)

    stacks = [link(stack, "self") for stack in api.get("/stacks?show_nested=True")["stacks"]]
    events = [link(event, "self") for event in api.get(f"{path}/events?nested_depth=5")["events"]]
    urls = [stack + part for stack in stacks for part in ("", "/template", "/environment")] + events
    answers = [preview, *(api.send("GET", url) for url in urls)]
    assert len(stacks) == 3 and {answer.status_code for answer in answers} == {200}
    assert [answer.request.path for answer in answers if "hunter2" in answer.text] == []
