"""The compiled descent against finite differences and against a plain float64 loop."""

import re
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import chisquare

from benchmark.estimators._base import DivergenceError
from benchmark.estimators._numerics.descent_epochs import shuffle
from benchmark.estimators.product_nets import descent as _descent
from benchmark.estimators.product_nets.descent import Descent, ProductNetwork, sigmoid_products


def descend(network, X, y, learning_rate, epochs, seed):
    return Descent(network, X, y, learning_rate, seed).run_to(epochs)


def make_problem(n_rows, n_features, n_products, n_factors, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    network = ProductNetwork(
        weights=rng.normal(size=(n_products, n_factors, n_features)) / np.sqrt(n_features),
        biases=rng.normal(size=(n_products, n_factors)) + np.log(n_factors),
        outputs=rng.normal(size=n_products),
        intercept=0.3 if n_factors == 1 else None,
    )
    return network, X, np.sin(2 * X[:, 0]) + 1


def orders(n_rows, epochs, seed):
    order, state = np.arange(n_rows, dtype=np.uint32), np.array([seed], np.uint64)
    for _ in range(epochs):
        shuffle(order, n_rows, state)
        yield order


def plain_descent(network, X, y, rate, epochs, seed):
    weights, biases, outputs, intercept = network
    losses = np.zeros(epochs)
    for epoch, order in enumerate(orders(len(X), epochs, seed)):
        for row in order:
            sigmas = expit(weights @ X[row] + biases)
            products = sigmas.prod(axis=1)
            error = outputs @ products + (intercept or 0) - y[row]
            gradient = error * (outputs * products)[:, None] * (1 - sigmas)
            weights = weights - rate * gradient[..., None] * X[row]
            biases = biases - rate * gradient
            outputs = outputs - rate * error * products
            if intercept is not None:
                intercept -= rate * error
            losses[epoch] += error**2 / len(X)
    return ProductNetwork(weights, biases, outputs, intercept), losses


def flatten(network):
    return np.concatenate([np.ravel(part) for part in network if part is not None])


def random_shapes(count):
    rng = np.random.default_rng(0)
    for index in range(count):
        n_basis = int(rng.integers(2, 21))
        units = (n_basis, n_basis - 1) if index % 2 else (int(rng.integers(1, 130)), 1)
        yield int(rng.integers(1, 70)), int(rng.integers(1, 50)), *units


# Rows around the block of 4, features and products around the vectors of 8 and 16.
EDGE_SHAPES = [
    *[(n_rows, 3, 3, 2) for n_rows in range(1, 10)],
    *[(21, n_features, 4, 3) for n_features in (1, 7, 8, 15, 16, 90)],
    *[(22, 5, n_basis, n_basis - 1) for n_basis in (2, 7, 8, 9, 16, 17)],
    *[(23, 5, n_hidden, 1) for n_hidden in (1, 7, 8, 9, 16, 17)],
    (515, 8, 7, 6),
    (515, 8, 42, 1),
    (40, 385, 17, 16),
    (40, 385, 272, 1),
]


@pytest.mark.parametrize("shape", [*EDGE_SHAPES, *random_shapes(60)], ids=str)
def test_matches_a_plain_float64_loop(shape):
    network, X, y = make_problem(*shape)
    trained, losses = descend(network, X, y, 0.01, epochs=3, seed=5)
    expected, expected_losses = plain_descent(network, X, y, 0.01, epochs=3, seed=5)
    assert_allclose(flatten(trained), flatten(expected), rtol=0, atol=2e-5)
    assert_allclose(losses, expected_losses, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("units", [(4, 3), (6, 1)])
def test_rows_of_one_block_see_each_others_steps(units):
    network, X, y = make_problem(4, 6, *units)
    X = X[0] + 0.1 * X  # alike, so that each step matters most to the next row
    trained, _ = descend(network, X, y, 0.3, epochs=1, seed=0)
    expected, _ = plain_descent(network, X, y, 0.3, epochs=1, seed=0)
    assert_allclose(flatten(trained), flatten(expected), rtol=0, atol=1e-5)


@pytest.mark.parametrize("units", [(2, 1), (5, 4), (10, 9), (12, 1)])
def test_one_step_is_the_finite_difference_gradient(units):
    network, X, y = make_problem(1, 3, *units)

    def loss(parameters):
        ends = np.cumsum([part.size for part in network[:3]])
        weights, biases, outputs, intercept = np.split(parameters, ends)
        products = sigmoid_products(
            X, weights.reshape(network.weights.shape), biases.reshape(network.biases.shape)
        )
        return 0.5 * (products[0] @ outputs + intercept.sum() - y[0]) ** 2

    start = flatten(network)
    gradient = [(loss(start + h) - loss(start - h)) / 2e-6 for h in 1e-6 * np.eye(len(start))]
    trained, _ = descend(network, X, y, learning_rate=1, epochs=1, seed=0)
    assert_allclose(start - flatten(trained), gradient, rtol=1e-4, atol=2e-6)


@pytest.mark.parametrize("z", [*np.linspace(-20, 20, 41), -1e3, 1e3, -1e20, 1e20])
def test_sigmoid_is_accurate_and_saturates(z):
    network = ProductNetwork(np.zeros((1, 1, 1)), np.array([[z]]), np.zeros(1))
    trained, _ = descend(network, np.zeros((1, 1)), np.ones(1), 1, epochs=1, seed=0)
    assert_allclose(trained.outputs, expit(z), rtol=3e-6, atol=1e-11)


@pytest.mark.parametrize("units", [(4, 3), (12, 1)])
def test_a_tiny_step_moves_large_output_weights(units):
    """The Million Song setting: each step is far below float32's spacing of 1e-4 at 2000."""
    network, X, _ = make_problem(3000, 10, *units)
    network = network._replace(outputs=network.outputs + 2000)
    y = sigmoid_products(X, network.weights, network.biases) @ network.outputs + 10
    trained, _ = descend(network, X, y, 1e-7, epochs=2, seed=0)
    expected, _ = plain_descent(network, X, y, 1e-7, epochs=2, seed=0)
    moved = expected.outputs - network.outputs
    assert_allclose(trained.outputs - network.outputs, moved, atol=0.01 * np.abs(moved).max())


def test_splitting_the_epochs_between_calls_changes_nothing(monkeypatch):
    network, X, y = make_problem(37, 5, 6, 5)
    whole, whole_losses = descend(network, X, y, 0.05, epochs=7, seed=1)
    monkeypatch.setattr(_descent, "MULTIPLY_ADDS_PER_CALL", 1)
    split, split_losses = descend(network, X, y, 0.05, epochs=7, seed=1)
    assert_array_equal(flatten(split), flatten(whole))
    assert_array_equal(split_losses, whole_losses)


def test_each_order_is_equally_likely_whatever_came_before():
    drawn = [tuple(order) for order in orders(3, 20_000, seed=0)]
    pairs = Counter(zip(drawn[::2], drawn[1::2], strict=True))
    assert len(pairs) == 36
    assert chisquare(list(pairs.values())).pvalue > 1e-3


def test_divergence_names_the_first_epoch_that_overflowed():
    network, X, y = make_problem(30, 3, 40, 1)
    with pytest.raises(DivergenceError, match=r"of 500: .*overflowed.*learning_rate=0\.4") as error:
        descend(network, X, y, 0.4, epochs=500, seed=0)
    epoch = int(re.search(r"epoch (\d+)", str(error.value))[1])
    with pytest.raises(DivergenceError, match=f"epoch {epoch} of {epoch}: .*overflowed"):
        descend(network, X, y, 0.4, epochs=epoch, seed=0)


def test_a_blow_up_that_is_still_finite_is_divergence():
    network, X, y = make_problem(10, 3, 40, 1)
    with pytest.raises(DivergenceError, match="epoch 1 of 1: the mean squared error grew"):
        descend(network, X, y, 5, epochs=1, seed=0)


def test_an_overflow_in_the_very_last_step_is_divergence():
    network, X, y = make_problem(1, 3, 4, 3)
    with pytest.raises(DivergenceError, match="epoch 1 of 1: the weights overflowed"):
        descend(network, X, 1e10 * y, 1e35, epochs=1, seed=0)
