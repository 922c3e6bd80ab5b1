"""The LPBN paper's neural network baseline."""

from typing import Any, ClassVar

from sklearn.utils import check_random_state

from benchmark.estimators._base import ScaledRegressor
from benchmark.estimators._constraints import COUNT, POSITIVE, Constraints
from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.descent import Descent, ProductNetwork, sigmoid_products


class SigmoidNetRegressor(ScaledRegressor):
    """One hidden layer of logistic units and a linear output, f(x) = c + Σ_i v_i σ(w_i·x + b_i).

    Weights and hidden biases start as draws from N(0, 1/fan-in). All parameters then descend on
    ½(f − y)², one sample at a time, in a fresh order each epoch.

    Parameters
    ----------
    n_hidden : int, default=32
        The number of hidden units.
    learning_rate : float, default=0.01
        The constant step. Too large a one raises `DivergenceError`: the output layer is stable up
        to about 8 / n_hidden.
    epochs : int, default=200
        Passes over the training rows.
    scale_inputs, scale_target : bool, default=True
        Whether to standardise them first. The fitted weights refer to the scaled values.
    random_state : int, RandomState or None, default=None
        Seeds the weights and the order of the rows.

    Attributes
    ----------
    weights_ : ndarray of shape (n_hidden, n_features)
    biases_, output_weights_ : ndarray of shape (n_hidden,)
    intercept_ : float
    loss_curve_ : ndarray of shape (epochs,)
        Mean squared error during each epoch, on the scaled target.
    model_size_ : int
        The number of free parameters.

    References
    ----------
    "NN" in Table I of Sajjadi, Seyedhosseini and Tasdizen, "Nonlinear Regression with Logistic
    Product Basis Networks", IEEE Signal Processing Letters, 2015, doi:10.1109/LSP.2014.2380791.
    """

    _shared_over = "epochs"
    _keeps_inputs = False
    _parameter_constraints: ClassVar[Constraints] = {
        "n_hidden": COUNT,
        "learning_rate": POSITIVE,
        "epochs": COUNT,
        "scale_inputs": ["boolean"],
        "scale_target": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_hidden: int = 32,
        learning_rate: float = 0.01,
        epochs: int = 200,
        scale_inputs: bool = True,
        scale_target: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.scale_inputs = scale_inputs
        self.scale_target = scale_target
        self.random_state = random_state

    def _fit(self, X: Array, y: Array) -> Descent:
        rng = check_random_state(self.random_state)
        n_hidden, n_features = self.n_hidden, X.shape[1]
        start = ProductNetwork(
            weights=rng.normal(0, n_features**-0.5, (n_hidden, 1, n_features)),
            biases=rng.normal(0, n_features**-0.5, (n_hidden, 1)),
            outputs=rng.normal(0, n_hidden**-0.5, n_hidden),
            intercept=0.0,
        )
        return Descent(start, X, y, self.learning_rate, seed=rng.randint(2**31 - 1))

    def _finish(self, descent: Descent) -> None:
        network, self.loss_curve_ = descent.run_to(self.epochs)
        self.weights_, self.biases_ = network.weights[:, 0], network.biases[:, 0]
        self.output_weights_, self.intercept_ = network.outputs, network.intercept
        self.model_size_ = self.weights_.size + 2 * len(self.biases_) + 1

    def _predict(self, X: Array) -> Array:
        hidden = sigmoid_products(X, self.weights_[:, None], self.biases_[:, None])
        return hidden @ self.output_weights_ + self.intercept_

    def _row_width(self) -> int:
        return len(self.biases_)
