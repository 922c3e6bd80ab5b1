"""Choosing a dataset's resampling, from the request, the protocol and the data themselves."""

from typing import Any

import numpy as np

from benchmark.data.dataset import Array, Dataset
from benchmark.errors import UsageError
from benchmark.names import counted
from benchmark.papers.schema import Protocol
from benchmark.study import given
from benchmark.study.request import MOST_ROUNDS, Request
from benchmark.study.resampling import (
    Forward,
    Fresh,
    Given,
    KFold,
    OneRandom,
    Realisations,
    Resampling,
    Rows,
)

ROUNDS = FOLDS = 10
FORWARD_ROUNDS = 5
MOST_POSITIONS = 1_000_000_000
OWN_PROTOCOL = Protocol(stratify=True)


def for_own_data(data: Dataset, request: Request, timed: bool) -> tuple[Resampling, list[str]]:
    """With notes on what the data decided, each naming the option that undoes it.

    The data are `timed` if the user named their time column.
    """
    info, arrays, notes = data.info, data.arrays, []
    unasked = request.splits is None and not request.folds and not data.stored_splits
    scheme = "fixed" if data.stored_splits else "fresh"
    if timed or (unasked and info.time and not info.group):
        scheme = "fixed" if data.stored_splits else "forward"
    if info.time and not timed and request.splits != "forward":
        follows = f"The target follows the dates in {info.time!r}"
        if scheme == "forward":
            notes.append(f"{follows}, so splits go forward in time; --splits fresh shuffles.")
        elif request.splits is None or isinstance(request.splits, str):
            notes.append(f"{follows}, and these splits ignore them; --time does not.")
    groups = arrays.get("groups")
    shuffles = scheme != "forward" and request.splits != "forward"
    if "copies" in arrays and shuffles and not request.split_repeats:
        groups = arrays["copies"]
        repeats = counted(len(groups) - len(np.unique(groups)), "row")
        notes.append(
            ("Copies of a row" if info.group else f"{repeats} repeat another, and copies")
            + " stay on one side of every drawn split and fold; --split-repeats parts them."
        )
    if request.splits == "forward" and not info.time:
        order = f"by {info.columns[info.dates[0]]!r}" if len(info.dates) == 1 else "as the rows do"
        notes.append(f"Time is taken to run {order}; --time names a column.")
    return choose(data, OWN_PROTOCOL, request, scheme, groups=groups, timed=timed), notes


def choose(
    data: Dataset,
    protocol: Protocol,
    request: Request,
    scheme: str,
    *,
    rounds: int | None = None,
    groups: Array | None = None,
    splits: tuple[Rows, ...] = (),
    realisations: bool = False,
    timed: bool = False,
) -> Resampling:
    """The request overrules `scheme`, `rounds` and `splits`, which are the protocol's.

    If `timed`, the inner folds of given splits go forward in time.
    """
    if not isinstance(request.splits, str | None):
        scheme, splits, rounds = "fixed", given.from_python(request.splits, data), None
    elif (asked := request.splits or ("kfold" if request.folds else scheme)) != scheme:
        scheme, rounds = asked, rounds if asked in ("fixed", "fresh") else None
    elif request.folds:
        rounds = None
    rounds = request.rounds or rounds
    shared: dict[str, Any] = {"data": data, "seed": int(request.seed), "groups": groups}
    shared["stratify"] = protocol.stratify
    resampling: Resampling
    if scheme == "kfold":
        most = FOLDS if groups is None else min(FOLDS, len(np.unique(groups)))
        count = int(request.folds or protocol.folds or most)
        resampling = KFold(rounds=int(rounds or count), count=count, **shared)
    elif scheme == "forward":
        times = _times(data)
        most = max(1, min(FORWARD_ROUNDS, len(np.unique(times)) // 2))
        resampling = Forward(rounds=int(rounds or most), times=times, **shared)
    elif scheme == "fixed" and (splits or data.stored_splits) and not (realisations and not splits):
        label = "given" if splits or "rows" in data.arrays else "fixed"
        splits = splits or data.splits
        count = int(rounds or (len(splits) if len(splits) > 1 else ROUNDS))
        shared["times"] = _times(data) if timed else _order_followed(data, splits)
        resampling = Given(rounds=count, splits=splits, label=label, **shared)
    else:
        kind = Fresh if scheme == "fresh" else Realisations if realisations else OneRandom
        count = int(rounds or ROUNDS)
        resampling = kind(rounds=count, train_fraction=protocol.train_fraction, **shared)
    check_rounds(data, 1 if resampling.is_one_split else resampling.rounds)
    resampling.split(resampling.rounds - 1)  # a scheme that the data cannot serve says so now
    return resampling


def _times(data: Dataset) -> Array:
    """The time column, or the only date column that has no gaps, or else the rows' order."""
    if "times" in data.arrays:
        return data.arrays["times"]
    if len(data.info.dates) == 1:
        dates = data.X[:, data.info.dates[0]]
        return np.nan_to_num(dates, nan=np.nanmin(dates))
    return np.arange(len(data.y))


def _order_followed(data: Dataset, splits: tuple[Rows, ...]) -> Array | None:
    """An order in time that every split keeps to. One cut through the rows shows none."""
    orders = [data.arrays["times"]] if "times" in data.arrays else []
    orders += [np.arange(len(data.y))] if len(splits) > 1 else []
    for times in orders:
        if all(times[train].max() <= times[test].min() for train, test in splits):
            return times
    return None


def check_rounds(data: Dataset, rounds: int) -> None:
    """The store keeps every split's rows."""
    if rounds > (most := min(MOST_ROUNDS, MOST_POSITIONS // data.info.rows)):
        raise UsageError(f"{data.info.name} can have at most {most:,} splits; got {rounds:,}.")
