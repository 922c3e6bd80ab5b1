"""Datasets drawn from a formula. No result on them is a reproduction."""

from collections.abc import Callable

import numpy as np

from benchmark.data.dataset import Array


def plateaus_and_ramps(rows: int) -> tuple[Array, Array]:
    """A noisy one-dimensional curve with three levels joined by ramps."""
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(0, 10, rows))
    curve = np.interp(x, [0, 2.5, 3.5, 6.5, 7, 10], [1, 1, 4, 4, 2, 2])
    return x[:, None], curve + random.normal(0, 0.1, rows)


def ripley_mixture(rows: int) -> tuple[Array, Array]:
    """Ripley's two classes, each an equal mixture of two Gaussians with variance 0.03."""
    means = np.array([[-0.7, 0.3], [-0.3, 0.7], [0.3, 0.3], [0.4, 0.7]])
    component = np.arange(rows) % len(means)
    noise = np.random.default_rng(0).normal(0, np.sqrt(0.03), (rows, 2))
    return means[component] + noise, (component % 2).astype(float)


GENERATORS: dict[str, Callable[[int], tuple[Array, Array]]] = {
    "plateaus-and-ramps": plateaus_and_ramps,
    "ripley-mixture": ripley_mixture,
}
