#!/usr/bin/env python3
"""Times `merge` on 1,000 shard files, and fails where it misses its target.

cargo build --release && benches/merge.py
"""

import itertools
import shutil
import sys
import tempfile
import time
from pathlib import Path

import synthetic_records
from timing import tunewright

SHARDS = 1000


def write_shards(folder: Path, count: int) -> None:
    """Deals one kernel's records out to data folders of one file each."""
    synthetic_records.kernel_search(folder / "whole", count)
    with (folder / "whole/kernel/records.jsonl").open() as lines:
        for shard in range(SHARDS):
            file = folder / f"shards/{shard}/kernel/run-{shard}.jsonl"
            file.parent.mkdir(parents=True)
            file.write_text("".join(itertools.islice(lines, count // SHARDS)))
    shutil.rmtree(folder / "whole")


def merge_twice(folder: Path, count: int) -> bool:
    met = True
    for which in ("into an empty folder", "again"):
        start = time.perf_counter()
        peak = tunewright("merge", folder / "shards", "--data", folder / "data")
        seconds = time.perf_counter() - start
        merged = sum(file.read_bytes().count(b"\n") for file in folder.glob("data/*/*.jsonl"))
        print(f"{merged:>9,} records, {which}: {seconds:.2f} s, {peak / 1e6:.0f} MB")
        met &= merged == count and seconds < 10 and peak < 1e9
    return met


def main() -> None:
    met = True
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            write_shards(Path(scratch), count)
            met &= merge_twice(Path(scratch), count)
    print("(target: under 10 s and 1,000 MB)")
    if not met:
        sys.exit("missed the target")


if __name__ == "__main__":
    main()
