"""The metrics. No trial imports this file, so a new one invalidates no stored fit."""

import hashlib
import inspect
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from benchmark.data.dataset import Array, Task
from benchmark.names import canonical, resolve
from benchmark.prediction import Output, Prediction


@dataclass(frozen=True)
class Metric:
    """A function of the truth and a prediction, with all that the suite must know about it.

    `best` and `worst` are the ends of its range, and so give its direction. A verdict is
    inconclusive if its interval's half-width passes `widest`. With `decimals` None the metric is
    in the target's units: it shows four digits, and `widest` is a share of the printed score.
    If it `stacks`, the function also takes a column for each of many fits.
    """

    name: str
    label: str
    task: Task
    function: Callable[[Array, Any], Any]
    best: float
    worst: float
    widest: float
    decimals: int | None = 4
    needs: Output = "values"
    stacks: bool = False
    csv_name: str = ""

    @property
    def sign(self) -> int:
        """+1 if higher is better, else −1."""
        return 1 if self.best > self.worst else -1

    @property
    def bounds(self) -> tuple[float, float]:
        return min(self.best, self.worst), max(self.best, self.worst)

    @property
    def column(self) -> str:
        return self.csv_name or self.name

    @cached_property
    def digest(self) -> str:
        source = f"{self.name} {self.sign} {inspect.getsource(self.function)}"
        return hashlib.sha256(source.encode()).hexdigest()

    def scores(self, tests: Sequence[tuple[Array, Prediction]]) -> Array:
        """A score for each (truth, prediction); NaN if it is undefined, or lacks what it needs."""
        found, by_length = np.full(len(tests), np.nan), defaultdict(list)
        for i, (truth, prediction) in enumerate(tests):
            if prediction.get(self.needs) is not None:
                by_length[len(truth)].append(i)
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            np.errstate(all="ignore"),
        ):
            for places in by_length.values():
                alike = [tests[i] for i in places]
                if self.stacks:
                    truths, predictions = zip(*alike, strict=True)
                    parts = zip(*predictions, strict=True)
                    stacked = (None if any(a is None for a in p) else np.array(p).T for p in parts)
                    found[places] = self.function(np.array(truths).T, Prediction._make(stacked))
                else:
                    found[places] = [self.function(*test) for test in alike]
        return np.where(np.isfinite(found), found, np.nan)

    def form(self, like: float) -> str:
        """The format for scores about as large as `like`."""
        if self.decimals is not None:
            return f".{self.decimals}f"
        digits = 3 - math.floor(math.log10(abs(like))) if like and math.isfinite(like) else 3
        return f".{max(digits, 0)}f" if digits < 10 else ".3e"


def _sklearn() -> Any:
    return import_module("sklearn.metrics")  # it loads slowly, and remembered scores need none


def _r2(truth: Array, predicted: Any) -> Any:
    found = _sklearn().r2_score(truth, predicted.values, multioutput="raw_values")
    return np.where(np.ptp(truth, axis=0) > 0, found, np.nan)


def _rmse(truth: Array, predicted: Any) -> Any:
    return _sklearn().root_mean_squared_error(truth, predicted.values, multioutput="raw_values")


def _mae(truth: Array, predicted: Any) -> Any:
    return _sklearn().mean_absolute_error(truth, predicted.values, multioutput="raw_values")


def _log_likelihood(truth: Array, predicted: Any) -> Any:
    z = (truth - predicted.values) / predicted.spread
    return np.mean(-0.5 * z * z - np.log(predicted.spread * math.sqrt(2 * math.pi)), axis=0)


def _error(truth: Array, predicted: Any) -> float:
    return 100 * _sklearn().zero_one_loss(truth, predicted.values, normalize=False) / len(truth)


def _accuracy(truth: Array, predicted: Any) -> float:
    return 100 * _sklearn().accuracy_score(truth, predicted.values)


def _balanced_accuracy(truth: Array, predicted: Any) -> float:
    return 100 * _sklearn().balanced_accuracy_score(truth, predicted.values)


def _auc(truth: Array, predicted: Any) -> float:
    """With more than two classes, the mean over those present of each against the rest."""
    scores, present = predicted.get("scores"), np.unique(truth)
    if len(present) < 2:
        return math.nan
    if scores.shape[1] <= 2:
        return _sklearn().roc_auc_score(truth, scores[:, -1])
    return float(np.mean([_sklearn().roc_auc_score(truth == c, scores[:, c]) for c in present]))


def _log_loss(truth: Array, predicted: Any) -> float:
    classes = range(predicted.probabilities.shape[1])
    return _sklearn().log_loss(truth, predicted.probabilities, labels=classes)


# The first of each task is its default.
# fmt: off
METRICS = {metric.name: metric for metric in [
    Metric("r2", "R²", "regression", _r2, best=1, worst=-math.inf, widest=0.05, stacks=True),
    Metric("rmse", "RMSE", "regression", _rmse, 0, math.inf, 0.2, decimals=None, stacks=True),
    Metric("mae", "MAE", "regression", _mae, 0, math.inf, 0.2, decimals=None, stacks=True),
    Metric("log-likelihood", "log-likelihood", "regression", _log_likelihood, math.inf, -math.inf,
           0.2, decimals=3, needs="spread", stacks=True),
    Metric("error", "error, %", "classification", _error, 0, 100, 5, decimals=2,
           csv_name="error_percent"),
    Metric("accuracy", "accuracy, %", "classification", _accuracy, 100, 0, 5, decimals=2),
    Metric("balanced-accuracy", "balanced accuracy, %", "classification", _balanced_accuracy,
           100, 0, 5, decimals=2),
    Metric("auc", "AUC", "classification", _auc, 1, 0, 0.05, needs="scores"),
    Metric("log-loss", "log-loss", "classification", _log_loss, 0, math.inf, 0.1,
           needs="probabilities"),
]}
# fmt: on


def find_metric(name: str) -> Metric:
    """By its name, or by its name in the CSV files."""
    by_column = {canonical(metric.column): metric for metric in METRICS.values()}
    return by_column.get(canonical(name)) or METRICS[resolve(name, METRICS, "metric")]


def default_metric(task: Task) -> Metric:
    return next(metric for metric in METRICS.values() if metric.task == task)
