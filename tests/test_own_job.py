"""From a user's own method to a table, joined runs and predictions."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import benchmark
from benchmark.errors import BenchError, UsageError
from support import bench, houses, plane, said

METHODS = """
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

search = GridSearchCV(Ridge(), {"alpha": np.array([0.1, 1e5])})
forest = ExtraTreesRegressor(3)

def by_name():
    columns = make_column_transformer((OneHotEncoder(), ["region"]), ("passthrough", ["area"]))
    return make_pipeline(columns, LinearRegression())

class Typed(Ridge):
    steps = 100  # not a pipeline's
    def fit(self, X, y):
        assert list(X["region"].cat.categories) == ["Côte", "Nord", "Süd"] and X["slope"].hasnans
        assert X["sold"].dt.year.between(2020, 2021).all() and X["area"].max() > 1000
        return super().fit(X[["area"]], y)
    def predict(self, X):
        return super().predict(X[["area"]])
"""


def test_a_class_an_object_or_a_function_with_a_grid_or_the_raw_table():
    Path("m.py").write_text(METHODS, "utf-8")
    days = np.random.default_rng(1).integers(700, size=100)
    houses(100).assign(sold=pd.Timestamp("2020") + pd.to_timedelta(days, "D")).to_csv("h.csv")
    names = "search", "forest", "by_name", "Typed"
    done = bench(
        "run", "--dataset=h.csv", "--target=price", *(f"--method=m.py:{n}" for n in names),
        "--raw=by_name", "--raw=Typed", "--grid", "forest.max_depth=1,None",
        "forest.min_samples_leaf=1,30", "--rounds=3", "--jobs=1", "--out=out",
    )  # fmt: skip
    summary = pd.read_csv("out/summary.csv").set_index("method")
    assert summary["params"].to_dict() == {
        "search": "tuned: alpha=0.1 (3/3)",
        "forest": "tuned: max_depth=None (3/3), min_samples_leaf=1 (3/3)",
        "by_name": "not tuned",
        "Typed": "not tuned",
    }
    assert summary["test_mean"]["by_name"] > 0.98
    assert "by_name: gets the table as it is" in done.stdout


def test_a_grid_and_a_scaled_target_put_a_method_on_the_built_in_ones_terms():
    grid = {"SVR.C": [1, 10, 100], "SVR.gamma": np.array([0.033, 0.1, 0.33, 1.0])}
    table = plane().assign(y=lambda t: 1e5 * t["y"])
    trials = benchmark.run(table, ["svr", SVR()], grid=grid, scale_target="SVR", rounds=2).trials
    ours, theirs = trials[:2], trials[2:]
    assert list(theirs["test_score"]) == pytest.approx(list(ours["test_score"]))
    assert list(map(json.loads, theirs["params"])) == list(map(json.loads, ours["params"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune": True}, "--tune repeats a paper's search"),
        ({"raw": "linear"}, "--raw is for your own methods"),
        ({"raw": "rf"}, "Unknown method in this run"),
        ({"scale_target": "linear"}, "no effect on classification"),
        ({"grid": {"linear.C": [1]}}, "A grid needs 2 to 10,000 values"),
        ({"grid": {"linear.C": range(1, 10**9)}}, "A grid needs 2 to 10,000 values"),
        ({"grid": {"linear.C": [1, -1]}}, "refuses its parameters"),
        ({"grid": {"linear.C": [1, 2]}, "params": {"linear.C": 1}}, "both a value and a grid"),
        ({"target": {"other": "y"}}, "none of your own datasets"),
        ({"jobs": 2, "cluster": "x"}, "--jobs has no effect"),
    ],
)
def test_an_option_that_can_have_no_effect_is_an_error(options, message):
    with pytest.raises(UsageError, match=message):
        benchmark.run(plane(classes=2), "linear", **options)


def test_the_api_shows_itself():
    assert {"run", "reproduce", "redraw", "predict"} <= set(dir(benchmark))
    with pytest.raises(TypeError, match="Did you mean 'metric'"):
        benchmark.run("concrete", metrics="mae")


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    datasets = {"sales & co": houses(100), "plane": plane(), "concrete": "concrete"}
    methods = [Ridge(alpha) for alpha in (1, 1.01, 3000, 4000, 5000, 6000, 7000)]
    options = {"rounds": 5, "splits": "fresh", "target": {"plane": "p"}, "spread": "se"}
    return benchmark.run(datasets, methods, out=tmp_path_factory.mktemp("board"), **options)


def test_the_leaderboard_leads_and_marks_the_best_and_its_equals(board):
    lines = (board.folder / "leaderboard.md").read_text("utf-8").splitlines()
    head, _, *rows = ([c.strip() for c in line.split("|")[1:-1]] for line in lines if "|" in line)
    assert head[:3] == ["Dataset", "Ridge(alpha=1)", "Ridge(alpha=1.01)"]
    assert [row[0] for row in rows] == ["sales \\& co", "plane", "concrete", "Mean rank"]
    scores = board.trials.query("dataset == 'plane'").groupby("method")["test_score"]
    best = scores.mean().idxmax()
    assert rows[1][head.index(best)] == f"**{scores.mean()[best]:.4f}±{scores.sem()[best]:.4f}**"
    assert ["†" in cell for cell in rows[1]].count(True) == 1
    assert rows[-1][3:] == ["3.00", "4.00", "5.00", "6.00", "7.00"]
    assert said(board).startswith("Leaderboard")
    assert max(map(len, repr(board).splitlines())) <= 80
    assert {"own-regression-errors-plane.png", "own-regression-time.png"} <= {
        file.name for file in board.folder.glob("figures/*")
    }


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("body", [r"\input{b}", r"\begin{table*}\input{b}\caption{C}\end{table*}"])
def test_the_leaderboard_compiles_in_a_two_column_article(board, body):
    shutil.copy(board.folder / "leaderboard.tex", "b.tex")
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
    Path("a.tex").write_text(rf"{start}Text.{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout


def test_predictions_go_by_the_tables_own_rows_and_labels():
    table = plane(classes=3)
    table.loc[[0, 7], "y"] = None
    results = benchmark.run(table, GaussianNB(), folds=3)
    found = results.predictions
    assert sorted(found["row"]) == list(table.dropna().index)
    assert list(found["truth"]) == list(table["y"][found["row"]])
    assert list(found[["p(a)", "p(b)", "p(c)"]].idxmax(axis=1).str[2]) == list(found["prediction"])
    errors = 100 * (found["truth"] != found["prediction"]).groupby(found["round"]).mean()
    assert list(errors) == pytest.approx(list(results.trials["test_score"]))


def test_runs_add_up_and_pair_only_on_the_same_data_and_splits(monkeypatch):
    def run(out, datasets, methods, **options):
        return benchmark.run(datasets, methods, rounds=3, jobs=1, out=out, **options)

    a, b = {"a": plane()}, {"b": plane(seed=1)}
    Path("m.py").write_text(
        "from sklearn.linear_model import Ridge\n"
        "def net(): return Ridge(float(open('alpha.txt').read()))"
    )
    Path("alpha.txt").write_text("300")
    first = run("v1", a, ["m.py:net", BayesianRidge()])
    run("more", b, ["m.py:net", BayesianRidge()])
    run("seed", a, BayesianRidge(), seed=1)
    Path("alpha.txt").write_text("1")
    second = run("v2", a | b, "m.py:net")
    assert "--out" in bench("report", "v1", "v2", status=2).stderr
    joined = benchmark.redraw(["v1", "more", "v2", "seed"], out="all")
    for folder in ("v1", "more", "v2", "seed"):
        shutil.rmtree(folder)
    assert joined.summary.groupby("dataset")["method"].agg(list).to_dict() == {
        "a": ["net", "BayesianRidge", "net (v2)"],
        "b": ["net", "BayesianRidge", "net (v2)"],
        "a-2": ["BayesianRidge"],
    }
    pair = joined.comparisons.set_index(["dataset", "method", "rival"]).loc["a", "net", "net (v2)"]
    change = first.summary["test_mean"][0] - second.summary["test_mean"][0]
    assert (pair["difference"], pair["losses"]) == pytest.approx((change, 3))
    assert "net (v1)" in said(joined)
    assert benchmark.redraw("all", metric="mae").summary["test_mean"].notna().all()


def test_predict_equals_a_plain_script_and_keeps_the_input_as_it_is():
    train, new = plane(), plane(5, seed=1).drop(columns="y").round(3)
    train.to_csv("train.csv", index=False)
    new[["r", "q", "p"]].assign(note=["=1+1", "007", "", "é", "a,b"]).to_csv("new.csv", index=False)
    method = "--method=sklearn.linear_model:BayesianRidge"
    done = bench("predict", "--dataset=train.csv", method, "--input=new.csv", encoding="utf-8")
    found = pd.read_csv(io.StringIO(done.stdout), keep_default_na=False)
    assert list(found) == ["r", "q", "p", "note", "sd", "prediction"]
    assert list(found["note"]) == ["'=1+1", "007", "", "é", "a,b"]
    assert list(found["p"]) == list(new["p"])
    model = make_pipeline(StandardScaler(), BayesianRidge()).fit(train[list(new)], train["y"])
    assert found[["prediction", "sd"]].T.to_numpy() == pytest.approx(
        np.array(model.predict(new, return_std=True)), rel=1e-9
    )
    assert not Path("results").exists()


def test_predict_gives_labels_and_takes_one_row_with_an_unseen_label():
    table = houses(200).assign(price=lambda t: np.where(t["price"] > 2.2e6, "dear", "cheap"))
    new = pd.DataFrame({"area": [2400], "slope": [np.nan], "region": ["Moon"]}, ["x"])
    found = benchmark.predict(table, "linear", new)
    assert (found["prediction"]["x"], found["p(dear)"]["x"] > 0.9) == ("dear", True)
    with pytest.raises(BenchError, match="lacks the training table's column 'area'"):
        benchmark.predict(table, "linear", new.drop(columns="area"))
    with pytest.raises(BenchError, match=r"Ridge made no prediction: .*no class label"):
        benchmark.predict(table, Ridge(), new)


QUOTING = """
name = "q"
title = "Q"
task = "regression"
metrics = ["rmse"]
compare = ["linear"]
protocol = { splits = "fixed", rounds = 6, recipe = { generator = "RandomState", seed = 1 } }
methods = [{ name = "theirs", quoted = true }]
[[datasets]]
name = "d"
file = "d.csv"
rows = [{ method = "theirs", printed = { test = 1.50, se = 0.02 } }]
"""


def test_a_quoted_row_has_no_verdict_and_an_interval_that_allows_for_its_digits():
    plane().to_csv("d.csv", index=False)
    Path("q.toml").write_text(QUOTING)
    assert set(benchmark.reproduce("q.toml", dry_run=True)["method"]) == {"linear"}
    results = benchmark.reproduce("q.toml", methods=Ridge())
    assert (len(results.verdicts), set(results.trials["method"])) == (0, {"Ridge"})
    random = np.random.RandomState(1)
    tests = [list(random.permutation(120)[96:]) for _ in range(6)]
    assert list(results.predictions.groupby("round")["row"].agg(list)) == tests
    ours = results.trials["test_score"]
    reach = stats.t.ppf(0.975, 5) * np.hypot(ours.sem(), 0.025) + 0.005
    low, high = (ours.mean() - 1.5 + sign * reach for sign in (-1, 1))
    assert list(results.comparisons.loc[0, ["low", "high"]]) == pytest.approx([low, high])
    assert "1.50±0.02 se" in said(results)
    assert f"[{low:+.3f}, {high:+.3f}] better" in said(results)


def test_least_squares_on_the_standard_splits_of_yacht(mirror):
    method = "sklearn.linear_model:LinearRegression"
    results = benchmark.reproduce(datasets="uci-yacht", methods=method)
    assert results.summary["test_mean"][0] == pytest.approx(8.9695, abs=5e-5)
    planned = benchmark.reproduce(dry_run=True, rounds=1)
    assert not planned["dataset"].str.startswith("uci").any()
