"""Imputation, encoding and scaling, fitted on the training rows. Nothing else prepares data."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmark.data.dataset import Array, Dataset
from benchmark.estimators._scaling import Scaling
from benchmark.methods.code import MOST_LABELS

SCALINGS: dict[str, Callable[[Array], Scaling]] = {
    "zscore": Scaling.zscore,
    "unit": lambda values: Scaling.to_range(values, 0, 1),
    "symmetric": lambda values: Scaling.to_range(values, -1, 1),
    "none": lambda values: Scaling.zscore(values, enabled=False),
}


class Prepared(NamedTuple):
    """Inputs have their numbers first and then their one-hot columns, which are not scaled."""

    X_train: Any
    X_test: Any
    y_train: Array
    inputs: Scaling
    target: Scaling


class Preparation(NamedTuple):
    """How the numeric inputs and a regression's target are scaled, by names in SCALINGS.

    `test_by_itself` scales the test rows by their own statistics: a slip that a variant may try.
    If `raw`, the inputs are left as the typed table. A label column becomes at most `most_labels`.
    """

    inputs: str = "zscore"
    target: str = "none"
    test_by_itself: bool = False
    raw: bool = False
    most_labels: int = MOST_LABELS

    def apply(self, data: Dataset, train: Array, test: Array) -> Prepared:
        y, target = data.y[train], SCALINGS[self.target](data.y[train])
        y = y.astype(int) if data.info.classes else target.apply(y)
        if self.raw:
            return Prepared(_typed(data, train), _typed(data, test), y, SCALINGS["none"](y), target)
        parts = [data.X[train], data.X[test]]
        text = list(data.info.categorical)
        numbers = [np.delete(part, text, axis=1) for part in parts] if text else parts
        _impute(numbers)
        fit = SCALINGS[self.inputs if numbers[0].size else "none"]
        inputs = fit(numbers[0])
        scalings = inputs, fit(numbers[1]) if self.test_by_itself else inputs
        for part, (offset, scale) in zip(numbers, scalings, strict=True):
            part -= offset
            part /= scale
        if text:
            encoded = _one_hot([part[:, text] for part in parts], self.most_labels)
            numbers = [np.hstack(pair) for pair in zip(numbers, encoded, strict=True)]
        X_train, X_test = map(np.ascontiguousarray, numbers)
        return Prepared(X_train, X_test, y, inputs, target)


def encoded_width(data: Dataset, most_labels: int) -> int:
    """At most how many columns the prepared inputs have."""
    return data.info.features + sum(count - 1 for count in _label_counts(data, most_labels))


def total_variance(data: Dataset) -> float:
    """At most, of the prepared inputs: the scale of their squared distances.

    The k columns of a label hold 1 − 1/k together, so their number would far overstate it.
    """
    counts = _label_counts(data, MOST_LABELS)
    return round(data.info.features - sum(1 / count for count in counts), 2) or 1


def _label_counts(data: Dataset, most: int) -> list[int]:
    return [min(len(np.unique(data.X[:, column])), most) for column in data.info.categorical]


def _typed(data: Dataset, rows: Array) -> Any:
    """A DataFrame under the table's own column names, with its categories, dates and gaps."""
    import pandas as pd

    info, columns = data.info, []
    for i, values in enumerate(data.X[rows].T):
        if i in info.categorical:
            codes = np.nan_to_num(values, nan=-1).astype(int)
            columns.append(pd.Categorical.from_codes(codes, data.arrays[f"labels {i}"].tolist()))
        elif i in info.dates:
            columns.append(pd.to_datetime((values * 86_400_000).round(), unit="ms"))
        else:
            columns.append(values)
    names = info.columns or [f"x{i + 1}" for i in range(info.features)]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis="columns")


def _impute(parts: list[Array]) -> None:
    """Fill each gap with the median of the first part's column."""
    gaps = [np.isnan(part) for part in parts]
    for column in np.flatnonzero(gaps[0].any(axis=0) | gaps[1].any(axis=0)):
        known = parts[0][~gaps[0][:, column], column]
        filler = np.median(known) if len(known) else 0.0
        for part, missing in zip(parts, gaps, strict=True):
            part[missing[:, column], column] = filler


def _one_hot(parts: list[Array], most_labels: int) -> list[Array]:
    from sklearn.preprocessing import OneHotEncoder  # planning imports this file, and needs speed

    encoder = OneHotEncoder(
        sparse_output=False, handle_unknown="infrequent_if_exist", max_categories=most_labels
    ).fit(parts[0])
    return [encoder.transform(part) for part in parts]
