"""Sums of Gaussian units, and the compiled loops over rows that they need.

The loops take `columns`, the transposed inputs of shape (n_features, n_samples), so that each
runs along contiguous memory and vectorises.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from benchmark.estimators._base import cached_blocks
from benchmark.estimators._numerics.jit import in_place, inlined, internal
from benchmark.estimators._numerics.simd import (
    WIDE_DOUBLE_LANES,
    Vector,
    at_least,
    load_wide,
    low_bits_as_exponent,
    multiply_add,
    pointer_to,
    store,
)
from benchmark.estimators._scaling import Array, Scaling

# The product of two such powers of two is still a normal number; subnormal ones are slow.
_LOWEST_POWER = -432.0
LOG2_E = math.log2(math.e)
# Added to a number, this rounds it and leaves it in the low bits with float64's exponent bias.
_EXPONENT_SHIFT = 1.5 * 2**52 + 1023
# Padé's approximation: 2**r = p(r) / p(−r) on [−½, ½], where p has these coefficients.
_PADE = tuple(math.comb(5, j) / math.perm(10, j) / LOG2_E**j for j in range(6))


class GaussianUnits(NamedTuple):
    """The map x -> sum_k weights[k] exp(-1/2 sum_j (x[j] - centres[k, j])² precisions[k, j])."""

    centres: Array
    precisions: Array
    weights: Array

    def __call__(self, X: Array) -> Array:
        return self.activations(X).T @ self.weights

    def activations(self, X: Array) -> Array:
        """Shape (n_units, n_samples)."""
        out = np.empty((len(self.centres), len(X)))
        # Copies, since a read-only model would need a compilation of its own.
        fill_units(as_columns(X), self.centres.copy(), self.precisions.copy(), out)
        return out

    def in_input_units(self, scaling: Scaling) -> tuple[Array, Array]:
        """The centres and variances as they are before `scaling`."""
        return scaling.undo(self.centres), scaling.scale**2 / self.precisions

    @classmethod
    def join(cls, groups: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*groups, strict=True)))


class KernelExpansion(NamedTuple):
    """The map x -> sum_i alpha[i] exp(-gamma |x - rows[i]|²) - threshold."""

    rows: Array
    gamma: float
    alpha: Array
    threshold: float

    def __call__(self, X: Array) -> Array:
        return GaussianKernel(self.rows, self.gamma).times(X, self.alpha) - self.threshold


class GaussianKernel:
    """exp(-gamma |x - c|²) for many centres c, by BLAS. `gamma` is one number, or one a centre."""

    def __init__(self, centres: Array, gamma: float | Array) -> None:
        self._origin = centres.mean(axis=0)  # far from the origin the expansion would cancel
        centres = centres - self._origin
        terms = np.column_stack([-2 * centres, np.ones(len(centres)), np.vecdot(centres, centres)])
        self._coefficients = terms * -np.reshape(gamma, (-1, 1))

    def __call__(self, X: Array, first: int = 0) -> Array:
        """Shape (len(X), n_centres - first), for the centres from `first` on."""
        X = X - self._origin
        values = (
            np.column_stack([X, np.vecdot(X, X), np.ones(len(X))]) @ self._coefficients[first:].T
        )
        for rows in cached_blocks(*values.shape):
            exp_in_place(np.minimum(values[rows], 0, out=values[rows]).ravel())
        return values

    def times(self, X: Array, weights: Array) -> Array:
        """`self(X) @ weights`, without the whole matrix."""
        blocks = cached_blocks(len(X), len(self._coefficients))
        return np.concatenate([self(X[rows]) @ weights for rows in blocks])


def as_columns(X: Array) -> Array:
    return np.array(X.T, order="C")


@inlined
def lane_exp2(power: Vector) -> Vector:
    """2 ** power in float64, for powers below 1000, to a relative 1e-15 or to 1e-130."""
    power = at_least(power, _LOWEST_POWER)
    shifted = power + _EXPONENT_SHIFT
    r = power - (shifted - _EXPONENT_SHIFT)
    square = r * r
    even = multiply_add(multiply_add(square, _PADE[4], _PADE[2]), square, _PADE[0])
    odd = multiply_add(multiply_add(square, _PADE[5], _PADE[3]), square, _PADE[1]) * r
    return (even + odd) / (even - odd) * low_bits_as_exponent(shifted)


@in_place
def exp_in_place(values: Array) -> None:
    """exp of contiguous values below 690, several times as fast as numpy's without AVX-512."""
    start, last = pointer_to(values), len(values) - WIDE_DOUBLE_LANES
    if last < 0:
        for i in range(len(values)):
            start[i] = math.exp(max(start[i], _LOWEST_POWER / LOG2_E))
        return
    end = lane_exp2(load_wide(start, last) * LOG2_E)  # may overlap the vector before it
    for i in range(0, last, WIDE_DOUBLE_LANES):
        store(start, i, lane_exp2(load_wide(start, i) * LOG2_E))
    store(start, last, end)


@internal
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@internal
def add_scaled(start: Array, factor: float, direction: Array, out: Array) -> None:
    """out = start + factor * direction."""
    for i in range(len(out)):
        out[i] = start[i] + factor * direction[i]


@internal
def accumulate(total: Array, factor: float, values: Array) -> None:
    """total += factor * values. `add_scaled` does not vectorise when its arrays overlap."""
    for i in range(len(total)):
        total[i] += factor * values[i]


@internal
def copy_into(out: Array, values: Array) -> None:
    """Slice assignment, without its second of compilation."""
    for i in range(len(out)):
        out[i] = values[i]


@internal
def fill_exponents(columns: Array, centre: Array, precisions: Array, out: Array) -> None:
    """out[i] = -1/2 sum_j (columns[j, i] - centre[j])² precisions[j]."""
    n_features, n_rows = columns.shape
    for i in range(n_rows):
        out[i] = 0.0
    for pair in range(n_features // 2):  # two features a pass halve the traffic on `out`
        a, b = 2 * pair, 2 * pair + 1
        centre_a, factor_a = centre[a], -0.5 * precisions[a]
        centre_b, factor_b = centre[b], -0.5 * precisions[b]
        for i in range(n_rows):
            gap_a, gap_b = columns[a, i] - centre_a, columns[b, i] - centre_b
            out[i] += factor_a * gap_a * gap_a + factor_b * gap_b * gap_b
    for a in range(n_features - n_features % 2, n_features):
        centre_a, factor_a = centre[a], -0.5 * precisions[a]
        for i in range(n_rows):
            gap_a = columns[a, i] - centre_a
            out[i] += factor_a * gap_a * gap_a


@in_place
def fill_units(columns: Array, centres: Array, precisions: Array, out: Array) -> None:
    """out[k, i] is unit k's activation on row i."""
    for k in range(len(centres)):
        fill_exponents(columns, centres[k], precisions[k], out[k])
        exp_in_place(out[k])


@internal
def moments(values: Array, origin: float, weights: Array) -> tuple[float, float]:
    """The weighted sums of `values - origin` and of its square: a unit's gradient needs both."""
    first = second = 0.0
    for i in range(len(values)):
        gap = values[i] - origin
        weighted = weights[i] * gap
        first += weighted
        second += weighted * gap
    return first, second
