"""The inputs as trees see them, and a cut in them as a steep sigmoid of the network's inputs."""

from typing import NamedTuple, Self

import numpy as np

from benchmark.estimators._numerics.level_trees import LevelTable
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.likelihood import Data

MOST_LEVELS = 1024
# A sigmoid's argument at the training values on either side of its cut.
STEEPNESS = 12.0
# With this many labels, a column is also ordered by their mean targets, so that a cut parts sets.
MANY_LABELS = 4
# Of such a column, rarer labels than this share of the rows get no cut of their own.
RARE = 0.02
# A label's mean target counts this many rows more, at the overall mean.
PRIOR_ROWS = 5.0
FEW_ROWS = 10
ORDERS = 2


class Axis(NamedTuple):
    """The value Σ slopes·u[columns], with the training values just below and above each cut."""

    columns: Array
    slopes: Array
    below: Array
    above: Array

    @classmethod
    def fit(cls, columns: Array, slopes: Array, X: Array) -> Self:
        values = X[:, columns] @ slopes
        distinct = np.unique(values)
        # A gap that is mere rounding would need a sigmoid too steep to evaluate.
        cuts = np.flatnonzero(np.diff(distinct) > 1e-9 * np.abs(distinct).max())
        if len(cuts) >= MOST_LEVELS:
            quantiles = np.quantile(values, np.linspace(0, 1, MOST_LEVELS - 1))
            cuts = np.unique(cuts.take(np.searchsorted(distinct[cuts], quantiles), mode="clip"))
        return cls(columns, slopes, distinct[cuts], distinct[cuts + 1])

    def levels(self, values: Array) -> Array:
        return np.searchsorted((self.below + self.above) / 2, values)


class Levels(NamedTuple):
    """One axis for each feature, and further ones that order one-hot columns by their effect."""

    axes: list[Axis]
    n_inputs: int

    @classmethod
    def fit(cls, data: Data, n_features: int, folds: Array) -> tuple[Self, Array]:
        """Also the training rows' levels, where a label of few rows has its effect in other folds.

        With a row's own target in it, that effect would give the target away.
        """
        X, axes, values = data.X, [], []
        for columns in feature_columns(X[:, :n_features]):
            shares, many = X[:, columns].mean(axis=0), len(columns) >= MANY_LABELS
            mirrored = len(columns) == 2 and np.isclose(shares.sum(), 1)
            for column in columns[shares >= RARE] if many else columns[int(mirrored) :]:
                axes.append(Axis.fit(np.array([column]), np.ones(1), X))
                values.append(X[:, column])
            if many:
                effects, unseen = _effects(data._replace(X=X[:, columns]), folds)
                axes += [Axis.fit(columns, slopes, X) for slopes in effects.T]
                values += list(unseen.T)
        levels = [axis.levels(column) for axis, column in zip(axes, values, strict=True)]
        return cls(axes, X.shape[1]), np.array(levels, np.uint16)

    def table(self, levels: Array) -> LevelTable:
        return LevelTable(
            levels, np.array([len(a.below) for a in self.axes]), np.zeros(len(levels))
        )

    def apply(self, X: Array) -> Array:
        """Shape (n_axes, len(X))."""
        return np.array([a.levels(X[:, a.columns] @ a.slopes) for a in self.axes], np.uint16)

    def sigmoid(self, axis: int, level: int, upper: bool) -> tuple[Array, float]:
        """The weights and bias of a sigmoid that is 1 on one side of the cut above `level`."""
        columns, slopes, below, above = self.axes[axis]
        middle, half_gap = (above[level] + below[level]) / 2, (above[level] - below[level]) / 2
        if len(columns) > 1:  # all that matters is which labels pass
            none = float(middle < 0)
            slopes, middle, half_gap = (slopes > middle) - none, 0.5 - none, 0.5
        weights, steepness = np.zeros(self.n_inputs), STEEPNESS / half_gap * (1 if upper else -1)
        weights[columns] = steepness * slopes
        return weights, -steepness * middle


def are_indicators(X: Array) -> Array:
    """Whether each column holds zeros and ones alone."""
    return ((X == 0) | (X == 1)).all(axis=0)


def feature_columns(X: Array) -> list[Array]:
    """Each feature's columns: one, or neighbours of zeros and ones that never share a one."""
    binary, starts, taken = are_indicators(X), [], None
    for column, ones in enumerate(X.T == 1):
        if binary[column] and taken is not None and not (taken & ones).any():
            taken |= ones
        else:
            starts.append(column)
            taken = ones.copy() if binary[column] else None
    return np.split(np.arange(X.shape[1]), starts[1:])


def _effects(labels: Data, folds: Array) -> tuple[Array, Array]:
    """Each label's shrunk mean target along its main directions; and each training row's."""
    X, targets, weights, _ = labels
    centred = targets - labels.mean_target()

    def means(weights: Array) -> Array:
        return X.T @ (weights[:, None] * centred) / (weights @ X + PRIOR_ROWS)[:, None]

    effects = means(weights)
    directions = np.linalg.svd(effects * np.sqrt(weights @ X)[:, None], False)[2][:ORDERS].T
    unseen, few = np.zeros_like(targets), (weights @ X < FEW_ROWS)[:, None]
    for fold in np.unique(folds):
        without = np.where(few, means(weights * (folds != fold)), effects)
        unseen[folds == fold] = X[folds == fold] @ without
    return effects @ directions, unseen @ directions
