"""Networks of units exp(−|x − centre|² / width²), alone and as committees."""

from typing import NamedTuple

import numpy as np

from benchmark.estimators._base import cached_blocks
from benchmark.estimators._numerics.gaussians import LOG2_E, lane_exp2
from benchmark.estimators._numerics.jit import in_place, internal
from benchmark.estimators._numerics.lifted import Lifted, fill_distances, set_coefficients
from benchmark.estimators._numerics.simd import (
    DOUBLE_LANES,
    WIDE_DOUBLE_LANES,
    at_most,
    load,
    load_wide,
    multiply_add,
    pointer_to,
    store,
)
from benchmark.estimators._scaling import Array


class SphericalUnits(NamedTuple):
    """One network; or several of one size, along a further first axis."""

    centres: Array  # (n_units, n_features)
    widths: Array
    weights: Array

    def __call__(self, X: Array) -> Array:
        """The weighted sums of the units, of shape (n_samples,) or (n_networks, n_samples)."""
        origin = self.centres.reshape(-1, X.shape[1]).mean(axis=0)
        n_units = self.widths.shape[-1]
        blocks = [X[rows] for rows in cached_blocks(len(X), n_units + X.shape[1])]
        return np.hstack([self.on(Lifted.of(rows, origin, n_units), len(rows)) for rows in blocks])

    def on(self, rows: Lifted, n_rows: int) -> Array:
        """The same, on rows already lifted."""
        # Copies, since a read-only model would need a compilation of its own.
        widths, weights = np.array(self.widths, ndmin=2), np.array(self.weights, ndmin=2)
        out = np.empty((len(widths), rows.columns.shape[1]))
        _evaluate(rows, np.array(self.centres, ndmin=3), widths, weights, out)
        return out[:, :n_rows] if self.widths.ndim == 2 else out[0, :n_rows]


@internal
def fill_activations(rows: Lifted, centres: Array, widths: Array, row_scales: Array) -> None:
    """Set `rows.values[k, i]` to unit k's activation on row i, times the row's scale."""
    set_coefficients(centres, rows.origin, rows.coefficients)
    fill_distances(rows.coefficients, rows.columns, rows.values)
    for k in range(len(centres)):
        values, factor = pointer_to(rows.values[k]), -LOG2_E / (widths[k] * widths[k])
        for i in range(0, len(row_scales), DOUBLE_LANES):
            # Rounding can make a distance negative, which a narrow unit would magnify.
            activation = lane_exp2(at_most(load(values, i) * factor, 1e-300))
            store(values, i, activation * load(pointer_to(row_scales), i))


@internal
def fill_outputs(activations: Array, weights: Array, out: Array) -> None:
    """out = weights @ activations."""
    values, width = pointer_to(activations), len(out)
    for i in range(0, width, WIDE_DOUBLE_LANES):
        summed = load_wide(values, i) * weights[0]
        for k in range(1, len(weights)):
            summed = multiply_add(load_wide(values, k * width + i), weights[k], summed)
        store(pointer_to(out), i, summed)


@in_place
def _evaluate(rows: Lifted, centres: Array, widths: Array, weights: Array, out: Array) -> None:
    ones = rows.columns[len(rows.columns) - 1]
    for network in range(len(out)):
        fill_activations(rows, centres[network], widths[network], ones)
        fill_outputs(rows.values, weights[network], out[network])
