"""`reproduce` from a paper file to its verdicts, against plain scikit-learn and scipy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import benchmark

ROWS, ROUNDS = 200, 12
PAPER = """
name = "small"
title = "A small paper"
task = "regression"
protocol = {{ rounds = 12, train_fraction = 0.75 }}
claims = [
    {{ text = "Ridge beats neighbours", method = "ridge", rivals = ["near"] }},
    {{ text = "Neighbours are best", method = "near" }},
]

[[methods]]
name = "ridge"
estimator = "sklearn.linear_model:Ridge"

[[methods]]
name = "half"
estimator = "sklearn.linear_model:Ridge"
borrow = {{ alpha = "ridge" }}

[[methods]]
name = "near"
estimator = "sklearn.neighbors:KNeighborsRegressor"

[[datasets]]
name = "plane"
file = "plane.csv"
rows = [
    {{ method = "ridge", params = {{ alpha = 20 }}, printed = {{ test = {ridge} }} }},
    {{ method = "half", train_share = 0.5, printed = {{ test = {half} }} }},
    {{ method = "near", printed = {{ test = {near} }} }},
]
"""


def plain_scores(X, y, estimator, share=1.0):
    found = []
    for round_ in range(ROUNDS):
        random = np.random.default_rng([round_, 0])
        train, test = np.split(random.permutation(ROWS), [150])
        if share < 1:
            train = random.permutation(train)[: int(150 * share)]
        model = make_pipeline(StandardScaler(), estimator).fit(X[train], y[train])
        found.append(r2_score(y[test], model.predict(X[test])))
    return np.array(found)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The results, and each method's scores by a plain script."""
    folder, random = tmp_path_factory.mktemp("paper"), np.random.default_rng(0)
    X = random.normal(size=(ROWS, 6))
    y = X.sum(axis=1) + random.normal(0, 0.5, ROWS)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / "plane.csv", index=False)
    plain = {
        "ridge": plain_scores(X, y, Ridge(20)),
        "half": plain_scores(X, y, Ridge(20), 0.5),
        "near": plain_scores(X, y, KNeighborsRegressor()),
    }
    shifts = {"ridge": 0.001, "half": -0.1, "near": 0.12}
    printed = {name: round(plain[name].mean() + shift, 4) for name, shift in shifts.items()}
    Path(folder, "paper.toml").write_text(PAPER.format(**printed))
    return benchmark.reproduce(folder / "paper.toml", out=folder / "out"), plain


def test_scores_follow_the_borrowed_parameter_and_the_training_share(study):
    results, plain = study
    for method, trials in results.trials.groupby("method"):
        assert list(trials["test_score"]) == pytest.approx(plain[method])
    half = results.trials[results.trials["method"] == "half"]
    assert {json.loads(params)["alpha"] for params in half["params"]} == {20}


def test_verdicts(study):
    results, plain = study
    verdicts = results.verdicts.set_index("method")
    expected = {"ridge": "reproduced", "half": "ours better", "near": "ours worse"}
    assert verdicts["verdict"].to_dict() == expected
    reach = stats.t.ppf(0.975, ROUNDS - 1) * stats.sem(plain["ridge"]) * np.sqrt(2)
    assert verdicts["high"]["ridge"] - verdicts["low"]["ridge"] == pytest.approx(2 * reach, 0.02)


def test_paired_tests(study):
    results, plain = study
    assert len(results.comparisons) == 3
    for pair in results.comparisons.itertuples():
        differences = plain[pair.method] - plain[pair.rival]
        error = np.sqrt(differences.var(ddof=1) * (1 / ROUNDS + 50 / 150))
        assert pair.difference == pytest.approx(differences.mean())
        assert pair.p == pytest.approx(2 * stats.t.sf(abs(pair.difference) / error, 11), 1e-4)


def test_claims(study):
    lines = (study[0].folder / "tables.md").read_text("utf-8").splitlines()
    cells = [[cell.strip() for cell in line.split("|")[1:4]] for line in lines if "|" in line]
    outcomes = {claim: (outcome, found) for outcome, claim, found in cells}
    assert outcomes["Ridge beats neighbours"][0] == "holds"
    assert "1 significantly" in outcomes["Ridge beats neighbours"][1]
    assert outcomes["Neighbours are best"][0] == "does not hold"
