from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from sklearn.dummy import DummyRegressor

import benchmark
from benchmark.analysis import comparisons
from benchmark.analysis.verdicts import judge_rounds
from benchmark.metrics import METRICS
from benchmark.papers.schema import Judging, Printed
from benchmark.study.record import Design
from benchmark.study.scoring import Sample
from support import plane, said

NOISE = stats.norm.ppf((np.arange(30) + 0.5) / 30)


def trials(scores):
    return pd.DataFrame({"test": scores, "blank": "", "round": range(len(scores))})


def compare(differences, pairing="overlapping", test_rows=25):
    one, other = (
        Sample(trials(d), {"r2": trials(d)}, {}, {}) for d in (differences, 0 * differences)
    )
    design = Design("", "", pairing, len(differences), 100, test_rows)
    return comparisons.compare(design, one, other, METRICS["r2"])


@pytest.mark.parametrize(
    ("scores", "printed", "verdict", "reason"),
    [
        (0.8 + 0.01 * NOISE, 0.81, "reproduced", ""),
        (0.8 + 0.01 * NOISE, 0.83, "ours worse", ""),
        (0.8 + 0.01 * NOISE, 0.77, "ours better", ""),
        (0.6 + 0.1 * NOISE, 0.63, "inconclusive", "wider"),
        (0.6 + 0.1 * NOISE, 0.99, "ours worse", ""),
        (np.append(0.8 + 0.002 * NOISE, 0.7), 0.82, "inconclusive", "wild"),
        (np.append(0.8 + 0.002 * NOISE, 0.7), 0.801, "reproduced", ""),
        (np.append(0.8 + 0.01 * NOISE, [np.nan] * 9), 0.8, "inconclusive", "9 of 39"),
        (np.full(30, np.nan), 0.8, "no verdict", "30 of 30"),
    ],
)
def test_verdict_rules(scores, printed, verdict, reason):
    judgement = judge_rounds(Judging(), Printed(printed, metric="r2"), 50, True, trials(scores))
    assert judgement.verdict == verdict
    assert reason in judgement.reason


def test_a_higher_error_is_worse_and_the_bound_is_welchs():
    scores = 28 + 4 * NOISE
    judgement = judge_rounds(
        Judging(), Printed(24, sd=3, metric="error"), 50, False, trials(scores)
    )
    assert judgement.verdict == "ours worse"
    edge = stats.ttest_ind_from_stats(
        scores.mean(), scores.std(ddof=1), 30, judgement.interval.low, 3, 50, equal_var=False
    )
    assert edge.pvalue == pytest.approx(0.05, abs=0.005)


def test_the_corrected_test_deflates_the_plain_t():
    differences = 0.5 + NOISE
    plain = stats.ttest_1samp(differences, 0)
    assert compare(differences, test_rows=0).p == pytest.approx(plain.pvalue)
    expected = 2 * stats.t.sf(plain.statistic / np.sqrt(1 + 30 * 0.25), 29)
    assert compare(differences).p == pytest.approx(expected)
    assert compare(np.zeros(5)).p == 1
    assert compare(differences - compare(differences).low).p == pytest.approx(0.05)


@pytest.mark.parametrize(("likeness", "most"), [(0, 0.05), (0.4, 0.13)])
def test_the_test_for_a_time_series_errs_no_more_than_the_docs_say(likeness, most):
    noise = signal.lfilter([1], [1, -likeness], np.random.default_rng(0).normal(size=(2000, 30)))
    t = [d.mean() / comparisons.consecutive_variance(d) ** 0.5 for d in noise[:, -10:]]
    assert 0.01 < np.mean(np.abs(t) > stats.t.ppf(0.975, 9)) < most


@pytest.mark.parametrize("copies", [1, 5])
def test_the_paired_bootstrap_gives_the_standard_error_of_the_rows_or_groups(copies):
    train, test = plane().assign(site=range(120)), plane(300, seed=1).assign(site=range(200, 500))
    methods = {"mean": DummyRegressor(), "zero": DummyRegressor(strategy="constant", constant=2)}
    options = {"target": "y", "group": "site", "metric": "mae", "rounds": 1}
    pair = benchmark.run(train, methods, test=pd.concat([test] * copies), **options).comparisons
    differences = (test["y"] - train["y"].mean()).abs() - (test["y"] - 2).abs()
    assert pair["difference"][0] == pytest.approx(differences.mean())
    assert pair["high"][0] - pair["low"][0] == pytest.approx(2 * 1.96 * differences.sem(), rel=0.12)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.floats(0.001, 0.5))
def test_holm_rejects_what_the_step_down_procedure_rejects(p_values, alpha):
    rejected = 0
    for p in sorted(p_values):
        if p * (len(p_values) - rejected) > alpha:
            break
        rejected += 1
    assert (comparisons.holm(np.array([*p_values, np.nan])) <= alpha).sum() == rejected


def test_ranks():
    means = pd.DataFrame({"a": [0.9, 0.8, 0.5], "b": [0.8, 0.6, 0.0], "c": [0.95, 0.7, 0.4]})
    ranking = comparisons.rank(means.assign(partial=[1, 1, np.nan]), [METRICS["r2"]] * 3)
    assert ranking.mean_ranks.to_dict() == pytest.approx({"a": 4 / 3, "b": 3, "c": 5 / 3})
    assert ranking.loss_ratio["b"] == pytest.approx(2)
    assert ranking.friedman_p == pytest.approx(stats.chi2.sf(14 / 3, 2))
    assert ranking.critical_difference == pytest.approx(2.343 * np.sqrt(12 / 18), rel=1e-3)


@pytest.mark.parametrize(("count", "outcome"), [(2, "holds"), (3, "open"), (4, "does not hold")])
def test_a_claim_is_counted_over_the_datasets_that_were_run(count, outcome):
    plane().to_csv("d.csv", index=False)
    alphas = {"clear": 3000, "narrow": 41, "lost": 1}
    datasets = "".join(
        f'[[datasets]]\nname = "{name}"\nfile = "d.csv"\nrounds = {2 if name == "narrow" else 10}\n'
        f'rows = [{{ method = "b", params = {{ alpha = {alpha} }} }}]\n'
        for name, alpha in alphas.items()
    )
    Path("paper.toml").write_text(
        'name = "p"\ntitle = "P"\ntask = "regression"\n'
        'methods = [{ name = "linear", params = { alpha = 40 } }, '
        '{ name = "b", estimator = "linear" }]\n'
        f'claims = [{{ text = "Wins", method = "linear", count = {count}, '
        f'datasets = ["clear", "narrow", "lost", "mg"] }}]\n{datasets}[[datasets]]\nname = "mg"'
    )
    found = f"{outcome} Wins Wins on 2 of the 3 checked (clear, narrow), 1 significantly"
    assert found in said(benchmark.reproduce("paper.toml"))
