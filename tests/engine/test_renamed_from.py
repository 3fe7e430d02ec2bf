"""`renamed_from`: a rename that is written in the template."""

import pytest

from tests.support.cloud import server
from tests.support.groups import indexed_group, policy, scaling_group
from tests.support.world import as_files, hot, resource

KEPT = {"deletion_policy": "Protect"}
OWNERS = {
    "nested": resource("inner.yaml"),
    "indexed": indexed_group(2, {"max_batch_size": 1}, {"type": "inner.yaml"}),
    "scaling": scaling_group(2, {"max_batch_size": 1}, {"type": "inner.yaml"}),
}


def pair(name, old=None, **more):
    renamed = {"renamed_from": old} if old else {}
    return hot({name: server() | KEPT | renamed, "app": server(user_data={"get_resource": name}), **more})


def request(where, inner):
    if where == "root":
        return {"template": inner}
    return {"template": hot({"outer": OWNERS[where]}), "files": as_files(inner=inner)}


def update(api, path, body, ends="UPDATE_COMPLETE"):
    api.ok("PUT", path, body, 202)
    return api.settle(path, ends)


def names(api, path):
    listed = api.get(f"{path}/resources?nested_depth=5")["resources"]
    return {one["resource_name"] for one in listed if one["resource_type"] == "Sim::Server"}


@pytest.mark.parametrize("where", ["root", *OWNERS])
def test_it_is_planned_undone_by_a_rollback_and_harmless_afterwards_and_the_provider_hears_nothing(api, cloud, where):
    path = api.create(**request(where, pair("db")))
    machines, renamed = list(cloud.machines), request(where, pair("data", "db"))
    plan = api.ok("PUT", f"{path}/plan", renamed)["plan"]
    assert {(one["change"], one["error"]) for one in plan["resources"]} == {("update", None)}
    assert ("(name)", "db", "data") in [
        (p["name"], p["before"], p["after"]) for p in plan["resources"][-1]["properties"]
    ]

    failing = request(where, pair("data", "db", bad=server(["app"], image="bad")))
    update(api, path, failing | {"disable_rollback": False}, "ROLLBACK_COMPLETE")
    assert (names(api, path), list(cloud.machines)) == ({"db", "app"}, machines)

    cloud.log.clear()
    update(api, path, renamed)
    for later in (renamed, request(where, pair("data"))):
        assert not api.ok("PUT", f"{path}/plan", later)["plan"]["has_changes"]
        update(api, path, later)
    assert (names(api, path), cloud.log) == ({"data", "app"}, [])


def test_a_new_stack_ignores_it(api):
    assert names(api, api.create(pair("data", "db"))) == {"data", "app"}


def test_a_renamed_group_keeps_its_members_and_still_scales(api, world, cloud):
    def template(name, **renamed):
        up = policy(1)
        up["properties"]["auto_scaling_group_id"] = {"get_resource": name}
        return hot(
            {name: scaling_group(2) | renamed, "up": up}, {"sizes": {"get_attr": [name, "outputs_list", "size"]}}
        )

    path = api.create(template("web"))
    update(api, path, {"template": template("front", renamed_from="web")})
    api.ok("POST", f"{path}/resources/up/signal", {})
    world.run_for(60)
    assert api.get(f"{path}/outputs/sizes")["output"]["output_value"] == ["small"] * 3
    assert len(cloud.calls("boot")) == 3


def test_a_renamed_resource_keeps_its_physical_name(world):
    stack = world.create(pair("db"))
    before = stack.resource("db").physical_name
    stack.update(pair("data", "db")).settle("UPDATE_COMPLETE")
    assert stack.resource("data").physical_name == before


@pytest.mark.parametrize(
    ("resources", "complaint"),
    [
        ({"a": server() | {"renamed_from": "a"}}, "still has a resource a"),
        ({"a": server() | {"renamed_from": "b"}, "b": server() | {"renamed_from": "a"}}, "still has a resource b"),
        ({"a": server() | {"renamed_from": "x"}, "b": server() | {"renamed_from": "x"}}, "both renamed from x"),
        ({"a": server() | {"renamed_from": "inner/x"}}, "same template"),
        ({"a": server() | {"renamed_from": {"get_param": "x"}}}, "must be a string"),
    ],
)
def test_a_template_that_is_ambiguous_is_refused(api, resources, complaint):
    assert complaint in api.refused(400, "POST", "/stacks", {"stack_name": "s", "template": hot(resources)})["message"]


@pytest.mark.parametrize("where", ["root", "nested"])
def test_a_stack_that_has_both_names_loses_neither(api, cloud, where):
    path = api.create(**request(where, hot({"db": server(), "data": server()})))
    body = request(where, hot({"data": server() | {"renamed_from": "db"}}))
    assert "has both db and data" in api.ok("PUT", f"{path}/plan", body)["plan"]["resources"][-2]["error"]
    if where == "root":
        assert "has both db and data" in api.refused(400, "PUT", path, body)["message"]
    else:
        assert "has both db and data" in update(api, path, body, "UPDATE_FAILED")["stack_status_reason"]
    assert len(cloud.machines) == 2


def test_in_a_nested_stack_it_waits_for_an_action_that_has_begun(api, world, cloud):
    path = api.start(**request("nested", hot({"db": server(seconds=100)})))
    world.run_for(20)
    update(api, path, request("nested", hot({"data": server(seconds=100) | {"renamed_from": "db"}})))
    assert (names(api, path), len(cloud.calls("boot")), cloud.serving()) == ({"data"}, 1, ["v1"])


def test_restoring_a_snapshot_undoes_it_in_a_nested_stack(api, cloud):
    path = api.create(**request("nested", hot({"db": server()})))
    snapshot = api.ok("POST", f"{path}/snapshots", {})["id"]
    api.settle(path, "SNAPSHOT_COMPLETE")
    update(api, path, request("nested", hot({"data": server() | {"renamed_from": "db"}})))
    api.ok("POST", f"{path}/snapshots/{snapshot}/restore", status=202)
    api.settle(path, "RESTORE_COMPLETE")
    assert (names(api, path), len(cloud.calls("boot"))) == ({"db"}, 1)


def renamed_from(old):
    return server() | {"renamed_from": old}


UNFINISHED = {
    "renamed twice": [{"x": renamed_from("a"), "b": server()}, {"y": renamed_from("x"), "b": server()}],
    "its name reused": [{"x": renamed_from("a"), "b": server()}, {"x": server(), "a": server(), "b": server()}],
    "names shifted": [{"a": server(), "c": renamed_from("b")}, {"b": renamed_from("a"), "c": server()}],
}


@pytest.mark.parametrize("where", ["root", "nested", "indexed"])
@pytest.mark.parametrize("case", UNFINISHED)
def test_a_rollback_undoes_the_renames_of_every_update_since_the_last_that_completed(api, cloud, where, case):
    def failing(resources):
        return request(where, hot(resources | {"bad": resource("OS::Heat::TestResource", list(resources), fail=True)}))

    def machines():
        listed = api.get(f"{path}/resources?nested_depth=5")["resources"]
        named = {one["physical_resource_id"]: one["resource_name"] for one in listed}
        return {machine: named.get(machine) for machine in cloud.machines}

    path = api.create(**request(where, hot({"a": server(), "b": server()})))
    before, (first, second) = machines(), UNFINISHED[case]

    update(api, path, failing(first), "UPDATE_FAILED")
    update(api, path, failing(second) | {"disable_rollback": False}, "ROLLBACK_COMPLETE")

    assert machines() == before and set(before.values()) == {"a", "b"}


def test_a_rollback_keeps_the_renamed_resource_and_not_the_new_one_that_took_its_name(world, cloud):
    stack = world.create(hot({"db": server()}))
    failing = hot({"old": server(), "db": server(), "bad": server(["db", "old"], image="bad")})

    stack.update(failing, renames={"db": "old"}, disable_rollback=False).settle("ROLLBACK_COMPLETE")

    assert [stack["db"].physical_id] == list(cloud.machines) == ["m1"]
