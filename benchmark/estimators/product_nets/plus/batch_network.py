"""A sum of products of sigmoids in the flat float32 form that `batch_kernel` trains."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmark.estimators._base import in_blocks
from benchmark.estimators._numerics.batch_kernel import FROZEN, Rates, run_steps, score_batches
from benchmark.estimators._numerics.products import TILE, aligned_zeros, round_up
from benchmark.estimators._numerics.simd import LANES, WIDE_LANES
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.descent import sigmoid_products
from benchmark.estimators.product_nets.plus.likelihood import Data

BATCH_SIZE = 128
# Steps read their noise from random places in one table: fresh draws would cost more than they do.
NOISE_TABLE = 1 << 14
# At most this share of the heat that friction removes may come from the choice of batches.
BATCH_HEAT = 0.6


class ScoreNetwork(NamedTuple):
    """scores(x) = intercepts + Σ_i outputs[i] · Π_j σ(weights[i, j]·x + biases[i, j])."""

    weights: Array  # (n_products, n_factors, n_features)
    biases: Array  # (n_products, n_factors)
    outputs: Array  # (n_products, n_outputs)
    intercepts: Array  # (n_outputs,)

    @property
    def size(self) -> int:
        """How many parameters are in use; a factor without weights is not."""
        n_factors = np.count_nonzero(self.weights.any(axis=2))
        return int(
            np.count_nonzero(self.weights) + n_factors + self.outputs.size + self.intercepts.size
        )

    def products(self, X: Array) -> Array:
        """Shape (len(X), n_products)."""
        return sigmoid_products(X, self.weights, self.biases)

    def scores(self, X: Array) -> Array:
        """Shape (len(X), n_outputs)."""
        sums = in_blocks(lambda rows: self.products(rows) @ self.outputs, X, len(self.outputs))
        return sums + self.intercepts


class Packing(NamedTuple):
    """Where a network's parameters lie in a flat vector, which is padded for vector arithmetic."""

    n_products: int
    n_factors: int
    n_features: int
    n_outputs: int = 1

    @property
    def n_inputs(self) -> int:
        return round_up(self.n_features + 1, TILE)

    @property
    def n_lanes(self) -> int:
        return round_up(self.n_products, WIDE_LANES)

    @property
    def n_scales(self) -> int:
        return self.n_inputs + 2

    def pack(self, network: tuple[Any, ...], padding: float = 0.0) -> Array:
        """The flat vector of a `ScoreNetwork`, or of four values that broadcast to one."""
        size = self.n_inputs * self.n_factors * self.n_lanes + self.n_outputs * (self.n_lanes + 1)
        flat = aligned_zeros(size)
        flat[:] = padding
        for view, values in zip(self._views(flat), network, strict=True):
            view[:] = values
        return flat

    def unpack(self, flat: Array) -> ScoreNetwork:
        """The float64 network of a flat vector."""
        return ScoreNetwork(*(view.astype(np.float64, order="C") for view in self._views(flat)))

    def rows(self, X: Array, multiple: int = 1) -> Array:
        """X with a column of ones for the biases, padded with zeros to a `multiple` of rows."""
        rows = np.zeros((round_up(len(X), multiple), self.n_inputs), np.float32)
        rows[: len(X), : self.n_features], rows[:, self.n_features] = X, 1
        return rows

    def scratch(self, n_rows: int) -> tuple[Array, Array, Array]:
        """Room for the sigmoids, products and scores of a batch."""
        sigmoids = aligned_zeros(n_rows, self.n_factors * self.n_lanes)
        return sigmoids, aligned_zeros(n_rows, self.n_lanes), aligned_zeros(self.n_outputs, n_rows)

    def scores(self, networks: Iterable[Array], X: Array) -> Iterator[Array]:
        """Each flat vector's float32 scores for the rows of X, of shape (len(X), n_outputs)."""
        batches = self.rows(X, BATCH_SIZE).reshape(-1, BATCH_SIZE, self.n_inputs)
        scratch = self.scratch(BATCH_SIZE)
        for network in networks:
            scores = np.empty((len(batches), self.n_outputs, BATCH_SIZE), np.float32)
            score_batches(network, batches, scratch, scores)
            yield scores.swapaxes(0, 1).reshape(self.n_outputs, -1).T[: len(X)]

    def _views(self, flat: Array) -> ScoreNetwork:
        n_weights = self.n_inputs * self.n_factors * self.n_lanes
        units = flat[:n_weights].reshape(self.n_inputs, self.n_factors, -1).T[: self.n_products]
        outputs = flat[n_weights : -self.n_outputs].reshape(self.n_outputs, -1).T[: self.n_products]
        weights, biases = units[..., : self.n_features], units[..., self.n_features]
        return ScoreNetwork(weights, biases, outputs, flat[-self.n_outputs :])


class Prior(NamedTuple):
    """Precisions of zero-mean Gaussians, each a number or an array of its parameters' shape.

    The first four are for a `ScoreNetwork` before scaling, the rest for the scales' logarithms.
    """

    weights: Array | float
    biases: Array | float
    outputs: Array | float
    intercepts: float
    feature_scales: float = FROZEN
    bias_scale: float = FROZEN
    output_scale: float = FROZEN
    shared_scale: float = FROZEN

    def pack(self, layout: Packing) -> Array:
        """The precisions in the order of a position."""
        scales = np.full(layout.n_scales, FROZEN, np.float32)
        scales[: layout.n_features] = self.feature_scales
        scales[[layout.n_features, -2, -1]] = self.bias_scale, self.output_scale, self.shared_scale
        return np.append(layout.pack(self[:4], FROZEN), scales)


class Motion(NamedTuple):
    """At temperature 1 the path samples the posterior; at 0 it descends, much as Adam does."""

    step_size: float
    friction: float
    temperature: float


class Dynamics:
    """A network that moves with momentum on its log-posterior, given a noise variance.

    Each parameter's step shrinks with the root of its curvature, estimated from squared gradients.
    `parameters` is the flat network that the last step saw.
    """

    def __init__(
        self, network: ScoreNetwork, data: Data, noise_variance: float, rng: np.random.Generator
    ) -> None:
        X, targets, weights, self._likelihood = data
        self._layout = layout = Packing._make([*network.weights.shape, len(network.intercepts)])
        self._data = layout.rows(X), targets.astype(np.float32), weights.astype(np.float32)
        self.parameters = layout.pack(network)
        self._state = np.zeros((4, len(self.parameters) + layout.n_scales), np.float32)
        self._state[0, : len(self.parameters)] = self.parameters
        self._state[2] = len(X) / noise_variance  # too high a curvature only slows the first steps
        self._n_batches = math.ceil(len(X) / BATCH_SIZE)
        self._batch_size = round_up(math.ceil(len(X) / self._n_batches), LANES)
        self._scratch = layout.scratch(self._batch_size)
        self._noise = rng.standard_normal(NOISE_TABLE + self._state.shape[1], np.float32)
        self._rng = rng

    def unscaled_network(self) -> ScoreNetwork:
        """The parameters that a `Prior` speaks of: the network itself, while scales are frozen."""
        return self._layout.unpack(self._state[0, : len(self.parameters)])

    def scores(self, rows: Array | slice = slice(None)) -> Array:
        """The last step's scores at some of the training rows."""
        X = self._data[0][rows, : self._layout.n_features]
        return next(self._layout.scores([self.parameters], X))

    def reweight(self, weights: Array) -> None:
        """Replace the rows' weights."""
        self._data[2][:] = weights

    def run(self, epochs: int, prior: Prior, noise_variance: float, motion: Motion) -> float:
        """Pass over the rows `epochs` times; returns a pass's mean sum of squared errors."""
        (step_size, friction, temperature), n_batches = motion, self._n_batches
        heat = temperature * step_size**2 * (n_batches - 1) / (2 * friction)
        rates = Rates(
            step_size=step_size,
            persistence=1 - friction,
            kick=math.sqrt(2 * friction * temperature),
            gradient_scale=n_batches / float(noise_variance),
            curvature_scale=max(1.0, heat / BATCH_HEAT) / n_batches,
        )
        loss = run_steps(
            self._state,
            prior.pack(self._layout),
            self._layout.n_features,
            self._likelihood,
            self._shuffled_batches(),
            self._scratch,
            self.parameters,
            self._noise,
            self._rng.integers(NOISE_TABLE, size=epochs * n_batches),
            rates,
        )
        return loss / epochs

    def _shuffled_batches(self) -> tuple[Array, Array, Array]:
        shape = self._n_batches, self._batch_size
        places = self._rng.permutation(math.prod(shape)).reshape(shape)
        # Places beyond the last row repeat it with no weight.
        rows, targets, weights = (values.take(places, axis=0, mode="clip") for values in self._data)
        weights[places >= len(self._data[0])] = 0
        return rows, targets, weights
