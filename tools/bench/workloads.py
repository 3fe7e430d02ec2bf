"""What is timed on Stoker and on Heat. Each workload times its phases, and then checks what the server did.

Heat sleeps a second for each resource that has no dependency. A phase in which that sleep is most of its time is
starred: users do wait that long, but the ratio says little about either engine, so the mean leaves it out.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from stoker.sdk.testing import hot
from tools.bench import templates
from tools.bench.client import Api, expect


class Times(dict[str, float]):
    @contextmanager
    def of(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self[phase] = time.monotonic() - started


def single(api: Api, times: Times, scale: int) -> None:
    with times.of("one resource: create"):
        stack = api.create(templates.chain(1)).wait("CREATE")
    expect(stack.output("v"), "a")
    stack.delete().wait("DELETE")


def wide(api: Api, times: Times, scale: int) -> None:
    size = 30 * scale
    with times.of(f"{size} independent: create *"):
        stack = api.create(hot({f"r{n}": templates.thing("a") for n in range(size)})).wait("CREATE")
    expect(stack.statuses(), ["CREATE_COMPLETE"] * size)
    stack.delete().wait("DELETE")


def diamond(api: Api, times: Times, scale: int) -> None:
    size = 300 * scale
    template = templates.diamond(size)
    with times.of(f"diamond {size}: create"):
        stack = api.create(template).wait("CREATE")
    expect(stack.statuses(), ["CREATE_COMPLETE"] * (size + 2))
    template["resources"]["r0"] = templates.thing("b", ["first"])
    with times.of(f"diamond {size}: change one"):
        stack.update(template).wait("UPDATE")
    expect(stack.output("v"), ["b", "a"])
    with times.of(f"diamond {size}: delete"):
        stack.delete().wait("DELETE")


def chain(api: Api, times: Times, scale: int) -> None:
    template = templates.chain(length := 50 * scale)
    with times.of(f"chain {length}: create"):
        stack = api.create(template).wait("CREATE")
    expect(stack.output("v"), "a")
    stack.delete().wait("DELETE")


def deep(api: Api, times: Times, scale: int) -> None:
    with times.of("nested 5 deep: create"):
        stack = api.create(**templates.nested(5)).wait("CREATE")
    expect(stack.output("output"), "a")
    stack.delete().wait("DELETE")


def rollout(api: Api, times: Times, scale: int) -> None:
    size, batch = 20 * scale, 4 * scale
    with times.of(f"group {size}x3: create *"):
        stack = api.create(**templates.small_group(size, "v1", batch)).wait("CREATE")
    with times.of(f"group {size}x3: roll in 5 batches *"):
        stack.update(**templates.small_group(size, "v2", batch)).wait("UPDATE")
    expect(stack.output("releases"), ["v2"] * size)
    with times.of(f"group {size}x3: add one member *"):
        stack.update(**templates.small_group(size + 1, "v2", batch)).wait("UPDATE")
    expect(stack.output("releases"), ["v2"] * (size + 1))
    stack.delete().wait("DELETE")


def many(api: Api, times: Times, scale: int) -> None:
    count, template = 40 * scale, templates.chain(5)
    with times.of(f"{count} stacks of 5: create"), ThreadPoolExecutor(4) as pool:
        stacks = [stack.wait("CREATE") for stack in list(pool.map(api.create, [template] * count))]
    expect([stack.output("v") for stack in stacks], ["a"] * count)
    for stack in [stack.delete() for stack in stacks]:
        stack.wait("DELETE")


WORKLOADS: dict[str, Callable[[Api, Times, int], None]] = {
    workload.__name__: workload for workload in (single, wide, diamond, chain, deep, rollout, many)
}
