"""Finding the header and the data among a file's first rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmark.data.dataset import Array
from benchmark.data.limits import check_cells
from benchmark.data.own.dates import is_date
from benchmark.data.own.spelling import is_gap, is_number, is_word
from benchmark.errors import DataError
from benchmark.names import counted

SAMPLE_ROWS = 200
type Rows = Sequence[Sequence[str]]


class Layout(NamedTuple):
    names: list[str]
    first_data_row: int
    headed: bool
    notes: list[str]


def find_layout(rows: Rows, header: bool | None = None) -> Layout:
    """Tell titles, the header and a row of units from the data, by the columns of numbers.

    `header` says whether there is one, and None leaves that to be inferred.
    """
    filled = {i: count for i, row in enumerate(rows) if (count := _filled(row))}
    if not filled:
        raise DataError("it is empty")
    if len(filled) == 1:
        raise DataError("it has only one row")
    body = [rows[i] for i in list(filled)[len(filled) // 2 :]]
    width = Counter(map(len, body)).most_common(1)[0][0]
    check_cells(len(rows), width)
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    numeric = [i for i, cells in enumerate(columns) if _mostly_numbers(cells)]

    def over_numbers(i: int) -> list[str]:
        return [rows[i][column] for column in numeric if column < len(rows[i])]

    def is_heading(i: int) -> bool:
        return any(map(is_word, over_numbers(i)))

    typical = median(map(_filled, body[:25]))
    wide = [i for i in filled if len(rows[i]) >= width - 1]
    full = [i for i in wide if filled[i] > typical / 2]
    if not full:
        raise DataError("its rows do not form a table")
    first, notes = full[0], []
    headings = list(takewhile(is_heading, full))
    if not headings:
        above = [i for i in wide if i < first and filled[i] > 1 and is_heading(i)]
        if above and not any(map(is_number, rows[above[-1]])):
            headings = above[-1:]  # most columns have no name
        elif header or _counts_from_zero(rows[first]):
            headings = [first]
        elif _is_unlike_data(rows[first], [rows[i] for i in full[1:]], numeric):
            headings = [first]
            notes.append(f"Row {first + 1} is taken for the header; --no-header makes it data.")

    if headings and header is not False:
        top = (
            max(headings, key=lambda i: sum(map(is_word, rows[i]))) if headings[1:] else headings[0]
        )
        names, start = _aligned(rows[top], body, width), top + 1
        units = len(numeric) > 1 and start in filled and is_heading(start)
        if units and not any(map(is_number, over_numbers(start))):
            start += 1
            notes.append(f"Row {start}, under the header, holds no numbers and is skipped.")
    else:
        titles = [i for i in filled if i < first and (is_heading(i) or len(rows[i]) != width)]
        top = start = max(titles, default=-1) + 1
        used = {i for row in rows[start:] for i, cell in enumerate(row) if cell.strip()}
        names = [f"column {i + 1}" if i in used else "" for i in range(width)]
        guess = "No header was found, so the columns are named by position; --header takes one."
        notes = [guess] if header is None else []
    if skipped := sum(i < top for i in filled):
        notes.insert(0, f"Skipped {counted(skipped, 'row')} above the table.")
    return Layout(names, start, start > top, notes)


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _mostly_numbers(cells: Sequence[str]) -> bool:
    others = [cell for cell in cells[:25] if not is_number(cell)]
    numbers = len(cells[:25]) - len(others)
    return numbers > 0 and numbers >= 4 * sum(not is_gap(cell) for cell in others)


def _counts_from_zero(row: Sequence[str]) -> bool:
    """The header that pandas writes for unnamed columns."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) > 2 and cells == [str(i) for i in range(len(cells))]


def _is_unlike_data(row: Sequence[str], below: Rows, numeric: list[int]) -> bool:
    """Whether a first row with no word over a number is a header all the same."""
    columns = list(zip(*(other for other in below if len(other) >= len(row)), strict=False))
    if not columns:
        return not numeric
    # Labels repeat down their columns; column names do not.
    recurs = {i: row[i] in columns[i] for i in sorted({*range(len(row))} - {*numeric})}
    # R and pandas leave the name of their row numbers empty.
    some = [i for i in numeric if i < len(row) and (i or row[i].strip())][:50]
    if not some:
        return sum(recurs.values()) <= len(recurs) / 2
    labels = [i for i in recurs if is_word(row[i]) and len({*columns[i]}) <= len(below) / 2]
    if any(recurs[i] for i in labels):
        return False
    if any(is_word(row[i]) and not is_date(row[i]) and is_date(columns[i][0]) for i in recurs):
        return True
    # Years and wavelengths rise from left to right, and are far from the values under them.
    names = _values([row[i] for i in some])
    if len(names) < (1 if labels else 3) or not all(np.diff(names) > 0):
        return False
    values = [under[np.isfinite(under)] for under in (_values(columns[i]) for i in some)]
    far = [
        abs(name - np.median(under)) > 2 * np.ptp(under) > 0
        for name, under in zip(names, values, strict=True)
        if len(under) >= 10
    ]
    years = len(names) > 1 and np.median(np.diff(names)) == 1 and 1800 < names[0] < 2100
    return years or sum(far) > len(names) / 2


def _values(cells: Sequence[str]) -> Array:
    return pd.to_numeric([cell.replace(",", ".") for cell in cells], errors="coerce").astype(float)


def _aligned(header: Sequence[str], body: Rows, width: int) -> list[str]:
    names = [" ".join(name.split()) for name in header]
    names[0] = names[0].removeprefix("# ")  # numpy.savetxt writes its header as a comment
    if len(names) == width + 1 and names[0] == "#":
        return names[1:]
    if len(names) == width - 1:
        ends_blank = not any(row[-1].strip() for row in body)
        return [*names, ""] if ends_blank else ["", *names]  # R gives its row names no heading
    if any(names[width:]):
        raise DataError(f"its header has {len(names)} names, but its rows have {width} cells")
    return names[:width]
