"""No command replaces or deletes a file that the suite did not write."""

import ctypes
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import benchmark
from benchmark.engine.store import open_store
from benchmark.errors import StoreError
from benchmark.observer import Observer
from benchmark.report import directory
from support import ROOT, bench, plane, stored

FORMAT_1, FORMAT_2 = (ROOT / f"tests/engine/format-{number}" for number in (1, 2))
USER_CONTENT = b"# Notes\nname,score\n"
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def run_linear(**options):
    return benchmark.run(plane(), "linear", **{"rounds": 2, "out": "out"} | options)


def read_tree(path):
    return {file: file.is_file() and file.read_bytes() for file in Path(path).rglob("*")}


def write_user_file(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(USER_CONTENT)


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    return run_linear(out=tmp_path_factory.mktemp("finished")).folder


def test_a_dataset_named_like_a_result_is_not_overwritten():
    plane().to_csv("scores.csv", index=False)
    before = read_tree(".")
    process = bench("run", "--dataset=scores.csv", "--out=.", status=1)
    assert "would replace scores.csv" in process.stderr
    assert read_tree(".") == before


def test_each_name_that_a_run_writes_is_refused_before_any_fit(finished_run):
    names = [file.relative_to(finished_run) for file in finished_run.rglob("*") if file.is_file()]
    names = [name for name in names if not name.name.startswith((".basisbench", "trials.sqlite"))]
    assert {"report.html", "own-regression-scores.pdf"} < {name.name for name in names}
    for index, name in enumerate([*names, "figures"]):
        write_user_file(file := Path(f"out-{index}", name))
        before = read_tree(f"out-{index}")
        with pytest.raises(StoreError, match=file.name):
            run_linear(out=f"out-{index}")
        assert read_tree(f"out-{index}") == before


@pytest.mark.parametrize(
    "command",
    [
        lambda: run_linear(rounds=3),
        lambda: benchmark.reproduce("lpbn2015", datasets="concrete", rounds=1, out="out"),
        lambda: benchmark.redraw("out"),
        lambda: benchmark.redraw(run_linear(out="other").folder, out="out"),
    ],
    ids=["run", "reproduce", "report", "join"],
)
def test_an_edited_result_is_kept_until_it_is_moved(finished_run, command):
    shutil.copytree(finished_run, "out")
    with Path("out/tables.tex").open("a") as stream:
        stream.write("% A correction\n")
    before = read_tree("out")
    with pytest.raises(StoreError, match=r"out/tables\.tex"):
        command()
    assert read_tree("out") == before
    Path("out/tables.tex").rename("corrected.tex")
    command()
    assert Path("out/tables.tex").exists()


def test_other_files_outlive_runs_and_only_the_suites_stale_figures_are_deleted():
    names = [".lock", ".shared/data.csv", ".scores.csv.partial", "notes.md", "figures/mine.png"]
    names.append("figures/own-regression-scores.pgf")
    for name in names:
        write_user_file(Path("out", name))
    run_linear()
    write_user_file("out/figures/own-regression-scores.pdf")
    benchmark.run(plane(classes=2), "linear", rounds=2, out="out")
    assert not Path("out/figures/own-regression-scores.png").exists()
    for name in (*names, "figures/own-regression-scores.pdf"):
        assert Path("out", name).read_bytes() == USER_CONTENT


def test_a_file_that_appears_during_the_run_is_kept_and_so_are_the_trials():
    class FileWriter(Observer):
        def tables(self, render):
            write_user_file("out/summary.csv")

    with pytest.raises(StoreError, match=r"summary\.csv"):
        run_linear(observer=FileWriter())
    assert Path("out/summary.csv").read_bytes() == USER_CONTENT
    assert len(stored("out")) == 2


def test_an_interruption_between_the_index_and_a_file_blocks_no_later_run(
    finished_run, monkeypatch
):
    def write_or_interrupt(path, content, write=directory.write_atomically):
        if path.name == "summary.csv":
            raise KeyboardInterrupt
        write(path, content)

    shutil.copytree(finished_run, "out")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(directory, "write_atomically", write_or_interrupt)
        run_linear(rounds=3)
    assert list(run_linear(rounds=4).summary["rounds_ok"]) == [4]


def test_without_an_index_the_suites_files_are_recognized_by_their_contents(finished_run):
    ignore_index = shutil.ignore_patterns(".basisbench*")
    shutil.copytree(finished_run, "out", ignore=ignore_index)
    assert list(run_linear(rounds=3).summary["rounds_ok"]) == [3]
    for file in finished_run.glob("[!.]*.*"):
        if file.name != "trials.sqlite":
            copy = shutil.copytree(finished_run, f"with-{file.name}", ignore=ignore_index)
            write_user_file(Path(copy, file.name))
            with pytest.raises(StoreError, match=file.name):
                benchmark.redraw(copy)


def obey_file_permissions():
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) == 0


@pytest.mark.parametrize("fixture", [FORMAT_1 / "own", FORMAT_2 / "patients"], ids=["1", "2"])
def test_a_read_only_directory_of_any_format_is_reported_elsewhere(fixture):
    source = Path(shutil.copytree(fixture, "source"))
    for path in (*source.iterdir(), source):
        path.chmod(0o555)
    before, status = read_tree(source), int(fixture.name == "patients")  # it has a failed trial
    process = bench("report", source, status=1, preexec_fn=obey_file_permissions)
    assert "Cannot write to source" in process.stderr
    bench("report", source, "--out=other", status=status, preexec_fn=obey_file_permissions)
    actual, expected = (pd.read_csv(Path(d, "trials.csv"))["test_score"] for d in ("other", source))
    assert sorted(actual.dropna()) == pytest.approx(sorted(expected.dropna()))
    assert read_tree(source) == before


def test_a_report_elsewhere_includes_the_log_of_a_killed_run():
    live = Path(shutil.copytree(FORMAT_2 / "patients", "live"))
    with closing(sqlite3.connect(live / "trials.sqlite", isolation_level=None)) as connection:
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
        connection.execute("UPDATE trials SET fit_seconds = 77")
        shutil.copytree(live, "killed")
    assert set(benchmark.redraw("killed", out="other").trials["fit_seconds"]) == {77}


def test_a_directory_that_a_run_is_using_is_not_copied(finished_run):
    with open_store(finished_run), pytest.raises(StoreError, match="Another run is using"):
        benchmark.redraw(finished_run, out="other")
