"""The inputs that the sigmoids see: each feature, and a logarithm-like copy of each skewed one."""

from typing import NamedTuple, Self

import numpy as np

from benchmark.estimators._scaling import Array, Scaling

SKEWED = 1.0
# A copy of a column with this few values would say nothing new.
FEW_VALUES = 4
# Where a copy turns from linear to logarithmic, in mean distances from the short tail's end.
KNEES = 2.0 ** np.arange(-4, 5)
# How far beyond its training range a feature is followed, as a share of that range.
MARGIN = 0.1


class InputWarp(NamedTuple):
    """Clip the features, then append the standardised asinh((x − origin) / knee) of `columns`.

    The plain column stays, since the target may well be linear in it; the prior picks between them.
    A feature with two values becomes 0 or 1: as a z-score, a rare label would outweigh the rest.
    """

    indicators: Scaling
    low: Array  # (n_features,)
    high: Array
    columns: Array  # (n_skewed,)
    knees: Scaling
    scaling: Scaling

    @classmethod
    def fit(cls, X: Array, weights: Array) -> Self:
        """Choose the copies for X of shape (n_samples, n_features), each as symmetric as can be."""
        low, high = X.min(axis=0), X.max(axis=0)
        binary = ((low == X) | (high == X)).all(axis=0) & (low < high)
        indicators = Scaling(np.where(binary, low, 0), np.where(binary, high - low, 1))
        columns, origins, knees = [], [], []
        for column in np.flatnonzero(~binary):
            values = X[:, column]
            skewness = _skewness(values, weights)
            if abs(skewness) > SKEWED and len(np.unique(values)) > FEW_VALUES:
                origin = values.min() if skewness > 0 else values.max()
                choices = KNEES * np.average(values - origin, weights=weights)
                copies = np.arcsinh((values - origin)[:, None] / choices)
                columns.append(column)
                origins.append(origin)
                knees.append(choices[np.abs(_skewness(copies, weights)).argmin()])
        skewed, bend = np.array(columns, np.intp), Scaling(np.array(origins), np.array(knees))
        copies = np.arcsinh(bend.apply(X[:, skewed]))
        scaling = Scaling.zscore(copies, weights=weights) if columns else bend
        margin = MARGIN * (high - low) * ~binary
        return cls(indicators, low - margin, high + margin, skewed, bend, scaling)

    def apply(self, X: Array) -> Array:
        """Shape (len(X), n_features + n_skewed)."""
        return self.complete(self.indicators.apply(np.clip(X, self.low, self.high)))

    def complete(self, features: Array) -> Array:
        """Append the copies to what stands first in the result of `apply`."""
        copies = np.arcsinh(self.knees.apply(features[:, self.columns]))
        return np.hstack([features, self.scaling.apply(copies)])


def _skewness(values: Array, weights: Array) -> Array:
    scores = Scaling.zscore(values, weights=weights).apply(values)
    return np.average(scores * scores * scores, axis=0, weights=weights)
