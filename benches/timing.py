"""Runs the release binary, and compares its time and memory at two sizes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = ROOT / "target/release/tunewright"

# Ten times the input may take this many times as long, as caches and sorting have their say.
MOST_GROWTH = 20
# Shorter times are mostly the start of the process and the disk's mood.
SHORTEST_S = 0.2

# A case sets up the current folder for a size, and yields each command to time, with its name.
Steps = Iterator[tuple[str, str]]
# With its size, and what that counts.
Case = tuple[Callable[[int], Steps], int, str]


def tunewright(*arguments: object, threads: int = 0) -> int:
    """Runs the binary, on all cores unless told, and returns its peak memory in bytes.

    A child's peak starts at its parent's, so a benchmark must stay small itself.
    """
    with subprocess.Popen(
        [BINARY, *map(str, arguments)],
        env={**os.environ, "RAYON_NUM_THREADS": str(threads)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"tunewright {arguments} failed")
    return usage.ru_maxrss * 1024


def write(name: str, text: str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def measure(steps: Steps) -> dict[str, tuple[float, int]]:
    """Each step's seconds and peak bytes."""
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["TUNEWRIGHT_LOCK_DIR"] = scratch
        for name, command in steps:
            start = time.perf_counter()
            peak = tunewright(*command.split())
            figures[name] = time.perf_counter() - start, peak
        os.chdir(ROOT)
    return figures


def compare_sizes(cases: dict[str, Case]) -> None:
    """Prints a table of the cases that the command line names, and fails where one grows too fast."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(cases))
    names, missed = parser.parse_args().names or list(cases), []
    if unknown := set(names) - set(cases):
        parser.error(f"there is no case {unknown.pop()}")
    for case, size, unit in map(cases.__getitem__, names):
        smalls, larges = measure(case(size)), measure(case(10 * size))
        for name, small in smalls.items():
            large = larges[name]
            cells = (f"{seconds:.2f} s, {peak / 1e6:.0f} MB" for seconds, peak in (small, large))
            print(f"| {size:,} {unit} | {name} | {' | '.join(cells)} |", flush=True)
            if large[0] > MOST_GROWTH * max(small[0], SHORTEST_S) or large[1] > 11 * small[1]:
                missed.append(f"{name} on {unit}")
    if missed:
        sys.exit(f"grew faster than the input: {', '.join(missed)}")
