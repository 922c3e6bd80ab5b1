"""The Python interface's keywords, and their way into a request."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Protocol, TypedDict

import pandas as pd

from benchmark import units
from benchmark.data.dataset import Task
from benchmark.data.download import Downloader, offline_by_environment
from benchmark.data.own.roles import ColumnType, Roles
from benchmark.errors import UsageError
from benchmark.metrics import Metric, find_metric
from benchmark.names import SchemeName, abridged, replace_surrogates, suggest
from benchmark.observer import Observer
from benchmark.report.leaderboard import Spread
from benchmark.study.request import Named, Request, check_choice
from benchmark.study.running import Execution


class Estimator(Protocol):
    def fit(self, X: Any, y: Any, /) -> Any: ...
    def predict(self, X: Any, /) -> Any: ...


class Splitter(Protocol):
    def split(self, X: Any, y: Any, /) -> Iterable[tuple[Any, Any]]: ...


type Names = str | Sequence[str]
type Data = str | Path | pd.DataFrame | tuple[Any, Any]
type OneMethod = str | Estimator | Callable[..., Estimator]
type Methods = OneMethod | Sequence[OneMethod] | Mapping[str, OneMethod] | None
# One value for every dataset, or one for each by its name.
type ByDataset[T] = T | Mapping[str, T] | None


class _MethodOptions(TypedDict, total=False):
    params: Mapping[str, Any] | None
    grid: Mapping[str, Iterable[Any]] | None
    raw: Names
    scale_target: Names
    timeout: str | float | None
    offline: bool
    observer: Observer | None


class _StudyOptions(TypedDict, total=False):
    rounds: int | None
    tune: bool
    spread: Spread
    out: str | Path | None
    jobs: int | None
    cluster: str | None
    command: str


class TableOptions(_MethodOptions, total=False):
    metric: Names
    seed: int
    split_repeats: bool
    target: ByDataset[str | int]
    task: ByDataset[Task]
    group: ByDataset[str | int]
    time: ByDataset[str | int]
    drop: ByDataset[Names]
    types: ByDataset[Mapping[str, ColumnType]]
    header: ByDataset[bool]


class RunOptions(TableOptions, _StudyOptions, total=False):
    splits: SchemeName | Splitter | Iterable[tuple[Any, Any]] | None
    folds: int | None
    test: Data | None


class ReproduceOptions(_MethodOptions, _StudyOptions, total=False):
    datasets: Names
    methods: Methods
    large: bool


def check_names(function: str, options: Mapping[str, Any], known: type) -> None:
    for name in options.keys() - (allowed := known.__annotations__):
        raise TypeError(f"{function}() has no keyword {name!r}. {suggest(name, allowed)}")
    check_choice("spread", options.get("spread"), Spread)


def request(datasets: Any, methods: Any, options: Mapping[str, Any]) -> Request:
    given = {role.name: options.get(role.name) for role in fields(Roles)}
    apart: dict[str, Any] = {
        role: value for role, value in given.items() if _is_by_dataset(role, value)
    }
    shared = {role: value for role, value in given.items() if role not in apart}
    by_dataset = {
        str(name): _roles(shared | {role: value.get(name) for role, value in apart.items()})
        for value in apart.values()
        for name in value
    }
    plain = ("test", "splits", "split_repeats", "folds", "rounds", "seed", "tune")
    return Request(
        datasets=named(datasets),
        methods=named(methods),
        metrics=metrics(options.get("metric")),
        params=dict(options.get("params") or {}),
        grids=dict(options.get("grid") or {}),
        raw=_names(options.get("raw")),
        scale_target=_names(options.get("scale_target")),
        roles=_roles(shared),
        roles_by_dataset=by_dataset,
        **{name: options[name] for name in plain if options.get(name) is not None},
    )


def execution(options: Mapping[str, Any], dry_run: bool) -> Execution:
    timeout = options.get("timeout")
    seconds = None if timeout is None else units.parse_duration(timeout)
    return Execution(options.get("jobs"), options.get("cluster"), seconds, dry_run)


def downloader(options: Mapping[str, Any]) -> Downloader:
    offline = options.get("offline") or offline_by_environment()
    return Downloader(options.get("observer") or Observer(), offline)


def named(given: Any) -> tuple[Named, ...]:
    """One item, a list or a dict, as (name or None, item). A tuple (X, y) is one item."""
    if isinstance(given, Mapping):
        return tuple((replace_surrogates(str(name)), item) for name, item in given.items())
    is_pair = isinstance(given, tuple) and given and not isinstance(given[0], str | Path)
    is_pair = is_pair and not (hasattr(given[0], "predict") or callable(given[0]))
    if isinstance(given, list | tuple) and not is_pair:
        return tuple((None, item) for item in given)
    return () if given is None else ((None, given),)


def metrics(given: Names | None) -> tuple[Metric, ...]:
    names = (name for text in _names(given) for name in text.replace(",", " ").split())
    return tuple(dict.fromkeys(map(find_metric, names)))


def _names(given: Any) -> tuple[str, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else [] if given is None else [given]))


def _is_by_dataset(role: str, value: Any) -> Any:
    if isinstance(value, Mapping) and role == "types":  # itself a dict, by column
        return any(isinstance(inner, Mapping) for inner in value.values())
    return isinstance(value, Mapping)


def _get_column(role: str, value: Any) -> str | None:
    if len(columns := list(dict.fromkeys(_names(value)))) > 1:
        raise UsageError(f"{role} takes one column, but got {abridged(map(repr, columns))}.")
    return columns[0] if columns else None


def _roles(given: Mapping[str, Any]) -> Roles:
    target, group, time = (_get_column(r, given.get(r)) for r in ("target", "group", "time"))
    types = tuple((str(column), kind) for column, kind in (given.get("types") or {}).items())
    drop = _names(given.get("drop"))
    return Roles(target, given.get("task"), group, drop, time, types, given.get("header"))
