"""The flat workloads on OpenTofu, which has neither nested stacks nor groups.

Its built-in `terraform_data` finishes at once and needs no provider. State is a local file, parallelism is the
default, and a time is one whole `tofu apply` or `tofu destroy`, without `tofu init`.
"""

import json
import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.bench.client import Json, expect
from tools.bench.workloads import Times


class Module:
    def __init__(self, program: str, folder: Path, resources: Json, output: object) -> None:
        self._program, self._folder, self._output = program, folder, output
        folder.mkdir(exist_ok=True)
        self.write(resources)
        self.run("init")

    def write(self, resources: Json) -> None:
        module = {"resource": {"terraform_data": resources}, "output": {"v": {"value": self._output}}}
        (self._folder / "main.tf.json").write_text(json.dumps(module))

    def run(self, *words: str) -> str:
        variables = {**os.environ, "CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": os.devnull}
        return subprocess.check_output([self._program, *words], cwd=self._folder, env=variables, text=True)

    def apply(self) -> None:
        self.run("apply", "-auto-approve")

    def output(self) -> object:
        return json.loads(self.run("output", "-json", "v"))


def _output_of(name: str) -> str:
    return f"${{terraform_data.{name}.output}}"


def _chain(program: str, folder: Path, length: int) -> Module:
    resources = {f"r{n}": {"input": _output_of(f"r{n - 1}") if n else "a"} for n in range(length)}
    return Module(program, folder, resources, _output_of(f"r{length - 1}"))


def single(program: str, folder: Path, times: Times, scale: int) -> None:
    module = _chain(program, folder, 1)
    with times.of("one resource: create"):
        module.apply()
    expect(module.output(), "a")


def diamond(program: str, folder: Path, times: Times, scale: int) -> None:
    size = 300 * scale
    middle = {f"r{n}": {"input": _output_of("first")} for n in range(size)}
    last = {"input": "z", "depends_on": [f"terraform_data.{name}" for name in middle]}
    resources = {"first": {"input": "a"}, **middle, "last": last}
    module = Module(program, folder, resources, [_output_of("r0"), _output_of("r1")])
    with times.of(f"diamond {size}: create"):
        module.apply()
    module.write({**resources, "r0": {"input": "b", "depends_on": ["terraform_data.first"]}})
    with times.of(f"diamond {size}: change one"):
        module.apply()
    expect(module.output(), ["b", "a"])
    with times.of(f"diamond {size}: delete"):
        module.run("destroy", "-auto-approve")


def chain(program: str, folder: Path, times: Times, scale: int) -> None:
    module = _chain(program, folder, length := 50 * scale)
    with times.of(f"chain {length}: create"):
        module.apply()
    expect(module.output(), "a")


def many(program: str, folder: Path, times: Times, scale: int) -> None:
    modules = [_chain(program, folder / str(n), 5) for n in range(40 * scale)]
    with times.of(f"{len(modules)} stacks of 5: create"), ThreadPoolExecutor(4) as pool:
        list(pool.map(Module.apply, modules))
    expect([module.output() for module in modules], ["a"] * len(modules))


WORKLOADS: dict[str, Callable[[str, Path, Times, int], None]] = {
    workload.__name__: workload for workload in (single, diamond, chain, many)
}
