import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit, log_expit, log_softmax

from benchmark.estimators._numerics.batch_kernel import (
    AMOUNTS,
    CLASSES,
    FROZEN,
    SPREAD,
    SPREAD_TAILS,
    batch_gradient,
)
from benchmark.estimators.product_nets.plus.batch_network import (
    Dynamics,
    Motion,
    Packing,
    Prior,
    ScoreNetwork,
)
from benchmark.estimators.product_nets.plus.likelihood import Data

SHAPES = [(1, 1, 1), (5, 3, 3), (17, 2, 6)]


def random_network(layout, rng):
    shapes = layout[:3], layout[:2], (layout.n_products, layout.n_outputs), layout.n_outputs
    return ScoreNetwork(*(rng.normal(size=shape) for shape in shapes))


def evaluate(network, X):
    z = np.einsum("nd,pkd->npk", X, network.weights) + network.biases
    return expit(z).prod(axis=2) @ network.outputs + network.intercepts


def squared_error(scores, y):
    return (scores - y) ** 2 / 2


def binary_entropy(scores, y):
    return -y * log_expit(scores) - (1 - y) * log_expit(-scores)


def cross_entropy(scores, y):
    return -y * log_softmax(scores, axis=1)


def student_t(scores, log_squares):
    return -stats.t.logpdf(np.exp(log_squares / 2), SPREAD_TAILS, scale=np.exp(scores / 2))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("likelihood", "n_outputs", "losses"),
    [
        (AMOUNTS, 1, squared_error),
        (CLASSES, 1, binary_entropy),
        (CLASSES, 5, cross_entropy),
        (SPREAD, 1, student_t),
    ],
)
def test_gradient_matches_finite_differences(shape, likelihood, n_outputs, losses):
    rng, layout = np.random.default_rng(0), Packing(*shape, n_outputs)
    X, weights = rng.normal(size=(16, layout.n_features)), rng.random(16)
    y = rng.dirichlet(np.ones(max(2, n_outputs)), 16)[:, :n_outputs]
    parameters = layout.pack(random_network(layout, rng))
    position = np.append(parameters, 0.3 * rng.normal(size=layout.n_scales)).astype(np.float32)

    def loss(position):
        raw, scales = np.split(position, [len(parameters)])
        raw, scales = layout.unpack(raw), np.exp(scales)
        network = ScoreNetwork(
            raw.weights * scales[: layout.n_features] * scales[-1],
            raw.biases * scales[layout.n_features],
            raw.outputs * scales[-2],
            raw.intercepts,
        )
        return (weights @ losses(evaluate(network, X), y)).sum()

    batch = layout.rows(X), y.astype(np.float32, order="C"), np.float32(weights)
    gradient = np.zeros_like(position)
    squares = batch_gradient(
        position, layout.n_features, likelihood, batch, layout.scratch(16), parameters, gradient
    )

    free = Prior(*[1.0] * 8).pack(layout) > 0
    steps = 1e-6 * np.eye(len(position))[free]
    expected = [(loss(position + step) - loss(position - step)) / 2e-6 for step in steps]
    assert_allclose(gradient[free], expected, atol=1e-4 * np.abs(expected).max())
    if likelihood == AMOUNTS:
        assert squares / 2 == pytest.approx(loss(position), rel=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_scores_match_float64(shape, n_outputs):
    rng, layout = np.random.default_rng(1), Packing(*shape, n_outputs)
    X = rng.normal(size=(131, layout.n_features))
    networks = [random_network(layout, rng) for _ in range(3)]
    expected = [evaluate(network, X) for network in networks]
    assert_allclose(list(layout.scores(map(layout.pack, networks), X)), expected, atol=1e-4)
    assert_allclose(networks[0].scores(X), expected[0])


def test_dynamics_sample_a_known_posterior():
    # With all else frozen at zero, the intercept is a Gaussian's mean.
    layout, rng = Packing(3, 2, 1), np.random.default_rng(2)
    y, weights = rng.normal(1, size=50), rng.uniform(0.5, 1.5, 50)
    start = layout.unpack(layout.pack((0, 0, 0, 0)))
    dynamics = Dynamics(start, Data(np.zeros((50, 1)), y[:, None], weights), 1.0, rng)
    prior, draws = Prior(FROZEN, FROZEN, FROZEN, intercepts=200.0), []
    for _ in range(1000):
        dynamics.run(50, prior, 1.0, Motion(step_size=0.1, friction=0.1, temperature=1.0))
        draws.append(dynamics.parameters[-1])
    precision = 200 + weights.sum()
    assert np.mean(draws) == pytest.approx(weights @ y / precision, abs=0.02)
    assert np.var(draws) == pytest.approx(1 / precision, rel=0.3)
    assert_array_equal(dynamics.parameters[:-1], 0)
