"""The tuned SGEMM beside cuBLAS in plain FP32, on AlexNet's 15 shapes.

Tunes a spec of kernels/sgemm through CUDA, builds each shape's winner, and checks it and cuBLAS
against a product in double precision. Both are then timed alike: as a CUDA graph of 100 products on
the same matrices, which holds every kernel that either launches and none of the host's costs.

    python benches/sgemm_cublas.py wide.toml

Further options go to `tunewright collect`. Needs an NVIDIA GPU, torch and cupy.
"""

import argparse
import json
import math
import statistics
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import torch

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "kernels/sgemm"
PRODUCTS = 100
ROUNDS = 30

# Of the largest element. FP32 stays near 1e-6, and TF32 would be near 3e-4.
TOLERANCE = 2e-5

Product = Callable[[], object]


def tuned_product(spec: Any, values: dict[str, int], params: Any, matrices: list[Any]) -> Product:
    """Builds and launches the kernel as the spec says. Its expressions are Python's."""
    header = (ROOT / "src/target/kernel/tunewright.h").read_text()
    defines = "".join(f"#define {name} {value}\n" for name, value in params.items())
    source = defines + header + (FOLDER / spec["kernel"]["source"]).read_text()
    kernel = cupy.RawKernel(source, "sgemm", options=("--device-as-default-execution-space",))

    scope = {"ceil": math.ceil, **values, **params}
    for name, formula in spec["derived"].items():
        scope[name] = eval(formula, scope)
    grid, block = (tuple(eval(s, scope) for s in spec["kernel"][key]) for key in ("grid", "local"))
    arguments = (*map(np.int32, values.values()), *(np.uint64(m.data_ptr()) for m in matrices))

    def launch() -> None:
        with cupy.cuda.Stream.from_external(torch.cuda.current_stream()):
            kernel(grid, block, arguments)

    return launch


def graph_of(product: Product) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(PRODUCTS):
            product()
    return graph


def microseconds(graph: Any) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # The GPU is busy with this replay while the host sends the timed one.
    graph.replay()
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return float(1e3 * start.elapsed_time(end) / PRODUCTS)


def compare(spec: Any, winner: Any) -> list[float]:
    """Gives the median microseconds of the tuned product, and of cuBLAS's."""
    values = {k: int(v) for k, v in (pair.split("=") for pair in winner["dataset"].split())}
    x, y, z = values.values()
    a, b, c = (torch.randn(shape, device="cuda") for shape in [(x, y), (y, z), (x, z)])
    exact = a.cpu().double() @ b.cpu().double()
    products: dict[str, Product] = {
        "the tuned kernel": tuned_product(spec, values, winner["best_params"], [a, b, c]),
        "cuBLAS": lambda: torch.mm(a, b, out=c),
    }
    graphs = []
    for name, product in products.items():
        product()
        graphs.append(graph_of(product))
        c.fill_(math.nan)
        graphs[-1].replay()
        error = (c.cpu() - exact).abs().max() / exact.abs().max()
        if not error < TOLERANCE:
            raise SystemExit(f"{name} is off by {error:.1e} on {winner['dataset']}")
    rounds = [[microseconds(graph) for graph in graphs] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("spec", choices=["sgemm.toml", "wide.toml"])
    parser.add_argument("--binary", default=str(ROOT / "target/release/tunewright"))
    options, others = parser.parse_known_args()
    path = FOLDER / options.spec

    command = [options.binary, "collect", str(path), "--api", "cuda", "--json", *others]
    winners = json.loads(subprocess.check_output(command))["experiments"][0]["workloads"]

    torch.backends.cuda.matmul.allow_tf32 = False
    print(f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}")
    spec, ratios = tomllib.loads(path.read_text()), []
    for winner in winners:
        ours, theirs = compare(spec, winner)
        ratios.append(theirs / ours)
        print(
            f"{winner['dataset']:20} tuned {ours:6.2f} µs, cuBLAS {theirs:6.2f} µs:"
            f" {ratios[-1]:4.0%}  {list(winner['best_params'].values())}"
        )
    print(
        f"{statistics.geometric_mean(ratios):.1%} of cuBLAS's speed as a geometric mean,"
        f" and faster on {sum(ratio > 1 for ratio in ratios)} of {len(ratios)}"
    )


if __name__ == "__main__":
    main()
