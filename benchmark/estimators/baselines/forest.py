"""The regression forest of randomforest-matlab."""

from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from benchmark.estimators._base import ScaledRegressor
from benchmark.estimators._constraints import COUNT, Interval, RealNotInt
from benchmark.estimators._numerics.trees import (
    NODE,
    Growth,
    add_predictions,
    grow_trees,
    prepare_growth,
)
from benchmark.estimators._scaling import Array

SMALLEST_SPLIT = 6
# Some tens of milliseconds: Ctrl-C is seen only between compiled calls.
ENTRIES_PER_CALL = 1 << 20


class Trees(NamedTuple):
    """One or more trees. `nodes` has the fields `feature`, `threshold`, `left` and `mean`.

    A row goes to node `left` of its tree if its feature is at most the threshold, and else to the
    node after that. A leaf is its own `left`.
    """

    nodes: Array
    sizes: Array

    def predict(self, X: Any) -> Array:
        """The trees' mean, of shape (n_samples,)."""
        X = np.array(X, np.float64, order="C", ndmin=2)
        if X.shape[1] <= self.nodes["feature"].max():
            raise ValueError(f"X has {X.shape[1]} features, fewer than the trees were grown on.")
        total = np.zeros(len(X))
        add_predictions(*self, X, total)
        return total / len(self.sizes)


class _Grower:
    """Adds to a forest, whose first trees are the same however many follow."""

    def __init__(self, growth: Growth, random: np.random.RandomState) -> None:
        self._growth, self._random = growth, random
        self._groves: list[Trees] = []

    def grow_to(self, n_trees: int) -> list[Trees]:
        growth = self._growth
        per_call = max(1, ENTRIES_PER_CALL // len(growth.blocks))
        most_nodes = 2 * min(growth.n_draws, len(growth.y))
        while count := min(per_call, n_trees - sum(len(grove.sizes) for grove in self._groves)):
            seeds = self._random.randint(2**64, size=count, dtype=np.uint64)
            nodes, sizes = np.empty(count * most_nodes, NODE), np.empty(count, np.intp)
            grow_trees(growth, seeds, nodes, sizes)
            nodes.resize(sizes.sum(), refcheck=False)
            self._groves.append(Trees(nodes, sizes))
        return self._groves.copy()


class ResampledForestRegressor(ScaledRegressor):
    """Breiman's forest, in which no node of five or fewer draws is split.

    Its trees are those of scikit-learn's `DecisionTreeRegressor(min_samples_split=6)` on the drawn
    rows. `RandomForestRegressor` counts a node's distinct rows instead, and so stops sooner.

    Parameters
    ----------
    n_estimators : number of trees.
    max_features : features tried at a node, as a count or a fraction.
    max_samples : rows drawn for a tree, with replacement, as a fraction of the training rows.
    random_state : draws rows and features.

    Attributes
    ----------
    estimators_ : the fitted trees, each with `predict` and `nodes`.
    model_size_ : number of nodes in all.
    """

    scale_inputs = scale_target = False
    _shared_over = "n_estimators"
    _keeps_inputs = False
    _parameter_constraints: ClassVar = {
        "n_estimators": COUNT,
        "max_features": [
            *COUNT,
            Interval(RealNotInt, 0, 1, closed="right"),
        ],
        "max_samples": [Interval(Real, 0, 1, closed="right")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        max_features: float = 0.6,
        max_samples: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_samples = max_samples
        self.random_state = random_state

    @property
    def estimators_(self) -> list[Trees]:
        return [
            Trees(nodes, np.array([len(nodes)], np.intp))
            for grove in self.groves_
            for nodes in np.split(grove.nodes, grove.sizes.cumsum()[:-1])
        ]

    def _fit(self, X: Array, y: Array) -> _Grower:
        n_draws = max(1, round(self.max_samples * len(y)))
        n_tried = self.max_features * (1 if isinstance(self.max_features, Integral) else X.shape[1])
        growth = prepare_growth(X, y, n_draws, max(1, int(n_tried)), SMALLEST_SPLIT)
        return _Grower(growth, check_random_state(self.random_state))

    def _finish(self, grower: _Grower) -> None:
        self.groves_ = grower.grow_to(self.n_estimators)
        self.model_size_ = sum(len(grove.nodes) for grove in self.groves_)

    def _predict(self, X: Array) -> Array:
        total = np.zeros(len(X))
        for grove in self.groves_:
            add_predictions(*grove, X, total)
        return total / sum(len(grove.sizes) for grove in self.groves_)

    def _row_width(self) -> int:
        return 1
