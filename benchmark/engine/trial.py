"""A trial, which is one fit of one entry on one split, and its outcome."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np

from benchmark.data.dataset import Array, Dataset
from benchmark.engine.preparation import Preparation
from benchmark.estimators._numerics.source import source_digest
from benchmark.methods.code import Code, Grid, Params
from benchmark.prediction import Output, Prediction

NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "llvmlite")

Status = Literal["ok", "failed", "timeout", "skipped"]
# What a trial returns beside its predictions for the test rows.
Extra = Literal["", "training rows", "surface"]


class Split(NamedTuple):
    """Positions of the training and the test rows."""

    train: Array
    test: Array
    digest: str

    @classmethod
    def of(cls, train: Array, test: Array) -> Self:
        kind = np.min_scalar_type(max(train.max(initial=0), test.max(initial=0)))
        train, test = train.astype(kind), test.astype(kind)
        content = f"{kind} {len(train)} ".encode() + train.tobytes() + test.tobytes()
        return cls(train, test, hashlib.sha256(content).hexdigest()[:32])


class Criterion(Protocol):
    """What a search needs of a metric."""

    @property
    def needs(self) -> Output: ...
    @property
    def sign(self) -> int: ...
    @property
    def digest(self) -> str: ...
    def scores(self, tests: Sequence[tuple[Array, Prediction]]) -> Array: ...


class Search(NamedTuple):
    """A grid to try on folds of the training rows, by the first criterion that the model serves."""

    grid: Grid
    folds: tuple[Split, ...]
    criteria: tuple[Criterion, ...]


@dataclass(frozen=True, eq=False)
class Trial:
    """The outcome depends on the fields up to `extra`, and `key` is their digest.

    `resources` are parameters that affect speed alone. `seconds` and `memory` are estimates.
    """

    data: Dataset
    code: Code
    split: Split
    params: Params
    seed: int = 0
    preparation: Preparation = field(default_factory=Preparation)
    search: Search | None = None
    extra: Extra = ""
    method: str = ""
    resources: Params = field(default_factory=dict)
    seconds: float = 0
    memory: float = 0

    @cached_property
    def key(self) -> str:
        inputs = [_runner_digest(), self.data.info.digest, self.code.digest, self.split.digest]
        choices: list[Any] = [sorted(self.params.items()), self.seed, self.preparation, self.extra]
        if self.preparation.raw:
            choices += [self.data.info.columns, self.data.info.dates]
        if self.search:
            grid, folds, criteria = self.search
            choices += [grid, [fold.digest for fold in folds], [c.digest for c in criteria]]
        return hashlib.sha256(json.dumps([inputs, choices]).encode()).hexdigest()[:32]

    def light_fields(self) -> dict[str, Any]:
        """All but the data and the code, which a worker need receive only once."""
        return {f.name: getattr(self, f.name) for f in fields(self)[2:]}


class Outcome(NamedTuple):
    """`params` is JSON, and includes `chosen`, a search's choice. `surface` is for a figure.

    `remark` is what the fitted model says of itself. `loaded` has the digest of each module and
    file that a user's method had loaded.
    """

    status: Status
    params: str
    error: str = ""
    remark: str = ""
    chosen: str = ""
    fit_seconds: float | None = None
    model_size: float | None = None
    test: Prediction | None = None
    train: Prediction | None = None
    surface: dict[str, Array] | None = None
    loaded: dict[str, str] | None = None


def failure(trial: Trial, error: str, status: Status = "failed") -> Outcome:
    return Outcome(status, json.dumps(trial.params), error)


def settings_of(grid: Grid) -> list[Params]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def best_setting(scores: Array, sign: int) -> int | None:
    """The row of `scores`, settings by folds, with the best mean; a tie goes to the earlier.

    A fold that no setting could be scored on is left out, and then a setting that lacks a score.
    """
    usable = scores[:, ~np.isnan(scores).all(axis=0)]
    if not usable.size or np.isnan(means := sign * usable.mean(axis=1)).all():
        return None
    return int(np.isclose(means, np.nanmax(means), rtol=1e-11, atol=0).argmax())


@cache
def library_versions() -> dict[str, str]:
    """Those on which every prediction depends."""
    return {name: version(name) for name in NUMERICAL_LIBRARIES}


@cache
def _runner_digest() -> str:
    return repr(library_versions()) + source_digest(Path(__file__).with_name("fitting.py"))
