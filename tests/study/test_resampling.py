import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import benchmark
from benchmark.errors import UsageError
from benchmark.papers.schema import Protocol
from benchmark.study.request import Request
from benchmark.study.resampling import Forward, Fresh, KFold, Realisations
from benchmark.study.schemes import choose
from support import dataset, plane, said


def blank(rows, y=None, **arrays):
    task = "regression" if y is None else "classification"
    return dataset(np.zeros((rows, 1)), np.zeros(rows) if y is None else y, task, **arrays)


def test_halves_are_those_of_the_reference_scores():
    train, test, _ = Fresh(data=blank(11), rounds=5, train_fraction=0.5).split(3)
    order = np.random.default_rng(3).permutation(11)
    assert (list(train), list(test)) == (list(order[:5]), list(order[5:10]))


def test_random_splits_and_folds_are_those_of_the_first_release():
    groups, y = np.arange(24) // 3, np.arange(24) // 3 % 2.0
    options = {"data": blank(24, y), "rounds": 3, "seed": 7, "train_fraction": 0.8}
    found = []
    for scheme in (Fresh(stratify=True, **options), Fresh(groups=groups, **options)):
        train, test, _ = scheme.split(2)
        found += [list(test), list(scheme.folds(2, train, 3)[1].test)]
    assert found == [
        [8, 11, 18, 0, 10],
        [4, 2, 17, 14, 21, 6],
        [3, 4, 5, 6, 7, 8],
        [9, 10, 11, 18, 19, 20],
    ]


@given(st.integers(0, 99), st.integers(5, 40), st.booleans(), st.booleans())
def test_groups_stay_on_one_side_of_splits_and_folds(index, count, classes, kfold):
    random = np.random.default_rng(index)
    groups = np.append(np.arange(count), random.zipf(1.5, 200 - count) % count)
    options = {"data": blank(200, groups % 2.0 if classes else None), "groups": groups}
    options |= {"rounds": 100, "stratify": True}
    scheme = KFold(count=5, **options) if kfold else Fresh(train_fraction=0.8, **options)
    train, test, _ = scheme.split(index)
    assert sorted([*train, *test]) == list(range(200))
    folds = scheme.folds(index, train, 3) if len(set(groups[train])) > 1 else ()
    for one, other, _ in [(train, test, ""), *folds]:
        assert len(one) and len(other) and not set(groups[one]) & set(groups[other])
    assert not any({*fold.train, *fold.test} & set(test) for fold in folds)


@given(st.integers(0, 99), st.booleans())
def test_stratified_splits_keep_a_rare_class_on_both_sides(index, kfold):
    y = np.repeat([0.0, 1, 2], [5, 25, 70])
    options = {"data": blank(100, y), "rounds": 100, "stratify": True}
    scheme = KFold(count=5, **options) if kfold else Fresh(train_fraction=0.8, **options)
    assert list(np.bincount(y[scheme.split(index).test].astype(int))) == [1, 5, 14]


def test_each_repeat_of_k_fold_tests_every_row_once():
    scheme = KFold(data=blank(30), rounds=8, count=4)
    tests = [list(scheme.split(round_).test) for round_ in range(8)]
    for repeat in (tests[:4], tests[4:]):
        assert sorted(np.concatenate(repeat)) == list(range(30))
        assert sorted(map(len, repeat)) == [7, 7, 8, 8]
    assert tests[:4] != tests[4:]


@given(st.integers(0, 99), st.integers(1, 8), st.integers(20, 300))
def test_forward_splits_and_their_folds_never_see_the_future(seed, rounds, distinct):
    times = np.random.default_rng(seed).permutation(np.arange(300) % distinct)
    scheme, tested = Forward(data=blank(300), rounds=rounds, times=times), []
    for round_ in range(rounds):
        train, test, _ = scheme.split(round_)
        assert sorted(train) == list(np.flatnonzero(times < times[test].min()))
        for fold in scheme.folds(round_, train, 3, most_rows=100):
            assert times[fold.train].max() < times[fold.test].min()
            assert set(fold.test) <= set(train)
        tested += list(test)
    assert sorted(tested) == list(np.flatnonzero(times >= times[tested].min()))


def test_realisations_are_redrawn_from_cases_and_folds_avoid_test_rows():
    stored = {"train": np.array([[0, 0, 1, 2, 3, 4]]), "test": np.array([[5, 5]])}
    scheme = Realisations(data=blank(7, **stored), rounds=5, train_fraction=0.5)
    train, test, _ = scheme.split(4)
    assert (len(train), sorted([*train, *test])) == (6, [0, 0, 1, 2, 3, 4, 5, 5])
    held = [fold.test for fold in scheme.folds(0, scheme.split(0).train, 3)]
    assert sorted(np.concatenate(held)) == [0, 0, 1, 2, 3, 4]
    assert scheme.describe().redrawn == 4


@pytest.mark.parametrize(
    ("splitter", "test"),
    [
        (ShuffleSplit(3, random_state=0), "corrected t-test"),
        (GroupKFold(4), "corrected t-test"),
        (TimeSeriesSplit(4), "t-test for a time series"),
        (ShuffleSplit(1, random_state=0), "bootstrap of the test rows"),
    ],
)
def test_a_splitter_gives_the_scores_of_cross_val_score(splitter, test):
    table, grouped = plane(), isinstance(splitter, GroupKFold)
    sites = np.arange(120) % 8 if grouped else None
    options = {"target": "y", "group": "site" if grouped else None, "splits": splitter}
    given = table.assign(site=sites) if grouped else table
    results = benchmark.run(given, {"a": Ridge(), "b": Ridge(9)}, **options)
    model, X = make_pipeline(StandardScaler(), Ridge()), table.iloc[:, :3]
    expected = cross_val_score(model, X, table["y"], groups=sites, cv=splitter)
    assert list(results.trials["test_score"][: len(expected)]) == pytest.approx(expected)
    assert list(results.comparisons["test"]) == [test]


def test_the_folds_of_a_time_series_splitter_go_forward():
    scheme = choose(blank(100), Protocol(), Request(splits=TimeSeriesSplit(3)), "fresh")
    assert all(f.train.max() < f.test.min() for f in scheme.folds(1, scheme.split(1).train, 3))


def test_positions_count_the_rows_as_they_were_given():
    table = plane()
    table.loc[[0, 70, 119], "y"] = np.nan
    results = benchmark.run(table, Ridge(), splits=[(range(60), range(60, 120))], rounds=1)
    train, test = table[:60].dropna(), table[60:].dropna()
    model = make_pipeline(StandardScaler(), Ridge()).fit(train.iloc[:, :3], train["y"])
    assert results.trials["test_score"][0] == pytest.approx(
        model.score(test.iloc[:, :3], test["y"])
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"splits": [(range(60), range(50, 99))]}, "row 50 on both sides"),
        ({"splits": [(range(60), [500])]}, "outside 0 to 119"),
        ({"splits": [(range(60), [])]}, "neither empty"),
        ({"splits": [1, 2]}, "list of \\(train, test\\)"),
        ({"splits": TimeSeriesSplit(3), "rounds": 4}, "3 given splits"),
        ({"splits": "sideways"}, "fixed, fresh, kfold, forward"),
        ({"folds": 121}, "120 rows, too few for 121 folds"),
        ({"splits": "forward", "rounds": 200}, "too few for 200 rounds"),
        ({"time": "p", "splits": "fresh"}, "cannot go with random splits"),
    ],
)
def test_splits_that_cannot_be_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        benchmark.run(plane(), "linear", **options)


def test_time_orders_an_unsorted_table():
    table = plane().assign(day=pd.date_range("2020", periods=120))
    ordered, shuffled = (
        benchmark.run(rows, Ridge(), target="y", time="day")
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert list(ordered.trials["test_score"]) == pytest.approx(list(shuffled.trials["test_score"]))
    assert "train 60 / test 12, dim 4; 5 rounds forward in time" in said(ordered)
