"""The large model that the fitted one imitates: sampled networks, and trees for what they miss."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize

from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.batch_network import Packing
from benchmark.estimators.product_nets.plus.boosting import TreeSum, boost_trees
from benchmark.estimators.product_nets.plus.folds import HELD_OUT, deal_folds
from benchmark.estimators.product_nets.plus.levels import Levels
from benchmark.estimators.product_nets.plus.likelihood import Data
from benchmark.estimators.product_nets.plus.posterior import (
    OUTLIER_DEVIATIONS,
    Posterior,
    sample_posterior,
)

# The trees start from this share of the networks' scores. With the rest left to them, they both
# mend the networks' bias and average out their variance.
HEAD_START = 0.5
# Outliers matter from this share of the loss.
OUTLIER_SHARE = 0.1
TRIAL_EFFORT, TAMING_STEPS = 0.1, 8
# The prior mean and precision of the boosted model's share in the blend, and of the blend's scale.
BLEND_MEANS, BLEND_PRECISIONS = np.array([0.8, 1.0]), np.array([40.0, 400.0])


class Teacher(NamedTuple):
    """scores = baseline + shares[0]·(networks − baseline) + shares[1]·trees."""

    data: Data
    posterior: Posterior
    levels: Levels
    trees: TreeSum
    shares: tuple[float, float]
    folds: Array
    checked: Array  # the same blend of the folds' models

    @classmethod
    def fit(
        cls,
        layout: Packing,
        data: Data,
        n_features: int,
        visits: float,
        effort: float,
        rng: np.random.Generator,
    ) -> Self:
        """The first `n_features` inputs are the features; the chains see `visits` rows."""
        folds, baseline = deal_folds(data, rng), data.baseline()
        posterior, sampled = sample_posterior(layout, data, folds, visits, rng)
        levels, training_levels = Levels.fit(data, n_features, folds)
        seen = posterior.scores(data, data.X)
        start, checked = (baseline + HEAD_START * (s - baseline) for s in (seen, sampled))
        boost = partial(boost_trees, levels.table(training_levels), start, checked, folds, rng)
        taught = data if data.of_classes else _choose_targets(data, seen, sampled[HELD_OUT], boost)
        trees, boosted = boost(taught, effort)
        (share, scale), blended = _blend(taught, sampled, boosted)
        shares = scale * (1 - share + share * HEAD_START), scale * share
        return cls(data, posterior, levels, trees, shares, folds, blended)

    def scores(self, X: Array, levels: Array) -> Array:
        """At rows that are given both as inputs and as levels; shape (len(X), n_outputs)."""
        baseline = self.data.baseline()
        networks = self.posterior.scores(self.data, X) - baseline
        return baseline + self.shares[0] * networks + self.shares[1] * self.trees.scores(levels)


def _choose_targets(
    data: Data, seen: Array, held_out: Array, boost: Callable[[Data, float], tuple[TreeSum, Array]]
) -> Data:
    """Outliers may be wrong targets, or a rare effect that trees can learn. A trial tells."""
    tamed = _tamed(data, seen, held_out)
    if tamed.loss(held_out) < (1 - OUTLIER_SHARE) * data.loss(held_out):
        return min(data, tamed, key=lambda d: data.loss(boost(d, TRIAL_EFFORT)[1][HELD_OUT]))
    return data


def _tamed(data: Data, seen: Array, held_out: Array) -> Data:
    """With each target moved to within a few robust deviations of its score."""
    squares, limit = (held_out - data.targets)[:, 0] ** 2, np.inf
    for _ in range(TAMING_STEPS):
        limit = OUTLIER_DEVIATIONS**2 * np.average(squares.clip(0, limit), weights=data.weights)
    return data._replace(targets=data.targets.clip(seen - np.sqrt(limit), seen + np.sqrt(limit)))


def _blend(data: Data, sampled: Array, boosted: Array) -> tuple[Array, Array]:
    """The most probable share and scale, given checked scores; and the scores that they give."""
    baseline, evidence = data.baseline(), data.weights.sum()

    def blended(choice: Array) -> Array:
        return baseline + choice[1] * (sampled - baseline + choice[0] * (boosted - sampled))

    def surprise(choice: Array) -> float:
        loss = data.loss(blended(choice)[HELD_OUT])
        by_row = loss if data.of_classes else np.log(loss + 1e-12) / 2
        return by_row + BLEND_PRECISIONS @ (choice - BLEND_MEANS) ** 2 / (2 * evidence)

    choice = minimize(surprise, BLEND_MEANS, bounds=[(0, 1), (0.5, 2)], method="SLSQP", tol=1e-7).x
    return choice, blended(choice)
