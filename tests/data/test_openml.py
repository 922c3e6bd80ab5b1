import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import benchmark
from benchmark.data.cache import Cache
from benchmark.data.download import Downloader
from benchmark.data.openml import is_openml
from benchmark.data.own.load import load_own
from benchmark.data.own.roles import Roles
from benchmark.errors import DataError, DataUnavailableError, UsageError
from data.openml_replies import refusal, serve_dataset, serve_task
from data.own_files import online, said
from support import SHARED, needs_shared

VALUES = np.random.default_rng(0).normal(size=(40, 4)).round(6)
HOLDOUT = {(0, 0): (range(10, 40), range(10))}


def arff(rows=VALUES, **attributes):
    attributes = attributes or dict.fromkeys("tabc", "integer")  # decimals must survive that
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in attributes.items())
    return f"@relation r\n{header}@data\n" + "\n".join(",".join(map(str, row)) for row in rows)


def load(given="openml:7", downloader=None, test=None, **roles):
    return load_own(given, "toy", Roles(**roles), downloader or online(10), test)


def cached():
    return sorted(p.name for p in Cache().root.rglob("*") if p.is_file() and p.suffix != ".lock")


def test_both_prefixes_are_recognised_and_need_a_number():
    assert [*map(is_openml, ["OpenML:7", "openml-task:x", "openml.csv"])] == [True, True, False]
    with pytest.raises(UsageError, match="by number"):
        load("openml-task:x")


def test_a_dataset_takes_its_default_target_and_then_works_offline(server):
    serve_dataset(server, arff(), md5_checksum="0" * 32)
    with pytest.raises(DataError, match="MD5"):
        load()
    assert cached() == []
    serve_dataset(server, arff(), default_target_attribute="t")
    for downloader in (online(10), Downloader()):
        dataset = load(downloader=downloader)
        assert np.array_equal(np.column_stack([dataset.y, dataset.X]), VALUES)
    assert dataset.splits == ()
    assert server.requests == ["/api/v1/xml/data/7", "/7.arff"] * 2
    assert cached() == ["openml-7.arff", "openml-7.json"]


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        (refusal(111, "Unknown dataset"), DataUnavailableError, r"Unknown dataset \(code 111\)"),
        (refusal(112, "No access granted"), DataUnavailableError, "No access granted"),
        (refusal(107, "Database busy"), DataUnavailableError, "busy .* in 3 attempts"),
        (412, DataUnavailableError, "HTTP 412"),
        ({"status": 412, "body": b"Read-only today"}, DataUnavailableError, "Read-only today"),
        (b"<oml:data", DataError, "not understood"),
        (b"<other/>", DataError, "not understood"),
    ],
)
def test_a_faulty_reply_is_explained_and_not_cached(server, reply, kind, message):
    server.routes = {"/api/v1/xml/data/7": [reply]}
    with pytest.raises(kind, match=message):
        load()
    assert cached() == []


def test_a_stalled_server_times_out(server):
    server.routes = {"/api/v1/xml/data/7": [("silent", b"")]}
    with pytest.raises(DataUnavailableError, match=r"stalled for 0\.3 s, in 2 attempts"):
        load(downloader=online(0.3))
    assert cached() == []


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"status": 412, "body": b"Task not providing datasplits."}, "not providing datasplits"),
        (b"Task not providing datasplits.", "not providing datasplits"),
        (refusal(151, "Unknown task"), r"Unknown task \(code 151\)"),
    ],
)
def test_the_reason_for_refusing_splits_reaches_the_user(server, reply, message):
    serve_dataset(server, arff())
    serve_task(server, HOLDOUT, "t")
    server.routes["/splits"] = [reply]
    with pytest.raises(DataError, match=message):
        load("openml-task:3")
    assert cached() == []


@pytest.mark.parametrize(
    "splits",
    [HOLDOUT, {(0, 0): (range(20), range(20, 40)), (0, 1): (range(20, 40), range(20))}],
    ids=["holdout", "two folds"],
)
def test_truncated_splits_are_refused(server, splits):
    serve_dataset(server, arff())
    serve_task(server, splits, "t", folds=2 if len(splits) > 1 else "")
    (complete,) = server.routes["/splits"]
    server.routes["/splits"] = [complete[: complete.rindex(b"\n")], complete]
    with pytest.raises(DataError, match="truncated"):
        load("openml-task:3")
    assert cached() == []
    assert len(load("openml-task:3").splits) == len(splits)
    for length in range(0, len(complete), 11):
        (Cache().files / "openml-task-3.arff").write_bytes(complete[:length])
        with pytest.raises(DataError, match=r"delete .* to fetch it again"):
            load("openml-task:3")


def test_a_deactivated_dataset_runs_under_a_warning(server):
    serve_dataset(server, arff(), status="deactivated")
    assert "as deactivated" in load().info.warnings[0]


def test_one_of_several_targets_must_be_named_and_the_others_are_no_features(server):
    serve_dataset(server, arff(), default_target_attribute="t,a")
    with pytest.raises(UsageError, match=r"2 targets, 't'.*'a'"):
        load()
    assert load(target="a").info.columns == ("b", "c")


@pytest.mark.parametrize("ignored", ["a,b", '"a", "b"'])
def test_ignored_columns_are_dropped_unless_they_are_given_a_role(server, ignored):
    serve_dataset(server, arff(), default_target_attribute="t", ignore_attribute=ignored)
    assert load().info.columns == ("c",)
    assert "no feature: a, b" in said(load())
    assert load(target="a", types=(("b", "number"),)).info.columns == ("t", "b", "c")


def test_a_set_like_titanic_loses_only_its_free_text(server):
    rows = [
        (int(t > 0), f'"Doe, Mr. J (\\"{i}\\")"', a if i % 5 else "?", f"'C{i % 3} C9'")
        for i, (t, a, *_) in enumerate(VALUES)
    ]
    table = arff(rows, survived="{0,1}", name="string", age="numeric", cabin="string")
    serve_dataset(server, table, default_target_attribute="survived")
    info = load().info
    assert (info.task, info.rows, info.columns) == ("classification", 40, ("age", "cabin"))


def test_a_set_like_zoo_keeps_its_rare_class(server):
    rows = [(f"a{i}", i % 7, "frog" if i < 4 else "ab"[i % 2]) for i in range(40)]
    animals = "{" + ",".join(row[0] for row in rows) + "}"
    table = arff(rows, animal=animals, legs="integer", type="{a,b,frog}")
    serve_dataset(server, table, default_target_attribute="type", row_id_attribute="animal")
    assert (load().info.columns, load().info.class_counts) == (("legs",), (18, 18, 4))


def test_a_task_keeps_each_row_on_its_side_when_others_are_dropped(server):
    rows = [("?" if i == 5 else i % 4, *row[1:]) for i, row in enumerate(VALUES)]
    order = np.random.default_rng(1).permutation(40)
    splits = {
        (repeat, fold): (np.setdiff1d(order, test), test)
        for repeat in (1, 0)
        for fold, test in enumerate(np.array_split(np.roll(order, repeat), 3))
    }
    serve_dataset(server, arff(rows), default_target_attribute="c")
    serve_task(server, splits, "t", folds=3)
    dataset = load("openml-task:3")
    assert (dataset.info.target, dataset.info.task, dataset.stored_splits) == ("t", "regression", 6)
    assert (dataset.info.rows, dataset.info.table_rows) == (39, 40)
    for key, ours in zip(sorted(splits), dataset.splits, strict=True):
        for given, side in zip(splits[key], ours, strict=True):
            assert np.array_equal(dataset.arrays["rows"][side], given[given != 5])


def test_a_holdout_task_has_one_split_and_takes_no_other_target_or_test(server):
    serve_dataset(server, arff())
    serve_task(server, HOLDOUT, "t")
    assert [tuple(map(len, split)) for split in load("openml-task:3", target="T").splits] == [
        (30, 10)
    ]
    for other in ({"target": "a"}, {"task": "classification"}, {"test": "test.csv"}):
        with pytest.raises(UsageError, match=r"openml:7|no --test"):
            load("openml-task:3", **other)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"kind": (3, "Learning Curve")}, "a task of Learning Curve"),
        ({"kind": (5, "Clustering")}, "a task of Clustering"),
        ({"kind": (7, "Survival Analysis")}, "Survival Analysis not supported; only tasks of"),
        ({"kind": (99, "Novelty")}, "99 .*; only tasks of"),
        ({"folds": 10}, "1 splits, not 10"),
        ({"splits": {(0, 0): (range(30), [40])}}, "beyond the 40"),
        ({"splits": {(0, 0): (range(30), ["x"])}}, "not understood"),
        ({"splits": {(0, 0): (range(30), range(30))}}, "tests on training rows"),
        ({"splits": {(0, 0): (range(30), [])}}, "truncated"),
    ],
)
def test_a_task_that_cannot_be_run_says_why(server, task, message):
    serve_dataset(server, arff())
    serve_task(server, **{"splits": HOLDOUT, "target": "t"} | task)
    with pytest.raises(DataError, match=message):
        load("openml-task:3")


def test_the_package_leaves_no_trace_in_the_process_or_the_home_directory(server, tmp_path):
    serve_dataset(server, arff())
    script = """if True:
        import logging, sys
        from benchmark.data.own.load import Downloader, Roles, load_own
        load_own("openml:7", "toy", Roles(), Downloader(offline=False))
        assert "openml" not in sys.modules
        assert not logging.root.handlers
    """
    (home := tmp_path / "home").mkdir()
    env = os.environ | dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"], str(home))
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr, list(home.iterdir())) == (0, "", [])


@needs_shared
def test_task_1882_has_its_official_folds_and_then_works_offline(server):
    def real(name):
        content = (SHARED / "samples/openml" / name).read_bytes()
        address = rb"(<oml:(?:data_splits_)?url>)http://[^/]+"
        return [re.sub(address, rb"\1" + server.url.encode(), content)]

    server.routes = {
        "/api/v1/xml/task/1882": real("task.xml"),
        "/api/v1/xml/data/2": real("description.xml"),
        "/api/v1/xml/data/features/2": real("features.xml"),
        "/data/download/1666876/phpFsFYVN": real("dataset.arff"),
        "/api_splits/get/1882/Task_1882_splits.arff": real("datasplits.arff"),
    }
    official = {}
    for line in (
        Path(SHARED, "samples/openml/datasplits.arff").read_text().split("@data")[1].split()
    ):
        side, row, repeat, fold = line.split(",")
        sides = official.setdefault(10 * int(repeat) + int(fold), ([], []))
        sides[side == "TEST"].append(int(row))
    for downloader in (online(10), Downloader()):
        dataset = load("openml-task:1882", downloader)
        assert (dataset.info.rows, dataset.info.target) == (898, "class")
        ours = [(train.tolist(), test.tolist()) for train, test in dataset.splits]
        assert ours == [official[number] for number in range(100)]
    results = benchmark.run("openml-task:1882", "linear", params={"linear.C": 1})
    tested = results.predictions.groupby("round")["row"].agg(list)
    assert list(tested) == [official[number][1] for number in range(100)]
    assert results.summary["rounds_ok"][0] == 100
    assert len(server.requests) == 5
