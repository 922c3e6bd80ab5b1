import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit, log_softmax
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.svm import SVC

import plain_classifiers as plain
from benchmark.estimators import TunableRBFClassifier, TunableRBFPlusClassifier
from benchmark.estimators._numerics.logistic_units import (
    Parts,
    as_outputs,
    fit_units,
    make_problem,
    penalised_loss,
)
from benchmark.estimators.gaussian_units.teacher import _folds, _svms, stacking_shares

SPREADS = Parts(0.5, 0.3, 0.4, 0.6, 2.0, 10.0)


def small_problem(n_classes, n_rows=50):
    """Inputs, soft targets, the prior's means, and the plain loss of a parameter vector."""
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(n_rows, 3)), rng.dirichlet(np.ones(n_classes), n_rows)
    n_outputs = 1 if n_classes == 2 else n_classes
    shapes = (4, 3), (4, 3), 4, 3, (4, n_outputs), n_outputs
    means = Parts(*(0.5 * rng.normal(size=shape) for shape in shapes))

    def loss(vector):
        p = means.split(vector)
        variances = np.exp(-(p.unit_levels[:, None] + p.feature_levels + p.deviations))
        logits = plain.gaussians(X, p.centres, variances) @ p.weights + p.biases
        if n_classes == 2:
            logits = np.c_[np.zeros(n_rows), logits]
        prior = sum((((a - b) / s) ** 2).sum() for a, b, s in zip(p, means, SPREADS, strict=True))
        return prior / 2 - (targets * log_softmax(logits, axis=1)).sum()

    return X, targets, means, loss


@pytest.mark.parametrize(("n_classes", "n_rows"), [(2, 50), (3, 50), (5, 1000)])
def test_loss_matches_numpy_and_gradient_matches_finite_differences(n_classes, n_rows):
    X, targets, means, loss = small_problem(n_classes, n_rows)
    problem = make_problem(X, as_outputs(targets), means, SPREADS)
    problem.values[:] = 0.5 * np.random.default_rng(1).normal(size=len(problem.values))
    assert penalised_loss(problem) == pytest.approx(loss(problem.values))
    expected = optimize.approx_fprime(problem.values, loss, 1e-7)
    assert problem.gradient == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_descent_reaches_scipys_minimum(n_classes):
    X, targets, means, loss = small_problem(n_classes)
    fitted = fit_units(X, targets, means, means, SPREADS, 200)
    best = optimize.minimize(loss, means.flatten(means), method="L-BFGS-B")
    assert loss(fitted.flatten(fitted)) == pytest.approx(best.fun, abs=0.05)


def test_stacking_favours_models_that_complement_each_other():
    likelihoods = np.array([[0.9] * 30 + [0.1] * 10, [0.1] * 30 + [0.9] * 10, [0.3] * 40])
    assert stacking_shares(likelihoods) == pytest.approx([13 / 16, 3 / 16, 0], abs=1e-6)


def test_calibrated_svm_is_a_sigmoid_of_scikit_learns():
    X, y = plain.two_classes(100, 2)
    classes = np.c_[y < 0, y > 0].astype(float)
    models, held_out = _svms(X, classes, _folds(classes, np.random.RandomState(0)))
    log_odds = models[2].log_odds
    scores = SVC(C=3, gamma=log_odds.gamma).fit(X, y).decision_function(X)
    assert np.corrcoef(log_odds(X), scores)[0, 1] == pytest.approx(1, abs=1e-5)
    assert models[2].probabilities(X).mean(0) == pytest.approx(held_out[2].mean(0), abs=0.03)


@pytest.mark.parametrize(("n_rows", "tolerance"), [(500, 0.07), (3000, 0.03)])
def test_probabilities_are_close_to_the_true_ones_under_imbalance(n_rows, tolerance):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + 2000, 4))
    truth = expit(1.5 * X[:, 0] - X[:, 1] ** 2 - 1.5)
    model = TunableRBFPlusClassifier(random_state=0)
    model.fit(X[:n_rows], rng.random(n_rows) < truth[:n_rows])
    errors = model.predict_proba(X[n_rows:])[:, 1] - truth[n_rows:]
    assert np.abs(errors).mean() < tolerance


def test_ignores_irrelevant_features_and_beats_ofs():
    X, y = make_moons(2300, noise=0.2, random_state=0)
    X = np.c_[X, np.random.default_rng(0).normal(size=(2300, 8))]
    model, ofs = (
        method(random_state=0).fit(X[:300], y[:300])
        for method in (TunableRBFPlusClassifier, TunableRBFClassifier)
    )
    assert model.score(X[300:], y[300:]) > max(0.94, ofs.score(X[300:], y[300:]))
    relevance = np.median(X.var(axis=0) / model.variances_, axis=0)
    assert relevance[:2].min() > 5 * relevance[2:].max()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_attributes_are_the_whole_model_in_the_callers_units(n_classes):
    X, y = load_iris(return_X_y=True)
    X = X * [1, 1000, 0.01, 5] + 300
    model = TunableRBFPlusClassifier(random_state=0).fit(X, y % n_classes)
    activations = plain.gaussians(X, model.centres_, model.variances_)
    assert activations.shape[1] == model.model_size_ == 8
    assert activations @ model.weights_ + model.intercept_ == pytest.approx(
        model.decision_function(X), abs=1e-7
    )


@pytest.mark.parametrize(("n_units", "size"), [("auto", 12), (3, 3), (1, 1)])
def test_classes_share_the_units(n_units, size):
    X, y = make_blobs(120, centers=6, random_state=0)
    model = TunableRBFPlusClassifier(n_units, random_state=0).fit(X, y)
    assert model.model_size_ == size
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_a_new_value_in_a_constant_column_has_no_effect():
    X, y = plain.two_classes(80, 2)
    model = TunableRBFPlusClassifier(random_state=0).fit(np.c_[X, np.zeros(80)], y)
    old, new = (model.predict_proba(np.c_[X, np.full(80, value)]) for value in (0, 1000))
    assert new == pytest.approx(old)
