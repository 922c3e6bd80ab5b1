"""Training of the RBF network of Rätsch, Onoda and Müller, Machine Learning 42(3), 2001.

A network's shape is one vector: the centres row by row, then the widths r. Its output weights
are solved anew for each shape, and being optimal they add no term to the gradient.
"""

import math
from typing import NamedTuple

import numpy as np

from benchmark.estimators._numerics.gaussians import accumulate, add_scaled, copy_into, dot
from benchmark.estimators._numerics.jit import in_place, internal, kernel
from benchmark.estimators._numerics.lifted import Lifted, weighted_kmeans
from benchmark.estimators._numerics.products import add_inner_products, aligned_zeros, clear
from benchmark.estimators._numerics.spherical_units import (
    SphericalUnits,
    fill_activations,
    fill_outputs,
)
from benchmark.estimators._scaling import Array

ITERATIONS = 10
RIDGE = 1e-6
_KMEANS_STEPS = 10
_LINE_SEARCH_TRIALS = 8
# Keeps the weighted squares of activations from being slow subnormal numbers.
_LEAST_WEIGHT = 1e-40


class Network(NamedTuple):
    """The weighted problem, and what `network_loss` worked out for the last shape it was given.

    Activations, targets and residuals are kept times the root of their row's weight.
    """

    rows: Lifted  # its `values` are the activations
    ridge: float
    roots: Array  # of the row weights, which sum to 1; padded like the next two
    targets: Array
    residuals: Array
    pulls: Array  # the activations times the residuals
    sums: Array  # of the lifted rows, weighted by the pulls
    gram: Array
    centres: Array
    widths: Array
    weights: Array


class NetworkTrainer:
    """Fits networks to one training set, under `row_weights` that may change between fits."""

    def __init__(
        self, X: Array, y: Array, n_centres: int, iterations: int = ITERATIONS, ridge: float = RIDGE
    ) -> None:
        self._X, self.y, self.row_weights = X, y, np.full(len(y), 1 / len(y))
        self._distinct_rows = np.unique(X, axis=0)
        self._spread = math.sqrt(X.var(axis=0).sum()) or 1.0
        self._iterations = int(iterations)
        k = min(n_centres, len(self._distinct_rows))
        rows = Lifted.of(X, X.mean(axis=0), k)
        height, width = rows.values.shape
        by_row = (width,), (width,), (width,), rows.values.shape
        by_unit = rows.coefficients.shape, (height, height), (k, X.shape[1]), (k,), (k,)
        room = (aligned_zeros(*shape, dtype=np.float64) for shape in by_row + by_unit)
        self.network = Network(rows, float(ridge), *room)

    def fit(self, rng: np.random.RandomState) -> SphericalUnits:
        network, n_rows = self.network, len(self.y)
        roots = np.sqrt(np.maximum(self.row_weights, _LEAST_WEIGHT), out=network.roots[:n_rows])
        np.multiply(roots, self.y, out=network.targets[:n_rows])
        chosen = rng.permutation(len(self._distinct_rows))[: len(network.centres)]
        centres = self._distinct_rows[chosen]
        weighted_kmeans(network.rows, self._X, self.row_weights, centres, _KMEANS_STEPS)
        shape = np.concatenate([centres.ravel(), initial_widths(centres, self._spread)])
        refine(shape, network, self._iterations, self._spread)
        return SphericalUnits(network.centres.copy(), network.widths.copy(), network.weights.copy())


@kernel
def initial_widths(centres: Array, spread: float) -> Array:
    """0.7 d1 + 0.3 d2, from the distances to the two nearest other centres; else `spread`."""
    widths = np.empty(len(centres))
    for k in range(len(centres)):
        first = second = math.inf
        for other in range(len(centres)):
            squares = 0.0
            for j in range(centres.shape[1]):
                gap = centres[k, j] - centres[other, j]
                squares += gap * gap
            if other != k:
                first, second = min(first, squares), min(second, max(first, squares))
        width = 0.7 * math.sqrt(first) + 0.3 * math.sqrt(second if second < math.inf else first)
        widths[k] = width if 1e-9 * spread < width < math.inf else spread
    return widths


@in_place
def network_loss(shape: Array, network: Network) -> float:
    """sum_i w_i (y_i - f_i)² + ridge |a|² at the best output weights a."""
    n_centres, n_features = network.centres.shape
    activations, weights, residuals = network.rows.values, network.weights, network.residuals
    for k in range(n_centres):
        network.widths[k] = shape[n_centres * n_features + k]
        for j in range(n_features):
            network.centres[k, j] = shape[k * n_features + j]
    fill_activations(network.rows, network.centres, network.widths, network.roots)
    for k in range(n_centres):
        weights[k] = dot(activations[k], network.targets)
    clear(network.gram)
    add_inner_products(activations, activations[:n_centres], network.gram)
    _solve_ridge(network.gram, network.ridge, weights)
    fill_outputs(activations, weights, residuals)
    accumulate(residuals, -1.0, network.targets)
    return dot(residuals, residuals) + network.ridge * dot(weights, weights)


@in_place
def network_gradient(shape: Array, network: Network, gradient: Array) -> None:
    """The gradient at `shape`, which must be the last that `network_loss` was given.

    With pulls p_i = w_i (f_i − y_i) g(x_i), a unit's centre c has 4a / r² · Σ p_i (x_i − c), and
    its width 4a / r³ · Σ p_i |x_i − c|².
    """
    (n_centres, n_features), rows, sums = network.centres.shape, network.rows, network.sums
    activations, pulls, residuals = rows.values, network.pulls, network.residuals
    for k in range(n_centres):
        for i in range(len(residuals)):
            pulls[k, i] = activations[k, i] * residuals[i]
    clear(sums)
    add_inner_products(pulls, rows.columns, sums)
    for k in range(n_centres):
        width = network.widths[k]
        factor = 4 * network.weights[k] / (width * width)
        for j in range(n_features):
            offset = network.centres[k, j] - rows.origin[j]
            gradient[k * n_features + j] = factor * (sums[k, j] - offset * sums[k, n_features + 1])
        gradient[n_centres * n_features + k] = factor / width * dot(rows.coefficients[k], sums[k])


@kernel
def refine(shape: Array, network: Network, iterations: int, spread: float) -> None:
    """Polak-Ribière conjugate gradients on `shape`, which `network` describes afterwards."""
    size = len(shape)
    gradient, previous = np.empty(size), np.empty(size)
    direction, trial = np.empty(size), np.empty(size)
    loss = network_loss(shape, network)
    distance = 0.5 * spread
    for iteration in range(iterations):
        network_gradient(shape, network, gradient)
        squares = dot(gradient, gradient)
        beta = (squares - dot(gradient, previous)) / dot(previous, previous) if iteration else 0.0
        if not (beta > 0 and beta * dot(gradient, direction) < squares):
            beta = 0.0  # restart, as the direction would not lead downhill
        for j in range(size):
            direction[j] = (beta * direction[j] if beta else 0.0) - gradient[j]
        copy_into(previous, gradient)
        length, slope = math.sqrt(dot(direction, direction)), dot(gradient, direction)
        if not (length > 0 and slope < 0):
            break
        step, loss = _line_search(shape, direction, loss, slope, distance / length, network, trial)
        if step == 0:
            break
        copy_into(shape, trial)
        distance = step * length


@internal
def _line_search(
    shape: Array,
    direction: Array,
    start_loss: float,
    slope: float,
    step: float,
    network: Network,
    trial: Array,
) -> tuple[float, float]:
    """The best step by repeated parabolas, and its loss; `trial` and `network` are left there."""
    best_step, best_loss, last_step = 0.0, start_loss, 0.0
    for _ in range(_LINE_SEARCH_TRIALS):
        add_scaled(shape, step, direction, trial)
        loss, last_step = network_loss(trial, network), step
        if loss < best_loss:
            best_step, best_loss = step, loss
        elif best_step > 0:
            break
        bend = loss - start_loss - slope * step
        ratio = min(max(-0.5 * slope * step / bend, 0.1), 3.0) if bend > 0 else 3.0
        if best_step > 0 and 0.55 < ratio < 1.8:  # most of the fall on this line is won
            break
        step *= ratio
    if last_step != best_step:
        add_scaled(shape, best_step, direction, trial)
        network_loss(trial, network)
    return best_step, best_loss


@internal
def _solve_ridge(gram: Array, ridge: float, vector: Array) -> None:
    """Solve (gram + ridge I) x = vector in place, by Cholesky on the lower triangle."""
    size = len(vector)
    for row in range(size):
        for column in range(row + 1):
            rest = gram[row, column]
            for k in range(column):
                rest -= gram[row, k] * gram[column, k]
            if column < row:
                gram[row, column] = rest / gram[column, column]
            else:
                gram[row, row] = math.sqrt(max(rest, 0.0) + ridge)
        for k in range(row):
            vector[row] -= gram[row, k] * vector[k]
        vector[row] /= gram[row, row]
    for row in range(size - 1, -1, -1):
        vector[row] /= gram[row, row]
        for k in range(row):
            vector[k] -= gram[row, k] * vector[row]
