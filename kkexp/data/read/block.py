"""The quick way through a long text file that holds nothing but plain numbers under its header."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kkexp.data.read.reading import Reading
from kkexp.data.read.table import RawTable
from kkexp.errors import InputError

HEAD = 40
"""The lines that are read in the usual way, to find the header and the separator."""


def block_table(
    lines: list[str], read: Callable[[list[str]], RawTable], reading: Reading
) -> RawTable | None:
    """Return what `read(lines)` would, with all rows converted by NumPy, or None if unsure."""
    if len(lines) < 10 * HEAD:
        return None
    try:
        head = read(lines[:HEAD])
    except InputError:
        return None
    start = head.lines[0] if head.lines else HEAD
    if start > HEAD / 4 or head.lines != list(range(start, HEAD + 1)):
        return None
    if head.sep not in (",", "\t", " ") or head.decimal == "," or "." not in lines[start - 1]:
        return None  # a point might not be the decimal mark
    end = next(line for line in range(len(lines), 0, -1) if not lines[line - 1].isspace())
    body, sep = lines[start - 1 : end], None if head.sep == " " else head.sep
    if any(line in body for line in lines[: start - 1]):  # the header again
        return None
    plain = b"0123456789+-eE. \t\n" + head.sep.encode()
    if any(line.encode().translate(None, plain) for line in body):
        return None
    try:
        numbers = np.loadtxt(body, delimiter=sep, comments=None, ndmin=2)
    except ValueError:
        return None
    if numbers.shape != (len(body), len(head.cells)):
        return None
    reading.rows_left_out.setdefault("blank", []).extend(range(end + 1, len(lines) + 1))
    return replace(
        head,
        cells=dict(zip(head.cells, np.ascontiguousarray(numbers.T), strict=True)),
        lines=list(range(start, end + 1)),
        written=lambda place: [line.split(sep, place + 1)[place].strip() for line in body],
    )
