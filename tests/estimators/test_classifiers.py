"""What every classifier promises, on awkward data."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris

import plain_classifiers as plain
from benchmark import estimators

X, y = plain.two_classes(80, 3)
AWKWARD = {
    "duplicate rows": (np.sign(X), y),
    "constant column": (np.c_[X, np.full(80, 0.1)], y),
    "all constant": (np.full((80, 2), 0.1), y),
    "classes alike": (np.r_[X, X], np.r_[y, -y]),
    "class of one row": (X, np.arange(80) == 0),
    "two rows": (X[:2], np.array([0, 1])),
    "one feature": (X[:, :1], y),
    "60 features": plain.two_classes(80, 60),
    "outlier": (np.r_[X, [[1e9, 0, 0]]], np.r_[y, 1]),
    "mixed scales": (X * [1e-8, 1, 1e8] + 1e3, y),
}


@pytest.fixture(
    params=[
        estimators.TunableRBFClassifier(random_state=0),
        estimators.TunableRBFPlusClassifier(random_state=0),
        estimators.RBFNetworkClassifier(random_state=0),
        estimators.AdaBoostRBFClassifier(n_rounds=10, random_state=0),
        estimators.AdaBoostRBFClassifier(n_rounds=10, kappa=0.1, random_state=0),
        estimators.LPAdaBoostClassifier(n_rounds=10, random_state=0),
        estimators.QPAdaBoostClassifier(n_rounds=10, random_state=0),
        estimators.KernelFisherClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def model(request):
    return clone(request.param)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale_inputs", [True, False])
@pytest.mark.parametrize("case", AWKWARD)
def test_scores_stay_finite(model, case, scale_inputs):
    inputs, labels = AWKWARD[case]
    model.set_params(scale_inputs=scale_inputs).fit(inputs, labels)
    assert np.isfinite(model.decision_function(np.r_[inputs, inputs * 1e6])).all()
    assert model.model_size_ >= 1


def test_identical_rows_give_the_commoner_class(model):
    for common in (0, 1):
        model.fit(np.ones((20, 2)), [common] * 17 + [1 - common] * 3)
        assert model.predict([[1, 1]]) == common


def test_learns_three_named_classes(model):
    inputs, labels = load_iris(return_X_y=True)
    names = np.array(["setosa", "versicolor", "virginica"])[labels]
    assert model.fit(inputs[::2], names[::2]).score(inputs[1::2], names[1::2]) > 0.9
    assert model.decision_function(inputs).shape == (150, 3)


def test_one_seed_gives_identical_scores_from_read_only_inputs_and_after_pickling(model):
    expected = model.fit(X, y).decision_function(X)
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    restored = pickle.loads(pickle.dumps(clone(model).fit(frozen, y)))
    np.testing.assert_array_equal(restored.decision_function(frozen), expected)


def test_refuses_a_single_class(model):
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, np.ones(80))
