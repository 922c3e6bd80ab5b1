"""Logistic product basis networks that need no tuning, for amounts and for classes."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_sample_weight

from benchmark.estimators._base import ScaledRegressor, checked_data, checked_rows
from benchmark.estimators._classifier import ProbabilisticClassifier, as_outputs
from benchmark.estimators._constraints import COUNT, POSITIVE, WHOLE, Constraints, StrOptions
from benchmark.estimators._numerics.batch_kernel import CLASSES
from benchmark.estimators._numerics.products import round_up
from benchmark.estimators._numerics.simd import WIDE_LANES
from benchmark.estimators._scaling import Array, Scaling
from benchmark.estimators.product_nets.descent import sigmoid_products
from benchmark.estimators.product_nets.plus.batch_network import Packing, ScoreNetwork
from benchmark.estimators.product_nets.plus.input_warp import InputWarp
from benchmark.estimators.product_nets.plus.likelihood import Data
from benchmark.estimators.product_nets.plus.repeats import weigh_evidence
from benchmark.estimators.product_nets.plus.spread import fit_spread
from benchmark.estimators.product_nets.plus.student import imitate, points_near
from benchmark.estimators.product_nets.plus.teacher import Teacher
from benchmark.estimators.product_nets.plus.wording import rule_text

FEWEST_PRODUCTS, MOST_PRODUCTS = 32, 128
PRODUCTS_PER_OUTPUT = 10
# The work of imitating the teacher, and of fitting the spread, as shares of the chains'.
IMITATING_SHARE, SPREAD_SHARE = 0.27, 0.2


class _LPBNPlus(BaseEstimator):
    """What the two estimators share: all but the likelihood."""

    _parameter_constraints: ClassVar[Constraints] = {
        "n_basis": [*COUNT, StrOptions({"auto"})],
        "n_factors": COUNT,
        "effort": POSITIVE,
        "random_state": ["random_state"],
        "max_rules": WHOLE,
        "scale_inputs": ["boolean"],
    }

    def __init__(
        self,
        n_basis: int | str = "auto",
        n_factors: int = 2,
        effort: float = 1.0,
        random_state: Any = None,
        *,
        max_rules: int = 2000,
        scale_inputs: bool = True,
    ) -> None:
        self.n_basis = n_basis
        self.n_factors = n_factors
        self.effort = effort
        self.random_state = random_state
        self.max_rules = max_rules
        self.scale_inputs = scale_inputs

    def basis_functions(self, X: Any) -> Array:
        """The value of each product at each row, of shape (n_samples, n_products)."""
        return sigmoid_products(self.network_inputs(X), self.weights_, self.biases_)

    def network_inputs(self, X: Any) -> Array:
        """u(x) at each row, of shape (n_samples, n_inputs)."""
        X = checked_rows(self, X)
        return self.input_warp_.apply(self.input_scaling_.apply(X))

    @property
    def rules_(self) -> list[str]:
        """Each product after the smooth ones in words, in the features' own names and units."""
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        indicators, scaling = self.input_warp_.indicators, self.input_scaling_
        units = Scaling(scaling.undo(indicators.offset), scaling.scale * indicators.scale)
        rules = zip(self.weights_[self.n_basis_ :], self.biases_[self.n_basis_ :], strict=True)
        return [rule_text(weights, biases, units, names) for weights, biases in rules]

    def _fit_inputs(self, X: Array, y: Array, sample_weight: Any) -> tuple[Array, Array, Array]:
        """The network's inputs, targets and weights of the rows that count."""
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        X, y, weights = weigh_evidence(X, y, weights)
        self.input_scaling_ = Scaling.zscore(X, self.scale_inputs, weights)
        X = self.input_scaling_.apply(X)
        self.input_warp_ = InputWarp.fit(X, weights)
        self.input_features_ = np.append(np.arange(X.shape[1]), self.input_warp_.columns)
        return self.input_warp_.apply(X), y, weights

    def _fit_network(
        self, data: Data, rng: np.random.Generator
    ) -> tuple[ScoreNetwork, Teacher, Array]:
        """Set all but the output layer. Also returns what was imitated, and at which points."""
        n_outputs = data.targets.shape[1]
        self.n_basis_ = _enough_products(n_outputs) if self.n_basis == "auto" else int(self.n_basis)
        n_products, visits = max(FEWEST_PRODUCTS, self.n_basis_), self._visits(data)
        layout = Packing(n_products, self.n_factors, data.X.shape[1], n_outputs)
        teacher = Teacher.fit(layout, data, self.n_features_in_, visits, self.effort, rng)
        points = points_near(data.X, self.input_warp_, rng)
        network = imitate(
            teacher, points, self.n_basis_, self.max_rules, IMITATING_SHARE * visits, rng
        )
        self.weights_, self.biases_ = network.weights, network.biases
        self.model_size_ = network.size
        return network, teacher, points

    def _visits(self, data: Data) -> float:
        """How many rows the chains see in all: what the trees leave of a budget, within limits."""
        n_rows, n_inputs = data.X.shape
        visits = np.clip(9e6 - 1000 * n_rows, 1250 * n_rows, 40_000 * n_rows)
        return self.effort * float(visits * np.clip(37 / (25 + n_inputs), 0.2, 1))  # wide rows cost

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _sum_products(self, X: Array, outputs: Array) -> Array:
        return sigmoid_products(self.input_warp_.apply(X), self.weights_, self.biases_) @ outputs

    def _row_width(self) -> int:
        return len(self.biases_) + len(self.input_features_)


class LPBNPlusRegressor(_LPBNPlus, ScaledRegressor):
    """A weighted sum of products of sigmoids, f(x) = c + Σ_i α_i Π_j σ(w_ij·u(x) + b_ij).

    Markov chains sample such networks from their posterior, and boosted trees add what they miss.
    One network then imitates the blend, with `n_basis` smooth products and as many rules as it
    needs. A rule is a product of steep sigmoids, each on one feature. u(x) is the standardised
    features, clipped near their training range, and a logarithm-like copy of each skewed one.

    Parameters
    ----------
    n_basis : int or "auto", default="auto"
        The number of smooth products. "auto" is 32, and up to 128 with many classes.
    n_factors : int, default=2
        The number of sigmoids in each smooth product.
    effort : float, default=1.0
        Multiplies the number of training steps, and the limit on the trees.
    random_state : int, RandomState or None, default=None
        Seeds the chains, the trees and the order of the rows.
    max_rules : int, default=2000
        The most rules. Nor is there more than one for every three rows.
    scale_inputs : bool, default=True
        Whether to standardise the features first.

    Attributes
    ----------
    weights_ : ndarray of shape (n_products, n_most_factors, n_inputs)
        They multiply `network_inputs(X)`. The smooth products come first, then the rules, the
        strongest first. A factor that a product does not need has no weights, and equals 1.
    biases_ : ndarray of shape (n_products, n_most_factors)
    output_weights_ : ndarray of shape (n_products,)
    intercept_ : float
        `predict(X)` is `basis_functions(X) @ output_weights_ + intercept_`.
    n_basis_ : int
    rules_ : list of str
        The products after the first `n_basis_`, in words.
    spread_ : ScoreNetwork
        A second network on `network_inputs(X)`, for the logarithm of the standard deviation.
    input_features_ : ndarray of shape (n_inputs,)
        The column of X behind each input.
    model_size_ : int
        The number of weights, biases, output weights and intercepts in use, without the spread's.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features), y and sample_weight of shape (n_samples,).

        Only the ratios of the weights matter. Beside weights of 1, a 2 is a repeated row.
        """
        self._validate_params()
        X, y, weights = self._fit_inputs(*checked_data(self, X, y, y_numeric=True), sample_weight)
        unit, rng = Scaling.zscore(y, weights=weights), self._generator()
        # In single precision, the rounding that a change of unit brings is gone.
        data = Data(X, unit.apply(y).astype(np.float32).astype(float)[:, None], weights)
        network, teacher, points = self._fit_network(data, rng)
        visits = SPREAD_SHARE * self._visits(data)
        spread = fit_spread(teacher, network, self.input_warp_, points, visits, rng)
        if np.ptp(y) == 0:  # the unit scale of a constant would let sampling noise through
            unit = Scaling(y[0], np.zeros(()))
        self.output_weights_ = network.outputs[:, 0] * unit.scale
        self.intercept_ = float(unit.undo(network.intercepts)[0])
        log_unit = np.log(max(float(unit.scale), np.finfo(float).tiny))
        self.spread_ = spread._replace(intercepts=spread.intercepts + log_unit)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predictions of shape (n_samples,); with `return_std`, also their standard deviations.

        These are of a new observation about its prediction, so they include the noise.
        """
        means = self._evaluate(lambda rows: self._sum_products(rows, self.output_weights_), X)
        means += self.intercept_
        if not return_std:
            return means
        logs = self._evaluate(lambda rows: self.spread_.scores(self.input_warp_.apply(rows)), X)
        return means, np.exp(logs[:, 0])


class LPBNPlusClassifier(_LPBNPlus, ProbabilisticClassifier):
    """`LPBNPlusRegressor`'s model and fit, for the logits of classes, which share the products.

    It has the same parameters and attributes, but no `spread_`, and these two differ.

    Attributes
    ----------
    output_weights_ : ndarray of shape (n_products, n_outputs)
    intercept_ : ndarray of shape (n_outputs,)
        There is an output for each class. With two classes, the only one is the second's log odds.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X of shape (n_samples, n_features), y and sample_weight of shape (n_samples,).

        Only the ratios of the weights matter. Beside weights of 1, a 2 is a repeated row.
        """
        self._validate_params()
        X, labels, weights = self._fit_inputs(*self._encode(X, y), sample_weight)
        targets = as_outputs(np.eye(len(self.classes_))[labels.astype(int)])
        network, _, _ = self._fit_network(Data(X, targets, weights, CLASSES), self._generator())
        self.output_weights_, self.intercept_ = network.outputs, network.intercepts
        return self

    def _scores(self, X: Array) -> Array:
        return self._sum_products(X, self.output_weights_) + self.intercept_


def _enough_products(n_outputs: int) -> int:
    wanted = round_up(PRODUCTS_PER_OUTPUT * n_outputs, WIDE_LANES)  # spare lanes cost the same
    return min(max(wanted, FEWEST_PRODUCTS), MOST_PRODUCTS)
