"""Export, abandon, adopt, import, rename, retain and snapshots, over HTTP."""

import json

from tests.support.cloud import server
from tests.support.world import hot

SHOP = hot({"db": server()}, {"db": {"get_resource": "db"}})


def test_an_abandoned_stack_can_be_fetched_again_and_adopted(api, cloud):
    path = api.create(SHOP)
    exported = api.get(f"{path}/export")
    assert api.status(path) == "CREATE_COMPLETE" and exported["resources"]["db"]["resource_id"] == "m1"
    api.refused(404, "GET", "/abandoned/shop")

    api.ok("DELETE", "/stacks/shop/abandon", status=302)
    document = api.ok("DELETE", f"{path}/abandon")

    assert document == exported == api.ok("DELETE", f"{path}/abandon")
    assert api.get("/abandoned/shop", follow_redirects=True) == document
    api.refused(404, "GET", "/v1/other/abandoned/shop")
    api.refused(404, "GET", "/stacks/shop")
    adopted = api.settle(api.start(None, adopt_stack_data=json.dumps(document)), "ADOPT_COMPLETE")
    assert adopted["outputs"][0]["output_value"] == "m1" and cloud.calls("boot") == ["db"]


def test_a_busy_stack_is_not_abandoned_and_a_deleted_one_has_no_export(api):
    path = api.start(SHOP)
    assert api.refused(409, "DELETE", f"{path}/abandon")["type"] == "ActionInProgress"

    api.ok("DELETE", path, status=204)
    api.settle(path, "DELETE_COMPLETE")
    api.refused(404, "GET", f"{path}/export")


def test_bad_adopt_data_and_imports_are_refused(api):
    for fields in ({"adopt_stack_data": "[1]"}, {"imports": {"db": ""}}, {"imports": ["db"]}, {"renames": {"a": "b"}}):
        api.refused(400, "POST", "/stacks", {"stack_name": "shop", "template": SHOP, **fields})
    error = api.refused(400, "POST", "/stacks", {"stack_name": "shop", "template": SHOP, "imports": {"db": "m9"}})
    assert "m9 does not exist" in error["message"] and api.get("/stacks")["stacks"] == []


def test_what_one_stack_retains_another_imports_and_renames(api, cloud):
    path = api.create(SHOP)
    api.refused(400, "DELETE", f"{path}?retain=typo")
    api.ok("DELETE", f"{path}?retain=db", status=204)
    api.settle(path, "DELETE_COMPLETE")

    path = api.create(SHOP, imports={"db": "m1"})
    api.ok("PUT", path, {"template": hot({"main": server()}), "renames": {"db": "main"}}, 202)
    api.settle(path, "UPDATE_COMPLETE")

    assert api.get(f"{path}/resources/main")["resource"]["physical_resource_id"] == "m1"
    assert (cloud.calls("boot"), cloud.calls("delete")) == (["db"], [])


def test_a_snapshot_from_taking_to_deleting(api, cloud):
    path, other = api.create(SHOP), api.create(hot(), "other")
    taken = api.ok("POST", f"{path}/snapshots", {"name": "before"})
    snapshot = f"{path}/snapshots/{taken['id']}"
    assert (taken["name"], taken["status"]) == ("before", "IN_PROGRESS")
    api.refused(409, "POST", f"{path}/snapshots", {})
    api.refused(400, "DELETE", snapshot)
    api.settle(path, "SNAPSHOT_COMPLETE")
    assert api.get(f"{path}/snapshots")["snapshots"] == [api.get(snapshot)["snapshot"]]
    api.refused(404, "POST", f"{other}/snapshots/{taken['id']}/restore")

    api.ok("PUT", path, {"template": hot({"db": server(size="big")})}, 202)
    api.settle(path, "UPDATE_COMPLETE")
    api.ok("POST", f"{snapshot}/restore", status=202)
    api.settle(path, "RESTORE_COMPLETE")
    assert cloud.machines["m1"].size == "small"

    api.ok("DELETE", snapshot, status=204)
    api.refused(404, "GET", snapshot)


def test_an_adoption_can_be_checked_without_being_made(api):
    path = api.create(SHOP)
    body = {"stack_name": "copy", "adopt_stack_data": json.dumps(api.get(f"{path}/export"))}
    assert "m1 already belongs to db" in api.refused(400, "POST", "/adoptions/check", body)["message"]
    api.refused(400, "POST", "/adoptions/check", {"stack_name": "copy", "template": SHOP})

    api.ok("DELETE", f"{path}/abandon")
    api.ok("POST", "/adoptions/check", body, 204)
    assert api.get("/stacks")["stacks"] == []
