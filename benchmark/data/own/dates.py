"""Reading a column of dates, which count as days since 1970."""

import re

import pandas as pd

from benchmark.data.own.roles import type_option
from benchmark.errors import DataError

_CLOCK = r"(,? \d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?)?"
_ISO = r"\d{4}[-/.]\d\d?[-/.]\d\d?([ T]\d\d?:\d\d.*)?|(1[6-9]|2[01])\d\d-(0[1-9]|1[0-2])"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_NAMED = (
    rf"([A-Z][a-z]+,? )?(({_DAY}[ -]?)?{_MONTH},?[ -]?({_DAY},? )?\d{{4}}"
    rf"|\d\d?[ -]{_MONTH}[ -]\d\d|\d{{4}}[ -]{_MONTH}){_CLOCK}"
)
_QUARTER = r"\d{4}[ -]?Q[1-4]"
_WEEK = r"(\d{4})[ -]?W(\d\d)"
_LOCAL = rf"(\d\d?[/-]\d\d?[/-]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d){_CLOCK}"
_DATE = f"{_ISO}|{_NAMED}|{_QUARTER}|{_WEEK}|{_LOCAL}"
_QUARTER_STARTS = {f"[ -]?Q{quarter + 1}$": f"-{3 * quarter + 1:02}" for quarter in range(4)}
_ANY_DATE = re.compile(_DATE)


def is_date(cell: str) -> bool:
    return _ANY_DATE.fullmatch(cell.strip()) is not None


def look_like_dates(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(_DATE)


def readings(text: pd.Series) -> dict[bool, pd.Series]:
    """The dates, with gaps where a cell is none, by whether the day is taken to come first."""
    codes, distinct = pd.factorize(text)
    cells = pd.Series(distinct, dtype="str")
    local = cells.str.fullmatch(_LOCAL)
    # pandas would take 12:30 or a bare month for a date in the present or in year 1.
    others = cells.where(~local & cells.str.contains(r"\d{4}|\d[ -][A-Za-z]{3}"))
    dates = _parse(others, "ISO8601")
    if (rest := others[dates.isna()].dropna()).size:
        dates = dates.fillna(_parse(rest.str.replace(_WEEK, r"\1 \2 1", regex=True), "%G %V %u"))
        rest = rest[dates.isna()].replace(_QUARTER_STARTS, regex=True)
        dates = dates.fillna(_parse(rest, "mixed"))
    found = {False: dates}
    if local.any():
        found = {first: dates.fillna(_local(cells[local], first)) for first in (True, False)}
    return {
        day_first: dates.take(codes).set_axis(text.index).rename(text.name)
        for day_first, dates in found.items()
    }


def settle(text: pd.Series, whole: dict[bool, pd.Series], day_first: bool | None) -> bool:
    """Which of the readings that fit every cell is meant. `day_first` is the file's habit."""
    if len(whole) == 1 or not (differs := whole[True] != whole[False]).any():
        return next(iter(whole))
    if day_first is not None:
        return day_first
    # Monthly data fall on the first of each month; read wrongly, on twelve days of each January.
    monthly = [first for first, dates in whole.items() if (dates.dt.day == 1).all()]
    if len(monthly) == 1 and whole[True].dt.year.nunique() > 1:
        return monthly[0]
    raise DataError(
        f"column {text.name!r}, row {differs.idxmax()}: {text[differs].iloc[0]!r} may put the "
        "day or the month first; write dates as 2024-01-31, or give "
        f"{type_option(text.name, 'label')} or --drop"
    )


def in_days(dates: pd.Series) -> pd.Series:
    # Microseconds reach the year 9999, which marks an open end; nanoseconds do not.
    moments = pd.to_datetime(dates, utc=True, cache=False).dt.as_unit("us").dt.tz_localize(None)
    return (moments.astype("int64") / 86_400e6).where(moments.notna())


def _parse(text: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.as_unit("us")


def _with_short_year(date: pd.Series, order: str) -> pd.Series:
    """From 1950 to 2049. In 21-03-15 the year is the end that keeps the dates closer together."""
    last, first = _parse(date, f"{order}/%y"), _parse(date, "%y/%m/%d")
    wider = last.hasnans or last.max() - last.min() > first.max() - first.min()
    days = first if wider and not first.hasnans else last
    return days.mask(days.dt.year >= 2050, days - pd.DateOffset(years=100))


def _local(text: pd.Series, day_first: bool) -> pd.Series:
    date = text.str.replace(r",? .*", "", regex=True).str.replace("[.-]", "/", regex=True)
    order = "%d/%m" if day_first else "%m/%d"
    days = _parse(date, f"{order}/%Y").fillna(_with_short_year(date, order))
    clock = "1970-01-01" + text.str.replace(r"^\S+", "", regex=True)
    codes, distinct = pd.factorize(clock)
    since = _parse(pd.Series(distinct), "mixed") - pd.Timestamp(0, tz="UTC")
    return (days + since.take(codes).set_axis(text.index)).dt.as_unit("us")
