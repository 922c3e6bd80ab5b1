"""The fitted model: a few smooth products, and rules, that imitate the teacher."""

import numpy as np

from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.batch_network import ScoreNetwork
from benchmark.estimators.product_nets.plus.distillation import distil
from benchmark.estimators.product_nets.plus.folds import HELD_OUT
from benchmark.estimators.product_nets.plus.input_warp import InputWarp
from benchmark.estimators.product_nets.plus.likelihood import Data
from benchmark.estimators.product_nets.plus.points import crossed_rows
from benchmark.estimators.product_nets.plus.rules import add_rules
from benchmark.estimators.product_nets.plus.teacher import Teacher

# New points, beside the training rows: two for each row, but enough to tell a small table's shape.
NEW_POINTS, POINTS_PER_ROW, MOST_POINTS_PER_ROW, LEAST_POINTS = 20_000, 2, 100, 256
# A wide table gets fewer.
NEW_CELLS = 1 << 22
ROWS_PER_RULE = 3
# A rule must remove this share of the teacher's held-out loss.
LEAST_GAIN = 4e-5


def points_near(X: Array, warp: InputWarp, rng: np.random.Generator) -> Array:
    """The network's inputs X, followed by new ones like them."""
    count = np.clip(NEW_POINTS, POINTS_PER_ROW * len(X), MOST_POINTS_PER_ROW * len(X))
    count = min(count, max(len(X), NEW_CELLS // X.shape[1])) + LEAST_POINTS
    return np.vstack([X, warp.complete(crossed_rows(X[:, : len(warp.low)], count, rng))])


def imitate(
    teacher: Teacher,
    points: Array,
    n_basis: int,
    max_rules: int,
    visits: float,
    rng: np.random.Generator,
) -> ScoreNetwork:
    """Fit to the teacher's predictions at `points`, of which the descent sees about `visits`."""
    data, levels = teacher.data, teacher.levels.apply(points)
    targets = data.means(teacher.scores(points, levels))
    weights, loss = np.ones(len(points)), data.loss(teacher.checked[HELD_OUT])
    if not data.of_classes:  # where the samples disagree, a point is unlike any real row
        weights /= 1 + teacher.posterior.variances(points)[:, 0] / (loss + 1e-12)
    lesson = Data(points, targets, weights / weights.mean(), data.likelihood)
    smooth = distil(teacher.posterior.donors(), lesson, n_basis, visits, rng)
    most = min(max_rules, len(data.X) // ROWS_PER_RULE)
    return add_rules(smooth, lesson, teacher.levels, levels, most, LEAST_GAIN * loss, rng)
