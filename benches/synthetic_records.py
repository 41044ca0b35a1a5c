"""Made-up records in any number, with every key that the collector writes."""

import itertools
import json
import math
import random
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

Record = dict[str, object]

FLAGS = [
    "-flto",
    "-funroll-loops",
    "-march=native",
    "-ffast-math",
    "-fno-tree-pre",
    "-ftracer",
    "-fipa-pta",
    "-fno-inline",
    "-fno-schedule-insns2",
    "-fprefetch-loop-arrays",
]
PARAMETERS = ["TBX", "TBY", "WPTX", "WPTY", "VECTOR", "UNROLL", "STRIDE", "PADDING"]


def flag_study(folder: Path, programs: int, datasets: int, solutions: int) -> None:
    """Every program on every dataset with every flag set, the first of which is -O3."""
    rng = random.Random(1)
    subsets = (itertools.combinations(FLAGS, size) for size in range(len(FLAGS) + 1))
    flag_sets = list(itertools.islice(itertools.chain.from_iterable(subsets), solutions))
    kinds = [{flag: rng.lognormvariate(0, 0.08) for flag in FLAGS} for _ in range(5)]

    def records(effect: dict[str, float]) -> Iterator[Record]:
        for chosen in flag_sets:
            flags, binary = " ".join(["-O3", *chosen]), f"{rng.getrandbits(128):032x}"
            size, seconds = rng.randrange(30_000, 50_000), rng.lognormvariate(0, 0.01)
            for flag in chosen:
                seconds *= effect[flag]
            for dataset in range(1, datasets + 1):
                yield outcome(rng, seconds * dataset, can_fail=bool(chosen)) | {
                    "dataset": f"N={dataset * 256}",
                    "input.N": dataset * 256,
                    "flags": flags,
                    "baseline": not chosen,
                    "binary_bytes": size,
                    "binary_hash": binary,
                    "replay": f"gcc {flags} {name}.c -o {name} && ./{name} {dataset * 256}",
                }

    for program in range(programs):
        name = f"program-{program}"
        write(folder, name, records(rng.choice(kinds)))


def kernel_search(folder: Path, count: int) -> None:
    """One workload, where each record is another configuration of eight parameters."""
    rng = random.Random(1)
    best = [rng.randrange(6) for _ in PARAMETERS]

    def record(number: int) -> Record:
        # A multiplier that shares no factor with the size of the space visits each point once.
        point = number * 1_000_003 % 6 ** len(PARAMETERS)
        levels = [point // 6**place % 6 for place in range(len(PARAMETERS))]
        misses = [(level - aim) ** 2 for level, aim in zip(levels, best, strict=True)]
        seconds = 1e-4 * (1 + sum(miss / rank**2 for rank, miss in enumerate(misses, 1)))
        values = {name: 2**level for name, level in zip(PARAMETERS, levels, strict=True)}
        return {
            **outcome(rng, seconds, can_fail=number > 0),
            **{f"param.{name}": value for name, value in values.items()},
            "dataset": "default",
            "device": "A GPU",
            "flags": "",
            "baseline": number == 0,
            "metric.gflops": 3 / seconds,
            "metric.gb_per_s": 0.25 / seconds,
            "metric.registers": 32.0 + 8 * levels[2],
            "metric.shared_bytes": 1024.0 * levels[3],
            "kernel.name": "convolution",
            "kernel.threads": values["TBX"] * values["TBY"],
            "kernel.precision": 32,
            "device.type": "GPU",
            "device.vendor": "A vendor",
            "device.driver": "OpenCL 3.0",
            "device.architecture": "SM9.0",
            "device.clock_mhz": 1980,
            "device.compute_units": 132,
            "replay": None,
        }

    write(folder, "kernel", map(record, range(count)))


def tiled(
    folder: Path, name: str, sizes: Iterable[int], configurations: int, **own: object
) -> None:
    """Tiles and unrolling on some sizes. The best tile grows with the size."""
    rng = random.Random(f"{name} {own}")
    shift = rng.random() * 4

    def record(size: int, number: int) -> Record:
        tile, unroll = divmod(number, 10)
        miss = abs(tile + shift - math.log2(size)) + abs(unroll - shift) / 4
        return outcome(rng, size * 1e-5 * (1 + miss / 4), can_fail=False) | {
            "dataset": f"N={size}",
            "input.N": size,
            "param.TILE": 2**tile,
            "param.UNROLL": 1 + unroll,
            "flags": "-O3",
            "baseline": number == 0,
            "replay": f"gcc -O3 -DTILE={2**tile} -DUNROLL={1 + unroll} k.c && ./a.out {size}",
            **own,
        }

    records = itertools.starmap(record, itertools.product(sizes, range(configurations)))
    write(folder, name, records, stem=str(own.get("cpu", "records")))


def wide(folder: Path, count: int, parameters: int) -> None:
    """Random configurations of many parameters, on four sizes."""
    rng = random.Random(1)

    def records(number: int) -> Iterator[Record]:
        values = [rng.randrange(4) for _ in range(parameters)]
        params = {f"param.P{at}": value for at, value in enumerate(values)}
        for size in range(1, 5):
            seconds = size * (1 + sum(abs(value - size) for value in values[:8]))
            own = {"dataset": f"N={size}", "input.N": size, "flags": "", "baseline": number == 0}
            yield outcome(rng, seconds, can_fail=number > 0) | params | own

    write(folder, "wide", itertools.chain.from_iterable(map(records, range(count // 4))))


def outcome(rng: random.Random, seconds: float, can_fail: bool) -> Record:
    if can_fail and rng.random() < 0.01:
        return {"status": "crashed", "message": "killed by SIGSEGV", "times_s": [], "time_s": None}
    times = [round(seconds * rng.lognormvariate(0, 0.02), 9) for _ in range(3)]
    return {"status": "ok", "message": None, "times_s": times, "time_s": min(times)}


def write(folder: Path, name: str, records: Iterable[Record], stem: str = "records") -> None:
    common: Record = {
        "format": 1,
        "run": "r5d1c0ffee0ddba11",
        "experiment": name,
        "program": name,
        "command": "default",
        "compiler": "GCC 12.2.0",
        "cpu": "A processor",
        "platform": "Linux x86_64",
        "device": None,
        "fingerprint": "f0123456789abcdef",
        "generation": 0,
        "phase": "search",
        "statistic": "minimum",
        "resolution_s": 1e-9,
        "check": "stdout",
        "build_s": 0.512345,
        "binary_bytes": None,
        "binary_hash": None,
        "same_as": None,
        "confirmation": None,
        "confirmation_size": None,
        "governor": "performance",
        "load": 0.42,
    }
    ids = random.Random(f"{name} {stem}")
    (folder / name).mkdir(parents=True, exist_ok=True)
    with (folder / name / f"{stem}.jsonl").open("w") as file:
        for number, record in enumerate(records):
            at = datetime.fromisoformat("2026-01-01") + timedelta(seconds=number)
            own = {"id": f"r{ids.getrandbits(64):016x}", "at": f"{at.isoformat()}.000000Z"}
            print(json.dumps(common | own | record, separators=(",", ":")), file=file)
