"""The output weights of smooth products and rules, refitted as each batch of rules joins."""

import numpy as np
from scipy.linalg import solve_triangular

from benchmark.estimators._numerics.products import aligned_zeros
from benchmark.estimators._numerics.row_sets import WORD, spread_over, sum_within, weigh_overlaps
from benchmark.estimators._numerics.simd import LANES
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.plus.batch_network import ScoreNetwork
from benchmark.estimators.product_nets.plus.likelihood import Data
from benchmark.estimators.product_nets.plus.selection import select_columns

RIDGE, LOGIT_RIDGE, SMOOTH_RIDGE = 4.0, 0.3, 0.01
# Even a sure class counts this much, or a rule could move its logit without limit.
LEAST_CURVATURE = 0.03
# Of the sets on offer, those that would help most alone are examined beside all the others.
N_EXAMINED = 144


class SetRegression:
    """Ridge regression on a constant, smooth products and a growing number of sets of points.

    For classes, each solve is a Newton step whose curvatures are fixed at the start. Sets
    are of the points in `order`, which keeps those of a cell together.
    """

    def __init__(self, smooth: ScoreNetwork, points: Data, cells: Array) -> None:
        basis = np.column_stack([np.ones(len(points.X)), smooth.products(points.X)])
        self.coefficients = np.vstack([smooth.intercepts, smooth.outputs])
        curvatures = points.weights
        if points.of_classes:
            both = np.array([points.targets, points.means(basis @ self.coefficients)])
            variances = (both * (1 - both)).sum(axis=2).max(axis=0)
            curvatures = curvatures * (variances + LEAST_CURVATURE)
        # In this order the points of a word weigh nearly alike, so overlaps are counts of bits.
        self.order = np.lexsort([cells, np.log2(curvatures).round()])[len(cells) % WORD :]
        self._word_weights = curvatures[self.order].reshape(-1, WORD).mean(axis=1, dtype=np.float32)
        self.curvatures = self._word_weights.repeat(WORD)
        self.ridge = LOGIT_RIDGE if points.of_classes else RIDGE
        self._points = points._replace(X=basis).take(self.order)
        weighted = self._points.X.T * self.curvatures
        self._weighted_basis = weighted.astype(np.float32, order="C")
        gram = weighted @ self._points.X
        self._factor = np.linalg.cholesky(gram + SMOOTH_RIDGE * np.eye(len(gram)))
        self._sets = np.empty((0, len(self._word_weights)), np.uint64)
        self._pull = np.zeros_like(self.coefficients)
        self._find_residuals()
        self._refit()

    def extend(self, sets: Array, most: int, least_gain: float) -> list[int]:
        """Take the best of `sets`, and return their positions."""
        moments = _sums(sets, self.residuals)
        sizes = np.bitwise_count(sets) @ self._word_weights
        examined = np.argsort(-(moments**2).sum(axis=1) / (sizes + self.ridge))[:N_EXAMINED]
        sets = sets[examined]
        with_old = np.hstack([_sums(sets, self._weighted_basis), self._overlaps(sets, self._sets)])
        known = self._solve(with_old.T)
        gram = self._overlaps(sets, sets) - known.T @ known + self.ridge * np.eye(len(sets))
        moments = moments[examined] - known.T @ self._pull
        least_gain *= self._points.weights.sum()
        chosen = select_columns(gram, moments, most, self.ridge, least_gain)
        corner = np.linalg.cholesky(gram[np.ix_(chosen, chosen)])
        old, self._factor = self._factor, np.zeros((len(known) + len(chosen),) * 2)
        self._factor[: len(old), : len(old)] = old
        self._factor[len(old) :] = np.hstack([known[:, chosen].T, corner])
        self._pull = np.vstack([self._pull, np.linalg.solve(corner, moments[chosen])])
        self._sets = np.vstack([self._sets, sets[chosen]])
        self.coefficients = np.pad(self.coefficients, ((0, len(chosen)), (0, 0)))
        self._refit()
        return examined[chosen].tolist()

    def strengths(self) -> Array:
        """The variance of each set's term."""
        shares = np.bitwise_count(self._sets).mean(axis=1) / WORD
        steep = self.coefficients[self._points.X.shape[1] :]
        return shares * (1 - shares) * (steep**2).sum(axis=1)

    def _refit(self) -> None:
        self.coefficients = self.coefficients + self._solve(self._pull, trans="T")
        self._find_residuals()

    def _find_residuals(self) -> None:
        """Set the weighted residuals (n_outputs, n_points), and their whitened gradient."""
        basis, targets, weights, _ = self._points
        smooth, steep = np.split(self.coefficients, [basis.shape[1]])
        of_sets = np.zeros(targets.shape[::-1], np.float32)
        spread_over(self._sets, steep.astype(np.float32, order="C"), of_sets)
        residuals = (targets - self._points.means(basis @ smooth + of_sets.T)).T * weights
        self.residuals = residuals.astype(np.float32, order="C")
        gradients = (residuals @ basis).T, _sums(self._sets, self.residuals) - self.ridge * steep
        self._pull = self._solve(np.vstack(gradients))

    def _overlaps(self, left: Array, right: Array) -> Array:
        overlaps = np.zeros((len(left), len(right)), np.float32)
        weigh_overlaps(left, right.T.copy(), self._word_weights, overlaps)
        return overlaps

    def _solve(self, values: Array, trans: str = "N") -> Array:
        return solve_triangular(self._factor, values, trans, lower=True, check_finite=False)


def _sums(sets: Array, values: Array) -> Array:
    sums = aligned_zeros(len(sets), len(values), LANES)
    sum_within(sets, values, sums)
    return sums.sum(axis=2, dtype=float)
