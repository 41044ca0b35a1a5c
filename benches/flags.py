"""Tunes GCC's flags with tunewright and with OpenTuner in equal wall time, and judges the winners.

    benches/real-programs/prepare.sh && pip install opentuner && python benches/flags.py OUT

A whole run takes about 50 minutes. OUT keeps each winner, so that a run can be resumed; name
steps after OUT to run only those: opentuner, tunewright, judge, and nests, which tunes seven loop
nests and holds the winners against fixed recipes.
"""

import csv
import json
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from flag_programs import NESTS, PROGRAMS, REPORTED_TIME, ROOT, STARTS, Program

BINARY = ROOT / "target/release/tunewright"
RECIPES = [
    f"{start}{more}"
    for start in STARTS.values()
    for more in ("", " -funroll-loops", " -flto", " -flto -fprofile-use")
]


def opentuner(program: Program, start: str, out: Path) -> str:
    command = [sys.executable, str(ROOT / "benches/flags_opentuner.py"), program.name, start]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def tunewright(program: Program, start: str, out: Path) -> str:
    folder = out / start / program.name
    shutil.copytree(program.folder, folder, dirs_exist_ok=True)
    sources = [folder / word for word in program.compiled.split() if word.endswith(".c")]
    reports_time = '"took' in sources[0].read_text()
    spec = folder / f"{program.name}.toml"
    spec.write_text(
        f'[program]\nbuild = "{{cc}} {{flags}} {program.compiled} -o {{exe}}"\n'
        f'run = "{{exe}} {program.arguments}"\n'
        + (f"time = '{REPORTED_TIME}'\n" if reports_time else "")
        + f'[flags]\ncompiler = "gcc"\nbaseline = "{STARTS[start]}"\n'
    )
    options = f"--budget {program.seconds}s --data {out / start / 'data'} --out {folder}/report"
    # Each program is tuned from nothing, as it is by OpenTuner.
    options += " --no-predict"
    subprocess.run([BINARY, "tune", spec, *shlex.split(options)], capture_output=True, check=True)
    return next(csv.DictReader((folder / "report/best.csv").read_text().splitlines()))["best_flags"]


TUNERS: dict[str, Callable[[Program, str, Path], str]] = {
    "opentuner": opentuner,
    "tunewright": tunewright,
}


def winner(tuner: str, start: str, program: Program, out: Path) -> tuple[str, float]:
    """The winner's flags and the seconds that it took to find them, now or in an earlier run."""
    result = out / f"{tuner}-{start}-{program.name}.json"
    if not result.exists():
        began = time.perf_counter()
        flags = TUNERS[tuner](program, start, out)
        result.write_text(json.dumps({"flags": flags, "s": time.perf_counter() - began}))
    stored = json.loads(result.read_text())
    return stored["flags"], stored["s"]


def built(program: Program, flags: str, exe: Path) -> Path:
    """Builds as a user would by hand, with the three steps of a profile where it is asked for."""
    if "-fprofile-use" in flags.split():
        program.build(flags.replace("-fprofile-use", "-fprofile-generate"), exe)
        program.run(exe)
        flags += " -Werror=missing-profile"
    if not program.build(flags, exe):
        raise SystemExit(f"{program.name} does not build with {flags}")
    return exe


def speedups(program: Program, contestants: list[str], out: Path, rounds: int = 15) -> list[float]:
    """Each one's speedup over the first: the median ratio over rounds in random order."""
    folder = out / "judge" / program.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    exes = {f: built(program, f, folder / str(n)) for n, f in enumerate(dict.fromkeys(contestants))}
    expected = program.run(exes[contestants[0]])[1]
    ratios: dict[str, list[float]] = {flags: [] for flags in exes}
    for _ in range(rounds):
        times = {}
        for flags in random.sample(list(exes), len(exes)):
            runs = [program.run(exes[flags]) for _ in range(2)]
            if any(output != expected for _, output in runs):
                raise SystemExit(f"{program.name} gives other output with {flags}")
            times[flags] = min(seconds for seconds, _ in runs)
        for flags, seconds in times.items():
            ratios[flags].append(times[contestants[0]] / seconds)
    return [statistics.median(ratios[flags]) for flags in contestants]


def judge(out: Path) -> None:
    gains: dict[tuple[str, str], list[float]] = {}
    added: dict[tuple[str, str], list[int]] = {}
    for program in PROGRAMS:
        winners = {(s, tuner): winner(tuner, s, program, out) for s in STARTS for tuner in TUNERS}
        contestants = [*STARTS.values(), *(flags for flags, _ in winners.values())]
        over_plain = dict(zip(contestants, speedups(program, contestants, out), strict=True))
        for (start, tuner), (flags, seconds) in winners.items():
            speedup = over_plain[flags] / over_plain[STARTS[start]]
            new = [flag for flag in flags.split() if flag not in STARTS[start].split()]
            gains.setdefault((start, tuner), []).append(speedup)
            added.setdefault((start, tuner), []).append(len(new))
            shown = " ".join(new) if len(new) < 12 else f"{len(new)} flags"
            print(f"{program.name:12}{start:7}{tuner:11}{seconds:4.0f} s {speedup:.3f} {shown}")
    for (start, tuner), each in gains.items():
        mean, count = statistics.geometric_mean(each), statistics.median(added[start, tuner])
        print(f"from {STARTS[start]}: {tuner} {mean:.3f}, adding a median of {count} flags")


def nests(out: Path) -> None:
    ours, fixed = [], []
    for program in NESTS:
        flags, _ = winner("tunewright", "plain", program, out)
        *recipes, tuned = speedups(program, [*RECIPES, flags], out, rounds=5)
        ours.append(tuned)
        fixed.append(max(recipes))
        print(f"{program.name:14}best recipe {max(recipes):.3f}, tuned {tuned:.3f}: {flags}")
    means = [statistics.geometric_mean(each) for each in (fixed, ours)]
    print("best of eight recipes {:.3f}, tunewright {:.3f}".format(*means))


def main() -> None:
    out = Path(sys.argv[1]).resolve()
    out.mkdir(parents=True, exist_ok=True)
    for step in sys.argv[2:] or ["judge", "nests"]:
        if step in TUNERS:
            for start in STARTS:
                for program in PROGRAMS:
                    winner(step, start, program, out)
        else:
            {"judge": judge, "nests": nests}[step](out)


if __name__ == "__main__":
    main()
