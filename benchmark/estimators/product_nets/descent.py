"""Per-sample gradient descent on a weighted sum of products of sigmoids.

LPBN is such a sum. So is a sigmoid net: each product has one factor, and there is an intercept.
"""

from typing import NamedTuple

import numpy as np

from benchmark.estimators._base import DivergenceError, cached_blocks
from benchmark.estimators._numerics.descent_epochs import (
    ORDER_PADDING,
    run_epochs,
)
from benchmark.estimators._numerics.descent_kernel import WEIGHT_SCALE, Padding, scratch_size
from benchmark.estimators._numerics.gaussians import exp_in_place
from benchmark.estimators._numerics.products import aligned_zeros, round_up
from benchmark.estimators._numerics.simd import LANES, WIDE_LANES
from benchmark.estimators._scaling import Array

# Some tens of milliseconds: Ctrl-C is seen only between compiled calls.
MULTIPLY_ADDS_PER_CALL = 1 << 29
# What a step costs besides its weights, in multiply-adds.
STEP_OVERHEAD = 500
# A last epoch whose mean squared error is this many times the untrained scale has blown up.
RUNAWAY_LOSS = 1e4
_LARGEST_EXPONENT = 600.0


class ProductNetwork(NamedTuple):
    """f(x) = intercept + Σ_i outputs[i] · Π_j σ(weights[i, j]·x + biases[i, j])."""

    weights: Array  # (n_products, n_factors, n_features)
    biases: Array  # (n_products, n_factors)
    outputs: Array  # (n_products,)
    intercept: float | None = None  # None when the model has none to train


def sigmoid_products(X: Array, weights: Array, biases: Array) -> Array:
    """The products of a `ProductNetwork` at each row, of shape (len(X), n_products)."""
    flat, products = -weights.reshape(biases.size, -1), np.empty((len(biases), len(X)))
    for rows in cached_blocks(len(X), biases.size):
        odds = flat @ X[rows].T
        odds -= biases.reshape(-1, 1)
        exp_in_place(np.minimum(odds, _LARGEST_EXPONENT, out=odds).ravel())
        odds += 1
        with np.errstate(over="ignore"):  # such a product is rightly zero
            np.divide(1, odds.reshape(*biases.shape, -1).prod(axis=1), out=products[:, rows])
    return products.T


class Descent:
    """Descends on ½(f − y)² one row at a time, in a fresh order each epoch."""

    def __init__(
        self, network: ProductNetwork, X: Array, y: Array, learning_rate: float, seed: int
    ) -> None:
        n_rows, n_features = X.shape
        self._layout = layout = _layout(*network.weights.shape)
        with np.errstate(over="ignore"):  # what float32 cannot hold is reported as divergence
            rows = aligned_zeros(n_rows, layout.row_stride)
            rows[:, :n_features], rows[:, n_features] = X, 1
            targets = y.astype(np.float32)
            self._panels = _pack(network, layout)
        self._outputs = np.append(network.outputs, network.intercept or 0.0)
        order = np.zeros(n_rows + ORDER_PADDING, np.uint32)
        order[:n_rows] = np.arange(n_rows)
        self._data = rows, targets, order, np.array([seed], np.uint64)
        self._space = aligned_zeros(scratch_size(layout))
        self._rate, self._has_intercept = float(learning_rate), network.intercept is not None
        self._untrained_error = np.abs(y).max() + np.abs(self._outputs).sum()
        self._losses: list[float] = []

    def run_to(self, epochs: int) -> tuple[ProductNetwork, Array]:
        """The network after `epochs` in all, and each epoch's mean squared error.

        A row's error is taken before its step. Raises DivergenceError if the error or the weights
        blow up.
        """
        panels, outputs, losses = self._panels, self._outputs, self._losses
        arrays = *self._data, panels, outputs, self._space
        per_epoch = len(self._data[0]) * (panels.size + STEP_OVERHEAD)
        while True:
            if not np.isfinite(losses).all():
                epoch = 1 + int(np.isfinite(losses).argmin())
                raise self._divergence("the error overflowed", epoch, epochs)
            if losses and not (np.isfinite(panels).all() and np.isfinite(outputs).all()):
                raise self._divergence("the weights overflowed", len(losses), epochs)
            if len(losses) == epochs:
                break
            latest = np.empty(min(epochs - len(losses), MULTIPLY_ADDS_PER_CALL // per_epoch or 1))
            run_epochs(*arrays, self._layout, self._rate, self._has_intercept, latest)
            losses += latest.tolist()
        if losses[-1] > RUNAWAY_LOSS * self._untrained_error**2:
            cause = f"the mean squared error grew to {losses[-1]:.1e}"
            raise self._divergence(cause, epochs, epochs)

        units = _unpack(panels, self._layout)
        parts = (part.copy() for part in (units[..., :-1], units[..., -1], outputs[:-1]))
        weights, biases, output_weights = parts
        intercept = float(outputs[-1]) if self._has_intercept else None
        return ProductNetwork(weights, biases, output_weights, intercept), np.array(losses)

    def _divergence(self, cause: str, epoch: int, epochs: int) -> DivergenceError:
        return DivergenceError(
            f"descent diverged in epoch {epoch} of {epochs}: {cause}. learning_rate={self._rate:g} "
            "is too large for this network and these data; lower it, or scale the inputs and target"
        )


def _layout(n_products: int, n_factors: int, n_features: int) -> Padding:
    n_inputs, n_units = n_features + 1, round_up(n_products * n_factors, WIDE_LANES)
    return Padding(
        n_inputs=n_inputs,
        row_stride=round_up(n_inputs, LANES),
        n_factors=n_factors,
        n_products=n_products,
        n_product_lanes=round_up(n_products, LANES),
        n_panels=n_units // WIDE_LANES,
        unit_stride=n_units + LANES,
    )


def _unit_places(layout: Padding) -> tuple[Array, Array]:
    """The panel and the lane of each unit, both of shape (n_products, n_factors)."""
    units = np.arange(layout.n_factors * layout.n_products).reshape(layout.n_factors, -1).T
    return np.divmod(units, WIDE_LANES)


def _pack(network: ProductNetwork, layout: Padding) -> Array:
    panels = aligned_zeros(layout.n_panels, layout.n_inputs, WIDE_LANES)
    panel, lane = _unit_places(layout)
    panels[panel, :, lane] = WEIGHT_SCALE * np.dstack([network.weights, network.biases])
    return panels


def _unpack(panels: Array, layout: Padding) -> Array:
    """Each unit's weights and then its bias, of shape (n_products, n_factors, n_inputs)."""
    panel, lane = _unit_places(layout)
    return panels[panel, :, lane].astype(np.float64) / WEIGHT_SCALE
