"""Rollouts of real processes on `stoker up`."""

import signal
import sys

from stoker.demo.visitor import serving, visiting
from tests.e2e.rollout import FILES, WebGroup, flower_tasks
from tests.support.servers import free_port
from tests.support.stoker import stoker_up
from tests.support.world import as_files, hot, resource

GROUPS, SIBLINGS = ["a", "b", "c", "d"], ["x", "y"]


def groups(version, names=GROUPS):
    member = {"type": "member.yaml", "properties": {"version": version, "python": sys.executable}}
    group = resource("OS::Heat::ResourceGroup", count=3, resource_def=member)
    group["update_policy"] = {"rolling_update": {"max_batch_size": 1, "min_in_service": 2}}
    sibling = resource("OS::Heat::TestResource", value=version)
    urls = {"list_concat": [{"get_attr": [name, "url"]} for name in names]}
    return hot(dict.fromkeys(names, group) | dict.fromkeys(SIBLINGS, sibling), {"urls": urls})


def test_one_thread_rolls_four_groups_at_the_same_time(tmp_path):
    with stoker_up(tmp_path, "--concurrency", "1") as stoker:
        path = stoker.create("shop", groups("v1"), files=FILES)
        stoker.wait(path, "CREATE_COMPLETE")
        assert stoker.call("PUT", path, {"template": groups("v2"), "files": FILES}).status == 202
        [urls] = stoker.wait(path, "UPDATE_COMPLETE")["outputs"]
        assert serving(urls["output_value"]) == {"v2": 12}
        events = stoker.call("GET", f"{path}/events?nested_depth=1&sort_dir=asc&limit=1000").json()["events"]
        listed = stoker.call("GET", f"{path}/resources").json()["resources"]

    owners = {one["physical_resource_id"]: one["resource_name"] for one in listed if one["resource_name"] in GROUPS}
    order = []
    for event in events:
        [owner] = (link["href"].rpartition("/")[2] for link in event["links"] if link["rel"] == "stack")
        order.append((owners.get(owner), event["resource_name"], event["resource_status"]))

    def members(group, status):
        return [at for at, event in enumerate(order) if event[::2] == (group, status) and event[1].isdigit()]

    began = [members(group, "UPDATE_IN_PROGRESS") for group in GROUPS]
    ended = [members(group, "UPDATE_COMPLETE") for group in GROUPS]
    for starts, ends in zip(began, ended, strict=True):
        assert starts[0] < ends[0] < starts[1] < ends[1] < starts[2] < ends[2], "one member at a time"
    first_of_the_last_batches = min(starts[-1] for starts in began)
    assert max(starts[0] for starts in began) < first_of_the_last_batches
    assert max(order.index((None, name, "UPDATE_COMPLETE")) for name in SIBLINGS) < first_of_the_last_batches
    assert order.index((None, "shop", "UPDATE_COMPLETE")) > max(ends[-1] for ends in ended)


def test_five_levels_of_nesting_finish_on_one_thread(tmp_path):
    def level(below):
        return hot({"inner": resource(below)}, {"url": {"get_attr": ["inner", "url"]}})

    files = FILES | as_files(
        **{f"level{n}": level(f"level{n + 1}.yaml") for n in range(1, 4)}, level4=level("member.yaml")
    )
    environment = {"parameter_defaults": {"version": "deep", "python": sys.executable, "warm_up": 0}}
    with stoker_up(tmp_path, "--concurrency", "1") as stoker:
        path = stoker.create("tower", level("level1.yaml"), files=files, environment=environment)
        urls = [output["output_value"] for output in stoker.wait(path, "CREATE_COMPLETE")["outputs"]]
        assert len(stoker.call("GET", "/stacks?show_nested=true").json()["stacks"]) == 6
        assert serving(urls) == {"deep": 1}
        stoker.call("DELETE", path)
        stoker.wait(path, "DELETE_COMPLETE")
        assert not serving(urls)


def test_a_rollout_finishes_after_kill_9_and_flower_shows_its_tasks(tmp_path):
    flower = free_port()
    with stoker_up(tmp_path, "--flower", "--flower-port", str(flower), STOKER_LEASE_SECONDS="2") as stoker:
        web = WebGroup(stoker, tmp_path)
        with visiting(web.urls) as rounds:
            web.roll(victims=[stoker.process])
            assert stoker.process.wait(60) == -signal.SIGKILL
            assert serving(web.urls)["v1"] >= 2, "the last batch has not begun, and its servers outlive Stoker"
            stoker.start()
            stoker.wait(web.path, "UPDATE_COMPLETE")
        assert rounds[-1] == {"v2": 6}
        assert min(seen.total() for seen in rounds) >= 4
        assert len(web.starts("v2")) == 6, "no server was started twice"

        labels = ("stoker.resource.action", "/server UPDATE"), ("stoker.resource.check", "shop/web UPDATE")
        assert flower_tasks(f"http://127.0.0.1:{flower}", stoker.token, *labels)
        web.delete()
        assert not serving(web.urls)
