"""The RBF network with adaptive centres and widths of Rätsch, Onoda and Müller."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from benchmark.estimators._classifier import OneAgainstRestClassifier
from benchmark.estimators._constraints import COUNT, POSITIVE, Constraints, Interval
from benchmark.estimators._numerics.rbf_training import ITERATIONS, RIDGE, NetworkTrainer
from benchmark.estimators._numerics.spherical_units import SphericalUnits
from benchmark.estimators._scaling import Array


class RBFNetworkClassifier(OneAgainstRestClassifier):
    """Units exp(-|x - centre|² / r²), with no bias, fitted to labels of ±1 by least squares.

    k-means places the centres, and conjugate gradients refine them and the widths r: Rätsch,
    Onoda and Müller, "Soft margins for AdaBoost", Machine Learning 42(3), 2001.

    Parameters
    ----------
    n_centres : int
        The units; no more are used than there are distinct rows.
    iterations : int
        Conjugate-gradient iterations.
    ridge : float
        The penalty on the squared output weights, beside the mean squared error.
    scale_inputs : bool
        Whether to z-score the inputs.
    random_state : int, RandomState or None
        Draws the rows at which k-means starts.

    Attributes
    ----------
    model_size_ : int
        The centres in one network. More than two classes have a network each.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **OneAgainstRestClassifier._parameter_constraints,
        "n_centres": COUNT,
        "iterations": [Interval(Integral, 0, None, closed="left")],
        "ridge": POSITIVE,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_centres: int = 10,
        *,
        iterations: int = ITERATIONS,
        ridge: float = RIDGE,
        scale_inputs: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_centres = n_centres
        self.iterations = iterations
        self.ridge = ridge
        self.scale_inputs = scale_inputs
        self.random_state = random_state

    def _fit_signs(self, X: Array, y: Array, rng: np.random.RandomState) -> SphericalUnits:
        return NetworkTrainer(X, y, self.n_centres, self.iterations, self.ridge).fit(rng)

    def _describe(self) -> None:
        self.model_size_ = len(self.models_[0].centres)

    def _row_width(self) -> int:
        return self.model_size_
