#!/usr/bin/env python3
"""Times the commands that measure programs, at two sizes that are ten times apart.

    cargo build --release && benches/scaling_programs.py [CASE...]

The programs do next to nothing, so what is timed is tunewright, `sh` and the compiler's start.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import synthetic_records

from analysis import tunewright

# A case sets up the current folder for a size, and yields each command to time, with its name.
Steps = Iterator[tuple[str, str]]

REPORTING = "[program]\nrun = 'echo took 1.{X}01 s'\ntime = 'took (\\S+) s'\n"
MAIN = '#include <stdio.h>\nint main(void) { puts("took 1.000 s"); }\n'


def write(name: str, text: str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def datasets(count: int) -> Steps:
    write("a.toml", f"{REPORTING}[params]\nX = [9, 1]\n[inputs]\nN = 'range({count})'\n")
    yield "`tune` with a time budget", "tune a.toml --budget 1h"
    yield "`tune` again, with nothing to do", "tune a.toml"
    yield "`prune`", "prune a.toml"
    yield "`replay`", "replay a.toml"


def configurations(count: int) -> Steps:
    write("a.toml", f"{REPORTING}[params]\nX = 'range({2 * count - 1}, {count - 1}, -1)'\n")
    yield "`tune` with a time budget", "tune a.toml --budget 1h --strategy full"


def flags(count: int) -> Steps:
    write("a.c", MAIN)
    program = "[program]\nbuild = '{cc} {flags} a.c -o {exe}'\nrun = '{exe}'\n"
    write("a.toml", f"{program}time = 'took (\\S+) s'\n[flags]\n[inputs]\nN = 'range({count})'\n")
    yield "`collect`, searching 30 sets of flags", "collect a.toml --budget 30"


def files(count: int) -> Steps:
    write("a.c", MAIN)
    write("Makefile", "a: a.c\n\t$(CC) a.c -o a\n")
    for number in range(count):
        write(f"include/{number % 50}/{number}.h", f"int f{number}(void);\n" * 50)
    program = "[program]\nbuild = 'make CC=\"{cc} {flags}\"'\nrun = './a'\n"
    rest = "[flags]\ncandidates = ['-O1', '-O2', '-Os']\n[inputs]\nN = 'range(20)'\n"
    write("a.toml", program + rest)
    yield "`collect` of 4 builds in private copies, on 20 datasets", "collect a.toml"


def programs(count: int) -> Steps:
    synthetic_records.flag_study(Path("data"), count, datasets=5, solutions=100)
    write("a.c", MAIN)
    yield "`predict`", "predict a.c --from data"
    yield "`predict evaluate`", "predict evaluate data"
    yield "`collect` that starts from their flags", "collect a.c --budget 2"


CASES: dict[str, tuple[Callable[[int], Steps], int, str]] = {
    "datasets": (datasets, 100, "datasets"),
    "configurations": (configurations, 1000, "configurations"),
    "flags": (flags, 20, "datasets"),
    "files": (files, 2000, "files"),
    "programs": (programs, 50, "known programs of 500 records"),
}


def measure(steps: Steps) -> dict[str, str]:
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["TUNEWRIGHT_LOCK_DIR"] = scratch
        for name, command in steps:
            start = time.perf_counter()
            peak = tunewright(*command.split())
            figures[name] = f"{time.perf_counter() - start:.2f} s, {peak / 1e6:.0f} MB"
    return figures


def main() -> None:
    for case, size, unit in (CASES[name] for name in sys.argv[1:] or CASES):
        small, large = measure(case(size)), measure(case(10 * size))
        for name in small:
            print(f"| {name} | {size:,} {unit} | {small[name]} | {large[name]} |", flush=True)


if __name__ == "__main__":
    main()
