"""Boosted trees, as many as cross-validation finds useful."""

import math
from typing import NamedTuple

import numpy as np

from benchmark.estimators._numerics.level_trees import Branching, LevelTable, add_scores, boost
from benchmark.estimators._numerics.products import round_up
from benchmark.estimators._numerics.simd import LANES
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.folds import HELD_OUT, checkers
from benchmark.estimators.product_nets.plus.likelihood import Data

DEPTH, N_BINS, LEAST_ROWS = 6, 32, 4
ROW_SHARE, AXIS_SHARE = 0.9, 0.3
RIDGE, LOGIT_RIDGE = 3.0, 0.5
RATE = 0.12
# A stage is the trees between two looks at the held-out rows.
STAGE, MOST_STAGES = 10, 40
# The head start has seen the held-out rows, which makes the folds stop early. So the final
# sequence, on all rows, is this much longer.
MORE_TREES = 1.6
# Boosting ends after this many stages, plus this share of those so far, have gained nothing.
PATIENCE, PATIENT_SHARE = 2, 0.2
LEAST_GAIN = 1e-3
BLOCK_ROWS = 1024


class TreeSum(NamedTuple):
    """A sum of trees, as `level_trees` lays them out."""

    cuts: Array  # (n_trees, n_leaves, 2)
    values: Array  # (n_trees, n_outputs, n_leaves)

    def scores(self, levels: Array) -> Array:
        """Shape (n_rows, n_outputs)."""
        scores = np.zeros((self.values.shape[1], levels.shape[1]), np.float32)
        add_scores(levels, *self, np.empty(BLOCK_ROWS, np.uint32), scores)
        return scores.T


def boost_trees(
    table: LevelTable,
    seen: Array,
    checked: Array,
    folds: Array,
    rng: np.random.Generator,
    data: Data,
    effort: float,
) -> tuple[TreeSum, Array]:
    """Trees that improve on the scores `seen`; and what the folds' trees make of `checked`."""
    places = checkers(folds), slice(None), np.arange(len(folds))
    boosters = [
        Booster(data._replace(weights=data.weights * (folds != fold)), table, seen, rng)
        for fold in range(folds.max() + 1)
    ]
    n_stages, least_loss, best = 0, data.loss(checked[HELD_OUT]), checked
    for stage in range(1, math.ceil(effort * MOST_STAGES) + 1):
        for booster in boosters:
            booster.grow(STAGE)
        scores = np.array([booster.scores for booster in boosters])[places] - seen + checked
        if (loss := data.loss(scores[HELD_OUT])) < least_loss * (1 - LEAST_GAIN):
            n_stages, least_loss, best = stage, loss, scores
        elif stage >= n_stages * (1 + PATIENT_SHARE) + PATIENCE:
            break
    return Booster(data, table, seen, rng).grow(round(MORE_TREES * n_stages * STAGE)), best


class Booster:
    """One sequence of trees, and its `scores` (n_outputs, padded rows) so far."""

    def __init__(
        self, data: Data, table: LevelTable, start: Array, rng: np.random.Generator
    ) -> None:
        targets, weights = data.targets, data.weights
        rows = targets.T.astype(np.float32, order="C"), np.float32(weights)
        table = table._replace(gains=table.gains.copy())
        self._rows = table, (*rows, data.of_classes)
        n_tried = max(2, math.ceil(AXIS_SHARE * len(table.tops)))
        ridge = LOGIT_RIDGE if data.of_classes else RIDGE
        self._branching, self._rng = Branching(n_tried, N_BINS, ridge, LEAST_ROWS, ROW_SHARE), rng
        self.scores = np.zeros((targets.shape[1], round_up(len(targets), LANES)), np.float32)
        self.scores[:, : len(start)] = start.T

    def grow(self, count: int) -> TreeSum:
        cuts = np.empty((count, 1 << DEPTH, 2), np.uint16)
        values = np.empty((count, len(self.scores), 1 << DEPTH), np.float32)
        seeds = self._rng.integers(1 << 62, size=count)
        boost(*self._rows, self.scores, self._branching, RATE, seeds, (cuts, values))
        return TreeSum(cuts, values)
