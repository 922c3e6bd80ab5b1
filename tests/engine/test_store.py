import resource
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import benchmark
from benchmark.engine.store import open_store
from benchmark.errors import StoreError
from support import FAULTY, bench, plane, said, stored

# Stores as format 1 wrote them. They stand for users' stores, so they are never written again.
FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1 / "comparison", tmp_path / "out")


@pytest.mark.parametrize("name", ["comparison", "own", "papers"])
def test_a_store_of_format_1_opens_whole(name):
    def sheets(folder, sheet, keys):
        found = pd.read_csv(Path(folder, f"{sheet}.csv"))
        return found.sort_values(keys).reset_index(drop=True)

    Path("out").mkdir()
    shutil.copy(FORMAT_1 / name / "trials.sqlite", "out")
    for _ in ("migrating", "migrated"):
        benchmark.redraw("out")
        keys = ["dataset", "method", "variant", "splits", "round", "seed"]
        before, after = (sheets(folder, "trials", keys) for folder in (FORMAT_1 / name, "out"))
        pd.testing.assert_frame_equal(after, before)
    if name == "comparison":
        assert Path("out/figures/lpbn2015-figure-3.png").exists()
        return
    before, after = (sheets(f, "comparisons", ["dataset"]) for f in (FORMAT_1 / name, "out"))
    assert (after["difference"][0], after["p"][0]) == pytest.approx(before.iloc[0, 5:7])
    before, after = (sheets(f, "verdicts", keys[:2]) for f in (FORMAT_1 / name, "out"))
    assert list(after["published"]) == list(before["published"])
    # By today's rules, on five splits' logarithms and with no miss from a single run.
    verdicts = ["reproduced", "reproduced", "inconclusive", "inconclusive"]
    assert list(after["verdict"]) == verdicts * (name == "papers")
    assert list(after["ours"]) == pytest.approx(list(before["ours"]))
    assert Path("out/tables.md").read_text("utf-8").count("| holds") == 2 * (name == "papers")


def test_format_1_says_which_metrics_it_cannot_give_and_takes_new_runs():
    shutil.copytree(FORMAT_1 / "own", "out")
    results, kept = benchmark.redraw("out", metric=["error", "auc"]), stored("out")
    assert list(results.summary["test_mean"].notna()) == [True, True, False, False]
    assert "SVM, Linear: no AUC, as the release that stored these trials kept no" in said(results)
    assert benchmark.run(plane(), "linear", rounds=2, metric="mae", out="out").failures == {}
    assert stored("out").items() > kept.items()


def test_a_failed_migration_leaves_format_1(folder):
    with closing(sqlite3.connect(folder / "trials.sqlite")) as db:
        db.execute("CREATE TABLE memos (obstacle)")
    with pytest.raises(StoreError):
        benchmark.redraw(folder)
    with closing(sqlite3.connect(folder / "trials.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        assert db.execute("SELECT count(arrays) FROM trials").fetchone()[0] > 0


def set_version(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")


def replace_by_another_database(file):
    file.unlink()
    with closing(sqlite3.connect(file)) as db:
        db.execute("CREATE TABLE recipes (name)")


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (lambda file: file.write_bytes(b"not a database" * 99), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:9000]), "damaged"),
        (set_version, "newer release"),
        (replace_by_another_database, "not a basisbench store"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_as_it_is(folder, harm, said):
    harm(file := folder / "trials.sqlite")
    before = file.read_bytes()
    with pytest.raises(StoreError, match=said):
        benchmark.run("concrete", "linear", out=folder)
    assert file.read_bytes() == before


def test_a_second_run_on_one_folder_is_refused(folder):
    with open_store(folder):
        done = bench("run", "--dataset=concrete", "--out", folder, status=1)
    assert "Another run is using" in done.stderr


def test_a_folder_that_cannot_be_written():
    Path("file").touch()
    with pytest.raises(StoreError, match="Cannot write to file/out"):
        benchmark.run("concrete", "linear", out="file/out")


def test_a_full_disk_loses_nothing_stored_and_leaves_no_half_table(folder):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    command = (
        "run",
        "--dataset=concrete",
        f"--method={FAULTY}:Noisy",
        "--rounds=200",
        "--out",
        folder,
    )
    kept, table = stored(folder), (folder / "trials.csv").read_bytes()
    assert "Cannot write to" in bench(*command, status=1, preexec_fn=fill_disk).stderr
    assert stored(folder).items() > kept.items()
    assert (folder / "trials.csv").read_bytes() == table
    bench(*command)
    assert len(stored(folder)) == len(kept) + 200
