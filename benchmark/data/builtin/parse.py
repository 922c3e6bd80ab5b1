"""From a card's files to its dataset, refusing anything that is not that dataset."""

__lazy_modules__ = ["benchmark.data.own.columns", "benchmark.data.own.formats"]

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from benchmark.data.builtin.cards import Card
from benchmark.data.builtin.generated import GENERATORS
from benchmark.data.dataset import Array, Dataset
from benchmark.data.own.columns import ColumnReader
from benchmark.data.own.formats import read_table
from benchmark.errors import DataError, describe

TOLERANCE = 1e-5


class FingerprintError(DataError):
    """The shape is right, but the values are not those of the card."""


def generate(card: Card) -> Dataset:
    X, y = GENERATORS[card.generator](card.rows)
    return Dataset.build(card.describe("generated"), **_with_layout(card, X, y))


def parse(card: Card, files: Sequence[Path], target: int | None = None) -> dict[str, Array]:
    """The card's arrays, after checking their shape and, if the card has one, the fingerprint."""
    if card.variable:
        return _read_realisations(card, files[0])
    values = _read_numbers(card, files)
    spare = values.shape[1] - card.features - 1
    # Where the fingerprint may be overruled, the shape is the only check left.
    if len(values) != card.rows or spare < 0 or (spare and card.second_hand):
        raise DataError(
            f"expected {card.rows:,} rows of {card.features} features and a target, "
            f"found {len(values):,} rows of {values.shape[1]} columns"
        )
    if not np.isfinite(values).all():
        raise DataError("it has gaps or infinite values")
    target = card.target if target is None else target
    X, y = np.delete(values, target, axis=1)[:, : card.features], values[:, target]
    if card.task == "classification" and (classes := len(np.unique(y))) != 2:
        raise DataError(f"expected 2 classes, found {classes:,}")
    if card.fingerprint:
        _check_fingerprint(card, np.column_stack([X, y]))
    return _with_layout(card, X, y)


def cache_key(card: Card) -> str:
    """Changes with the card and with the code that reads its files."""
    return hashlib.sha256(msgspec.json.encode(card) + _code_digest()).hexdigest()[:16]


@cache
def _code_digest() -> bytes:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).digest()


def fingerprint(values: Array) -> Array:
    """Per column: the mean, the sd, and a mean weighted by position, which notices reordering."""
    weighted = np.average(values, axis=0, weights=np.arange(1, len(values) + 1))
    return np.column_stack([values.mean(axis=0), values.std(axis=0), weighted])


def _check_fingerprint(card: Card, values: Array) -> None:
    expected = np.array(card.fingerprint)
    differs = (np.abs(fingerprint(values) - expected) > TOLERANCE * expected[:, [1]]).any(axis=1)
    if differs.any():
        column = int(differs.argmax())
        where = "the target" if column == card.features else f"feature {column + 1}"
        raise FingerprintError(
            f"the values or the row order of {where} differ from the published data"
        )


def _read_numbers(card: Card, files: Sequence[Path]) -> Array:
    frames = [ColumnReader(read_table(file, card.member).frame).all_numbers() for file in files]
    try:
        return np.concatenate([frame.to_numpy(np.float64) for frame in frames])
    except ValueError as error:
        raise DataError("its files differ in their number of columns") from error


def _with_layout(card: Card, X: Array, y: Array) -> dict[str, Array]:
    arrays = {"X": X, "y": y}
    if card.group is not None:
        arrays["groups"] = np.unique(X[:, card.group], return_inverse=True)[1]
    if card.train_rows:
        arrays["train"], arrays["test"] = np.split(np.arange(len(y))[None], [card.train_rows], 1)
    return arrays


def _read_realisations(card: Card, file: Path) -> dict[str, Array]:
    """One struct of a MATLAB file: points `x`, labels `t` and 1-based `train` and `test`."""
    from scipy.io import loadmat

    try:
        variables = loadmat(file, variable_names=[card.variable])
    except Exception as error:  # scipy raises many types for a damaged file
        raise DataError(f"it is not a MATLAB file ({describe(error)})") from error
    if card.variable not in variables:
        raise DataError(f"it holds no set named {card.variable}")
    try:
        struct = variables[card.variable][0, 0]
        X, y = struct["x"].astype(np.float64), struct["t"].ravel().astype(np.float64)
        train, test = (struct[part].astype(np.int64) - 1 for part in ("train", "test"))
        cases = np.hstack([train, test])
    except (IndexError, TypeError, ValueError) as error:
        raise DataError(f"{card.variable} is not a struct of x, t, train and test") from error
    expected = card.train_rows, card.rows - card.train_rows, card.features
    found = train.shape[1], test.shape[1], X.shape[1]
    if found != expected:
        raise DataError(f"expected (train, test, features) = {expected}, found {found}")
    indexed = cases.size and cases.min() >= 0 and cases.max() < len(X) == len(y)
    if not (indexed and np.isfinite(X).all() and set(y) == {-1, 1}):
        raise DataError(f"{card.variable} has gaps, labels other than ±1 or indices out of range")
    return {"X": X, "y": y, "train": train, "test": test}
