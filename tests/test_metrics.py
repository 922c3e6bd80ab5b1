"""Each metric through the API and the command line, against a plain scikit-learn script."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import benchmark
from benchmark.estimators import CappedGPRegressor
from support import bench, plane, said, stored

FEATURES = ["p", "q", "r"]


def fitted(estimator, train):
    return make_pipeline(StandardScaler(), estimator).fit(train[FEATURES], train["y"])


def by_metric(results, method, side="test_score"):
    return results.scores.query("method == @method").set_index("metric")[side].to_dict()


def test_regression_on_a_test_file():
    train, test = plane(), plane(50, seed=1)
    methods = {"bayes": BayesianRidge(), "ridge": Ridge()}
    names = ["rmse", "mae", "r2", "log-likelihood"]
    results = benchmark.run(train, methods, test=test.iloc[:, ::-1], metric=names, rounds=1)
    for side, rows in (("test_score", test), ("train_score", train)):
        mean, sd = fitted(BayesianRidge(), train).predict(rows[FEATURES], return_std=True)
        expected = {
            "rmse": sk.root_mean_squared_error(rows["y"], mean),
            "mae": sk.mean_absolute_error(rows["y"], mean),
            "r2": sk.r2_score(rows["y"], mean),
            "log-likelihood": stats.norm.logpdf(rows["y"], mean, sd).mean(),
        }
        assert by_metric(results, "bayes", side) == pytest.approx(expected, rel=1e-7)
    assert np.isnan(by_metric(results, "ridge")["log-likelihood"])
    assert "ridge: no log-likelihood, as the method gives no spread" in said(results)
    assert set(results.trials["metric"]) == {"rmse"}
    assert not results.failures


@pytest.mark.parametrize("classes", [2, 3])
def test_classification_on_a_test_file(classes):
    train, test = plane(classes=classes), plane(60, seed=1, classes=classes)
    names = ["auc", "log-loss", "error", "accuracy", "balanced-accuracy"]
    methods = {"bayes": GaussianNB(), "margin": SVC()}
    results = benchmark.run(train, methods, test=test, metric=names, rounds=1)
    model, X, y = fitted(GaussianNB(), train), test[FEATURES], test["y"]
    shares, labels = model.predict_proba(X), model.predict(X)
    expected = {
        "auc": sk.roc_auc_score(y, shares if classes > 2 else shares[:, 1], multi_class="ovr"),
        "log-loss": sk.log_loss(y, shares),
        "error_percent": 100 * np.mean(y != labels),
        "accuracy": 100 * np.mean(y == labels),
        "balanced-accuracy": 100 * sk.balanced_accuracy_score(y, labels),
    }
    assert by_metric(results, "bayes") == pytest.approx(expected, rel=1e-12)
    margins = fitted(SVC(), train).decision_function(X)
    auc = sk.roc_auc_score(pd.get_dummies(y) if classes > 2 else y, margins)
    assert by_metric(results, "margin")["auc"] == pytest.approx(auc)
    assert "margin: no log-loss, as the method gives no probabilities" in said(results)


def test_a_class_that_training_lacks_has_probability_zero():
    train, test = plane(classes=3).query("y != 'a'"), plane(60, seed=1, classes=3)
    results = benchmark.run(train, GaussianNB(), test=test, metric="log-loss", rounds=1)
    shares = np.insert(fitted(GaussianNB(), train).predict_proba(test[FEATURES]), 0, 0, axis=1)
    assert results.trials["test_score"][0] == pytest.approx(sk.log_loss(test["y"], shares))


def test_the_gaussian_process_knows_its_noise():
    train, test = plane(300), plane(2000, seed=1)
    model = CappedGPRegressor(random_state=0).fit(train[FEATURES], 50 * train["y"])
    mean, sd = model.predict(test[FEATURES], return_std=True)
    assert np.array_equal(mean, model.predict(test[FEATURES]))
    assert np.std((50 * test["y"] - mean) / sd) == pytest.approx(1, abs=0.1)


def test_a_report_takes_other_metrics_and_fits_nothing():
    plane().to_csv("plane.csv", index=False)
    methods = {"weak": Ridge(300), "strong": Ridge(1)}
    direct = benchmark.run("plane.csv", methods, rounds=3, metric=["mae", "rmse"], out="direct")
    benchmark.run("plane.csv", methods, rounds=3, out="out")
    kept = stored("out")
    Path("plane.csv").unlink()
    shown = bench("report", "--metric", "MAE", "rmse", "out").stdout
    assert stored("out") == kept
    assert Path("out/scores.csv").read_text() == Path("direct/scores.csv").read_text()
    assert f"*{direct.summary['test_mean'][1]:.4f}" in shown


def test_the_direction_of_a_metric_sets_the_ranks_and_the_wins():
    datasets, methods = [plane(), plane(seed=1)], {"weak": Ridge(300), "strong": BayesianRidge()}
    results = benchmark.run(datasets, methods, rounds=3, metric=["rmse", "r2"])
    assert "strong 1.00" in said(results)
    assert list(results.comparisons["losses"]) == [3] * 4
    assert list(np.sign(results.comparisons["difference"])) == [1, -1, 1, -1]


def test_a_method_that_lacks_the_leading_metric_is_tuned_by_the_default():
    table = plane(classes=2)
    lacking, default = (
        benchmark.run(table, "svm", rounds=3, metric=m).trials for m in ("log-loss", "error")
    )
    assert list(lacking["params"]) == list(default["params"])
    assert lacking["test_score"].isna().all()


def test_an_undefined_score_is_blank_and_says_so():
    results = benchmark.run(plane(24), Ridge(), folds=24, metric=["r2", "mae"])
    assert list(results.summary["test_mean"].isna()) == [True, False]
    assert "no R², as it is undefined on these test rows" in said(results)
