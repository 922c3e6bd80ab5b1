import json
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import benchmark
from benchmark.data.builtin import fetch
from benchmark.data.builtin.cards import find_card
from benchmark.data.download import Downloader
from benchmark.observer import Observer
from benchmark.study.resampling import Fresh
from support import SHARED, houses, plane


def planned(*arguments, **options):
    plan = benchmark.run(*arguments, dry_run=True, **options)
    return plan.set_index(["method", "pass"])["trials"].to_dict()


def test_deterministic_methods_run_once_on_a_fixed_split():
    counts = {method: count for (method, _), count in planned("concrete", rounds=29).items()}
    assert counts == {"lpbn": 29, "rbf": 29, "rf": 29, "svr": 1, "nn": 29, "elm": 1}
    assert set(planned("concrete", splits="fresh", rounds=7).values()) == {7}
    assert not Path("results").exists()


def test_fresh_splits_are_added_only_if_a_row_can_get_a_verdict():
    # The table's split is the first of the 30 fresh ones.
    assert planned("concrete", "elm") == {("elm", "trials"): 30}
    assert planned("concrete", "linear") == {("linear", "trials"): 1}
    assert planned("concrete", "elm", params={"elm.C": 3}) == {("elm", "trials"): 1}
    assert planned("concrete", "elm", tune=True)["elm", "trials"] == 1


def test_a_row_without_a_verdict_is_still_paired_with_the_others():
    results = benchmark.run("concrete", ["svr", "elm"], params={"svr.C": 5})
    assert list(results.verdicts["verdict"]) == ["no verdict", "reproduced"]
    assert list(results.comparisons["splits"]) == [30]


def test_runs_with_and_without_fresh_splits_are_paired_on_the_split_that_they_share():
    folders = [benchmark.run("concrete", method, out=method).folder for method in ("elm", "linear")]
    joined = benchmark.redraw(folders, out="joined")
    elm, linear = joined.summary["test_mean"]
    assert list(joined.comparisons["difference"]) == pytest.approx([elm - linear])
    assert "no fresh splits" in joined.verdicts["note"][0]


def test_a_parameter_that_is_given_is_not_tuned():
    assert planned("concrete", "elm", tune=True)["elm", "tuning"] == 6 * 5
    assert planned("concrete", "elm", tune=True, params={"elm.C": 3})["elm", "tuning"] == 5


def test_each_fresh_split_is_tuned_on_its_own_rows():
    assert planned("concrete", "rbf", tune=True, splits="fresh", rounds=3)["rbf", "tuning"] == 30


def test_what_would_not_fit_or_would_take_hours_is_skipped_and_the_rest_is_planned():
    class Listener(Observer):
        def message(self, text):
            heard.append(text)

    heard, X = [], np.random.default_rng(0).normal(size=(200_000, 4))
    methods = {method for method, _ in planned((X, X[:, 0]), observer=Listener())}
    assert {"lpbn", "gbdt", "linear"} <= methods
    assert not {"elm", "svr"} & methods
    assert "skipping ELM: needs about 205." in " ".join(heard)
    assert "skipping ε-SVR: would take about" in " ".join(heard)
    assert planned((X, X[:, 0]), ["svr", "elm"]).keys() == {("svr", "trials")}


def test_a_changed_parameter_is_said_and_gets_no_verdict():
    options = {"splits": "fresh", "rounds": 30, "params": {"elm.gamma": 3, "svr.C": 150}}
    results = benchmark.run("concrete", ["elm", "svr", "linear"], **options)
    assert list(results.verdicts["verdict"]) == ["no verdict", "reproduced"]
    assert "ELM: no longer the paper's setting" in repr(results)


def test_validation_tuning_shows_its_choice_beside_the_printed_one():
    results = benchmark.run("concrete", "elm", tune=True)
    assert results.summary["params"][0].endswith("(printed: C=45, γ=12)")
    assert len(results.trials) == 1


def test_median_cross_validation_equals_a_direct_computation():
    grid = {"C": [0.01, 0.1, 1, 100]}
    Path("paper.toml").write_text(
        'name = "p"\ntitle = "P"\ntask = "classification"\n'
        'protocol = { tuning = "median-cv", rounds = 2 }\n'
        f'methods = [{{ name = "svm", scaling = "none", grid = {{ C = {grid["C"]} }} }}]\n'
        'datasets = [{ name = "ripley-sim" }]'
    )
    data, winners = fetch.load(find_card("ripley-sim"), Downloader()), []
    for index in range(5):
        scheme = Fresh(data=data, rounds=2, train_fraction=0.8)
        folds = [fold[:2] for fold in scheme.folds(index, scheme.split(index).train, 5, index)]
        accuracy = [
            cross_val_score(SVC(C=C), data.X, data.y, cv=folds).mean().round(9) for C in grid["C"]
        ]
        winners.append(grid["C"][np.argmax(accuracy)])
    trials = benchmark.reproduce("paper.toml").trials
    assert [json.loads(params) for params in trials["params"]] == [{"C": median(winners)}] * 2


BORROWING = """
name = "p"
title = "P"
task = "regression"
protocol = { rounds = 6 }
datasets = [{ name = "d", file = "plane.csv" }]
[[methods]]
name = "third"
estimator = "sklearn.linear_model:Ridge"
borrow = { alpha = "second" }
[[methods]]
name = "second"
estimator = "sklearn.linear_model:Ridge"
borrow = { alpha = "linear" }
grid = { fit_intercept = [true, false] }
[[methods]]
name = "linear"
grid = { alpha = [0.1, 3, 10, 30] }
"""


def test_a_borrowed_parameter_comes_from_its_own_round_at_any_remove():
    plane().to_csv("plane.csv", index=False)
    Path("paper.toml").write_text(BORROWING)
    trials = benchmark.reproduce("paper.toml").trials
    alphas = trials["params"].map(lambda text: json.loads(text)["alpha"])
    by_method = alphas.groupby(trials["method"]).agg(list)
    assert by_method["third"] == by_method["second"] == by_method["linear"]
    assert len(set(by_method["linear"])) > 1


@pytest.mark.parametrize("methods", [["adaboost"], ["rbf-net", "adaboost"]])
def test_a_borrowed_parameter_follows_the_lenders_param(methods):
    params = {"rbf-net.n_centres": 3, "adaboost.n_rounds": 2}
    results = benchmark.run("ripley-sim", methods, rounds=1, params=params)
    assert list(results.trials["model_size"]) == [3] * len(methods)


SINGLE_RUN = """
name = "p"
title = "P"
task = "regression"
methods = [{{ name = "linear" }}, {{ name = "rf", params = {{ n_estimators = 30 }} }}]
[[datasets]]
name = "d"
file = "sales.csv"
rounds = 1
{split}
rows = [
    {{ method = "linear", printed = {{ test = 0.9 }} }},
    {{ method = "rf", printed = {{ test = 0.9 }} }},
]
"""


@pytest.mark.parametrize(
    ("split", "seconds", "trials", "verdicts"),
    [
        ("", 3600, [31, 31], ["ours better"] * 2),
        ("train_rows = 300", 3600, [1, 10], ["ours better"] * 2),
        ("", 0, [1, 1], ["inconclusive"] * 2),
        ("train_rows = 300", 0, [1, 1], ["ours better", "inconclusive"]),
    ],
)
def test_a_single_run_misses_only_if_no_other_split_or_seed_could_explain_it(
    split, seconds, trials, verdicts, monkeypatch
):
    for module in ("plan", "paper_cases"):
        monkeypatch.setattr(f"benchmark.study.{module}.LONGEST_DEFAULT_SECONDS", seconds)
    houses(400).to_csv("sales.csv")
    Path("paper.toml").write_text(SINGLE_RUN.format(split=split))
    results = benchmark.reproduce("paper.toml")
    assert list(results.trials["method"].value_counts(sort=False)) == trials
    assert list(results.verdicts["verdict"]) == verdicts


def test_lpbn_takes_twice_the_printed_step_unless_the_user_gives_one():
    for params, rate, shown in (
        ({}, 0.002, "ε=0.001"),
        ({"lpbn.learning_rate": 0.003}, 0.003, "rate=0.003"),
    ):
        results = benchmark.run("concrete", "lpbn", rounds=1, params=params)
        assert json.loads(results.trials["params"][0])["learning_rate"] == rate
        assert shown in results.summary["params"][0]


def test_the_svm_gives_the_published_error_on_the_original_realisations():
    params = {"svm.C": 15.19, "svm.gamma": 0.02}
    results = benchmark.run("breast_cancer", "SVM", rounds=12, params=params)
    assert results.trials["test_score"][:10].mean() == pytest.approx(28.57, abs=0.005)
    said = "bundled partial copy; 10 original realisations, 2 redrawn"
    assert said in " ".join(repr(results).split())
    assert results.summary["note"][0].startswith(said)
    assert "Zwitter and Soklic" in (results.folder / "tables.md").read_text("utf-8")


def test_rbf_misses_on_energy_and_lands_on_the_inputs_as_they_are():
    Path("paper.toml").write_text(
        'name = "p"\ntitle = "P"\ntask = "regression"\n'
        'protocol = { splits = "fixed", rounds = 10, train_fraction = 0.5 }\n'
        'verdicts = { splits = 10 }\nmethods = [{ name = "rbf", params = { n_centres = 45 } }]\n'
        'variants = [{ name = "raw", methods = ["rbf"], scaling = "none" }]\n[[datasets]]\n'
        'name = "energy-heating"\nrows = [{ method = "rbf", printed = { test = 0.9898 } }]'
    )
    results = benchmark.reproduce("paper.toml")
    assert list(results.verdicts["verdict"]) == ["ours worse"]
    assert results.variants["ours"][0] == pytest.approx(0.9898, abs=0.004)


def test_the_forest_and_rbf_agree_with_the_original_programs(mirror):
    names = ["concrete", "energy-cooling", "mg"]
    ours = benchmark.run(names, ["rf", "rbf"], splits="fresh", rounds=10).summary
    ours = ours.set_index(["method", "variant", "dataset"])["test_mean"]
    original = pd.read_csv(SHARED / "reference/original_programs_r2.csv")
    original = original.groupby(["program", "dataset"])["test_r2"].mean()
    for name in names:
        assert ours["rf", "", name] == pytest.approx(
            original["randomforest-matlab", name], abs=0.003
        )
        assert ours["rbf", "", name] == pytest.approx(original["netlab-zscored", name], abs=0.01)
