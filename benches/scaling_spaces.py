#!/usr/bin/env python3
"""Times `plan` and `simulate` on made-up spaces of several shapes, each at two sizes ten times apart.

cargo build --release && benches/scaling_spaces.py [CASE...]
"""

import itertools
import math
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from synthetic_spaces import Space
from timing import Case, Steps, compare_sizes, write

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


def plan(text: Callable[[int], str]) -> Callable[[int], Steps]:
    def steps(size: int) -> Steps:
        write("spec.toml", text(size))
        yield "`plan`", "plan spec.toml"

    return steps


def record(size: int, cache: Path) -> None:
    lists = [list(range(1, size // 4_000 + 1))] + [list(range(1, 11))] * 3 + [[0, 1]] * 2
    times: dict[tuple[int, ...], float | None] = {
        config: 7 + sum(math.sin(at + value * config[at - 1]) for at, value in enumerate(config))
        for config in itertools.product(*lists)
    }
    Space({f"P{at}": values for at, values in enumerate(lists)}, times).write_cache(cache)


def simulate(size: int) -> Steps:
    # In another process, so that this one stays small.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(record, size, Path("cache.json")).result()
    for strategy in STRATEGIES:
        options = f"--strategy {strategy} --budget 1/100 --seeds 10"
        yield f"`simulate`, `{strategy}`", f"simulate cache.json {options}"


CASES: dict[str, Case] = {
    "parameters": (plan(many_parameters), 100, "parameters"),
    "lists": (plan(long_lists), 100_000, "values in a list"),
    "constraints": (plan(many_constraints), 20, "constraints"),
    "shapes": (plan(shapes), 1_000, "shapes"),
    "sizes": (plan(sizes), 100, "sizes"),
    "divisors": (plan(divisors), 200, "sizes with dependent ranges"),
    "simulate": (simulate, 20_000, "recorded configurations"),
}


if __name__ == "__main__":
    compare_sizes(CASES)
