#!/usr/bin/env python3
"""Times the commands that read results, on inputs of several shapes and on ten times as much.

cargo build --release && benches/scaling_results.py [CASE...]
"""

import shutil
from pathlib import Path

import synthetic_records as made_up
from timing import Case, Steps, compare_sizes

DATA = Path("data")
COMMANDS = {"analyze": "--out", "dispatch": "--out", "merge": "--data"}


def each(names: str) -> Steps:
    """A name that is no command is a format to export."""
    for name in names.split():
        if name in COMMANDS:
            yield f"`{name}`", f"{name} {DATA} {COMMANDS[name]} out"
        else:
            yield f"`{name}`", f"export {DATA} --format {name} --out out/"
        shutil.rmtree("out")


def kernel(count: int) -> Steps:
    made_up.kernel_search(DATA, count)
    yield from each("csv parquet arrow t4 kernel-tuner cltune clblast header")


def flags(count: int) -> Steps:
    made_up.flag_study(DATA, count, 10, 100)
    yield from each("ml ck")


def experiments(count: int) -> Steps:
    for number in range(count):
        made_up.tiled(DATA, f"program-{number}", [64, 512], 10)
    yield from each("analyze merge header")


def datasets(count: int) -> Steps:
    made_up.tiled(DATA, "k", range(8, 8 + count), 200)
    yield from each("analyze dispatch")


def tiles(count: int) -> Steps:
    made_up.tiled(DATA, "k", range(8, 8 + count), 100, **{"param.UNROLL": None})
    yield from each("ck-input-aware")


def parameters(count: int) -> Steps:
    made_up.wide(DATA, 10_000, count)
    yield from each("analyze dispatch parquet t4")


def machines(count: int) -> Steps:
    for number in range(count):
        made_up.tiled(DATA, "k", [16, 64, 256, 1024], 100, cpu=f"Processor {number}")
    yield from each("analyze dispatch merge")


def files(count: int) -> Steps:
    made_up.kernel_search(DATA, count)
    whole = DATA / "kernel/records.jsonl"
    with whole.open() as lines:
        for number, line in enumerate(lines):
            whole.with_name(f"run-{number}.jsonl").write_text(line)
    whole.unlink()
    yield from each("analyze merge")


CASES: dict[str, Case] = {
    "kernel": (kernel, 50_000, "configurations of one kernel"),
    "flags": (flags, 50, "programs, 10 datasets, 100 flag sets"),
    "experiments": (experiments, 1000, "experiments of 20 records"),
    "datasets": (datasets, 200, "datasets of 200 configurations"),
    "tiles": (tiles, 200, "datasets of 100 records"),
    "parameters": (parameters, 50, "parameters, 10,000 records"),
    "machines": (machines, 100, "machines of 400 records"),
    "files": (files, 5000, "files of one record"),
}


if __name__ == "__main__":
    compare_sizes(CASES)
