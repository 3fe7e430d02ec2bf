"""What a plan says of data and of protected resources, and which requests are refused for them."""

import pytest

from app.service.requests import protection
from tests.support.cloud import Server, server
from tests.support.disks import Disk, disk
from tests.support.groups import indexed_group, scaling_group
from tests.support.world import ADMIN, as_files, hot, resource

NESTED = resource("inner.yaml")
PROTECT, RETAIN = {"deletion_policy": "Protect"}, {"deletion_policy": "Retain"}
DISKS = {"type": "Sim::Disk"}


@pytest.fixture(autouse=True)
def disks(world, cloud):
    world.restart([Server(cloud), kind := Disk(cloud)])
    return kind


def plan(api, path, resources, query="", **fields):
    return api.ok("PUT", f"{path}/plan{query}", {"template": hot(resources), **fields})["plan"]


def marked(found):
    paths = [one["path"] for one in found["resources"] if one["destroys_data"]]
    assert found["summary"]["destroys_data"] == len(paths)
    return paths


def entry(found, path):
    return next(one for one in found["resources"] if one["path"] == path)


def protected(api, resources, **fields):
    path = api.create(hot(resources), **fields)
    api.ok("PUT", f"{path}/protection", {"protected": True})
    return path


def update(api, path, resources, expected="UPDATE_COMPLETE", **fields):
    api.ok("PUT", path, {"template": hot(resources), **fields}, 202)
    api.settle(path, expected)


def refusal(api, path, resources, kind, status=409, **fields):
    before = api.status(path)
    error = api.refused(status, "PUT", path, {"template": hot(resources), **fields})
    assert (error["type"], api.status(path)) == (kind, before)
    return error["message"]


# Plans


def test_a_plan_marks_the_data_that_will_or_may_go(api):
    def template(image):
        return {"app": server(image=image), "maybe": disk(user_data={"get_resource": "app"}), "new": disk(image=image)}

    files = as_files(inner=hot({"log": disk(), "kept": disk() | RETAIN, "vm": server()}))
    going = {"old": disk(), "kept": disk() | RETAIN, "in": NESTED, "left": NESTED | RETAIN}
    path = api.create(hot(template("v1") | going | {"same": disk(), "web": indexed_group(3, None, DISKS)}), files=files)

    found = plan(api, path, template("v2") | {"same": disk(size="big"), "web": indexed_group(2, None, DISKS)})
    assert sorted(marked(found)) == ["in/log", "maybe", "new", "old", "web/2"]
    assert not entry(found, "maybe")["certain"]


def test_data_is_marked_in_a_group_whose_size_is_not_known_yet(api):
    def template(size):
        group = indexed_group({"get_attr": ["count", "size"]}, None, DISKS)
        return {"count": server(size=size), "web": group}

    path = api.create(hot(template("2")))
    found = plan(api, path, template("1"))
    assert marked(found) == ["web/0", "web/1"]
    assert (entry(found, "web/1")["change"], entry(found, "web/1")["certain"]) == ("delete", False)


def test_a_plan_says_when_the_old_one_goes_first(api):
    path = api.create(hot({"one": disk(slot="a"), "two": disk()}))
    found = plan(api, path, {"one": disk(slot="a", image="v2"), "two": disk(image="v2")})
    assert [one["deletes_first"] for one in found["resources"]] == [True, False]


def test_what_failed_a_check_may_be_replaced_but_loses_no_data(api, cloud):
    resources = {"vm": server(), "db": disk()}
    path = api.create(hot(resources))
    for machine in cloud.machines.values():
        machine.state = "error"
    api.ok("POST", f"{path}/actions", {"check": None})
    api.settle(path, "CHECK_FAILED")

    found = plan(api, path, resources)
    assert [(one["change"], one["at_least"]) for one in found["resources"]] == [("replace", "update")] * 2
    assert "replaced if it has failed or is gone" in entry(found, "vm")["cause"]
    assert "only if it is gone" in entry(found, "db")["cause"]
    assert marked(found) == []


def test_a_rename_is_suggested_only_where_it_would_keep_the_resource(api):
    path = api.create(hot({"a": disk(size="1"), "b": disk(size="2"), "c": disk(image="v0"), "vm": server()}))
    wanted = {"x": disk(size="2"), "y": disk(size="1"), "z": disk(image="v9"), "value": resource("OS::Heat::None")}
    renames = plan(api, path, wanted)["suggested_renames"]
    assert renames == {"a": "y", "b": "x"}

    renamed = plan(api, path, wanted, renames=renames)
    assert (marked(renamed), renamed["suggested_renames"]) == (["c"], {})
    assert [(one["before"], one["after"]) for one in entry(renamed, "y")["properties"]] == [("a", "y")]
    api.refused(400, "PUT", f"{path}/plan", {"template": hot(wanted), "renames": {"nope": "x"}})


def test_a_saved_plan_carries_its_rename(api, cloud):
    path = protected(api, {"old": disk()})
    saved = plan(api, path, {"new": disk()}, "?save=true", renames={"old": "new"})
    api.ok("POST", f"{path}/plans/{saved['id']}/apply", status=202)
    api.settle(path, "UPDATE_COMPLETE")
    assert (cloud.calls("boot"), cloud.calls("delete")) == (["old"], [])


# deletion_policy: Protect


@pytest.mark.parametrize(
    ("wanted", "inner", "lost"),
    [
        ({"in": NESTED}, {"log": disk() | PROTECT}, "db"),
        ({"db": disk(image="v2") | PROTECT, "in": NESTED}, {"log": disk() | PROTECT}, "db"),
        ({"db": disk(image="v2"), "in": NESTED}, {"log": disk() | PROTECT}, "db"),
        ({"db": disk() | PROTECT}, {}, "in/log"),
        ({"db": disk() | PROTECT, "in": NESTED}, {}, "in/log"),
        ({"db": disk() | PROTECT, "in": NESTED}, {"log": disk(image="v2") | PROTECT}, "in/log"),
        ({"db": disk() | PROTECT, "in": server()}, {}, "in"),
    ],
)
def test_an_update_that_would_destroy_a_protected_resource_is_refused(api, wanted, inner, lost):
    path = api.create(
        hot({"db": disk() | PROTECT, "in": NESTED}),
        files=as_files(inner=hot({"log": disk() | {"deletion_policy": "protect"}})),
    )
    files = as_files(inner=hot(inner))

    assert f"Protect: {lost}." in refusal(api, path, wanted, "ResourceProtected", files=files, destroy_data=[lost])
    found = plan(api, path, wanted, files=files)
    assert "deletion_policy Protect" in entry(found, lost)["error"]
    assert (found["summary"]["errors"], marked(found)) == (1, [])


def test_protection_counts_from_the_update_that_asks_for_it_until_one_has_lifted_it(api, cloud):
    path = api.create(hot({"db": disk()}))
    refusal(api, path, {"db": disk(image="v2") | PROTECT}, "ResourceProtected")
    update(api, path, {"db": disk(size="big") | PROTECT})
    refusal(api, path, {}, "ResourceProtected")
    update(api, path, {"moved": disk(size="big")}, renames={"db": "moved"})
    update(api, path, {})
    assert cloud.machines == {}


def test_a_replacement_that_is_only_possible_is_left_to_the_step(api, cloud):
    def template(image):
        return {"app": server(image=image), "db": disk(user_data={"get_resource": "app"}) | PROTECT}

    path = api.create(hot(template("v1")))
    found = plan(api, path, template("v2"))
    assert (found["summary"]["errors"], marked(found)) == (0, [])
    assert "protected" in entry(found, "db")["cause"]
    update(api, path, template("v2"), "UPDATE_FAILED")
    assert "db" not in cloud.calls("delete")
    assert api.refused(409, "POST", f"{path}/retry")["type"] == "ResourceProtected"


def test_a_delete_is_refused_unless_it_retains_what_is_protected(api, cloud):
    files = as_files(inner=hot({"log": disk() | PROTECT, "vm": server()}))
    path = api.create(hot({"db": disk() | PROTECT, "in": NESTED}), files=files)
    nested = api.get(f"{path}/resources/in")["resource"]["links"][-1]["href"]

    assert "Protect: db, in/log." in api.refused(409, "DELETE", path)["message"]
    assert "Protect: in/log." in api.refused(409, "DELETE", f"{path}?retain=db")["message"]
    assert "Protect: log." in api.refused(409, "DELETE", nested)["message"]
    api.ok("DELETE", f"{path}?retain=db&retain=in/log", status=204)
    api.settle(path, "DELETE_COMPLETE")
    assert cloud.calls("delete") == ["vm"]


def test_a_protected_member_is_not_removed(api, cloud):
    path = api.create(hot({"web": scaling_group(2, definition=DISKS | PROTECT)}))
    name = next(iter(cloud.machines.values())).name

    error = api.refused(409, "POST", f"{path}/groups/web/members/remove", {"members": [name]})
    assert f"web/{name}" in error["message"]
    api.refused(409, "POST", f"{path}/resources/web/signal", {"remove": [name]})
    api.refused(400, "POST", f"{path}/groups/web/members/remove", {"members": ["stranger"]})
    assert api.get(f"{path}/groups/web")["group"]["size"] == 2


def test_a_restore_is_an_update(api, cloud):
    path = protected(api, {})
    snapshot = api.ok("POST", f"{path}/snapshots", {})["id"]
    api.settle(path, "SNAPSHOT_COMPLETE")
    restore = f"{path}/snapshots/{snapshot}/restore"

    update(api, path, {"db": disk() | PROTECT})
    assert api.refused(409, "POST", restore)["type"] == "ResourceProtected"
    update(api, path, {"db": disk()})
    assert api.refused(409, "POST", restore)["type"] == "DataProtected"
    api.ok("POST", restore, {"destroy_data": ["db"]}, 202)
    api.settle(path, "RESTORE_COMPLETE")
    assert cloud.machines == {}


def test_a_restore_asks_only_for_the_data_that_it_loses_once_renames_are_undone(api, cloud):
    path = protected(api, {"db": disk()})
    snapshot = api.ok("POST", f"{path}/snapshots", {})["id"]
    api.settle(path, "SNAPSHOT_COMPLETE")
    restore = f"{path}/snapshots/{snapshot}/restore"
    update(api, path, {"old": disk() | PROTECT, "db": disk()}, renames={"db": "old"})

    assert "data in: db-displaced." in api.refused(409, "POST", restore, {"destroy_data": ["old"]})["message"]
    api.ok("POST", restore, {"destroy_data": ["db-displaced"]}, 202)

    api.settle(path, "RESTORE_COMPLETE")
    assert list(cloud.machines) == ["m1"]


def test_a_stack_with_nothing_protected_is_not_previewed(api, cloud, monkeypatch):
    path = api.create(hot({"db": disk(), "log": disk()}))
    monkeypatch.setattr(protection, "preview_update", lambda *_: pytest.fail("previewed"))
    update(api, path, {}, destroy_data=["db"])
    assert cloud.machines == {}


# A protected stack


def test_a_protected_stack_loses_only_the_data_that_a_request_names(api, cloud):
    everything = {"db": disk(), "db2": disk(), "web": indexed_group(2, None, DISKS), "vm": server()}
    path = protected(api, everything)

    assert "data in: db, db2, web/0, web/1." in refusal(api, path, {}, "DataProtected")
    assert "data in: db2, web/1." in refusal(api, path, {}, "DataProtected", destroy_data=["db", "web/0"])
    assert "'bd'" in refusal(api, path, {}, "HTTPBadRequest", 400, destroy_data=["bd", "db", "db2", "web"])
    refusal(api, path, {}, "HTTPBadRequest", 400, destroy_data="db")
    assert cloud.calls("delete") == []
    update(api, path, {}, destroy_data=["db", "db2", "web"])
    assert cloud.machines == {}


def test_consent_holds_for_one_request(api):
    template = hot({"db": disk(image={"get_param": "image"})}, parameters={"image": {"type": "string"}})
    path = api.create(template, parameters={"image": "v1"})
    api.ok("PUT", f"{path}/protection", {"protected": True})

    api.ok("PATCH", path, {"parameters": {"image": "v2"}, "destroy_data": ["db"]}, 202)
    api.settle(path, "UPDATE_COMPLETE")
    assert api.refused(409, "PATCH", path, {"parameters": {"image": "v3"}})["type"] == "DataProtected"


def test_a_saved_plan_needs_consent_when_it_is_applied(api, cloud):
    path = protected(api, {"db": disk()})
    apply = f"{path}/plans/{plan(api, path, {}, '?save=true', destroy_data=['db'])['id']}/apply"

    assert api.refused(409, "POST", apply)["type"] == "DataProtected"
    api.ok("POST", apply, {"destroy_data": ["db"]}, 202)
    api.settle(path, "UPDATE_COMPLETE")
    assert cloud.machines == {}


def test_a_retry_needs_consent_of_its_own(api, cloud):
    path = protected(api, {"db": disk()})
    update(api, path, {"vm": server(image="bad")}, "UPDATE_FAILED", destroy_data=["db"])

    assert api.refused(409, "POST", f"{path}/retry")["type"] == "DataProtected"
    api.ok("POST", f"{path}/retry", {"destroy_data": ["db"]}, 202)


def test_a_nested_stack_is_guarded_when_it_is_updated_directly(api):
    path = protected(api, {"in": NESTED}, files=as_files(inner=hot({"log": disk()})))
    nested = api.get(f"{path}/resources/in")["resource"]["links"][-1]["href"]
    assert "data in: log." in refusal(api, nested, {}, "DataProtected")


def test_a_renamed_disk_is_not_destroyed_unless_it_is_also_replaced(api, cloud):
    path = protected(api, {"old": disk(), "log": disk(user_data={"get_resource": "old"})})
    update(api, path, {"new": disk(), "log": disk(user_data={"get_resource": "new"})}, renames={"old": "new"})
    assert cloud.calls("delete") == []

    wanted = {"db": disk(image="v2")}
    assert "data in: db, log." in refusal(api, path, wanted, "DataProtected", renames={"new": "db"})
    api.refused(400, "PUT", path, {"template": hot(wanted), "renames": {"nwe": "db"}})
    update(api, path, wanted, renames={"new": "db"}, destroy_data=["db", "log"])


def test_a_renamed_group_or_nested_stack_keeps_its_data(api, cloud):
    def template(prefix):
        groups = {"web": indexed_group(2, None, DISKS), "pool": scaling_group(2, definition={"type": "inner.yaml"})}
        return {prefix + name: one for name, one in (groups | {"in": NESTED}).items()}

    files = as_files(inner=hot({"log": disk()}))
    path = protected(api, template(""), files=files)
    renames = plan(api, path, template("new-"), files=files)["suggested_renames"]
    assert renames == {name: f"new-{name}" for name in ("web", "pool", "in")}
    update(api, path, template("new-"), files=files, renames=renames)
    assert (len(cloud.calls("boot")), cloud.calls("delete")) == (5, [])


def test_a_rollout_marks_the_very_members_that_it_loses(api, cloud):
    def template(count, **properties):
        rolling = {"max_batch_size": 1, "min_in_service": count}
        return {"web": scaling_group(count, rolling, DISKS | {"properties": properties})}

    path = api.create(hot(template(3)))
    for wanted in (template(2, size="big"), template(2, image="v2")):
        before = {one.id: one.name for one in cloud.machines.values()}
        lost = marked(plan(api, path, wanted))
        update(api, path, wanted)
        assert lost and sorted(lost) == sorted(
            f"web/{name}" for key, name in before.items() if key not in cloud.machines
        )


def test_data_is_marked_under_a_condition_that_is_not_known_yet(api):
    inner = hot({"log": disk() | {"condition": "on"}}, parameters={"size": {"type": "string"}})
    files = as_files(inner=inner | {"conditions": {"on": {"equals": [{"get_param": "size"}, "small"]}}})

    def template(size):
        return {"vm": server(size=size), "in": resource("inner.yaml", size={"get_attr": ["vm", "size"]})}

    path = protected(api, template("small"), files=files)
    assert "data in: in/log." in refusal(api, path, template("big"), "DataProtected", files=files)


def test_an_import_of_what_a_disk_already_uses_destroys_nothing(api, cloud):
    outside = cloud.boot("outside", "", "v1", "small", [])
    outside.state = "active"
    path = protected(api, {"db": disk(user_data=outside.id)})
    wanted = {"vm": server(), "db": disk(user_data={"get_resource": "vm"})}

    refusal(api, path, wanted, "DataProtected")
    update(api, path, wanted, imports={"vm": outside.id})
    assert cloud.calls("delete") == []


@pytest.mark.parametrize("meanwhile", ["protect", "scale"])
def test_what_happens_between_the_preview_and_the_commit_counts(api, world, monkeypatch, meanwhile):
    up = {"auto_scaling_group_id": {"get_resource": "web"}, "adjustment_type": "change_in_capacity"}
    resources = {
        "web": scaling_group(int(meanwhile == "protect"), definition=DISKS),
        "up": resource("OS::Heat::ScalingPolicy", scaling_adjustment=1, **up),
    }
    path = protected(api, resources) if meanwhile == "scale" else api.create(hot(resources))
    prepare = protection.UpdateGuard.prepare

    def overtaken(*arguments):
        prepare(*arguments)
        stack = world.stack(path.rpartition("/")[2])
        if meanwhile == "protect":
            world.stack_commands.protect(stack.row, ADMIN, protected=True)
        else:
            stack.signal("up", None)
            world.run_for(60)

    monkeypatch.setattr(protection.UpdateGuard, "prepare", overtaken)
    assert "data in: web/" in refusal(api, path, {}, "DataProtected")
