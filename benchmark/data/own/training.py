"""From the training table's cells to typed columns with roles. Every decision is made here."""

import re
from copy import replace
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmark.data.dataset import Array, Task
from benchmark.data.own import checks, labels
from benchmark.data.own.cells import Cells
from benchmark.data.own.columns import ColumnReader, count_gaps, type_of
from benchmark.data.own.roles import ColumnType, Roles, type_option
from benchmark.data.own.target import as_classes, find_task, read_target, stated_type
from benchmark.errors import DataError, UsageError
from benchmark.names import abridged, counted

MIN_ROWS = 20
_SUMMARY_ROW = r"(?i)\s*((grand )?totals?|sum|average|mean):?\s*"


@dataclass(frozen=True)
class Part:
    """The rows kept of one table. Features go by their position in the training table."""

    features: dict[int, pd.Series]
    target: pd.Series
    groups: pd.Series | None
    times: pd.Series | None
    rows: Array


@dataclass(frozen=True)
class Training:
    """The training rows, and what it takes to read a test table in the same way."""

    part: Part
    task: Task
    names: list[str]
    headed: bool
    reader: ColumnReader
    target: int
    group: int | None
    time: int | None
    table_rows: int


def read_training(cells: Cells, roles: Roles, notes: list[str]) -> Training:
    all_rows = cells.frame.index
    cells = without_summary_row(cells, notes)
    names, reader = cells.names, ColumnReader(cells.frame)
    dropped = {cells.find(name) for name in roles.drop}
    group, time = (cells.find(name) if name else None for name in (roles.group, roles.time))
    types = _stated_types(cells, roles)
    if dropped:
        notes.append(f"Dropped as asked: {abridged(names[i] for i in sorted(dropped))}.")
    unused = {i for i in range(len(names)) if not cells.headings[i] and is_blank(cells.columns[i])}
    marked = {*cells.ignored} - {*dropped, *types, group, time}
    marked -= {cells.find(roles.target)} if roles.target else set()
    if marked:
        listed = abridged(names[i] for i in sorted(marked))
        notes.append(f"Dropped, as the source marks it as no feature: {listed}; --type keeps it.")
    candidates = [i for i in range(len(names)) if i not in {*dropped, *marked, *unused, group}]
    if len(candidates) < 2:
        raise DataError("it has one column, where a target and at least one feature are needed")
    target = cells.find(roles.target) if roles.target else cells.target
    if target is None:
        target = [i for i in candidates if i != time][-1]
        notes.append(f"The target is the last column, {names[target]!r}; --target names another.")
    elif not roles.target and names[target] != "target":
        notes.append(f"The file marks {names[target]!r} as the target; --target names another.")
    if target in {*dropped, group, time}:
        raise UsageError(f"the target {names[target]!r} cannot be dropped, the group or the time")

    stated = types.get(target) or stated_type(roles, cells.columns[target])
    values = read_target(reader, cells.columns[target], stated)
    features = {i: reader.read(cells.columns[i], types.get(i)) for i in candidates if i != target}
    times = None if time is None else features.get(time)
    if time is not None and times is None:
        times = reader.read(cells.columns[time], types.get(time))
    if times is not None and type_of(times) == "label":
        raise DataError(
            f"the time column {times.name!r} holds neither dates nor numbers, but labels such as "
            f"{times.cat.categories[:1].tolist()}; {type_option(times.name, 'date')} or "
            f"{type_option(times.name, 'number')} reads it as such"
        )
    notes += reader.notes
    groups = None if group is None else cells.columns[group]
    part = usable_rows(
        Part(features, values, groups, times, all_rows.get_indexer(values.index)), notes, MIN_ROWS
    )

    values = part.target
    if type_of(values) == "label":
        values = labels.merge_spellings(values, notes)
    task = find_task(values, roles.task, notes)
    values = as_classes(values, notes) if task == "classification" else values
    # Numbering is judged on all rows, since those that were dropped leave holes in it.
    faults = {
        i: checks.identifies_rows(column, unnamed=i == 0 and not cells.headings[0])
        for i, column in features.items()
        if i not in types and i != time
    }
    features = _useful(part.features, faults, notes)
    part = replace(part, features=features, target=values)
    return Training(part, task, names, cells.headed, reader, target, group, time, len(all_rows))


def usable_rows(part: Part, notes: list[str], least: int) -> Part:
    """Without the rows that lack a target or a time. Blank rows go without a word."""
    keep = part.target.notna()
    if not keep.all():
        filled = np.any([c[~keep].notna() for c in part.features.values()], axis=0)
        if lost := int(np.sum(filled)):
            notes.append(f"Dropped {counted(lost, 'row')} with no target.")
    if part.times is not None and (untimed := keep & part.times.isna()).any():
        notes.append(f"Dropped {counted(untimed.sum(), 'row')} with no {part.times.name!r}.")
        keep &= ~untimed
    if keep.sum() < least:
        lacking = [c.name for c in (part.target, part.times) if c is not None and c.hasnans]
        having = f" that have {' and '.join(map(repr, lacking))}" if lacking else ""
        raise DataError(f"it has too few rows{having}: {keep.sum()}, where {least} are needed")
    whole = keep.all()

    def kept(column: pd.Series) -> pd.Series:
        if not whole:
            column = column[keep]
            column = column.cat.remove_unused_categories() if column.dtype == "category" else column
        if type_of(column) == "number" and (infinite := np.isinf(column.to_numpy())).any():
            row = column.index[infinite.argmax()]
            raise DataError(f"column {column.name!r} is infinite in row {row}")
        return column

    return Part(
        {i: kept(column) for i, column in part.features.items()},
        kept(part.target),
        None if part.groups is None else labels.as_groups(part.groups[keep]),
        None if part.times is None else kept(part.times),
        part.rows[keep.to_numpy()],
    )


def without_summary_row(cells: Cells, notes: list[str]) -> Cells:
    for position in range(min(3, cells.frame.shape[1])):
        column = cells.frame.iloc[:, position]
        if column.dtype.kind != "O":
            continue
        tail = column.tail(100).dropna().astype("str")
        if (tail := tail[tail.str.strip() != ""]).empty:
            continue
        last, row = tail.iloc[-1], tail.index[-1]
        if re.fullmatch(_SUMMARY_ROW, last) and (column == last).sum() == 1:
            notes.append(f"Dropped row {row}, a summary row labelled {last.strip()!r}.")
            return replace(cells, frame=cells.frame.drop(index=row))
    return cells


def is_blank(column: pd.Series) -> bool:
    present = column.dropna()
    return present.empty or (column.dtype == "str" and (present.str.strip() == "").all())


def _stated_types(cells: Cells, roles: Roles) -> dict[int, ColumnType]:
    for name, kind in roles.types:
        if kind not in ("number", "label", "date"):
            raise UsageError(f"the type of {name!r} must be number, label or date, not {kind!r}")
    return {cells.find(name): kind for name, kind in roles.types}


def _useful(
    features: dict[int, pd.Series], faults: dict[int, str | None], notes: list[str]
) -> dict[int, pd.Series]:
    empty = [i for i, column in features.items() if count_gaps(column) == len(column)]
    dropped = [f"Dropped as empty: {abridged(str(features[i].name) for i in empty)}."] * bool(empty)
    useful = {}
    for position, column in features.items():
        kind = type_of(column)
        if position in empty:
            continue
        if fault := faults.get(position):
            option = type_option(column.name, kind)
            dropped.append(f"Dropped {column.name!r}, {fault}; {option} keeps it.")
        else:
            useful[position] = labels.merge_spellings(column, notes) if kind == "label" else column
    if not useful:
        raise DataError(f"no feature is left beside the target. {' '.join(dropped[:3])}")
    notes += dropped
    return useful
