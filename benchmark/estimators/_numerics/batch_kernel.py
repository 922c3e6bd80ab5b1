"""Compiled mini-batch steps on a weighted sum of products of sigmoids.

All arrays are float32 and C-contiguous, and `batch_network` lays them out. Rows come in multiples
of LANES, their columns in multiples of TILE, and products in multiples of WIDE_LANES. The flat
parameters are the weights, of shape (n_inputs, n_factors, n_products), then the output weights, of
shape (n_outputs, n_products), then an intercept for each output.

Training moves a *position*: the parameters before scaling, then the logarithm of a scale for each
input's weights, of one for the output weights, and of one that all features' weights share.
"""

from typing import NamedTuple

import numpy as np

from benchmark.estimators._numerics.descent_kernel import lane_sigmoid
from benchmark.estimators._numerics.jit import in_place, inlined, internal
from benchmark.estimators._numerics.products import TILE, add_times, load_four, multiply
from benchmark.estimators._numerics.simd import (
    LANES,
    WIDE_LANES,
    advance,
    at_least,
    at_most,
    keep_rolled,
    load,
    load_wide,
    multiply_add,
    pointer_to,
    splat,
    store,
    total,
)
from benchmark.estimators._scaling import Array

# The share of each step's squared gradient in the running estimate of the curvature.
CURVATURE_RATE = 0.03
# Keeps an unused parameter's curvature from decaying into slow subnormal numbers.
LEAST_CURVATURE = 1e-3
# A parameter that is given this in place of a precision does not move.
FROZEN = -1.0
# Surer logits count as this sure, since their errors would lead to slow subnormal numbers.
_SUREST = 16.0

# The likelihoods. A score is a mean, a logit, or the logarithm of a Student-t's squared scale.
AMOUNTS, CLASSES, SPREAD = range(3)
SPREAD_TAILS = 5.0

Triple = tuple[Array, Array, Array]


class Rates(NamedTuple):
    """The constants of a step."""

    step_size: float
    persistence: float  # the share of the momentum that a step keeps
    kick: float  # the standard deviation of the noise that it adds
    gradient_scale: float  # from a batch's gradient to the log-likelihood's
    curvature_scale: float  # from that gradient's square to a curvature


@internal
def _forward(parameters: Array, rows: Array, scratch: Triple) -> None:
    """Fill the sigmoids (n_rows, n_units), products (n_rows, n_products) and scores (·, n_rows)."""
    sigmoids, products, scores = scratch
    (n_rows, n_inputs), n_units, n_products = rows.shape, sigmoids.shape[1], products.shape[1]
    weights, units, n_factors = pointer_to(parameters), pointer_to(sigmoids), n_units // n_products
    multiply(pointer_to(rows), (n_inputs, 1), weights, units, (n_rows, n_inputs, n_units))
    for vector in range(n_rows * n_units // WIDE_LANES):
        store(units, vector * WIDE_LANES, lane_sigmoid(load_wide(units, vector * WIDE_LANES)))
    for panel in range(n_products // WIDE_LANES):
        p = panel * WIDE_LANES
        for row in range(n_rows):
            product = load_wide(units, row * n_units + p)
            for factor in range(1, n_factors):
                keep_rolled()
                product = product * load_wide(units, row * n_units + factor * n_products + p)
            store(pointer_to(products), row * n_products + p, product)
    for output in range(len(scores)):
        outputs = advance(weights, n_inputs * n_units + output * n_products)
        intercept = parameters[len(parameters) - len(scores) + output]
        for tile in range(n_rows // TILE):
            four = advance(pointer_to(products), tile * TILE * n_products)
            terms = splat(0), splat(0), splat(0), splat(0)
            for p in range(0, n_products, LANES):
                keep_rolled()
                terms = add_times(terms, load_four(advance(four, p), n_products), load(outputs, p))
            for row in range(TILE):
                scores[output, tile * TILE + row] = total(terms[row]) + intercept


@internal
def to_probabilities(scores: Array) -> None:
    """The softmax of each row's scores, in place. A lone score is log odds."""
    n_outputs, n_rows = scores.shape
    for row in range(0, n_rows, LANES):
        logits = advance(pointer_to(scores), row)
        if n_outputs == 1:
            store(logits, 0, lane_sigmoid(at_most(at_least(load(logits, 0), -_SUREST), _SUREST)))
            continue
        largest, odds = load(logits, 0), splat(0)
        for i in range(n_rows, scores.size, n_rows):
            largest = at_least(largest, load(logits, i))
        for i in range(0, scores.size, n_rows):
            share = lane_sigmoid(at_least(load(logits, i) - largest, -_SUREST))
            store(logits, i, share / (1 - share))  # the exponential
            odds = odds + load(logits, i)
        for i in range(0, scores.size, n_rows):
            store(logits, i, load(logits, i) / odds)


@internal
def _to_errors(likelihood: int, targets: Array, scores: Array) -> None:
    """Replace each score by the loss's derivative in it. SPREAD's targets are log residual²."""
    if likelihood == SPREAD:
        for row in range(0, len(targets), LANES):
            excess = load(pointer_to(targets), row) - load(pointer_to(scores), row)
            pull = lane_sigmoid(excess - np.log(SPREAD_TAILS))
            store(pointer_to(scores), row, 0.5 - pull * (0.5 * SPREAD_TAILS + 0.5))
        return
    if likelihood == CLASSES:
        to_probabilities(scores)
    for output in range(len(scores)):
        for row in range(len(targets)):
            scores[output, row] -= targets[row, output]


@internal
def _backward(parameters: Array, rows: Array, scratch: Triple, out: Array) -> None:
    """Fill `out` with Σ errors·∂scores/∂parameters, from what `_forward` left.

    The errors are in the place of the scores. Overwrites the sigmoids.
    """
    sigmoids, products, errors = scratch
    (n_rows, n_inputs), n_units, n_products = rows.shape, sigmoids.shape[1], products.shape[1]
    n_weights, n_factors = n_inputs * n_units, n_units // n_products
    units, gradient = pointer_to(sigmoids), pointer_to(out)
    for panel in range(n_products // WIDE_LANES):
        p = panel * WIDE_LANES
        outputs = advance(pointer_to(parameters), n_weights + p)
        values = advance(pointer_to(products), p)
        for row in range(n_rows):
            term = load_wide(outputs, 0) * errors[0, row]
            for output in range(1, len(errors)):
                keep_rolled()
                term = multiply_add(
                    load_wide(outputs, output * n_products), errors[output, row], term
                )
            term = term * load_wide(values, row * n_products)
            for factor in range(n_factors):
                keep_rolled()
                unit = row * n_units + factor * n_products + p
                store(units, unit, term - term * load_wide(units, unit))
        for output in range(len(errors)):
            even = odd = load_wide(outputs, 0) * 0  # two sums, so that neither waits for itself
            for row in range(0, n_rows, 2):
                pair = advance(values, row * n_products)
                even = multiply_add(load_wide(pair, 0), errors[output, row], even)
                odd = multiply_add(load_wide(pair, n_products), errors[output, row + 1], odd)
            store(gradient, n_weights + output * n_products + p, even + odd)
    for output in range(len(errors)):
        intercept_gradient = np.float32(0)
        for row in range(n_rows):
            intercept_gradient += errors[output, row]
        out[n_weights + len(errors) * n_products + output] = intercept_gradient
    multiply(pointer_to(rows), (1, n_inputs), units, gradient, (n_inputs, n_rows, n_units))


@inlined
def _scaled_span(group: int, n_inputs: int, scratch: Triple) -> tuple[int, int]:
    """Where the parameters lie that share a scale: an input's weights, or the output weights."""
    n_units, n_outputs = scratch[0].shape[1], scratch[1].shape[1] * len(scratch[2])
    return group * n_units, group * n_units + (n_units if group < n_inputs else n_outputs)


@internal
def _rescale(position: Array, n_features: int, scratch: Triple, values: Array, out: Array) -> None:
    """Fill `out`, as long as the flat parameters, with `values` times the position's scales."""
    source, target, n_inputs = pointer_to(values), pointer_to(out), len(position) - len(out) - 2
    for group in range(n_inputs + 1):
        shared = position[-1] if group < n_features else np.float32(0)
        scale = np.exp(position[len(out) + group] + shared)
        start, stop = _scaled_span(group, n_inputs, scratch)
        for i in range(start, stop, WIDE_LANES):
            store(target, i, load_wide(source, i) * scale)
    for i in range(len(out) - len(scratch[2]), len(out)):
        out[i] = values[i]


@in_place
def batch_gradient(
    position: Array,
    n_features: int,
    likelihood: int,
    batch: Triple,
    scratch: Triple,
    parameters: Array,
    out: Array,
) -> float:
    """Fill `out` with the weighted loss's gradient in the position; return Σ weights·errors².

    `batch` is the rows, targets (n_rows, n_outputs) and weights. The loss is the negative
    log-likelihood, with unit noise for AMOUNTS. `parameters` receives the scaled parameters.
    """
    (rows, targets, weights), errors = batch, scratch[2]
    n_inputs, n_parameters, squares = rows.shape[1], len(parameters), 0.0
    _rescale(position, n_features, scratch, position, parameters)
    _forward(parameters, rows, scratch)
    _to_errors(likelihood, targets, errors)
    for output in range(len(errors)):
        for row in range(len(rows)):
            error = errors[output, row]
            errors[output, row] = error * weights[row]
            squares += error * errors[output, row]
    _backward(parameters, rows, scratch, out)
    out[-1] = 0
    for group in range(n_inputs + 1):
        terms, (start, stop) = splat(0), _scaled_span(group, n_inputs, scratch)
        for i in range(start, stop, LANES):
            terms = multiply_add(load(pointer_to(out), i), load(pointer_to(parameters), i), terms)
        out[n_parameters + group] = total(terms)
        if group < n_features:
            out[-1] += out[n_parameters + group]
    _rescale(position, n_features, scratch, out, out[:n_parameters])
    return squares


@in_place
def run_steps(
    state: Array,
    precisions: Array,
    n_features: int,
    likelihood: int,
    batches: Triple,
    scratch: Triple,
    parameters: Array,
    noise: Array,
    noise_starts: Array,
    rates: Rates,
) -> float:
    """One step of Langevin dynamics with momentum for each noise start, cycling over the batches.

    The rows of `state` are the position, its momenta, its curvatures and room for its gradient.
    `precisions` gives the position a Gaussian prior about zero. Returns the summed squared errors.
    """
    position, momenta, curvatures, gradient = state[0], state[1], state[2], state[3]
    rows, targets, weights = batches
    step_size, persistence = np.float32(rates.step_size), np.float32(rates.persistence)
    kick, gradient_scale = np.float32(rates.kick), np.float32(rates.gradient_scale)
    curvature_scale, one, loss = np.float32(rates.curvature_scale), np.float32(1), 0.0
    for step in range(len(noise_starts)):
        turn = step % len(rows)
        batch = rows[turn], targets[turn], weights[turn]
        loss += batch_gradient(
            position, n_features, likelihood, batch, scratch, parameters, gradient
        )
        kicks = noise[noise_starts[step] :]
        for i in range(len(position)):
            slope = gradient_scale * gradient[i]
            curvature = curvature_scale * slope * slope + np.float32(LEAST_CURVATURE)
            curvatures[i] += np.float32(CURVATURE_RATE) * (curvature - curvatures[i])
            gradient[i] = slope + precisions[i] * position[i]
        for i in range(len(position)):
            stride = step_size / np.sqrt(curvatures[i] + abs(precisions[i]))
            stride = stride if precisions[i] > 0 else np.float32(0)
            force = min(max(stride * gradient[i], -one), one)
            momenta[i] = persistence * momenta[i] - force + kick * kicks[i]
            position[i] += stride * momenta[i]
    return loss


@in_place
def score_batches(parameters: Array, batches: Array, scratch: Triple, out: Array) -> None:
    """Fill `out`, of shape (n_batches, n_outputs, batch_size), with the scores of `batches`."""
    for batch in range(len(batches)):
        _forward(parameters, batches[batch], (scratch[0], scratch[1], out[batch]))
