"""The extreme learning machine, with a Gaussian kernel or with random Gaussian units."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.utils import check_random_state

from benchmark.estimators._base import ScaledRegressor, cached_blocks, row_blocks
from benchmark.estimators._constraints import COUNT, POSITIVE
from benchmark.estimators._numerics.gaussians import GaussianKernel
from benchmark.estimators._scaling import Array

GRAM_BLOCK_CELLS = 1 << 24  # tall enough for BLAS to reach its peak

# Equations before the ridge: a symmetric matrix's lower triangle, in Fortran order, and a vector.
System = tuple[Array, Array]


class ELMRegressor(ScaledRegressor):
    """Ridge regression, with no bias, on units exp(-D / width) of the squared distance D.

    Huang, Zhou, Ding and Zhang, IEEE Trans. Syst. Man Cybern. B 42(2), 2012.

    Parameters
    ----------
    C : inverse of the ridge penalty.
    gamma : the width, which divides D. None takes the mean D between training rows.
    n_basis : None solves (K + I/C) β = y with a unit on each training row. A number draws that
        many centres from the training rows, with widths from half to twice `gamma`.
    scale_inputs, scale_target : standardise by the training rows.
    random_state : draws the units, if `n_basis` is given.

    Attributes
    ----------
    centres_ : (units, n_features), in scaled units.
    widths_, weights_ : (units,).
    model_size_ : number of centre coordinates and weights.
    """

    _shared_over = "C"
    _parameter_constraints: ClassVar = {
        "C": POSITIVE,
        "gamma": [*POSITIVE, None],
        "n_basis": [*COUNT, None],
        "scale_inputs": ["boolean"],
        "scale_target": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        C: float = 10.0,
        gamma: float | None = None,
        n_basis: int | None = None,
        scale_inputs: bool = True,
        scale_target: bool = True,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.n_basis = n_basis
        self.scale_inputs = scale_inputs
        self.scale_target = scale_target
        self.random_state = random_state

    def _fit(self, X: Array, y: Array) -> System:
        width = self.gamma or 2 * X.var(axis=0).sum() or 1.0
        if self.n_basis is None:
            self.centres_, self.widths_ = X, np.full(len(X), float(width))
            return self._kernel_system(X, y)
        random = check_random_state(self.random_state)
        self.centres_ = X[random.choice(len(X), self.n_basis, replace=self.n_basis > len(X))]
        self.widths_ = width * 2 ** random.uniform(-1, 1, self.n_basis)
        return self._normal_equations(X, y)

    def _kernel_system(self, X: Array, y: Array) -> System:
        units, kernel = self._units(), np.zeros((len(X), len(X)))
        for rows in cached_blocks(len(X), len(X)):
            kernel[rows, rows.start :] = units(X[rows], rows.start)
        return kernel.T, y

    def _normal_equations(self, X: Array, y: Array) -> System:
        units, size = self._units(), len(self.centres_)
        gram, moments = np.zeros((size, size), order="F"), np.zeros(size)
        for rows in row_blocks(len(X), size, GRAM_BLOCK_CELLS):
            hidden = units(X[rows])
            gram = blas.dsyrk(1.0, hidden.T, 1.0, gram, lower=True, overwrite_c=True)
            moments += y[rows] @ hidden
        return gram, moments

    def _finish(self, system: System) -> None:
        matrix, right = system
        matrix[np.diag_indices(len(right))] += 1 / self.C
        if self.n_basis is None:
            *_, weights, failed = lapack.dposv(matrix, right, lower=True, overwrite_a=True)
        else:  # at C = 1e7 rounding can outweigh the ridge, which would break Cholesky's method
            workspace = int(lapack.dsysv_lwork(len(right), lower=True)[0])
            *_, weights, failed = lapack.dsysv(
                matrix, right, workspace, lower=True, overwrite_a=True
            )
        if failed:
            raise np.linalg.LinAlgError("the units are linearly dependent; lower C")
        self.weights_, self.model_size_ = weights, self.centres_.size + weights.size

    def _reuse(self, system: System) -> Iterator[System]:
        return ((matrix.copy(order="F"), right) for matrix, right in repeat(system))

    def _units(self) -> GaussianKernel:
        return GaussianKernel(self.centres_, 1 / self.widths_)

    def _predict(self, X: Array) -> Array:
        return self._units().times(X, self.weights_)

    def _row_width(self) -> int:
        return 1
