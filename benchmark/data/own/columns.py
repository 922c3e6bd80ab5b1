"""Giving each column its type: numbers (float64), dates (datetime) or labels (category)."""

from collections import Counter
from functools import cached_property

import pandas as pd
import pyarrow as pa
from pyarrow import compute

from benchmark.data.own import checks, dates, numbers, spelling
from benchmark.data.own.labels import as_labels
from benchmark.data.own.roles import ColumnType, type_option
from benchmark.errors import DataError

_SAMPLE = 500


def type_of(column: pd.Series) -> ColumnType:
    """The type of a column that has been read."""
    return "number" if column.dtype.kind == "f" else "date" if column.dtype.kind == "M" else "label"


def count_gaps(column: pd.Series) -> int:
    return int(column.array.isna().sum())


class ColumnReader:
    """Reads one table's columns. A spelling with two readings is settled by the other columns,
    and failing that by `model`, the training table's reader."""

    def __init__(self, frame: pd.DataFrame, model: ColumnReader | None = None) -> None:
        self.frame, self.model = frame, model
        self.notes: list[str] = []

    def all_numbers(self) -> pd.DataFrame:
        """Every column as numbers, without the rows and the unnamed columns that are blank."""
        typed = [self.read(column, "number") for _, column in self.frame.items()]
        kept = [column for column in typed if column.name or column.notna().any()]
        if not kept:
            raise DataError("it holds no values")
        return pd.concat(kept, axis="columns").dropna(how="all")

    def read(self, column: pd.Series, stated: ColumnType | None = None) -> pd.Series:
        """Raises DataError, naming the row, for a cell that does not fit or has two readings."""
        kind = column.dtype.kind
        if stated == "label":
            return as_labels(column)
        if kind == "m":
            column, kind = column.astype("timedelta64[us]") / pd.Timedelta(days=1), "f"
        if isinstance(column.dtype, pd.PeriodDtype):
            column, kind = column.dt.to_timestamp(), "M"
        if kind == "M":
            column = pd.to_datetime(column, utc=True, cache=False)
            return dates.in_days(column) if stated == "number" else column
        if (kind in "iuf" and stated != "date") or (kind == "b" and stated == "number"):
            return column if column.dtype == float else column.astype(float)
        if stated is None and (kind == "b" or column.dtype == "category"):
            return self._declared_text(as_labels(column))
        text = as_labels(column).astype("str") if kind in "iuf" else column.astype("str")
        return self._text(text, stated)

    def _declared_text(self, labels: pd.Series) -> pd.Series:
        """Text stays text, but for dates, which pandas.read_csv leaves as text."""
        if len(labels.cat.categories) and all(map(dates.is_date, labels.cat.categories[:_SAMPLE])):
            found = self._dates(labels.astype("str").dropna())
            if found.notna().all():
                return found.reindex(labels.index)
        return labels

    def _text(self, text: pd.Series, stated: ColumnType | None) -> pd.Series:
        if stated is None and _is_wordy(text):
            return as_labels(text)
        if stated is None and (code := checks.zero_padded_code(text)):
            self.notes.append(
                f"{text.name!r} holds labels, as {code!r} has a leading zero; "
                f"{type_option(text.name, 'number')} reads it as numbers."
            )
            return as_labels(text.mask(text.str.strip().isin(spelling.NUMERIC_GAPS)))
        if stated != "date" and (values := _cast(text, pa.float64())) is not None:
            may_be_thousands = text.head(_SAMPLE).dropna().str.fullmatch(spelling.WITH_COMMA).all()
            if not (may_be_thousands and (values % 1 > 0).any() and self.decimal_mark == ","):
                return values
        if stated != "number" and (found := _cast(text, pa.timestamp("us"))) is not None:
            return found.dt.tz_localize("UTC")
        present = _present(text)
        if stated == "date" or (not stated and dates.look_like_dates(present).mean() >= 0.8):
            found = self._dates(present)
            if stated or found.notna().mean() >= 0.8:
                _refuse_strays(present[found.isna()], "dates", stated)
                return found.reindex(text.index)
        bare = numbers.bare(present)
        is_number = bare.str.fullmatch(spelling.NUMBER)
        if stated or is_number.all() or _are_slips(present[~is_number], bare[is_number]):
            _refuse_strays(present[~is_number], "numbers", stated)
            return numbers.read_numbers(bare, lambda: self.decimal_mark).reindex(text.index)
        if is_number.mean() > 0.5:
            word = present[~is_number].iloc[0]
            self.notes.append(f"{text.name!r} holds labels, as it has {word!r} among its numbers.")
        return as_labels(text)

    def _dates(self, present: pd.Series) -> pd.Series:
        readings = dates.readings(present)
        whole = {first: found for first, found in readings.items() if found.notna().all()}
        if not whole:
            return max(readings.values(), key=pd.Series.count)
        return whole[dates.settle(present, whole, self.day_first if len(whole) > 1 else None)]

    @cached_property
    def decimal_mark(self) -> str:
        """The one that the table's columns prove, if they agree."""
        marks = set()
        for _, column in self.frame.head(2000).items():
            if column.dtype == "str" and column.str.contains("[.,]").any():
                marks.add(numbers.proven_mark(numbers.bare(_present(column))))
            elif column.dtype.kind == "f" and (column % 1 > 0).any():
                marks.add(".")
        marks.discard("")
        if not marks and self.model:
            return self.model.decimal_mark
        return marks.pop() if len(marks) == 1 else ""

    @cached_property
    def day_first(self) -> bool | None:
        """Whether the table's dates put the day first, if any of them proves it."""
        for _, column in self.frame.items():
            if column.dtype.kind != "O":
                continue
            sample = _present(column.head(_SAMPLE).astype("str"))
            if len(sample) and dates.look_like_dates(sample).all():
                readings = dates.readings(_present(column.astype("str")))
                whole = [first for first, found in readings.items() if found.notna().all()]
                if len(readings) == 2 and len(whole) == 1:
                    return whole[0]
        return self.model.day_first if self.model else None


def _cast(text: pd.Series, kind: pa.DataType) -> pd.Series | None:
    """The quick way, for a column that a program wrote."""
    cells = pa.array(text)

    def cast(cells: pa.Array) -> pa.Array:
        gaps = compute.is_in(cells, pa.array(spelling.USUAL_GAPS))
        return compute.if_else(gaps, None, cells).cast(kind)

    try:
        cast(cells[:50])  # a cast that fails does not stop at the first fault
        return pd.Series(cast(cells).to_numpy(zero_copy_only=False), text.index, name=text.name)
    except pa.ArrowInvalid:
        return None


def _present(text: pd.Series) -> pd.Series:
    text = spelling.tidy(text.dropna())
    return text[~text.str.lower().isin(spelling.NUMERIC_GAPS)]


def _is_wordy(text: pd.Series) -> bool:
    """Whether a sample shows that the column is plainly neither numbers nor dates."""
    sample = Counter(text.iloc[:: len(text) // 100 + 1].dropna().tolist())
    present = {cell: rows for cell, rows in sample.items() if not spelling.is_gap(cell)}
    words = (n for cell, n in present.items() if spelling.is_word(cell) and not dates.is_date(cell))
    return sum(words) > 0.8 * sum(present.values())


def _are_slips(words: pd.Series, numerals: pd.Series) -> bool:
    """Whether the words are faults in a column of numbers, and not labels in their own right."""
    share = len(words) / (len(words) + len(numerals))
    if numerals.nunique() <= 20 and len(words) > 1 and words.value_counts().iloc[0] > 1:
        return False  # levels such as 0, 1, 2 and "3+"
    whole = numerals.str.fullmatch(r"\d+").all()
    if whole and words[words.str.contains(r"[A-Za-z].*\d|\d\d[A-Z]$")].nunique() >= 3:
        return False  # codes such as 17599 and "PC 17599"
    return share <= 0.2 or (share < 0.8 and numerals.nunique() > 20)


def _refuse_strays(strays: pd.Series, holds: str, stated: ColumnType | None) -> None:
    if strays.empty:
        return
    more = f" (and {len(strays) - 1:,} more such cells)" if len(strays) > 1 else ""
    other = "drop the column" if stated else f"give {type_option(strays.name, 'label')} or --drop"
    raise DataError(
        f"column {strays.name!r} holds {holds}, but row {strays.index[0]} has "
        f"{strays.iloc[0]!r}{more}; correct or empty the cell, or {other}"
    )
