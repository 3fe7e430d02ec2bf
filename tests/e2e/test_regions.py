"""Three `stoker up` processes that are each other's regions, on the example that docs/guides/regions.md uses."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from tests.e2e.commands import ask, outputs, path_of, run, stacks
from tests.support.regions import output_of, remote
from tests.support.servers import wait_until
from tests.support.stoker import TOKEN, Stoker
from tests.support.world import hot, resource

GLOBAL = ("-t", "regions/global.yaml")


@pytest.fixture(scope="module")
def regions(tmp_path_factory):
    servers = {
        name: Stoker(tmp_path_factory.mktemp(name), STOKER_REGION=name, STOKER_TOKEN=f"{TOKEN}-{name}")
        for name in ("east", "west", "north")
    }
    for name, server in servers.items():
        others = {key: {"url": one.url, "token": one.token} for key, one in servers.items() if key != name}
        server.env["STOKER_REGIONS"] = json.dumps(others)
    try:
        together(Stoker.start, *servers.values())
        yield list(servers.values())
    finally:
        together(Stoker.stop, *servers.values())


def together(action, *servers):
    with ThreadPoolExecutor() as pool:
        list(pool.map(action, servers))


def parts(root, *servers):
    """Each part's name, with its region's server and its listing."""
    return {name: (s, one) for s in servers for name, one in stacks(s).items() if name.startswith(f"{root}-")}


def test_every_action_reaches_the_parts_and_a_group_rolls_region_by_region(regions):
    east, west, north = regions
    run(east, "stack", "create", "shop", *GLOBAL, "--wait")
    database, first, second = (name for name in sorted(parts("shop", west, north)))
    assert list(parts("shop", north)) == [second]
    address = outputs(west, database)["address"]
    assert outputs(east, "shop")["sites"] == [f"v1 on {address}"] * 2

    log = run(east, "stack", "update", "shop", "--existing", "-P", "release=v2", "--wait")
    rolled = [line.split()[2] for line in log.splitlines() if "/site " in line]
    assert rolled == ["UPDATE_IN_PROGRESS", "UPDATE_COMPLETE"] * 2
    assert outputs(west, first) == outputs(north, second) == {"serving": f"v2 on {address}"}

    for action in ("suspend", "resume", "check"):
        ask(east, "shop", "POST", "/actions", {action: None}, done := f"{action.upper()}_COMPLETE")
        assert {one["stack_status"] for _, one in parts("shop", west, north).values()} == {done}
    ask(east, "shop", "DELETE", "", None, "DELETE_COMPLETE")
    assert parts("shop", west, north) == {}


def test_a_wait_condition_is_signalled_from_another_region(regions):
    east, west, _ = regions
    guest = hot({}, {"url": {"get_param": "url"}}, {"url": {"type": "string"}})
    template = {
        "handle": resource("AWS::CloudFormation::WaitConditionHandle"),
        "guest": remote("west", guest, url={"get_resource": "handle"}),
        "ready": resource("AWS::CloudFormation::WaitCondition", Handle={"get_resource": "handle"}, Timeout=90),
    }
    path = east.create("boot", hot(template, {"url": output_of("guest", "url")}))
    [name] = wait_until(lambda: parts("boot", west))
    west.wait(path_of(west, name), "CREATE_COMPLETE")

    signal = {"Status": "SUCCESS", "Reason": "up", "UniqueId": "1", "Data": "west"}
    assert urllib3.request("PUT", outputs(west, name)["url"], json=signal).status == 200
    east.wait(path, "CREATE_COMPLETE")


def test_a_value_that_cannot_cross_is_refused_with_its_path(regions):
    east, west, north = regions
    said = run(east, "stack", "create", "wrong", "-t", "regions/crossing.yaml", status=1)
    assert all(word in said for word in ("database/setup", "west", "site/server", "north")), said
    assert "wrong" not in stacks(east) and parts("wrong", west, north) == {}


def test_a_killed_master_is_recovered_in_another_region(regions):
    east, west, north = regions
    mall = (*GLOBAL, "-P", "database_region=north")
    run(east, "stack", "create", "mall", *mall, "--wait")
    before = {name: one["id"] for name, (_, one) in parts("mall", west, north).items()}
    [site] = parts("mall-sites", north)
    served = outputs(east, "mall")["sites"]
    east.kill()
    ask(north, site, "PATCH", "", {"parameters": {"release": "hotfix"}, "tags": "mine"}, "UPDATE_COMPLETE")

    west.kill()
    said = run(north, "stack", "recover", "mall", *mall, status=1)
    assert "mall/sites/0/site: west: no answer" in said
    assert "mall/sites/1/site: " not in said
    # A region that is down delays only what depends on it.
    waiting = north.create("late", hot({"far": remote("west", hot()), "near": remote(None, hot())}))
    wait_until(lambda: parts("late", north))

    together(Stoker.start, west, east)
    north.wait(waiting, "CREATE_COMPLETE")
    assert "with all its remote stacks" in run(north, "stack", "recover", "mall", *mall)
    assert outputs(north, "mall")["sites"] == [served[0], served[1].replace("v1 ", "hotfix ")]

    assert "now belongs to" in ask(east, "mall", "PATCH", "", {}, "UPDATE_FAILED")["stack_status_reason"]
    assert "not a recovery" in run(east, "stack", "recover", "mall", *mall, status=1)
    ask(east, "mall", "DELETE", "", None, "DELETE_COMPLETE")
    run(north, "stack", "update", "mall", *mall, "-P", "release=v2", "--wait")
    assert outputs(north, "mall")["sites"] == [one.replace("v1 ", "v2 ") for one in served]
    assert {name: one["id"] for name, (_, one) in parts("mall", west, north).items()} == before
    ask(north, "mall", "DELETE", "", None, "DELETE_COMPLETE")
    assert parts("mall", west, north) == {}
