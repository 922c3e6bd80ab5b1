import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from benchmark.estimators import (
    CappedGPClassifier,
    CappedGPRegressor,
    ELMRegressor,
    RBFNetworkRegressor,
)
from benchmark.estimators.gaussian_units import elm
from support import SHARED, needs_shared

X, y = make_friedman1(400, 6, noise=0.5, random_state=0)
UNSCALED = {"scale_inputs": False, "scale_target": False}


class Chosen(np.random.RandomState):
    def permutation(self, rows):
        return np.array(self.rows)


def assert_matches_netlab(case):
    start = Chosen()
    start.rows = case["initial_rows"]
    passes = case["settings"]["em_max_iterations"]
    model = RBFNetworkRegressor(len(start.rows), passes, random_state=start, **UNSCALED)
    model.fit(case["X"], case["y"])
    assert model.n_iter_ == case.get("passes", passes)
    assert model.width_ == pytest.approx(case["width"], rel=1e-12)
    assert np.allclose(model.centres_, case["centres_em"], rtol=0, atol=1e-12)
    assert np.allclose(model.predict(case["X_test"]), case["predictions_test"], rtol=0, atol=1e-10)


@pytest.mark.parametrize("number", [0, 1])
def test_rbf_matches_netlab(number):
    cases = json.loads(Path(__file__).with_name("netlab_cases.json").read_text())["cases"]
    assert_matches_netlab(cases[number])


@needs_shared
def test_rbf_matches_netlab_on_concrete():
    assert_matches_netlab(
        json.loads((SHARED / "reference/netlab_rbf.json").read_text())["cases"][0]
    )


def test_rbf_keeps_its_centres_apart_with_hundreds_of_features():
    random = np.random.default_rng(0)
    cluster = np.arange(300) % 3
    wide = random.normal(size=(3, 600))[cluster] + random.normal(size=(300, 600))
    assert RBFNetworkRegressor(12, random_state=0).fit(wide, cluster).score(wide, cluster) > 0.9


def test_kernel_elm_is_kernel_ridge_with_gamma_dividing():
    ours = ELMRegressor(C=45, gamma=12, **UNSCALED).fit(X[:300], y[:300])
    theirs = KernelRidge(alpha=1 / 45, kernel="rbf", gamma=1 / 12).fit(X[:300], y[:300])
    assert np.allclose(ours.predict(X[300:]), theirs.predict(X[300:]), atol=1e-8)


def test_random_elm_is_ridge_on_its_units_whatever_the_block(monkeypatch):
    monkeypatch.setattr(elm, "GRAM_BLOCK_CELLS", 1000)
    ours = ELMRegressor(C=100, n_basis=40, random_state=0, **UNSCALED).fit(X, y)
    hidden = np.exp(-cdist(X, ours.centres_, "sqeuclidean") / ours.widths_)
    theirs = Ridge(alpha=0.01, fit_intercept=False).fit(hidden, y)
    assert np.allclose(ours.predict(X), theirs.predict(hidden), atol=1e-7)


def test_gaussian_processes_cap_their_rows():
    regressor = CappedGPRegressor(150, 80, random_state=0).fit(X[:300], y[:300])
    assert len(regressor.process_.X_train_) == 150
    assert regressor.score(X[300:], y[300:]) > 0.9
    labels = np.where(np.arange(400) == 399, "rare", np.where(y > 14, "high", "low"))
    classifier = CappedGPClassifier(60, 40, random_state=0).fit(X, labels)
    assert classifier.model_size_ == 60
    assert classifier.predict_proba(X).shape == (400, 3)
