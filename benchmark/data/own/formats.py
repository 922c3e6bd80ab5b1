"""From a file's bytes to its cells, for each format that is read."""

__lazy_modules__ = ["pyarrow.parquet", "python_calamine"]

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
from pyarrow.parquet import ParquetFile
from python_calamine import CalamineError, CalamineWorkbook

from benchmark.data.limits import MAX_BYTES, check_bytes, check_cells
from benchmark.data.own import arff
from benchmark.data.own.cells import Cells, from_frame
from benchmark.data.own.delimited import read_delimited
from benchmark.data.own.layout import SAMPLE_ROWS, find_layout
from benchmark.data.own.libsvm import is_libsvm, read_libsvm
from benchmark.errors import DataError
from benchmark.files import TEXT_ENCODINGS, decode_text

FORMATS = "delimited text, ARFF, LIBSVM, JSON records, workbooks, Parquet, Feather and Stata"
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
# An .xls file is known by its content, since many programs give that name to plain text.
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".ods"}
_WORKBOOK_START = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_READ = {
    *(".7z", ".db", ".doc", ".docx", ".h5", ".hdf5", ".mat", ".npy", ".npz", ".numbers", ".pdf"),
    *(".pickle", ".pkl", ".rar", ".rda", ".rdata", ".rds", ".sas7bdat", ".sav", ".sql", ".sqlite"),
    *(".tar", ".tgz", ".toml", ".xpt", ".yaml", ".yml", ".zst"),
}
_MARKUP_START = re.compile(rb"\s*<(\?xml|!doctype|html|table)", re.IGNORECASE)
_NON_BLANK = re.compile(r"\S")
_JSON_START = re.compile(rb'(\s*(#|//|```).*\n)*+\s*(\{\s*"|\[\s*[\[{])')


def read_table(
    path: Path, member: str = "", header: bool | None = None, verbatim: bool = False
) -> Cells:
    """Read any supported file. `member` names the file to take from a zip that holds several.

    `verbatim` keeps decimals as they are spelled, for labels such as 1.1 and 1.10.
    """
    try:
        name, content = _unpack(path, member)
    except DataError:
        raise
    except Exception as error:  # each decompressor raises its own types for a damaged file
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"it cannot be read ({reason})") from error
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in _NOT_READ:
        raise _not_read(f"{suffix} files are not read")
    if suffix in _WORKBOOKS or content.startswith(_WORKBOOK_START):
        return _read_workbook(content, header)
    if suffix in (".parquet", ".pq") or content.startswith(b"PAR1\x15"):
        return _read_typed("Parquet", _parquet, content)
    if suffix in (".feather", ".arrow") or content.startswith(b"ARROW1\0"):
        return _read_typed("Feather", pd.read_feather, content)
    if suffix == ".dta":
        return _read_typed("Stata", _stata, content)
    text = decode_text(content)
    if text is None or "\0" in text[:4096]:
        raise _not_read(f"it is not text in {TEXT_ENCODINGS}")
    del content  # so that at most two copies of a large file are in memory
    content = text.removeprefix("\ufeff").encode()
    del text
    return _read_text(content, header, verbatim)


def _read_text(text: bytes, header: bool | None, verbatim: bool) -> Cells:
    if _MARKUP_START.match(text):
        raise _not_read("it is a web page or XML")
    if arff.START.match(text):
        return arff.read_arff(text.decode())
    if _JSON_START.match(text):
        return _read_records(text.decode())
    if is_libsvm(text):
        return read_libsvm(text)
    return read_delimited(text, header, verbatim)


def _not_read(cause: str) -> DataError:
    return DataError(f"{cause}; the formats that are read are {FORMATS}")


def _unpack(path: Path, member: str) -> tuple[str, bytes]:
    check_bytes(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            entry = _choose_entry(archive, member)
            check_bytes(entry.file_size)
            return entry.filename, archive.read(entry)
    if suffix not in _DECOMPRESSORS:
        return path.name, path.read_bytes()
    with _DECOMPRESSORS[suffix](path) as stream:
        content = stream.read(MAX_BYTES + 1)
    check_bytes(len(content))
    return path.stem, content


def _choose_entry(archive: zipfile.ZipFile, member: str) -> zipfile.ZipInfo:
    # macOS adds a hidden twin of each file.
    files = [e for e in archive.infolist() if not (e.is_dir() or "/." in f"/{e.filename}")]
    chosen = [e for e in files if PurePosixPath(e.filename).name == member] or files
    if len(chosen) != 1:
        names = ", ".join(entry.filename for entry in files[:5])
        raise DataError(f"it holds {len(files)} files ({names}); unpack the one that you want")
    return chosen[0]


def _read_workbook(content: bytes, header: bool | None) -> Cells:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise DataError(f"it is not a readable workbook ({error})") from error
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_cells(sheet.height, sheet.width)
    rows = [list(map(_as_typed, row)) for row in sheet.to_python(skip_empty_area=False)]
    names, start, headed, notes = find_layout(rows[:SAMPLE_ROWS], header)
    if sum(other.height > 0 for other in sheets) > 1:
        notes.insert(0, f"The workbook has several sheets; {sheet.name!r}, the largest, is read.")
    index = range(start + 1, len(rows) + 1)
    return Cells(pd.DataFrame(rows[start:], index, names, dtype="str"), notes, headed)


def _as_typed(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _read_typed(kind: str, read: Callable[[io.BytesIO], pd.DataFrame], content: bytes) -> Cells:
    try:
        frame = read(io.BytesIO(content))
    except DataError:
        raise
    except Exception as error:  # these readers raise many types for a damaged file
        raise DataError(f"it is not a readable {kind} file ({error})") from error
    return from_frame(frame)


def _parquet(stream: io.BytesIO) -> pd.DataFrame:
    file = ParquetFile(stream)
    check_cells(file.metadata.num_rows, file.metadata.num_columns)
    return file.read().to_pandas()


def _stata(stream: io.BytesIO) -> pd.DataFrame:
    """A column is labels only if each value has one; often only a code such as "refused" does."""
    frame = pd.read_stata(io.BytesIO(stream.getvalue()), convert_categoricals=False)
    try:
        labelled = pd.read_stata(stream).select_dtypes("category")
    except ValueError:  # two values share a label
        return frame
    whole = {n: c for n, c in labelled.items() if c.cat.categories.inferred_type == "string"}
    return frame.assign(**whole)


def _read_records(text: str) -> Cells:
    """JSON objects, one to a line or in one array."""
    records, position, decoder = [], 0, json.JSONDecoder()
    try:
        while start := _NON_BLANK.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            records += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise DataError(f"row {error.lineno} is not valid JSON ({error.msg})") from error
    if len(records) < 2 or not all(isinstance(record, dict) for record in records):
        raise DataError(
            "JSON is read as records: an object for each row, one to a line or in an array"
        )
    check_cells(len(records), len({key for record in records for key in record}))
    frame = pd.json_normalize(records)
    # JSON has no type for dates, and programs often quote their numbers.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "str"))
    return Cells(frame.set_axis(range(1, len(frame) + 1)))
