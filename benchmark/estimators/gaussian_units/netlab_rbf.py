"""The radial basis function network that Netlab's `rbftrain` fits."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from benchmark.estimators._base import ScaledRegressor, squared_distances
from benchmark.estimators._constraints import COUNT, SEVERAL
from benchmark.estimators._numerics.gaussians import GaussianKernel
from benchmark.estimators._numerics.mixture import EPSILON, expect, maximise, start_mixture
from benchmark.estimators._scaling import Array

KMEANS_ROUNDS = 5
EM_TOLERANCE = 1e-4


class RBFNetworkRegressor(ScaledRegressor):
    """Gaussian units of one width, placed by k-means and EM, with least-squares weights.

    The steps are those of Netlab (Nabney, 2002), which the LPBN paper ran.

    Parameters
    ----------
    n_centres : number of units, at most one for each training row.
    max_iter : most passes of EM.
    scale_inputs, scale_target : standardise by the training rows.
    random_state : chooses the rows at which the centres start.

    Attributes
    ----------
    centres_ : (n_centres, n_features), in scaled units.
    width_ : the variance w in exp(-D / 2w), D being the squared distance.
    weights_ : (n_centres + 1,), the bias last.
    model_size_ : number of free parameters.
    """

    _keeps_inputs = False
    _parameter_constraints: ClassVar = {
        "n_centres": SEVERAL,
        "max_iter": COUNT,
        "scale_inputs": ["boolean"],
        "scale_target": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_centres: int = 30,
        max_iter: int = 100,
        scale_inputs: bool = True,
        scale_target: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_centres = n_centres
        self.max_iter = max_iter
        self.scale_inputs = scale_inputs
        self.scale_target = scale_target
        self.random_state = random_state

    def basis_functions(self, X: Any) -> Array:
        """Each unit's output, of shape (n_samples, n_centres)."""
        return self._evaluate(self._units, X)

    def _fit(self, X: Array, y: Array) -> None:
        start = check_random_state(self.random_state).permutation(len(X))[: self.n_centres]
        centres, priors = _kmeans(X, X[start])
        self.centres_, self.n_iter_ = _spherical_em(X, centres, priors, self.max_iter)
        self.width_ = float(squared_distances(self.centres_, self.centres_).max()) or 1.0
        design = np.column_stack([self._units(X), np.ones(len(X))])
        self.weights_ = np.linalg.lstsq(design, y)[0]
        self.model_size_ = self.centres_.size + self.weights_.size + 1

    def _units(self, X: Array) -> Array:
        return GaussianKernel(self.centres_, 0.5 / self.width_)(X)

    def _predict(self, X: Array) -> Array:
        return self._units(X) @ self.weights_[:-1] + self.weights_[-1]

    def _row_width(self) -> int:
        return len(self.centres_)


def _kmeans(X: Array, centres: Array) -> tuple[Array, Array]:
    """Centres and priors. Unlike scikit-learn's k-means, an empty cluster stays put."""
    for _ in range(KMEANS_ROUNDS):
        nearest = squared_distances(X, centres).argmin(axis=1)
        members = nearest == np.arange(len(centres))[:, None]
        counts = members.sum(axis=1)
        floored = np.maximum(counts, 1)
        centres = np.where(counts[:, None], members @ X / floored[:, None], centres)
    return centres, floored / floored.sum()


def _spherical_em(X: Array, centres: Array, priors: Array, passes: int) -> tuple[Array, int]:
    """The mixture's centres, and the number of passes made."""
    between = squared_distances(centres, centres)
    np.fill_diagonal(between, between.max())
    nearest = between.min(axis=1)
    mixture = start_mixture(X, centres, priors, nearest + (nearest < EPSILON))
    previous, half = np.inf, X.shape[1] / 2
    for made in range(passes):
        peaks = np.log(mixture.priors) - half * np.log(2 * np.pi * mixture.variances)
        # Netlab shares a row equally if its densities all underflow. With hundreds of features
        # every row's would, so underflow is judged against a typical row's density.
        loss = expect(mixture, peaks, np.sort(peaks)[len(peaks) // 2] - half)
        if abs(loss - previous) < EM_TOLERANCE:
            return mixture.centres, made + 1
        previous = loss
        maximise(mixture)
    return mixture.centres, passes
