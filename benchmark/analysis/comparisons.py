"""Comparing methods: on the splits that they share, and by ranks across datasets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmark.analysis.intervals import LEVEL, p_value, t_quantile
from benchmark.analysis.summary import by_split
from benchmark.data.dataset import Array
from benchmark.metrics import Metric
from benchmark.study.record import Design, Pairing
from benchmark.study.scoring import Sample

ALPHA = 1 - LEVEL
MOST_AUTOCORRELATION = 0.9
TESTS: dict[Pairing, str] = {
    "overlapping": "corrected t-test",
    "consecutive": "t-test for a time series",
    "rows": "bootstrap of the test rows",
}


class Difference(NamedTuple):
    """One method's score less another's, on the `splits` that both have. A tie is no win."""

    splits: int
    difference: float
    low: float
    high: float
    p: float
    wins: int
    losses: int

    @property
    def is_clear(self) -> bool:
        return self.p < ALPHA

    def reversed(self) -> Difference:
        splits, difference, low, high, p, wins, losses = self
        return Difference(splits, 0 - difference, 0 - high, 0 - low, p, losses, wins)


class Ranking(NamedTuple):
    """`loss_ratio` is the geometric mean of the distance from a perfect score, over the first
    method's; it is NaN unless one metric with such a score leads everywhere."""

    mean_ranks: pd.Series
    loss_ratio: pd.Series
    datasets: int
    friedman_p: float
    critical_difference: float
    left_out: list[str]


def compare(design: Design, one: Sample, other: Sample, metric: Metric | None) -> Difference | None:
    """By the test that suits the design. With no metric, it compares the models' sizes."""
    samples, one_split = (one, other), design.pairing == "rows"
    values = [s.scores[metric.name]["test"] if metric else s.trials["model_size"] for s in samples]
    first, second = (by_split(*pair, one_split) for pair in zip(values, samples, strict=True))
    if not len(differences := (first - second).dropna().to_numpy()):
        return None
    if one_split:
        seeds = sum(v.var() / v.count() for v in values if v.count() > 1)
        rows = _row_variance(*(s.deviations[metric.name] for s in samples)) if metric else 0
        variance, degrees = rows + seeds, design.test_rows - 1
    elif design.pairing == "consecutive":
        variance, degrees = consecutive_variance(differences), len(differences) - 1
    else:
        ratio = design.test_rows / design.train_rows
        variance, degrees = overlapping_variance(differences, ratio), len(differences) - 1
    mean, gains = differences.mean(), (metric.sign if metric else -1) * differences.round(12)
    reach = t_quantile(degrees) * math.sqrt(variance) if degrees else math.nan
    p = p_value(mean, math.sqrt(variance), degrees)
    counts = int((gains > 0).sum()), int((gains < 0).sum())
    return Difference(len(differences), mean, mean - reach, mean + reach, p, *counts)


def overlapping_variance(differences: Array, test_to_train: float) -> float:
    """Of their mean, after Nadeau and Bengio, allowing for the rows that splits share."""
    count = len(differences)
    return differences.var(ddof=1) * (1 / count + test_to_train) if count > 1 else math.nan


def consecutive_variance(differences: Array) -> float:
    """Of their mean, as in Diebold and Mariano's test, taking them for a first-order process."""
    count, centred = len(differences), differences - differences.mean()
    if count < 2 or not (squares := centred @ centred):
        return 0 if count > 1 else math.nan
    lagged = centred[1:] @ centred[:-1] / squares
    lagged = np.clip(lagged + (1 + 3 * lagged) / count, 0, MOST_AUTOCORRELATION)  # less its bias
    return float(differences.var(ddof=1) / count * (1 + lagged) / (1 - lagged))


def _row_variance(one: Array, other: Array) -> float:
    return pd.Series(one - other).var() if len(one) == len(other) else math.nan


def holm(p_values: Array) -> Array:
    """Holm's adjusted p-values. A NaN stays, and does not count as a test."""
    tests = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[tests] = np.maximum.accumulate(p_values[tests] * np.arange(len(tests), 0, -1))
    return np.minimum(adjusted, 1)


def rank(means: pd.DataFrame, metrics: Sequence[Metric]) -> Ranking | None:
    """From a row of mean scores, and a metric, for each dataset. A method needs every dataset."""
    whole = means.dropna(axis="columns")
    datasets, methods = whole.shape
    if datasets < 2 or methods < 2:
        return None
    from scipy import stats

    ranks = whole.mul([-metric.sign for metric in metrics], axis="index").rank(axis="columns")
    losses = (whole - (metrics[0].best if len(set(metrics)) == 1 else math.nan)).abs()
    with np.errstate(all="ignore"):  # all tied, or a loss of 0
        p = stats.friedmanchisquare(*ranks.T.to_numpy()).pvalue if methods > 2 else math.nan
        ratio = np.exp(np.log(losses.div(losses.iloc[:, 0], axis="index")).mean(skipna=False))
    nemenyi = stats.studentized_range.ppf(LEVEL, methods, np.inf) / math.sqrt(2)
    critical = nemenyi * math.sqrt(methods * (methods + 1) / (6 * datasets))
    left_out = [name for name in means if name not in whole]
    return Ranking(ranks.mean(), ratio, datasets, p, critical, left_out)
