"""Cells to numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from kkexp.core.arrays import Floats
from kkexp.errors import InputError

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "–", "."])
_GROUPS = " '’\u00a0\u202f\u2009"


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUPS}]\d{{3}})+)"
    decimal = ".．" if decimal == "." else decimal
    number = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+−]?\d+)?"
    return re.compile(rf"[-+−－]?(?:{number}|inf|infinity)", re.IGNORECASE)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_missing(cell: str) -> bool:
    """Say whether a cell stands for no value."""
    return cell.lower() in MISSING


def _is_plain(cell: str) -> bool:
    return bool(_PATTERNS["."].fullmatch(cell) or _PATTERNS[","].fullmatch(cell))


def signed(cell: str) -> str:
    """Return an accountant's (3.5) or 3.5- as -3.5, and any other cell as it is."""
    if not cell.endswith((")", "-")):
        return cell
    negative = "-" + (cell[1:-1] if cell[0] + cell[-1] == "()" else cell.removesuffix("-"))
    return negative if _is_plain(negative) else cell


def is_number(cell: str) -> bool:
    """Say whether a cell is a number, with either decimal mark."""
    return _is_plain(signed(cell))


def is_numeric(cells: Sequence[str]) -> bool:
    """Say whether at least half of a column's values are numbers."""
    for some in (cells[:: 1 + len(cells) // 1000], cells):
        if values := [cell for cell in some if not is_missing(cell)]:
            return 2 * sum(map(is_number, values)) >= len(values)
    return False


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark of the first cell that reads in only one way: 0.125 does, 1.125 does not."""
    for cell in cells:
        marks = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None


def to_numbers(name: str, cells: Sequence[str], lines: Sequence[int], mark: str | None) -> Floats:
    """Return a column's values, NaN where they are missing. Anything else is an error."""
    pattern = _PATTERNS[mark or "."]
    plain = str.maketrans(
        {"−": "-", "－": "-", "．": "."} | dict.fromkeys(".," + _GROUPS) | {mark or ".": "."}
    )
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        if pattern.fullmatch(cell):
            if mark is None and ("." in cell or "," in cell):
                raise InputError(
                    f"line {lines[row]}, column '{name}': '{cell}' may have a decimal mark or a "
                    "thousands mark. Say which is decimal: decimal=point or decimal=comma."
                )
            values[row] = float(cell.translate(plain))
        elif not is_missing(cell):
            fault = f"lacks the decimal mark '{mark}'" if is_number(cell) else "is not a number"
            raise InputError(
                f"line {lines[row]}, column '{name}': '{cell[:60]}' {fault}. Correct it, or name "
                "the columns to use with features=."
            )
    return values
