"""Configurations per second beside Kernel Tuner, on the bundled convolution at full size.

Both tuners get the same kernel and the same configurations, with every build cache off.
tunewright's time is that of its whole command: starting, checking every run and confirming.
Kernel Tuner's is that of `tune_kernel` at its defaults, with no answer to check.

    python benches/kernel_throughput.py --api opencl --configurations 400

Needs kernel_tuner, and pyopencl or cupy.
"""

import argparse
import itertools
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WIDTH, HEIGHT = 8192, 4096
PITCH = 32 * math.ceil((WIDTH + 8) / 32)

Record = dict[str, Any]


def run_tunewright(binary: str, api: str, count: int, data: Path) -> tuple[float, list[Record]]:
    """Gives the seconds, and each configuration's first record."""
    spec = ROOT / "kernels/conv2d/conv2d.toml"
    command = [binary, "collect", str(spec), "--api", api, "--data", str(data)]
    start = time.perf_counter()
    subprocess.run(
        [*command, "--strategy", "random", "--budget", str(count)],
        check=True,
        stderr=subprocess.DEVNULL,
    )
    seconds = time.perf_counter() - start
    lines = [line for path in data.glob("*/*.jsonl") for line in path.read_text().splitlines()]
    records = [json.loads(line) for line in lines]
    others = [r for r in records if r["phase"] == "search" and not r["baseline"]]
    return seconds, [records[0], *others]


def group_size(record: Record, axis: str) -> int:
    halo = math.ceil(6 / record[f"param.WPT{axis}"]) if record["param.LOCAL"] == 2 else 0
    return int(record[f"param.TB{axis}"] + halo)


def run_kernel_tuner(api: str, records: list[Record]) -> tuple[float, list[Record]]:
    import kernel_tuner
    import numpy as np

    source = (ROOT / "kernels/conv2d/conv2d.cl").read_text()
    if api == "cuda":
        source = (ROOT / "src/target/kernel/tunewright.h").read_text() + source

    def defined(params: Record) -> str:
        items = records[params["INDEX"]].items()
        defines = [f"#define {key[6:]} {value}\n" for key, value in items if key[:6] == "param."]
        return "".join(defines) + source

    def groups(params: Record) -> tuple[int, int]:
        record = records[params["INDEX"]]
        tile_x, tile_y = (record[f"param.TB{a}"] * record[f"param.WPT{a}"] for a in "XY")
        return math.ceil(WIDTH / tile_x), math.ceil(HEIGHT / tile_y)

    sizes = [(group_size(record, "X"), group_size(record, "Y")) for record in records]
    rng = np.random.default_rng(0)
    arguments: list[Any] = [
        *map(np.int32, (WIDTH, HEIGHT, PITCH)),
        rng.random(PITCH * (HEIGHT + 6), dtype=np.float32),
        rng.random(49, dtype=np.float32) / 24,
        np.zeros(WIDTH * HEIGHT, dtype=np.float32),
    ]
    parameters = {
        "INDEX": list(range(len(records))),
        "block_size_x": sorted({x for x, _ in sizes}),
        "block_size_y": sorted({y for _, y in sizes}),
    }

    def is_listed(index: int, x: int, y: int) -> bool:
        return sizes[index] == (x, y)

    start = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        "conv2d",
        defined,
        groups,
        arguments,
        parameters,
        grid_div_x=["1"],
        grid_div_y=["1"],
        restrictions=is_listed,
        lang="cupy" if api == "cuda" else "OpenCL",
        quiet=True,
    )
    return time.perf_counter() - start, results


def compare_times(records: list[Record], results: list[Record]) -> None:
    """Holds our times against their minimum, and their mean, which is the time they report."""
    timed = [(records[result["INDEX"]]["time_s"], result.get("times")) for result in results]
    summaries: list[tuple[str, Any]] = [("minimum", min), ("mean", statistics.mean)]
    for (name, statistic), least_ms in itertools.product(summaries, [0.0, 0.5]):
        pairs = [(1e3 * ours, statistic(theirs)) for ours, theirs in timed if ours and theirs]
        pairs = [(ours, theirs) for ours, theirs in pairs if ours >= least_ms]
        ratios = [ours / theirs for ours, theirs in pairs]
        print(
            f"from {least_ms} ms, against their {name}: median ratio {statistics.median(ratios):.4f},"
            f" difference {1e3 * statistics.median(a - b for a, b in pairs):+.1f} µs,"
            f" {sum(abs(ratio - 1) <= 0.03 for ratio in ratios)} of {len(ratios)} within 3%"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--api", choices=["opencl", "cuda"], default="opencl")
    parser.add_argument("--configurations", type=int, default=400)
    parser.add_argument("--binary", default=str(ROOT / "target/release/tunewright"))
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CUDA_CACHE_DISABLE="1", PYOPENCL_NO_CACHE="1", POCL_KERNEL_CACHE="0")
        os.environ["CUPY_CACHE_DIR"] = f"{folder}/cupy"
        count = options.configurations
        ours, records = run_tunewright(options.binary, options.api, count, Path(folder))
        print(f"tunewright: {len(records)} in {ours:.1f} s, {len(records) / ours:.2f} a second")
        theirs, results = run_kernel_tuner(options.api, records)
    print(f"Kernel Tuner: {len(results)} in {theirs:.1f} s, {len(results) / theirs:.2f} a second")
    print(f"ratio: {len(records) / ours / (len(results) / theirs):.2f}")
    compare_times(records, results)


if __name__ == "__main__":
    main()
