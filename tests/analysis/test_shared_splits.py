"""Means over different splits are never set against each other."""

from pathlib import Path

import numpy as np
import pytest

import benchmark
from support import plane, said

METHODS = '''
from sklearn.linear_model import Ridge

class Plain(Ridge):
    pass

class Fragile(Ridge):
    """A little worse than Plain, and fails on the splits that are hard for both."""
    def predict(self, X):
        if abs(X).max() > 20:
            raise ValueError("out of range")
        return 0.8 * super().predict(X)
'''


@pytest.fixture(autouse=True)
def files(isolated):
    Path("m.py").write_text(METHODS)
    for seed, name in enumerate("ab"):
        table = plane(seed=seed)
        table.loc[5, "p"] = 60
        table.to_csv(f"{name}.csv", index=False)


def test_a_method_that_fails_on_hard_splits_is_neither_best_nor_ranked():
    results = benchmark.run(["a.csv", "b.csv"], ["m.py:Plain", "m.py:Fragile", "linear"])
    means = results.summary.query("dataset == 'a'").set_index("method")["test_mean"]
    assert means["Fragile"] > means["Plain"]
    assert f"({means['Fragile']:.4f})" in said(results)
    assert f"*{means['Fragile']:.4f}" not in said(results)
    assert "Left out, for want of a score on some split: Fragile" in said(results)
    scores = results.trials.query("dataset == 'a'").pivot(index="round", columns="method")
    shared = (scores["test_score"]["Plain"] - scores["test_score"]["Fragile"]).dropna()
    pair = results.comparisons.iloc[0]
    assert (pair["splits"], pair["difference"]) == pytest.approx((len(shared), shared.mean()))
    assert (pair["wins"], pair["losses"]) == (np.sum(shared > 0), np.sum(shared < 0))


def test_a_claim_that_rests_on_failed_trials_is_open():
    Path("paper.toml").write_text(
        'name = "p"\ntitle = "P"\ntask = "regression"\nprotocol = { train_fraction = 0.4 }\n'
        'methods = [{ name = "f", estimator = "m.py:Fragile" }, { name = "linear" }]\n'
        'datasets = [{ name = "a", file = "a.csv" }]\n'
        'claims = [{ text = "F wins", method = "f", datasets = ["a"] }]'
    )
    text = said(benchmark.reproduce("paper.toml"))
    assert "open F wins Not counted: a (for f, " in text
    assert "of 10 trials gave no score" in text
