"""Tunes bzip2, zlib and Lua with one `collect`, and measures each winner again with hyperfine.

    benches/real-programs/prepare.sh && python benches/real_programs.py OUT

OUT gets the records and the report.
"""

import csv
import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SPECS = ROOT / "benches/real-programs"
BINARY = str(ROOT / "target/release/tunewright")
ROUNDS = 10


def built(replay: str, out: Path, builds: dict[str, str]) -> str:
    """Runs a replay line's build in a folder of its own, once, and gives its run command."""
    build, _, run = replay.rpartition(" && ")
    if build not in builds:
        subprocess.run(build, shell=True, cwd=SPECS, check=True)
        builds[build] = shutil.move(SPECS / "tuned", str(out / f"build-{len(builds)}"))
    return run.replace("./tuned", builds[build])


def speedup(commands: list[str], out: Path) -> float:
    """The median ratio of the two commands' times, over rounds that take them in turn."""
    ratios = []
    for _ in range(ROUNDS):
        options = ["--runs", "2", "--shell", "none", "--export-json", str(out / "round.json")]
        runs = [f"env {command}" for command in commands]
        subprocess.run(["hyperfine", *options, *runs], cwd=SPECS, check=True, capture_output=True)
        first, second = json.loads((out / "round.json").read_text())["results"]
        ratios.append(first["min"] / second["min"])
    return float(statistics.median(ratios))


def main() -> None:
    out = Path(sys.argv[1]).resolve()
    start = time.perf_counter()
    subprocess.run([BINARY, "collect", SPECS, "--data", out / "data"], check=True)
    print(f"collected in {time.perf_counter() - start:.0f} s")
    subprocess.run([BINARY, "analyze", out / "data", "--out", out / "report"], check=True)

    lines = [line for path in out.glob("data/*/*.jsonl") for line in path.read_text().splitlines()]
    replays = {
        (r["program"], r["dataset"], r["flags"]): r["replay"] for r in map(json.loads, lines)
    }
    builds: dict[str, str] = {}
    for row in csv.DictReader((out / "report/best.csv").read_text().splitlines()):
        line = f"{row['program']} {row['dataset']}: {row['verdict']}"
        if row["verdict"] == "confirmed":
            pair = [replays[row["program"], row["dataset"], f] for f in ("-O3", row["best_flags"])]
            again = speedup([built(replay, out, builds) for replay in pair], out)
            ours, low, high = (float(row[f"speedup{end}"]) for end in ("", "_low", "_high"))
            line += f" {ours:.3f} ({low:.3f} to {high:.3f}), again {again:.3f}: {row['best_flags']}"
        print(line)


if __name__ == "__main__":
    main()
