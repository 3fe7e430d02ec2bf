from tests.support.api import link
from tests.support.world import hot, resource


def listed(api, path, query=""):
    return [
        (one.get("parent_resource"), one["resource_name"]) for one in api.get(f"{path}/resources?{query}")["resources"]
    ]


def test_nested_depth_and_filters(api, tree):
    top, members = [(None, "db"), (None, "web")], [("web", "0"), ("web", "1")]
    leaves = [("0", "leaf"), ("1", "leaf")]
    group = link(api.get(f"{tree}/resources/web")["resource"], "nested")

    assert listed(api, tree) == top
    assert listed(api, tree, "nested_depth=1") == top + members
    assert listed(api, tree, f"nested_depth={10**30}") == top + members + leaves
    assert listed(api, group, "nested_depth=1") == members + leaves
    assert listed(api, tree, "nested_depth=2&type=OS::Heat::Value") == leaves
    assert listed(api, tree, "name=db&status=COMPLETE&action=CREATE") == top[:1]
    assert listed(api, tree, "status=complete&action=create") == top
    assert listed(api, tree, "status=FAILED") == []
    assert api.refused(400, "GET", f"{tree}/resources?colour=red")["message"] == "Invalid filter parameters ['colour']"


def test_a_listed_resource_links_to_itself(api, tree):
    for one in api.get(f"{tree}/resources?nested_depth=2&with_detail=True")["resources"]:
        assert api.get(link(one, "self"))["resource"] == one


def test_required_by_is_known_before_and_after_the_build(api):
    path = api.start(hot({"db": resource("Sim::Server"), "app": resource("Sim::Server", ["db"])}))
    before = api.get(f"{path}/resources/db")["resource"]
    assert (before["required_by"], before["attributes"]) == (["app"], {"image": None, "size": None})

    api.settle(path, "CREATE_COMPLETE")
    after = api.get(f"{path}/resources/db")["resource"]
    assert (after["required_by"], after["attributes"]) == (["app"], {"image": "v1", "size": "small"})


def test_attributes_on_request_and_metadata(api):
    group = resource("OS::Heat::ResourceGroup", count=2, resource_def={"type": "Sim::Server"}) | {"metadata": {"a": 1}}
    path = api.create(hot({"web": group}))

    attributes = api.get(f"{path}/resources/web?with_attr=size&with_attr=nonsense")["resource"]["attributes"]
    assert (attributes["size"], attributes["nonsense"]) == (["small", "small"], None)
    assert api.get(f"{path}/resources/web/metadata") == {"metadata": {"a": 1}}
    assert api.refused(404, "GET", f"{path}/resources/nope")["type"] == "ResourceNotFound"


def test_a_name_is_listed_once_while_it_is_replaced(api, world, cloud):
    path = api.create(hot({"vm": resource("Sim::Server")}))
    api.ok("PUT", path, {"template": hot({"vm": resource("Sim::Server", image="v2")})}, 202)
    world.run_for(5)
    assert [one["resource_status"] for one in api.get(f"{path}/resources")["resources"]] == ["CREATE_IN_PROGRESS"]


def test_a_member_that_was_rolled_in_shows_as_updated(api):
    def template(image):
        definition = {"type": "Sim::Server", "properties": {"image": image}}
        policy = {"update_policy": {"rolling_update": {"max_batch_size": 1}}}
        return hot({"web": resource("OS::Heat::ResourceGroup", count=2, resource_def=definition) | policy})

    path = api.create(template("v1"))
    api.ok("PUT", path, {"template": template("v2")}, 202)
    api.settle(path, "UPDATE_COMPLETE")
    members = api.get(f"{path}/resources?nested_depth=1&type=Sim::Server&action=UPDATE")["resources"]
    assert [member["resource_status"] for member in members] == ["UPDATE_COMPLETE"] * 2


def test_an_unhealthy_resource_is_replaced_by_the_next_update(api):
    path = api.create(hot({"vm": resource("Sim::Server")}))
    old = api.get(f"{path}/resources/vm")["resource"]["physical_resource_id"]

    api.ok("PATCH", f"{path}/resources/{old}", {"mark_unhealthy": True, "resource_status_reason": "on fire"})
    marked = api.get(f"{path}/resources/vm")["resource"]
    assert (marked["resource_status"], marked["resource_status_reason"]) == ("CHECK_FAILED", "on fire")

    api.ok("PATCH", path, {}, 202)
    api.settle(path, "UPDATE_COMPLETE")
    assert api.get(f"{path}/resources/vm")["resource"]["physical_resource_id"] != old
    for body in ({}, {"mark_unhealthy": "maybe"}, {"mark_unhealthy": True, "colour": "red"}):
        api.refused(400, "PATCH", f"{path}/resources/vm", body)
