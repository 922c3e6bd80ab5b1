"""How gaps and numbers are spelled in a cell."""

import re

import pandas as pd

GAPS = {"", "na", "n/a", "#n/a", "<na>", "nan", "?", "null", "<null>"}
USUAL_GAPS = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "?", "null", "NULL"]
# These are gaps among numbers, but may be labels among words.
NUMERIC_GAPS = GAPS | {"none", "-", "--", "–", "—", "."}


def _number(decimal: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]+|\.)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return rf"[-+]?(?:{digits}|(?i:inf|infinity))"


WITH_POINT = _number(".", ",")
WITH_COMMA = _number(",", ".")
NUMBER = f"(?:{WITH_POINT}|{WITH_COMMA})"
CURRENCY = "[$€£¥₹]"
UNIT = r"[A-Za-z%°µμ][A-Za-z/^°]{0,9}[23]?"
_ANY_NUMBER = re.compile(rf"[-−(]?{CURRENCY}? ?{NUMBER}(?: ?{CURRENCY}| ?%| {UNIT})?[-)]?")


def is_number(cell: str) -> bool:
    if cell.replace(".", "", 1).removeprefix("-").isdecimal():  # the usual case, and quick
        return True
    return _ANY_NUMBER.fullmatch(" ".join(cell.split())) is not None


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in NUMERIC_GAPS


def is_word(cell: str) -> bool:
    return not is_gap(cell) and not is_number(cell)


def tidy(text: pd.Series) -> pd.Series:
    return (text if text.str.isascii().all() else text.str.normalize("NFKC")).str.strip()
