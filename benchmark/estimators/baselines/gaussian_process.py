"""scikit-learn's Gaussian processes, with a cap on the rows that their cubic cost sees."""

import warnings
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern, WhiteKernel
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from benchmark.estimators._base import ScaledRegressor, checked_rows, in_blocks
from benchmark.estimators._constraints import SEVERAL
from benchmark.estimators._scaling import Array, Scaling
from benchmark.estimators.baselines.evidence import LaplaceLoss, regression_loss

MOST_LENGTH_SCALES = 30
MOST_EVALUATIONS = 40


class _Capped(BaseEstimator):
    _parameter_constraints: ClassVar = {
        "max_rows": SEVERAL,
        "tuning_rows": SEVERAL,
        "random_state": ["random_state"],
        "scale_inputs": ["boolean"],
    }

    def __init__(
        self,
        max_rows: int = 2000,
        tuning_rows: int = 500,
        random_state: Any = None,
        *,
        scale_inputs: bool = True,
    ) -> None:
        self.max_rows = max_rows
        self.tuning_rows = tuning_rows
        self.random_state = random_state
        self.scale_inputs = scale_inputs


class CappedGPRegressor(_Capped, ScaledRegressor):
    """A Matérn 5/2 process with noise, and a length scale per feature for up to 30 features.

    The marginal likelihood of `tuning_rows` random training rows chooses the kernel, and the
    process is then conditioned on at most `max_rows`. `process_` is scikit-learn's estimator.
    """

    scale_target = True

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predictions of shape (n_samples,), and if asked the sd of a new observation of each."""
        if not return_std:
            return super().predict(X)
        mean, sd = self._evaluate(self._mean_and_sd, X).T
        return self.target_scaling_.undo(mean), sd * self.target_scaling_.scale

    def _mean_and_sd(self, X: Array) -> Array:
        return np.column_stack(self.process_.predict(X, return_std=True))

    def _fit(self, X: Array, y: Array) -> None:
        rows = check_random_state(self.random_state).permutation(len(y))[: self.max_rows]
        few = rows[: self.tuning_rows]
        scales = X.shape[1] if X.shape[1] <= MOST_LENGTH_SCALES else 1
        kernel = _matern(X.shape[1], scales) + WhiteKernel(0.1, (1e-6, 10))
        tuned = _tune(kernel, partial(regression_loss, X=X[few], y=y[few]))
        self.process_ = _condition(GaussianProcessRegressor, tuned, X[rows], y[rows])
        self.model_size_ = len(rows) * (X.shape[1] + 1)

    def _predict(self, X: Array) -> Array:
        return self.process_.predict(X)

    def _row_width(self) -> int:
        return self.max_rows


class CappedGPClassifier(ClassifierMixin, _Capped):
    """A Matérn 5/2 process with one length scale, under the Laplace approximation.

    The caps are those of `CappedGPRegressor`, and keep the classes' shares. With more than two
    classes, the kernel is chosen on the commonest against the rest.
    """

    def fit(self, X: Any, y: Any) -> Any:
        """Fit to X of shape (n_samples, n_features) and labels y of shape (n_samples,)."""
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.input_scaling_ = Scaling.zscore(X, self.scale_inputs)
        X = self.input_scaling_.apply(X)
        order = _interleaved(codes, check_random_state(self.random_state))
        rows = order[: max(self.max_rows, len(self.classes_))]
        few = rows[: self.tuning_rows]
        loss = LaplaceLoss(X[few], codes[few] == np.bincount(codes[few]).argmax())
        tuned = _tune(_matern(X.shape[1], 1), loss)
        self.process_ = _condition(GaussianProcessClassifier, tuned, X[rows], codes[rows])
        self.model_size_ = len(rows)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (n_samples, n_classes)."""
        return self._evaluate("predict_proba", X)

    def predict(self, X: Any) -> Array:
        """Labels of shape (n_samples,)."""
        codes = self._evaluate("predict", X)
        return self.classes_[codes]

    def _evaluate(self, method: str, X: Any) -> Array:
        X = checked_rows(self, X)
        return in_blocks(
            getattr(self.process_, method), self.input_scaling_.apply(X), self.max_rows
        )


def _interleaved(codes: Array, random: np.random.RandomState) -> Array:
    """A random order in which every class comes early and any prefix is stratified."""
    place = np.empty(len(codes))
    for code, count in enumerate(np.bincount(codes)):
        place[codes == code] = random.permutation(count) / count
    return np.argsort(place, kind="stable")


def _matern(features: int, scales: int) -> Kernel:
    length = np.sqrt(features) * np.ones(scales)
    return ConstantKernel(1.0, (1e-2, 1e4)) * Matern(length.squeeze(), (1e-2, 1e4), nu=2.5)


def _tune(kernel: Kernel, loss: Any) -> Kernel:
    options = {"maxfun": MOST_EVALUATIONS, "ftol": 1e-4}
    search = {"jac": True, "method": "L-BFGS-B", "bounds": kernel.bounds, "options": options}
    return kernel.clone_with_theta(minimize(loss, kernel.theta, **search).x)


def _condition(process: Any, kernel: Kernel, X: Array, y: Array) -> Any:
    with warnings.catch_warnings():
        # An irrelevant feature's length scale ends at its bound, as it should.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return process(kernel, optimizer=_keep_kernel).fit(X, y)


def _keep_kernel(objective: Any, theta: Array, bounds: Array) -> tuple[Array, float]:
    """With no optimiser at all, scikit-learn would fit twice, to report the likelihood."""
    return theta, np.nan
