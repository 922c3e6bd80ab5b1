"""What the estimators share: input checks, blocks of rows and the divergence error."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from benchmark.estimators._scaling import Array, Scaling
from benchmark.estimators._sharing import SharingEstimator

BLOCK_CELLS = 1 << 22
# A block this small stays in the processor's cache from one operation on it to the next.
CACHED_CELLS = 1 << 16


class DivergenceError(ArithmeticError):
    """Training left the finite numbers; the message says when, and what to change."""


def row_blocks(n_rows: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Slices of rows, short enough that a block of `width` columns holds at most `cells`."""
    step = max(1, cells // max(1, width))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def cached_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Slices of rows that stay in the cache, unless that leaves too few for BLAS to run well."""
    return row_blocks(n_rows, width, max(CACHED_CELLS, 64 * width))


def in_blocks(function: Callable[[Array], Array], X: Array, width: int) -> Array:
    """`function(X)` by blocks of rows, where it needs `width` numbers a row while it works."""
    return np.concatenate([function(X[rows]) for rows in row_blocks(len(X), width)])


def squared_distances(X: Array, centres: Array) -> Array:
    """Shape (len(X), len(centres)), by one matrix product."""
    origin = centres.mean(axis=0)  # far from the origin the expansion would cancel
    X, centres = X - origin, centres - origin
    distances = X @ (-2 * centres.T)
    distances += np.einsum("ij,ij->i", X, X)[:, None]
    distances += np.einsum("ij,ij->i", centres, centres)
    return np.maximum(distances, 0, out=distances)


def _needs_no_checks(model: Any, X: Any) -> bool:
    """scikit-learn's checks take longer than a small model's predictions, so plain X skips them."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and X.flags.c_contiguous
    return plain and X.size > 0 and np.isfinite(X).all() and not hasattr(model, "feature_names_in_")


def checked_data(model: Any, X: Any, y: Any, y_numeric: bool = False) -> tuple[Array, Array]:
    """X as finite C-contiguous float64, and y as a vector; `model` takes note of the features."""
    numbers = type(y) is np.ndarray and y.dtype.kind in "if" and np.isfinite(y).all()
    if numbers and _needs_no_checks(model, X) and y.shape == X.shape[:1]:
        model.n_features_in_ = X.shape[1]
        return X, y
    return validate_data(model, X, y, dtype=np.float64, order="C", y_numeric=y_numeric)


def checked_rows(model: Any, X: Any) -> Array:
    """X as finite C-contiguous float64, with the features that the fitted `model` saw."""
    fitted = hasattr(model, "model_size_")
    if fitted and _needs_no_checks(model, X) and X.shape[1] == model.n_features_in_:
        return X
    check_is_fitted(model)
    return validate_data(model, X, dtype=np.float64, order="C", reset=False)


class ScaledRegressor(RegressorMixin, SharingEstimator):
    """A regressor that checks and standardises its data, and predicts in blocks of rows.

    A subclass stores `scale_inputs` and `scale_target`, and works on scaled values alone.
    """

    scale_inputs: bool
    scale_target: bool
    # A model that neither scales its inputs nor keeps them needs no copy of them.
    _keeps_inputs: ClassVar[bool] = True

    def _prepare(self, X: Any, y: Any) -> tuple[Array, Array]:
        X, y = checked_data(self, X, y, y_numeric=True)
        y = y.astype(np.float64)
        self.input_scaling_ = Scaling.zscore(X, self.scale_inputs)
        self.target_scaling_ = Scaling.zscore(y, self.scale_target)
        if self.scale_inputs or self._keeps_inputs:
            X = self.input_scaling_.apply(X)
        return X, self.target_scaling_.apply(y)

    def predict(self, X: Any) -> Array:
        """Predictions of shape (n_samples,)."""
        scaled = self._evaluate(self._predict, X)
        return self.target_scaling_.undo(scaled)

    def _evaluate(self, function: Callable[[Array], Array], X: Any) -> Array:
        X = checked_rows(self, X)
        width = max(self._row_width(), X.shape[1])
        return in_blocks(lambda block: function(self.input_scaling_.apply(block)), X, width)

    def _predict(self, X: Array) -> Array:
        raise NotImplementedError

    def _row_width(self) -> int:
        """How many numbers the prediction of one row needs."""
        raise NotImplementedError
