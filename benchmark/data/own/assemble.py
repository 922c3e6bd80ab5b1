"""From typed training and test rows to the arrays and the description of one dataset."""

import shlex

import numpy as np
import pandas as pd

from benchmark.data.dataset import Array, Dataset, DatasetInfo, Splits, split_arrays
from benchmark.data.own import checks, labels
from benchmark.data.own.columns import count_gaps, type_of
from benchmark.data.own.dates import in_days
from benchmark.data.own.training import Part, Training
from benchmark.errors import DataError
from benchmark.names import abridged, counted

MAX_WARNINGS = 3


def assemble(
    training: Training,
    test: Part | None,
    notes: list[str],
    about: dict[str, str],
    splits: Splits = (),
    doubts: tuple[str, ...] = (),
) -> Dataset:
    """`about` has the description's name, title, source, credit and licence.

    `splits` count within the training table as given, and `doubts` are its source's warnings.
    """
    train = training.part
    parts, size = [train, test] if test else [train], len(train.rows)
    features = list(train.features.values())
    _describe(features, notes)
    X = np.empty((sum(len(part.rows) for part in parts), len(features)))
    columns = [[_as_numbers(column) for column in part.features.values()] for part in parts]
    for block, values in zip(np.split(X, [size]), columns, strict=False):
        _fill(block, values)
    arrays = {
        "X": X,
        "y": np.concatenate([_as_numbers(part.target) for part in parts]),
        "rows": np.concatenate([part.rows for part in parts]).astype(np.int64),
    }
    for i, column in enumerate(parts[-1].features.values()):
        if type_of(column) == "label":
            arrays[f"labels {i}"] = column.cat.categories.to_numpy(str)
    if train.groups is not None:
        arrays["groups"] = _group_codes(parts, bool(test or splits), notes)
    if train.times is not None:
        arrays["times"] = np.concatenate([_as_numbers(part.times) for part in parts])
    names = [str(column.name) for column in features]
    seen = checks.Observed(columns[0], arrays["y"][:size], names, training.task)
    fresh = _add_copies(seen, arrays, notes)
    if train.times is None:
        time = _add_times(seen, fresh, features, arrays, notes)
    else:
        time = str(train.times.name)
    warnings = [
        f"{name!r} alone all but gives the target. If it is derived from the target or known only "
        f"afterwards, give --drop {shlex.quote(name)}."
        for name in checks.giveaways(seen, fresh)
        if name != time
    ]
    if test:
        arrays["train"], arrays["test"] = np.split(np.arange(len(arrays["y"]))[None], [size], 1)
        _describe_test(arrays, size, notes)
    elif splits:
        arrays |= split_arrays(_among_kept(splits, train.rows, training.table_rows), size)
    classes = parts[-1].target.cat.categories if training.task == "classification" else ()
    counts = np.bincount(train.target.cat.codes, minlength=len(classes)) if len(classes) else ()
    info = DatasetInfo(
        **about,  # type: ignore[arg-type]
        collection=about["source"],
        task=training.task,
        rows=len(arrays["y"]),
        features=len(features),
        table_rows=training.table_rows,
        classes=len(classes),
        categorical=tuple(i for i, column in enumerate(features) if type_of(column) == "label"),
        dates=tuple(i for i, column in enumerate(features) if type_of(column) == "date"),
        columns=tuple(names),
        target=str(train.target.name),
        time=time,
        group="" if train.groups is None else str(train.groups.name),
        labels=tuple(classes),
        class_counts=tuple(map(int, counts)),
        notes=tuple(notes),
        warnings=(*doubts, *warnings[:MAX_WARNINGS]),
    )
    return Dataset.build(info, **arrays)


def _among_kept(splits: Splits, kept: Array, table_rows: int) -> Splits:
    """Each row stays on its side, under the position that it has once others are dropped."""
    positions = np.full(table_rows, -1)
    positions[kept] = np.arange(len(kept))
    moved = [(positions[train], positions[test]) for train, test in splits]
    splits = tuple((train[train >= 0], test[test >= 0]) for train, test in moved)
    for number, (train, test) in enumerate(splits, 1):
        if not (len(train) and len(test)):
            raise DataError(f"its split {number} has no usable row to train on or none to test on")
    return splits


def _add_copies(seen: checks.Observed, arrays: dict[str, Array], notes: list[str]) -> Array:
    """Returns the training rows that repeat no earlier one, as copies would mislead each check."""
    size, copies = len(seen.y), checks.copies(seen)
    if copies is None:
        return np.arange(size)
    codes = np.append(copies, copies.max() + 1 + np.arange(len(arrays["y"]) - size))
    if "groups" in arrays:
        codes = _connected(codes, arrays["groups"])
    if codes[:size].max() + 1 >= checks.MIN_GROUPS:
        arrays["copies"] = codes
    else:
        notes.append("Rows repeat in so many groups that their copies cannot be kept together.")
    return np.unique(copies, return_index=True)[1]


def _connected(copies: Array, groups: Array) -> Array:
    """A code for each row, equal for rows that copies and groups link."""
    from scipy.sparse import coo_array, csgraph

    size = len(copies)
    links = coo_array((np.ones(size), (copies, groups + size)), shape=(2 * size, 2 * size))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][copies])[0]


def _add_times(
    seen: checks.Observed,
    rows: Array,
    features: list[pd.Series],
    arrays: dict[str, Array],
    notes: list[str],
) -> str:
    """Returns the name of the column that the target follows, if there is one."""
    dates = [i for i, column in enumerate(features) if type_of(column) == "date"]
    position = checks.followed_time(seen, rows, dates, arrays.get("groups"))
    if position is None:
        return ""
    times, name = arrays["X"][:, position], seen.names[position]
    if gaps := np.isnan(seen.columns[position]).sum():
        notes.append(
            f"{name!r} is empty in {counted(gaps, 'row')}, which count as the earliest; "
            f"--time {shlex.quote(name)} drops them."
        )
    arrays["times"] = np.nan_to_num(times, nan=np.nanmin(seen.columns[position]))
    return name


def _fill(block: Array, columns: list[Array]) -> None:
    """A few thousand rows at a time, which stay in the processor's cache."""
    for start in range(0, len(block), 4096):
        block[start : start + 4096] = np.array([c[start : start + 4096] for c in columns]).T


def _as_numbers(column: pd.Series) -> Array:
    if type_of(column) == "label":
        return labels.codes(column)
    return (in_days(column) if type_of(column) == "date" else column).to_numpy(float)


def _describe(features: list[pd.Series], notes: list[str]) -> None:
    kinds = {
        word: [str(column.name) for column in features if type_of(column) == kind]
        for kind, word in (("number", "numeric"), ("label", "text"), ("date", "date"))
    }
    types = ", ".join(f"{len(names)} {kind}" for kind, names in kinds.items() if names)
    rows = counted(len(features[0]), "row")
    notes.append(f"{rows}, {counted(len(features), 'feature')} ({types}).")
    for kind, use in (("text", "One-hot encoded"), ("date", "Counted in days")):
        if kinds[kind]:
            notes.append(f"{use}: {abridged(kinds[kind])}.")
    if gaps := [f"{c.name} ({count:,})" for c in features if (count := count_gaps(c))]:
        notes.append(f"Gaps are imputed from each training set in: {abridged(gaps)}.")


def _describe_test(arrays: dict[str, Array], size: int, notes: list[str]) -> None:
    notes.append(f"The test table has {counted(len(arrays['y']) - size, 'row')}.")
    rows = pd.util.hash_pandas_object(pd.DataFrame(arrays["X"]).assign(y=arrays["y"]), index=False)
    shared = {"Test rows that repeat a training row": rows.to_numpy()}
    if "groups" in arrays:
        shared["Test rows in the group of a training row"] = arrays["groups"]
    for what, codes in shared.items():
        if count := np.isin(codes[size:], codes[:size]).sum():
            notes.append(f"{what}: {count:,}.")


def _group_codes(parts: list[Part], split_given: bool, notes: list[str]) -> Array:
    columns = [part.groups for part in parts if part.groups is not None]
    codes, name = pd.factorize(pd.concat(columns))[0], columns[0].name
    if (count := columns[0].nunique()) < checks.MIN_GROUPS:
        raise DataError(f"{name!r} has {count} groups, where {checks.MIN_GROUPS} are needed")
    where = "of each fold" if split_given else "of each split"
    notes.append(f"Each of the {count:,} groups of {name!r} stays on one side {where}.")
    return codes
