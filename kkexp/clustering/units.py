"""Values of the user's table, written for a person."""

import numpy as np
import pandas as pd

from kkexp.config.settings import Settings


def number(value: object) -> str:
    """Write a number to about four digits. Text stays as it is, and a missing value is blank."""
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if 1000 <= abs(value) < 1e15:
        return f"{value:z.0f}"
    return f"{value:z.4g}"


def percent(share: float) -> str:
    """Write a fraction as a percentage, to one decimal."""
    return "" if np.isnan(share) else f"{share:z.1%}"


def in_file_units(value: object, column: str, reading: Settings) -> str:
    """Write a value as the file has it, where the reader made numbers of dates or the like."""
    conversion = reading.get("conversions", {}).get(column)
    if not conversion or not isinstance(value, float) or np.isnan(value):
        return number(value)
    if conversion["code"] == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    if conversion["code"] == "ordered":
        return _with_nearest_level(value, conversion["levels"], conversion["first"])
    if conversion["sign"] == "%":
        return f"{number(100 * value)}%"
    return number(value)


def _with_nearest_level(code: float, levels: list[str], first_code: int) -> str:
    level = levels[round(code) - first_code]
    if code.is_integer():
        return level
    if level == str(round(code)):
        return number(code)
    return f"{number(code)} ≈ {level}"
