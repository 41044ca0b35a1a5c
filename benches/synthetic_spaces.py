"""Made-up tuning spaces, as a check that a strategy is not fitted to the recorded ones.

Two kinds follow a rough model of a GPU, with hardware drawn from the seed. The third is a rugged
landscape in which powers of two mean nothing.
"""

import itertools
import json
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Config = tuple[int, ...]


@dataclass
class Space:
    """A time is None where the configuration fails."""

    parameters: dict[str, list[int]]
    times: dict[Config, float | None]

    def write_cache(self, path: Path) -> None:
        names = list(self.parameters)
        cache = {
            ",".join(map(str, config)): {
                **dict(zip(names, config)),
                "time": time or "RuntimeFailedConfig",
            }
            for config, time in self.times.items()
        }
        header = {
            "device_name": "synthetic",
            "kernel_name": path.stem,
            "tune_params_keys": names,
            "tune_params": self.parameters,
        }
        path.write_text(json.dumps({**header, "cache": cache}, indent=0))


class Gpu:
    def __init__(self, rng: random.Random) -> None:
        self.warp = rng.choice([32, 64])
        self.shared = rng.choice([64, 100, 164]) * 1024
        self.threads = rng.choice([1024, 1536, 2048])
        self.units = rng.randint(30, 130)
        self.balance = rng.uniform(2, 10)

    def slowdown(self, threads: int, registers: int, shared: int, blocks: int) -> float | None:
        """What idle lanes, low occupancy, a last partial wave and spills cost."""
        lanes = math.ceil(threads / self.warp) * self.warp
        resident = min(
            self.threads // lanes,
            65536 // (lanes * min(registers, 255)),
            self.shared // max(shared, 1),
            16,
        )
        if resident == 0:
            return None
        waves = blocks / (resident * self.units)
        stalls = 1 + 3000 / (resident * lanes * math.sqrt(registers))
        spills = max(1, registers / 128) ** 2
        return lanes / threads * stalls * math.ceil(waves) / waves * spills


def tabulate(
    rng: random.Random,
    parameters: dict[str, list[int]],
    valid: Callable[..., bool],
    time: Callable[..., float | None],
) -> Space:
    """Adds a compiler's whims to the model: effects of pairs of values, and noise."""
    whims: dict[tuple[int, int, int, int], float] = {}
    pairs = rng.sample(list(itertools.combinations(range(len(parameters)), 2)), 6)
    times: dict[Config, float | None] = {}
    for config in itertools.product(*parameters.values()):
        if valid(*config):
            keys = [(a, b, config[a], config[b]) for a, b in pairs]
            whim = sum(whims.setdefault(key, rng.gauss(0, 0.025)) for key in keys)
            modelled = time(*config)
            times[config] = modelled and modelled * math.exp(rng.gauss(whim, 0.01))
    return Space(parameters, times)


def stencil(rng: random.Random) -> Space:
    gpu = Gpu(rng)

    def time(x: int, y: int, wx: int, wy: int, steps: int, cache: int) -> float | None:
        tile, halo = x * wx * y * wy, (x * wx + 2 * steps) * (y * wy + 2 * steps)
        blocks = math.ceil(4096 / (x * wx)) * math.ceil(4096 / (y * wy))
        slowdown = gpu.slowdown(x * y, 20 + 4 * wx * wy, halo * (8 + 4 * cache), blocks)
        traffic = gpu.balance * (1 + 8 / x) * (1 / steps + 0.1 * (1 - cache))
        work = 1 + 1 / (wx * wy)
        return slowdown and slowdown * blocks * (tile + halo) * (traffic + work) / 1e8

    parameters = {
        "x": [4, 8, 16, *range(32, 257, 32)],
        "y": [1, 2, 4, 8, 16, 32],
        "wx": list(range(1, 7)),
        "wy": list(range(1, 7)),
        "steps": list(range(1, 7)),
        "cache": [0, 1],
    }
    return tabulate(rng, parameters, lambda x, y, *_: 32 <= x * y <= 1024, time)


def product(rng: random.Random) -> Space:
    gpu = Gpu(rng)

    def time(
        m: int, n: int, k: int, x: int, y: int, vm: int, vn: int, a: int, b: int
    ) -> float | None:
        wm, wn = m // x, n // y
        shared = 4 * k * (m * a + n * b)
        blocks = 2048**2 // (m * n)
        slowdown = gpu.slowdown(x * y, 24 + wm * wn + wm + wn, shared, blocks)
        loads = (1 if a else 3) / (wn * vm**0.5) + (1 if b else 2) / (wm * vn**0.5)
        traffic = 8 * gpu.balance * (1 / m + 1 / n)
        return slowdown and slowdown * (max(1 + 2 * loads, traffic) + 2 * (a or b) / k)

    def valid(m: int, n: int, _k: int, x: int, y: int, vm: int, vn: int, *_: int) -> bool:
        return m % (x * vm) == 0 and n % (y * vn) == 0

    tiles, threads, vectors = [16, 32, 64, 128], [8, 16, 32], [1, 2, 4, 8]
    lists = [
        tiles,
        tiles,
        [8, 16, 32],
        threads,
        threads,
        vectors,
        vectors,
        [0, 1],
        [0, 1],
    ]
    return tabulate(
        rng,
        dict(zip(["m", "n", "k", "x", "y", "vm", "vn", "a", "b"], lists)),
        valid,
        time,
    )


def rugged(rng: random.Random) -> Space:
    sizes = [12, 9, 7, 5, 3, 2]
    centres = [rng.random() for _ in sizes]
    weights = [rng.uniform(0.3, 2) for _ in sizes]

    def time(*config: int) -> float:
        offsets = [v / size - c for v, size, c in zip(config, sizes, centres)]
        bowl = sum(weight * offset**2 for weight, offset in zip(weights, offsets))
        return math.exp(bowl + abs(offsets[0] + offsets[1]))

    parameters = {f"p{at}": list(range(1, size + 1)) for at, size in enumerate(sizes)}
    return tabulate(rng, parameters, lambda *_: True, time)


def spaces(seed: int, each: int) -> dict[str, Space]:
    rng = random.Random(seed)
    kinds = [stencil, product, rugged]
    return {f"{kind.__name__}-{at}": kind(rng) for kind in kinds for at in range(each)}
