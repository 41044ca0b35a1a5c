"""A choice plugin for any spec: on each dataset, changes one parameter at a time while that helps.

tunewright tune spec.toml --plugin "python3 examples/climb.py"
"""

import json
import math
import random
import sys
from typing import Any


def exchange(answer: dict[str, Any]) -> Any:
    """Gives the next message. When the budget is spent, there is none."""
    print(json.dumps(answer), flush=True)
    return json.loads(sys.stdin.readline() or sys.exit())


def fastest(candidates: list[dict[str, Any]]) -> Any:
    results = exchange({"keys": candidates})["results"]
    return min(results, key=lambda result: result["time_s"] or math.inf)["keys"]


start = json.loads(sys.stdin.readline())
random.seed(start["seed"])
parameters = list(start["parameters"].items())
for dataset in start["datasets"]:
    best, previous = dataset["inputs"] | dataset["baseline"], None
    while best != previous:
        previous = best
        random.shuffle(parameters)
        for name, values in parameters:
            best = fastest([best] + [best | {name: value} for value in values])
print(json.dumps({"finish": True}))
