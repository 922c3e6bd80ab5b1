"""Rows lifted so that distances to spherical units, and sums over rows, are matrix products.

With x measured from an origin among the data, its lifted column is (x, |x|², 1). The squared
distance to a centre c is the inner product of that with (−2c, 1, |c|²).
"""

from typing import NamedTuple, Self

import numpy as np

from benchmark.estimators._numerics.jit import inlined, internal, kernel
from benchmark.estimators._numerics.products import TILE, aligned_zeros, clear, multiply, round_up
from benchmark.estimators._numerics.simd import (
    WIDE_DOUBLE_LANES,
    advance,
    at_most,
    keep_rolled,
    load_wide,
    multiply_add,
    pointer_to,
    select_less,
    splat_like,
    store,
)
from benchmark.estimators._scaling import Array

# Squared distances that differ by this share of themselves and of |x|² are equal but for rounding.
_TIE = 1e-14


def lift(X: Array, origin: Array, width: int) -> Array:
    """Shape (n_blocks, n_features + 2, width): blocks of lifted columns, ending in zeros."""
    n_rows, n_features = X.shape
    blocks = aligned_zeros(-(-n_rows // width), n_features + 2, width, dtype=np.float64)
    for number, block in enumerate(blocks):
        rows = X[number * width : (number + 1) * width] - origin
        block[:-2, : len(rows)] = rows.T
        block[-2, : len(rows)], block[-1, : len(rows)] = np.einsum("ij,ij->i", rows, rows), 1
    return blocks


def padded_width(n_rows: int) -> int:
    """An odd number of cache lines, or a matrix's rows would compete for the same few."""
    return round_up(n_rows, WIDE_DOUBLE_LANES) | WIDE_DOUBLE_LANES


class Lifted(NamedTuple):
    """Rows, and room for their distances to some centres."""

    origin: Array
    columns: Array  # (n_features + 2, width)
    coefficients: Array  # (centres in whole tiles, n_features + 2)
    values: Array  # (centres in whole tiles, width)

    @classmethod
    def of(cls, X: Array, origin: Array, n_centres: int) -> Self:
        width, height = padded_width(len(X)), round_up(n_centres, TILE)
        values = aligned_zeros(height, width, dtype=np.float64)
        return cls(origin, lift(X, origin, width)[0], np.zeros((height, len(origin) + 2)), values)


@internal
def set_coefficients(centres: Array, origin: Array, out: Array) -> None:
    """Fill a row of `out` with (−2c, 1, |c|²) for each centre."""
    n_centres, n_features = centres.shape
    for k in range(n_centres):
        squares = 0.0
        for j in range(n_features):
            offset = centres[k, j] - origin[j]
            out[k, j] = -2 * offset
            squares += offset * offset
        out[k, n_features], out[k, n_features + 1] = 1.0, squares


@inlined
def fill_distances(coefficients: Array, columns: Array, out: Array) -> None:
    """out[k, i] is the squared distance from centre k to row i."""
    depth, width = columns.shape
    left, sizes = pointer_to(coefficients), (len(out), depth, width)
    multiply(left, (depth, 1), pointer_to(columns), pointer_to(out), sizes)


@kernel
def weighted_kmeans(rows: Lifted, X: Array, row_weights: Array, centres: Array, steps: int) -> None:
    """Move `centres` in place. Ties go to the first, and one whose rows have no weight stays."""
    (n_centres, n_features), width = centres.shape, rows.values.shape[1]
    sums, masses = np.empty((n_centres, n_features)), np.empty(n_centres)
    owners, distances = np.empty(width), pointer_to(rows.values)
    for _ in range(steps):
        set_coefficients(centres, rows.origin, rows.coefficients)
        fill_distances(rows.coefficients, rows.columns, rows.values)
        for vector in range(width // WIDE_DOUBLE_LANES):
            i = vector * WIDE_DOUBLE_LANES
            margin = load_wide(pointer_to(rows.columns[n_features]), i) * -_TIE
            owner, to_beat = splat_like(margin, 0), splat_like(margin, np.inf)
            for k in range(n_centres):
                distance = load_wide(distances, k * width + i)
                owner = select_less(distance, to_beat, k, owner)
                to_beat = at_most(to_beat, multiply_add(distance, 1 - _TIE, margin))
            store(pointer_to(owners), i, owner)

        clear(sums)
        clear(masses)
        for i in range(len(X)):
            k, weight = int(owners[i]), row_weights[i]
            masses[k] += weight
            row, total = (
                advance(pointer_to(X), i * n_features),
                advance(pointer_to(sums), k * n_features),
            )
            for j in range(n_features):
                keep_rolled()
                total[j] += weight * row[j]
        settled = True
        for k in range(n_centres):
            for j in range(n_features if masses[k] > 0 else 0):
                mean = sums[k, j] / masses[k]
                settled &= mean == centres[k, j]
                centres[k, j] = mean
        if settled:
            break
