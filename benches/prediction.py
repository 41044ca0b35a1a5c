"""Measures what predicted flags are worth.

    python benches/prediction.py public TABLES
    python benches/prediction.py bundled OUT

`public` cross-validates each model on an exported set, and then the default on other seeds and on
altered copies. `bundled` holds three tries against a full tuning run, leaving one program out. It
shares OUT with flags.py, and makes the full runs that are not there, which takes ten minutes.
"""

import csv
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flag_programs import PROGRAMS, ROOT, STARTS

from flags import BINARY, speedups, winner

Rows = list[list[str]]
MODELS = ["auto", "forest", "neighbours", "tree", "flags", "reactions", "list"]


def predict(*arguments: str | Path) -> Any:
    command: list[str | Path] = [BINARY, "predict", *arguments, "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def evaluate(label: str, folder: Path, *options: str) -> None:
    began = time.perf_counter()
    by_program = predict("evaluate", folder, *options)
    print(f"{label}, {time.perf_counter() - began:.1f} s")
    for name, result in [("program", by_program), ("application", by_program["by_application"])]:
        ours, fixed = (
            " ".join(f"{scores[key]:.3f}" for key in ("top1", "best_of_3", "best_of_5"))
            for scores in (result, result["fixed_list"])
        )
        limit = result["limit"]["top1"]
        print(f"  by {name:12}{ours}; list {fixed}; limit {limit:.3f}; {result['chosen']}")


def shuffled(rows: Rows) -> Rows:
    """Each workload gets the features of another, so that they tell nothing."""
    others = random.sample(rows, len(rows))
    return [[row[0], *other[1:]] for row, other in zip(rows, others, strict=True)]


def halved(rows: Rows) -> Rows:
    kept = set(random.sample(names := sorted({row[0] for row in rows}), len(names) // 2))
    return [row for row in rows if row[0] in kept]


def without_the_winners(rows: Rows) -> Rows:
    """As with a compiler that lacks the public set's largest lever, link-time optimisation."""
    return [row for row in rows if int(row[1]) > 4]


def public(folder: Path) -> None:
    for model in MODELS:
        evaluate(model, folder, "--model", model)
    for seed in range(1, 5):
        evaluate(f"seed {seed}", folder, "--seed", str(seed))
    changes: list[tuple[str, Callable[[Rows], Rows]]] = [
        ("features", shuffled),
        ("reactions", halved),
        ("reactions", without_the_winners),
    ]
    for table, change in changes:
        random.seed(0)
        with tempfile.TemporaryDirectory() as copy:
            header, *rows = csv.reader((folder / f"{table}.csv").read_text().splitlines())
            for other in folder.glob("*.csv"):
                shutil.copyfile(other, Path(copy, other.name))
            with Path(copy, f"{table}.csv").open("w") as file:
                csv.writer(file).writerows([header, *change(rows)])
            evaluate(f"{table} {change.__name__}", Path(copy))


def bundled(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    full = {program: winner("tunewright", "plain", program, out)[0] for program in PROGRAMS}
    gains = []
    for program in PROGRAMS:
        if not program.folder.is_relative_to(ROOT / "kernels"):
            continue
        spec = out / "plain" / program.name / f"{program.name}.toml"
        with tempfile.TemporaryDirectory() as data:
            tried = predict(spec, "--from", out / "plain/data", "--data", data, "--try", "3")
        flags = tried["summary"]["workloads"][0]["best_flags"]
        _, ours, tuned = speedups(program, [STARTS["plain"], flags, full[program]], out)
        gains.append((ours, tuned))
        print(f"{program.name:12}{ours:.3f} of {tuned:.3f}, by {tried['model']}: {flags}")
    ours, tuned = (statistics.geometric_mean(each) for each in zip(*gains, strict=True))
    print(f"three tries {ours:.3f}, full runs {tuned:.3f}: {(ours - 1) / (tuned - 1):.0%}")


if __name__ == "__main__":
    {"public": public, "bundled": bundled}[sys.argv[1]](Path(sys.argv[2]).resolve())
