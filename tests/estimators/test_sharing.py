import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import ParameterGrid
from sklearn.svm import SVR

from benchmark import estimators
from benchmark.estimators._sharing import fit_each

X, y = make_friedman1(120, 5, noise=0.5, random_state=0)
CLASSES = np.digitize(y, [12, 17])
BOOSTING = {"max_iter": [9, 2, 4], "max_leaf_nodes": [3, 6]}
SEARCHES = [
    (estimators.LPBNRegressor(), {"epochs": [9, 2, 5], "n_basis": [3, 4]}),
    (estimators.SigmoidNetRegressor(), {"epochs": [9, 2], "learning_rate": [0.01, 0.03]}),
    (estimators.ResampledForestRegressor(), {"n_estimators": [7, 2], "max_features": [1, 1.0]}),
    (estimators.ELMRegressor(), {"C": [100, 1, 10], "gamma": [3, None], "n_basis": [None, 20]}),
    (estimators.KernelFisherClassifier(), {"mu": [1, 0.01], "gamma": [0.1, "scale"]}),
    (estimators.LPAdaBoostClassifier(3, 8), {"nu": [0.5, 0.2], "n_centres": [2, 3]}),
    (estimators.QPAdaBoostClassifier(3, 8), {"kappa": [3, 0.1]}),
    (estimators.AdaBoostRBFClassifier(3, 8), {"kappa": [0, 0.1]}),
    (HistGradientBoostingRegressor(), BOOSTING | {"max_features": [0.5, 1.0]}),
    (HistGradientBoostingClassifier(), BOOSTING),
    (HistGradientBoostingRegressor(early_stopping=True, n_iter_no_change=1, tol=1), BOOSTING),
    (SVR(), {"C": [1, 10]}),
]


@pytest.mark.parametrize(("estimator", "grid"), SEARCHES, ids=lambda value: type(value).__name__)
def test_each_model_is_that_of_a_plain_fit(estimator, grid):
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=1)
    target = CLASSES if is_classifier(estimator) else y
    output = "decision_function" if is_classifier(estimator) else "predict"
    settings = list(ParameterGrid(grid))
    settings.append(settings[0])
    before, positions = dict(vars(estimator)), []
    for position, model in fit_each(estimator, X, target, settings):
        plain = clone(estimator).set_params(**settings[position]).fit(X, target)
        assert np.array_equal(getattr(model, output)(X + 0.1), getattr(plain, output)(X + 0.1))
        assert model.get_params() == plain.get_params()
        positions.append(position)
    assert sorted(positions) == list(range(len(settings)))
    assert vars(estimator) == before


def test_settings_that_differ_in_the_shared_parameter_alone_start_once(monkeypatch):
    starts, fit = [], estimators.ELMRegressor._fit
    monkeypatch.setattr(estimators.ELMRegressor, "_fit", lambda *a: starts.append(1) or fit(*a))
    settings = [{}, {"C": 1}, {"C": 2, "gamma": 3}, {"gamma": 3}, {"C": 5}]
    assert len(list(estimators.ELMRegressor().fit_each(X, y, settings))) == 5
    assert len(starts) == 2


@pytest.mark.parametrize(
    ("estimator", "settings", "fitted"),
    [
        (SVR(), [{"C": -1}, {"C": 1}, {"colour": 1}], [1]),
        (estimators.ELMRegressor(), [{"C": -1}, {"C": 1}], [1]),
        (estimators.ELMRegressor(), [{"C": 1}, {"C": "high"}], [0]),
        (estimators.LPBNRegressor(), [{"epochs": 2}, {"epochs": 2.5}, {"epochs": 3}], [0, 2]),
        (
            estimators.SigmoidNetRegressor(random_state=0),
            list(ParameterGrid({"epochs": [3, 9], "learning_rate": [0.01, 50]})),
            [0, 2],
        ),
    ],
)
def test_a_setting_that_fails_is_left_out(estimator, settings, fitted):
    assert sorted(position for position, _ in fit_each(estimator, X, y, settings)) == fitted


def test_a_subclass_keeps_its_own_fit():
    class Doubled(estimators.ELMRegressor):
        def fit(self, X, y):
            return super().fit(X, 2 * y)

    for _, model in Doubled().fit_each(X, y, [{"C": 10}, {"C": 100}]):
        assert model.predict(X).mean() == pytest.approx(2 * y.mean(), rel=0.02)
