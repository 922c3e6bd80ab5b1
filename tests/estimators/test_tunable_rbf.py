import numpy as np
import pytest
from sklearn.datasets import load_iris

import plain_classifiers as plain
from benchmark.estimators import TunableRBFClassifier
from benchmark.estimators._numerics.forward_selection import ForwardSelection, loo_cost


def refitted_margins(design, y, ridge):
    """y times the prediction for each row by a ridge fit to the other rows."""
    margins = []
    for row in range(len(y)):
        G, targets = np.delete(design, row, axis=0), np.delete(y, row)
        weights = np.linalg.solve(G.T @ G + ridge * np.eye(G.shape[1]), G.T @ targets)
        margins.append(y[row] * design[row] @ weights)
    return np.array(margins)


@pytest.mark.parametrize("ridge", [0.0, 1e-4, 1.0])
def test_recursion_equals_refitting_without_each_row(ridge):
    X, y = plain.two_classes(60, 3)
    units = np.random.default_rng(1).normal(size=(5, 6)) * 0.7
    selection = ForwardSelection(X, y, ridge)
    for size, unit in enumerate(units, start=1):
        cost = loo_cost(unit, selection.stage)
        selection.add(unit)
        design = plain.gaussians(X, units[:size, :3], np.exp(units[:size, 3:]))
        if ridge:  # the penalty is on the weights of the orthogonal columns
            Q, R = np.linalg.qr(design)
            design = Q * np.diag(R)
        margins = refitted_margins(design, y, ridge)
        assert selection.stage.phi / selection.stage.eta == pytest.approx(margins, abs=1e-9)
        assert int(cost) == np.count_nonzero(margins <= 0)
    weights = np.linalg.solve(design.T @ design + ridge * np.eye(5), design.T @ y)
    assert selection.model()(X) == pytest.approx(design @ weights, abs=1e-9)


def test_a_dependent_or_vanishing_unit_costs_more_than_any_other():
    X, y = plain.two_classes(40, 2)
    selection = ForwardSelection(X, y, 1e-4)
    selection.add(np.zeros(4))
    assert loo_cost(np.zeros(4), selection.stage) == 41
    assert loo_cost(np.array([90.0, 0, 0, 0]), selection.stage) == 41


def test_selects_the_same_units_as_plain_numpy():
    X, y = plain.two_classes(80, 2)
    units, errors = plain.forward_selection(X, y, seed=0)
    model = TunableRBFClassifier(scale_inputs=False, random_state=0).fit(X, y)
    assert model.loo_path_ * 80 == pytest.approx(errors)
    assert np.c_[model.centres_, np.log(model.variances_)] == pytest.approx(units, abs=1e-6)


def test_stops_when_the_error_no_longer_falls_or_at_max_units():
    X, y = plain.two_classes(200, 3)
    model = TunableRBFClassifier(random_state=0).fit(X, y)
    assert 2 < model.model_size_ == len(model.loo_path_) < 10
    assert (np.diff(model.loo_path_) < 0).all()
    assert model.set_params(max_units=2).fit(X, y).model_size_ == 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_attributes_describe_the_model_in_the_callers_units(n_classes):
    X, y = load_iris(return_X_y=True)
    X = X * [1, 1000, 0.01, 5] + 300
    model = TunableRBFClassifier(random_state=0).fit(X, y % n_classes)
    scores = plain.gaussians(X, model.centres_, model.variances_) @ model.weights_
    assert scores == pytest.approx(model.decision_function(X), abs=1e-7)


def test_refuses_reversed_variance_bounds():
    with pytest.raises(ValueError, match="exceeds max_variance"):
        TunableRBFClassifier(min_variance=9).fit(*plain.two_classes(20, 2))
