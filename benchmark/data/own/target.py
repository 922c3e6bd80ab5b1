"""The target: the task that it sets, and its classes."""

import pandas as pd

from benchmark.data.dataset import Task
from benchmark.data.own import labels, spelling
from benchmark.data.own.columns import ColumnReader, type_of
from benchmark.data.own.roles import ColumnType, Roles
from benchmark.errors import DataError, UsageError
from benchmark.names import abridged, counted

MAX_CLASSES = 100
MAX_DOUBTFUL_LEVELS = 20
FEW_CLASS_ROWS = 5


def read_target(reader: ColumnReader, cells: pd.Series, stated: ColumnType | None) -> pd.Series:
    target = reader.read(cells, stated)
    if type_of(target) == "label" and cells.dtype == "str":
        # NA may be North America or "not applicable", and no row is to be lost by a guess.
        return labels.as_labels(cells, gaps=spelling.GAPS - {"na", "n/a"})
    return target


def stated_type(roles: Roles, cells: pd.Series) -> ColumnType | None:
    """Regression takes labels that are numbers."""
    if roles.task != "regression" or cells.dtype.kind in "iufmM":
        return None
    sample = cells.dropna().head(200).astype("str")
    return "number" if sum(map(spelling.is_word, sample)) <= len(sample) / 2 else None


def find_task(target: pd.Series, stated: Task | None, notes: list[str]) -> Task:
    numeric, name = type_of(target) == "number", repr(target.name)
    if type_of(target) == "date":
        raise DataError(f"the target {name} holds dates; --target names another")
    if (levels := target.nunique()) == 1:
        fault = "constant" if numeric and stated != "classification" else "one class"
        raise DataError(f"the target {name} is {fault}: every row has {target.iloc[0]}")
    if stated == "regression" and not numeric:
        raise DataError(f"the target {name} holds labels, so it cannot be regressed on")
    if stated:
        task, reason = stated, "as asked"
    elif not numeric:
        task, reason = "classification", f"as {name} has {levels} labels"
    elif levels == 2:
        task, reason = "classification", f"as {name} has 2 values; --task overrules that"
    elif levels <= MAX_DOUBTFUL_LEVELS and (target % 1 == 0).all():
        raise UsageError(
            f"the target {name} has {levels} whole values, which may be classes or amounts; "
            "give --task classification or --task regression"
        )
    else:
        task = "regression"
        reason = f"as {name} has {levels:,} different numbers; --task overrules that"
    if task == "classification" and levels > MAX_CLASSES:
        raise DataError(
            f"the target {name} has {levels:,} classes, and the limit is {MAX_CLASSES}; "
            "--target names another, and --task regression takes numbers as amounts"
        )
    notes.append(f"The task is {task}, {reason}.")
    return task


def as_classes(target: pd.Series, notes: list[str]) -> pd.Series:
    """The target as labels. Numbers keep their own order, so that 10 follows 9."""
    if type_of(target) == "number":
        target = target.astype("category").cat.rename_categories(labels.spell)
    counts = target.value_counts(sort=False)
    if counts.max() < FEW_CLASS_ROWS or (counts >= 2).sum() < 2:
        raise DataError(
            f"the classes of {target.name!r} have too few rows: the largest two have "
            f"{' and '.join(map(str, counts.nlargest(2)))}; --target names another column"
        )
    if len(rare := counts[counts < FEW_CLASS_ROWS]):
        listed = abridged(f"{label!r} ({counted(rows, 'row')})" for label, rows in rare.items())
        notes.append(
            f"Kept, but too rare to be on both sides of every split and fold: class {listed}."
        )
    for label in counts.index[counts.index.str.lower().isin(spelling.GAPS)]:
        notes.append(
            f"{label!r} in {target.name!r} is a class of {counted(counts[label], 'row')}; "
            "if it marks a gap, empty those cells."
        )
    return target
