"""Rules, the products of steep sigmoids that mend what a smooth network cannot imitate.

Each round grows trees on what is still wrong and offers their nodes. Those that help most beside
all the products so far are taken, and every output weight is fitted again.
"""

from collections.abc import Iterator

import numpy as np

from benchmark.estimators._numerics.level_trees import NO_CUT, Branching, LevelTable, grow_tree
from benchmark.estimators._numerics.products import round_up
from benchmark.estimators._numerics.row_sets import WORD
from benchmark.estimators._numerics.simd import LANES
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.batch_network import ScoreNetwork
from benchmark.estimators.product_nets.plus.boosting import TreeSum
from benchmark.estimators.product_nets.plus.levels import Levels
from benchmark.estimators.product_nets.plus.likelihood import Data
from benchmark.estimators.product_nets.plus.set_regression import SetRegression

DEPTH, N_BINS, LEAST_POINTS = 5, 256, 6
# A tree sees TREE_POINTS, or POINT_SHARE if that is more, and at each node AXIS_SHARE of the axes.
TREE_POINTS, POINT_SHARE, AXIS_SHARE = 5000, 0.3, 0.3
N_CELLS = 256
# A round grows N_TREES and takes at most N_TAKEN rules. One that takes under FEW_TAKEN is the last.
N_TREES, N_TAKEN, FEW_TAKEN = 6, 80, 10
# The bias of a factor that a product does not need: its sigmoid is 1 to the last digit.
UNUSED = 40.0

# For each axis and side of a cut, the level of the cut.
Rule = dict[tuple[int, bool], int]


def add_rules(
    smooth: ScoreNetwork,
    points: Data,
    levels: Levels,
    point_levels: Array,
    most: int,
    least_gain: float,
    rng: np.random.Generator,
) -> ScoreNetwork:
    """`smooth` with at most `most` rules, each lowering the mean loss by about `least_gain`.

    The rules follow the smooth products, the strongest first.
    """
    fit = SetRegression(smooth, points, _cells(levels.table(point_levels), points, rng))
    point_levels, rules = point_levels.take(fit.order, axis=1), list[Rule]()
    branching, table = _branching(point_levels, 3 * fit.ridge), levels.table(point_levels)
    cuts = np.empty((1 << DEPTH, 2), np.uint16)
    while len(rules) < most:
        slopes, offers = _slopes(fit.curvatures, fit.residuals.T), list[tuple[Rule, Array]]()
        for seed in rng.integers(1 << 62, size=N_TREES):
            grow_tree(table, slopes, branching, seed, cuts)
            offers += _nodes(cuts, point_levels)
        sets = np.array([members for _, members in offers])
        taken = fit.extend(sets, min(N_TAKEN, most - len(rules)), least_gain) if offers else []
        rules += [offers[i][0] for i in taken]
        if len(taken) < FEW_TAKEN:
            break
    order = np.argsort(-fit.strengths(), kind="stable")
    first, steep = np.split(fit.coefficients, [len(smooth.outputs) + 1])
    sigmoids = [_sigmoids(rules[i], levels) for i in order]
    return _join(smooth, sigmoids, np.vstack([first, steep[order]]))


def _cells(table: LevelTable, points: Data, rng: np.random.Generator) -> Array:
    """Each point's leaf in a deep tree. Points that share one will meet much the same rules."""
    slopes, cuts = _slopes(points.weights, points.targets), np.empty((1, N_CELLS, 2), np.uint16)
    grow_tree(table, slopes, _branching(table.levels, 0.0), rng.integers(1 << 62), cuts[0])
    return TreeSum(cuts, np.arange(N_CELLS, dtype=np.float32)[None, None]).scores(table.levels)[
        :, 0
    ]


def _branching(levels: Array, ridge: float) -> Branching:
    n_axes, n_points = levels.shape
    n_tried = max(3, round(AXIS_SHARE * n_axes))
    share = min(1, max(POINT_SHARE, TREE_POINTS / n_points))
    return Branching(n_tried, N_BINS, ridge, LEAST_POINTS, float(share))


def _slopes(curvatures: Array, gradients: Array) -> Array:
    slopes = np.zeros((len(curvatures), round_up(1 + gradients.shape[1], LANES)), np.float32)
    slopes[:, 0], slopes[:, 1 : 1 + gradients.shape[1]] = curvatures, gradients
    return slopes


def _nodes(cuts: Array, levels: Array) -> Iterator[tuple[Rule, Array]]:
    """Each node below a tree's root, as its rule and the set of points that meet it."""
    nodes: dict[int, tuple[Rule, Array]] = {1: ({}, ~np.zeros(levels.shape[1] // WORD, np.uint64))}
    for node, (axis, level) in enumerate(cuts.tolist()):
        if node in nodes and level != NO_CUT:
            rule, members = nodes[node]
            above = np.packbits(levels[axis] > level, bitorder="little").view("<u8")
            for upper, side in enumerate([~above, above]):
                nodes[2 * node + upper] = rule | {(axis, bool(upper)): level}, members & side
                yield nodes[2 * node + upper]


def _sigmoids(rule: Rule, levels: Levels) -> list[tuple[Array, float]]:
    return [levels.sigmoid(axis, level, upper) for (axis, upper), level in sorted(rule.items())]


def _join(
    smooth: ScoreNetwork, rules: list[list[tuple[Array, float]]], coefficients: Array
) -> ScoreNetwork:
    """One network, in which shorter products are filled up with unused factors."""
    n_smooth, n_factors, n_inputs = smooth.weights.shape
    biases = np.full((n_smooth + len(rules), max([n_factors, *map(len, rules)])), UNUSED)
    weights = np.zeros((*biases.shape, n_inputs))
    weights[:n_smooth, :n_factors], biases[:n_smooth, :n_factors] = smooth[:2]
    for product, sigmoids in enumerate(rules, n_smooth):
        for factor, sigmoid in enumerate(sigmoids):
            weights[product, factor], biases[product, factor] = sigmoid
    return ScoreNetwork(weights, biases, coefficients[1:], coefficients[0])
