"""Logistic regression under the parameter C, which scikit-learn's is giving up."""

import warnings
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from benchmark.estimators._classifier import ProbabilisticClassifier, as_outputs
from benchmark.estimators._constraints import COUNT, POSITIVE, Constraints
from benchmark.estimators._scaling import Array

# scikit-learn's, so that both stop at the same point.
_SEARCH = {"maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


class LogisticClassifier(ProbabilisticClassifier):
    """Minimises C · cross-entropy + ½|w|² by L-BFGS; multinomial for more than two classes.

    It fits what scikit-learn's `LogisticRegression` does, and likewise leaves the inputs unscaled.

    Parameters
    ----------
    C : float
        The inverse of the penalty. The intercepts have none.
    max_iter : int
        The most L-BFGS steps.

    Attributes
    ----------
    coef_ : array of shape (1, n_features), or (n_classes, n_features) for more than two classes
    intercept_ : array of shape (len(coef_),)
    n_iter_ : int
    model_size_ : int
        The coefficients and intercepts.
    """

    scale_inputs = False
    _parameter_constraints: ClassVar[Constraints] = {"C": POSITIVE, "max_iter": COUNT}

    def __init__(self, C: float = 1.0, max_iter: int = 1000) -> None:
        self.C = C
        self.max_iter = max_iter

    def _fit(self, X: Array, labels: Array) -> None:
        result = fit_logistic(X, np.eye(len(self.classes_))[labels], self.C, self.max_iter)
        if result.nit >= self.max_iter:
            message = f"L-BFGS stopped at max_iter={self.max_iter}; raise it, or scale the inputs."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.coef_, self.intercept_ = result.x[:, :-1], result.x[:, -1]
        self.n_iter_, self.model_size_ = result.nit, result.x.size

    def _scores(self, X: Array) -> Array:
        return X @ self.coef_.T + self.intercept_

    def _row_width(self) -> int:
        return len(self.coef_)


def fit_logistic(X: Array, classes: Array, C: float, max_iter: int = 1000) -> Any:
    """scipy's result for one-hot `classes`; its `x` has a row an output, the intercept last."""
    targets, columns = as_outputs(classes).T.copy(), np.vstack([X.T, np.ones(len(X))])
    penalties = np.append(np.full(X.shape[1], 1 / C), 0)
    lone = len(targets) == 1  # then the other class has a logit of zero

    def mean_loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(len(targets), -1)
        logits = weights @ columns
        largest = logits.max(axis=0, initial=0 if lone else -np.inf)
        odds = np.exp(logits - largest)
        totals = odds.sum(axis=0) + (np.exp(-largest) if lone else 0)
        loss = np.sum(largest + np.log(totals)) - np.vdot(targets, logits)
        loss += 0.5 * np.vdot(weights, penalties * weights)
        gradient = (odds / totals - targets) @ columns.T + penalties * weights
        return loss / len(X), gradient.ravel() / len(X)

    start, options = np.zeros(len(targets) * len(columns)), _SEARCH | {"maxiter": max_iter}
    result = minimize(mean_loss, start, jac=True, method="L-BFGS-B", options=options)
    result.x = result.x.reshape(len(targets), -1)
    return result
