"""Orthogonal forward selection of Gaussian units by their leave-one-out error.

The recursions and their symbols are those of Chen, Hong and Harris, WCCI 2006. A candidate unit
is one vector: its centre, then the logarithms of its variances.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from benchmark.estimators._numerics.boosting_search import boosting_search
from benchmark.estimators._numerics.gaussians import (
    GaussianUnits,
    accumulate,
    as_columns,
    dot,
    exp_in_place,
    fill_exponents,
)
from benchmark.estimators._numerics.jit import in_place, kernel
from benchmark.estimators._scaling import Array

# A column that keeps less of its squared length than this is nearly dependent on those chosen.
_INDEPENDENCE = 1e-8
_SMALLEST_ETA = 1e-12


class Stage(NamedTuple):
    """The units chosen so far, and the room in which `loo_cost` tries one more."""

    columns: Array  # (n_features, n_samples)
    y: Array  # -1 or +1
    ridge: float
    basis: Array  # (n_units, n_samples): the orthogonal columns p
    squared_norms: Array
    phi: Array
    eta: Array
    precisions: Array  # the candidate's, like the rest
    column: Array
    projections: Array
    next_phi: Array
    next_eta: Array

    @classmethod
    def empty(cls, X: Array, y: Array, ridge: float) -> Self:
        n_rows, n_features = X.shape
        chosen = np.empty((0, n_rows)), np.empty(0), np.zeros(n_rows), np.ones(n_rows)
        room = (np.empty(size) for size in (n_features, n_rows, 0, n_rows, n_rows))
        return cls(as_columns(X), y, float(ridge), *chosen, *room)


class ForwardSelection:
    """A model that grows by one unit at a time."""

    def __init__(self, X: Array, y: Array, ridge: float) -> None:
        self.stage = Stage.empty(X, y, ridge)
        self._units: list[Array] = []
        self._projections: list[Array] = []

    def add(self, unit: Array) -> None:
        stage = self.stage
        loo_cost(unit, stage)
        self._units.append(unit)
        self._projections.append(stage.projections)
        self.stage = stage._replace(
            basis=np.vstack([stage.basis, stage.column]),
            squared_norms=np.append(stage.squared_norms, stage.column @ stage.column),
            phi=stage.next_phi.copy(),
            eta=stage.next_eta.copy(),
            projections=np.empty(len(self._units)),
        )

    def model(self) -> GaussianUnits:
        """The chosen units, with the weights that solve A w = theta."""
        stage = self.stage
        theta = stage.basis @ stage.y / (stage.squared_norms + stage.ridge)
        triangle = np.eye(len(theta))
        for unit, projections in enumerate(self._projections):
            triangle[:unit, unit] = projections
        centres, log_variances = np.hsplit(np.array(self._units), 2)
        return GaussianUnits(centres, np.exp(-log_variances), solve_triangular(triangle, theta))


@in_place
def loo_cost(unit: Array, stage: Stage) -> float:
    """The count of leave-one-out errors with `unit` added, plus a fraction that breaks ties.

    The fraction grows with the leave-one-out squared error. Without it the first stage would be
    flat, since a lone unit has one sign everywhere. A rejected unit costs more than any other.
    """
    n_features, n_rows = stage.columns.shape
    precisions, p, y = stage.precisions, stage.column, stage.y
    for j in range(n_features):
        precisions[j] = -unit[n_features + j]
    exp_in_place(precisions)
    fill_exponents(stage.columns, unit, precisions, p)
    exp_in_place(p)
    full_norm = dot(p, p)
    for k in range(len(stage.basis)):
        stage.projections[k] = dot(stage.basis[k], p) / stage.squared_norms[k]
        accumulate(p, -stage.projections[k], stage.basis[k])
    norm = dot(p, p)
    if not norm > _INDEPENDENCE * max(full_norm, 1.0):
        return n_rows + 1.0

    shrink = 1 / (norm + stage.ridge)
    theta = dot(p, y) * shrink
    phi, eta, next_phi, next_eta = stage.phi, stage.eta, stage.next_phi, stage.next_eta
    errors = squares = 0.0
    for i in range(n_rows):
        leverage = p[i] * p[i] * shrink
        new_phi, new_eta = phi[i] + y[i] * theta * p[i] - leverage, eta[i] - leverage
        next_phi[i], next_eta[i] = new_phi, new_eta
        margin = new_phi / (new_eta if new_eta > _SMALLEST_ETA else _SMALLEST_ETA)
        errors += 1.0 if margin <= 0 else 0.0
        squares += (1 - margin) * (1 - margin)
    return errors + min(squares / (squares + n_rows), 0.999)


@kernel
def search_unit(
    stage: Stage, starts: Array, low: Array, high: Array, iterations: int, tolerance: float
) -> tuple[Array, float]:
    """The best next unit that the boosting search finds, and its `loo_cost`."""
    return boosting_search(loo_cost, stage, starts, low, high, iterations, tolerance)
