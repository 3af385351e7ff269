"""A sheet: every cell of a text file or a workbook, by line. Also the limits on a file's size."""

from dataclasses import dataclass, field
from pathlib import Path

from kkexp.data.read.reading import Fact
from kkexp.errors import InputError

TEXT_LIMIT_MB = 200
LIMITS_MB = {".npy": 1000, ".npz": 1000, ".mat": 1000, ".xlsx": 30, ".xlsm": 30}
"""The largest file of each format, so that reading it fits the memory of a laptop.

Text grows many times over as Python strings, and a workbook is compressed text.
"""

MOST_CELLS = 50_000_000
"""For formats that do not store every cell, where a small file can stand for a vast table."""

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
"""In the order of preference: where commas and semicolons both fit, the commas are decimal."""

Rows = dict[int, list[str]]
"""Rows of stripped cells, of any lengths, by line number."""


@dataclass
class Sheet:
    """A file's rows, how they were read, and what was noticed on the way."""

    rows: Rows
    form: Fact
    sep: str | None = None  # None for a workbook
    left_out: dict[str, list[int]] = field(default_factory=dict)  # lines, by code
    doubts: list[Fact] = field(default_factory=list)
    uncalculated: dict[int, list[int]] = field(default_factory=dict)  # formulas' places, by line

    def __str__(self) -> str:
        if self.sep:
            return f"{self.form['sep']}-separated, {self.form['encoding']}"
        return f"sheet '{self.form['sheet']}'"

    def leave_out(self, line: int, reason: str) -> None:
        """Note a line that is no row of data."""
        self.left_out.setdefault(reason, []).append(line)


def n_filled(row: list[str]) -> int:
    """Count the cells that are not empty."""
    return len(row) - row.count("")


def check_size(path: Path) -> None:
    """Refuse a file that is missing, empty or too large, before it is read."""
    if not path.is_file():
        raise InputError("there is no such file. Check the path.")
    size = path.stat().st_size
    if not size:
        raise InputError("the file is empty. It needs a row for each point.")
    limit = LIMITS_MB.get(path.suffix.lower(), TEXT_LIMIT_MB)
    if size > limit * 1e6:
        raise InputError(
            f"it has {size / 1e6:,.0f} MB, and the limit for this format is {limit} MB. Use fewer "
            f"rows, or a .npy file of up to {LIMITS_MB['.npy']} MB."
        )


def check_cells(n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large once its empty cells are written out."""
    if n_rows * n_columns > MOST_CELLS:
        raise InputError(
            f"it has {n_rows:,} rows of {n_columns:,} columns, and the limit for this format is "
            f"{MOST_CELLS:,} cells. Use fewer."
        )
