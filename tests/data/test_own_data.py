import bz2
import gzip
import io
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import benchmark
from benchmark.data import limits
from benchmark.errors import BenchError
from data.own_files import load
from support import SHARED, houses, needs_shared

TABLE = houses()
CLEAN = TABLE.to_csv(index=False)
GERMAN = TABLE.to_csv(index=False, sep=";", decimal=",")
HEADER, _, BODY = CLEAN.partition("\n")


def assert_is_the_table(dataset):
    assert np.array_equal(dataset.y, TABLE["price"])
    assert np.array_equal(dataset.X[:, 1:], TABLE[["area", "slope"]], equal_nan=True)
    assert np.array_equal(dataset.X[:, 0], TABLE["region"].map({"Côte": 0, "Nord": 1, "Süd": 2}))
    assert dataset.info.categorical == (0,)


def formatted(form, **options):
    return TABLE.assign(price=TABLE["price"].map(form)).to_csv(index=False, **options)


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "the same with no header": GERMAN.partition("\n")[2],
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "aligned": TABLE.to_string(index=False),
    "R's row names": TABLE.to_csv(sep=" ", index_label=False, na_rep="NA", quoting=2),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Sales, by région\n\n" + CLEAN,
    "padded title": "Sales in 2024,,,\nExported,12,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\r\n" + GERMAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n \n", 9) + ",,,\n\n",
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "trailing commas, no header": BODY.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "no header": BODY,
    "numbered header": "0,1,2,3\n" + BODY,
    "units row": f"{HEADER}\n,m²,degrees,EUR\n{BODY}",
    "few units": f"{HEADER}\n,,-,€\n{BODY}",
    "total row": CLEAN + "Total,1,2,3\n",
    "NA": TABLE.to_csv(index=False, na_rep="NA"),
    "question marks": TABLE.to_csv(index=False, na_rep="?"),
    "index column": TABLE.to_csv(),
    "index column saved twice": "Unnamed: 0" + TABLE.to_csv(),
    "thousands": formatted("${:,.2f}".format),
    "German thousands": formatted(
        lambda x: f"{x:_.2f} €".replace(".", ",").replace("_", "."), sep=";", decimal=","
    ),
    "letter case of a label": CLEAN.replace("Nord", "NORD.", 2),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_files_as_people_save_them(content):
    assert_is_the_table(load(content))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed(suffix, module):
    assert_is_the_table(load(module.compress(CLEAN.encode()), f"data.csv.{suffix}"))


def test_other_formats():
    TABLE.to_csv("data.zip", index=False)
    TABLE.to_parquet("data.parquet")
    with pd.ExcelWriter("data.xlsx", engine="openpyxl") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="notes")
        TABLE.to_excel(book, sheet_name="sales", index=False, startrow=3, startcol=2)
        book.sheets["sales"]["A1"] = "A title"
    types = "@attribute region {Nord,Süd,Côte}\n" + "".join(
        f"@attribute {name} numeric\n" for name in TABLE.columns[1:]
    )
    body = TABLE.to_csv(index=False, header=False, na_rep="?")
    Path("data.arff").write_text(f"% a comment\n@RELATION sales\n{types}@data\n{body}", "utf-8")
    for name in ("data.zip", "data.parquet", "data.xlsx", "data.arff"):
        assert_is_the_table(load(Path(name)))
    assert_is_the_table(load(TABLE))
    assert_is_the_table(load((TABLE.iloc[:, :3], TABLE["price"])))


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_keeps_its_columns(first):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 4)) * (random.random((30, 4)) < 0.6)
    lines = [
        " ".join([str(i / 7), *(f"{j + first}:{v}" for j, v in enumerate(row) if v)])
        for i, row in enumerate(X)
    ]
    assert np.array_equal(load("\n".join(lines), "data").X, X)


@pytest.mark.parametrize("name", ["price", " PRICE ", "4"])
def test_the_target_is_found_however_it_is_typed(name):
    assert_is_the_table(load(CLEAN.replace("price", " Price"), target=name))


def test_what_was_assumed_is_stated():
    notes = " ".join(load("Title\n" + TABLE.to_csv()).info.notes)
    for said in ("1 row above", "row index", "last column, 'price'", "regression", "slope (4)"):
        assert said in notes
    assert "60 rows, 3 features (2 numeric, 1 text)" in notes


def changed(row, column, value):
    table = TABLE.astype(object)
    table.loc[row, column] = value
    return table.to_csv(index=False)


REFUSED = {
    "stray word": (changed(10, "area", "big"), {}, "'area' holds numbers, but row 12 has 'big'"),
    "stray word first": (changed(0, "area", "big"), {}, "row 2 has 'big'"),
    "stray word under an index": (
        TABLE.astype({"area": str}).replace({"area": {str(TABLE["area"][0]): "big"}}).to_csv(),
        {},
        "row 2 has 'big'",
    ),
    "stray word last": (changed(59, "price", "tbc"), {}, "row 61 has 'tbc'"),
    "row counts blanks": ("\n\n" + changed(10, "area", "x").replace("\n", "\n\n", 2), {}, "row 16"),
    "infinity": (changed(4, "area", "-inf"), {}, "'area' is infinite in row 6"),
    "constant": (TABLE.assign(price=3).to_csv(), {}, "is constant"),
    "one class": (TABLE.assign(price="a").to_csv(), {}, "one class"),
    "few rows": (TABLE.head(8).to_csv(), {}, "too few rows: 8"),
    "either task": (TABLE.assign(price=np.arange(60) % 5).to_csv(), {}, "give --task"),
    "labels": (CLEAN, {"target": "region", "task": "regression"}, "holds labels"),
    "no such column": (CLEAN, {"target": "prize"}, "Did you mean 'price'"),
    "two such columns": (CLEAN.replace("area", "price"), {"target": "price"}, "columns 2 and 4"),
    "ragged": (CLEAN + "Nord,1\n" + BODY, {}, "4 cells, but row 62 has 2"),
    "open quote": (CLEAN.replace("\nSüd", '\n"Süd', 1), {}, "row|quot"),
    "comma": ("a;b\n" + "".join(f"{i};{i},250\n" for i in range(1, 40)), {}, "may be a decimal"),
    "date": ("a,b\n" + "".join(f"0{i % 9 + 1}/03/2024,{i}.5\n" for i in range(40)), {}, "day or"),
    "few groups": (CLEAN, {"group": "region"}, "3 groups"),
    "one column": (TABLE[["price"]].to_csv(index=False), {}, "one column"),
    "empty": ("", {}, "empty"),
    "binary": (bytes(range(256)) * 9, {}, "not text"),
}


@pytest.mark.parametrize(("content", "roles", "said"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(content, roles, said):
    with pytest.raises(BenchError, match=said):
        load(content, **roles)


@pytest.mark.parametrize("name", ["x.xlsx", "x.parquet", "x.zip", "x.gz", "x.xz", "x.bz2"])
def test_a_damaged_file_is_refused(name):
    with pytest.raises(BenchError, match="read"):
        load(CLEAN, name)


def test_size_limits():
    with Path("huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(BenchError, match="limit of 1 GiB"):
        load(Path("huge.csv"))
    with pytest.raises(BenchError, match="limit of 100,000,000 cells"):
        load("1 999999999:1\n" * 30)


def test_dropping_a_column_skips_its_faults_and_groups_are_no_feature():
    table = pd.read_csv(io.StringIO(changed(10, "area", "big")))
    dataset = load(
        table.assign(site=np.arange(60) // 6), target="price", drop=("AREA",), group="site"
    )
    assert dataset.info.features == 2
    assert np.array_equal(dataset.arrays["groups"], np.arange(60) // 6)


def test_identifiers_are_dropped_and_dates_become_days():
    days = pd.date_range("1970-01-11", periods=60)
    table = TABLE.assign(id=[f"h{i}x" for i in range(60)], day=days.strftime("%d.%m.%Y"))
    dataset = load(table.to_csv(index=False), target="price")
    assert dataset.info.features == 4
    assert np.array_equal(dataset.X[:, 3], np.arange(10, 70))


@pytest.mark.parametrize(
    ("values", "task"),
    [(["no", "yes"], "classification"), ([0, 1], "classification"), ([0.5, 1, 2], "regression")],
)
def test_the_task_is_inferred(values, task):
    assert load(TABLE.assign(price=np.resize(values, 60)).to_csv()).info.task == task


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=120)
@given(
    st.lists(st.tuples(st.integers(0, 400), st.text(',;"\n\t #.-e1x(€', max_size=6)), max_size=5)
)
def test_a_mangled_file_is_read_or_refused_but_never_crashes(edits):
    text = CLEAN
    for place, insert in edits:
        text = text[:place] + insert + text[place + 1 :]
    try:
        dataset = load(text)
    except BenchError as error:
        assert str(error).startswith("Cannot use data.csv")
    else:
        assert np.isfinite(dataset.y).all()


@needs_shared
@pytest.mark.parametrize(
    ("file", "shape", "task"),
    [
        ("samples/Concrete_Data.xls", (1030, 8), "regression"),
        ("samples/space_ga.arff", (3107, 6), "regression"),
        ("samples/ct_slices_head.csv", (200, 385), "regression"),
        ("mirror/ENB2012_data.xlsx", (768, 9), "regression"),
        ("mirror/synth.tr", (250, 2), "classification"),
        ("mirror/cpusmall", (8192, 12), "regression"),
    ],
)
def test_real_files(file, shape, task):
    dataset = load(SHARED / file)
    assert (dataset.X.shape, dataset.info.task, dataset.info.categorical) == (shape, task, ())


def test_points_separate_thousands_in_a_file_with_decimal_commas():
    amounts = range(1001, 1181, 3)  # as floats, several of 1.001 to 1.178 fall just short
    rows = "".join(f"{amount // 1000}.{amount % 1000:03};{amount},5\n" for amount in amounts)
    assert list(load("amount;price\n" + rows).X[:, 0]) == list(amounts)


def test_a_second_target_is_refused():
    with pytest.raises(BenchError, match="target takes one column, but got 'area', 'price'"):
        benchmark.run(TABLE, target=["area", "price"])
