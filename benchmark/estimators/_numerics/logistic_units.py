"""Gaussian units under a logistic or softmax output, fitted by penalised maximum likelihood.

All parameters lie in one vector, in the order of `Parts`. Unit k's log precision on feature j is
`unit_levels[k] + feature_levels[j] + deviations[k, j]`, so that a prior can let the units share
what they learn about a feature.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from benchmark.estimators._classifier import as_outputs, class_probabilities
from benchmark.estimators._numerics.gaussians import (
    GaussianUnits,
    accumulate,
    add_scaled,
    as_columns,
    copy_into,
    dot,
    exp_in_place,
    fill_units,
    moments,
)
from benchmark.estimators._numerics.jit import in_place, internal, kernel
from benchmark.estimators._scaling import Array

_MEMORY = 8
_RETREATS = 20
_TOLERANCE = 0.003  # nats, summed over the rows
_LEVEL_LIMIT = 100.0


class Parts(NamedTuple):
    """A value for each group of parameters: an array of the group's shape, or one number."""

    centres: Any  # (n_units, n_features)
    deviations: Any  # (n_units, n_features)
    unit_levels: Any  # (n_units,)
    feature_levels: Any  # (n_features,)
    weights: Any  # (n_units, n_outputs)
    biases: Any  # (n_outputs,)

    def flatten(self, like: Parts) -> Array:
        vector = np.empty(sum(part.size for part in like))
        for part, value in zip(like.split(vector), self, strict=True):
            part[...] = value
        return vector

    def split(self, vector: Array) -> Parts:
        """Views of `vector`, in the shapes of these parts."""
        views, start = [], 0
        for part in self:
            views.append(vector[start : start + part.size].reshape(part.shape))
            start += part.size
        return Parts(*views)

    def units(self) -> GaussianUnits:
        levels = self.unit_levels[:, None] + self.feature_levels + self.deviations
        precisions = np.exp(np.clip(levels, -_LEVEL_LIMIT, _LEVEL_LIMIT))
        return GaussianUnits(self.centres, precisions, self.weights)

    def probabilities(self, X: Array) -> Array:
        return class_probabilities(self.units()(X) + self.biases)


class Objective(NamedTuple):
    """Data, an independent Gaussian prior on each parameter, and room for `penalised_loss`."""

    columns: Array  # (n_features, n_samples)
    targets: Array  # (n_outputs, n_samples) probabilities; two classes have one output
    prior_means: Array
    prior_precisions: Array
    point: Parts  # views of the vector `values`
    values: Array
    slopes: Parts  # views of the vector `gradient`
    gradient: Array
    precisions: Array
    activations: Array
    residuals: Array
    row_values: Array  # (2, n_samples)


def make_problem(X: Array, targets: Array, means: Parts, spreads: Parts) -> Objective:
    """`targets` has shape (n_samples, n_outputs); the prior has standard deviations `spreads`."""
    prior = means.flatten(means), spreads.flatten(means) ** -2.0
    values, gradient = np.empty((2, len(prior[0])))
    shapes = means.centres.shape, (len(means.centres), len(X)), targets.T.shape, (2, len(X))
    views = means.split(values), values, means.split(gradient), gradient
    return Objective(as_columns(X), as_columns(targets), *prior, *views, *map(np.empty, shapes))


def fit_units(
    X: Array, probabilities: Array, start: Parts, means: Parts, spreads: Parts, iterations: int
) -> Parts:
    """Descend from `start` toward the most probable parameters, given the rows' classes."""
    problem = make_problem(X, as_outputs(probabilities), means, spreads)
    problem.values[:] = start.flatten(start)
    n_rows, n_features = X.shape
    per_row = Parts(  # rough curvatures for inputs of unit variance
        centres=0.02 * start.units().precisions.mean(),
        deviations=0.02 / n_features,
        unit_levels=0.02,
        feature_levels=0.05 / n_features,
        weights=0.005,
        biases=0.1,
    )
    curvatures = problem.prior_precisions + n_rows * per_row.flatten(start)
    minimise(problem, curvatures, int(iterations), _TOLERANCE)
    return problem.point


@in_place
def penalised_loss(problem: Objective) -> float:
    """Cross-entropy less the log prior at `problem.values`. Fills `problem.gradient`."""
    point, slopes, gradient = problem.point, problem.slopes, problem.gradient
    precisions, activations, residuals = problem.precisions, problem.activations, problem.residuals
    (n_units, n_features), (n_outputs, n_rows) = precisions.shape, residuals.shape
    loss = 0.0
    for index in range(len(gradient)):
        gap = problem.values[index] - problem.prior_means[index]
        gradient[index] = problem.prior_precisions[index] * gap
        loss += 0.5 * gap * gradient[index]

    for k in range(n_units):
        for j in range(n_features):
            level = point.unit_levels[k] + point.feature_levels[j] + point.deviations[k, j]
            precisions[k, j] = min(level, _LEVEL_LIMIT)
        exp_in_place(precisions[k])
    fill_units(problem.columns, point.centres, precisions, activations)
    for c in range(n_outputs):
        bias = point.biases[c]
        for i in range(n_rows):
            residuals[c, i] = bias
        for k in range(n_units):
            accumulate(residuals[c], point.weights[k, c], activations[k])
    pull = problem.row_values[0]
    loss += _cross_entropy(residuals, problem.targets, pull, problem.row_values[1])

    for c in range(n_outputs):
        total = 0.0
        for i in range(n_rows):
            total += residuals[c, i]
        slopes.biases[c] += total
    for k in range(n_units):
        for i in range(n_rows):
            pull[i] = 0.0
        for c in range(n_outputs):
            slopes.weights[k, c] += dot(residuals[c], activations[k])
            accumulate(pull, point.weights[k, c], residuals[c])
        for i in range(n_rows):
            pull[i] *= activations[k, i]
        for j in range(n_features):
            first, second = moments(problem.columns[j], point.centres[k, j], pull)
            slopes.centres[k, j] += precisions[k, j] * first
            by_level = -0.5 * precisions[k, j] * second
            slopes.deviations[k, j] += by_level
            slopes.unit_levels[k] += by_level
            slopes.feature_levels[j] += by_level
    return loss


@internal
def _cross_entropy(logits: Array, targets: Array, largest: Array, totals: Array) -> float:
    """The summed cross-entropy. `logits` becomes its gradient, probabilities less targets."""
    n_outputs, n_rows = logits.shape
    lone = n_outputs == 1  # then the other class has a logit of zero
    for i in range(n_rows):
        largest[i] = 0.0 if lone else -math.inf
    for c in range(n_outputs):
        for i in range(n_rows):
            logit, so_far = logits[c, i], largest[i]
            largest[i] = logit if logit > so_far else so_far
    loss = 0.0
    for i in range(n_rows):
        loss += largest[i]
        totals[i] = -largest[i] if lone else 0.0
    if lone:
        exp_in_place(totals)
    for c in range(n_outputs):
        loss -= dot(targets[c], logits[c])
        accumulate(logits[c], -1.0, largest)
        exp_in_place(logits[c])
        accumulate(totals, 1.0, logits[c])
    for c in range(n_outputs):
        for i in range(n_rows):
            logits[c, i] = logits[c, i] / totals[i] - targets[c, i]
    product = 1.0  # a logarithm for each row would cost as much as all the above
    for i in range(n_rows):
        product *= totals[i]
        if product > 1e200:
            loss, product = loss + math.log(product), 1.0
    return loss + math.log(product)


@kernel
def minimise(problem: Objective, curvatures: Array, iterations: int, tolerance: float) -> None:
    """L-BFGS on `problem.values`, until a step gains less than `tolerance`.

    `curvatures` guesses the Hessian's diagonal, up to a factor. Nocedal, Mathematics of
    Computation 35, 1980; scipy's version spends longer on a step than the loss does.
    """
    values, gradient, size = problem.values, problem.gradient, len(curvatures)
    moves, changes = np.empty((_MEMORY, size)), np.empty((_MEMORY, size))
    products, shares = np.empty(_MEMORY), np.empty(_MEMORY)
    start, start_gradient, uphill = np.empty(size), np.empty(size), np.empty(size)
    loss, stored, scale = penalised_loss(problem), 0, 1.0
    for _ in range(iterations):
        copy_into(start, values)
        copy_into(start_gradient, gradient)
        copy_into(uphill, gradient)
        oldest = max(stored - _MEMORY, 0)
        for age in range(stored - 1, oldest - 1, -1):
            slot = age % _MEMORY
            shares[slot] = dot(moves[slot], uphill) / products[slot]
            accumulate(uphill, -shares[slot], changes[slot])
        for index in range(size):
            uphill[index] *= scale / curvatures[index]
        for age in range(oldest, stored):
            slot = age % _MEMORY
            excess = dot(changes[slot], uphill) / products[slot]
            accumulate(uphill, shares[slot] - excess, moves[slot])

        start_loss, slope, step = loss, dot(uphill, gradient), 1.0
        for _retreat in range(_RETREATS):
            add_scaled(start, -step, uphill, values)
            loss = penalised_loss(problem)
            if loss <= start_loss - 1e-4 * step * slope:
                break
            step *= 0.3
        if not loss <= start_loss:
            copy_into(values, start)
            return
        if start_loss - loss < tolerance and slope < 2 * tolerance:
            return

        accumulate(start, -1.0, values)
        accumulate(start_gradient, -1.0, gradient)
        product, norm = dot(start, start_gradient), 0.0
        for index in range(size):
            norm += start_gradient[index] * start_gradient[index] / curvatures[index]
        if product > 1e-10 * norm:
            slot = stored % _MEMORY
            copy_into(moves[slot], start)  # both negated, which the recursion does not notice
            copy_into(changes[slot], start_gradient)
            products[slot], scale, stored = product, product / norm, stored + 1
        else:  # the loss bends downward here, so longer steps are safe
            stored, scale = 0, 2 * step * scale
