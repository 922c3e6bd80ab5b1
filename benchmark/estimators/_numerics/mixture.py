"""The compiled pass of EM for a mixture of spherical Gaussians, as Netlab makes it."""

import math
from typing import NamedTuple

import numpy as np

from benchmark.estimators._numerics.gaussians import lane_exp2
from benchmark.estimators._numerics.jit import in_place, kernel
from benchmark.estimators._numerics.lifted import (
    fill_distances,
    lift,
    padded_width,
    set_coefficients,
)
from benchmark.estimators._numerics.products import (
    TILE,
    add_inner_products,
    aligned_zeros,
    clear,
    round_up,
)
from benchmark.estimators._numerics.simd import (
    WIDE_DOUBLE_LANES,
    at_least,
    load_wide,
    multiply_add,
    pointer_to,
    splat_like,
    store,
    total,
)
from benchmark.estimators._scaling import Array

EPSILON = float(np.finfo(np.float64).eps)
_LOG_UNDERFLOW = -745.0
_LN2 = math.log(2)
# A block's distances and shares stay in the cache.
_BLOCK_ROWS = 256


class Mixture(NamedTuple):
    """The rows, the mixture, and room for a pass."""

    blocks: Array  # lifted
    n_rows: int
    origin: Array
    centres: Array
    priors: Array
    variances: Array
    first_variances: Array
    coefficients: Array  # (units in whole tiles, n_features + 2), like the next
    sums: Array  # of shares times lifted rows
    spreads: Array  # sums of shares times squared distances
    distances: Array  # (units in whole tiles, rows in a block), like the next
    shares: Array
    row_values: Array  # (2, rows in a block)


def start_mixture(X: Array, centres: Array, priors: Array, variances: Array) -> Mixture:
    (n_rows, n_features), origin = X.shape, X.mean(axis=0)
    height = round_up(len(centres), TILE)
    width = padded_width(math.ceil(n_rows / math.ceil(n_rows / _BLOCK_ROWS)))
    by_unit = (height, n_features + 2), (height, n_features + 2), (height,)
    shapes = *by_unit, (height, width), (height, width), (2, width)
    room = (aligned_zeros(*shape, dtype=np.float64) for shape in shapes)
    state = centres.copy(), priors.copy(), variances.copy(), variances
    return Mixture(lift(X, origin, width), n_rows, origin, *state, *room)


@kernel
def expect(mixture: Mixture, peaks: Array, typical: float) -> float:
    """Sum the rows by each unit's share of them, and return the negative log-likelihood.

    A unit's log density at squared distance D is its peak − D / 2v. A row whose densities all
    underflow, compared with a `typical` row's, is shared equally and makes the result infinite.
    """
    n_units, width = len(peaks), mixture.distances.shape[1]
    distances, shares = pointer_to(mixture.distances), pointer_to(mixture.shares)
    tops, totals = mixture.row_values[0], mixture.row_values[1]
    heights, slopes = np.empty(n_units), np.empty(n_units)
    for k in range(n_units):
        heights[k], slopes[k] = peaks[k] / _LN2, -0.5 / _LN2 / mixture.variances[k]
    set_coefficients(mixture.centres, mixture.origin, mixture.coefficients)
    clear(mixture.sums)
    clear(mixture.spreads)
    loss, product, lowest = 0.0, 1.0, (_LOG_UNDERFLOW + min(0.0, typical)) / _LN2
    for block in range(len(mixture.blocks)):
        fill_distances(mixture.coefficients, mixture.blocks[block], mixture.distances)
        for vector in range(width // WIDE_DOUBLE_LANES):
            i = vector * WIDE_DOUBLE_LANES
            top = splat_like(load_wide(distances, i), -math.inf)
            for k in range(n_units):
                density = multiply_add(load_wide(distances, k * width + i), slopes[k], heights[k])
                store(shares, k * width + i, density)
                top = at_least(top, density)
            summed = splat_like(top, 0)
            for k in range(n_units):
                share = lane_exp2(load_wide(shares, k * width + i) - top)
                store(shares, k * width + i, share)
                summed = summed + share
            store(pointer_to(tops), i, top)
            store(pointer_to(totals), i, summed)

        for i in range(min(width, mixture.n_rows - block * width)):
            if tops[i] < lowest:
                loss, totals[i] = math.inf, n_units
                for k in range(n_units):
                    shares[k * width + i] = 1.0
            loss, product = loss - _LN2 * tops[i], product * totals[i]
            if product > 1e200:  # one logarithm serves many rows
                loss, product = loss - math.log(product), 1.0
        for i in range(width):
            totals[i] = 1 / totals[i]
        for k in range(n_units):
            spread = splat_like(load_wide(distances, 0), 0)
            for vector in range(width // WIDE_DOUBLE_LANES):
                i = vector * WIDE_DOUBLE_LANES
                share = load_wide(shares, k * width + i) * load_wide(pointer_to(totals), i)
                store(shares, k * width + i, share)
                spread = multiply_add(share, load_wide(distances, k * width + i), spread)
            mixture.spreads[k] += total(spread)
        add_inner_products(mixture.shares, mixture.blocks[block], mixture.sums)
    return loss - math.log(product)


@in_place
def maximise(mixture: Mixture) -> None:
    """Update the mixture from the sums. A variance that collapses goes back to its first value."""
    n_units, n_features = mixture.centres.shape
    for k in range(n_units):
        mass, moved, norm = mixture.sums[k, n_features + 1], 0.0, 0.0
        for j in range(n_features):
            offset = mixture.sums[k, j] / mass
            move = offset - (mixture.centres[k, j] - mixture.origin[j])
            moved, norm = moved + move * move, norm + offset * offset
            mixture.centres[k, j] = offset + mixture.origin[j]
        # The mean squared distance to the new centre is that to the old, less the move's square.
        variance = (mixture.spreads[k] / mass - moved) / n_features
        # A unit on identical rows has a variance of rounding error, which grows with these two.
        collapsed = variance < EPSILON * (1 + 4 * norm + 64 * moved / n_features)
        mixture.variances[k] = mixture.first_variances[k] if collapsed else variance
        mixture.priors[k] = mass / mixture.n_rows
