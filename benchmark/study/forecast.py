"""Predicting new rows: one ordinary trial, which trains on all that have a target."""

__lazy_modules__ = ["benchmark.data.own.load"]

from copy import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmark.data.download import Downloader
from benchmark.data.own.load import load_to_predict
from benchmark.engine.store import open_store
from benchmark.errors import BenchError, UsageError
from benchmark.names import unused
from benchmark.study import predictions, running
from benchmark.study.request import Request
from benchmark.study.resolve import default_name, resolve


def forecast(
    request: Request, rows: Any, execution: running.Execution, downloader: Downloader
) -> pd.DataFrame:
    """The `rows` as they were given, with what is predicted for each."""
    if len(request.datasets) != 1 or len(request.methods) != 1:
        raise UsageError("A prediction takes one dataset and one method.")
    ((name, given),) = request.datasets
    name = name or default_name(given)
    data, table = load_to_predict(given, name, request.roles_of(name), downloader, rows)
    (case,) = resolve(replace(request, datasets=((name, data),), rounds=1), downloader)
    with TemporaryDirectory() as scratch, open_store(Path(scratch), create=False) as store:
        passes = running.carry_out([case], {}, execution, store, Path(scratch), downloader.observer)
        outcomes = store.outcomes()
        test = next((store.tested(trial.key) for trial in passes[-1][1]), None)
    if not test:
        why = next(iter(outcomes["error"]), "it was skipped")
        raise BenchError(f"{case.entries[0].method.label} made no prediction: {why}")
    if chosen := outcomes["chosen"].iloc[0]:
        downloader.observer.message(f"Its search chose {chosen}.")
    for heading, values in predictions.outputs(test, case.data.info).items():
        column = pd.Series(values, test.rows).reindex(range(len(table)))
        table[unused(heading, list(table.columns))] = column.to_numpy()
    return table
