"""An OpenML dataset or task as a user's table, with the roles and splits that OpenML gives it."""

import io
import re
from copy import replace
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmark.data.cache import Cache
from benchmark.data.dataset import Splits
from benchmark.data.download import Downloader, extract_plain_text
from benchmark.data.openml import DatasetDescription, OpenML, TaskDescription, data_file, identify
from benchmark.data.own import arff
from benchmark.data.own.cells import Cells
from benchmark.data.own.formats import read_table
from benchmark.data.own.roles import Roles
from benchmark.errors import DataError, UsageError, describe
from benchmark.names import abridged


@dataclass(frozen=True)
class GivenTable:
    """A table with all that its source says about it. `splits` count within the table's rows."""

    cells: Cells
    roles: Roles
    about: dict[str, str]
    splits: Splits = ()
    warnings: tuple[str, ...] = ()


def from_openml(given: str, roles: Roles, downloader: Downloader) -> GivenTable:
    """Nothing enters the cache until all of it has been read."""
    (is_task, number), cache = identify(given), Cache()
    with cache.writing(f"openml-task-{number}" if is_task else data_file(number)) as scratch:
        server = OpenML(downloader, scratch, cache.files)
        task, splits_file = server.fetch_task(number) if is_task else (None, None)
        dataset_id = task.dataset_id if task else number
        description, file = server.fetch_dataset(dataset_id)
        cells = read_table(file)
        splits: Splits = ()
        if task and splits_file:
            try:
                splits = _read_splits(splits_file)
                _check_splits(splits, task, len(cells.frame))
            except DataError as error:
                raise server.make_file_error(splits_file, str(error)) from error
        cache.keep_files(server.list_downloads())
    roles = _task_roles(task, cells, roles) if task else _dataset_roles(description, cells, roles)
    ignored = [name for joined in description.ignored for name in _names(joined, cells)]
    if len(targets := _names(description.target, cells)) > 1:
        ignored += targets  # one outcome is no feature for another
    cells.ignored = tuple(i for i, name in enumerate(cells.names) if name in ignored)
    source = f"OpenML task {number}" if task else f"OpenML {number}"
    about = {
        "title": description.name,
        "credit": description.credit,
        "licence": description.licence,
    }
    doubt = (
        f"OpenML lists dataset {dataset_id} as {description.status.replace('_', ' ')}, so it may "
        "have faults; look there for an active version."
    )
    warnings = () if description.status == "active" else (doubt,)
    return GivenTable(cells, roles, about | {"source": source}, splits, warnings)


def _names(joined: str, cells: Cells) -> list[str]:
    """OpenML joins names with commas, which a name may hold too."""
    if joined in cells.names:
        return [joined]
    return [name for part in joined.split(",") if (name := part.strip(" '\""))]


def _dataset_roles(description: DatasetDescription, cells: Cells, roles: Roles) -> Roles:
    if roles.target or not (targets := _names(description.target, cells)):
        return roles
    if len(targets) > 1:
        raise UsageError(
            f"OpenML gives it {len(targets)} targets, {abridged(map(repr, targets))}; "
            "--target names the one to predict"
        )
    return replace(roles, target=targets[0])


def _task_roles(task: TaskDescription, cells: Cells, roles: Roles) -> Roles:
    other_target = roles.target and cells.find(roles.target) != cells.find(task.target)
    if other_target or roles.task not in (None, task.task):
        raise UsageError(
            f"the task is {task.task} of {task.target!r}; for another target or task, "
            f"give openml:{task.dataset_id}"
        )
    cells.notes.append(f"The OpenML task sets the target, {task.target!r}, and the splits.")
    return replace(roles, target=task.target, task=task.task)


def _read_splits(file: Path) -> Splits:
    """Return the splits by repeat and then by fold, each side in the file's order."""
    header, *bodies = re.split(rb"(?im)^\s*@data\s*$", file.read_bytes(), maxsplit=1)
    if not bodies and not arff.START.match(header):
        reply = extract_plain_text(header.decode(errors="replace"))
        raise DataError(f"the server sent no splits, but the text {reply!r}")
    try:
        (body,) = bodies
        # A line for each row of each split is too many for the general reader.
        names = arff.read_arff(f"{header.decode()}\n@data").names
        types = {"type": "category", "rowid": np.int64, "repeat": np.int64, "fold": np.int64}
        lines = pd.read_csv(io.BytesIO(body), names=names, dtype=types, comment="%")
        return tuple(
            (
                fold.rowid[fold.type == "TRAIN"].to_numpy(),
                fold.rowid[fold.type == "TEST"].to_numpy(),
            )
            for _, fold in lines[list(types)].groupby(["repeat", "fold"])
        )
    except (ValueError, KeyError, DataError) as error:
        raise DataError(
            f"its file of splits is truncated or not understood ({describe(error)})"
        ) from error


def _check_splits(splits: Splits, task: TaskDescription, row_count: int) -> None:
    """Raise DataError unless `splits` are all of the task's, and each divides all the rows."""
    expected_count = {
        "crossvalidation": task.repeat_count * task.fold_count,
        "holdout": task.repeat_count,
        "leaveoneout": row_count,
    }.get(task.procedure, 0)
    if not splits or expected_count not in (0, len(splits)):
        raise DataError(f"its file holds {len(splits)} splits, not {expected_count or 'any'}")
    for number, (train, test) in enumerate(splits, start=1):
        rows = np.concatenate([train, test])
        if ((rows < 0) | (rows >= row_count)).any():
            raise DataError(f"its splits name rows beyond the {row_count:,} of its data")
        if np.isin(test, train).any():
            raise DataError(
                f"it tests on training rows; openml:{task.dataset_id} draws other splits"
            )
        # Only the author of a custom holdout can leave rows out.
        if not len(test) or (len(rows) < row_count and task.procedure != "customholdout"):
            raise DataError(
                f"its file of splits is truncated: split {number} has {len(train):,} training and "
                f"{len(test):,} test rows, and its data have {row_count:,}"
            )
