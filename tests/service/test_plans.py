import json

import pytest

from app.store.schema import tables
from tests.support.cloud import server
from tests.support.groups import indexed_group, scaling_group, site
from tests.support.world import as_files, hot, resource


def plan(api, path, template=None, method="PUT", save=False, **fields):
    return api.ok(method, f"{path}/plan?save={save}", {"template": template, **fields})["plan"]


def changes(found):
    return {one["path"]: (one["change"], one["at_least"]) for one in found["resources"]}


def entry(found, path):
    return next(one for one in found["resources"] if one["path"] == path)


def fed(**db):
    reader = server(user_data={"get_attr": ["db", "size"]})
    return hot({"db": server(**db), "app": reader}, {"size": {"get_attr": ["db", "size"]}})


def test_with_nothing_changed_nothing_is_planned_even_behind_get_attr(api):
    found = plan(api, api.create(fed()), fed())
    assert (found["has_changes"], found["resources"], found["outputs"]) == (False, [], [])
    assert found["summary"]["unchanged"] == 2


def test_it_shows_each_property_and_the_one_that_forces_a_replacement(api):
    found = plan(
        api,
        api.create(hot({"db": server(), "old": server()})),
        hot({"db": server(image="v2", size="big"), "new": server()}),
    )
    assert changes(found) == {"db": ("replace", "replace"), "new": ("create", "create"), "old": ("delete", "delete")}
    assert entry(found, "db")["properties"] == [
        {"name": "image", "before": "v1", "after": "v2", "certain": True, "forces_replacement": True},
        {"name": "size", "before": "small", "after": "big", "certain": True, "forces_replacement": False},
    ]


def test_what_hangs_on_a_value_known_later_only_may_change(api):
    found = plan(api, api.create(fed()), fed(size="big"))
    assert changes(found) == {"db": ("update", "update"), "app": ("replace", "keep")}
    [user_data] = entry(found, "app")["properties"]
    assert (user_data["before"], user_data["after"], user_data["certain"]) == ("small", "(known later)", False)
    assert (found["summary"]["will"]["replace"], found["summary"]["may"]["replace"]) == (0, 1)
    assert [(one["name"], one["certain"]) for one in found["outputs"]] == [("size", False)]


def test_a_property_that_cannot_change_is_an_error_only_if_it_surely_changes(api):
    def template(size, zone):
        return hot({"db": server(size=size), "app": server(zone=zone)})

    path = api.create(template("a", {"get_attr": ["db", "size"]}))
    assert entry(plan(api, path, template("b", {"get_attr": ["db", "size"]})), "app")["error"] is None
    assert "not supported" in entry(plan(api, path, template("a", "elsewhere")), "app")["error"]


def test_it_looks_into_nested_stacks_and_passes_over_those_that_stay(api):
    def request(size):
        files = as_files(a=hot({"vm": server(size=size)}), b=hot({"vm": server()}))
        return {"template": hot({"a": resource("a.yaml"), "b": resource("b.yaml")}), "files": files}

    found = plan(api, api.create(**request("small")), **request("big"))
    assert changes(found) == {"a": ("update", "update"), "a/vm": ("update", "update")}


def test_it_gives_the_batches_of_a_rollout_with_its_checkpoints(api):
    rolling = {"max_batch_size": 2, "pause_time": 30, "checkpoints": [{"size": 1}]}
    found = plan(api, api.create(site(indexed_group(4, rolling))), site(indexed_group(4, rolling, size="big")))
    batches = entry(found, "web")["batches"]
    assert [batch["change"] for batch in batches] == [["0"], ["1", "2"], ["3"]]
    assert [batch["checkpoint"] for batch in batches] == [None, {"size": 1, "hold_seconds": None}, None]
    assert [batch["pause_seconds"] for batch in batches] == [0, 30, 30]


def test_a_surge_plans_new_members_and_leaves_the_scaling_policies_alone(api):
    path = api.create(site(scaling_group(2, {"surge": 1})))
    found = plan(api, path, site(scaling_group(2, {"surge": 1}, size="big")))
    assert [(len(b["add"]), len(b["remove"])) for b in entry(found, "web")["batches"]] == [(1, 0), (0, 1)] * 2
    assert found["summary"]["will"] == {"create": 2, "update": 1, "replace": 0, "delete": 2}
    assert {"web/(new 1)", "web/(new 2)"} <= changes(found).keys()
    assert not any(found["summary"]["may"].values())


def test_hidden_values_are_masked_on_both_sides_also_in_a_saved_plan(api):
    secret = {"key": {"type": "string", "hidden": True}}
    template = hot({"vm": server(user_data={"get_param": "key"})}, {"key": {"get_param": "key"}}, secret)
    path = api.create(template, parameters={"key": "first-canary"})
    found = plan(api, path, template, save=True, parameters={"key": "second-canary"})
    assert changes(found) == {"vm": ("replace", "replace")}
    assert "canary" not in json.dumps([found, api.get(f"{path}/plans/{found['id']}"), api.get(f"{path}/plans")])


def test_a_new_stack_can_be_planned(api, cloud):
    found = api.ok("POST", "/plan", {"stack_name": "shop", "template": site(scaling_group(2))})["plan"]
    assert found["summary"]["will"]["create"] == 5
    assert not cloud.machines and not api.get("/stacks")["stacks"]


def plan_create(api, template, name="shop", **fields):
    return api.ok("POST", "/plan?save=True", {"stack_name": name, "template": template, **fields})["plan"]


def test_a_saved_create_makes_the_stack_that_was_planned_and_only_once(api, cloud):
    template = hot({"vm": server(user_data={"get_param": "OS::stack_id"})})
    first, second = plan_create(api, template), plan_create(api, template)
    assert not cloud.machines and not api.get("/stacks")["stacks"]
    made = api.ok("POST", f"/plans/{first['id']}/apply", status=201)["stack"]
    api.settle(f"/stacks/shop/{made['id']}", "CREATE_COMPLETE")
    assert made["id"] in [one["after"] for one in entry(first, "vm")["properties"]]
    api.refused(404, "POST", f"/plans/{first['id']}/apply")
    assert api.refused(409, "POST", f"/plans/{second['id']}/apply")["type"] == "PlanOutdated"
    assert [(one["id"], one["outdated"]) for one in api.get("/plans")["plans"]] == [(second["id"], True)]
    assert len(cloud.machines) == 1


def test_an_import_is_planned_with_the_checks_of_the_real_one_and_can_be_applied(api, cloud):
    api.ok("DELETE", api.create(hot({"a": server(), "b": server()}), "old") + "/abandon")
    first, second = cloud.machines
    body = {"stack_name": "shop", "template": hot({"db": server(), "app": server()})}
    assert "does not exist" in api.refused(400, "POST", "/plan", body | {"imports": {"db": "nothing"}})["message"]
    found = plan_create(api, body["template"], imports={"db": first})
    assert changes(found) == {"db": ("import", "import"), "app": ("create", "create")}
    assert (entry(found, "db")["physical_id"], found["summary"]["will"]["import"]) == (first, 1)
    path = "/stacks/shop/" + api.ok("POST", f"/plans/{found['id']}/apply", status=201)["stack"]["id"]
    api.settle(path, "CREATE_COMPLETE")

    grown = hot({"db": server(), "app": server(), "cache": server()})
    assert "built this resource already" in entry(plan(api, path, grown, imports={"app": second}), "app")["error"]
    found = plan(api, path, grown, save=True, imports={"cache": second})
    assert changes(found) == {"cache": ("import", "import")}
    api.ok("POST", f"{path}/plans/{found['id']}/apply", status=202)
    api.settle(path, "UPDATE_COMPLETE")
    assert len(cloud.machines) == 3


def test_a_saved_plan_is_applied_once(api, cloud):
    template = hot({"vm": server(size={"get_param": "size"})}, parameters={"size": {"type": "string"}})
    path = api.create(template, parameters={"size": "small"})
    saved = plan(api, path, method="PATCH", save=True, parameters={"size": "big"})["id"]
    assert not cloud.calls("resize")
    api.ok("POST", f"{path}/plans/{saved}/apply", status=202)
    api.settle(path, "UPDATE_COMPLETE")
    assert [machine.size for machine in cloud.machines.values()] == ["big"]
    api.refused(404, "POST", f"{path}/plans/{saved}/apply")


@pytest.mark.parametrize(
    ("method", "part", "body"),
    [
        ("PATCH", "", {}),
        ("POST", "/resources/up/signal", {}),
        ("PATCH", "/resources/db", {"mark_unhealthy": True}),
    ],
)
def test_a_saved_plan_is_refused_once_the_stack_has_changed(api, world, cloud, method, part, body):
    path = api.create(site(scaling_group(2), db=server()))
    saved = plan(api, path, site(scaling_group(2, size="big"), db=server()), save=True)["id"]
    world.run_for(100)
    assert not api.get(f"{path}/plans/{saved}")["plan"]["outdated"]
    assert api.send(method, path + part, body).status_code < 300
    assert api.refused(409, "POST", f"{path}/plans/{saved}/apply")["type"] == "PlanOutdated"
    world.run_for(100)
    assert [one["outdated"] for one in api.get(f"{path}/plans")["plans"]] == [True]
    assert not cloud.calls("resize")


def test_plans_belong_to_their_stack_and_go_with_it(api, world):
    path, other = api.create(hot()), api.create(hot(), "other")
    saved = [plan(api, path, hot({"vm": server()}), save=True)["id"] for _ in range(21)]
    assert len(api.get(f"{path}/plans")["plans"]) == 20
    api.refused(404, "POST", f"{other}/plans/{saved[-1]}/apply")
    api.ok("DELETE", path, status=204)
    world.run_until_idle()
    assert world.count(tables.documents) == 0


def test_it_shows_when_a_new_schedule_will_fire(api):
    timing = {"cron": "30 2 * * *", "timezone": "Europe/Berlin", "start_time": "2100-03-27T00:00"}
    schedule = resource("Stoker::ScheduledAction", **timing, group={"get_resource": "web"}, min_size=1)

    found = plan(api, api.create(site(scaling_group(1))), site(scaling_group(1), daily=schedule))

    assert entry(found, "daily")["next_firings"] == [
        "2100-03-27T02:30:00+01:00",
        "2100-03-28T03:00:00+02:00",
        "2100-03-29T02:30:00+02:00",
    ]


def test_going_back_from_a_canary_is_planned_without_a_checkpoint(api, world):
    old, new = (site(scaling_group(4, {"checkpoints": [{"size": 1}]}, size=size)) for size in "ab")
    path = api.create(old)
    assert any(batch["checkpoint"] for batch in entry(plan(api, path, new), "web")["batches"])
    api.ok("PUT", path, {"template": new}, status=202)
    world.run_for(60)

    [batch] = entry(plan(api, path, old), "web")["batches"]

    assert not batch["checkpoint"]
