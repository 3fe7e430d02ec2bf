import pytest

from app.contract import ResourceType
from app.service.caller import Caller
from tests.support.api import Api
from tests.support.world import as_files, hot, resource

MEMBER = hot(
    {"vm": resource("Sim::Server", image={"get_param": "image"}, uses=[{"get_resource": "disk"}])}
    | {"disk": resource("Sim::Server")},
    parameters={"image": {"type": "string"}},
)


def test_validate_describes_the_parameters_of_a_tree_that_has_no_values_yet(api):
    template = hot({"web": resource("member.yaml")}, parameters={"count": {"type": "number"}})
    body = {"template": template, "files": as_files(member=MEMBER), "parameters": {"count": 3}}
    plain = {"Description": "", "NoEcho": "false"}

    answer = api.ok("POST", "/validate?show_nested=True", body)
    assert answer["Parameters"] == {"count": {"Type": "Number", "Label": "count", "Value": 3, **plain}}
    assert answer["NestedParameters"] == {
        "web": {
            "Type": "member.yaml",
            "Description": "No description",
            "Parameters": {"image": {"Type": "String", "Label": "image", **plain}},
        }
    }
    assert "NestedParameters" not in api.ok("POST", "/validate", body)


def test_validate_ignores_only_unavailable_types_on_request(api):
    unavailable = {"template": hot({"share": resource("OS::Manila::Share")})}
    assert api.refused(400, "POST", "/validate", unavailable)["type"] == "ResourceTypeUnavailable"
    api.ok("POST", "/validate?ignore_errors=99001", unavailable)
    api.refused(400, "POST", "/validate?ignore_errors=99001", {"template": hot({"a": resource("No::Such")})})


def test_a_preview_shows_what_would_be_built_and_stores_nothing(api):
    definition = {"type": "member.yaml", "properties": {"image": "v2"}}
    template = hot({"web": resource("OS::Heat::ResourceGroup", count=2, resource_def=definition)})
    body = {"stack_name": "shop", "template": template, "files": as_files(member=MEMBER)}

    stack = api.ok("POST", "/stacks/preview", body)["stack"]
    [[_, [vm, disk]]] = stack["resources"]
    assert (stack["id"], stack["parameters"]["OS::stack_id"]) == ("None", "None")
    assert (vm["stack_name"], vm["parent_resource"], disk["required_by"]) == ("shop-web-1", "1", ["vm"])
    assert (vm["properties"]["image"], vm["properties"]["size"], vm["properties"]["uses"]) == ("v2", "small", [None])
    assert api.get("/stacks")["stacks"] == []


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_an_update_preview_sorts_the_resources_and_changes_nothing(api, method):
    def template(image, size, **more):
        servers = {"same": {}, "resized": {"size": size}, "rebuilt": {"image": image}, **more}
        return hot(
            {name: resource("Sim::Server", **properties) for name, properties in servers.items()}
            | {"inner": resource("member.yaml", image=image)}
        )

    def preview(query):
        body = {"template": template("v2", "large", new={})} | ({"files": files} if method == "PUT" else {})
        changes = api.ok(method, f"{path}/preview?{query}", body)["resource_changes"]
        return {section: [one["resource_name"] for one in found] for section, found in changes.items()}

    files = as_files(member=MEMBER)
    path = api.create(template("v1", "small", old={}), files=files)
    top = {"updated": ["resized", "inner"], "added": ["new"], "deleted": ["old"]}

    assert preview("") == top | {"unchanged": ["same"], "replaced": ["rebuilt"]}
    assert preview("show_nested=True") == top | {"unchanged": ["same", "disk"], "replaced": ["rebuilt", "vm"]}
    assert api.status(path) == "CREATE_COMPLETE"


def test_types_are_listed_and_described(api):
    assert api.get("/resource_types?name=Sim.*r") == {"resource_types": ["Sim::Server"]}
    assert api.get("/resource_types?support_status=DEPRECATED") == {"resource_types": []}
    assert (
        "fails to boot" in api.get("/resource_types?name=Sim&with_description=True")["resource_types"][0]["description"]
    )
    properties = api.get("/resource_types/Sim::Server")["properties"]
    assert properties["size"] == {
        "type": "string",
        "description": "Updates in place.",
        "default": "small",
        "required": False,
        "update_allowed": True,
        "immutable": False,
    }
    assert properties["zone"]["immutable"]
    api.refused(404, "GET", "/resource_types/No::Such")


@pytest.mark.parametrize("form", ["hot", "cfn"])
def test_the_template_generated_for_every_type_is_valid(api, form):
    for name in api.get("/resource_types")["resource_types"]:
        template = api.get(f"/resource_types/{name}/template?template_type={form}")
        described = api.ok("POST", "/validate", {"template": template})["Parameters"]
        assert set(described) == set(api.get(f"/resource_types/{name}")["properties"])


def test_a_member_can_neither_see_nor_use_an_admins_type(world):
    class Root(ResourceType):
        name, admin_only = "Sim::Root", True

    class Members:
        def authenticate(self, request, project):
            return Caller(project, "member")

    world.restart([Root()])
    api = Api(world, authenticator=Members())
    assert "Sim::Root" in Api(world).get("/resource_types")["resource_types"]
    assert "Sim::Root" not in api.get("/resource_types")["resource_types"]
    api.refused(403, "GET", "/resource_types/Sim::Root")
    api.refused(403, "POST", "/stacks", {"stack_name": "shop", "template": hot({"a": resource("Sim::Root")})})


def test_template_versions_and_their_functions(api):
    def functions(query):
        found = api.get(f"/template_versions/heat_template_version.newton/functions?{query}")["template_functions"]
        return {one["functions"] for one in found}

    assert len(api.get("/template_versions")["template_versions"]) == 13
    assert functions("with_condition_func=True") - functions("") == {"equals", "not", "and", "or"}
    api.refused(404, "GET", "/template_versions/nonsense/functions")


def test_a_previewed_resources_path_holds_its_name_as_written(api):
    body = {"stack_name": "shop", "template": hot({"资源 1": resource("OS::Heat::None")})}
    [previewed] = api.ok("POST", "/stacks/preview", body)["stack"]["resources"]
    assert previewed["resource_identity"]["path"] == "/resources/资源 1"
