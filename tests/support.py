"""Helpers that several test files share."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

from benchmark.data.dataset import Dataset, DatasetInfo

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
BENCH = [sys.executable, "-m", "benchmark"]
FAULTY = str(Path(__file__).with_name("faulty_methods.py"))

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data are not in ../shared")


def bench(*arguments, status=0, **options):
    """Run the real command line, and check its exit status and that it shows no traceback."""
    done = subprocess.run(
        [*BENCH, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def start_bench(*arguments):
    return subprocess.Popen(
        [*BENCH, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job ignores Ctrl-C, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def stored(folder):
    """When each successful trial finished and how long it took, by key.

    A run keeps its store locked, so this reads a copy.
    """
    query = "SELECT key, finished || fit_seconds FROM trials WHERE status = 'ok'"
    with TemporaryDirectory() as copy:
        try:
            for file in sorted(Path(folder).glob("trials.sqlite*")):
                shutil.copy(file, copy)
            with closing(sqlite3.connect(Path(copy, "trials.sqlite"))) as db:
                return dict(db.execute(query))
        except sqlite3.DatabaseError, FileNotFoundError:  # caught in mid-change
            return {}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def scores(trials):
    """Test scores by (dataset, method, variant, round), from a DataFrame or an output folder."""
    if not isinstance(trials, pd.DataFrame):
        trials = pd.read_csv(Path(trials, "trials.csv"), keep_default_na=False)
    keys = ["dataset", "method", "variant", "round"]
    return trials.set_index(keys)["test_score"].to_dict()


def houses(rows=60, seed=0):
    """A table with a text column, gaps and a target in the millions."""
    random = np.random.default_rng(seed)
    region = random.choice(["Nord", "Süd", "Côte"], rows)
    area = random.uniform(30, 2500, rows).round(2)
    slope = random.normal(0, 3, rows).round(1)
    price = 900 * area + 4e5 * (region == "Côte") + random.normal(1e6, 5e4, rows)
    table = pd.DataFrame({"region": region, "area": area, "slope": slope, "price": price.round(2)})
    table.loc[3::17, "slope"] = np.nan
    return table


def dataset(X, y, task="regression", categorical=(), **arrays):
    classes = len(np.unique(y)) if task == "classification" else 0
    sizes = {"rows": len(y), "features": X.shape[1], "classes": classes}
    info = DatasetInfo(name="d", title="d", task=task, categorical=categorical, **sizes)
    return Dataset.build(info, X=X, y=y, **arrays)


def plane(rows=120, seed=0, classes=0):
    """Three numbers, and a target `y` that follows their sum."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    y = X.sum(axis=1) + random.normal(size=rows)
    if classes:
        y = np.array(list("abcdef"))[np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1])]
    return pd.DataFrame(X, columns=["p", "q", "r"]).assign(y=y)


def said(results):
    """The terminal's text, on one line."""
    return " ".join(repr(results).split())


def environment(**changes):
    return os.environ | {name: str(value) for name, value in changes.items()}
