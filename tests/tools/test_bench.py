"""The benchmark's programs work. No time is judged here."""

from functools import partial
from xml.etree import ElementTree

import pytest

from tests.support.providers import CONDA, provider_dir
from tests.support.world import hot, resource
from tools.bench import peers
from tools.bench.chart import chart
from tools.bench.client import Failed
from tools.bench.servers import api_of, server


def test_both_sides_run_a_workload_and_a_failure_is_never_timed(capsys):
    provider_dir()
    with server(cluster=False) as stoker:
        api = api_of(stoker)
        ours, theirs = partial(peers.on_api, api, 1), partial(peers.on_tofu, str(CONDA / "bin" / "tofu"), 1)
        beside_tofu = peers.compare(("stoker up", "OpenTofu"), ours, theirs, ["single", "chain"], runs=1)
        assert list(ours("deep")) == ["nested 5 deep: create"]
        with pytest.raises(Failed, match="CREATE_FAILED"):
            api.create(hot({"r": resource("OS::Heat::TestResource", fail=True)})).wait("CREATE")
    assert list(beside_tofu.ratios) == ["one resource: create", "chain 50: create"]
    assert "chain 50: create" in ElementTree.fromstring(chart([beside_tofu])).itertext()


def test_the_ratio_is_of_medians_and_the_mean_leaves_starred_phases_out(capsys):
    def timer(*runs):
        left = list(runs)
        return lambda _: dict(zip(("a", "b", "c *"), left.pop(), strict=True))

    ours, theirs = timer((1, 1, 1), (2, 1, 1), (90, 1, 1)), timer((4, 8, 99), (4, 8, 99), (4, 8, 99))
    assert peers.compare(("us", "them"), ours, theirs, ["any"], runs=3).ratios == {"a": 2, "b": 8}
    assert capsys.readouterr().out.split()[-1] == "4.0x"
