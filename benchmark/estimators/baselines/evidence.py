"""The marginal likelihood of a Matérn 5/2 process, and its gradient.

These are the values of scikit-learn's `log_marginal_likelihood`, negated, at the same `theta`: the
logarithms of the amplitude, the length scales and any noise. It forms a matrix for each parameter,
while here all derivatives come from one. Rasmussen and Williams, Gaussian Processes for Machine
Learning, 2006, equation 5.9 and algorithms 3.1 and 5.1.
"""

import math
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import expit

from benchmark.estimators._base import squared_distances
from benchmark.estimators._numerics.gaussians import exp_in_place
from benchmark.estimators._scaling import Array

_JITTER = 1e-10  # scikit-learn's `alpha`
_NEWTON_STEPS = 100
_NEWTON_TOLERANCE = 1e-6  # in log odds


class _Matern:
    """K = amplitude · (1 + r + r²/3) exp(−r), where r is √5 times the scaled distance."""

    def __init__(self, X: Array, theta: Array) -> None:
        self._isotropic = len(theta) == 2
        self._points = (X - X.mean(axis=0)) * (math.sqrt(5) / np.exp(theta[1:]))
        squares = squared_distances(self._points, self._points)
        np.fill_diagonal(squares, 0)
        r = np.sqrt(squares)
        decay = theta[0] - r
        exp_in_place(decay.ravel())
        r += 1
        r *= decay
        self._slopes = r  # a third of this, times a feature's squared gap, is ∂K/∂log length
        squares *= decay
        squares *= 1 / 3
        squares += r
        self.matrix = squares

    def derivatives(self, weights: Array) -> Array:
        """Σ weights · ∂K/∂theta, for any matrix of weights, which is overwritten."""
        by_amplitude, points = np.vdot(weights, self.matrix), self._points
        weights *= self._slopes
        sums = weights.sum(axis=0) + weights.sum(axis=1)
        by_length = (sums @ points**2 - 2 * np.einsum("ij,ij->j", weights @ points, points)) / 3
        return np.append(by_amplitude, by_length.sum() if self._isotropic else by_length)


def _half_inverse(factor: Array) -> Array:
    """A triangle T with T + Tᵀ the inverse of factor @ factorᵀ; `factor` is overwritten."""
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    np.fill_diagonal(inverse, inverse.diagonal() / 2)
    return inverse


def regression_loss(theta: Array, X: Array, y: Array) -> tuple[float, Array]:
    """½ yᵀA⁻¹y + ½ log |2πA| for A = K + noise · I; its derivative by A is ½ (A⁻¹ − ααᵀ)."""
    kernel, noise = _Matern(X, theta[:-1]), math.exp(theta[-1])
    system = kernel.matrix.copy()
    system.flat[:: len(y) + 1] += noise + _JITTER
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
    if failed:
        return math.inf, np.zeros(len(theta))
    alpha = lapack.dpotrs(factor, y, lower=True)[0]
    loss = y @ alpha / 2 + np.log(factor.diagonal()).sum() + len(y) / 2 * math.log(2 * math.pi)
    weights = blas.dger(-0.5, alpha, alpha, a=_half_inverse(factor), overwrite_a=True).T
    by_noise = noise * np.trace(weights)
    return loss, np.append(kernel.derivatives(weights), by_noise)


class LaplaceLoss:
    """The loss for labels in {0, 1}, under the Laplace approximation about the posterior's mode."""

    def __init__(self, X: Array, y: Array) -> None:
        self._X, self._y = X, y.astype(float)
        self._mode = np.zeros(len(y))

    def __call__(self, theta: Array) -> tuple[float, Array]:
        kernel = _Matern(self._X, theta)
        K = kernel.matrix
        # The last kernel's mode is usually close, but Newton's steps can overshoot from there.
        loss, alpha, p, factor = self._find_mode(K, self._mode) or self._find_mode(K, None)
        roots = np.sqrt(p * (1 - p))
        half = _half_inverse(factor).T
        # With B = I + √W K √W, the posterior's variances are (1 − diag B⁻¹) / W.
        by_mode = -0.5 * (1 - 2 * half.diagonal()) * (1 - 2 * p)
        half *= roots
        half *= roots[:, None]
        pull = K @ by_mode
        through_mode = by_mode - half @ pull - pull @ half
        weights = blas.dger(-0.5, alpha, alpha, a=half.T, overwrite_a=True)
        weights = blas.dger(-1.0, through_mode, self._y - p, a=weights, overwrite_a=True)
        return loss, kernel.derivatives(weights.T)

    def _find_mode(self, K: Array, start: Array | None) -> Any:
        """The loss, K⁻¹f, the probabilities and B's factor; or None if `start` led astray."""
        y, previous = self._y, math.inf
        f, system = np.zeros(len(y)) if start is None else start, np.empty_like(K)
        for _ in range(_NEWTON_STEPS):
            p = expit(f)
            roots = np.sqrt(p * (1 - p))
            np.multiply(K, roots, out=system)
            system *= roots[:, None]
            system.flat[:: len(y) + 1] += 1
            factor = lapack.dpotrf(system.T, lower=True, overwrite_a=True)[0]
            b = roots**2 * f + y - p
            alpha = b - roots * lapack.dpotrs(factor, roots * (K @ b), lower=True)[0]
            f, before = K @ alpha, f
            misfit = alpha @ f / 2 + np.logaddexp(0, (1 - 2 * y) * f).sum()
            if np.abs(f - before).max() < _NEWTON_TOLERANCE:
                break
            if start is not None and not misfit < previous + _NEWTON_TOLERANCE:
                return None
            previous = misfit
        self._mode = f
        return misfit + np.log(factor.diagonal()).sum(), alpha, p, factor
