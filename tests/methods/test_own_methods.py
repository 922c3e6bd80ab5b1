import json
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import benchmark
from benchmark.errors import UsageError
from support import FAULTY, houses, plane, scores, stored

MINE = """
import numpy as np
from level import LEVEL

class Constant:
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), LEVEL * {})
"""


def test_an_edit_reruns_exactly_the_trials_that_it_affects():
    def run():
        before = stored("out")
        methods = ["./random.py:Constant", "sklearn.linear_model:Ridge"]
        results = benchmark.run(["a.csv", "b.csv"], methods, rounds=2, jobs=1, out="out")
        assert stored("out").items() >= before.items()
        means = results.summary.set_index(["dataset", "method"])["test_mean"]
        return len(stored("out")) - len(before), means

    houses(200).to_csv("a.csv")
    houses(200, seed=1).to_csv("b.csv")
    Path("random.py").write_text(MINE.format(1))
    Path("level.py").write_text("LEVEL = 1e6")
    fitted, first = run()
    assert (fitted, run()[0]) == (8, 0)
    assert first["a", "Ridge"] > 0.9

    Path("random.py").write_text(MINE.format(2))
    fitted, doubled = run()
    assert fitted == 4
    assert doubled["a", "Constant"] != first["a", "Constant"]

    Path("level.py").write_text("LEVEL = 5e5")
    fitted, halved_again = run()
    assert fitted == 4
    assert halved_again.equals(first)

    houses(200).assign(price=np.random.default_rng(0).normal(size=200)).to_csv("a.csv")
    fitted, noise = run()
    assert fitted == 4
    assert abs(noise["a", "Ridge"]) < 0.15


@pytest.mark.parametrize(
    ("method", "params", "said"),
    [
        ("broken.py:Net", {}, "ModuleNotFoundError: No module named 'no_such_thing'"),
        ("gone.py:Net", {}, "FileNotFoundError"),
        ("broken.py", {}, "Name the class"),
        ("sklearn.linear_model:Rigde", {}, "no attribute 'Rigde'"),
        ("sklearn.preprocessing:StandardScaler", {}, "fit and predict"),
        ("sklearn.linear_model:Ridge", {"Ridge.alhpa": 1}, "Did you mean 'alpha'"),
        (f"{FAULTY}:Noisy", {"noisy.nope": 1}, "no parameter 'nope'"),
        ("lpbn", {"lpbn.n_basis": 0}, "n_basis"),
        ("lpbn", {"svr.C": 1}, "Unknown method in this run"),
        ("lbpn", {}, "Did you mean 'lpbn'"),
        ("adabost", {}, "Did you mean 'adaboost'"),
        ("svm", {}, "not a method for regression"),
        (Ridge(), {"Ridge.alhpa": 1}, "alhpa"),
    ],
)
def test_mistakes_show_before_any_work(method, params, said):
    Path("broken.py").write_text("import no_such_thing")
    with pytest.raises(UsageError, match=said):
        benchmark.run("concrete", method, params=params, out="out")
    assert not Path("out").exists()


def test_objects_are_seeded_and_those_without_source_are_known_by_their_code():
    namespace = {"__name__": "__main__", "np": np, "bases": (RegressorMixin, BaseEstimator)}
    cell = (
        "class Mean(*bases):\n"
        "    def fit(self, X, y): self.mean_ = y.mean(); return self\n"
        "    def predict(self, X): return np.full(len(X), self.mean_)"
    )
    exec(cell, namespace)
    methods = {"mean": namespace["Mean"](), "trees": make_pipeline(ExtraTreesRegressor(3))}
    X = np.random.default_rng(0).normal(size=(80, 2))
    first, again, elsewhere = (
        benchmark.run((X, X[:, 0]), methods, rounds=2, jobs=1, out=out) for out in "aab"
    )
    assert len(stored("a")) == 4
    exec(cell.replace("y.mean()", "y.max()"), namespace)
    edited = benchmark.run((X, X[:, 0]), {"mean": namespace["Mean"]()}, rounds=2, jobs=1, out="a")
    assert edited.summary["test_mean"][0] < -1
    assert scores(first.trials) == scores(again.trials) == scores(elsewhere.trials)
    assert list(first.comparisons[["method", "rival"]].iloc[0]) == ["mean", "trees"]
    assert "<table>" in first._repr_html_()


LEVELLED = """
import numpy as np
{top}
class Net({parent}):
    def fit(self, X, y):
        {body}
        return self
    def predict(self, X):
        return np.full(len(X), float(self.level))
"""
# The method's source, and the file whose number it ends up predicting.
WAYS = {
    "parent class": (
        {"top": "from pack.base import Base", "parent": "Base", "body": "pass"},
        ("pack/base.py", "class Base: level = {}"),
    ),
    "import in fit": (
        {
            "top": "import importlib",
            "parent": "",
            "body": "self.level = importlib.import_module('far').N",
        },
        ("elsewhere/far.py", "N = {}"),
    ),
    "installed package": (
        {"top": "import kit", "parent": "", "body": "self.level = kit.N"},
        ("site-packages/kit/__init__.py", "N = {}"),
    ),
    "settings": (
        {"top": "", "parent": "", "body": "self.level = open('level.txt').read()"},
        ("level.txt", "{}"),
    ),
}


def test_a_trial_is_reused_only_while_all_that_it_loaded_is_unchanged(monkeypatch):
    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(text)

    def run():
        results = benchmark.run(table, methods, rounds=2, jobs=1, metric="mae", out="out")
        return results.summary.set_index("method")["test_mean"].round(-2).to_dict()

    table, methods = plane(), {way: f"pack.m{i}:Net" for i, way in enumerate(WAYS)}
    write("pack/__init__.py", "")
    write("site-packages/kit-1.5.dist-info/METADATA", "Name: kit\nVersion: 1.5\n")
    for i, (source, (file, text)) in enumerate(WAYS.values()):
        write(f"pack/m{i}.py", LEVELLED.format(**source))
        write(file, text.format(100))
    for folder in ("elsewhere", "site-packages"):
        monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert run() == dict.fromkeys(WAYS, 100)
    assert json.loads(Path("out/manifest.json").read_text())["versions"]["kit"] == "1.5"
    expected = dict.fromkeys(WAYS, 100)
    for edited in (["parent class", "settings"], ["import in fit"], [], ["installed package"]):
        before = stored("out")
        for way in edited:
            write(WAYS[way][1][0], WAYS[way][1][1].format(300))
            expected[way] = 300
        assert run() == expected
        if edited != ["installed package"]:  # those count for every later method in a worker
            assert len(stored("out").items() - before.items()) == 2 * len(edited)


ANNOTATED = """
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Plain:
    def __init__(self, level: ArrayLike = 0):
        self.level = level

    def fit(self, X: ArrayLike, y: ArrayLike):
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> ArrayLike:
        mean = np.full(len(X), float(self.level))
        return (mean, np.full(len(X), 2.0)) if return_std else mean


class Derived(Plain, BaseEstimator):
    pass


def make_plain(level: ArrayLike = 0) -> ArrayLike:
    return Plain(level)
"""


@pytest.mark.parametrize("origin", ["file", "notebook"])
def test_annotations_may_name_types_that_are_imported_for_type_checkers_only(origin):
    names = ["Plain", "Derived", "make_plain"]
    if origin == "file":
        Path("annotated.py").write_text(ANNOTATED)
        methods = [f"annotated.py:{name}" for name in names]
    else:
        exec(ANNOTATED, namespace := {"__name__": "__main__"})
        methods = [namespace[name] for name in names]
    params = {f"{name}.level": 3 for name in names}
    predictions = benchmark.run(plane(), methods, params=params, rounds=1).predictions
    assert list(predictions["method"].unique()) == names
    assert list(predictions["prediction"]) == pytest.approx([3] * len(predictions), abs=1e-5)
    assert set(predictions["sd"]) == {2}


POOLED = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from joblib import Parallel, delayed
from pool_level import LEVEL

FACTOR = {factor}


def compute_level():
    return FACTOR * LEVEL


class Pooled:
    def fit(self, X, y):
        self.level_ = sum(Parallel(2)([delayed(compute_level)()]))
        for context in (None, multiprocessing.get_context("spawn")):
            with ProcessPoolExecutor(1, context) as executor:
                self.level_ += executor.submit(compute_level).result()
        return self

    def predict(self, X):
        return np.full(len(X), self.level_ / 3)
"""


def test_a_process_pool_of_a_method_imports_that_methods_own_files():
    methods = {}
    for directory, factor, level in (("first", 1, 10), ("v2.0 é", 2, 100)):
        Path(directory).mkdir()
        Path(directory, "random.py").write_text(POOLED.format(factor=factor))
        Path(directory, "pool_level.py").write_text(f"LEVEL = {level}")
        methods[directory] = f"{directory}/random.py:Pooled"
    results = benchmark.run(plane(), methods, rounds=1, jobs=1)
    assert results.failures == {}
    means = results.predictions.groupby("method")["prediction"].mean()
    assert means.to_dict() == pytest.approx({"first": 10, "v2.0 é": 200})
