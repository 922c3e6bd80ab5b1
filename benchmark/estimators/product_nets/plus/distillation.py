"""One small network that imitates given scores, starting from the products of sampled ones."""

import numpy as np

from benchmark.estimators._scaling import Array
from benchmark.estimators.product_nets.descent import sigmoid_products
from benchmark.estimators.product_nets.plus.batch_network import (
    Dynamics,
    Motion,
    Prior,
    ScoreNetwork,
)
from benchmark.estimators.product_nets.plus.likelihood import Data
from benchmark.estimators.product_nets.plus.selection import select_columns

SELECTION_POINTS = 2000
RIDGE = 1e-5

ROUNDS = 20
STEP_SIZE, FRICTION = 0.04, 0.03
LEAST_ERROR = 1e-7
# Probabilities are known this much better than labels would tell them.
CLASS_DISPERSION = 0.01


def distil(
    donors: list[ScoreNetwork], points: Data, n_basis: int, visits: float, rng: np.random.Generator
) -> ScoreNetwork:
    """A network of `n_basis` products, whose means are close to the targets of `points`."""
    weights = np.concatenate([donor.weights for donor in donors])
    biases = np.concatenate([donor.biases for donor in donors])
    some = rng.permutation(len(points.X))[:SELECTION_POINTS]
    scores = points.scores(points.targets[some])
    start, error = _select_products(weights, biases, points.X[some], scores, n_basis)

    # Inputs that the samples ignore stay ignored.
    prior = Prior(1 / np.mean(weights**2, axis=(0, 1)), 0.1, 0.1, 0.1)

    def dispersion(error: float) -> float:
        return CLASS_DISPERSION if points.of_classes else error + LEAST_ERROR

    dynamics = Dynamics(start, points, dispersion(error), rng)
    epochs = max(1, round(visits / (ROUNDS * len(points.X))))
    for done in range(ROUNDS):
        motion = Motion(STEP_SIZE * (1 - done / ROUNDS), FRICTION, temperature=0.0)
        error = dynamics.run(epochs, prior, dispersion(error), motion) / len(points.X)
    return dynamics.unscaled_network()


def _select_products(
    weights: Array, biases: Array, X: Array, scores: Array, n_basis: int
) -> tuple[ScoreNetwork, float]:
    """The network of the products that forward selection picks, and its mean squared error."""
    products = sigmoid_products(X, weights, biases)
    means = products.mean(axis=0)
    products -= means
    gram = products.T @ products / len(X) + RIDGE * np.eye(len(means))
    moments = products.T @ scores / len(X)
    chosen = select_columns(gram, moments, n_basis, RIDGE)
    outputs = np.linalg.solve(gram[np.ix_(chosen, chosen)], moments[chosen])
    intercepts = scores.mean(axis=0) - means[chosen] @ outputs
    error = np.var(products[:, chosen] @ outputs - scores)
    return ScoreNetwork(weights[chosen], biases[chosen], outputs, intercepts), float(error)
