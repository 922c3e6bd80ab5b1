"""A few tunable Gaussian units under a logistic output, with nothing to tune."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from benchmark.estimators._classifier import ProbabilisticClassifier
from benchmark.estimators._constraints import COUNT, Constraints, StrOptions
from benchmark.estimators._numerics.gaussians import GaussianUnits
from benchmark.estimators._numerics.logistic_units import Parts, fit_units
from benchmark.estimators._scaling import Array, Scaling
from benchmark.estimators.gaussian_units.teacher import Blend, fit_teacher

_JITTER = 0.3  # in standard deviations of each feature
_FEWEST_JITTERED_ROWS = 1200
_LABEL_SHARE = 0.5
_STUDENT_EFFORT = 3  # times the iterations of a member of the blend
_STUDENT_SPREADS = Parts(2.0, 1.5, 2.0, 2.0, 20, 10)


class TunableRBFPlusClassifier(ProbabilisticClassifier):
    """A few Gaussian units with their own centres and diagonal covariances, and probabilities.

    The units are those of `TunableRBFClassifier` (Chen, Hong and Harris, WCCI 2006), with a bias
    and a logistic or softmax output. Such models are fitted under ten priors and blended by
    cross-validation, together with SVMs on small two-class problems. One model is then trained to
    imitate the blend, and only that one is kept.

    Parameters
    ----------
    n_units : int or "auto"
        The most units; all classes share them. "auto" is 8, or two a class if that is more.
    iterations : int
        The most L-BFGS steps for a model in the blend. The kept model has three times as many.
    scale_inputs : bool
        Whether to z-score the inputs. If not, the priors take their units to be comparable.
    random_state : int, RandomState or None
        Draws the folds, the starting centres and the points at which the blend is imitated.

    Attributes
    ----------
    centres_, variances_ : arrays of shape (n_units, n_features)
        In the units of X. A unit ignores a feature on which its variance is large.
    weights_ : array of shape (n_units,), or (n_units, n_classes) for more than two classes
    intercept_ : float, or array of shape (n_classes,)
        `decision_function` is the units' activations times `weights_`, plus this. For two classes
        it is the log odds of `classes_[1]`.
    model_size_ : int
        n_units.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **ProbabilisticClassifier._parameter_constraints,
        "n_units": [*COUNT, StrOptions({"auto"})],
        "iterations": COUNT,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_units: int | str = "auto",
        *,
        iterations: int = 60,
        scale_inputs: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_units = n_units
        self.iterations = iterations
        self.scale_inputs = scale_inputs
        self.random_state = random_state

    def _fit(self, X: Array, labels: Array) -> None:
        rng = check_random_state(self.random_state)
        n_classes = len(self.classes_)
        n_units = max(8, 2 * n_classes) if self.n_units == "auto" else int(self.n_units)
        scaling = _prior_scaling(X)
        X, classes = scaling.apply(X), np.eye(n_classes)[labels]
        teacher, starts = fit_teacher(X, classes, n_units, self.iterations, rng)
        model = _imitate(teacher, starts, X, classes, _STUDENT_EFFORT * self.iterations, rng)

        centres, variances = model.units().in_input_units(scaling)
        self.units_ = GaussianUnits(centres, 1 / variances, model.weights.copy())
        self.centres_, self.variances_ = self.units_.in_input_units(self.input_scaling_)
        self.weights_ = self.units_.weights[:, 0] if n_classes == 2 else self.units_.weights
        self.intercept_ = float(model.biases[0]) if n_classes == 2 else model.biases.copy()
        self.model_size_ = len(centres)

    def _scores(self, X: Array) -> Array:
        return self.units_(X) + self.intercept_

    def _row_width(self) -> int:
        return self.model_size_


def _prior_scaling(X: Array) -> Scaling:
    """Centre the features and bring them, together, to the unit variance that the priors expect.

    Those with long tails, such as rare indicators, shrink further, or a few rows would lie far
    from every unit. Constant ones shrink until a new value in them has no effect.
    """
    means, deviations = Scaling.zscore(X)
    ranges = np.ptp(X, axis=0)
    varies = ranges > 1e-10 * np.abs(means)
    common = np.sqrt(np.mean(deviations[varies] ** 2)) if varies.any() else 1.0
    tails = np.clip(ranges / (7 * deviations), 1, 3)  # Gaussian samples span about 7 deviations
    return Scaling(means, np.where(varies, common * tails, 1e12))


def _imitate(
    teacher: Blend,
    starts: list[Parts],
    X: Array,
    classes: Array,
    iterations: int,
    rng: np.random.RandomState,
) -> Parts:
    """One model fitted to the teacher's probabilities at the rows and at jittered copies of them.

    After Buciluă, Caruana and Niculescu-Mizil, "Model compression", KDD 2006. The rows' own
    classes count too, since most members of the blend have seen only part of them.
    """
    copies = X[np.resize(rng.permutation(len(X)), max(len(X), _FEWEST_JITTERED_ROWS))]
    points = np.vstack([X, copies + _JITTER * X.std(axis=0) * rng.normal(size=copies.shape)])
    targets = teacher.probabilities(points)
    blend = targets[: len(X)]
    start = min(starts, key=lambda member: np.abs(member.probabilities(X) - blend).sum())
    blend += _LABEL_SHARE * (classes - blend)
    return fit_units(points, targets, start, start, _STUDENT_SPREADS, iterations)
