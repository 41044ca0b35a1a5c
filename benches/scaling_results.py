#!/usr/bin/env python3
"""Times the commands that read results, on inputs of several shapes and on ten times as much.

    cargo build --release && benches/scaling_results.py [SHAPE...]

It prints a Markdown table, and fails where time or memory grows much faster than the input.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import synthetic_records as made_up

from analysis import tunewright

# Ten times the input may take this many times as long, as caches and sorting have their say.
MOST_GROWTH = 20
# Shorter times are mostly the start of the process and the disk's mood.
SHORTEST_S = 0.2


@dataclass
class Shape:
    about: str
    write: Callable[[Path, int], object]
    commands: str


def experiments(folder: Path, scale: int) -> None:
    for number in range(1000 * scale):
        made_up.tiled(folder, f"program-{number}", [64, 512], 10)


def machines(folder: Path, scale: int) -> None:
    for number in range(100 * scale):
        made_up.tiled(folder, "k", [16, 64, 256, 1024], 100, cpu=f"Processor {number}")


def small_files(folder: Path, scale: int) -> None:
    made_up.kernel_search(folder, 5000 * scale)
    whole = folder / "kernel/records.jsonl"
    # A child's peak memory starts from this process's, which must so stay small.
    with whole.open() as lines:
        for number, line in enumerate(lines):
            whole.with_name(f"run-{number}.jsonl").write_text(line)
    whole.unlink()


def tiles_alone(folder: Path, scale: int) -> None:
    made_up.tiled(folder, "k", range(8, 8 + 200 * scale), 100, **{"param.UNROLL": None})


SHAPES = {
    "kernel": Shape(
        "50,000 configurations of one kernel",
        lambda folder, scale: made_up.kernel_search(folder, 50_000 * scale),
        "csv parquet arrow t4 kernel-tuner cltune clblast header",
    ),
    "flags": Shape(
        "50 programs, 10 datasets, 100 flag sets",
        lambda folder, scale: made_up.flag_study(folder, 50 * scale, 10, 100),
        "ml ck",
    ),
    "experiments": Shape("1,000 experiments of 20 records", experiments, "analyze merge header"),
    "datasets": Shape(
        "200 datasets of 200 configurations",
        lambda folder, scale: made_up.tiled(folder, "k", range(8, 8 + 200 * scale), 200),
        "analyze dispatch",
    ),
    "tiles": Shape("200 datasets of 100 records", tiles_alone, "ck-input-aware"),
    "parameters": Shape(
        "50 parameters, 10,000 records",
        lambda folder, scale: made_up.wide(folder, 10_000, 50 * scale),
        "analyze dispatch parquet t4",
    ),
    "machines": Shape("100 machines of 400 records", machines, "analyze dispatch merge"),
    "files": Shape("5,000 files of one record", small_files, "analyze merge"),
}


def measure(command: str, data: Path, out: Path) -> tuple[float, int]:
    """Seconds, and peak bytes. A command that is none of the three is a format to export."""
    arguments = {
        "analyze": ["analyze", data, "--out", out],
        "dispatch": ["dispatch", data, "--out", out],
        "merge": ["merge", data, "--data", out],
    }.get(command, ["export", data, "--format", command, "--out", f"{out}/"])
    start = time.perf_counter()
    peak = tunewright(*arguments)
    seconds = time.perf_counter() - start
    shutil.rmtree(out)
    return seconds, peak


def grows_in_step(shape: Shape, scratch: Path) -> bool:
    for scale in (1, 10):
        shape.write(scratch / str(scale), scale)
    met = True
    for command in shape.commands.split():
        small, large = (measure(command, scratch / size, scratch / "out") for size in ("1", "10"))
        cells = (f"{seconds:.2f} s, {peak / 1e6:.0f} MB" for seconds, peak in (small, large))
        print(f"| {shape.about} | `{command}` | {' | '.join(cells)} |", flush=True)
        met &= large[0] < MOST_GROWTH * max(small[0], SHORTEST_S) and large[1] < 11 * small[1]
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(SHAPES))
    missed = []
    for name in parser.parse_args().names or SHAPES:
        if name not in SHAPES:
            parser.error(f"there is no shape {name}")
        with tempfile.TemporaryDirectory() as scratch:
            if not grows_in_step(SHAPES[name], Path(scratch)):
                missed.append(name)
    if missed:
        sys.exit(f"grew faster than the input: {', '.join(missed)}")


if __name__ == "__main__":
    main()
