"""Weighted rows, and how a model's scores relate to their targets."""

from typing import NamedTuple, Self

import numpy as np

from benchmark.estimators._classifier import as_outputs, class_probabilities
from benchmark.estimators._numerics.batch_kernel import AMOUNTS, CLASSES, SPREAD
from benchmark.estimators._scaling import Array

LEAST_PROBABILITY = 1e-7


class Data(NamedTuple):
    """Targets are standardised amounts, the outputs' probabilities, or logs of squared errors."""

    X: Array  # (n_rows, n_features)
    targets: Array  # (n_rows, n_outputs)
    weights: Array  # (n_rows,); a weight of 1 is the evidence of one row
    likelihood: int = AMOUNTS

    @property
    def of_classes(self) -> bool:
        return self.likelihood == CLASSES

    def take(self, rows: Array) -> Self:
        return self._replace(X=self.X[rows], targets=self.targets[rows], weights=self.weights[rows])

    def means(self, scores: Array) -> Array:
        """The amounts, probabilities or variances that `scores` (n_rows, n_outputs) stand for."""
        if self.likelihood == SPREAD:
            return np.exp(scores, dtype=float)
        return as_outputs(class_probabilities(scores)) if self.of_classes else scores

    def scores(self, means: Array) -> Array:
        """The inverse of `means`."""
        if not self.of_classes:
            return np.log(means) if self.likelihood == SPREAD else means
        logs = _log(means)
        return logs - (_log(1 - means) if means.shape[1] == 1 else logs.mean(axis=1)[:, None])

    def loss(self, scores: Array) -> float:
        """The weighted mean of the squared errors, or of the cross-entropies."""
        means = self.means(scores)
        losses = -self.targets * _log(means) if self.of_classes else (means - self.targets) ** 2
        if self.of_classes and means.shape[1] == 1:
            losses -= (1 - self.targets) * _log(1 - means)
        return float((self.weights @ losses).sum() / self.weights.sum())

    def mean_target(self) -> Array:
        """Shape (n_outputs,)."""
        return np.average(self.targets, axis=0, weights=self.weights)

    def baseline(self) -> Array:
        """The best constant scores, of shape (1, n_outputs)."""
        return self.scores(self.mean_target()[None])


def _log(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))
