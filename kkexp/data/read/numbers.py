"""Cells to numbers, with a decimal point or a decimal comma."""

import re
from collections import Counter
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
    counts = {cell: count for cell, count in Counter(cells).items() if not is_missing(cell)}
    numbers = sum(count for cell, count in counts.items() if is_number(cell))
    return bool(counts) and 2 * numbers >= sum(counts.values())


def plain_numbers(cells: Sequence[str]) -> tuple[Floats, str] | None:
    """Convert a column of digits, gaps and one mark at once. Return it and that mark, if any.

    It is the quick way, and it takes the mark to be decimal. Any other column gives None.
    """
    if found := _converted(cells):
        return found
    return _converted(["nan" if is_missing(cell) else cell for cell in cells])


def _converted(cells: Sequence[str]) -> tuple[Floats, str] | None:
    text = "".join(cells)
    mark = "".join(mark for mark in ".," if mark in text)
    if len(mark) > 1 or not text.isascii() or text.encode().translate(None, b"0123456789+-eE.,na"):
        return None
    try:
        pointed = (cell.replace(",", ".") for cell in cells) if mark == "," else cells
        return np.fromiter(map(float, pointed), float, len(cells)), mark
    except ValueError:
        return None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark of the first cell that reads in only one way: 0.125 does, 1.125 does not."""
    for cell in cells:
        marks = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None


def to_numbers(
    name: str, cells: Sequence[str], lines: Sequence[int], mark: str | None, remedy: str
) -> Floats:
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
            raise InputError(f"line {lines[row]}, column '{name}': '{cell[:60]}' {fault}. {remedy}")
    return values
