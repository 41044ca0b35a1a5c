"""The collector's cost, honesty and survival, with real processes.

    python benches/collector.py [overhead accuracy noise gain repeats kills interrupt resume]

Needs a release build, a C compiler and hyperfine.
"""

import argparse
import json
import random
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RUNS = 200

Record = dict[str, Any]


class Project:
    """A scratch folder with `spin` built in it."""

    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        source = str(ROOT / "benches/spin.c")
        subprocess.run(["cc", "-O2", source, "-o", "spin", "-lm"], cwd=folder, check=True)

    def reset(self, run: str, values: str) -> None:
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        spec = f"[program]\nrun = '{run}'\n[params]\nX = '{values}'\n"
        (self.folder / "spec.toml").write_text(spec)

    def start(self, options: str) -> subprocess.Popen[bytes]:
        command = [self.binary, "collect", "spec.toml", "--json", *options.split()]
        return subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def collect(self, options: str = "") -> tuple[float, Record]:
        """Gives the seconds, and the answer."""
        start = time.perf_counter()
        output, _ = self.start(options).communicate()
        return time.perf_counter() - start, json.loads(output)["experiments"][0]["workloads"][0]

    def lines(self) -> list[str]:
        paths = sorted(self.folder.glob("data/*/*.jsonl"))
        return [line for path in paths for line in path.read_text().splitlines()]

    def records(self) -> list[Record]:
        return [json.loads(line) for line in self.lines()]

    def runs(self) -> int:
        return sum(len(record["times_s"]) for record in self.records())

    def hyperfine(self, command: str, options: str) -> list[float]:
        arguments = ["hyperfine", *options.split(), "--export-json", "out.json", command]
        subprocess.run(arguments, cwd=self.folder, check=True, capture_output=True)
        times: list[float] = json.loads((self.folder / "out.json").read_text())["results"][0][
            "times"
        ]
        return times


def overhead(project: Project) -> str:
    """The worst case: a record is written for every single run."""
    project.reset("/bin/true", "range(3000)")
    seconds, _ = project.collect("--repeats 1 --budget 3000")
    ours = 1e3 * seconds / project.runs()
    bare = 1e3 * statistics.mean(project.hyperfine("sh -c /bin/true", "-N --runs 3000"))
    return f"{ours:.3f} ms a run, of which {bare:.3f} starts the process: {ours - bare:.3f} ms"


def accuracy(project: Project) -> str:
    project.reset("./spin 100 0", "[0]")
    project.collect("--repeats 30")
    ours = project.records()[0]["time_s"]
    theirs = min(project.hyperfine("./spin 100 0", "--runs 30"))
    return f"{1e3 * ours:.2f} ms, hyperfine {1e3 * theirs:.2f} ms: {ours / theirs - 1:+.2%}"


def noise(project: Project) -> str:
    gains = 0
    for seed in range(RUNS):
        project.reset("./spin 4 0.02", "range(10)")
        gains += project.collect(f"--seed {seed}")[1]["verdict"] == "confirmed"
    return f"a parameter that does nothing is a confirmed gain in {gains} of {RUNS} runs"


def gain(project: Project) -> str:
    """The spin is shortened by a little over 5%, since starting the process is not."""
    start_ms = 1e3 * statistics.median(project.hyperfine("sh -c './spin 0 0'", "-N --runs 300"))
    fast = (10 + start_ms) / 1.05 - start_ms
    confirmed = held = 0
    for seed in range(RUNS):
        project.reset("./spin {X} 0.02", f"[10, 10.001, 10.002, {fast}, 10.003]")
        _, answer = project.collect(f"--seed {seed}")
        if answer["best_params"]["X"] == fast:
            confirmed += 1
            held += answer["speedup_low"] <= 1.05 <= answer["speedup_high"]
    return (
        f"a 5% gain is confirmed in {confirmed} of {RUNS} runs; {held} of those intervals hold it"
    )


def repeats(project: Project) -> str:
    same, adaptive, fixed = 0, 0, 0
    for seed in range(10):
        rng = random.Random(seed)
        values = [round(5.25 + 5 * rng.random(), 4) for _ in range(58)]
        values.insert(rng.randrange(58), 5.0)
        project.reset("./spin {X} 0.02", str([7.5, *values]))
        _, ours = project.collect()
        adaptive += project.runs()
        project.reset("./spin {X} 0.02", str([7.5, *values]))
        _, theirs = project.collect("--repeats 10")
        fixed += project.runs()
        same += ours["best_params"] == theirs["best_params"]
    return f"the same winner in {same} of 10, in {adaptive / fixed:.2f} of the runs of 10 repeats"


def kills(project: Project) -> str:
    project.reset("./spin 1 0", "range(6000)")
    rng, lost = random.Random(0), 0
    kept: set[str] = set()
    for _ in range(RUNS):
        with project.start("--budget 6000") as process:
            time.sleep(0.2 * rng.random())
            assert process.poll() is None, "the search has ended too soon for this kill"
            process.kill()
        now = set(project.lines())
        lost, kept = lost + len(kept - now), now
    project.collect("--budget 6000")
    searched = [r for r in project.records() if r["phase"] == "search" and not r["baseline"]]
    distinct = len({record["param.X"] for record in searched})
    return (
        f"{RUNS} kills, with {len(kept)} records stored by then: {lost} lost,"
        f" {len(searched) - distinct} duplicated, {5999 - distinct} missing at the end"
    )


def interrupt(project: Project) -> str:
    rng, slowest = random.Random(0), 0.0
    for number in [signal.SIGINT, signal.SIGTERM] * 10:
        project.reset("./spin 300 0", "range(100)")
        process = project.start("")
        time.sleep(0.1 + 1.5 * rng.random())
        start = time.perf_counter()
        process.send_signal(number)
        process.communicate()
        slowest = max(slowest, time.perf_counter() - start)
    return f"the slowest of 20 signals ended the run in {1e3 * slowest:.0f} ms"


def resume(project: Project) -> str:
    """Copies of a real record stand in for a long search, ahead of the real ones."""
    figures = []
    for count in [100_000, 1_000_000]:
        project.reset("./spin 0 0", f"range({count})")
        project.collect("--budget 2 --strategy full")
        model = project.records()[1]
        with (project.folder / "data/spec/many.jsonl").open("w") as file:
            for x in range(2, count):
                times = {"times_s": [9.0], "time_s": 9.0, "replay": f"X={x} ./spin 0 0"}
                print(json.dumps({**model, "id": f"r{x}", "param.X": x, **times}), file=file)
        project.collect(f"--budget {count}")
        before = len(project.lines())
        seconds = min(project.collect(f"--budget {count}")[0] for _ in range(3))
        assert len(project.lines()) == before
        figures.append(f"{count:,} records in {seconds:.2f} s")
    return ", ".join(figures)


def main() -> None:
    benches: list[Callable[[Project], str]] = [
        overhead, accuracy, noise, gain, repeats, kills, interrupt, resume,
    ]  # fmt: skip
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--binary", default=str(ROOT / "target/release/tunewright"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(options.binary, Path(folder))
        for bench in benches:
            if not options.names or bench.__name__ in options.names:
                print(f"{bench.__name__}: {bench(project)}", flush=True)


if __name__ == "__main__":
    main()
