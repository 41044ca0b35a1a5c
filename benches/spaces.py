"""What spaces and choices cost: building a constrained space beside Kernel Tuner, choosing a
configuration late in a search, and starting on a space that is too large to list.

    python benches/spaces.py FOLDER_OF_T1_FILES

Needs a release build, and `pip install kernel_tuner==1.5.*`.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from kernel_tuner.searchspace import Searchspace

from search import BINARY, tunewright


def building(t1: Path) -> None:
    """Our time is that of the whole `plan` command; theirs, of the constructor alone."""
    space = json.loads(t1.read_text())["ConfigurationSpace"]
    values = {p["Name"]: eval(p["Values"]) for p in space["TuningParameters"]}
    conditions = [condition["Expression"] for condition in space["Conditions"]]
    valid = json.loads(tunewright("plan", t1, "--json"))["valid"]
    assert valid == Searchspace(values, conditions, 1024).size
    ours = min(timeit.repeat(lambda: tunewright("plan", t1), number=1, repeat=5))
    theirs = min(timeit.repeat(lambda: Searchspace(values, conditions, 1024), number=1, repeat=5))
    print(
        f"{t1.name}: {valid} valid in {ours * 1e3:.1f} ms;"
        f" Kernel Tuner {theirs * 1e3:.0f} ms, {theirs / ours:.0f} times as long"
    )


def choosing(space: Path, budget: int, scratch: Path) -> None:
    options = ["--budget", str(budget), "--seeds", "1", "--out", str(scratch)]
    command = [str(BINARY), "simulate", str(space), *options]
    notes = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    print(f"a choice at {budget} evaluations: {re.findall('took (.* ms)', notes)[0]}")


def starting(name: str, count: int, values: list[int], limit: int, scratch: Path) -> None:
    names = [f"P{at}" for at in range(count)]
    lines = ["[program]", 'run = "true"', "[params]"]
    lines += [f"{parameter} = {values}" for parameter in names]
    lines += ["[constraints]", f'fits = "sum([{", ".join(names)}]) <= {limit}"']
    spec = scratch / f"{count}.toml"
    spec.write_text("\n".join(lines))
    records = scratch / spec.stem
    command = [str(BINARY), "collect", str(spec), "--data", str(scratch)]
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        for wanted in [2, 500]:
            while sum(f.read_bytes().count(b"\n") for f in records.glob("*.jsonl")) < wanted:
                assert run.poll() is None
                time.sleep(0.01)
            status = Path(f"/proc/{run.pid}/status").read_text()
            peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
            print(
                f"{name}: {wanted} records after {time.monotonic() - start:.2f} s, {peak:.0f} MiB"
            )
        run.terminate()


def main() -> None:
    spaces = Path(sys.argv[1])
    for name in ["gemm", "hotspot"]:
        building(spaces / f"{name}.t1.json")
    with tempfile.TemporaryDirectory() as folder:
        for budget in [200, 2_000, 10_000]:
            choosing(spaces / "dedispersion-A100.json.gz", budget, Path(folder))
        starting("30 parameters of 8 values", 30, list(range(1, 9)), 120, Path(folder))
        starting("300 flags", 300, [0, 1], 150, Path(folder))


if __name__ == "__main__":
    main()
