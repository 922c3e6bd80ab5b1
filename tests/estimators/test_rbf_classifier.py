import numpy as np
import pytest
from scipy.optimize import approx_fprime

import plain_classifiers as plain
from benchmark.estimators import RBFNetworkClassifier
from benchmark.estimators._numerics.gaussians import exp_in_place
from benchmark.estimators._numerics.lifted import Lifted, weighted_kmeans
from benchmark.estimators._numerics.rbf_training import (
    NetworkTrainer,
    network_gradient,
    network_loss,
)


def weighted_trainer(X, y, n_centres, **settings):
    trainer = NetworkTrainer(X, y, n_centres, **settings)
    trainer.row_weights[:] = np.random.default_rng(1).dirichlet(np.ones(len(y)))
    return trainer, trainer.row_weights


def test_exponential_matches_numpy():
    exponents = np.linspace(-299, 690, 100_001)
    values = np.r_[exponents, -1e300, -np.inf]
    exp_in_place(values)
    np.testing.assert_allclose(values[:-2], np.exp(exponents), rtol=1e-12)
    assert ((values[-2:] >= 0) & (values[-2:] < 1e-130)).all()


@pytest.mark.parametrize("n_features", [1, 4, 7])
def test_loss_matches_numpy_and_gradient_matches_finite_differences(n_features):
    X, y = plain.two_classes(70, n_features)
    trainer, w = weighted_trainer(X, y, 4)
    trainer.fit(np.random.RandomState(0))  # takes up the weights
    shape = np.r_[X[:4].ravel(), 1.0, 1.5, 2.0, 2.5]

    def expected_loss(shape):
        return plain.network_loss(shape, X, y, w)[0]

    assert network_loss(shape, trainer.network) == pytest.approx(expected_loss(shape))
    gradient = np.empty_like(shape)
    network_gradient(shape, trainer.network, gradient)
    assert gradient == pytest.approx(approx_fprime(shape, expected_loss, 1e-7), abs=1e-5)


def test_starts_from_weighted_kmeans():
    X, y = plain.two_classes(90, 3)
    trainer, w = weighted_trainer(X, y, 5, iterations=0)
    units = trainer.fit(np.random.RandomState(0))
    start = np.unique(X, axis=0)[np.random.RandomState(0).permutation(90)[:5]]
    shape = np.r_[units.centres.ravel(), units.widths]
    assert shape == pytest.approx(plain.starting_shape(X, w, start))


@pytest.mark.parametrize("seed", range(3))
def test_trains_like_plain_numpy(seed):
    X, y = plain.two_classes(90, 3, seed)
    trainer, w = weighted_trainer(X, y, 5)
    units = trainer.fit(np.random.RandomState(0))
    expected = plain.network_outputs(X, y, w, 5, np.random.RandomState(0), np.unique(X, axis=0))
    assert units(X) == pytest.approx(expected, abs=1e-6)


def test_more_iterations_fit_better():
    X, y = plain.two_classes(200, 3)
    models = (RBFNetworkClassifier(4, iterations=count, random_state=0) for count in (0, 3, 10))
    losses = [np.mean((model.fit(X, y).decision_function(X) - y) ** 2) for model in models]
    assert losses[0] > losses[1] > losses[2]


@pytest.mark.parametrize(("n_centres", "used"), [(1, 1), (2, 2), (50, 6)])
def test_uses_no_more_centres_than_distinct_rows(n_centres, used):
    X, y = plain.two_classes(6, 2)
    model = RBFNetworkClassifier(n_centres, random_state=0).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert model.model_size_ == used
    assert np.isfinite(model.decision_function(X)).all()


def test_kmeans_gives_ties_to_the_first_centre_and_leaves_an_empty_one():
    X = 0.1 * np.arange(7.0)[:, None] + 3.3
    centres = X[[4, 0, 2, 6, 6]]
    weighted_kmeans(Lifted.of(X, X.mean(axis=0), 5), X, np.ones(7), centres, 1)
    assert centres.ravel() == pytest.approx([3.7, 3.35, 3.5, 3.9, 3.9])
