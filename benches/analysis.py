#!/usr/bin/env python3
"""Times the analysis stage beside its peers, and fails where it misses a target.

    cargo build --release && benches/analysis.py [ck] [heatmap] [million]

`ck` needs ../shared/data, and `heatmap` needs matplotlib.
"""

import argparse
import json
import shutil
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import synthetic_records
from timing import ROOT, tunewright

CK_SAMPLE = ROOT.parent / "shared/data/ck/ck-rpi3.tar.xz"
ROUNDS = 5


def race(*jobs: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """The least time of each job. They take turns, so that all meet the same machine."""
    least = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for position, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            least[position] = min(least[position], time.perf_counter() - start)
    return least


def ck(scratch: Path) -> bool:
    with tarfile.open(CK_SAMPLE) as archive:
        archive.extractall(scratch, filter="data")
    entries = sorted(scratch.glob("*/experiment/*"))
    repository = scratch / "copies"
    files: list[Path] = []
    while (size := sum(file.stat().st_size for file in files)) < 300e6:
        for entry in entries:
            shutil.copytree(entry, repository / "experiment" / f"{entry.name}-{len(files)}")
        files = sorted(repository.glob("experiment/*/ckp-*.flat.json"))
    table = scratch / "records.csv"

    def parse() -> None:
        for file in files:
            json.loads(file.read_bytes())

    export = ["export", repository, "--format", "csv", "--out", table]
    python, ours, alone = race(
        parse, lambda: tunewright(*export), lambda: tunewright(*export, threads=1)
    )
    assert len(table.read_text().splitlines()) == len(files) + 1
    print(
        f"{size / 1e6:.0f} MB of CK files to CSV: {ours:.3f} s ({alone:.3f} s on one thread). "
        f"Python's json parses them in {python:.3f} s: {python / ours:.1f} times as long (target 6)"
    )
    return python / ours >= 6


def heatmap(scratch: Path) -> bool:
    """Our time is the whole command's on one thread, tables and other plots included."""
    import matplotlib  # type: ignore[import-not-found, unused-ignore]

    matplotlib.use("pdf")
    from matplotlib import pyplot  # type: ignore[import-not-found, unused-ignore]

    programs, datasets, solutions, drawn = 100, 20, 14, 5
    data, out = scratch / "data", scratch / "out"
    synthetic_records.flag_study(data, programs, datasets, solutions)
    cells = [
        [1 + (row * column) % 7 / 20 for column in range(solutions)] for row in range(datasets)
    ]

    def peer(values: bool) -> None:
        for _ in range(drawn):
            figure, axes = pyplot.subplots()
            figure.colorbar(axes.imshow(cells, cmap="RdBu", aspect="auto"))
            axes.set_xticks(range(solutions))
            axes.set_yticks(range(datasets), [f"dataset-{row}" for row in range(datasets)])
            axes.set_title("program with GCC")
            for y, row in enumerate(cells if values else []):
                for x, cell in enumerate(row):
                    axes.text(x, y, f"{cell:.2f}", ha="center", va="center", size=6)
            figure.savefig(scratch / "peer.pdf")
            pyplot.close(figure)

    bare, labelled, ours = race(
        lambda: peer(values=False),
        lambda: peer(values=True),
        lambda: tunewright("analyze", data, "--out", out, "--plot-formats", "pdf", threads=1),
    )
    bare, labelled = bare / drawn, labelled / drawn
    ours /= len(list(out.glob("plots/heatmap*.pdf")))
    print(
        f"A {datasets} by {solutions} heatmap as PDF: {ours * 1e3:.1f} ms. matplotlib takes "
        f"{labelled * 1e3:.0f} ms, {labelled / ours:.0f} times as long, and without values in the "
        f"cells {bare * 1e3:.0f} ms, {bare / ours:.0f} times (target 5)"
    )
    return bare / ours >= 5


def million(scratch: Path) -> bool:
    shapes: dict[str, Callable[[Path, int], None]] = {
        "1,000 flag sets on each workload": lambda folder, count: synthetic_records.flag_study(
            folder, count // 10_000, 10, 1000
        ),
        "50 flag sets on each workload": lambda folder, count: synthetic_records.flag_study(
            folder, count // 1000, 20, 50
        ),
        "one kernel, all configurations distinct": synthetic_records.kernel_search,
    }
    met = True
    for shape, write in shapes.items():
        for count in (100_000, 1_000_000):
            write(scratch / "data", count)
            seconds, peak = analyze(scratch / "data", scratch / "out")
            print(f"{count:>9,} records, {shape}: {seconds:.2f} s, {peak / 1e6:.0f} MB")
            met &= seconds < 10 and peak < 1e9
            shutil.rmtree(scratch / "data")
            shutil.rmtree(scratch / "out")
    print("(target: under 10 s and 1,000 MB)")
    return met


def analyze(data: Path, out: Path) -> tuple[float, int]:
    peaks: list[int] = []
    [seconds] = race(lambda: peaks.append(tunewright("analyze", data, "--out", out)), rounds=2)
    return seconds, max(peaks)


def main() -> None:
    benchmarks = {"ck": ck, "heatmap": heatmap, "million": million}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(benchmarks))
    missed = []
    for name in parser.parse_args().names or benchmarks:
        if name not in benchmarks:
            parser.error(f"there is no benchmark {name}")
        with tempfile.TemporaryDirectory() as scratch:
            if not benchmarks[name](Path(scratch)):
                missed.append(name)
    if missed:
        sys.exit(f"missed the target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
