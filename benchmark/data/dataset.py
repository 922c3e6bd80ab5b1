"""A dataset as every later stage sees it: numeric arrays and a description."""

import hashlib
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self
from weakref import WeakValueDictionary

import msgspec
import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Splits = tuple[tuple[Array, Array], ...]
Task = Literal["regression", "classification"]
_MAPS: WeakValueDictionary[tuple[Path, int], Array] = WeakValueDictionary()


class DatasetInfo(msgspec.Struct, frozen=True, kw_only=True):
    """What a report says about a dataset.

    `categorical` and `dates` are positions in `columns`, the features' names. `labels` names the
    classes in code order, and `class_counts` gives their rows, without those of a test file.
    `table_rows` counts the data rows of a user's table as given, before any was dropped.
    `warnings` must stand beside the scores.
    """

    name: str
    title: str
    task: Task
    rows: int
    features: int
    table_rows: int = 0
    collection: str = ""
    credit: str = ""
    licence: str = ""
    source: str = ""
    verified: bool = True
    generated: bool = False
    digest: str = ""
    classes: int = 0
    categorical: tuple[int, ...] = ()
    dates: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    target: str = ""
    time: str = ""
    group: str = ""
    labels: tuple[str, ...] = ()
    class_counts: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dataset:
    """Arrays by name, with their description.

    `X` is (rows, features) in float64, with NaN for a gap and a code for each text label. `y`
    holds targets or class codes. `groups`, if present, has a code per row. `train` and `test`,
    if present, have a row of indices for each split that the data come with. Read them
    through `splits`, since the shorter rows are padded with an index that is out of range.

    A user's data also have `rows`, each row's position from 0 among the data rows of its own
    table, and `labels 3` with the labels that the codes in column 3 of `X` stand for. They may
    have `times`, with no gaps, and `copies`, a code that is equal for rows that
    must stay on one side because they repeat each other or share a group.
    """

    info: DatasetInfo
    arrays: dict[str, Array]
    folder: Path | None = None

    @classmethod
    def build(cls, info: DatasetInfo, **arrays: Array) -> Self:
        """A dataset whose description carries the digest of its contents."""
        arrays = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        return cls(replace(info, digest=_digest(info, arrays)), arrays)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Map a saved dataset into memory, so that processes share one copy."""
        info = msgspec.json.decode((folder / "info.json").read_bytes(), type=DatasetInfo)
        maps = {file.stem: np.load(file, mmap_mode="r") for file in folder.glob("*.npy")}
        _MAPS.update({(folder, id(values)): values for values in maps.values()})
        return cls(info, {name: np.asarray(values) for name, values in maps.items()}, folder)

    def save(self, folder: Path) -> Dataset:
        folder.mkdir(parents=True, exist_ok=True)
        for name, values in self.arrays.items():
            np.save(folder / f"{name}.npy", values)
        (folder / "info.json").write_bytes(msgspec.json.encode(self.info))
        return replace(self, folder=folder)

    def is_intact(self) -> bool:
        return self.info.digest == _digest(self.info, self.arrays)

    @property
    def X(self) -> Array:
        return self.arrays["X"]

    @property
    def y(self) -> Array:
        return self.arrays["y"]

    @cached_property
    def classes(self) -> Array:
        """The distinct values of `y`, for classification."""
        return np.unique(self.y[~np.isnan(self.y)])

    @cached_property
    def truth(self) -> Array:
        """What predictions are scored against: amounts, or positions in `classes`."""
        return np.searchsorted(self.classes, self.y) if self.info.classes else self.y

    @cached_property
    def splits(self) -> Splits:
        """The training and test positions of each split that the data come with."""
        rows = len(self.y)
        sides = zip(self.arrays.get("train", ()), self.arrays.get("test", ()), strict=True)
        return tuple((train[train < rows], test[test < rows]) for train, test in sides)

    @property
    def stored_splits(self) -> int:
        return len(self.arrays.get("train", ()))


def split_arrays(splits: Splits, rows: int) -> dict[str, Array]:
    """The arrays from which a dataset of `rows` rows gives `splits` back."""
    arrays = {}
    for name, sides in zip(("train", "test"), zip(*splits, strict=True), strict=True):
        arrays[name] = np.full((len(sides), max(map(len, sides))), rows, np.int64)
        for padded, side in zip(arrays[name], sides, strict=True):
            padded[: len(side)] = side
    return arrays


def is_mapped(folder: Path) -> bool:
    """Whether this process still holds an array that was opened from `folder`."""
    return any(source == folder for source, _ in _MAPS)


def _digest(info: DatasetInfo, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(repr((info.task, info.categorical)).encode())
    for name, values in sorted(arrays.items()):
        digest.update(repr((name, values.shape, values.dtype.str)).encode())
        digest.update(values.data)
    return digest.hexdigest()
