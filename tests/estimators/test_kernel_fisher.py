import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import plain_classifiers as plain
from benchmark.estimators import KernelFisherClassifier

X, y = plain.two_classes(90, 3)
NEW, _ = plain.two_classes(300, 3, seed=1)


@pytest.mark.parametrize(("gamma", "mu"), [(0.05, 1e-3), (1.0, 2.0)])
def test_matches_the_explicit_formulas(gamma, mu):
    K = rbf_kernel(X, gamma=gamma)
    (n1, m1), (n0, m0) = ((np.sum(y == c), K[:, y == c].mean(axis=1)) for c in (1, -1))
    scatter = K @ K.T - n1 * np.outer(m1, m1) - n0 * np.outer(m0, m0)
    alpha = np.linalg.solve(scatter + mu * np.eye(90), m1 - m0)
    p1, p0, variance = alpha @ m1, alpha @ m0, alpha @ scatter @ alpha / 88
    threshold = (p1 + p0) / 2 - variance * np.log(n1 / n0) / (p1 - p0)
    expected = (rbf_kernel(NEW, X, gamma=gamma) @ alpha - threshold) * 2 / (p1 - p0)
    model = KernelFisherClassifier(gamma, mu, scale_inputs=False).fit(X, y)
    assert model.decision_function(NEW) == pytest.approx(expected, abs=1e-6)
    assert model.model_size_ == 90


def test_default_gamma_follows_the_scale_of_the_data():
    small, large = (KernelFisherClassifier(scale_inputs=False).fit(X * s, y) for s in (1, 1e3))
    assert large.gamma_ == pytest.approx(small.gamma_ / 1e6)
    assert large.decision_function(NEW * 1e3) == pytest.approx(small.decision_function(NEW))


def test_survives_a_penalty_below_rounding_error():
    assert KernelFisherClassifier(0.1, 1e-30).fit(X, y).score(X, y) > 0.85
