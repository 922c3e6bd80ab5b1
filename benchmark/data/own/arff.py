"""Weka's ARFF files, and KEEL's, which add ranges, @inputs and @outputs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from benchmark.data.limits import check_cells
from benchmark.data.own.cells import Cells
from benchmark.errors import DataError

START = re.compile(rb"(\s*%.*[\r\n])*+\s*@relation\b", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|[{{}}]|%.*|[^\s,{{}}]+")
_ATTRIBUTE = re.compile(rf"\s*({_QUOTED}|[^\s{{]+)\s*(\{{.*|[A-Za-z]+)(.*)")
_KINDS = {"numeric", "real", "integer", "string", "date"}
_GAPS = {"?": None, "<null>": None, "": None}
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_JAVA_DATE |= {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S"}
_JAVA_DATE |= {"SSS": "%f", "a": "%p", "EEE": "%a", "Z": "%z", "z": "%Z"}
Lines = Iterator[tuple[int, str]]


class _Attribute(NamedTuple):
    name: str
    kind: str
    detail: str  # the first of a list of labels, or the format of a date


def read_arff(text: str) -> Cells:
    numbered = enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    attributes, outputs = _read_header(lines)
    body = dict(lines)
    check_cells(len(body), len(attributes))
    rows = [_read_row(number, line, attributes) for number, line in body.items()]
    text_cells = pd.DataFrame(rows, list(body), range(len(attributes)), dtype=object)
    columns = [_typed(text_cells[i], attribute) for i, attribute in enumerate(attributes)]
    names = [attribute.name for attribute in attributes]
    cells = Cells(pd.concat(columns, axis="columns").set_axis(names, axis="columns"))
    if len(outputs) == 1 and outputs[0] in names:
        cells.target = names.index(outputs[0])
    return cells


def _read_header(lines: Lines) -> tuple[list[_Attribute], list[str]]:
    attributes: list[_Attribute] = []
    outputs: list[str] = []
    for number, line in lines:
        keyword, rest = re.split(r"(?=[\s%'\"]|$)", line, maxsplit=1)
        if (keyword := keyword.lower()) == "@data" and attributes:
            return attributes, outputs
        if keyword in ("@output", "@outputs"):
            outputs = list(map(_unquoted, _tokens(rest)))
        elif keyword == "@attribute":
            if not (match := _ATTRIBUTE.match(rest)):
                raise DataError(f"row {number} declares an attribute with no type")
            name, kind, detail = _unquoted(match[1]), match[2].lower(), _tokens(match[3])
            if kind.startswith("{"):
                kind, detail = "labels", _tokens(match[2])[1:]
            elif kind not in _KINDS:
                raise DataError(f"attribute {name!r} is of type {kind}, which is not read")
            attributes.append(_Attribute(name, kind, _unquoted(detail[0]) if detail else ""))
    raise DataError("it starts as an ARFF file, but lacks @attribute or @data")


def _read_row(number: int, line: str, attributes: list[_Attribute]) -> list[str | None]:
    values = [value.strip() for value in line.split(",")]
    if len(values) != len(attributes) or re.search(r"""['"{%]""", line):
        tokens = _tokens(line)
        if "{" in tokens[1:]:
            raise DataError(f"row {number} has a row weight, and row weights are not supported")
        if tokens[:1] == ["{"]:
            return _read_sparse_row(number, tokens[1:-1], attributes)
        if len(tokens) == len(attributes):
            values = tokens
        elif len(values) != len(attributes):
            raise DataError(
                f"it declares {len(attributes)} attributes, but row {number} has "
                f"{len(tokens)} values"
            )
        return [_GAPS.get(value, _unquoted(value)) for value in values]
    return [_GAPS.get(value, value) for value in values]


def _read_sparse_row(
    number: int, tokens: list[str], attributes: list[_Attribute]
) -> list[str | None]:
    row: list[str | None] = [a.detail if a.kind == "labels" else "0" for a in attributes]
    try:
        for position, value in zip(tokens[::2], tokens[1::2], strict=True):
            row[int(position)] = _GAPS.get(value, _unquoted(value))
    except (ValueError, IndexError) as error:
        raise DataError(f"row {number} is not pairs of an attribute's number and value") from error
    return row


def _typed(text: pd.Series, attribute: _Attribute) -> pd.Series:
    if attribute.kind in ("labels", "string"):
        return text.astype("str").astype("category")
    if attribute.kind == "date":
        form = re.sub(
            r"'([^']*)'|([A-Za-z])\2*",
            lambda part: part[1] or _JAVA_DATE.get(part[0], part[0]),
            attribute.detail,
        )
        try:
            values = pd.to_datetime(text, format=form or "ISO8601", errors="coerce", utc=True)
        except (ValueError, re.error) as error:
            raise DataError(f"the date format of {attribute.name!r} is not understood") from error
    else:
        try:
            return text.astype(float)
        except ValueError:
            values = pd.to_numeric(text, errors="coerce")
    if (strays := text[values.isna()].dropna()).size:
        raise DataError(
            f"attribute {attribute.name!r} is declared {attribute.kind}, but row "
            f"{strays.index[0]} has {strays.iloc[0]!r}"
        )
    return values


def _tokens(line: str) -> list[str]:
    """As Weka reads them: between commas or white space, and up to a comment."""
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquoted(token: str) -> str:
    quoted = len(token) > 1 and token[0] == token[-1] and token[0] in "'\""
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if quoted else token
