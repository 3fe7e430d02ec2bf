"""Stoker beside OpenTofu and Heat: the same workloads, in turn, on one machine."""

import os
import shutil
import statistics
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from tools.bench import tofu
from tools.bench.chart import Comparison, chart
from tools.bench.client import Api, Failed
from tools.bench.servers import api_of, server, warmed
from tools.bench.table import row
from tools.bench.workloads import WORKLOADS, Times

Timer = Callable[[str], Times]  # runs the workload of that name


def on_api(api: Api, scale: int, name: str) -> Times:
    WORKLOADS[name](api, times := Times(), scale)
    return times


def on_heat(api: Api, scale: int, name: str) -> Times:
    """It gets three tries: on Python 3.11.7 its threads now and then trip a bug in the ast module."""
    for _ in range(2):
        try:
            return on_api(api, scale, name)
        except Failed as error:
            print(f"Heat failed `{name}` and runs it again: {error}", file=sys.stderr)
    return on_api(api, scale, name)


def on_tofu(program: str, scale: int, name: str) -> Times:
    with tempfile.TemporaryDirectory() as folder:
        tofu.WORKLOADS[name](program, Path(folder), times := Times(), scale)
    return times


def compare(names: tuple[str, str], ours: Timer, theirs: Timer, workloads: Iterable[str], runs: int) -> Comparison:
    """Prints the medians."""
    row("seconds", *names, "ratio")
    ratios = {}
    for workload in workloads:
        pairs = [(ours(workload), theirs(workload)) for _ in range(runs)]
        for phase in pairs[0][0]:
            own, other = (statistics.median(times[phase] for times in side) for side in zip(*pairs, strict=True))
            row(phase, f"{own:.3f}", f"{other:.3f}", f"{other / own:.1f}x")
            if not phase.endswith("*"):
                ratios[phase] = other / own
    row("geometric mean, unstarred", "", "", f"{statistics.geometric_mean(ratios.values()):.1f}x")
    return Comparison(f"{names[0]}, beside {names[1]}", ratios)


def _comparisons(given: Namespace) -> Iterator[Comparison]:
    if program := shutil.which("tofu"):
        with server(cluster=False) as stoker:
            ours, theirs = partial(on_api, api_of(stoker), given.scale), partial(on_tofu, program, given.scale)
            yield compare(("stoker up", "OpenTofu"), ours, theirs, tofu.WORKLOADS, given.runs)
    else:
        print("OpenTofu is left out: there is no `tofu` on the PATH.")
    if "LAB_HOME" not in os.environ:
        print("Heat is left out: `./dev lab up heat` starts it.")
        return
    keystone = {"STOKER_AUTH": "keystone", "STOKER_KEYSTONE_CLOUD": "lab-admin"}
    with server(cluster=True, OS_CLIENT_CONFIG_FILE=os.environ["OS_CLIENT_CONFIG_FILE"], **keystone) as stoker:
        ours = partial(on_api, warmed(Api.from_keystone(os.environ, stoker.url)), given.scale)
        theirs = partial(on_heat, warmed(Api.from_keystone(os.environ)), given.scale)
        yield compare(("cluster", "Heat"), ours, theirs, WORKLOADS, given.heat_runs)


def peers(given: Namespace) -> None:
    """`stoker up` beside OpenTofu and, if the lab is up, a cluster beside Heat."""
    if comparisons := list(_comparisons(given)):
        given.chart.parent.mkdir(parents=True, exist_ok=True)
        given.chart.write_text(chart(comparisons))
        print(f"The chart is in {given.chart}")
