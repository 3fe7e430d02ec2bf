"""The benchmarks' templates. Their resources finish at once, so a time is the orchestrator's own."""

from collections.abc import Iterable

from stoker.sdk.testing import as_files, hot, resource
from tools.bench.client import Json

PER_MEMBER = 22  # resources in a member of `large_group`
_RELEASE = {"release": {"type": "string"}}


def thing(value: object, depends_on: Iterable[str] = ()) -> Json:
    return resource("OS::Heat::TestResource", depends_on, value=value)


def output_of(name: str) -> Json:
    return {"get_attr": [name, "output"]}


def chain(length: int, first: object = "a") -> Json:
    resources = {f"r{n}": thing(output_of(f"r{n - 1}") if n else first) for n in range(length)}
    return hot(resources, {"v": output_of(f"r{length - 1}")})


def diamond(width: int, first: object = "a") -> Json:
    """One resource feeds many, and one waits for them all."""
    middle = {f"r{n}": thing(output_of("first")) for n in range(width)}
    return hot({"first": thing(first), **middle, "last": thing("z", middle)}, {"v": [output_of("r0"), output_of("r1")]})


def group(member: Json, size: int, release: str, **rolling_updates: object) -> Json:
    """A request's template and files. The member takes the parameter `release`."""
    members = resource(
        "OS::Heat::AutoScalingGroup",
        min_size=1,
        max_size=10_000,
        desired_capacity=size,
        rolling_updates=rolling_updates,
        resource={"type": "member.yaml", "properties": {"release": release}},
    )
    return {"template": hot({"group": members}), "files": as_files(member=member | {"parameters": _RELEASE})}


def small_group(size: int, release: str, batch: int) -> Json:
    request = group(
        chain(3, {"get_param": "release"}), size, release, max_batch_size=batch, min_in_service=size - batch
    )
    request["template"]["outputs"] = {"releases": {"value": {"get_attr": ["group", "outputs_list", "v"]}}}
    return request


def large_group(size: int, release: str = "v1") -> Json:
    member = diamond(PER_MEMBER - 2, {"get_param": "release"})
    return group(member, size, release, max_batch_size="10%") | {"timeout_mins": 600}


def nested(depth: int) -> Json:
    """A request's template and files."""

    def level(n: int) -> Json:
        child = resource(f"level{n + 1}.yaml") if n < depth else thing("a")
        return hot({"child": child}, {"output": output_of("child")})

    return {"template": level(0), "files": as_files(**{f"level{n}": level(n) for n in range(1, depth + 1)})}
