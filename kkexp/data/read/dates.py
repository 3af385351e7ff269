"""Dates as days, for a column that features= names."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read.numbers import is_missing
from kkexp.errors import InputError

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
TIME = r"(?:[ T]+\d{1,2}:\d\d.*)?"
YEAR_FIRST = re.compile(rf"\d{{4}}[-/.年]\d{{1,2}}[-/.月]\d{{1,2}}日?{TIME}")
YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})\2(?:\d{{4}}|\d\d){TIME}")
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
MONTH_BY_NAME = re.compile(
    rf"{WEEKDAY}(?:{DAY}[- ]?{MONTH},?[- ]?|{MONTH} {DAY},?[- ])(?:\d{{4}}|\d\d){TIME}",
    re.IGNORECASE,
)
WHOLE_MONTH = re.compile(rf"\d{{4}}(?:-0[1-9]|-1[0-2]|年\d\d?月)|{MONTH}[- ]\d{{4}}", re.IGNORECASE)

FIRST_SHORT_YEAR = 50
"""A year of two digits is from 1950 to 2049, as in Excel. pandas' range moves with the clock."""


def is_date(cell: str) -> bool:
    """Say whether a cell has a year and a month, and perhaps a day and a time."""
    patterns = (YEAR_FIRST, YEAR_LAST, MONTH_BY_NAME, WHOLE_MONTH)
    return any(pattern.fullmatch(cell) for pattern in patterns)


def holds_dates(cells: Sequence[str]) -> bool:
    """Say whether at least half of a column's values are dates."""
    values = [cell for cell in cells if not is_missing(cell)]
    return bool(values) and 2 * sum(map(is_date, values)) >= len(values)


def is_day_first(name: str, cells: Sequence[str], known: bool | None = None) -> bool | None:
    """Say whether 01/02/2024 is in February in this column. None if it has no date of that form.

    A day past the 12th decides, then what was `known` of the column, and then points, with
    which nobody writes the month first.
    """
    dates = [match for cell in dict.fromkeys(cells) if (match := YEAR_LAST.fullmatch(cell))]
    if not dates:
        return None
    day_first = [date[0] for date in dates if int(date[1]) > 12]
    month_first = [date[0] for date in dates if int(date[3]) > 12]
    remedy = "Write the dates with the year first, as in 2024-01-31."
    if day_first and month_first:
        raise InputError(f"column '{name}' has both {day_first[0]} and {month_first[0]}. {remedy}")
    if day_first or month_first:
        return bool(day_first)
    if known is not None:
        return known
    if dates[0][2] == ".":
        return True
    raise InputError(f"column '{name}': {dates[0][0]} may start with the day or month. {remedy}")


def to_days(name: str, cells: Sequence[str], lines: Sequence[int], day_first: bool) -> Floats:
    """Return the days since 1970-01-01, NaN where missing. A time without a zone counts as UTC."""
    days: dict[str, float] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about names of time zones
        for line, cell in zip(lines, cells, strict=True):
            if cell in days:
                continue
            try:
                days[cell] = np.nan if is_missing(cell) else _days(cell, day_first)
            except (ValueError, OverflowError) as error:
                raise InputError(
                    f"line {line}, column '{name}': '{cell[:60]}' is not a date. Write it like "
                    "2024-01-31."
                ) from error
    return np.array([days[cell] for cell in cells], float)


def _days(cell: str, day_first: bool) -> float:
    if not is_date(cell):  # pandas would make a date of "5" or "today"
        raise ValueError(cell)
    if YEAR_FIRST.fullmatch(cell) or WHOLE_MONTH.fullmatch(cell):
        moment = pd.Timestamp(re.sub("[年月]", "-", cell).replace("日", "").removesuffix("-"))
    else:
        moment = pd.to_datetime(_with_century(cell), dayfirst=day_first, format="mixed")
    return float(moment.timestamp()) / 86_400


def _with_century(cell: str) -> str:
    """Write out the year that ends a date, if it has only two digits."""
    date = re.sub(f"{TIME}$", "", cell)
    if date[-4:].isdecimal():
        return cell
    century = "19" if int(date[-2:]) >= FIRST_SHORT_YEAR else "20"
    return date[:-2] + century + cell[len(date) - 2 :]
