"""Trains a forest on an exported set, and prints the speedup that its first choice obtains.

tunewright export data --format ml --out flags && python examples/train.py flags
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict

folder = Path(sys.argv[1])
features = pd.read_parquet(folder / "features.parquet").set_index("workload")
folds = pd.read_parquet(folder / "folds.parquet").set_index("workload").loc[features.index]
reactions = pd.read_parquet(folder / "reactions.parquet")
speedups = reactions.pivot(index="workload", columns="solution", values="speedup")
# A solution that failed or was not measured gains nothing.
gains = np.log(speedups.loc[features.index].fillna(1.0).to_numpy())

forest = RandomForestRegressor(random_state=0)
expected = cross_val_predict(forest, features, gains, cv=PredefinedSplit(folds["fold"]))
obtained = gains[np.arange(len(gains)), expected.argmax(axis=1)]
print(f"speedup on held-out programs: {np.exp(obtained.mean()):.3f}")
print(f"limit: {np.exp(gains.max(axis=1).mean()):.3f}")
