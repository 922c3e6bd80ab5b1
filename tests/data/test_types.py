from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmark.errors import BenchError
from data.own_files import load, said

A, Y = np.random.default_rng(0).normal(size=(2, 40)).round(2)


def table(x=0.5, y=Y):
    return pd.DataFrame({"a": A, "x": np.resize(x, 40), "y": np.resize(y, 40)})


def file(x=0.5, y=Y):
    return table(x, y).to_csv(index=False)


DATES = {
    "two-digit years": (["3/1/21", "3/13/21"], "2021-03-01"),
    "the last century": (["13/1/55", "1/3/21"], "1955-01-13"),
    "the year first": (["21-03-01", "21-03-28"], "2021-03-01"),
    "an open end": (["9999-12-31", "2024-03-02"], "9999-12-31"),
    "with a clock": (["13.01.2024 06:00", "14.01.2024 18:00"], "2024-01-13T06"),
    "a named month": (["5-Mar-21", "March 7, 2021"], "2021-03-05"),
    "months": (["2021-03", "2021-04"], "2021-03-01"),
    "firsts of the month": (["01/02/2021", "01/03/2022"], "2021-02-01"),
    "quarters": (["2021 Q2", "2021Q3"], "2021-04-01"),
    "weeks": (["2021 W02", "2021 W03"], "2021-01-11"),
}


@pytest.mark.parametrize(("cells", "first"), DATES.values(), ids=DATES)
def test_dates(cells, first):
    days = np.datetime64(first, "h").astype(float) / 24
    for given in (file(cells), table(cells)):
        dataset = load(given)
        assert (dataset.info.dates, dataset.X[0, 1]) == ((1,), days)


def test_a_stated_type_overrules():
    assert load(file([19700102, 19700113]), types=(("x", "date"),)).X[:2, 1].tolist() == [1, 12]
    assert load(file(["1.1", "1.10"]), types=(("x", "label"),)).X[:2, 1].tolist() == [0, 1]
    assert load(table(["1.5", "2"]), types=(("x", "number"),)).X[:2, 1].tolist() == [1.5, 2]
    with pytest.raises(BenchError, match="holds numbers, but row 3 has '3\\+'"):
        load(file(["1", "3+"]), types=(("x", "number"),))
    with pytest.raises(BenchError, match="holds dates, but row 2 has 'soon'"):
        load(file(["soon"]), types=(("x", "date"),))


def test_levels_and_codes_are_no_slips():
    assert set(load(file([*"012012012", "3+"])).X[:, 1]) == {0, 1, 2, 3}
    tickets = [f"{'' if i % 8 else 'QX '}{31000 + 37 * i}" for i in range(40)]
    assert load(file(tickets)).info.columns == ("a",)


def test_typed_columns_keep_their_types():
    assert load(table([*"123456789", "x"])).info.categorical == (1,)
    flags = table(np.array([True, None, False]), [True, False])
    flags.assign(a=pd.to_timedelta(np.arange(40) * 12, "h")).to_parquet("t.parquet")
    dataset = load(Path("t.parquet"))
    assert np.array_equal(dataset.X[:3], [[0, 1], [0.5, np.nan], [1, 0]], equal_nan=True)
    assert dataset.info.labels == ("false", "true")


def test_na_is_a_class_unless_r_wrote_it():
    regions = table(y=["EU", "NA", "APAC", "EU"])
    dataset = load(regions.to_csv(index=False))
    assert (dataset.info.labels, dataset.info.class_counts) == (("APAC", "EU", "NA"), (10, 20, 10))
    assert "'NA' in 'y' is a class" in said(dataset)
    from_r = regions.to_csv(index=False, quoting=2)
    assert load(from_r).info.classes == 3
    assert "Dropped 10 rows with no target" in said(load(from_r.replace('"NA"', "NA")))


def test_a_rare_class_is_kept_and_named():
    dataset = load(file(y=["odd"] * 2 + ["hi", "lo"] * 19))
    assert dataset.info.class_counts == (19, 19, 2)
    assert "class 'odd' (2 rows)" in said(dataset)


def test_regression_takes_labels_that_are_numbers():
    for y in (table(y=["10", "9", "2"]), table(y=[10, 9, 2]).astype({"y": "category"})):
        assert load(y, task="regression").y[:3].tolist() == [10, 9, 2]
    assert load(file(y=[10, 9, 2]), task="classification").info.labels == ("2", "9", "10")
