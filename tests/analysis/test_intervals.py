"""Seeded simulations: each interval covers 93 to 97 % of true values, and flags a 4 sd shift."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmark.analysis import intervals
from benchmark.analysis.intervals import Scale
from support import ROOT


def assert_calibrated(draw, repeats):
    """`draw` gives our interval, and a printed score that is right."""
    random = np.random.default_rng(0)
    found, printed = zip(*(draw(random) for _ in range(repeats)), strict=True)
    sd = np.std([value - interval.centre for interval, value in zip(found, printed, strict=True)])

    def covered(shift):
        return np.mean([i.covers(value + shift) for i, value in zip(found, printed, strict=True)])

    assert 0.93 <= covered(0) <= 0.97
    assert max(covered(4 * sd), covered(-4 * sd)) <= 0.1


@pytest.mark.parametrize(("seed_sd", "seeds"), [(0, 1), (0.2, 2), (0.5, 5), (1, 5), (2, 5)])
def test_mean_over_seeds(seed_sd, seeds):
    def draw(random):
        ours = random.normal(size=(30, 1)) + seed_sd * random.normal(size=(30, seeds))
        printed = random.normal() + seed_sd * random.normal(size=50).mean()
        return intervals.for_mean_over_seeds(list(ours), 50, Scale()), printed

    assert_calibrated(draw, 2000)


@pytest.mark.parametrize(("split_sd", "seed_sd"), [(0.6, 0), (0.3, 0.3), (0.3, 0.8), (0.15, 0.6)])
def test_skewed_scores_are_covered_by_intervals_that_stay_in_range(split_sd, seed_sd):
    def scores(splits, seeds):
        logs = split_sd * random.normal(size=(splits, 1)) + seed_sd * random.normal(
            size=(splits, seeds)
        )
        return 1 - 0.05 * np.exp(logs)

    random = np.random.default_rng(0)
    found = [
        intervals.for_mean_over_seeds(list(scores(30, 5)), 50, Scale(high=1)) for _ in range(1500)
    ]
    printed = scores(1500, 50).mean(axis=1)
    assert (
        0.93 <= np.mean([i.covers(value) for i, value in zip(found, printed, strict=True)]) <= 0.97
    )
    assert max(interval.high for interval in found) < 1


def test_real_splits_that_are_left_out_are_covered():
    """The file has the scores of one run of Table I on fresh splits."""
    trials = pd.read_csv(ROOT / "tests/analysis/fresh_scores.csv.gz")
    covered, skewed = [], []
    for _, row in trials.groupby(["dataset", "method"]):
        splits = [scores.to_numpy() for _, scores in row.groupby("round")["test_score"]]
        for i, out in enumerate(splits):
            rest = splits[:i] + splits[i + 1 :]
            covered.append(
                intervals.for_mean_over_seeds(rest, len(out), Scale(high=1)).covers(out.mean())
            )
        skewed += [stats.skew([scores.mean() for scores in splits]) < -1] * len(splits)
    assert sum(skewed) >= 150
    assert 0.93 <= np.mean(covered) <= 0.97
    assert 0.93 <= np.compress(skewed, covered).mean() <= 0.97


def test_a_change_known_on_some_splits_moves_the_interval():
    def draw(random):
        stated = intervals.for_mean_over_splits(random.normal(25, 4, 100), 100, 4, Scale(0, 100))
        return stated.moved(random.normal(-3, 2, 30)), random.normal(22, 4, 100).mean()

    assert_calibrated(draw, 1500)


def test_the_two_variances_are_recovered():
    random = np.random.default_rng(0)
    scores = 0.02 * random.normal(size=(3000, 1)) + 0.05 * random.normal(size=(3000, 5))
    interval = intervals.for_mean_over_seeds(list(scores), 50, Scale())
    assert (interval.split_sd, interval.seed_sd) == pytest.approx((0.02, 0.05), rel=0.05)


@pytest.mark.parametrize(
    ("rounds", "sd", "sd_printed"), [(100, 1, True), (30, 2, True), (30, 1, False)]
)
def test_mean_over_splits(rounds, sd, sd_printed):
    def draw(random):
        theirs = random.normal(25, sd, 100)
        stated = theirs.std(ddof=1) if sd_printed else None
        return intervals.for_mean_over_splits(
            random.normal(25, 1, rounds), 100, stated, Scale(0, 100)
        ), theirs.mean()

    assert_calibrated(draw, 2000)


@pytest.mark.parametrize("same_rows", [True, False])
def test_one_split(same_rows):
    def draw(random):
        losses = random.normal(size=300) ** 2
        deviations = random.choice(losses, (200, 300)).mean(axis=1) - losses.mean()
        printed = 1 if same_rows else np.mean(random.normal(size=300) ** 2)
        return intervals.for_one_split(
            losses.mean(keepdims=True), deviations, 1, same_rows, Scale(0)
        ), printed

    assert_calibrated(draw, 1000)
