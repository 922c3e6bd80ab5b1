import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.tree import DecisionTreeRegressor

from benchmark.estimators._numerics.level_trees import Branching, LevelTable, boost
from benchmark.estimators._numerics.row_sets import spread_over, sum_within, weigh_overlaps
from benchmark.estimators.product_nets.plus.boosting import TreeSum
from benchmark.estimators.product_nets.plus.selection import select_columns

N_ROWS = 1100  # more than a block, and not whole vectors


def one_tree(levels, targets, weights, start, of_classes, depth=3, ridge=1e-6):
    n_outputs = targets.shape[1]
    scores = np.zeros((n_outputs, 1104), np.float32)
    scores[:, :N_ROWS] = start.T
    trees = TreeSum(np.empty((1, 2**depth, 2), np.uint16), np.empty((1, n_outputs, 2**depth), "f"))
    data = (
        targets.T.astype(np.float32, order="C"),
        np.float32(weights),
        of_classes,
    )
    table = LevelTable(levels, levels.max(axis=1).astype(int), np.zeros(len(levels)))
    boost(table, data, scores, Branching(50, 32, ridge, 2, 1.0), 1.0, np.array([0]), tuple(trees))
    assert_allclose(scores.T[:N_ROWS], start + trees.scores(levels), atol=1e-5)
    return trees


@pytest.fixture
def levels():
    return np.random.default_rng(0).integers(20, size=(4, N_ROWS), dtype=np.uint16)


def test_a_tree_with_all_cuts_on_offer_is_scikit_learns(levels):
    rng = np.random.default_rng(1)
    y = np.sin(levels[0] / 3) * levels[1] + levels[2] / 2 + rng.normal(size=N_ROWS)
    weights = rng.random(N_ROWS) * (rng.random(N_ROWS) < 0.8)
    found = one_tree(levels, y[:, None], weights, np.zeros((N_ROWS, 1)), False).scores(levels)
    expected = DecisionTreeRegressor(max_depth=3).fit(levels.T, y, weights).predict(levels.T)
    assert_allclose(found[weights > 0, 0], expected[weights > 0], atol=1e-3)


@pytest.mark.parametrize("n_outputs", [1, 3, 11])
def test_leaves_take_a_newton_step_on_the_cross_entropy(levels, n_outputs):
    rng, upper = np.random.default_rng(2), levels[2] > 6
    labels = np.where(upper, max(1, n_outputs - 1), rng.integers(max(2, n_outputs), size=N_ROWS))
    targets = np.eye(max(2, n_outputs))[labels][:, -n_outputs:]
    start = 0.3 * rng.normal(size=targets.shape)
    trees = one_tree(levels, targets, np.ones(N_ROWS), start, True, depth=1, ridge=0.5)
    assert_array_equal(trees.cuts[0, 1], [2, 6])
    p = expit(start) if n_outputs == 1 else softmax(start, axis=1)
    steps = [(targets - p)[s].sum(0) / ((p * (1 - p))[s].sum(0) + 0.5) for s in (~upper, upper)]
    assert_allclose(trees.values[0].T, steps, atol=1e-4)


def test_sets_of_rows_multiply_as_matrices_do():
    rng = np.random.default_rng(3)
    members = rng.random((7, 320)) < np.repeat(rng.choice([0, 0.5, 1], size=(7, 5)), 64, axis=1)
    sets = np.packbits(members, axis=1, bitorder="little").view("<u8")
    by_row, by_set, weights = (rng.random(shape, np.float32) for shape in [(3, 320), (7, 3), 5])
    sums, spread, overlaps = (np.zeros(shape, "f") for shape in [(7, 3, 8), (3, 320), (7, 4)])
    sum_within(sets, by_row, sums)
    spread_over(sets, by_set, spread)
    weigh_overlaps(sets, sets[:4].T.copy(), weights, overlaps)
    assert_allclose(sums.sum(axis=2), members @ by_row.T, rtol=1e-5)
    assert_allclose(spread, by_set.T @ members, rtol=1e-5)
    assert_allclose(overlaps, members * weights.repeat(64) @ members[:4].T, rtol=1e-5)


def test_selection_takes_the_column_that_helps_most_each_time():
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(60, 12)) @ rng.normal(size=(12, 12)), rng.normal(size=(60, 2))
    expected = []
    for _ in range(5):
        others = set(range(12)) - set(expected)
        errors = {i: np.linalg.lstsq(X[:, [*expected, i]], y)[1].sum() for i in others}
        expected.append(min(errors, key=errors.get))
    assert select_columns(X.T @ X, X.T @ y, 5, 1e-9) == expected
