"""Netlab's EM against a plain numpy pass, where its own cases do not reach."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from benchmark.estimators._numerics.mixture import expect, maximise, start_mixture


def compiled_pass(X, centres, priors, variances):
    mixture = start_mixture(X, centres, priors, variances)
    peaks = np.log(priors) - X.shape[1] / 2 * np.log(2 * np.pi * variances)
    loss = expect(mixture, peaks, 0.0)
    maximise(mixture)
    return loss, mixture, peaks - cdist(X, centres, "sqeuclidean") / (2 * variances)


@pytest.mark.parametrize("outlier", [False, True])
@pytest.mark.parametrize("shape", [(5, 1, 2), (256, 3, 4), (257, 8, 9), (700, 21, 30)], ids=str)
def test_a_pass_matches_numpy(shape, outlier):
    (n_rows, n_features, n_units), rng = shape, np.random.default_rng(0)
    X = 1e4 + rng.normal(size=(n_rows, n_features))
    X[-1] += 100 * outlier
    start = X[:n_units], rng.dirichlet(np.ones(n_units)), rng.uniform(0.5, 2, n_units)
    loss, mixture, densities = compiled_pass(X, *start)
    shares = softmax(densities, axis=1)
    if outlier:
        shares[-1] = 1 / n_units
    mass = shares.sum(axis=0)
    centres = shares.T @ X / mass[:, None]
    variances = (shares * cdist(X, centres, "sqeuclidean")).sum(axis=0) / mass / n_features
    assert loss == pytest.approx(np.inf if outlier else -logsumexp(densities, axis=1).sum())
    assert mixture.priors == pytest.approx(mass / n_rows)
    assert mixture.centres == pytest.approx(centres, abs=1e-9, rel=0)
    assert mixture.variances == pytest.approx(variances)


@pytest.mark.parametrize("offset", [0.0, 0.01, 0.3])
def test_a_unit_on_identical_rows_gets_its_first_variance_back(offset):
    X = np.vstack([np.full((300, 3), 7.1), np.random.default_rng(0).normal(size=(300, 3))])
    centres = np.array([X[0] + offset, np.zeros(3)])
    mixture = compiled_pass(X, centres, np.array([0.5, 0.5]), np.array([0.05, 0.5]))[1]
    assert mixture.variances[0] == 0.05
