"""A table: named columns of cells, before any is chosen or converted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kkexp.data.read.sheet import Rows
from kkexp.errors import InputError

Column = list[str] | np.ndarray[Any, Any]
"""Cells as text, or the numbers of an array."""


@dataclass
class Table:
    """Columns, each under a name of its own, and the line of each row."""

    cells: dict[str, Column]
    lines: list[int]
    unnamed: set[str]  # columns that had no name, and are called x1, x2 and so on
    text: set[str] = field(default_factory=set)  # columns that the source declares to be text
    uncalculated: set[str] = field(default_factory=set)  # columns with formulas that have no value
    mark: str | None = None  # the decimal mark, if it is known
    sep: str | None = None

    @classmethod
    def of(cls, names: Sequence[str], columns: Sequence[Column], lines: list[int]) -> "Table":
        """Name the columns whose names are empty or taken."""
        table = cls({}, lines, set())
        for place, (given, cells) in enumerate(zip(names, columns, strict=True)):
            name = " ".join(given.split()) or f"x{place + 1}"
            while name in table.cells:
                name = f"{name} ({place})"
            table.cells[name] = cells
            if not given:
                table.unnamed.add(name)
        return table

    @classmethod
    def of_rows(cls, names: list[str], rows: Rows) -> "Table":
        """Cut or pad each row to the number of names."""
        width = len(names)
        even = (row if len(row) == width else (row + [""] * width)[:width] for row in rows.values())
        cells = list(chain.from_iterable(even))
        return cls.of(names, [cells[place::width] for place in range(width)], list(rows))


def cell_text(value: Any, decimal: str | None = None) -> str:
    """Write a stored value as a cell. A number cannot be taken for one with a thousands mark."""
    if not isinstance(value, float):
        return str(value).strip()
    text = str(int(value) if value.is_integer() else value)
    return (text + "0" * (text[-4:-3] == ".")).replace(".", decimal or ".")


def array_table(path: Path) -> Table:
    """Read a .npy file. Its rows count from 1, as lines do."""
    try:
        array = np.load(path, allow_pickle=False)
        frame = pd.DataFrame(array, index=range(len(array)))
    except (ValueError, EOFError, TypeError) as error:
        raise InputError(
            "it is no .npy array of rows and columns. Save one with np.save."
        ) from error
    columns = [
        cells.to_numpy() if cells.dtype.kind in "fiub" else cells.astype(str).fillna("").tolist()
        for _, cells in frame.items()
    ]
    return Table.of(array.dtype.names or [""] * len(columns), columns, [*range(1, len(frame) + 1)])
