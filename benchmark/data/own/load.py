"""A user's own data: from a file, OpenML, a DataFrame or arrays to a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.dataset import Dataset
from benchmark.data.download import Downloader
from benchmark.data.openml import identify, is_openml
from benchmark.data.own.assemble import assemble
from benchmark.data.own.cells import Cells, from_frame, from_pair
from benchmark.data.own.formats import read_table
from benchmark.data.own.from_openml import GivenTable, from_openml
from benchmark.data.own.holdout import read_holdout, shares_names, starts_with_labels
from benchmark.data.own.roles import Roles
from benchmark.data.own.training import Training, read_training
from benchmark.errors import BenchError, DataError, UsageError
from benchmark.names import replace_surrogates


def load_own(
    given: Any, name: str, roles: Roles, downloader: Downloader, test: Any = None
) -> Dataset:
    """`given` is a path, a DataFrame, a pair (X, y), "openml:ID" or "openml-task:ID".

    `test` is any but OpenML. The notes say all that was assumed, dropped or left to impute.
    """
    return _load(given, name, roles, downloader, test, labelled=True)[0]


def load_to_predict(
    given: Any, name: str, roles: Roles, downloader: Downloader, rows: Any
) -> tuple[Dataset, pd.DataFrame]:
    """The dataset with `rows` as its test rows, which need no target; and `rows` as they are."""
    rows = pd.DataFrame(rows) if isinstance(rows, np.ndarray | list) else rows
    data, cells = _load(given, name, roles, downloader, rows, labelled=False)
    if isinstance(rows, pd.DataFrame) or not cells:
        return data, rows.copy()
    names = cells.headings if cells.headed else cells.names
    return data, cells.frame.set_axis(names, axis="columns").reset_index(drop=True)


def _load(
    given: Any, name: str, roles: Roles, downloader: Downloader, test: Any, labelled: bool
) -> tuple[Dataset, Cells | None]:
    label = str(given) if isinstance(given, str | Path) else name
    verbatim = bool(roles.group) or any(kind == "label" for _, kind in roles.types)
    with _blaming(label):
        if isinstance(given, str) and is_openml(given):
            if test is not None and identify(given)[0]:
                raise UsageError("a task has its own splits, so it takes no --test")
            table = from_openml(given, roles, downloader)
        else:
            cells = _read(given, roles.header, verbatim)
            table = GivenTable(cells, roles, {"source": _source(given)})
        notes = list(table.cells.notes)
        training = read_training(table.cells, table.roles, notes)
    further = held_out = None
    if test is not None:
        kind = "test table" if labelled else "input"
        with _blaming(str(test) if isinstance(test, str | Path) else f"the {kind} of {name}"):
            further = _read_test(test, roles.header, training)
            held_out = read_holdout(further, training, further.notes, labelled)
        notes += [f"{kind.capitalize()}: {note}" for note in further.notes]
    with _blaming(label):
        about = table.about | {"name": name, "title": table.about.get("title") or name}
        return assemble(training, held_out, notes, about, table.splits, table.warnings), further


@contextmanager
def _blaming(label: str) -> Iterator[None]:
    try:
        yield
    except BenchError as error:
        stop = "" if str(error).endswith((".", "?")) else "."
        raise type(error)(f"Cannot use {label}: {error}{stop}") from error
    except UnicodeEncodeError as error:
        raise DataError(
            f"Cannot use {label}: {error.object[:40]!a} is not valid Unicode."
        ) from error


def _read(given: Any, header: bool | None, verbatim: bool = True) -> Cells:
    if isinstance(given, pd.DataFrame):
        return from_frame(given)
    if isinstance(given, tuple):
        return from_pair(given)
    if not isinstance(given, str | Path):
        raise UsageError(f"give a path, a DataFrame or a pair (X, y), not {type(given).__name__}")
    return read_table(Path(given).expanduser(), header=header, verbatim=verbatim)


def _read_test(given: Any, header: bool | None, training: Training) -> Cells:
    """A few rows cannot show whether they have a header, but the training table's names can."""
    cells = _read(given, header)
    if header is not None or not isinstance(given, str | Path) or shares_names(cells, training):
        return cells
    if cells.headed:
        return _read(given, False) if starts_with_labels(cells, training) else cells
    headed = _read(given, True)
    return headed if shares_names(headed, training) else cells


def _source(given: Any) -> str:
    if isinstance(given, str | Path):
        return replace_surrogates(Path(given).name)
    return "arrays" if isinstance(given, tuple) else "DataFrame"
