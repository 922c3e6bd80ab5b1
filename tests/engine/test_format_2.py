"""Stores and paper files of format 2, as commit dac09bb wrote them, with the files it reported.

The fixtures stand for users' data, so they are never generated again.
"""

import io
import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

import benchmark
from benchmark.papers import loader
from benchmark.study.record import Run

FORMAT_2 = Path(__file__).with_name("format-2")
STORE_NAMES = ["papers", "patients", "joined"]
PAPER_FILES = [
    FORMAT_2 / "paper-files" / f"{task}.toml" for task in ("regression", "classification")
]
CSV_NAMES = ["trials", "scores", "summary", "verdicts", "variants", "comparisons"]
PACKED_COLUMNS = [
    ("targets", "arrays"),
    ("splits", "arrays"),
    ("trials", "train"),
    ("trials", "test"),
]


def connect_read_only(directory):
    return closing(
        sqlite3.connect(f"{(directory / 'trials.sqlite').absolute().as_uri()}?mode=ro", uri=True)
    )


def read_record(directory):
    with connect_read_only(directory) as connection:
        (record,) = connection.execute("SELECT record FROM runs").fetchone()
    return zlib.decompress(record)


def flatten_json(value, path=()):
    """Return each scalar or empty container in `value` by its path of keys and indices."""
    if not (isinstance(value, dict | list) and value):
        return {path: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        leaf_path: leaf
        for key, child in children
        for leaf_path, leaf in flatten_json(child, (*path, key)).items()
    }


def collect_stored_names(directory):
    """Return the store's column names, array names and record keys, each with its location."""
    paths = flatten_json(json.loads(read_record(directory)))
    names = {tuple(key for key in path if isinstance(key, str)) for path in paths}
    with connect_read_only(directory) as connection:
        names.update(
            connection.execute(
                "SELECT tables.name, columns.name "
                "FROM sqlite_master tables, pragma_table_info(tables.name) columns"
            )
        )
        for table, column in PACKED_COLUMNS:
            query = f"SELECT {column} FROM {table} WHERE {column} NOT NULL"
            for (packed,) in connection.execute(query):
                names.update((table, column, name) for name in msgspec.msgpack.decode(packed))
        for (surface,) in connection.execute("SELECT surface FROM trials WHERE surface NOT NULL"):
            names.update(("surface", name) for name in np.load(io.BytesIO(surface)))
    return names


@pytest.mark.parametrize("store_name", STORE_NAMES)
def test_a_store_reports_the_same_files(store_name):
    fixture, output_directory = FORMAT_2 / store_name, Path("out")
    output_directory.mkdir()
    shutil.copy(fixture / "trials.sqlite", output_directory)
    with closing(sqlite3.connect(output_directory / "trials.sqlite")) as connection, connection:
        connection.execute("DELETE FROM memos")  # so that every score is computed from predictions

    results = benchmark.redraw(output_directory)

    results.predictions.to_csv(output_directory / "predictions.csv", index=False)
    for csv_name in (*CSV_NAMES, "predictions"):
        actual, expected = (pd.read_csv(d / f"{csv_name}.csv") for d in (output_directory, fixture))
        pd.testing.assert_frame_equal(actual, expected, rtol=1e-9, atol=1e-12, obj=csv_name)
    actual, expected = (
        json.loads((directory / "manifest.json").read_bytes())
        for directory in (output_directory, fixture)
    )
    assert actual == expected
    if store_name == "papers":
        figure_names = {file.stem for file in (output_directory / "figures").glob("*.png")}
        assert figure_names >= {"regression-fit", "regression-sweep", "classification-boundary"}


@pytest.mark.parametrize("store_name", STORE_NAMES)
def test_decoding_a_record_keeps_every_field(store_name):
    record = read_record(FORMAT_2 / store_name)
    encoded_again = msgspec.json.encode(msgspec.json.decode(record, type=Run))
    actual, expected = (flatten_json(json.loads(text)) for text in (encoded_again, record))
    assert {path: actual.get(path, "absent") for path in expected} == expected


def test_paper_files_load_with_the_values_that_were_stored():
    expected = flatten_json(json.loads(read_record(FORMAT_2 / "papers"))["papers"])
    papers = [loader.load(file) for file in PAPER_FILES]
    actual = flatten_json(json.loads(msgspec.json.encode(papers)))
    assert {path: actual.get(path, "absent") for path in expected} == expected


def test_a_new_store_uses_every_name_of_format_2():
    results = benchmark.reproduce(PAPER_FILES, out="out")
    assert collect_stored_names(FORMAT_2 / "papers") - collect_stored_names(results.folder) == set()
