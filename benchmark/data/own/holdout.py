"""Reading a test table as the training table was read. Nothing is decided from its rows."""

from collections import defaultdict
from copy import replace

import numpy as np
import pandas as pd

from benchmark.data.own import labels, spelling
from benchmark.data.own.cells import Cells, loose
from benchmark.data.own.columns import ColumnReader, type_of
from benchmark.data.own.target import read_target
from benchmark.data.own.training import Part, Training, is_blank, usable_rows, without_summary_row
from benchmark.errors import DataError
from benchmark.names import abridged, counted

MIN_TEST_ROWS = 2


def read_holdout(cells: Cells, training: Training, notes: list[str], labelled: bool) -> Part:
    """Rows that are not `labelled` need only their features."""
    all_rows, model = cells.frame.index, training.part
    cells = without_summary_row(cells, notes)
    reader = ColumnReader(cells.frame, training.reader)
    roles = (training.target, training.group, training.time) if labelled else ()
    needed = {*model.features, *roles} - {None}
    places = _match(cells, training, notes, labelled)
    missing = [name for i, name in enumerate(training.names) if i in needed and i not in places]
    if missing and not cells.sparse:
        raise DataError(f"it lacks the training table's column {abridged(map(repr, missing))}")

    def raw(position: int) -> pd.Series:
        if position not in places:
            return pd.Series(0.0, cells.frame.index, name=training.names[position])
        return cells.columns[places[position]]

    features = {i: reader.read(raw(i), type_of(like)) for i, like in model.features.items()}
    if not labelled:
        return _to_predict(features, model, all_rows)
    target = read_target(reader, raw(training.target), type_of(model.target))
    if type_of(target) == "label":
        new = target.cat.categories.difference(model.target.cat.categories)
        target = target.cat.remove_categories(new[new.str.lower().isin(spelling.GAPS)])
    groups = None if training.group is None else raw(training.group)
    times = None
    if training.time is not None and model.times is not None:
        times = reader.read(raw(training.time), type_of(model.times))
    part = Part(features, target, groups, times, all_rows.get_indexer(target.index))
    part = usable_rows(part, notes, MIN_TEST_ROWS)

    part = replace(part, features=_under_known_codes(part.features, model))
    if training.task == "regression":
        return part
    classes = labels.extend(model.target, part.target)
    unseen = classes.value_counts(sort=False).iloc[len(model.target.cat.categories) :]
    listed = abridged(f"{label!r} ({counted(rows, 'row')})" for label, rows in unseen.items())
    if unseen.sum() == len(classes):
        known = abridged(map(repr, model.target.cat.categories))
        raise DataError(f"its classes, {listed}, are none of the training table's: {known}")
    if len(unseen):
        notes.append(f"No training row has class {listed}, so no method can predict it.")
    return Part(part.features, classes, part.groups, part.times, part.rows)


def _to_predict(features: dict[int, pd.Series], model: Part, all_rows: pd.Index) -> Part:
    """Such rows have no target, form a group of their own and come after all the others."""
    filled = np.any([column.notna() for column in features.values()], axis=0)
    features = {i: column[filled] for i, column in features.items()}
    if not len(index := next(iter(features.values())).index):
        raise DataError("it has no row to predict")
    for column in features.values():
        if type_of(column) == "number" and (infinite := np.isinf(column)).any():
            raise DataError(f"column {column.name!r} is infinite in row {infinite.idxmax()}")
    target = pd.Series(np.nan, index, name=model.target.name).astype(model.target.dtype)
    groups = None if model.groups is None else pd.Series("", index, name=model.groups.name)
    times = None if model.times is None else pd.Series(model.times.max(), index)
    rows = all_rows.get_indexer(index)
    return Part(_under_known_codes(features, model), target, groups, times, rows)


def _under_known_codes(features: dict[int, pd.Series], model: Part) -> dict[int, pd.Series]:
    return {
        i: labels.extend(like, features[i]) if type_of(like) == "label" else features[i]
        for i, like in model.features.items()
    }


def shares_names(cells: Cells, training: Training) -> bool:
    shared = {*map(loose, cells.names)} & {*map(loose, training.names)}
    return cells.headed and training.headed and len(shared) > len(training.names) / 2


def starts_with_labels(cells: Cells, training: Training) -> bool:
    """Whether what was taken for a header has a label of the training table in its place."""
    columns = training.part.features | {training.target: training.part.target}
    return any(
        type_of(columns[i]) == "label" and name in columns[i].cat.categories
        for i, name in enumerate(cells.names)
        if i in columns
    )


def _match(cells: Cells, training: Training, notes: list[str], labelled: bool) -> dict[int, int]:
    """The place in the test table of each training column that it has."""
    theirs = [
        i
        for i in range(cells.frame.shape[1])
        if i != cells.target and (cells.headings[i] or not is_blank(cells.columns[i]))
    ]
    places = {} if cells.target is None else {training.target: cells.target}
    ours = [i for i in range(len(training.names)) if i not in places]
    if not (cells.headed and training.headed):
        used = {*training.part.features, training.target, training.group, training.time}
        trimmed = [i for i in ours if i <= np.max([i for i in used if i is not None])]
        layouts = [ours, trimmed, [i for i in ours if i in used]]
        layouts += [[i for i in one if i != training.target] for one in layouts if not labelled]
        for columns in layouts:
            if len(columns) == len(theirs):
                return places | dict(zip(columns, theirs, strict=True))
        raise DataError(
            f"it has {counted(len(theirs) + len(places), 'column')} and the training table has "
            f"{len(training.names)}; without a header in both, columns are matched by position"
        )
    names = cells.names
    for spell in (str, loose):
        free = defaultdict(list)
        for place in sorted({*theirs} - {*places.values()}):
            free[spell(names[place])].append(place)
        for position in ours:
            if position not in places and (found := free[spell(training.names[position])]):
                places[position] = found.pop(0)
    if extra := sorted({*theirs} - {*places.values()}):
        notes.append(
            f"Ignored, as the training table lacks it: {abridged(names[i] for i in extra)}."
        )
    return places
