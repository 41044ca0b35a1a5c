#!/usr/bin/env python3
"""Times `plan` and `simulate` on made-up spaces of several shapes, each at two sizes ten times apart.

cargo build --release && benches/scale.py
"""

import itertools
import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from synthetic_spaces import Space

from analysis import tunewright

STRATEGIES = ["full", "random", "annealing", "pso", "genetic", "bayes", "model"]


def spec(params: Iterable[str], constraints: Iterable[str], rest: str = "") -> str:
    lines = ["[program]", 'run = "true"', "[params]"]
    lines += [f'P{at} = "{values}"' for at, values in enumerate(params)]
    lines += ["[constraints]"] + [f'c{at} = "{rule}"' for at, rule in enumerate(constraints)]
    return "\n".join([*lines, rest])


def many_parameters(count: int) -> str:
    """In pairs, each with a derived value and a constraint."""
    pairs = range(0, count, 2)
    derived = "\n".join(f'AREA{at} = "P{at} * P{at + 1}"' for at in pairs)
    rules = [f"AREA{at} <= 16" for at in pairs]
    return spec(["[1, 2, 4, 8]"] * count, rules, f"[derived]\n{derived}")


def long_lists(length: int) -> str:
    return spec([f"range({length})", f"range({length})", "[1, 2, 3]"], ["P0 % P2 == 0"])


def many_constraints(count: int) -> str:
    """On one group, of which they leave little."""
    rules = [f"(P{at % 6} * {at + 2} + P{(at + 1) % 6}) % 31 != {at % 29}" for at in range(count)]
    return spec(["range(1, 11)"] * 6, rules)


def shapes(count: int) -> str:
    """Tiles that must divide the sizes of each dataset."""
    rules = ["P0 * P1 * P2 <= 4096", "P3 * P4 <= P0 * P1", "P5 <= P3", "M % P0 == 0", "N % P1 == 0"]
    inputs = f'[inputs]\nM = "range(8, 88, 8)"\nN = "range(4, {4 + 4 * count // 10}, 4)"'
    return spec(["[2**i for i in range(8)]"] * 3 + ["range(1, 17)"] * 3, rules, inputs)


def sizes(count: int) -> str:
    """Each dataset has a space of its own."""
    inputs = f'[inputs]\nN = "range(10000, {10000 + count})"'
    return spec(["range(1, 41)"] * 3, ["P0 * P1 * P2 <= N"], inputs)


def divisors(count: int) -> str:
    """Nested tiles, each of which divides the one around it."""
    ranges = [f"[i for i in range(1, {of} + 1) if {of} % i == 0]" for of in ("N", "P0", "P1")]
    return spec(ranges, [], f'[inputs]\nN = "range(1000, {1000 + count})"')


PLANS: list[tuple[str, Callable[[int], str], int]] = [
    ("parameters", many_parameters, 100),
    ("values in a list", long_lists, 100_000),
    ("constraints", many_constraints, 20),
    ("shapes", shapes, 1_000),
    ("sizes", sizes, 100),
    ("sizes with dependent ranges", divisors, 200),
]


def record(size: int, cache: Path) -> None:
    lists = [list(range(1, size // 4_000 + 1))] + [list(range(1, 11))] * 3 + [[0, 1]] * 2
    times: dict[tuple[int, ...], float | None] = {
        config: 7 + sum(math.sin(at + value * config[at - 1]) for at, value in enumerate(config))
        for config in itertools.product(*lists)
    }
    Space({f"P{at}": values for at, values in enumerate(lists)}, times).write_cache(cache)


def measure(*arguments: str | Path) -> str:
    start = time.perf_counter()
    peak = tunewright(*arguments)
    return f"{time.perf_counter() - start:.2f} s, {peak / 1e6:.0f} MB"


def plan(scratch: Path) -> None:
    for name, write, small in PLANS:
        for size in (small, 10 * small):
            (scratch / "spec.toml").write_text(write(size))
            print(f"plan, {size:,} {name}: {measure('plan', scratch / 'spec.toml')}", flush=True)


def simulate(scratch: Path) -> None:
    for size in (20_000, 200_000):
        cache = scratch / f"{size}.json"
        # A child's peak memory starts at its parent's, so this process stays small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(record, size, cache).result()
        for strategy in STRATEGIES:
            options = ["--strategy", strategy, "--budget", "1/100", "--seeds", "10"]
            figure = measure("simulate", cache, *options, "--out", scratch)
            print(f"simulate, 1/100 of {size:,}, {strategy}: {figure}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in (plan, simulate):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(Path(scratch))


if __name__ == "__main__":
    main()
