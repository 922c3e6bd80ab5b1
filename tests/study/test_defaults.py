"""Ordinary tables that would give a confident false result, run with no option."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import benchmark
from benchmark.errors import UsageError
from support import plane, said

NEAREST = KNeighborsRegressor(1)


def test_a_random_walk_is_split_forward_unless_told_otherwise():
    steps = np.random.default_rng(0).normal(size=300)
    walk = pd.DataFrame({"day": pd.date_range("2020", periods=300), "y": steps.cumsum()})
    walk = walk.sample(frac=1, random_state=0)
    default, shuffled = (benchmark.run(walk, NEAREST, splits=s) for s in (None, "fresh"))
    assert default.summary["test_mean"][0] < 0 < 0.9 < shuffled.summary["test_mean"][0]
    assert "splits go forward in time; --splits fresh shuffles" in said(default)
    assert "these splits ignore them" in said(shuffled)


def test_copies_of_a_row_stay_on_one_side_unless_told_otherwise():
    noise = pd.concat([pd.DataFrame(np.random.default_rng(0).normal(size=(80, 4)))] * 3)
    default, parted = (benchmark.run(noise, NEAREST, split_repeats=s) for s in (False, True))
    assert default.summary["test_mean"][0] < 0 < 0.7 < parted.summary["test_mean"][0]
    assert "160 rows repeat another" in said(default)


def test_with_a_rare_class_auc_leads_and_saying_no_is_not_best():
    table = plane(600)
    table["y"] = np.where(table["y"].rank() > 576, "yes", "no")
    results = benchmark.run(
        table, {"no": DummyClassifier(), "logit": LogisticRegression(alpha=100)}
    )
    means = results.summary.set_index(["metric", "method"])["test_mean"]
    assert means["error_percent", "no"] == means["error_percent", "logit"]
    assert set(results.trials["metric"]) == {"auc"}
    assert f"logit *{means['auc', 'logit']:.4f}" in said(results)
    assert "Classes: no 96 %, yes 4 %." in said(results)
    assert (
        f"AUC 0.5000, balanced accuracy 50.00 %, error {means['error_percent', 'no']:.2f} %"
        in said(results)
    )


def test_the_table_gives_the_mean_as_a_yardstick_and_names_a_giveaway():
    table = plane()
    table.insert(0, "net", 0.8 * table["y"])
    results = benchmark.run(table, DummyRegressor(), rounds=3)
    assert f"Always predicting the mean gives R² {results.summary['test_mean'][0]:.4f}" in said(
        results
    )
    assert "'net' alone all but gives the target" in said(results)


def test_files_of_one_name_do_not_share_a_folder():
    for seed, year in enumerate(("y2023", "y2024")):
        Path(year).mkdir()
        plane(seed=seed).to_csv(f"{year}/d.csv", index=False)
    files = "y2023/d.csv", "y2024/d.csv", "./y2023/d.csv"
    folders = [benchmark.run(file, NEAREST, rounds=1).folder.name for file in files]
    assert folders == ["d", "d-2", "d"]


def test_a_grid_of_millions_is_refused():
    grid = ", ".join(f"{name} = {list(range(1, 200))}" for name in ("C", "gamma", "epsilon"))
    Path("paper.toml").write_text(
        'name = "p"\ntitle = "P"\ntask = "regression"\ndatasets = [{ name = "concrete" }]\n'
        f'methods = [{{ name = "svr", grid = {{ {grid} }} }}]'
    )
    with pytest.raises(UsageError, match="7,880,599 settings; the limit is 10,000"):
        benchmark.reproduce("paper.toml")
