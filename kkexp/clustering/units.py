"""Values of the user's table, written for a person."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from kkexp.data.reading import Reading

USUAL_DIGITS, MOST_DIGITS = 4, 8
"""Significant digits. Four are quick to read, and eight give a longitude to about a metre."""

LEAST_GROUPED = 10_000
"""A number gets thousands separators from here on, so that a year has none."""


def digits_for(values: Iterable[object]) -> int:
    """Return enough significant digits to tell some values apart, such as 40.713 and 40.731."""
    numbers = [value for value in values if isinstance(value, float) and np.isfinite(value)]
    if len(set(numbers)) < 2:
        return USUAL_DIGITS
    largest, span = max(map(abs, numbers)), max(numbers) - min(numbers)
    shared_digits = np.floor(np.log10(largest / span))
    return int(np.clip(shared_digits + 2, USUAL_DIGITS, MOST_DIGITS))


def number(value: object, digits: int = USUAL_DIGITS) -> str:
    """Round a number's decimals. Text stays as it is, and a missing value is blank."""
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    separator = "," if abs(value) >= LEAST_GROUPED else ""
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:z{separator}.0f}"
    return f"{value:z{separator}.{digits}g}"


def percent(share: float) -> str:
    """Write a fraction as a percentage, to one decimal."""
    return "" if np.isnan(share) else f"{share:z.1%}"


def in_file_units(value: object, column: str, reading: Reading, digits: int = USUAL_DIGITS) -> str:
    """Write a value as the file has it, where the reader made numbers of dates or the like."""
    conversion = reading.conversions.get(column)
    if not conversion or not isinstance(value, float) or np.isnan(value):
        return number(value, digits)
    if conversion.code == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    if conversion.code == "ordered":
        return _with_nearest_level(value, conversion.levels, conversion.first)
    if conversion.sign == "%":
        return f"{number(100 * value, digits)}%"
    return _with_currency(value, conversion.sign, digits)


def _with_nearest_level(code: float, levels: list[str], first_code: int) -> str:
    level = levels[round(code) - first_code]
    if code.is_integer():
        return level
    if level == str(round(code)):
        return number(code)
    return f"{number(code)} ≈ {level}"


def _with_currency(value: float, currency: str, digits: int) -> str:
    """Put a symbol before an amount and a word after it: -$4.50, or -4.50 EUR."""
    minus = "-" if value < 0 else ""
    has_cents = 1 <= abs(value) < 1000 and not value.is_integer()
    amount = f"{abs(value):.2f}" if has_cents else number(abs(value), digits)
    if currency.isalpha():
        return f"{minus}{amount} {currency}"
    return f"{minus}{currency}{amount}"
