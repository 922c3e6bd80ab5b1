"""The logistic product basis network."""

from typing import Any, ClassVar

from sklearn.utils import check_random_state

from benchmark.estimators._base import ScaledRegressor
from benchmark.estimators._constraints import COUNT, POSITIVE, SEVERAL, Constraints
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.descent import Descent, ProductNetwork, sigmoid_products
from benchmark.estimators.product_nets.half_spaces import initial_half_spaces


class LPBNRegressor(ScaledRegressor):
    """A weighted sum of soft convex polytopes, f(x) = Σ_i α_i Π_j σ(w_ij·x + b_ij).

    The polytopes start as the Voronoi cells of k-means centres and α as uniform in [0, 1). All
    parameters then descend on ½(f − y)², one sample at a time, in a fresh order each epoch.

    Parameters
    ----------
    n_basis : int, default=8
        The number N of basis functions, each a product of N − 1 sigmoids.
    learning_rate : float, default=0.02
        The constant step. Too large a one raises `DivergenceError`.
    epochs : int, default=200
        Passes over the training rows.
    scale_inputs, scale_target : bool, default=True
        Whether to standardise them first. The fitted weights refer to the scaled values.
    random_state : int, RandomState or None, default=None
        Seeds k-means, α and the order of the rows.

    Attributes
    ----------
    weights_ : ndarray of shape (n_basis, n_basis − 1, n_features)
    biases_ : ndarray of shape (n_basis, n_basis − 1)
    output_weights_ : ndarray of shape (n_basis,)
        The paper's α.
    loss_curve_ : ndarray of shape (epochs,)
        Mean squared error during each epoch, on the scaled target.
    model_size_ : int
        The number of free parameters.

    References
    ----------
    Sajjadi, Seyedhosseini and Tasdizen, "Nonlinear Regression with Logistic Product Basis
    Networks", IEEE Signal Processing Letters, 2015, doi:10.1109/LSP.2014.2380791.
    """

    _shared_over = "epochs"
    _keeps_inputs = False
    _parameter_constraints: ClassVar[Constraints] = {
        "n_basis": SEVERAL,
        "learning_rate": POSITIVE,
        "epochs": COUNT,
        "scale_inputs": ["boolean"],
        "scale_target": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_basis: int = 8,
        learning_rate: float = 0.02,
        epochs: int = 200,
        scale_inputs: bool = True,
        scale_target: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_basis = n_basis
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.scale_inputs = scale_inputs
        self.scale_target = scale_target
        self.random_state = random_state

    def basis_functions(self, X: Any) -> Array:
        """The value of each basis function at each row, of shape (n_samples, n_basis)."""
        return self._evaluate(self._basis_functions, X)

    def _fit(self, X: Array, y: Array) -> Descent:
        rng = check_random_state(self.random_state)
        weights, biases = initial_half_spaces(X, self.n_basis, rng)
        start = ProductNetwork(weights, biases, rng.random_sample(self.n_basis))
        return Descent(start, X, y, self.learning_rate, seed=rng.randint(2**31 - 1))

    def _finish(self, descent: Descent) -> None:
        network, self.loss_curve_ = descent.run_to(self.epochs)
        self.weights_, self.biases_, self.output_weights_, _ = network
        self.model_size_ = self.weights_.size + self.biases_.size + self.output_weights_.size

    def _basis_functions(self, X: Array) -> Array:
        return sigmoid_products(X, self.weights_, self.biases_)

    def _predict(self, X: Array) -> Array:
        return self._basis_functions(X) @ self.output_weights_

    def _row_width(self) -> int:
        return self.biases_.size
