"""Stored predictions as tables, by the user's own rows and labels."""

from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.dataset import Array, DatasetInfo
from benchmark.engine.store import Store, Tested
from benchmark.study.record import ForTable, Run

COLUMNS = ["dataset", "method", "round", "seed", "row", "truth", "prediction"]


def of_run(run: Run, store: Store) -> pd.DataFrame:
    """A line for each test row of each fit behind the tables."""
    frames = [
        pd.DataFrame(
            {"dataset": case.data.name, "method": entry.method, "round": round_, "seed": seed}
            | {
                "row": test.rows.astype(int),
                "truth": _in_own_terms(test.test_truth, test, case.data),
            }
            | outputs(test, case.data)
        )
        for case in run.cases
        for entry in case.entries
        for series in entry.series
        if series.purpose == ForTable() and not entry.variant
        for key, round_, seed in zip(series.keys, series.rounds, series.seeds, strict=True)
        if (test := store.tested(key))
    ]
    joined = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=COLUMNS)
    return joined[[*COLUMNS, *joined.columns.drop(COLUMNS)]]


def outputs(test: Tested, info: DatasetInfo) -> dict[str, Any]:
    """Any probabilities or spread, and last the prediction."""
    found, columns = test.test, {}
    if found.probabilities is not None:
        labels = _in_own_terms(np.arange(found.probabilities.shape[1]), test, info)
        columns = {f"p({c})": p for c, p in zip(labels, found.probabilities.T, strict=True)}
    if found.spread is not None:
        columns["sd"] = found.spread
    return columns | {"prediction": _in_own_terms(found.values, test, info)}


def _in_own_terms(values: Array, test: Tested, info: DatasetInfo) -> Array:
    if not info.labels:
        return values if test.classes is None else test.classes.astype(int)[values]
    labels = np.array(info.labels, object)
    numbers = pd.to_numeric(labels, errors="coerce")
    # Classes such as 0 and 1 go back as numbers, but a code such as 01 stays as it was written.
    return (numbers if list(map(str, numbers)) == list(labels) else labels)[values]
