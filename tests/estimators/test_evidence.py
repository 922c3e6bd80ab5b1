import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from benchmark.estimators.baselines.evidence import LaplaceLoss, regression_loss

X, y = make_friedman1(70, 5, noise=0.5, random_state=0)
X[1] = X[0]


def assert_equal_losses(process, loss, thetas):
    for theta in thetas:
        likelihood, gradient = process.log_marginal_likelihood(theta, eval_gradient=True)
        value, slopes = loss(theta)
        assert value == pytest.approx(-likelihood, rel=1e-6)
        assert slopes == pytest.approx(-gradient, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("lengths", [1.0, np.ones(5)])
def test_the_regression_loss_is_scikit_learns(lengths):
    kernel = ConstantKernel() * Matern(lengths, nu=2.5) + WhiteKernel()
    process = GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)
    thetas = np.random.default_rng(0).normal(0, 2, (6, kernel.n_dims))
    assert_equal_losses(process, lambda theta: regression_loss(theta, X, y), thetas)


@pytest.mark.parametrize("labels", [y > 14, X[:, 0] > 0.5], ids=["noisy", "separable"])
def test_the_laplace_loss_is_scikit_learns_whatever_kernel_came_before(labels):
    kernel = ConstantKernel() * Matern(nu=2.5)
    process = GaussianProcessClassifier(kernel, optimizer=None).fit(X, labels)
    thetas = np.array([[0, 0], [9, 1], [-4, 5], [9, -2], [6, 4], [2, 0.5], [2.1, 0.5]], float)
    assert_equal_losses(process, LaplaceLoss(X, labels), thetas)
