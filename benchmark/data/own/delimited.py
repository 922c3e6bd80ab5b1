"""Text tables with commas, semicolons, tabs, bars or white space between the cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from benchmark.data.limits import check_cells
from benchmark.data.own import spelling
from benchmark.data.own.cells import Cells
from benchmark.data.own.layout import SAMPLE_ROWS, Rows, find_layout
from benchmark.errors import DataError

DELIMITERS = "\t;|,"
_SAMPLE_BYTES = 1 << 21
_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[^\S\r\n]*[,;]*(?=[\r\n])', re.IGNORECASE)
_SPACED_CELL = re.compile(rb'"[^"]*"|\S+')
_BLOCK = 1 << 18
_PLAIN_CELLS = re.compile(r"(?m)(?:(?:-?[\d.]+(?:[eE][-+]?\d+)?|NA|NaN|nan|\?|)$\n?)*+")
# Not 1.234, which may be a thousand.
_SURE_DECIMAL = re.compile(r"(?m)^-?(\d+\.(\d\d?|\d{4,})|0\.\d+)([eE][-+]?\d+)?$")
type Types = dict[int, pa.DataType]


class _RaggedError(DataError):
    """A row has another number of cells than the rest."""


def read_delimited(text: bytes, header: bool | None, verbatim: bool) -> Cells:
    """`text` is UTF-8. Unless `verbatim`, columns of plain numbers come as numbers."""
    if declared := _SEPARATOR_LINE.match(text):
        text = text[declared.end() :]
    delimiter = declared[1].decode() if declared else _find_delimiter(_first_lines(text))
    if delimiter is None:
        return _read(_with_tabs(text), "\t", header, verbatim)
    padded_quote = f'{delimiter} "'.encode()
    if padded_quote in text[: 1 << 16]:
        text = text.replace(padded_quote, f'{delimiter}"'.encode())
    try:
        return _read(text, delimiter, header, verbatim)
    except _RaggedError as error:
        if delimiter != "\t" or b"\t\t" not in text:
            raise
        try:  # tabs typed to line the columns up
            return _read(re.sub(rb"\t+", b"\t", text), delimiter, header, verbatim)
        except DataError:
            raise error from None


def _read(text: bytes, delimiter: str, header: bool | None, verbatim: bool) -> Cells:
    sample, starts = _sample(_first_lines(text), delimiter)
    layout = find_layout(sample, header)
    width, above = len(layout.names), layout.first_data_row
    if len(text) > 1 << 26:  # anything smaller is quickly parsed, and checked then
        check_cells(text.count(b"\n"), width)
    last = text[-100:]
    body = memoryview(text)[starts[above] : len(text) - len(last) + len(last.rstrip(b"\r\n\x1a"))]
    if not body:
        raise DataError("it has no rows under its header")
    numeric = {} if verbatim else _numeric_types(sample[above:], width, body, delimiter)
    # R quotes every name and label, so that a bare NA is a gap and "NA" a label.
    quoted = above > 0 and text[starts[above - 1] : starts[above]].count(b'"') >= 2 * width - 2 > 0
    quoted = quoted and b'"' in body[:4096].tobytes()
    frame = _read_body(body, delimiter, width, above, numeric, quoted)
    check_cells(*frame.shape)
    return Cells(frame.set_axis(layout.names, axis="columns"), layout.notes, layout.headed)


def _with_tabs(spaced: bytes) -> bytes:
    return b"\n".join(b"\t".join(_SPACED_CELL.findall(line)) for line in spaced.splitlines())


def _first_lines(text: bytes) -> list[str]:
    size = 1 << 17 if text.count(b"\n", 0, 1 << 17) > 2 * SAMPLE_ROWS else _SAMPLE_BYTES
    lines = io.StringIO(text[:size].decode(errors="ignore"), newline="").readlines()
    return lines[:-1] if len(text) > size else lines


def _sample(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the offset in bytes at which each starts."""
    reader = csv.reader(lines, delimiter=delimiter)
    rows, starts, used = [], [0], 0
    try:
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            starts.append(starts[-1] + len("".join(lines[used : reader.line_num]).encode()))
            used = reader.line_num
    except csv.Error:
        pass  # a cell too long for this delimiter to be the right one
    return rows, starts


def _find_delimiter(lines: list[str]) -> str | None:
    """The delimiter that cuts most rows alike and yields most numbers; None for white space."""
    cells = {}
    head = "".join(lines[:SAMPLE_ROWS])
    for delimiter in filter(head.__contains__, DELIMITERS):
        rows = [row for row in _sample(lines, delimiter)[0] if "".join(row).strip()]
        rows = rows[len(rows) // 2 :][:20]
        if rows and Counter(map(len, rows)).most_common(1)[0][0] > 1:
            cells[delimiter] = [cell for row in rows for cell in row[:50]]
    if len(cells) > 1:
        best = max(cells, key=lambda mark: np.mean([*map(spelling.is_number, cells[mark])]))
    elif cells:
        (best,) = cells
    else:
        return None
    # A stray tab or decimal commas among spaces leave several numbers in a cell, in every row.
    widths = Counter(
        len(_SPACED_CELL.findall(line.encode())) for line in lines[:40] if line.strip()
    )
    joined = sum(map(_holds_several_numbers, cells[best]))
    aligned = widths and widths.most_common(1)[0][1] >= 0.8 * widths.total()
    return None if aligned and joined >= min(20, len(lines) // 2 - 1) > 0 else best


def _holds_several_numbers(cell: str) -> bool:
    parts = cell.split()
    return len(parts) > 1 and not spelling.is_number(cell) and not any(map(spelling.is_word, parts))


def _numeric_types(rows: Rows, width: int, body: memoryview, delimiter: str) -> Types:
    """The columns that can be parsed straight to numbers, to judge by the first rows."""
    types = {}
    for i, cells in enumerate(zip(*(row for row in rows if len(row) == width), strict=True)):
        if _PLAIN_CELLS.fullmatch(joined := "\n".join(cells)):
            if _SURE_DECIMAL.search(joined):
                types[i] = pa.float64()
            elif "." not in joined and joined.strip("\nNA?"):
                types[i] = pa.int64()
    if pa.int64() in types.values() and _has_leading_zero(body, delimiter):
        return {i: kind for i, kind in types.items() if kind != pa.int64()}
    return types


def _has_leading_zero(body: memoryview, delimiter: str) -> bool:
    """Whether any cell starts as 02134 does. A regular expression takes ten times as long."""
    for start in range(0, len(body), _BLOCK):
        text = np.frombuffer(body[start : start + _BLOCK + 2], np.uint8)
        before = text[:-2]
        begins = (before == ord(delimiter)) | (before <= ord('"'))  # or follows a line or a quote
        if (begins & (text[1:-1] == ord("0")) & (text[2:] - ord("0") < 10)).any():
            return True
    return bool(re.match(rb"0\d", body))


def _read_body(
    body: memoryview, delimiter: str, width: int, rows_above: int, numeric: Types, quoted: bool
) -> pd.DataFrame:
    skipped: list[int] = []
    ragged: list[str] = []

    def on_ragged_row(row: arrow_csv.InvalidRow) -> str:
        text = row.text.strip(f"{delimiter} \t")
        if text and not text.startswith("#"):
            ragged.append(f"row {row.number + rows_above} has {row.actual_columns}")
            return "error"
        skipped.append(row.number)
        return "skip"

    def parse(source: bytes | memoryview, known: Types) -> pa.Table:
        skipped.clear()
        types = {str(i): known.get(i, pa.large_string()) for i in range(width)}
        return arrow_csv.read_csv(
            pa.py_buffer(source),
            # Only a single thread reports row numbers.
            arrow_csv.ReadOptions(column_names=types, use_threads=False, block_size=1 << 22),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                null_values=spelling.USUAL_GAPS,
                strings_can_be_null=quoted,
                quoted_strings_can_be_null=False,
                check_utf8=False,
            ),
        )

    try:
        table = parse(body, numeric)
    except pa.ArrowInvalid:
        table = None
    try:
        if table is None or _has_blank_row(table):
            # pandas counts a row of empty cells but not an empty line, which a space makes ragged.
            spaced = bytes(body)
            for ending in (b"\n\n", b"\n\r", b"\r\r") * 2:
                spaced = spaced.replace(ending, ending[:1] + b" " + ending[1:])
            table = parse(b" " * spaced.startswith((b"\r", b"\n")) + spaced, {})
    except pa.ArrowInvalid as error:
        if ragged:
            raise _RaggedError(f"its rows have {width} cells, but {ragged[0]}") from error
        raise DataError(str(error)) from error
    if table.num_rows and re.search(r"[\r\n].*[\r\n]", str(table[-1][-1]), re.DOTALL):
        raise DataError(f"a quotation mark in row {table.num_rows + rows_above} is never closed")
    numbers = pd.RangeIndex(rows_above + 1, rows_above + 1 + table.num_rows + len(skipped))
    numbers = numbers.delete(np.subtract(skipped, 1)) if skipped else numbers
    return table.to_pandas(use_threads=False).set_axis(numbers)


def _has_blank_row(table: pa.Table) -> bool:
    blank = np.ones(table.num_rows, bool)
    for column in table.itercolumns():
        cells = column.to_pandas()
        blank &= (cells.isna() | (cells == "")).to_numpy()
        if not blank.any():
            return False
    return True
