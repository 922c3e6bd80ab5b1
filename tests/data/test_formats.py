import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmark.errors import BenchError
from data.own_files import load, said

A, B = np.random.default_rng(0).normal([5, 10], 1, (40, 2)).round(2).T
KIND = np.resize(["hi", "lo"], 40)
TABLE = pd.DataFrame({"a": A, "b": B, "kind": KIND})
ARFF = "@relation demo\n@attribute a real\n@attribute b real\n@attribute kind {hi,lo}\n@data\n"


def rows(form="{a},{b},{kind}"):
    return "".join(form.format(**row) + "\n" for row in TABLE.to_dict("records"))


def assert_is_the_table(dataset):
    assert np.array_equal(dataset.X, TABLE[["a", "b"]])
    assert np.array_equal(np.take(dataset.info.labels, dataset.y.astype(int)), KIND)


SAME = {
    "ARFF integers with decimals": ARFF.replace("real", "integer") + rows(),
    "ARFF ranges": ARFF.replace("a real", "a real[0.0, 9.0]").replace("b real", "b REAL [0,20]")
    + rows(),
    "ARFF comments": ARFF.replace("}", "} % or {so}") + rows("{a},{b},{kind} % sure"),
    "ARFF tabs": ARFF.replace(" ", "\t") + rows("{a}\t{b}\t{kind}"),
    "ARFF spaces": ARFF + rows("{a} {b} {kind}"),
    "ARFF quotes": ARFF.replace(" a ", " 'a, b' ") + rows("{a}, {b}, '{kind}'"),
    "ARFF trailing commas": ARFF + rows("{a},{b},{kind},"),
    "ARFF sparse": ARFF + rows("{{0 {a}, 1 {b}, 2 {kind}}}").replace(", 2 hi", ""),
    "KEEL": "@relation demo\n@attribute kind{hi, lo}\n@attribute a real\n@attribute b real\n"
    "@inputs a, b\n@outputs kind\n@data\n" + rows("{kind}, {a}, {b}"),
    "JSON lines": TABLE.to_json(orient="records", lines=True),
    "a JSON array": TABLE.to_json(orient="records", indent=1),
    "KEEL's gap in a row with no target": rows() + "<null>,<null>,<null>",
    "a doubled tab": rows("{a}\t{b}\t{kind}").replace("\t", "\t\t", 1),
    "spaces and then a tab": rows('{a}   {b}\t"{kind}"'),
    "spaces and decimal commas": rows("{a} {b} {kind}").replace(".", ","),
    "years for names": "2019,2020,kind\n" + rows(),
    "wavelengths for names": "400.5,402.1,kind\n" + rows(),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_text_formats(content):
    assert_is_the_table(load(content))


def test_binary_formats_and_misleading_names():
    TABLE.to_feather("t.feather")
    TABLE.astype({"kind": "category"}).to_stata("t.dta", write_index=False)
    TABLE.to_excel("t.xlsx", index=False)
    TABLE.to_csv("t.xls", sep="\t", index=False)
    TABLE.set_index("a").to_parquet("t.parquet")
    for name in ("t.feather", "t.dta", "t.xls", "t.parquet"):
        assert_is_the_table(load(Path(name)))
    assert_is_the_table(load(Path("t.xlsx").read_bytes(), "workbook.csv"))


def test_an_arff_date_has_its_own_format():
    header = ARFF.replace("a real", "a date \"dd/MM/yyyy'T'HH\"")
    dataset = load(header + rows("02/01/1970T12,{b},{kind}"))
    assert (dataset.info.dates, dataset.X[0, 0]) == ((0,), 1.5)


REFUSED = {
    "row weights": ("d.arff", ARFF + rows("{a},{b},{kind},{{2}}"), "row 6 has a row weight"),
    "a short ARFF row": ("d.arff", ARFF + rows() + "1,hi", "3 attributes, but row 46 has 2"),
    "an ARFF word": ("d.arff", ARFF + rows() + "1,x,hi", "declared real, but row 46 has 'x'"),
    "several labels": ("d.txt", rows("0,2 1:{a} 2:{b}"), "row 1 has several labels"),
    "very wide": ("d.svm", rows("{a} 1:{b} 1000000:1"), "1,000,000 columns pass the limit"),
    "broken JSON": ("d.jsonl", '{"a": 1}\n{"a": }\n', "row 2 is not valid JSON"),
    "SPSS": ("d.sav", "$FL2", ".sav files are not read; .* Feather and Stata"),
    "a web page": ("d.csv", "<!DOCTYPE html>\n" + rows(), "web page .* Feather and Stata"),
    "damaged Stata": ("d.dta", rows(), "not a readable Stata file"),
}


@pytest.mark.parametrize(("name", "content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(name, content, message):
    with pytest.raises(BenchError, match=message):
        load(content, name)


def test_libsvm_with_any_line_ending():
    assert np.array_equal(load(rows("{a} 1:{b}").replace("\n", "\r")).y, A)


def test_a_time_of_day_is_not_libsvm():
    assert load(rows("{a}\t12:30"), target="1").info.columns == ("column 2",)


def test_headers_that_are_hard_to_see():
    partly = load("id,kind,,,,\n" + rows("7,{kind},{a},{b},1,2"), target="kind")
    assert (partly.info.rows, partly.info.columns[:2]) == (40, ("id", "column 3"))
    assert load("a,b\n" + rows("{kind},{a},{b}"), target="1").info.target == "column 1"
    from_r = '"","u","v"\n' + "".join(f'"{i}","p{i % 3}","{k}"\n' for i, k in enumerate(KIND))
    assert load(from_r, target="v").info.columns == ("u",)
    assert load(rows("{kind},x,{kind}")).info.rows == 40


def test_the_header_options_overrule():
    far, near = ("400,410,420\n" + rows("{a},{b},{a}")), ("5,9,4\n" + rows("{a},{b},{a}"))
    assert (load(far).info.rows, load(far, header=False).info.rows) == (40, 41)
    assert (load(near).info.rows, load(near, header=True).info.rows) == (41, 40)
    assert ("--no-header" in said(load(far)), "--header" in said(load(near))) == (True, True)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_rows_are_counted_as_pandas_counts_them(ending):
    lines = TABLE.to_csv(index=False).splitlines()
    lines[5:5] = ["", "", "", ",,", "1,2,"]
    dataset = load(ending.join(lines))
    assert np.array_equal(pd.read_csv("data.csv")["a"][dataset.arrays["rows"]], A)


@pytest.mark.parametrize(
    "compression",
    [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD],
)
def test_a_zip_is_read_with_any_compression_and_refused_if_it_is_damaged(compression):
    with zipfile.ZipFile("table.zip", "w", compression) as archive:
        archive.writestr("table.csv", TABLE.to_csv(index=False))
    content = Path("table.zip").read_bytes()
    assert_is_the_table(load(content, "data.zip"))
    with pytest.raises(BenchError, match="cannot be read"):
        load(content[:40] + bytes(60) + content[100:], "data.zip")


def test_a_cell_that_is_not_valid_unicode_is_refused():
    records = TABLE.to_json(orient="records", lines=True).replace("hi", r"\udce9")
    with pytest.raises(BenchError, match="not valid Unicode"):
        load(records)
