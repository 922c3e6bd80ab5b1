"""Columns of labels: their spellings, and their codes in the training and the test rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from benchmark.data.dataset import Array
from benchmark.data.own import spelling
from benchmark.errors import DataError
from benchmark.names import abridged


def as_labels(column: pd.Series, gaps: set[str] = spelling.GAPS) -> pd.Series:
    """Any column as a category of tidy text, in sorted order so that no row's place matters."""
    codes, distinct = pd.factorize(column.astype("str") if column.dtype == object else column)
    names = pd.Series(distinct if distinct.dtype == "str" else map(spell, distinct), dtype="str")
    names = spelling.tidy(names)
    names = names.mask(names.str.lower().isin({"", "?"} if column.dtype == "category" else gaps))
    if (lower := names.str.lower()).dropna().isin(["true", "false"]).all():
        names = lower
    return _recoded(column, codes, names)


def as_groups(column: pd.Series) -> pd.Series:
    """Each group under one spelling, since a group split in two would leak.

    They stay text, as a float keeps only 15 digits of a long account number.
    """
    groups = as_labels(column, gaps={""})
    if groups.hasnans:
        raise DataError(
            f"the group column {column.name!r} is empty in row {groups.isna().idxmax()}"
        )
    names = groups.cat.categories.str.casefold().str.replace(r"^0*(\d+)(\.0*)?$", r"\1", regex=True)
    return pd.Series(names.take(groups.cat.codes), column.index, name=column.name)


def spell(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def merge_spellings(column: pd.Series, notes: list[str]) -> pd.Series:
    """North, north and NORTH. are one label. Short codes, such as Aa and aa, may well be two."""
    spellings: dict[str, list[str]] = {}
    for label in column.value_counts().index.tolist():
        spellings.setdefault(_key(label), []).append(label)
    merged: dict[str, str] = {}
    for key, labels in spellings.items():
        if len(labels) > 1 and len(key) > 2:
            merged |= dict.fromkeys(labels, labels[0])
    if merged:
        first = next(iter(merged.values()))
        more = len(set(merged.values())) - 1
        example = abridged(repr(label) for label in merged if merged[label] == first)
        rest = f", and likewise {more:,} more" if more else ""
        notes.append(f"{example} in {column.name!r} count as one label{rest}.")
    return _renamed(column, merged)


def extend(train: pd.Series, test: pd.Series) -> pd.Series:
    """The test rows under the training rows' codes. A label that is new gets the next code."""
    known = train.cat.categories
    # A short code in another case is another label only if one file has both.
    others = known.difference(test.cat.categories)
    by_key = {_key(label): label for label in known if len(_key(label)) > 2 or label in others}
    # One file may have 01 or 1.0 where the other, read as numbers, has 1.
    by_value = dict(zip(pd.to_numeric(known, errors="coerce"), known, strict=True))
    new = test.cat.categories.difference(known)
    values = pd.to_numeric(new, errors="coerce").where(new.str.len() <= 15)
    same = {
        label: by_key.get(_key(label)) or (pd.notna(value) and by_value.get(value)) or label
        for label, value in zip(new, values, strict=True)
    }
    test = _renamed(test, same).cat.remove_unused_categories()
    return test.cat.set_categories(known.append(test.cat.categories.difference(known)))


def codes(column: pd.Series) -> Array:
    found = column.cat.codes.to_numpy()
    return np.where(found < 0, np.nan, found)


def _key(label: str) -> str:
    return label.casefold().rstrip(".")


def _renamed(column: pd.Series, names: Mapping[str, str]) -> pd.Series:
    if not names:
        return column
    renamed = pd.Series([names.get(label, label) for label in column.cat.categories], dtype="str")
    return _recoded(column, column.cat.codes.to_numpy(), renamed)


def _recoded(column: pd.Series, codes: Array, names: pd.Series) -> pd.Series:
    places, labels = pd.factorize(names, sort=True)
    values = pd.Categorical.from_codes(np.append(places, -1)[codes], labels, validate=False)
    return pd.Series(values, column.index, name=column.name)
