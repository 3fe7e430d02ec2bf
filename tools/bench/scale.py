"""Stoker with very large stacks, with many that are idle, and with long listings."""

import statistics
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from app.store.queries import events, processes, stacks
from app.store.schema.rows import EventRow
from stoker.sdk.testing import hot, resource
from tests.support.prometheus import scripted_prometheus
from tests.support.servers import wait_until
from tests.support.stoker import Stoker
from tests.support.world import World
from tools.bench.client import Api, Json, expect
from tools.bench.counts import Counts, counting
from tools.bench.servers import api_of, cpu_seconds, database_of, peak_megabytes, server
from tools.bench.table import row
from tools.bench.templates import PER_MEMBER, chain, large_group
from tools.bench.workloads import Times


def _updates(members: int) -> dict[str, Json]:
    return {
        "update with no change": large_group(members),
        "grow by one": large_group(members + 1),
        "roll, 10% a batch": large_group(members + 1, "v2"),
    }


def _time_a_life(api: Api, members: int) -> Times:
    times = Times()
    with times.of("create"):
        stack = api.create(**large_group(members)).wait("CREATE")
    for phase, request in _updates(members).items():
        with times.of(phase):
            stack.update(**request).wait("UPDATE")
    with times.of("delete"):
        stack.delete().wait("DELETE")
    return times


def _count_a_life(members: int) -> dict[str, Counts]:
    found: dict[str, Counts] = {}
    with tempfile.TemporaryDirectory() as folder, World(folder) as world:
        with counting(world) as found["create"]:
            stack = world.start(**large_group(members))
        for phase, request in _updates(members).items():
            with counting(world) as found[phase]:
                stack.update(**request)
        with counting(world) as found["delete"]:
            stack.delete()
    return found


def _seconds(call: Callable[..., object], *arguments: Any) -> float:
    started = time.monotonic()
    call(*arguments)
    return time.monotonic() - started


def _latencies(api: Api, until: Callable[[int], bool]) -> dict[str, list[float]]:
    """What a user of another project sees: a one-resource stack, a listing and a stack's details."""
    found: dict[str, list[float]] = {"one-resource stack": [], "stack list": [], "stack show": []}
    while not until(len(found["stack list"])):
        started = time.monotonic()
        small = api.create(chain(1)).wait("CREATE")
        found["one-resource stack"].append(time.monotonic() - started)
        for name, path in [("stack list", "/stacks?limit=20"), ("stack show", small.path)] * 5:
            found[name].append(_seconds(api.call, "GET", path))
            time.sleep(0.05)
    return found


def large(given: Namespace) -> None:
    """A group of nested stacks with 22 resources each, and what other users see while it is made."""
    members, size = given.members, given.members * PER_MEMBER
    with server(given.cluster) as stoker, ThreadPoolExecutor(1) as pool:
        api, other = api_of(stoker), api_of(stoker, "other")
        tenth = _seconds(lambda: api.create(**large_group(members // 10)).wait("CREATE"))
        times, memory = _time_a_life(api, members), peak_megabytes(stoker)
        idle = _latencies(other, lambda count: count >= 300)
        making = pool.submit(lambda: api.create(**large_group(members)).wait("CREATE"))
        busy = _latencies(other, lambda _: making.done())
        making.result()
    row(f"{members} members, {size} resources", "seconds", "ms each")
    for name, seconds in times.items():
        row(name, f"{seconds:.2f}", f"{seconds * 1000 / size:.3f}")
    row(f"create, per resource, against {members // 10} members", f"{times['create'] / tenth / 10:.2f}x")
    row("peak memory of the largest process", f"{memory:.0f} MB")
    row("another project, during that create", "idle ms", "busy ms", "ratio")
    for name, percentile in (("one-resource stack", 50), *((name, 99) for name in idle)):
        before, during = (
            statistics.quantiles(runs[name], n=100, method="inclusive")[percentile - 1] * 1000 for runs in (idle, busy)
        )
        row(f"{name}, p{percentile}", f"{before:.1f}", f"{during:.1f}", f"{during / before:.1f}x")


def counts(given: Namespace) -> None:
    """The statements and tasks that such a group takes for each resource, which no machine changes."""
    members = given.members // 10
    row(f"{members} members", "statements", "tasks")
    for phase, found in _count_a_life(members).items():
        row(phase, *(f"{figure / members / PER_MEMBER:.3f}" for figure in (found.statements, found.tasks)))


def _watch(stoker: Stoker, what: str, seconds: float) -> None:
    before = cpu_seconds(stoker)
    time.sleep(seconds)
    row(f"{what}, over {seconds} s", f"{(cpu_seconds(stoker) - before) / seconds:.1%}", "of a core")


def waiting(given: Namespace) -> None:
    """10,000 wait conditions that get no signal, watched for long enough to take in their safety poll."""
    condition = resource("OS::Heat::WaitCondition", handle={"get_resource": "handle"}, timeout=7200)
    template = hot({"handle": resource("OS::Heat::WaitConditionHandle")} | {f"w{n}": condition for n in range(100)})
    with server(given.cluster) as stoker:
        api = api_of(stoker)
        made = [api.create(template) for _ in range(100)]
        with closing(database_of(stoker)) as database:
            wait_until(lambda: not any(processes.backlog(database.reader, time.time())), 300, 0.5)
        reasons = [one["waits_for"] for stack in made for one in api.call("GET", f"{stack.path}/why")["waiting"]]
        expect(reasons, ["signal"] * 10_000)
        _watch(stoker, "10,000 waiting resources", given.watch)


def tracking(given: Namespace) -> None:
    """1,000 groups, each in a stack of its own, that read a steady metric every 15 s."""
    member = {"type": "OS::Heat::None"}
    group = resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=10, desired_capacity=2, resource=member)
    with scripted_prometheus() as prometheus, server(given.cluster, STOKER_FETCH_ALLOW=prometheus.url) as stoker:
        prometheus.values["load"] = 20
        properties = {"group": {"get_resource": "group"}, "prometheus": prometheus.url, "query": "load", "target": 10}
        template, api = (
            hot({"group": group, "policy": resource("Stoker::TargetTracking", **properties)}),
            api_of(stoker),
        )
        for stack in [api.create(template) for _ in range(1000)]:
            stack.wait("CREATE")
        time.sleep(15)  # a first reading does more than the rest
        before = len(prometheus.asked)
        _watch(stoker, "1,000 tracking groups", given.watch)
        row("readings a second", f"{(len(prometheus.asked) - before) / given.watch:.1f}")


def listings(given: Namespace) -> None:
    """A page of 20 stacks or events; medians of 200 requests."""
    row("rows", "stacks ms", "events ms")
    with server(given.cluster) as stoker, closing(database_of(stoker)) as database:
        stack = (api := api_of(stoker)).create(chain(1)).wait("CREATE")
        model, made = stacks.get(database.reader, stack.id), 0
        for size in (1000, 100_000):
            with database.transaction() as session:
                for n in range(made, size):
                    copy = model._replace(id=f"id{n}", root_id=f"id{n}", name=f"s{n}", created_at=model.created_at - n)
                    stacks.add(session, copy)
                about = (model.id, 0, "r0", "T", None, "CREATE", "COMPLETE", "", None, model.created_at)
                events.add(session, [EventRow(model.id, (1 << 40) + n, *about) for n in range(made, size)])
            made, paths = size, ("/stacks?limit=20", f"{stack.path}/events?limit=20")
            medians = (statistics.median(_seconds(api.call, "GET", path) for _ in range(200)) for path in paths)
            row(f"{size:,}", *(f"{median * 1000:.2f}" for median in medians))


def workers(given: Namespace) -> None:
    """400 resources whose provider takes 200 ms, on PostgreSQL and Redis, with four threads a worker."""
    template, times = hot({f"r{n}": resource("Bench::Slow") for n in range(400)}), Times()
    variables = {"STOKER_PLUGIN_DIR": str(Path(__file__).with_name("plugin")), "STOKER_CONCURRENCY": "4"}
    for count in (1, 4):
        with server(cluster=True, workers=count, **variables) as cluster:
            api = api_of(cluster)
            with times.of(phase := f"workers: {count}"):
                api.create(template).wait("CREATE")
        row(phase, f"{times[phase]:.2f} s", f"{times['workers: 1'] / times[phase]:.2f}x")
