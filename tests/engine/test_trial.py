import json
import shutil
import subprocess
import sys
from copy import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR

import benchmark
from benchmark.engine import trial as trials
from benchmark.engine.fitting import run_trial
from benchmark.engine.packing import pack_prediction, unpack_prediction
from benchmark.engine.preparation import Preparation
from benchmark.engine.trial import Search, Split, Trial
from benchmark.estimators import ELMRegressor
from benchmark.methods.registry import BUILT_IN
from benchmark.metrics import METRICS, default_metric
from benchmark.prediction import Prediction
from benchmark.study.entry import Entry
from benchmark.study.wishes import Wish
from support import ROOT, dataset, environment, plane

QUICK = {"lpbn-plus": {"effort": 0.05}, "rf": {"n_estimators": 5}, "gbdt": {"max_iter": 5}}
HALVES = Split.of(np.arange(40), np.arange(40, 80))
FOLDS = tuple(Split.of(*np.split(np.roll(np.arange(40), 13 * k), [27])) for k in range(3))


def messy(task="regression", rows=80):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(5, 3, (rows, 2)), random.integers(3, size=rows)])
    y = X[:, 0] + X[:, 2] + random.normal(size=rows)
    X[::9, 1] = np.nan
    return dataset(X, y if task == "regression" else 1.0 * (y > 6), task, (2,))


def trial_of(name, data, params, **fields):
    return Trial(data, BUILT_IN[data.info.task][name].code, HALVES, params, **fields)


@pytest.mark.parametrize("scaling", ["zscore", "unit", "symmetric", "none"])
def test_constant_and_empty_columns_stay_finite_and_small(scaling):
    X = np.column_stack([np.full(30, 0.1), np.full(30, np.nan)])
    X[-1] = 0.2
    found = Preparation(scaling).apply(dataset(X, np.zeros(30)), np.arange(21), np.arange(21, 30))
    assert max(np.abs(part).max() for part in found[:2]) <= 1


def test_a_trial_equals_a_scikit_learn_pipeline():
    data = dataset(np.nan_to_num(messy().X), messy().y)
    outcome = run_trial(trial_of("svr", data, {"C": 5}, preparation=Preparation("unit")))
    model = make_pipeline(MinMaxScaler(), SVR(C=5)).fit(data.X[:40], data.y[:40])
    assert outcome.test.values == pytest.approx(model.predict(data.X[40:]), abs=1e-2)


@pytest.mark.parametrize(("metric", "scoring"), [("r2", "r2"), ("mae", "neg_mean_absolute_error")])
def test_a_search_chooses_as_scikit_learns_does(metric, scoring):
    random, alphas = np.random.default_rng(1), list(np.geomspace(0.1, 300, 30))
    X = random.normal(size=(80, 8))
    data = dataset(X, X[:, 0] + random.standard_t(2, 80))
    search = Search({"alpha": alphas}, FOLDS, (METRICS[metric],))
    chosen = json.loads(run_trial(trial_of("linear", data, {}, search=search)).params)
    pipeline, folds = make_pipeline(StandardScaler(), Ridge()), [fold[:2] for fold in FOLDS]
    plain = GridSearchCV(pipeline, {"ridge__alpha": alphas}, scoring=scoring, cv=folds)
    assert chosen["alpha"] == plain.fit(X[:40], data.y[:40]).best_params_["ridge__alpha"]


@pytest.mark.parametrize(("task", "name"), [(t, name) for t in BUILT_IN for name in BUILT_IN[t]])
def test_changing_test_rows_changes_no_fitted_model(task, name):
    method, data = BUILT_IN[task][name], messy(task)
    params = QUICK.get(name, {}) | ({"n_rounds": 5} if "adaboost" in name else {})
    grid = {key: values[:2] for key, values in method.search(3, 80).items() if key not in params}
    X, y = data.X.copy(), data.y.copy()
    X[50:], y[50:] = [1e3, -50, 7], 1 - y[50:]
    fields = {
        "search": Search(grid, FOLDS, (default_metric(task),)) if grid else None,
        "preparation": Preparation(target="zscore" if method.scale_target else "none"),
        "extra": "training rows",
    }
    before, after = (
        run_trial(trial_of(name, d, params, **fields)) for d in (data, dataset(X, y, task, (2,)))
    )
    assert before.status == "ok", before.error
    assert after.params == before.params
    for name, values in before.train.given().items():
        assert np.array_equal(after.train.given()[name], values)
    assert np.array_equal(after.test.values[:10], before.test.values[:10])
    assert not all(map(np.array_equal, after.test, before.test, strict=True))
    assert grid.keys() <= json.loads(before.params).keys()


def test_one_hot_columns_are_not_scaled_again():
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"c{i}": random.choice(list("abcdefghijkl"), 400) for i in range(5)})
    table = table.assign(x=random.normal(size=400))
    table = table.assign(y=np.sin(2 * table["x"]) + random.normal(0, 0.1, 400))
    methods = {"lpbn": "lpbn", "object": ELMRegressor(gamma=3), "by-name": "elm"}
    params = {"by-name.gamma": 3, "by-name.C": 10.0}
    means = benchmark.run(table, methods, rounds=1, params=params).summary["test_mean"]
    assert means[0] > 0.9
    assert means[1] == pytest.approx(means[2])


@pytest.mark.parametrize("classes", [0, 2])
def test_a_table_with_no_numbers(classes):
    table = plane(200, classes=classes)
    labels = table[["p", "q", "r"]].map(lambda value: "abcd"[int(np.clip(value + 2, 0, 3))])
    trials = benchmark.run(labels.assign(y=table["y"]), "linear", rounds=1).trials
    assert 0.3 < trials["test_score"][0] < 40


def test_a_classifier_whose_predictions_are_not_labels_fails():
    results = benchmark.run(plane(classes=2), Ridge(), rounds=1)
    assert list(results.trials["status"]) == ["failed"]
    assert "no class label" in results.trials["error"][0]


def test_divergence_is_a_failed_trial_that_names_the_cause():
    outcome = run_trial(trial_of("nn", messy(), {"learning_rate": 50.0, "scale_target": False}))
    assert (outcome.status, outcome.test) == ("failed", None)
    assert "diverged" in outcome.error


@pytest.mark.parametrize(("level", "noise"), [(0, 1), (1e12, 1), (1, 1e-9), (0, 1e-60), (0, 1e80)])
def test_stored_errors_keep_seven_digits_at_any_scale(level, noise):
    random = np.random.default_rng(0)
    truth = level + noise * random.normal(size=50)
    values = truth + noise * random.normal(size=50)
    back = unpack_prediction(pack_prediction(Prediction(values), truth), truth).values
    assert np.abs(back - truth).mean() == pytest.approx(np.abs(values - truth).mean(), 1e-7, 0)


def test_the_key_covers_every_input(monkeypatch):
    data = messy()
    trial = trial_of("lpbn", data, {"a": 1, "b": 2})

    def key(**changes):
        return replace(trial, **changes).key

    assert key() == key(params={"b": 2, "a": 1}) == key(data=messy()) == key(resources={"c": 1})
    keys = [
        key(),
        key(data=dataset(data.X, data.y + 1e-9, categorical=(2,))),
        key(data=dataset(data.X, data.y)),
        key(code=replace(trial.code, digest="edited")),
        key(split=Split.of(np.arange(39), np.arange(39, 80))),
        key(seed=1),
        key(preparation=Preparation("unit")),
        key(params={"a": 1.0, "b": 2}),
        key(search=Search({"c": [1]}, FOLDS, (METRICS["r2"],))),
        key(search=Search({"c": [1]}, FOLDS, (METRICS["mae"],))),
        key(search=Search({"c": [1]}, FOLDS[:2], (METRICS["mae"],))),
    ]
    monkeypatch.setattr(trials, "library_versions", lambda: {"numpy": "99"})
    monkeypatch.setattr(trials, "_runner_digest", trials._runner_digest.__wrapped__)
    assert len({*keys, key()}) == len(keys) + 1


def test_a_new_metric_or_scheme_in_the_source_invalidates_no_fit():
    def bench(*arguments):
        command = [sys.executable, "-m", "benchmark", *arguments]
        env = environment(PYTHONPATH=Path("copy").absolute())
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True)

    for folder in ("benchmark", "datasets"):
        shutil.copytree(ROOT / folder, Path("copy", folder))
    plane().to_csv("plane.csv", index=False)
    run = "run", "--dataset=plane.csv", "--method=linear", "--rounds=2", "--jobs=1", "--out=out"
    bench(*run)
    with Path("copy/benchmark/metrics.py").open("a") as file:
        file.write(
            "def _worst(truth, predicted): return abs(truth - predicted.values).max()\n"
            "METRICS['worst'] = Metric('worst', 'worst', 'regression', _worst, 0, math.inf, 1)\n"
        )
    with Path("copy/benchmark/study/resampling.py").open("a") as file:
        file.write("class Another(Fresh): pass\n")
    assert "0 to run, 2 stored" in bench(*run, "--metric", "r2", "worst").stderr
    assert pd.read_csv("out/scores.csv")["test_score"][2:].between(1, 4).all()


def test_a_method_may_ask_for_more_label_columns():
    labels = np.arange(400) % 80
    data = dataset(labels[:, None].astype(float), np.sin(labels), categorical=(0,))
    rows = np.arange(320), np.arange(320, 400)
    widths = {}
    for name in ("linear", "lpbn-plus"):
        entry = Entry.by_default(BUILT_IN["regression"][name], Wish(), 1.0, 320)
        widths[name] = entry.preparation.apply(data, *rows).X_test.shape[1]
    assert widths == {"linear": 30, "lpbn-plus": 80}
