"""The quick way through a long text file that holds nothing but plain numbers under its header."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kkexp.core.arrays import Floats
from kkexp.data.read.reading import Reading
from kkexp.data.read.table import RawTable
from kkexp.errors import InputError

HEAD = 40
"""So many lines are read in the usual way, which is enough to find the header and separator."""


def block_table(
    lines: list[str], read: Callable[[list[str]], RawTable], reading: Reading
) -> RawTable | None:
    """Return what `read(lines)` would, with all rows converted by NumPy, or None if unsure."""
    if len(lines) < 10 * HEAD:  # the usual way is quick enough
        return None
    try:
        head = read(lines[:HEAD])
    except InputError:
        return None
    if not _has_plain_start(head, lines) or "size" in reading.rows_left_out:
        return None

    first_line, last_line = head.lines[0], len(lines)
    while lines[last_line - 1].isspace():
        last_line -= 1
    above, body = lines[: first_line - 1], lines[first_line - 1 : last_line]
    if any(line in body for line in above):  # the header again
        return None
    sep = None if head.sep == " " else head.sep
    numbers = _numbers(body, sep)
    if numbers is None or numbers.shape != (len(body), len(head.cells)):
        return None

    def written(place: int) -> list[str]:
        return [line.split(sep, place + 1)[place].strip() for line in body]

    reading.leave_out("blank", range(last_line + 1, len(lines) + 1))
    cells = dict(zip(head.cells, np.ascontiguousarray(numbers.T), strict=True))
    return replace(head, cells=cells, lines=list(range(first_line, last_line + 1)), written=written)


def _has_plain_start(head: RawTable, lines: list[str]) -> bool:
    """Say whether the data starts early, skips no line, and surely has decimal points.

    A first row without a point may also be the table's size, which only the whole file shows.
    """
    if not head.lines or head.lines[0] > HEAD / 4:
        return False
    if head.lines != list(range(head.lines[0], HEAD + 1)):
        return False
    return head.sep in (",", "\t", " ") and head.decimal != "," and "." in lines[head.lines[0] - 1]


def _numbers(lines: list[str], sep: str | None) -> Floats | None:
    allowed = b"0123456789+-eE. \t\n" + (sep or "").encode()
    if any(line.encode().translate(None, allowed) for line in lines):
        return None
    try:
        return np.loadtxt(lines, delimiter=sep, comments=None, ndmin=2)
    except ValueError:
        return None
