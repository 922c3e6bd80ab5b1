"""Runs lpbn-plus beside CatBoost and on gal2016, and prints the figures of docs/lpbn-plus.md."""

import argparse
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, norm
from tables import KEPT_BACK

import benchmark
from benchmark.cli.console import ConsoleObserver
from benchmark.errors import BenchError
from benchmark.report.directory import OutputDirectory

PEER = Path(__file__).with_name("peer.py")
FOLDS = 4
PAGE_NAME = "lpbn-plus.md"
NO_CATBOOST = (
    "Skipping CatBoost, which has no build for Python 3.15: run `make compare PYTHON=python3.14`."
)


def against_catboost(task: str, out: Path) -> Iterator[str]:
    tables, amounts = KEPT_BACK[task], task == "regression"
    frames = {table.name: table.load() for table in tables}
    results = benchmark.run(
        frames,
        {
            "lpbn-plus": "lpbn-plus",
            "catboost": f"{PEER}:{'Regressor' if amounts else 'Classifier'}",
        },
        raw=["catboost"],
        task=task,
        target={table.name: table.target for table in tables},
        metric=["r2", "log-likelihood"] if amounts else ["log-loss", "error"],
        splits="kfold",
        folds=FOLDS,
        rounds=FOLDS,
        out=out / f"catboost-{task}",
        observer=ConsoleObserver(),
    )
    means = results.trials.groupby(["method", "dataset"]).mean(numeric_only=True)
    ours, peers = means.loc["lpbn-plus"], means.loc["catboost"]
    losses = [1 - side.test_score if amounts else side.test_score for side in (ours, peers)]
    figures = pd.DataFrame({"Rows": {name: len(frame) for name, frame in frames.items()}})
    figures["lpbn-plus"], figures["CatBoost"] = losses
    figures["Ratio"] = losses[0] / losses[1]
    if amounts:
        figures["Coverage, %"] = coverage(results)
    figures["Seconds"], figures["CatBoost's"] = ours.fit_seconds, peers.fit_seconds
    yield f"## {'1 − R²' if amounts else 'Log-loss'} on the kept-back tables"
    yield markdown(figures.sort_values("Ratio"), ",.0f", ".4f", ".4f", ".3f")
    yield f"The ratios' geometric mean is {gmean(figures.Ratio):.3f}."


def against_dropout(out: Path) -> Iterator[str]:
    results = benchmark.reproduce(
        "gal2016", methods=["lpbn-plus"], out=out / "gal2016", observer=ConsoleObserver()
    )
    ours = results.scores.query("method == 'lpbn-plus'")
    means = ours.pivot_table("test_score", "dataset", "metric")
    figures = pd.DataFrame({"RMSE": means["rmse"], "Log-likelihood": means["log-likelihood"]})
    figures["Coverage, %"] = coverage(results)
    yield "## gal2016"
    yield markdown(figures, ".3g", ".2f")


def coverage(results: benchmark.Results) -> pd.Series:
    """The share of test rows inside lpbn-plus's 90 % intervals, by dataset."""
    rows = results.predictions.query("method == 'lpbn-plus'")
    inside = np.abs(rows.truth - rows.prediction) < norm.ppf(0.95) * rows.sd
    return 100 * inside.groupby(rows.dataset).mean()


def markdown(figures: pd.DataFrame, *formats: str) -> str:
    return figures.to_markdown(floatfmt=["", *formats, *[".1f"] * figures.shape[1]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder in which each run gets one of its own")
    out = parser.parse_args().out
    try:
        OutputDirectory(out).check_replaceable([PAGE_NAME])
    except BenchError as error:
        sys.exit(f"Error: {error}")
    parts = []
    if find_spec("catboost"):
        parts = [part for task in KEPT_BACK for part in against_catboost(task, out)]
    else:
        print(NO_CATBOOST, file=sys.stderr)
    text = "\n\n".join([*parts, *against_dropout(out)]) + "\n"
    OutputDirectory(out).write_file(PAGE_NAME, text.encode())
    print(text)
