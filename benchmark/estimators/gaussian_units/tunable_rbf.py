"""The RBF classifier with tunable units of Chen, Hong and Harris (OFS)."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from benchmark.estimators._classifier import OneAgainstRestClassifier
from benchmark.estimators._constraints import COUNT, NON_NEGATIVE, POSITIVE, SEVERAL, Constraints
from benchmark.estimators._numerics.forward_selection import ForwardSelection, search_unit
from benchmark.estimators._numerics.gaussians import GaussianUnits
from benchmark.estimators._scaling import Array, Scaling


class _Selected(NamedTuple):
    units: GaussianUnits
    loo_path: Array

    def __call__(self, X: Array) -> Array:
        return self.units(X)


class TunableRBFClassifier(OneAgainstRestClassifier):
    """A few Gaussian units, each with its own centre and diagonal covariance, and no bias.

    Orthogonal forward selection adds the unit that a repeated weighted boosting search finds
    best for the leave-one-out misclassification rate, until that rate no longer falls: Chen,
    Hong and Harris, "Construction of RBF classifiers with tunable units using orthogonal forward
    selection based on leave-one-out misclassification rate", WCCI 2006. The slides give no
    settings, so the defaults are this package's.

    Parameters
    ----------
    population, generations, iterations : int
        The search's points, its restarts, and the most steps between two restarts.
    tolerance : float
        The search restarts once its steps are shorter than this share of the bounds.
    ridge : float
        The penalty λ on the weights of the orthogonal columns.
    min_variance, max_variance : float
        Bounds on a unit's variances, in multiples of the feature's variance times n_features,
        as squared distances grow with the features. Centres stay within the data's range.
    max_units : int
        The most units in one two-class model.
    scale_inputs : bool
        Whether to z-score the inputs. The bounds follow the data either way.
    random_state : int, RandomState or None
        Draws the search's starting points.

    Attributes
    ----------
    centres_, variances_ : arrays of shape (n_units, n_features)
        In the units of X. With more than two classes, each class's units against the rest
        follow those of the class before.
    weights_ : array of shape (n_units,), or (n_units, n_classes) for more than two classes
        `decision_function` is the units' activations times this.
    loo_path_ : array of shape (n_units,)
        The leave-one-out error rate of a unit's two-class model once that unit was added.
        The search minimised it, so it understates the test error.
    model_size_ : int
        n_units.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **OneAgainstRestClassifier._parameter_constraints,
        "population": SEVERAL,
        "generations": COUNT,
        "iterations": COUNT,
        "tolerance": NON_NEGATIVE,
        "ridge": NON_NEGATIVE,
        "min_variance": POSITIVE,
        "max_variance": POSITIVE,
        "max_units": COUNT,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        population: int = 7,
        generations: int = 20,
        iterations: int = 200,
        tolerance: float = 0.01,
        ridge: float = 1e-4,
        min_variance: float = 0.06,
        max_variance: float = 6.0,
        max_units: int = 30,
        scale_inputs: bool = True,
        random_state: Any = None,
    ) -> None:
        self.population = population
        self.generations = generations
        self.iterations = iterations
        self.tolerance = tolerance
        self.ridge = ridge
        self.min_variance = min_variance
        self.max_variance = max_variance
        self.max_units = max_units
        self.scale_inputs = scale_inputs
        self.random_state = random_state

    def _fit_signs(self, X: Array, y: Array, rng: np.random.RandomState) -> _Selected:
        low, high = self._bounds(X)
        effort = int(self.iterations), float(self.tolerance)
        selection = ForwardSelection(X, y, self.ridge)
        errors: list[int] = []
        while len(errors) < self.max_units:
            starts = self._starts(X, low, high, rng)
            unit, cost = search_unit(selection.stage, starts, low, high, *effort)
            if errors and int(cost) >= errors[-1]:
                break
            selection.add(unit)
            errors.append(int(cost))
        return _Selected(selection.model(), np.array(errors) / len(y))

    def _bounds(self, X: Array) -> tuple[Array, Array]:
        """The box of centres and log variances."""
        if self.min_variance > self.max_variance:
            raise ValueError(
                f"min_variance ({self.min_variance}) exceeds max_variance ({self.max_variance})."
            )
        log_spread = np.log(X.shape[1]) + 2 * np.log(Scaling.zscore(X).scale)
        return (
            np.concatenate([X.min(axis=0), log_spread + np.log(self.min_variance)]),
            np.concatenate([X.max(axis=0), log_spread + np.log(self.max_variance)]),
        )

    def _starts(self, X: Array, low: Array, high: Array, rng: np.random.RandomState) -> Array:
        """Random units centred on training rows, since most of the box holds no data."""
        n_rows, n_features = X.shape
        centres = X[rng.randint(n_rows, size=(self.generations, self.population))]
        log_variances = rng.uniform(low[n_features:], high[n_features:], size=centres.shape)
        return np.concatenate([centres, log_variances], axis=2)

    def _describe(self) -> None:
        groups = [model.units for model in self.models_]
        units = GaussianUnits.join(groups)
        self.centres_, self.variances_ = units.in_input_units(self.input_scaling_)
        by_class = block_diag(*(group.weights for group in groups)).T
        self.weights_ = units.weights if len(groups) == 1 else by_class
        self.loo_path_ = np.concatenate([model.loo_path for model in self.models_])
        self.model_size_ = len(units.centres)

    def _row_width(self) -> int:
        return self.model_size_
