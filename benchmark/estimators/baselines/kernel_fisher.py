"""The kernel Fisher discriminant."""

from typing import ClassVar, NamedTuple

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve

from benchmark.estimators._classifier import OneAgainstRestClassifier
from benchmark.estimators._constraints import POSITIVE, Constraints, StrOptions
from benchmark.estimators._numerics.gaussians import GaussianKernel, KernelExpansion
from benchmark.estimators._scaling import Array


class _Classes(NamedTuple):
    """Two classes in the kernel's space."""

    rows: Array
    gamma: float
    positive: Array
    means: Array  # of the positive and the negative rows of the kernel matrix
    centred: Array  # that matrix, less the mean of each row's class
    scatter: Array  # the lower triangle of centredᵀ centred


class KernelFisherClassifier(OneAgainstRestClassifier):
    """Fisher's discriminant under the kernel exp(-gamma |x - x'|²).

    After Mika, Rätsch, Weston, Schölkopf and Müller, "Fisher discriminant analysis with kernels",
    Neural Networks for Signal Processing IX, 1999, as recalled. The threshold treats the projected
    classes as Gaussians of one variance, with the training set's priors. Memory is quadratic in
    the rows and time cubic.

    Parameters
    ----------
    gamma : float or "scale"
        "scale" is one over the sum of the features' variances, after any z-scoring.
    mu : float
        Added to the diagonal of the within-class scatter, which is a sum over the rows.
    scale_inputs : bool
        Whether to z-score the inputs.

    Attributes
    ----------
    gamma_ : float
        The value used.
    model_size_ : int
        The training rows, all of which the model keeps.
    """

    _shared_over = "mu"
    _parameter_constraints: ClassVar[Constraints] = {
        **OneAgainstRestClassifier._parameter_constraints,
        "gamma": [*POSITIVE, StrOptions({"scale"})],
        "mu": POSITIVE,
    }

    def __init__(
        self, gamma: float | str = "scale", mu: float = 1.0, *, scale_inputs: bool = True
    ) -> None:
        self.gamma = gamma
        self.mu = mu
        self.scale_inputs = scale_inputs

    def _fit_signs(self, X: Array, y: Array, rng: np.random.RandomState) -> _Classes:
        gamma = float(1 / (X.var(axis=0).sum() or 1.0) if self.gamma == "scale" else self.gamma)
        positive, centred = y > 0, GaussianKernel(X, gamma)(X)
        members = np.array([positive, ~positive], float)
        means = members @ centred / members.sum(axis=1, keepdims=True)
        centred = blas.dgemm(-1.0, means.T, members, 1.0, centred.T, overwrite_c=True).T
        scatter = blas.dsyrk(1.0, centred.T, lower=True)
        return _Classes(X, gamma, positive, means, centred, scatter)

    def _finish_signs(self, classes: _Classes) -> KernelExpansion:
        X, gamma, positive, (mean_positive, mean_negative), centred, scatter = classes
        scatter = scatter.copy(order="F")
        # Below the scatter's rounding error, mu would not keep it positive definite.
        scatter[np.diag_indices(len(X))] += max(self.mu, 1e-14 * np.trace(scatter))
        difference = mean_positive - mean_negative
        factor = cho_factor(scatter, lower=True, overwrite_a=True, check_finite=False)
        alpha = cho_solve(factor, difference, check_finite=False)

        log_odds = np.log(positive.sum() / (~positive).sum())
        if np.abs(difference).max() < 1e-12:  # the classes look alike, so the priors decide
            return KernelExpansion(X, gamma, np.zeros(len(X)), -log_odds)
        # Projected means 2 apart make the scores of several classes comparable.
        alpha *= 2 / (alpha @ difference)
        variance = np.sum((centred @ alpha) ** 2) / max(len(X) - 2, 1)
        midpoint = alpha @ (mean_positive + mean_negative) / 2
        return KernelExpansion(X, gamma, alpha, midpoint - variance * log_odds / 2)

    def _describe(self) -> None:
        self.gamma_ = self.models_[0].gamma
        self.model_size_ = len(self.models_[0].rows)

    def _row_width(self) -> int:
        return 1
