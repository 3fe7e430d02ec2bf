from uuid import uuid4

import pytest

from tests.support.api import link
from tests.support.world import hot, resource


def events(api, path, query=""):
    return api.get(f"{path}/events?{query}")["events"]


def told(found):
    return [(event["resource_name"], event["resource_status"]) for event in found]


def test_the_history_ends_with_the_event_that_clients_wait_for(api):
    path = api.create(hot({"vm": resource("Sim::Server")}))
    history = events(api, path, "sort_dir=asc")

    assert told(history) == [
        ("shop", "CREATE_IN_PROGRESS"),
        ("vm", "CREATE_IN_PROGRESS"),
        ("vm", "CREATE_COMPLETE"),
        ("shop", "CREATE_COMPLETE"),
    ]
    assert history[-1]["physical_resource_id"] == path.rpartition("/")[2]
    assert events(api, path) == history[::-1]
    assert events(api, path, "resource_type=Sim::Server&resource_status=COMPLETE") == history[2:3]
    assert events(api, path, "resource_action=DELETE") == []
    assert events(api, f"{path}/resources/vm", "sort_dir=asc") == history[1:3]
    assert events(api, f"{path}/resources/vm", f"sort_dir=asc&marker={history[2]['id']}") == []
    api.refused(404, "GET", f"{path}/resources/nope/events")


@pytest.mark.parametrize("order", ["sort_dir=asc", "sort_dir=desc", "sort_keys=resource_type"])
def test_paging_gives_each_nested_event_once(api, tree, order):
    query, seen = f"nested_depth=5&{order}", []
    while page := events(api, tree, f"{query}&limit=4" + (f"&marker={seen[-1]['id']}" if seen else "")):
        seen += page

    assert seen == events(api, tree, query)
    assert len({link(event, "stack") for event in seen}) == 4
    assert {link(event, "root_stack") for event in seen} == {f"http://localhost/v1/demo{tree}"}


def test_depth_counts_from_the_stack_that_is_asked(api, tree):
    group = link(api.get(f"{tree}/resources/web")["resource"], "nested")

    def stacks(path, depth):
        return len({link(event, "stack") for event in events(api, path, f"nested_depth={depth}")})

    assert [stacks(tree, 0), stacks(tree, 1), stacks(group, 0), stacks(group, 1)] == [1, 2, 1, 3]


def test_an_unknown_marker_is_ignored(api, tree):
    anothers = events(api, api.create(hot(), "other"))[0]["id"]
    beyond_any_number = events(api, tree)[0]["id"][:19] + "ffff-ffffffffffff"
    for marker in ("nonsense", uuid4(), anothers, beyond_any_number):
        assert events(api, tree, f"marker={marker}") == events(api, tree)


def test_an_event_shows_the_properties_being_applied_without_secrets(api):
    def template(size):
        vm = resource("Sim::Server", size=size, user_data={"list_join": ["=", ["key", {"get_param": "key"}]]})
        return hot({"vm": vm}, parameters={"key": {"type": "string", "hidden": True, "default": "hunter2"}})

    path = api.create(template("small"))
    api.ok("PUT", path, {"template": template("large")}, 202)
    api.settle(path, "UPDATE_COMPLETE")
    [begun] = events(api, path, "resource_name=vm&resource_status=UPDATE_IN_PROGRESS")
    shown = api.get(link(begun, "self"))["event"]

    assert shown["resource_type"] == "Sim::Server"
    assert (shown["resource_properties"]["size"], shown["resource_properties"]["user_data"]) == ("large", "key=******")
    api.refused(404, "GET", f"{path}/resources/other/events/{begun['id']}")
