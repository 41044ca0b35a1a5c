"""Regret against evaluations, for tunewright and for Kernel Tuner's strategies, side by side.

    python benches/search.py RECORDED_SPACE...
    python benches/search.py data/conv2d --synthetic 2 --peers all

Needs a release build, and `pip install kernel_tuner==1.5.*` unless --peers is empty.
"""

import argparse
import contextlib
import io
import json
import random
import statistics
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any

import synthetic_spaces

BINARY = Path(__file__).parent.parent / "target/release/tunewright"
MILESTONES = [50, 100, 200]
BEST_PEERS = ["adaptive_tabu_greywolf", "hybrid_vndx", "genetic_algorithm"]
ALL_PEERS = BEST_PEERS + [
    "bayes_opt",
    "diff_evo",
    "dual_annealing",
    "firefly_algorithm",
    "greedy_ils",
    "greedy_mls",
    "mls",
    "pso",
    "simulated_annealing",
]


def tunewright(*arguments: object) -> str:
    command = [str(BINARY), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def ours(space: Path, options: list[str], seeds: range, scratch: Path) -> list[float]:
    common = ["--seed", seeds.start, "--seeds", len(seeds), "--out", scratch, "--json"]
    results = json.loads(tunewright("simulate", space, *common, *options))
    regrets = {row["evaluations"]: row["mean"] for row in results["regret"]}
    return [regrets.get(count, regrets[max(regrets)]) for count in MILESTONES]


class Peer:
    """Kernel Tuner's simulation mode on one space."""

    def __init__(self, space: Path, scratch: Path) -> None:
        self.path = scratch / "cache.json"
        tunewright("export", space, "--format", "kernel-tuner", "--out", self.path)
        self.file = json.loads(self.path.read_text())
        entries = self.file["cache"].values()
        # The file is read again for each seed, and the samples would make that slow.
        for entry in entries:
            entry.pop("times", None)
        self.path.write_text(json.dumps(self.file))
        self.names: list[str] = self.file["tune_params_keys"]
        self.times = {self.key(entry): entry["time"] for entry in entries}
        self.worked = [time for time in self.times.values() if isinstance(time, float)]

    def key(self, entry: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(entry[name] for name in self.names)

    def search(self, strategy: str, seed: int) -> list[float]:
        """Each call builds the search space afresh: its neighbour cache would carry paths over."""
        import kernel_tuner
        import numpy

        random.seed(seed)
        numpy.random.seed(seed)
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results, _ = kernel_tuner.tune_kernel(
                self.file["kernel_name"],
                "__global__ void kernel() {}",
                self.file.get("problem_size", 1),
                [],
                {name: sorted(self.file["tune_params"][name]) for name in self.names},
                restrictions=self.restriction(),
                cache=str(self.path),
                simulation_mode=True,
                quiet=True,
                strategy=strategy,
                strategy_options={"max_fevals": MILESTONES[-1]},
            )
        # A repeat or an invalid configuration costs the peer nothing.
        tried = dict.fromkeys(self.key(result) for result in results)
        times = [self.times[key] for key in tried if key in self.times]
        times = [time if isinstance(time, float) else max(self.worked) for time in times]
        return [min(times[:count]) / min(self.worked) - 1 for count in MILESTONES]

    def restriction(self) -> Any:
        valid, names = set(self.times), self.names

        def is_recorded(*values: Any, **named: Any) -> bool:
            if len(values) == 1 and isinstance(values[0], dict):
                named = values[0]
            return (tuple(named[name] for name in names) if named else values) in valid

        return is_recorded


def means(rows: list[list[float]]) -> list[float]:
    return [statistics.fmean(column) for column in zip(*rows)]


def show(space: str, strategy: str, regrets: list[float]) -> None:
    figures = "".join(f"{regret:9.2%}" for regret in regrets)
    print(f"{space:28}{strategy:26}{figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="*", type=Path)
    parser.add_argument("--synthetic", type=int, default=0, help="spaces of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--peer-seeds", type=int, default=30)
    parser.add_argument("--strategies", nargs="*", default=["auto", "random"])
    parser.add_argument("--peers", nargs="*", default=BEST_PEERS, help="names, or all")
    args = parser.parse_args()
    contenders = {name: ["--strategy", name] for name in args.strategies}
    contenders["auto, batches of 16"] = ["--jobs", "16"]
    peers = ALL_PEERS if args.peers == ["all"] else args.peers
    seeds = range(args.seed, args.seed + args.seeds)

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name, made_up in synthetic_spaces.spaces(args.seed, args.synthetic).items():
            args.spaces.append(scratch / f"{name}.json")
            made_up.write_cache(args.spaces[-1])
        print(" " * 54 + "".join(f"{count:9}" for count in MILESTONES))
        rows: dict[str, list[list[float]]] = {}
        for space in args.spaces:
            found = {n: ours(space, o, seeds, scratch) for n, o in contenders.items()}
            peer = Peer(space, scratch)
            for name in peers:
                searches = [peer.search(name, s) for s in range(args.peer_seeds)]
                found[f"KT {name}"] = means(searches)
            for name, regrets in found.items():
                rows.setdefault(name, []).append(regrets)
                show(space.name, name, regrets)
        for name, regrets_by_space in rows.items():
            show("mean", name, means(regrets_by_space))


if __name__ == "__main__":
    main()
