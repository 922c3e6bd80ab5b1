"""The few checks that keep an ordinary table from giving a false score.

Each looks at the training rows alone, and is seeded. docs/own-data.md says how often they fire.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmark.data.dataset import Array, Task

MIN_GROUPS = 5
_SAMPLE = 1000
_ID_NAME = re.compile(r"(.*[ _.-])?(?i:id|index|row ?names?)|.*[a-z](Id|ID)")
_TIME_NAME = re.compile(r"(?i:year|yr|quarter|month|week|day|date|time|period|t)")


class Observed(NamedTuple):
    """The training rows as numbers."""

    columns: list[Array]
    y: Array
    names: list[str]
    task: Task


def zero_padded_code(text: pd.Series) -> str | None:
    """A cell such as 02134, in a column with no decimals."""
    zeros = text[text.str.startswith(("0", " "))]
    padded = zeros[zeros.str.fullmatch(r" *0\d+ *")] if len(zeros) else zeros
    if padded.empty or text.str.contains(r"\d[.,]\d").any():
        return None
    return padded.iloc[0].strip()


def identifies_rows(column: pd.Series, unnamed: bool) -> str | None:
    """Why a typed column can only tell which row is which. `unnamed` is for a first column."""
    if column.dtype.name == "category":
        distinct, rows = len(column.cat.categories), column.count()
        if unnamed and distinct == rows:
            return "an unnamed row index"
        return "whose text is different in most rows" if distinct > max(20, rows / 2) else None
    if column.dtype.kind != "f":
        return None
    values = column.to_numpy()
    if not _are_whole(values[:_SAMPLE]) or _repeats(values[:_SAMPLE]):
        return None
    values = values[np.isfinite(values)]
    name = str(column.name)
    if len(values) < 20 or _tells_time(values, name) or "rank" in name.lower():
        return None
    if _count_up(values) or ((unnamed or _ID_NAME.fullmatch(name)) and not _repeats(values)):
        return "an unnamed row index" if unnamed else "which only numbers the rows"
    return None


def copies(seen: Observed) -> Array | None:
    """A code for each row, equal for copies, if many more repeat than chance would have it."""
    least = max(2, len(seen.y) // 100)
    hashes = np.zeros(len(seen.y), np.uint64)
    for position, column in enumerate((seen.y, *seen.columns)):
        hashes += _hashed(column, position)
        if position.bit_count() == 1 and _repeats(hashes) < least:
            return None
    repeats = _repeats(hashes)
    if repeats < least or len(hashes) - repeats < MIN_GROUPS:
        return None
    # Coarse columns would repeat if shuffled too, and give many rows that differ in one cell.
    random, shuffled, near = np.random.default_rng(0), np.zeros_like(hashes), 0
    for position, column in enumerate((seen.y, *seen.columns)):
        cells = _hashed(column, position)
        shuffled += random.permutation(cells)
        near = max(near, _repeats(hashes - cells) - repeats)
    return pd.factorize(hashes)[0] if repeats >= max(4 * _repeats(shuffled), near) else None


def followed_time(
    seen: Observed, rows: Array, dates: list[int], groups: Array | None
) -> int | None:
    """The column of dates or years in which neighbours have the most alike targets, if any do."""
    counted = [i for i, name in enumerate(seen.names) if _tells_time(seen.columns[i], name)]
    strengths = {}
    for position in dict.fromkeys(dates + counted):
        times = seen.columns[position]
        known = rows[~np.isnan(times[rows])]
        if len(known) < 0.9 * len(rows) or np.ptp(times[known]) == 0:
            continue
        shuffled = np.random.default_rng(0).permutation(known)  # ties may be sorted by the target
        order = shuffled[np.argsort(times[shuffled])]
        moments = np.cumsum(np.diff(times[order], prepend=times[order[0]]) > 0)
        if moments[-1] + 1 >= MIN_GROUPS:
            entities = _entities(seen, order, position, groups)
            y = _comparable(seen, order)
            strengths[position] = _dependence(y, moments, entities, seen.task, position in dates)
    best = max(strengths, key=strengths.__getitem__, default=None)
    return best if best is not None and strengths[best] > 0 else None


def giveaways(seen: Observed, rows: Array) -> list[str]:
    """The columns in whose order the target hardly varies between neighbours, clearest first."""
    random, classes = np.random.default_rng(0), seen.task == "classification"
    if len(rows) > _SAMPLE:  # a rare class must be in the sample
        strata = seen.y[rows].astype(int) if classes else np.zeros(len(rows), int)
        counts = np.bincount(strata)
        rows = rows[random.random(len(rows)) < (_SAMPLE / len(counts) / counts.clip(1))[strata]]
    rows = random.permutation(rows)
    y = _comparable(seen, rows)
    steps = _steps(y[np.argsort([column[rows] for column in seen.columns])], seen.task).sum(axis=1)
    steps -= len(np.unique(y)) - 1 if classes else 0  # each class has to begin somewhere
    likeness = 1 - steps / (_chance_steps(y, np.zeros(len(y), int), seen.task) or np.nan)
    found = np.flatnonzero(likeness >= (0.95 if classes else 0.98))
    return [seen.names[i] for i in found[np.argsort(-likeness[found], kind="stable")]]


def _dependence(
    y: Array, moments: Array, entities: Iterator[Array], task: Task, dated: bool
) -> float:
    """The greatest likeness of neighbours in time, overall or within one entity; 0 if by chance.

    A bare year may be a mere property, such as a car's, so it needs a series or a full panel.
    """
    rows, periods = len(y), moments[-1] + 1
    overall = _likeness(y, np.zeros(rows, int), task)
    if overall and (dated or periods == rows):
        return overall
    for codes in entities if dated or periods < rows else ():
        # Whole entities are sampled, so that neighbours stay neighbours.
        sample = np.flatnonzero(codes % (rows // (10 * _SAMPLE) + 1) == 0)
        sample = sample[np.argsort(codes[sample], kind="stable")]
        same = np.diff(codes[sample]) == 0
        once_each = (same & (np.diff(moments[sample]) == 0)).sum() <= 0.02 * len(sample)
        panel = once_each and rows >= max(2, 0.5 * (codes.max() + 1)) * periods
        within = _likeness(y[sample], codes[sample], task) if dated or panel else 0
        if found := within or (panel and _likeness(y[sample], codes[sample], task, pooled=True)):
            return found
    return 0


def _likeness(y: Array, entities: Array, task: Task, pooled: bool = False) -> float:
    """Von Neumann's ratio, as 1 for equal neighbours and 0 for neighbours no closer than any two
    rows of their entity, or if `pooled` of the table. A weak or chance likeness counts as 0."""
    same = np.diff(entities) == 0
    pairs = same.sum()
    chance = _chance_steps(y, np.zeros_like(entities) if pooled else entities, task)
    if pairs < 15 or chance < 1e-9:
        return 0
    likeness = 1 - _steps(y, task)[same].sum() / (
        chance * pairs / (len(y) - 1) if pooled else chance
    )
    # Two rows of a rare class may be neighbours by luck.
    unusual = len(y) - np.unique(y, return_counts=True)[1].max()
    return likeness if likeness > max(0.2, 3.5 / np.sqrt(pairs), 3 / unusual) else 0


def _steps(y: Array, task: Task) -> Array:
    steps = np.diff(y)
    return (steps != 0).astype(float) if task == "classification" else steps**2


def _chance_steps(y: Array, entities: Array, task: Task) -> float:
    """The expected sum of `_steps` if the rows of each entity were in random order."""
    sizes = np.bincount(entities).clip(1)
    if task == "regression":
        return 2 * ((y - (np.bincount(entities, y) / sizes)[entities]) ** 2).sum()
    classes = int(y.max()) + 1
    cells, counts = np.unique(entities * classes + y.astype(int), return_counts=True)
    return len(y) - (counts**2 / sizes[cells // classes]).sum()


def _comparable(seen: Observed, rows: Array) -> Array:
    """Classes as they are, and amounts as ranks, so that no outlier decides."""
    y = seen.y[rows]
    if seen.task == "classification":
        return y
    if len(y) > 2 * _SAMPLE:  # nearly as good, at a fraction of the cost
        return y.clip(*np.quantile(y[:: len(y) // _SAMPLE], [0.01, 0.99]))
    return pd.Series(y).rank().to_numpy()


def _entities(seen: Observed, order: Array, time: int, groups: Array | None) -> Iterator[Array]:
    """Codes that may tell a panel's entities apart: the first columns whose values repeat, and
    the first two and three of them together, as for a shop and an item."""
    if groups is not None:
        yield pd.factorize(groups[order])[0]
    repeating = (
        column
        for i, column in enumerate(seen.columns[:50])
        if i != time
        and (
            _are_whole(column[:_SAMPLE])
            or _repeats(column[:_SAMPLE]) > 0.4 * min(len(column), _SAMPLE)
        )
    )
    joint = np.zeros(len(order), int)
    for count, column in zip(range(1, 9), repeating, strict=False):
        codes = pd.factorize(column, use_na_sentinel=False)[0][order]
        yield codes
        if count <= 3:
            joint = pd.factorize(joint * (codes.max() + 1) + codes)[0]
            if count > 1:
                yield joint


def _are_whole(values: Array) -> bool:
    return not (values > np.floor(values)).any()


def _count_up(values: Array) -> bool:
    """Distinct whole numbers with few holes. Measurements would collide, as birthdays do."""
    return np.ptp(values) < 1.25 * len(values) and _are_whole(values) and not _repeats(values)


def _tells_time(values: Array, name: str) -> bool:
    """Years or counted steps, under a name that says so."""
    if not _TIME_NAME.fullmatch(name):
        return False
    return 1000 <= np.nanmin(values) <= np.nanmax(values) <= 2200 or _count_up(values)


def _repeats(values: Array) -> int:
    ordered = np.sort(values)
    return int((ordered[1:] == ordered[:-1]).sum())


def _hashed(column: Array, position: int) -> Array:
    """A hash of each cell. Their sum is a hash of the row."""
    bits = np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)  # -0.0 is 0.0
    return pd.util.hash_array(pd.util.hash_array(bits) + np.uint64(position))
