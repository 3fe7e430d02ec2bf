"""/software_configs and /software_deployments."""

import pytest
from heatclient.common.deployment_utils import build_derived_config_params

from tests.support.software import deploying, inputs_of
from tests.support.world import resource

CONFIGS, DEPLOYMENTS = "/software_configs", "/software_deployments"


def new_config(api, name="c", **fields):
    api.world.now += 1
    return api.ok("POST", CONFIGS, {"name": name, **fields})["software_config"]


def new_deployment(api, config, server="box"):
    api.world.now += 1
    return api.ok("POST", DEPLOYMENTS, {"server_id": server, "config_id": config["id"]})["software_deployment"]


@pytest.fixture
def waiting(api):
    """The paths of a stack and of the deployment that it waits for."""
    stack = api.start(deploying(outputs={"result": {"get_attr": ["d", "result"]}}))
    api.world.run_for(1)
    return stack, f"{DEPLOYMENTS}/{api.get(f'{stack}/resources/d')['resource']['physical_resource_id']}"


def test_a_config_is_stored_and_is_kept_while_a_deployment_uses_it(api):
    config = new_config(api, group="script", config="ls", inputs=[{"name": "a"}])
    path = f"{CONFIGS}/{config['id']}"
    assert api.get(path)["software_config"] == config
    assert config | {"id": ""} == {
        "id": "",
        "name": "c",
        "group": "script",
        "config": "ls",
        "inputs": [{"name": "a", "description": "", "type": "String", "default": ""}],
        "outputs": [],
        "options": {},
        "creation_time": "2027-01-15T08:00:01Z",
    }

    deployment = new_deployment(api, config)
    assert "is referenced" in api.refused(409, "DELETE", path)["message"]
    api.ok("DELETE", f"{DEPLOYMENTS}/{deployment['id']}", status=204)
    api.ok("DELETE", path, status=204)
    assert api.refused(404, "GET", path)["type"] == "NotFound"


def test_a_client_can_deploy_a_config_that_it_derived_itself(api):
    source = new_config(api, group="script", config="ls", inputs=[{"name": "a"}, {"name": "b", "default": "two"}])
    derived = build_derived_config_params("CREATE", source, "run", {"a": "one", "c": [3]}, "box", "NO_SIGNAL")
    new_deployment(api, new_config(api, **derived))

    [offered] = api.get(f"{DEPLOYMENTS}/metadata/box")["metadata"]
    values = {one["name"]: one["value"] for one in offered["inputs"]}
    assert [values[name] for name in ("a", "b", "c", "deploy_action")] == ["one", "two", [3], "CREATE"]


def test_lists_are_filtered_and_paged(api):
    b, a, c = (new_config(api, name) for name in "bac")
    made = [new_deployment(api, config, server)["id"] for config, server in ((b, "x"), (a, "x"), (c, "y"))]

    def names(query):
        return [one["name"] for one in api.get(f"{CONFIGS}?{query}")["software_configs"]]

    def ids(query):
        return [one["id"] for one in api.get(f"{DEPLOYMENTS}?{query}")["software_deployments"]]

    assert (names(""), names("limit=2"), names(f"marker={a['id']}")) == (list("cab"), list("ca"), ["b"])
    assert (ids(""), ids("server_id=x"), ids(f"limit=1&marker={made[0]}")) == (made, made[:2], made[1:2])
    assert api.get(f"{DEPLOYMENTS}/metadata/x")["metadata"] == [a, b]


def test_a_project_sees_only_its_own(api):
    config = new_config(api)
    deployment, other = new_deployment(api, config), "/v1/other"

    for path in (f"{CONFIGS}/{config['id']}", f"{DEPLOYMENTS}/{deployment['id']}"):
        api.refused(404, "GET", other + path)
        api.refused(404, "DELETE", other + path)
    api.refused(404, "PUT", f"{other}{DEPLOYMENTS}/{deployment['id']}", {"status": "FAILED"})
    api.refused(404, "POST", other + DEPLOYMENTS, {"server_id": "box", "config_id": config["id"]})
    assert api.get(other + CONFIGS) == {"software_configs": []}
    assert api.get(f"{other}{DEPLOYMENTS}/metadata/box") == {"metadata": []}
    assert [one["project"] for one in api.get(f"{other}{CONFIGS}?global_tenant=true")["software_configs"]] == ["demo"]


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        (CONFIGS, {"inputs": [{"nam": "a"}]}, "Unknown Property nam"),
        (CONFIGS, {"inputs": [{"name": "a", "type": "Number", "default": "x"}]}, "inputs.0.default"),
        (CONFIGS, {"name": ["a"]}, "name"),
        (CONFIGS, {"outputs": "a"}, "outputs"),
        (DEPLOYMENTS, {"config_id": "a"}, "server_id"),
        (DEPLOYMENTS, {"config_id": "a", "server_id": "a\0"}, "server_id"),
    ],
)
def test_a_faulty_body_is_refused(api, path, body, message):
    assert message in api.refused(400, "POST", path, body)["message"]
    assert api.get(path) == {path[1:]: []}


def test_a_put_of_its_status_wakes_the_resource(api, waiting):
    stack, deployment = waiting
    changed = api.ok("PUT", deployment, {"status": "COMPLETE", "output_values": {"result": 7}})["software_deployment"]
    api.world.run_for(0.1)

    assert (changed["action"], changed["server_id"]) == ("CREATE", "box") and "updated_time" in changed
    assert api.status(stack) == "CREATE_COMPLETE"
    assert api.get(f"{stack}/outputs/result")["output"]["output_value"] == 7


@pytest.mark.parametrize(
    ("method", "body", "reason"),
    [("PUT", {"status": "FAILED", "status_reason": "no disk"}, "no disk"), ("DELETE", None, "not found")],
)
def test_failing_or_deleting_it_fails_the_resource_at_once(api, waiting, method, body, reason):
    stack, deployment = waiting
    api.send(method, deployment, body)
    api.world.run_for(0.1)

    assert api.status(stack) == "CREATE_FAILED" and reason in api.get(stack)["stack"]["stack_status_reason"]
    api.ok("DELETE", stack, status=204)
    api.settle(stack, "DELETE_COMPLETE")
    assert api.get(CONFIGS) == {"software_configs": []}


def test_a_replaced_deployment_is_signalled_at_its_own_url_while_it_is_deleted(api):
    def report():
        api.world.run_for(1)
        for config in api.get(f"{DEPLOYMENTS}/metadata/box")["metadata"]:
            api.ok("POST", inputs_of(config)["deploy_signal_id"], {}, token=None)

    stack = api.create(deploying(actions=["DELETE"], signal_transport="HEAT_SIGNAL"))
    api.ok("PUT", stack, {"template": deploying(actions=["DELETE"], server="other")}, status=202)
    api.world.run_for(60)
    assert api.status(stack) == "UPDATE_IN_PROGRESS"

    report()
    api.settle(stack, "UPDATE_COMPLETE")
    assert api.get(DEPLOYMENTS) == {"software_deployments": []}


def test_a_preview_names_a_groups_members(api):
    template = deploying("SoftwareDeploymentGroup", servers={"web": "1", "db": "2"})
    preview = api.ok("POST", "/stacks/preview", {"stack_name": "p", "template": template})["stack"]["resources"]

    [members] = [entry for entry in preview if isinstance(entry, list)]
    assert sorted(one["resource_name"] for one in members) == ["db", "web"]


@pytest.mark.parametrize("kind", ["SoftwareDeployment", "SoftwareDeploymentGroup"])
def test_an_update_is_previewed_while_the_new_config_has_no_id(api, kind):
    given = {"signal_transport": "NO_SIGNAL"} | ({"servers": {"web": "box"}} if kind.endswith("Group") else {})
    stack = api.create(deploying(kind, **given))
    changed = deploying(kind, resource("OS::Heat::SoftwareConfig", config="new"), **given)

    changes = api.ok("PUT", f"{stack}/preview?show_nested=true", {"template": changed})["resource_changes"]
    assert [one["resource_name"] for one in changes["replaced"]] == ["c"]
    assert {one["resource_name"] for one in changes["updated"]} == {"d", *given.get("servers", ())}
