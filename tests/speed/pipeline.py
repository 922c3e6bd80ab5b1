"""Times what surrounds the kernels, on one core: loading, the runner and reports."""

import os
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

for library in ("OMP", "OPENBLAS"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
import pyarrow as pa
from tabulate import tabulate

import benchmark
from benchmark.data.download import Downloader
from benchmark.data.own.load import load_own
from benchmark.data.own.roles import Roles
from benchmark.estimators import (
    LPBNRegressor,
    SigmoidNetRegressor,
)

IDLE = """
import numpy as np
class Idle:
    def __init__(self, random_state=None): pass
    def fit(self, X, y): return self
    def predict(self, X): return np.zeros(len(X))
"""


def seconds(function, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_bytes(function):
    """Python's and numpy's allocations, and Arrow's."""
    previous = pa.default_memory_pool()
    pa.set_memory_pool(pool := pa.proxy_memory_pool(previous))
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1] + pool.max_memory()
    tracemalloc.stop()
    pa.set_memory_pool(previous)
    POOLS.append(pool)  # buffers may outlive this call
    return peak


POOLS = []


def sample(rows, features):
    X = np.random.default_rng(0).normal(size=(rows, features))
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2]


def as_file(rows, features):
    path = Path(f"{rows}x{features}.csv")
    pd.DataFrame(np.column_stack(sample(rows, features)).round(5)).to_csv(path, index=False)
    return path


def load(path):
    return load_own(path, "data", Roles(), Downloader())


def against_pandas():
    table = []
    for rows, features in ((25_000, 8), (200_000, 20)):
        path = as_file(rows, features)
        theirs, mine = (seconds(partial(read, path)) for read in (pd.read_csv, load))
        table.append([f"{rows:,} × {features + 1}", 1e3 * theirs, 1e3 * mine, theirs / mine])
    return tabulate(table, ["CSV file", "pandas, ms", "Ours, ms", "Ratio"], "pipe", floatfmt=".1f")


def growth():
    def tasks(rows):
        (X, y), path = sample(rows, 30), as_file(rows, 30)
        return {
            "LPBN": lambda: LPBNRegressor(epochs=50, random_state=0).fit(X, y),
            "NN": lambda: SigmoidNetRegressor(epochs=50, random_state=0).fit(X, y),
            "Loading a CSV file": lambda: load(path),
        }

    small, large = tasks(40_000), tasks(400_000)
    table = [
        [name, *(measure(large[name]) / measure(small[name]) for measure in (seconds, peak_bytes))]
        for name in small
    ]
    return tabulate(
        table, ["40,000 to 400,000 rows", "Time, ×", "Memory, ×"], "pipe", floatfmt=".1f"
    )


def runner(trials=100_000):
    Path("idle.py").write_text(IDLE)

    def run():
        benchmark.run("concrete", "idle.py:Idle", rounds=trials, splits="fresh", jobs=1, out="many")

    def tune():
        benchmark.run("concrete", "elm", tune=True, jobs=1, out="tuned")

    table = [
        ["The runner's cost for a trial, in ms", 1e3 * seconds(run, 1) / trials],
        [f"The same run with all {trials:,} trials stored, in s", seconds(run, 1)],
        ["Its report drawn again, in s", seconds(lambda: benchmark.redraw("many"), 1)],
        ["With a new metric, in s", seconds(lambda: benchmark.redraw("many", metric="mae"), 1)],
        ["Tuning ELM on concrete, 30 settings, start to report, in s", seconds(tune, 1)],
    ]
    return tabulate(table, ["Step", "Time"], "pipe", floatfmt=".2f")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in (against_pandas, growth, runner):
            print(part(), end="\n\n", flush=True)
