"""A table: named columns of cells, before any is chosen or converted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from kkexp.data.read.sheet import Rows
from kkexp.errors import InputError, unknown

Column = list[str] | np.ndarray[Any, Any]
"""Cells as text, or the numbers of an array."""


def folded(name: str) -> str:
    """Return a name without the differences of case, width and spacing that do not count."""
    return " ".join(normalize("NFKC", name).casefold().lstrip("#").split())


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
    frame: pd.DataFrame | None = None  # the DataFrame that it came from
    written: Callable[[int], list[str]] | None = None  # the text of a column that is converted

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

    @cached_property
    def index(self) -> pd.Index:
        """The lines, as an index for frames."""
        return pd.Index(np.array(self.lines, np.int64))

    def series(self, name: str) -> pd.Series:
        """Return a column by line, as it was written."""
        if self.written:
            return pd.Series(self.written(list(self.cells).index(name)), self.index)
        return pd.Series(self.cells[name], self.index)

    def as_given(self, name: str) -> pd.Series:
        """Return a column by line. That of a DataFrame keeps its type."""
        if self.frame is None:
            return self.series(name)
        return self.frame.iloc[:, list(self.cells).index(name)].set_axis(self.index)

    def match(self, wanted: str) -> str | None:
        """Return the column of this name, or else the only one whose name is like it."""
        if wanted in self.cells:
            return wanted
        alike = [name for name in self.cells if folded(name) == folded(wanted)]
        return alike[0] if len(alike) == 1 else None

    def find(self, wanted: Sequence[str | int] | None) -> list[str]:
        """Return the columns given by name, or else by position from 0, each once."""
        names, found = list(self.cells), []
        for word in map(str, [wanted] if isinstance(wanted, str | int) else wanted or ()):
            if name := self.match(word):
                found.append(name)
            elif word.isdecimal() and int(word) < len(names):
                found.append(names[int(word)])
            else:
                raise unknown("column", word, names)
        return list(dict.fromkeys(found))

    def words(self) -> dict[str, str]:
        """Return a way to write each column in an override: its name if plain, or its position."""
        return {
            name: name if re.fullmatch(r"\w+", name) or str(place) in self.cells else str(place)
            for place, name in enumerate(self.cells)
        }


def cell_text(value: Any, decimal: str | None = None) -> str:
    """Write a stored value as a cell. A number cannot be taken for one with a thousands mark."""
    if not isinstance(value, float):
        return str(value).strip()
    text = str(int(value) if value.is_integer() else float(value))
    return (text + "0" * (text[-4:-3] == ".")).replace(".", decimal or ".")


def frame_table(frame: pd.DataFrame, decimal: str | None) -> Table:
    """Take a DataFrame. Its rows count from 1, and booleans, categoricals and times are text."""
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    columns: list[Column] = []
    declared = []
    for _, cells in frame.items():
        declared.append(cells.dtype.kind in "bmM" or isinstance(cells.dtype, pd.CategoricalDtype))
        if cells.dtype.kind in "fiu":
            columns.append(cells.to_numpy(float, na_value=np.nan))
        else:
            stored = cells.astype(object).where(cells.notna(), "")
            columns.append([str(v) if declared[-1] else cell_text(v, decimal) for v in stored])
    table = Table.of(names, columns, [*range(1, len(frame) + 1)])
    table.text = set(compress(table.cells, declared))
    table.frame, table.mark = frame, decimal
    return table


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
