from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmark.data.download import Downloader
from benchmark.data.own.load import load_own
from benchmark.data.own.roles import Roles
from benchmark.errors import BenchError
from data.own_files import said
from support import houses

TRAIN, TEST = houses().iloc[:50], houses().iloc[50:]


def load(train=TRAIN, test=TEST, **roles):
    """Text and DataFrames go through files; a tuple goes in as it is."""
    given = []
    for name, table in (("train.csv", train), ("test.csv", test)):
        text = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
        if isinstance(text, str):
            Path(name).write_text(text, "utf-8")
        given.append(name if isinstance(text, str) else table)
    return load_own(given[0], "data", Roles(**roles), Downloader(), given[1])


SAME = {
    "as it is": TEST,
    "any order, case and spacing": TEST.iloc[:, ::-1].rename(columns=lambda n: f" {n.upper()}"),
    "an extra column": TEST.assign(remark="x"),
    "no header": TEST.to_csv(index=False, header=False),
    "another dialect": TEST.to_csv(index=False, sep=";", decimal=","),
    "labels in another case": TEST.assign(region=TEST["region"].str.upper()),
    "a pair": (TEST.iloc[:, 2::-1], TEST["price"]),
    "a pair of arrays": (TEST.iloc[:, :3].to_numpy(), TEST["price"].to_numpy()),
}


@pytest.mark.parametrize("test", SAME.values(), ids=SAME)
def test_test_rows_follow_the_training_rows(test):
    dataset, whole = load(test=test), load(houses(), None)
    assert np.array_equal(dataset.X, whole.X, equal_nan=True)
    assert np.array_equal(dataset.y, whole.y)
    assert dataset.arrays["train"].tolist() == [list(range(50))]
    assert dataset.arrays["test"].tolist() == [list(range(50, 60))]
    assert dataset.arrays["rows"].tolist() == [*range(50), *range(10)]


def test_new_labels_and_classes_leave_the_training_codes_alone():
    test = TEST.head(2).assign(region=["Alm", "Nord"])
    as_feature = load(test=test)
    assert np.array_equal(as_feature.X[:50], load(test=None).X, equal_nan=True)
    assert as_feature.X[50:, 0].tolist() == [3, 1]
    as_target = load(test=test, target="region")
    assert as_target.info.labels == ("Côte", "Nord", "Süd", "Alm")
    assert (sum(as_target.info.class_counts), as_target.info.class_counts[3]) == (50, 0)
    assert "No training row has class 'Alm'" in said(as_target)


def test_the_training_table_settles_types_and_spellings():
    days = pd.date_range("2024-01-01", periods=50).strftime("%d/%m/%Y")
    train = TRAIN.assign(day=days, zip=np.resize(["02134", "33101"], 50))
    test = TEST.head(2).assign(day=["01/02/2024", "02/02/2024"], zip=[33101, 2134])
    dataset = load(train, test, target="price")
    assert np.array_equal(dataset.X[50:, 3], dataset.X[31:33, 3])
    assert dataset.X[50:, 4].tolist() == [1, 0]


def test_overlap_is_counted():
    train, test = TRAIN.assign(site=np.arange(50) // 5), TEST.assign(site=np.arange(10) + 8)
    notes = said(load(train, pd.concat([test, train.head(3)]), target="price", group="site"))
    assert "repeat a training row: 3." in notes
    assert "group of a training row: 5." in notes


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (TEST.drop(columns="area"), "test.csv: it lacks .* 'area'"),
        (TEST.assign(area=[1, 2, "big", *range(7)]), "test.csv: column 'area' .* row 4 has 'big'"),
        (TEST.head(1), "test.csv: it has too few rows: 1"),
        (TEST.iloc[:, 1:].to_csv(index=False, header=False), "matched by position"),
    ],
)
def test_faults_name_the_test_file(test, message):
    with pytest.raises(BenchError, match=message):
        load(test=test)


def test_rows_keep_their_positions_and_times_have_no_gaps():
    table = TRAIN.assign(year=np.arange(50.0) // 2)
    table.loc[3, "price"] = table.loc[7, "year"] = np.nan
    dataset = load(table, None, target="price", time="year", drop=("year",))
    assert dataset.arrays["rows"].tolist() == [i for i in range(50) if i not in (3, 7)]
    assert np.array_equal(dataset.arrays["times"], dataset.arrays["rows"] // 2)
    assert (dataset.info.time, dataset.info.columns) == ("year", ("region", "area", "slope"))


def test_two_rows_of_labels_need_no_header_and_na_stays_a_gap():
    train = pd.DataFrame({"deck": np.resize(["top", "mid"], 30), "saved": ["no", "no", "yes"] * 10})
    for text in ("mid,yes\ntop,No\n", "deck,saved\nmid,yes\ntop,no\ntop,NA\n"):
        dataset = load(train, text)
        assert (dataset.X[30:, 0].tolist(), dataset.y[30:].tolist()) == ([0, 1], [1, 0])


def test_libsvm_test_rows_may_lack_the_last_features():
    train = "".join(f"{i / 7} 1:{i % 3} 2:{i % 4 + 1}\n" for i in range(30))
    assert load(train, "1 1:2\n2 1:3\n").X[30:].tolist() == [[2, 0], [3, 0]]


def test_no_check_looks_at_the_test_rows():
    assert "copies" not in load(test=pd.concat([TEST] * 9)).arrays
    copies = load(pd.concat([TRAIN] * 2), TRAIN).arrays["copies"]
    assert copies.tolist() == [*range(50), *range(100)]
