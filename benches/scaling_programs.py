#!/usr/bin/env python3
"""Times the commands that measure programs, at two sizes that are ten times apart.

    cargo build --release && benches/scaling_programs.py [CASE...]

The programs do next to nothing, so what is timed is tunewright, `sh` and the compiler's start.
"""

from pathlib import Path

import synthetic_records
from timing import Case, Steps, compare_sizes, write

REPORTING = "[program]\nrun = 'echo took 1.{X}01 s'\ntime = 'took (\\S+) s'\n"
MAIN = '#include <stdio.h>\nint main(void) { puts("took 1.000 s"); }\n'


def datasets(count: int) -> Steps:
    write("a.toml", f"{REPORTING}[params]\nX = [9, 1]\n[inputs]\nN = 'range({count})'\n")
    yield "`tune` with a time budget", "tune a.toml --budget 1h"
    yield "`tune` again, with nothing to do", "tune a.toml"
    yield "`prune`", "prune a.toml"
    yield "`replay`", "replay a.toml"


def neighbours(count: int) -> Steps:
    write("a.toml", f"{REPORTING}[params]\nX = 'range(9, 0, -1)'\n[inputs]\nN = 'range({count})'\n")
    yield "A shard that searches each from its neighbours", "collect a.toml --budget 4 --shard 1/1"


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


CASES: dict[str, Case] = {
    "datasets": (datasets, 100, "datasets"),
    "neighbours": (neighbours, 300, "datasets"),
    "configurations": (configurations, 1000, "configurations"),
    "flags": (flags, 20, "datasets"),
    "files": (files, 2000, "files"),
    "programs": (programs, 50, "known programs of 500 records"),
}


if __name__ == "__main__":
    compare_sizes(CASES)
