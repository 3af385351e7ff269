"""How cells spell numbers (marks, signs, currencies, units), and when numbers only count rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.errors import InputError

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "–", "."])
"""What stands for no value among numbers, in lower case."""

DECIMAL_MARKS: dict[str | None, str] = {"point": ".", "comma": ","}

OTHER_THOUSANDS_MARKS = " '’\u00a0\u202f\u2009"
"""Spaces and apostrophes, which are never decimal."""

AMOUNT_SIGN = re.compile(
    r"[A-Z]{0,2}[$＄]|[%％¢£¥฿\u20a0-\u20c0￠￡￥￦元円]|\bRs\b\.?"
    r"|\b(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|AUD|BRL|CAD|DKK|HKD|INR|NOK|PLN|SEK|SGD|zł|Kč|kr)\b"
)
"""A percent sign or a currency. Letters count only as a word, so EUR1 remains a code."""

INDIAN_GROUPING = re.compile(r"[-(]?[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?\)?")
"""Digits grouped in lakhs and crores, as in 1,20,000. These commas cannot be decimal."""

NUMBER_WITH_SUFFIX = re.compile(r"([-(<>~]?[$€£¥]? ?-?\d[\d.,]* ?)([^\d\s:/-]{0,3})")
"""A number and up to three other characters, as in 12kg or 301FD. `has_unit` tells them apart."""

UNIT = re.compile(
    r"(?i:[kmµμ]g|[kcmnµμ]?m[²³23]?|ml|lbs?|oz|ft|in|mi|ms|sec|min|hrs?|yrs?|[kmgt]b|kwh?|[km]?hz"
    r"|mph|bn)|[ghlsKkM]"
)
"""Common units. Other letters straight after a whole number are taken for part of a code."""

FEWEST_ROWS_TO_COUNT = 5
"""A counter needs this many rows. With fewer, a measurement may well read 1, 2, 3."""

MANY_ROWS = 20
"""From this many rows, whole numbers seldom fill a range by chance, so it may start anywhere."""

WIDEST_COUNT = 1.25
"""A counter may span this many times the rows, since a fifth of them may have been removed."""

DISTINCT_NUMBER_SHARE = 0.9
"""Whole numbers nearly all differ if this share of them do. A few rows may be there twice."""


def _number_pattern(decimal_marks: str, thousands_mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands_mark}{OTHER_THOUSANDS_MARKS}]\d{{3}})+"
    whole = rf"(?:\d+|{grouped})"
    digits = rf"(?:{whole}(?:[{decimal_marks}]\d*)?|[{decimal_marks}]\d+)"
    exponent = r"(?:e[-+−]?\d+)?"
    return re.compile(rf"[-+−－]?(?:{digits}{exponent}|inf|infinity)", re.IGNORECASE)


PATTERNS = {".": _number_pattern(".．", ","), ",": _number_pattern(",", ".")}
"""The pattern of a number, for each decimal mark."""


def is_missing(cell: str) -> bool:
    """Say whether a cell stands for no value."""
    return cell.lower() in MISSING


def _matches_either_pattern(cell: str) -> bool:
    return bool(PATTERNS["."].fullmatch(cell) or PATTERNS[","].fullmatch(cell))


def with_leading_minus(cell: str) -> str:
    """Return an accountant's (3.5) or 3.5- as -3.5, and any other cell as it is."""
    if cell.endswith("-"):
        negative = "-" + cell[:-1]
    elif cell.endswith(")") and cell.startswith("("):
        negative = "-" + cell[1:-1]
    else:
        return cell
    return negative if _matches_either_pattern(negative) else cell


def is_number(cell: str) -> bool:
    """Say whether a cell is a number, with either decimal mark."""
    return _matches_either_pattern(with_leading_minus(cell))


def is_numeric(cells: Sequence[str]) -> bool:
    """Say whether at least half of a column's values are numbers."""
    counts = {cell: count for cell, count in Counter(cells).items() if not is_missing(cell)}
    n_numbers = sum(count for cell, count in counts.items() if is_number(cell))
    return bool(counts) and 2 * n_numbers >= sum(counts.values())


def split_amount(cell: str) -> tuple[str, str]:
    """Return an amount's sign and its number: -$5 gives $ and -5. Any other cell has no sign."""
    match = AMOUNT_SIGN.search(cell)
    if not match:
        return "", cell
    before, after = cell[: match.start()].rstrip(), cell[match.end() :].lstrip()
    if re.search(r"\d", before) and re.search(r"\d", after):  # a range, such as 5%-10
        return "", cell
    sign, number = normalize("NFKC", match[0]), before + after
    if number == "-" and sign != "%":  # a spreadsheet's accounting format for zero
        return sign, "0"
    if INDIAN_GROUPING.fullmatch(number):
        return sign, number.replace(",", "")
    return (sign, number) if is_number(number) else ("", cell)


def is_number_or_amount(cell: str) -> bool:
    """Say whether a cell is a number, with or without a currency or a percent sign."""
    return is_number(split_amount(cell)[1])


def amount_sign(cells: Sequence[str]) -> str:
    """Return the one sign of a column's amounts, if it is numeric without it, or else no sign."""
    if not AMOUNT_SIGN.search("\n".join(cells)):
        return ""
    amounts = {cell: split_amount(cell) for cell in set(cells)}
    signs = {sign for sign, _ in amounts.values() if sign}
    if len(signs) == 1 and is_numeric([amounts[cell][1] for cell in cells]):
        return signs.pop()
    return ""


def has_unit(cell: str) -> bool:
    """Say whether a cell is a quantity, such as 12%, <5 or 3 kg, and not a code such as 301FD."""
    match = NUMBER_WITH_SUFFIX.fullmatch(cell)
    if not match:
        return bool(split_amount(cell)[0])
    number, suffix = match.groups()
    if number.count(".") > 1 and not is_number(number.lstrip("-(<>~$€£¥ ").rstrip()):
        return False  # a date, a version or an address, such as 16.03.2023
    if number.strip().isdecimal() and suffix.isascii() and suffix.isalpha():
        return bool(UNIT.fullmatch(suffix)) or (number.endswith(" ") and suffix.islower())
    return True


class PlainNumbers(NamedTuple):
    """A converted column, and the mark that was taken to be decimal: ".", "," or "" for none."""

    values: Floats
    mark: str


def plain_numbers(cells: Sequence[str], text: str) -> PlainNumbers | None:
    """Convert a column of plain numbers at once, which is nine times as quick as `to_numbers`.

    `text` is the cells, a line each. Returns None for any other column, as for one with both marks.
    """
    marks = "".join(mark for mark in ".," if mark in text)
    if len(marks) > 1 or not text.isascii():
        return None
    if text.encode().translate(None, b"0123456789+-eE.,na\n"):  # NumPy would also take 3_5
        return None
    with_points = [cell.replace(",", ".") for cell in cells] if marks == "," else cells
    try:
        return PlainNumbers(np.array(with_points, float), marks)
    except ValueError:
        return None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark of the first cell that reads in only one way: 0.125 does, 1.125 does not."""
    for cell in cells:
        marks = [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None


@cache
def _to_plain(mark: str) -> dict[int, str | None]:
    """Return the translation of a number with this decimal mark into one that float() takes."""
    replacements: dict[str, str | None] = dict.fromkeys(".," + OTHER_THOUSANDS_MARKS)
    replacements |= {mark: ".", "．": ".", "−": "-", "－": "-"}
    return str.maketrans(replacements)


def value_and_precision(cell: str, mark: str) -> tuple[float, float]:
    """Return a number or an amount, and the unit of its last digit. Any other cell gives NaN."""
    number = with_leading_minus(split_amount(cell)[1])
    if not PATTERNS[mark].fullmatch(number):
        return np.nan, 0.0
    plain = number.translate(_to_plain(mark))
    return float(plain), 10.0 ** -len(plain.partition(".")[2])


def to_numbers(
    name: str, cells: Sequence[str], lines: Sequence[int], mark: str | None, remedy: str
) -> Floats:
    """Convert a column cell by cell. Anything but a number or a missing value is an error."""
    pattern = PATTERNS[mark or "."]
    to_plain = _to_plain(mark or ".")
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        if pattern.fullmatch(cell):
            if mark is None and ("." in cell or "," in cell):
                raise InputError(
                    f"line {lines[row]}, column '{name}': '{cell}' may have a decimal mark or a "
                    "thousands mark. Say which is decimal: decimal=point or decimal=comma."
                )
            values[row] = float(cell.translate(to_plain))
        elif not is_missing(cell):
            fault = f"lacks the decimal mark '{mark}'" if is_number(cell) else "is not a number"
            raise InputError(f"line {lines[row]}, column '{name}': '{cell[:60]}' {fault}. {remedy}")
    return values


def are_whole(values: Floats) -> bool:
    """Say whether the values that are present are whole numbers."""
    values = values[np.isfinite(values)]
    return bool((values == values.round()).all())


def are_distinct_and_whole(values: Floats, share: float = 1.0) -> bool:
    """Say whether the values that are present are whole numbers, of which this share differ."""
    values = values[np.isfinite(values)]
    return len(values) > 1 and are_whole(values) and len(pd.unique(values)) >= share * len(values)


def counts_rows(values: Floats) -> bool:
    """Say whether values count the rows, in any order."""
    if not are_distinct_and_whole(values, DISTINCT_NUMBER_SHARE):
        return False
    distinct = pd.unique(values[np.isfinite(values)])
    if len(distinct) >= MANY_ROWS:
        return bool(np.ptp(distinct) < WIDEST_COUNT * len(distinct))
    skips_none = bool(np.ptp(distinct) < len(distinct))
    return len(distinct) >= FEWEST_ROWS_TO_COUNT and distinct.min() in (0, 1) and skips_none
