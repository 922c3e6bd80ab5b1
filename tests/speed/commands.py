"""Times whole commands beside release 0.1.0, in processor time, from empty stores.

It needs the repository's history, and the papers' data in the cache or in BENCH_MIRROR.
"""

import argparse
import io
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROOT, RELEASE = Path(__file__).parents[2], "7a08fe1"
TABLE_I = "concrete", "energy-heating", "energy-cooling", "abalone", "cpusmall", "mg", "space-ga"


def table(name, rows, features, classes, seed):
    """Smooth and stepped effects of some numbers, and one column of labels."""
    random = np.random.default_rng(seed)
    X, kinds = random.normal(size=(rows, features - 1)), random.integers(4, size=rows)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + (X[:, 3] > 0) + kinds / 2
    y += random.normal(0, 0.4, rows)
    frame = pd.DataFrame(X.round(4)).add_prefix("x").assign(kind=np.array(list("abcd"))[kinds])
    frame["y"] = np.where(y > np.median(y), "high", "low") if classes else y.round(4)
    frame.to_csv(f"{name}.csv", index=False)
    return ["run", f"--dataset={name}.csv"]


def commands():
    seed = int(time.time())
    rows, features = np.random.default_rng(seed).integers([200, 5], [1200, 25])
    drawn = f"{rows} × {features}, drawn at random"
    return {
        "concrete": ("concrete", ["run", "--dataset=concrete"]),
        "table-i": ("Table I's seven", ["run", *(f"--dataset={name}" for name in TABLE_I)]),
        "regression": ("Regression, 1,000 × 9", table("r", 1000, 9, False, 0)),
        "classes": ("Classification, 1,000 × 9", table("c", 1000, 9, True, 0)),
        "drawn": (f"Regression, {drawn}", table("d", rows, features, False, seed)),
        "reproduce": ("Both papers", ["reproduce"]),
    }


def bench(tree, arguments, out):
    """Seconds of the processor, with those of the workers, and of the clock."""
    command = [sys.executable, "-P", "-m", "benchmark", *arguments, f"--out={out}"]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(tree)}, capture_output=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), time.perf_counter() - started


def loss_ratio(old, new):
    """The geometric mean over the methods of 1 − R², or of the error, now over then."""
    means = [pd.read_csv(f"{folder}/summary.csv").query("variant.isna()") for folder in (old, new)]
    both = means[0].merge(means[1], on=["dataset", "method", "metric"]).dropna(subset="test_mean_x")
    best = both["metric"] == "r2"
    return np.exp(np.log((both["test_mean_y"] - best) / (both["test_mean_x"] - best)).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", help="concrete, table-i, regression, classes and so on"
    )
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the runs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := given.keep or Path(scratch)).mkdir(exist_ok=not given.keep)
        os.chdir(folder)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall("release", filter="data")
        trees = {"old": Path("release").absolute(), "new": ROOT}
        for name, tree in trees.items():  # compiles every kernel
            small = table("w", 60, 5, False, 0) + table("v", 60, 5, True, 0)[1:]
            bench(tree, [*small, "--rounds=1"], f"warm-{name}")
        print("| Command | 0.1.0, s | Now, s | Ratio | Now, wall, s | Loss, now over then |")
        print("| --- | ---: | ---: | ---: | ---: | ---: |")
        for key, (title, arguments) in commands().items():
            if key in (given.only or [key]):
                outs = [f"{key}-{name}" for name in trees]
                (old, _), (new, wall) = map(
                    bench, trees.values(), [arguments] * 2, outs, strict=True
                )
                figures = f"{old:.1f} | {new:.1f} | {new / old:.2f} | {wall:.1f}"
                print(f"| {title} | {figures} | {loss_ratio(*outs):.3f} |", flush=True)


if __name__ == "__main__":
    main()
