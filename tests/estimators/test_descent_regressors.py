"""LPBN and the sigmoid net as a user meets them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1

from benchmark.estimators import LPBNRegressor, SigmoidNetRegressor
from benchmark.estimators._base import DivergenceError

X, y = make_friedman1(600, n_features=5, noise=0.3, random_state=0)
TRAIN, TEST = slice(400), slice(400, None)


@pytest.fixture(params=[LPBNRegressor, SigmoidNetRegressor])
def model(request):
    return request.param(random_state=0)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e6])
def test_defaults_learn_a_curved_target_in_any_units(model, unit):
    inputs, target = unit * (X + 100), unit * (y + 100)
    assert model.fit(inputs[TRAIN], target[TRAIN]).score(inputs[TEST], target[TEST]) > 0.95
    assert model.loss_curve_.shape == (model.epochs,)


def test_defaults_survive_outliers(model):
    inputs, target = X[TRAIN].copy(), y[TRAIN].copy()
    inputs[0], target[1] = 1e9, 1e9
    assert np.isfinite(model.fit(inputs, target).predict(X)).all()


def test_defaults_learn_from_400_correlated_features(model):
    inputs = X @ np.random.default_rng(0).normal(size=(5, 400))
    assert model.fit(inputs[TRAIN], y[TRAIN]).score(inputs[TEST], y[TEST]) > 0.8


@pytest.mark.parametrize("rows", [[0], [0, 1, 2], [0, 1] * 20])
def test_few_distinct_rows_are_fitted(model, rows):
    assert_allclose(model.fit(X[rows], y[rows]).predict(X[rows]), y[rows], rtol=0.2)


def test_the_seed_alone_decides_the_fit(model):
    first = model.fit(X, y).predict(X)
    assert_array_equal(model.fit(np.asfortranarray(X), y).predict(X), first)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), first)
    assert not np.array_equal(model.set_params(random_state=1).fit(X, y).predict(X), first)


def test_read_only_memory_maps_are_accepted(model, tmp_path):
    np.save(tmp_path / "table.npy", np.column_stack([X, y]))
    table = np.load(tmp_path / "table.npy", mmap_mode="r")
    model.set_params(scale_inputs=False, scale_target=False, epochs=5)
    mapped = model.fit(table[:, :-1], table[:, -1]).predict(table[:, :-1])
    assert_array_equal(mapped, model.fit(X, y).predict(X))


def test_too_large_a_step_raises(model):
    with pytest.raises(DivergenceError, match=r"epoch \d+ of 200: .*learning_rate=1000 "):
        model.set_params(learning_rate=1000).fit(X, y)


def test_inputs_beyond_float32_raise_unless_scaled(model):
    model.fit(1e60 * X, y)
    with pytest.raises(DivergenceError, match="scale the inputs"):
        model.set_params(scale_inputs=False).fit(1e60 * X, y)


@pytest.mark.parametrize("bad", [{"learning_rate": 0}, {"learning_rate": np.inf}, {"epochs": 0}])
def test_impossible_parameters_are_named(model, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        model.set_params(**bad).fit(X, y)


def test_model_size_counts_the_free_parameters():
    assert LPBNRegressor(n_basis=4, epochs=1).fit(X, y).model_size_ == 4 * 3 * 6 + 4
    assert SigmoidNetRegressor(n_hidden=7, epochs=1).fit(X, y).model_size_ == 7 * 6 + 7 + 1


def test_lpbn_predicts_the_weighted_sum_of_its_basis_functions():
    model = LPBNRegressor(n_basis=4, epochs=20, scale_target=False, random_state=0).fit(X, y)
    basis = model.basis_functions(X)
    assert basis.shape == (len(X), 4)
    assert ((basis >= 0) & (basis <= 1)).all()
    assert_allclose(basis @ model.output_weights_, model.predict(X))
