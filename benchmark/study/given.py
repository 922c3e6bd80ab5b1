"""Splits that users supply: a splitter, lists of positions, files of indices or a recipe."""

import glob
import re
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.data.dataset import Array, Dataset
from benchmark.errors import UsageError, describe
from benchmark.files import read_text
from benchmark.names import counted
from benchmark.papers.schema import Recipe
from benchmark.study.resampling import Rows


def from_python(given: Any, data: Dataset) -> tuple[Rows, ...]:
    """A splitter divides the rows that were kept. Positions count the table as it was given."""
    try:
        if not hasattr(given, "split"):
            return _kept([(train, test) for train, test in given], data)
        groups = [data.arrays["groups"]] if "groups" in data.arrays else []
        return _checked(list(given.split(data.X, data.y, *groups)), len(data.y))
    except (TypeError, ValueError) as error:
        raise UsageError(
            "splits must be a scheme's name, a splitter or a list of (train, test) positions. "
            + describe(error)
        ) from error


def from_files(folder: Path, train: str, test: str, base: int, data: Dataset) -> tuple[Rows, ...]:
    """A side that has no file takes the rows that the other leaves."""
    trains, tests = (_read(folder, pattern, base) if pattern else [] for pattern in (train, test))
    every = np.arange(_table_rows(data))
    trains = trains or [np.setdiff1d(every, rows) for rows in tests]
    tests = tests or [np.setdiff1d(every, rows) for rows in trains]
    if len(trains) != len(tests):
        raise UsageError(
            f"there are training rows for {counted(len(trains), 'split')}, and test rows for "
            f"{len(tests)}."
        )
    try:
        return _kept(list(zip(trains, tests, strict=True)), data)
    except UsageError as error:
        raise UsageError(f"{error} Indices count from {base}; index_base changes that.") from error


def from_recipe(recipe: Recipe, count: int, fraction: float, data: Dataset) -> tuple[Rows, ...]:
    random, rows = getattr(np.random, recipe.generator)(recipe.seed), _table_rows(data)
    orders = (random.permutation(rows) for _ in range(count))
    return _kept([np.split(order, [round(fraction * rows)]) for order in orders], data)


def first_rows(count: int, data: Dataset) -> tuple[Rows, ...]:
    if count >= (total := _table_rows(data)):
        raise UsageError(f"train_rows is {count:,}, which leaves none of {total:,} rows to test.")
    return _kept([np.split(np.arange(total), [count])], data)


def _read(folder: Path, pattern: str, base: int) -> list[Array]:
    """A line for each split, unless each line has one index. A pattern names several files."""
    path = Path(pattern).expanduser()
    found = glob.glob(str(path), root_dir=folder) if "*" in pattern else []  # noqa: PTH207
    splits = []
    for name in sorted(found, key=lambda f: [*map(int, re.findall(r"\d+", f))]) or [str(path)]:
        lines = [re.findall(r"[^\s,;]+", line) for line in read_text(folder / name).splitlines()]
        lines = [cells for cells in lines if cells]
        if all(len(cells) == 1 for cells in lines):
            lines = [[cells[0] for cells in lines]]
        try:
            splits += [np.array(cells, float) - base for cells in lines]
        except ValueError as error:
            raise UsageError(f"{name} must hold only row numbers: {error}.") from error
    return splits


def _table_rows(data: Dataset) -> int:
    return data.info.table_rows or len(data.y)


def _kept(splits: list[Any], data: Dataset) -> tuple[Rows, ...]:
    """From positions in the user's table to rows of `data`, less those that were dropped."""
    place = np.full(_table_rows(data), -1)
    place[data.arrays.get("rows", slice(None))] = np.arange(len(data.y))
    mapped = [[place[side] for side in split] for split in _checked(splits, len(place))]
    return _checked([[side[side >= 0] for side in split] for split in mapped], len(data.y))


def _checked(splits: list[Any], rows: int) -> tuple[Rows, ...]:
    if not splits:
        raise UsageError("No split was given.")
    checked = []
    for number, split in enumerate(splits, start=1):
        train, test = (_positions(np.asarray(side), rows, f"Split {number}") for side in split)
        if len(shared := np.intersect1d(train, test)):
            raise UsageError(f"Split {number} has row {shared[0]} on both sides.")
        checked.append((train, test))
    return tuple(checked)


def _positions(side: Array, rows: int, split: str) -> Array:
    if side.dtype == bool and side.shape == (rows,):
        side = np.flatnonzero(side)
    if side.ndim != 1 or not side.size or side.dtype.kind not in "iuf":
        raise UsageError(f"{split} needs a list of positions on each side, and neither empty.")
    if (wrong := (side % 1 != 0) | (side < 0) | (side >= rows)).any():
        raise UsageError(f"{split} has position {side[wrong][0]:g}, outside 0 to {rows - 1}.")
    return side.astype(np.intp)
