"""The programs of the flag benchmarks: how each is built and run, whoever tunes it."""

import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REPORTED_TIME = r"took (\S+) s"
STARTS = {"plain": "-O3", "native": "-O3 -march=native -ffp-contract=off"}


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    compiled: str
    """What follows the flags on the compiler's command line."""
    arguments: str
    seconds: int
    """The wall time that a tuner gets."""

    def build(self, flags: str, exe: Path) -> bool:
        command = f"cd {self.folder} && gcc {flags} {self.compiled} -o {exe}"
        return subprocess.run(command, shell=True, capture_output=True, check=False).returncode == 0

    def run(self, exe: Path, limit: float | None = None) -> tuple[float, str]:
        """The time, as reported or by the clock, and the rest of the output."""
        start = time.perf_counter()
        done = subprocess.run(
            [exe, *self.arguments.split()],
            cwd=self.folder,
            capture_output=True,
            check=True,
            timeout=limit,
        )
        wall = time.perf_counter() - start
        output = done.stdout.decode(errors="replace")
        reported = re.search(REPORTED_TIME, output)
        return float(reported[1]) if reported else wall, re.sub(REPORTED_TIME, "", output)


def bundled(name: str, extra: str, arguments: str) -> Program:
    return Program(name, ROOT / "kernels" / name, f"-std=c11 {name}.c {extra}", arguments, 45)


def real(name: str, extra: str, arguments: str, seconds: int) -> Program:
    compiled = f"-Ivendor/{name} {name}_driver.c vendor/{name}/*.c {extra}"
    return Program(name, ROOT / "benches/real-programs", compiled, arguments, seconds)


# Each has the middle one of its spec's datasets, and the baseline's parameters.
PROGRAMS = [
    bundled("compress", "", "genome"),
    bundled("gemm", "-DTILE=64", "4000x60x500"),
    bundled("graph", "", "20000x24"),
    bundled("hash", "-DMAX_LOAD_PERCENT=75", "45000"),
    bundled("interpreter", "", "sieve"),
    bundled("nbody", "-lm", "100"),
    bundled("sort", "", "nearly-sorted 16"),
    bundled("stencil", "", "258x258"),
    real("bzip2", "", "datasets/table.small", 60),
    real("zlib", "", "datasets/table.large", 60),
    real("lua", "-DLUA_USE_POSIX -include lua_fixed_seed.h -lm", "scripts/objects.lua", 120),
]

NESTS = [
    Program(
        name, ROOT / "benches/loop-nests", f"-DNEST={name} -DSIZE={size} nests.c allocate.c", "", 45
    )
    for name, size in [
        ("two_products", 300),
        ("rank_update", 380),
        ("relaxation", 330),
        ("field", 330),
        ("covariance", 420),
        ("factorisation", 480),
        ("paths", 360),
    ]
]
