import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from scipy.stats import skew
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss

from benchmark.estimators import LPBNPlusClassifier, LPBNPlusRegressor


def quick_fit(X, y, sample_weight=None, **parameters):
    kind = LPBNPlusRegressor if np.asarray(y).dtype.kind == "f" else LPBNPlusClassifier
    return kind(**({"effort": 0.05, "random_state": 0} | parameters)).fit(X, y, sample_weight)


def products_by_hand(model, X):
    z = np.einsum("nd,pkd->npk", model.network_inputs(X), model.weights_) + model.biases_
    return expit(z).prod(axis=2)


@pytest.fixture(scope="module")
def data():
    """Features that are symmetric, skewed to the right, skewed to the left and constant."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=150), rng.lognormal(size=(150, 2)) * [1, -1], np.full(150, 0.1)]
    return X, np.sin(X[:, 0]) + np.log(X[:, 1]) + 0.1 * rng.normal(size=150)


@pytest.fixture(scope="module")
def model(data):
    return quick_fit(*data)


def test_learns_an_interaction_and_ignores_irrelevant_features():
    X, y = make_friedman1(1300, n_features=15, noise=1, random_state=0)
    model = LPBNPlusRegressor(random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.93
    sizes = np.abs(model.weights_[:32]).mean(axis=(0, 1))
    assert sizes[:3].min() > 3 * sizes[5:].max()


def test_finds_nothing_in_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1100, 10)), rng.normal(size=1100)
    assert quick_fit(X[:100], y[:100], effort=0.3).score(X[100:], y[100:]) > -0.1


@pytest.mark.parametrize(("n_basis", "n_factors"), [(1, 1), (5, 3), (40, 2)])
def test_exposed_weights_give_the_predictions(data, n_basis, n_factors):
    X, y = data
    model = quick_fit(X, y, n_basis=n_basis, n_factors=n_factors)
    products = products_by_hand(model, X)
    assert_allclose(model.basis_functions(X), products, atol=1e-12)
    assert_allclose(model.predict(X), products @ model.output_weights_ + model.intercept_)
    in_rules = sum(1 + 2 * len(rule.split(" and ")) for rule in model.rules_)
    assert model.model_size_ == n_basis * (n_factors * (6 + 1) + 1) + 1 + in_rules


def test_skewed_features_gain_a_symmetric_copy(data, model):
    assert_array_equal(model.input_features_, [0, 1, 2, 3, 1, 2])
    assert np.abs(skew(model.network_inputs(data[0])[:, 4:])).max() < 0.3


def test_weights_are_repeats(data):
    X, y = data
    counts = np.random.default_rng(1).integers(4, size=len(y))
    weighted = quick_fit(X[::-1], y[::-1], counts[::-1])
    repeated = quick_fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_array_equal(weighted.predict(X), repeated.predict(X))


def test_only_the_ratios_of_weights_matter(data, model):
    X, y = data
    assert_array_equal(quick_fit(X, y, np.full(len(y), 1e-9)).predict(X), model.predict(X))


def test_heavier_rows_pull_harder():
    X = np.tile(np.linspace(0, 1, 100), 2)[:, None]
    y = np.repeat([0.0, 1.0], 100)
    assert_allclose(quick_fit(X, y, 1 + 3 * y).predict(X), 0.8, atol=0.05)


@pytest.mark.parametrize("weight", [0, -1])
def test_useless_weights_are_refused(data, weight):
    with pytest.raises(ValueError, match="weight"):
        quick_fit(*data, np.full(150, weight))


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_the_target_unit_does_not_matter(data, model, scale):
    X, y = data
    rescaled = quick_fit(X, scale * (y + 3)).predict(X) / scale - 3
    assert_allclose(rescaled, model.predict(X), atol=1e-6)


def test_a_seed_fixes_the_fit(data, model):
    X, y = (values.copy() for values in data)
    X.flags.writeable = y.flags.writeable = False
    assert_array_equal(pickle.loads(pickle.dumps(quick_fit(X, y))).predict(X), model.predict(X))
    assert not np.array_equal(quick_fit(X, y, random_state=1).weights_, model.weights_)


@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_a_handful_of_rows(data, n_rows):
    X, y = data[0], data[1][:n_rows]
    predictions, sd = quick_fit(X[:n_rows], y, effort=1).predict(X, return_std=True)
    assert np.isfinite(sd).all() and (sd > 0).all()
    assert np.abs(predictions - y.mean()).max() <= 2 * np.ptp(y)


def test_constant_data(data):
    X, y = data
    assert_array_equal(quick_fit(X, np.full(150, 1e-7)).predict(X), 1e-7)
    assert_allclose(quick_fit(np.ones_like(X), y).predict(X), y.mean(), atol=0.1)


def test_outliers_get_moderate_predictions(data, model):
    X, y = data
    outliers = np.r_[1e30 * np.eye(4), -1e30 * np.eye(4)] + X[0]
    assert np.abs(model.predict(outliers) - y.mean()).max() < np.ptp(y)


def test_a_few_wrong_targets_do_little_harm():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    y = X[:, 0] + X[:, 1] ** 2 + 0.3 * rng.normal(size=1500)
    y[:5] += 50
    assert quick_fit(X[:500], y[:500], effort=0.3).score(X[500:], y[500:]) > 0.9


@pytest.fixture(scope="module")
def steps():
    """A checkerboard in a corner, and a label whose effect depends on a step."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": rng.integers(12, size=2600), "b": 50.0 * rng.integers(12, size=2600)}
    )
    labels = rng.integers(12, size=2600)
    y = (table.a + table.b // 50) % 2 * (table.a < 6) + (labels % 3 == 0) * (table.b > 270) * 2
    table = table.join(pd.get_dummies(labels, prefix="is", dtype=float))
    return table, y.to_numpy() + 0.1 * rng.normal(size=2600)


@pytest.fixture(scope="module")
def stepped(steps):
    return quick_fit(steps[0][:2000], steps[1][:2000], effort=0.3)


def test_rules_learn_steps_that_smooth_products_miss(steps, stepped):
    X, y = steps
    smooth = quick_fit(X[:2000], y[:2000], effort=0.3, max_rules=0)
    assert smooth.weights_.shape == (32, 2, 14) and smooth.rules_ == []
    unexplained = [1 - model.score(X[2000:], y[2000:]) for model in (stepped, smooth)]
    assert unexplained[0] < min(0.06, unexplained[1] / 2)


def test_rules_say_what_their_products_compute(steps, stepped):
    X = steps[0]

    def meets(condition):
        if " of (" not in condition:
            return X.eval(condition)
        found = X[condition.partition("(")[2][:-1].split(", ")].any(axis=1)
        return found if condition.startswith("any") else ~found

    expected = [np.all([meets(c) for c in rule.split(" and ")], axis=0) for rule in stepped.rules_]
    assert_allclose(stepped.basis_functions(X)[:, 32:].T, expected, atol=1e-4)
    assert any(" of (" in rule for rule in stepped.rules_)


def test_a_line_needs_no_rules():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    assert len(quick_fit(X, X @ [1, 2, 3] + rng.normal(size=600), effort=0.3).rules_) < 10


def test_the_spread_follows_a_feature_that_the_mean_ignores():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(5000, 3))
    true_sd = 30 * np.exp(X[:, 1])
    y = 200 * X[:, 0] + true_sd * rng.normal(size=5000)
    model = quick_fit(X[:2000], y[:2000], effort=0.3)
    means, sd = model.predict(X[2000:], return_std=True)
    assert_array_equal(means, model.predict(X[2000:]))
    assert np.abs(np.log(sd / true_sd[2000:])).mean() < 0.12
    assert 0.87 < np.mean(np.abs(y[2000:] - means) < 1.645 * sd) < 0.93
    assert_allclose(np.log(sd), model.spread_.scores(model.network_inputs(X[2000:]))[:, 0])


def test_the_spread_grows_where_there_are_no_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(2, 4, 300) * rng.choice([-1, 1], 300)
    model = quick_fit(x[:, None], np.sin(3 * x) + 0.05 * rng.normal(size=300), effort=0.5)
    _, (near, far) = model.predict([[3.0], [0.0]], return_std=True)
    assert near < 0.08 and far > 3 * near


def test_rare_labels_do_not_give_their_targets_away():
    rng = np.random.default_rng(0)
    X, y = np.eye(100)[rng.integers(100, size=1250)], rng.normal(size=1250)
    model = quick_fit(X[:250], y[:250], effort=0.3)
    assert model.score(X[250:], y[250:]) > -0.1
    assert np.mean(model.predict(X[250:], return_std=True)[1]) > 0.85


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_close_to_the_true_ones(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    logits = np.c_[X[:, 0] * X[:, 1], 2 * (X[:, 2] > 0.5), X[:, 0], -X[:, 0]][:, :n_classes]
    truth = softmax(1.5 * logits, axis=1)
    y = np.array(list("abcd"))[rng.multinomial(1, truth).argmax(axis=1)]
    model = quick_fit(X[:2000], y[:2000], effort=0.3)
    found = model.predict_proba(X[2000:])
    assert log_loss(y[2000:], found) < log_loss(y[2000:], truth[2000:]) + 0.03
    surest = found.max(axis=1)
    assert surest.mean() == pytest.approx(truth[2000:][found == surest[:, None]].mean(), abs=0.03)
    by_hand = products_by_hand(model, X) @ model.output_weights_ + model.intercept_
    assert_allclose(model.decision_function(X), by_hand.squeeze(), atol=1e-9)


def test_repeats_of_discrete_rows_are_evidence():
    shares = np.array([0.1, 0.5, 0.8, 0.3])
    cells = np.repeat(np.arange(4), 300)
    X, y = np.c_[cells % 2, cells // 2], (np.arange(1200) % 300 < 300 * shares[cells]).astype(int)
    assert_allclose(quick_fit(X, y, effort=1).predict_proba(X[::300])[:, 1], shares, atol=0.04)


def test_copies_do_not_pass_for_an_absence_of_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 3)), rng.normal(size=100)
    rows = rng.integers(100, size=600)
    _, sd = quick_fit(X[rows], y[rows], effort=0.3).predict(-X, return_std=True)
    assert sd.mean() > 0.8


def test_a_class_with_one_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = np.append(2, X[1:, 0] > 0)
    model = quick_fit(X, y, effort=0.3)
    assert model.score(X, y) > 0.95 and model.predict_proba(-X)[:, 2].mean() < 0.03
