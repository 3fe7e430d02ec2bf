"""The timeline's route, mostly on the virtual clock."""

import pytest

from tests.console.driving import member, thing
from tests.support.groups import indexed_group
from tests.support.servers import postgresql_server
from tests.support.stoker import stoker_up
from tests.support.world import as_files, hot


def critical(timeline):
    return [span["path"] for span in timeline["spans"] if span["critical"]]


def test_the_critical_path_follows_what_was_waited_for_and_enters_nested_stacks(api):
    inner = hot({"quick": thing(wait_secs=1), "slow": thing(wait_secs=20), "after": thing("quick", "slow")})
    resources = {
        "short": thing(wait_secs=5),
        "long": thing(wait_secs=30),
        "unrelated": thing(wait_secs=29),
        "site": {"type": "inner.yaml", "depends_on": ["short", "long"]},
    }
    timeline = api.get(api.create(hot(resources), files=as_files(inner=inner)) + "/timeline")

    assert critical(timeline) == ["long", "site", "site/slow", "site/after"]
    slow = next(span for span in timeline["spans"] if span["path"] == "site/slow")
    assert (slow["start"], slow["end"]) == pytest.approx((30, 50), abs=1)
    assert timeline["operation"]["seconds"] == pytest.approx(50, abs=1)


def test_an_update_waits_through_what_does_not_change_and_ends_with_its_clean_up(api):
    def template(version):
        first = thing(wait_secs=10, update_replace_value=version)
        return hot({"first": first, "same": thing("first"), "last": thing("same", wait_secs=5, value=version)})

    path = api.create(template("v1"))
    api.ok("PUT", path, {"template": template("v2")}, 202)
    api.settle(path, "UPDATE_COMPLETE")
    timeline = api.get(f"{path}/timeline")

    assert [(span["path"], span["status"]) for span in timeline["spans"] if span["critical"]] == [
        ("first", "CREATE_COMPLETE"),
        ("last", "UPDATE_COMPLETE"),
        ("first", "DELETE_COMPLETE"),
    ]
    assert [one["action"] for one in timeline["operations"]] == ["UPDATE", "CREATE"]
    assert critical(api.get(f"{path}/timeline?operation={timeline['operations'][1]['id']}")) == [
        "first",
        "same",
        "last",
    ]
    api.refused(404, "GET", f"{path}/timeline?operation={10**30}")


def test_a_rollout_has_one_member_of_each_batch_on_its_path(api):
    def template(version):
        definition = member(value=version, wait_secs=10)
        return hot({"web": indexed_group(6, {"max_batch_size": 2, "pause_time": 5}, definition)})

    path = api.create(template("v1"))
    api.ok("PUT", path, {"template": template("v2")}, 202)
    api.settle(path, "UPDATE_COMPLETE")

    group, *names = critical(api.get(f"{path}/timeline"))
    assert (group, [int(name.removeprefix("web/")) // 2 for name in names]) == ("web", [0, 1, 2])


def test_a_delete_goes_against_the_edges(api):
    path = api.create(hot({"a": thing(wait_secs=10), "b": thing("a", wait_secs=10), "other": thing(wait_secs=15)}))
    api.ok("DELETE", path, status=204)
    api.settle(path, "DELETE_COMPLETE")
    assert critical(api.get(f"{path}/timeline")) == ["b", "a"]


def test_a_running_operation_lasts_until_now_and_a_superseded_one_until_the_next(api, world):
    path = api.start(hot({"endless": thing(wait_secs=-1)}))
    world.run_for(40)
    [span] = api.get(f"{path}/timeline")["spans"]
    assert (span["status"], span["end"]) == ("CREATE_IN_PROGRESS", pytest.approx(40, abs=1))

    api.ok("DELETE", path, status=204)
    world.run_for(40)
    first = api.get(f"{path}/timeline")["operations"][-1]["id"]
    operation = api.get(f"{path}/timeline?operation={first}")["operation"]
    assert (operation["status"], operation["seconds"]) == ("CREATE_SUPERSEDED", pytest.approx(40, abs=1))


def test_the_consoles_queries_run_on_postgresql(tmp_path):
    template = hot({"first": thing(), "web": indexed_group(1, definition=member()) | {"depends_on": ["first"]}})
    with postgresql_server() as postgresql, stoker_up(tmp_path, STOKER_DATABASE_URL=postgresql.url) as stoker:
        stoker.wait(path := stoker.create("shop", template), "CREATE_COMPLETE")
        pulse, graph, timeline = (
            stoker.call("GET", f"{path}/{part}").json() for part in ("pulse", "graph", "timeline")
        )
        assert stoker.call("PUT", path, {"template": template | {"description": "second"}}).status == 202
        changes, found = (
            stoker.call("GET", f"{path}/{part}").json() for part in ("changes", "event-search?text=WEB/0")
        )
    assert "second" in changes["differences"][0]["after"]
    assert {one["path"] for one in found["events"]} == {"web/0"}
    assert pulse["version"] > 0
    assert {one["name"]: one["requires"] for one in graph["resources"]} == {"first": [], "web": ["first"]}
    assert critical(timeline) == ["first", "web", "web/0"]


def test_an_action_that_outlives_its_operation_is_followed_to_its_end(api, world):
    def spans(query=""):
        found = api.get(f"{path}/timeline{query}")["spans"]
        return {span["path"]: (span["status"], round(span["end"], -1)) for span in found if span["path"] != "bad"}

    path = api.start(hot({"bad": thing(fail=True), "slow": thing(wait_secs=100), "endless": thing(wait_secs=-1)}))
    world.run_for(50)
    assert spans() == {"slow": ("CREATE_IN_PROGRESS", 50), "endless": ("CREATE_IN_PROGRESS", 50)}

    first = api.get(f"{path}/timeline")["operation"]["id"]
    api.ok("POST", f"{path}/retry", {}, 202)
    world.run_for(150)
    assert spans(f"?operation={first}") == {"slow": ("CREATE_COMPLETE", 100), "endless": ("CREATE_IN_PROGRESS", 200)}
