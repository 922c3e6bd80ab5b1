import pickle

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from benchmark import estimators

# Smaller models make the many fits quick; the code that runs is the same.
QUICK = {"n_rounds": 10, "n_estimators": 10, "effort": 0.05, "tuning_rows": 60}


def quick(name):
    estimator = getattr(estimators, name)()
    return estimator.set_params(**{k: v for k, v in QUICK.items() if k in estimator.get_params()})


@pytest.mark.parametrize("name", estimators.__all__)
def test_check_estimator(name):
    results = check_estimator(quick(name), on_skip=None, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_check_estimator_on_the_random_elm():
    results = check_estimator(estimators.ELMRegressor(n_basis=60), on_skip=None, on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("name", estimators.__all__)
def test_defaults_learn_in_a_pipeline_and_a_search_and_survive_pickling(name):
    X, y = make_friedman1(240, 5, noise=0.3, random_state=0)
    estimator = quick(name)
    y = np.where(y > np.median(y), "high", "low") if is_classifier(estimator) else 3e6 + 1e5 * y
    seeds = {"random_state": 0} if "random_state" in estimator.get_params() else {}
    pipeline = make_pipeline(StandardScaler(), estimator.set_params(**seeds))
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True, False]}, cv=2)
    search.fit(X[:180] * 1e4, y[:180])
    restored = pickle.loads(pickle.dumps(search))
    assert np.array_equal(restored.predict(X * 1e4), search.predict(X * 1e4))
    assert restored.score(X[180:] * 1e4, y[180:]) > 0.6
