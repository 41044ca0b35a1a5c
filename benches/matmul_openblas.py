"""The tuned C matrix product beside single-threaded OpenBLAS.

Tunes kernels/matmul/wide.toml, loads the winner as a shared library, checks it against a product
in double precision, and then times both on the same random matrices, in alternation.

    python benches/matmul_openblas.py

Needs threadpoolctl, and NumPy with the OpenBLAS that its wheels bring.
"""

import argparse
import ctypes
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import threadpoolctl

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "kernels/matmul"
ROUNDS = 50


def tune(binary: str, size: int, data: str) -> Any:
    command = [binary, "collect", str(FOLDER / "wide.toml"), "--data", data, "--json"]
    output = subprocess.check_output([*command, "--input", f"N={size}"])
    return json.loads(output)["experiments"][0]["workloads"][0]


def load(winner: Any, folder: str) -> ctypes.CDLL:
    defines = [f"-D{name}={value}" for name, value in winner["best_params"].items()]
    flags = [*shlex.split(winner["best_flags"]), *defines, "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, str(FOLDER / "wide.c"), "-o", f"{folder}/wide.so"], check=True)
    return ctypes.CDLL(f"{folder}/wide.so")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1024)
    parser.add_argument("--binary", default=str(ROOT / "target/release/tunewright"))
    options = parser.parse_args()
    size = options.size

    with tempfile.TemporaryDirectory() as folder:
        winner = tune(options.binary, size, folder)
        library = load(winner, folder)
    print(f"winner: {winner['best_params']}, {winner['speedup']:.1f} times the baseline's speed")

    threadpoolctl.threadpool_limits(1)
    [blas] = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    if blas["internal_api"] != "openblas":
        raise SystemExit(f"this NumPy uses {blas['internal_api']}, not OpenBLAS")
    # On a CPU that it does not know, OpenBLAS falls back to slow kernels such as Prescott's.
    print("OpenBLAS {version}, {architecture} kernels, {num_threads} thread".format(**blas))

    a, b, c = np.random.default_rng().standard_normal((3, size, size), dtype=np.float32)
    exact = a.astype(np.float64) @ b.astype(np.float64)
    pointers = [ctypes.c_void_p(matrix.ctypes.data) for matrix in (a, b, c)]
    products: dict[str, Callable[[], object]] = {
        "tuned": lambda: library.multiply(ctypes.c_size_t(size), *pointers),
        "OpenBLAS": lambda: np.matmul(a, b, out=c),
    }
    for name, product in products.items():
        c.fill(np.nan)
        product()
        if not np.abs(c - exact).max() < 1e-5 * np.abs(exact).max():
            raise SystemExit(f"the {name} product is wrong")

    rounds = [[seconds(product) for product in products.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(products, medians, strict=True):
        print(f"{name}: {1e3 * median:.2f} ms, {2 * size**3 / median / 1e9:.1f} GFLOPS")
    print(f"{medians[1] / medians[0]:.0%} of OpenBLAS's speed")


if __name__ == "__main__":
    main()
