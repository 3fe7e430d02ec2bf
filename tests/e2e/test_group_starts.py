"""An update starts the members that it changes, one batch at a time, and no others."""

import shlex
import sys
from itertools import accumulate

from stoker.demo.visitor import serving, visiting
from tests.e2e.rollout import FILES
from tests.support.groups import scaling_group
from tests.support.stoker import stoker_up
from tests.support.world import hot


def test_three_starts_for_a_version_none_for_nothing_three_for_a_file_one_for_a_member(tmp_path):
    journal, launcher = tmp_path / "starts", tmp_path / "launcher"
    launcher.write_text(
        f'#!/bin/sh\necho $PORT >> {shlex.quote(str(journal))}\nexec {shlex.quote(sys.executable)} "$@"\n'
    )
    launcher.chmod(0o755)

    def template(version, size):
        member = {"type": "member.yaml", "properties": {"version": version, "python": str(launcher), "warm_up": 0.3}}
        urls = {"value": {"get_attr": ["web", "outputs_list", "url"]}}
        return hot({"web": scaling_group(size, {"max_batch_size": 1}, member)}) | {"outputs": {"urls": urls}}

    with stoker_up(tmp_path) as stoker:
        path = stoker.create("shop", template("v1", 3), files=FILES)
        urls = stoker.wait(path, "CREATE_COMPLETE")["outputs"][0]["output_value"]

        def update(version, size, files=FILES):
            """The ports of the servers that started, and the most members that changed at once."""
            journal.write_text("")
            [last] = stoker.call("GET", f"{path}/events?nested_depth=1&limit=1").json()["events"]
            with visiting(urls) as rounds:
                assert stoker.call("PUT", path, {"template": template(version, size), "files": files}).status == 202
                stoker.wait(path, "UPDATE_COMPLETE")
            assert min(seen.total() for seen in rounds) >= 2
            events = stoker.call("GET", f"{path}/events?nested_depth=1&sort_dir=asc&marker={last['id']}").json()[
                "events"
            ]
            statuses = [event["resource_status"] for event in events if event["resource_name"] in members()]
            changing = accumulate((1 if status.endswith("IN_PROGRESS") else -1 for status in statuses), initial=0)
            return sorted(journal.read_text().split()), max(changing)

        def members():
            return [member["name"] for member in stoker.call("GET", f"{path}/groups/web").json()["group"]["members"]]

        ports = sorted(url.rpartition(":")[2] for url in urls)
        edited = FILES | {"member.yaml": FILES["member.yaml"].replace("WARM_UP:", "EXTRA: x\n        WARM_UP:")}

        assert update("v2", 3) == (ports, 1)
        assert serving(urls) == {"v2": 3}
        assert update("v2", 3) == ([], 0)
        assert update("v2", 3, edited) == (ports, 1)
        [fourth], changing = update("v2", 4, edited)
        assert fourth not in ports and changing == 1
