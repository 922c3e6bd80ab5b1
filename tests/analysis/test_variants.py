"""Variants get verdicts of their own, and explain the misses."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import benchmark
from benchmark.analysis.intervals import Interval, Scale
from benchmark.analysis.variants import Varied, explain
from benchmark.analysis.verdicts import Judgement
from benchmark.engine.preparation import Preparation
from benchmark.papers.schema import Printed, Variant
from support import dataset, plane, said

METHODS = """
from sklearn.linear_model import Ridge
import numpy as np

class Lucky(Ridge):
    def predict(self, X):
        return super().predict(X) + np.random.default_rng(self.random_state).normal()
"""
PAPER = """
name = "p"
title = "A paper"
task = "regression"
protocol = {{ rounds = 20 }}
verdicts = {{ splits = 20, widest_interval = 0.2 }}
claims = [{{ text = "Firm beats stiff", method = "firm", rivals = ["stiff"] }}]
methods = [
    {{ name = "stiff", estimator = "linear", grid = {{ alpha = [1, 1000] }} }},
    {{ name = "firm", estimator = "linear", params = {{ alpha = 30 }} }},
    {{ name = "lucky", estimator = "m.py:Lucky" }},
    {{ name = "odd", estimator = "linear" }},
]
variants = [
    {{ name = "less ridge", methods = ["stiff", "odd"], factors = {{ alpha = 0.001 }} }},
    {{ name = "more ridge", methods = ["firm"], params = {{ alpha = 900 }} }},
    {{ name = "spread", methods = ["stiff"], settings = [{{ alpha = 2000 }}, {{ alpha = 2 }}] }},
    {{ name = "inside", methods = ["stiff"], tuning = "inside", rounds = 8 }},
    {{ name = "best", methods = ["lucky"], best_of = 8 }},
]
[[datasets]]
name = "d"
file = "d.csv"
rows = [
    {{ method = "stiff", params = {{ alpha = 1000 }}, printed = {{ test = {r2}, train = {r2} }} }},
    {{ method = "firm", printed = {{ test = {r2}, size = 4 }} }},
    {{ method = "lucky", printed = {{ test = {r2} }} }},
    {{ method = "odd", params = {{ alpha = 1 }}, printed = {{ test = 0.99 }} }},
]
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("variants"), plane(400)
    table.to_csv(folder / "d.csv", index=False)
    (folder / "m.py").write_text(METHODS)
    r2 = np.corrcoef(table["y"], table.iloc[:, :3].sum(axis=1))[0, 1] ** 2 - 0.012
    (folder / "p.toml").write_text(PAPER.format(r2=round(r2, 3)))
    return benchmark.reproduce(folder / "p.toml", out=folder / "out")


def test_each_miss_ends_in_a_sentence_and_no_variant_changes_a_verdict(results):
    verdicts = results.verdicts.set_index("method")
    assert list(verdicts["verdict"]) == ["ours worse", "reproduced", "ours worse", "ours worse"]
    assert verdicts["explanation"].to_dict() == {
        "stiff": "Met under “less ridge”, “spread” and “inside”.",
        "firm": "",
        "lucky": "Met only under “best”; choosing by test score is a yardstick, and no evidence "
        "of what the authors did.",
        "odd": "Unexplained; tried in vain: “less ridge”.",
    }
    assert (verdicts["train_agrees"]["stiff"], verdicts["size_agrees"]["firm"]) == (False, True)
    assert said(results).index("p: 1 of 4 scores reproduced") > said(results).index("Claims")


def test_variants_against_their_own_trials(results):
    variants, trials = results.variants.set_index(["method", "variant"]), results.trials

    def scores(method, variant):
        chosen = trials[(trials["method"] == method) & trials["variant"].str.fullmatch(variant)]
        return chosen.groupby("round")["test_score"]

    assert variants["verdict"]["firm", "more ridge"] == "ours worse"
    assert variants["ours"]["lucky", "best"] == pytest.approx(
        scores("lucky", "best.*").max().mean()
    )
    ends = [scores("stiff", f"spread: alpha={alpha}").mean().mean() for alpha in (2000, 2)]
    spread = variants.loc["stiff", "spread"]
    assert spread["low"] < ends[0] < ends[1] == pytest.approx(spread["ours"])
    stated, inside = scores("stiff", "").mean(), scores("stiff", "inside").mean()
    moved = stated.mean() + (inside - stated[:8]).mean()
    assert variants["ours"]["stiff", "inside"] == pytest.approx(moved)
    for name in ("less ridge", "inside"):
        params = trials["params"][(trials["method"] == "stiff") & (trials["variant"] == name)]
        assert {json.loads(text)["alpha"] for text in params} == {1}
    written = pd.read_csv(results.folder / "variants.csv")
    assert ",".join(written).startswith("paper,dataset,method,variant,published,ours,low,high,verd")


def test_claims_are_checked_under_variants_and_the_page_links_to_each_miss(results):
    text = (results.folder / "tables.md").read_text("utf-8")
    outcomes = dict(
        re.findall(
            r"^\| (as stated|\w+ ridge) +\| ([a-z ]+?) +\|", text.replace("**", ""), re.MULTILINE
        )
    )
    assert outcomes["as stated"] == outcomes["more ridge"] == "holds"
    assert outcomes["less ridge"] == "does not hold"
    assert "Mends 0 and breaks 1 of 1." in text
    assert "chosen after the misses were known" in text
    page = (results.folder / "report.html").read_text("utf-8")
    assert set(re.findall(r'href="#(.+?)"', page)) <= set(re.findall(r'id="(.+?)"', page))
    assert len(list(results.folder.glob("figures/p-miss-*.png"))) == 3


def test_a_wider_interval_alone_meets_nothing_and_chance_goes_by_the_number_tested():
    def judged(verdict, centre, error):
        return Judgement(verdict, Interval(centre, Scale(), centre, error, 1000))

    stated, wide = judged("ours worse", 0, 1), judged("reproduced", 0.5, 5)
    varied = [Varied(Variant("wide", ()), wide, np.empty(0))]
    many, few = (explain(Printed(3), stated, varied, tested) for tested in (42, 5))
    assert (many.met, many.by_chance, few.by_chance) == ([], True, False)


def test_test_rows_can_be_scaled_by_themselves():
    X, rows = np.arange(20.0)[:, None] ** 2, np.arange(20)
    found = Preparation(test_by_itself=True).apply(dataset(X, X[:, 0]), rows[:10], rows[10:])
    assert (found.X_test.mean(), found.X_test.std()) == pytest.approx((0, 1))
