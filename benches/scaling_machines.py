#!/usr/bin/env python3
"""Times kernels, campaigns, shards and the small commands, at two sizes that are ten times apart.

    cargo build --release && benches/scaling_machines.py [CASE...]

The programs and kernels do next to nothing. Kernels run on OpenCL's first device.
"""

import subprocess

from scaling_programs import REPORTING
from timing import BINARY, Case, Steps, compare_sizes, write

KERNEL = """[kernel]
source = "k.cl"
name = "k"
global = ["N"]
local = ["BLOCK"]
arguments = [
  { name = "n", type = "i32", value = "N" },
  { name = "x", type = "f32", length = "N", fill = "i % 7", access = "read" },
  { name = "y", type = "f32", length = "N", access = "write" },
]
[params]
BLOCK = [64, 128]
[inputs]
"""


def unmeasured(command: str) -> None:
    subprocess.run([BINARY, *command.split()], check=True, capture_output=True)


def kernel(sizes: str) -> None:
    """Also fills the driver's build cache."""
    body = "if (get_global_id(0) < n) y[get_global_id(0)] = 2 * x[get_global_id(0)];"
    write("k.cl", f"__kernel void k(int n, __global float *x, __global float *y) {{ {body} }}")
    write("k.toml", f"{KERNEL}N = '{sizes}'")
    unmeasured("collect k.toml --data warm --sample 1")


def inputs(count: int) -> Steps:
    kernel(f"range(1000, {1000 + count})")
    yield "`collect` of a kernel", "collect k.toml"


def elements(count: int) -> Steps:
    kernel(f"[{count}]")
    yield "`collect` of a kernel", "collect k.toml"


def specs(count: int) -> Steps:
    for number in range(count):
        write(f"specs/{number}.toml", f"tags = ['a']\n{REPORTING}[params]\nX = [9, 1]\n")
    yield "A campaign", "collect specs"
    yield "The same again, with its report", "collect specs --out reports"
    yield "`--tag` and `--sample 1`", "collect specs --tag a --sample 1"


def configurations(count: int) -> Steps:
    write("a.toml", f"{REPORTING}[params]\nX = 'range({count})'\n")
    shard = f"--budget {count} --shard 2/{count // 20}"
    yield "A shard's 20 of a full search", f"collect a.toml {shard}"


def shards(count: int) -> Steps:
    write("a.toml", f"{REPORTING}[params]\nX = 'range(100000)'\n")
    search = f"collect a.toml --budget {5 * count} --repeats 1"
    for number in range(1, count):
        unmeasured(f"{search} --shard {number}/{count}")
    yield "The last shard of one adaptive search", f"{search} --shard {count}/{count}"
    yield "`--confirm-only`", f"{search} --confirm-only"


def commands(_: int) -> Steps:
    yield "`doctor`", "doctor"
    yield "`init --example`", "init --example sgemm"
    yield "`man`", "man"


CASES: dict[str, Case] = {
    "inputs": (inputs, 20, "inputs"),
    "elements": (elements, 2_000_000, "elements"),
    "specs": (specs, 30, "specs"),
    "configurations": (configurations, 100_000, "configurations"),
    "shards": (shards, 20, "shards"),
    "commands": (commands, 1, "run, at any size"),
}


if __name__ == "__main__":
    compare_sizes(CASES)
