"""A table as it was read, before any column has a type or a role."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.limits import check_cells
from benchmark.errors import DataError, UsageError
from benchmark.names import suggest


@dataclass
class Cells:
    """`frame` has a row for each that pandas would count, indexed by its number in the file.

    Its text is still to be interpreted, but a category column was declared to hold text.
    """

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    headed: bool = True
    target: int | None = None  # the position of a target that the format itself marks
    ignored: tuple[int, ...] = ()  # the positions that the source marks as no features
    sparse: bool = False  # a column that is left out holds zeros

    @cached_property
    def headings(self) -> list[str]:
        given = map(str, self.frame.columns.tolist())
        return ["" if re.fullmatch(r"Unnamed: \d+", name) else name for name in given]

    @cached_property
    def names(self) -> list[str]:
        """A name for each column; one that has no heading goes by its position."""
        return [name or f"column {i}" for i, name in enumerate(self.headings, 1)]

    @cached_property
    def columns(self) -> list[pd.Series]:
        return [column for _, column in self.frame.set_axis(self.names, axis="columns").items()]

    def find(self, wanted: str) -> int:
        """By exact name, else whatever the case and spacing, else by position from 1."""
        names, wanted = self.names, str(wanted)
        for spell in (str, loose):
            found = [i for i, name in enumerate(names) if spell(name) == spell(wanted)]
            if len(found) == 1:
                return found[0]
            if found:
                positions = " and ".join(str(i + 1) for i in found)
                raise UsageError(f"{wanted!r} names columns {positions}; give the position instead")
        if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(names):
            return int(wanted) - 1
        advice = suggest(wanted, names)
        if not self.headed:
            advice = "No header was found: give a position from 1, or --header."
        raise UsageError(f"it has no column {wanted!r}. {advice}")


def loose(name: str) -> str:
    """What is left of a name without its case and spacing."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def from_frame(frame: pd.DataFrame) -> Cells:
    """A table whose columns come with types. A named index is a column too."""
    check_cells(*frame.shape)
    headed = list(frame.columns) != list(range(frame.shape[1]))
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    frame = frame.set_axis(range(1, len(frame) + 1)).infer_objects()
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU" and pd.api.types.infer_dtype(frame.iloc[:, position]) == "string":
            frame.isetitem(position, frame.iloc[:, position].astype("str").astype("category"))
    return Cells(frame, headed=headed)


def from_pair(pair: Sequence[Any]) -> Cells:
    if len(pair) != 2 or np.ndim(pair[0]) != 2 or np.shape(pair[1])[1:] not in ((), (1,)):
        raise UsageError("give a pair (X, y), with X of two dimensions and y of one")
    X, y = pair
    check_cells(*np.shape(X))
    frame = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
    if len(frame) != len(y):
        raise DataError(f"X has {len(frame):,} rows and y has {len(y):,}")
    # An array has one type for all its columns, so text there may well be numbers.
    text = not isinstance(X, pd.DataFrame) and any(dtype.kind == "O" for dtype in frame.dtypes)
    cells = from_frame(frame)
    if text:
        cells.frame = cells.frame.astype("str")
    target = from_frame(pd.DataFrame({"y": y.array if isinstance(y, pd.Series) else np.ravel(y)}))
    cells.target = cells.frame.shape[1]
    cells.frame.insert(cells.target, "target", target.frame["y"], allow_duplicates=True)
    return cells
