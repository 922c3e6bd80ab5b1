"""Reading a column of numbers in any common spelling."""

import re
from collections.abc import Callable

import pandas as pd

from benchmark.data.own import spelling
from benchmark.errors import DataError


def bare(text: pd.Series) -> pd.Series:
    """Without a currency sign or unit common to the column, and with the minus sign in front."""
    text = text.str.replace("−", "-")
    number = rf"[-+(]?{spelling.NUMBER}[-)]?"
    if text.str.fullmatch(spelling.NUMBER).all():
        return text
    sample = text.head(2000)
    signs = sample.str.extract(f"({spelling.CURRENCY})")[0].dropna().unique()
    if len(signs) == 1:
        text = text.str.replace(f" ?{re.escape(signs[0])} ?", "", regex=True)
    units = text.head(2000).str.extract(f"^(?>{number}) ?({spelling.UNIT})$")[0]
    if units.nunique() == 1 and units.notna().mean() > 0.8:
        text = text.str.removesuffix(units.dropna().iloc[0]).str.rstrip()
    return text.str.replace(r"^\(([\d., ]+)\)$|^([\d., ]+)-$", r"-\1\2", regex=True)


def proven_mark(bare: pd.Series) -> str:
    """The decimal mark, if every cell can be read with it and not every cell with the other."""
    point, comma = (bare.str.fullmatch(p) for p in (spelling.WITH_POINT, spelling.WITH_COMMA))
    numbers = point | comma
    if numbers.mean() < 0.8 or point[numbers].all() == comma[numbers].all():
        return ""
    return "." if point[numbers].all() else ","


def read_numbers(bare: pd.Series, usual_mark: Callable[[], str]) -> pd.Series:
    """`usual_mark` gives the rest of the file's decimal mark, for cells such as 1,250."""
    mark = proven_mark(bare)
    if not mark and (marked := bare[bare.str.contains("[.,]")]).size:
        with_point = bare.str.fullmatch(spelling.WITH_POINT)
        commas = marked[marked.str.contains(",")] if with_point.all() else bare[~with_point]
        mark = usual_mark() if with_point.all() else ""
        if not mark and commas.size:
            raise DataError(
                f"column {bare.name!r}, row {commas.index[0]}: the comma in {commas.iloc[0]!r} "
                "may be a decimal mark or separate thousands; save the column with decimal "
                "points and no separators"
            )
    separators = "[. '’]" if mark == "," else "[, '’]"
    return bare.str.replace(separators, "", regex=True).str.replace(",", ".").astype(float)
