"""A raw table: named columns of cells, before any is chosen or converted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from kkexp.data.reading import Form, Names, ReadWarning, folded
from kkexp.errors import InputError, unknown

MOST_CELLS = 50_000_000
"""For formats that do not store every cell, where a small file can stand for a vast table."""

Rows = dict[int, list[str]]
"""Rows of stripped cells, of any lengths, by line number."""

Cells = list[str] | np.ndarray[Any, Any]
"""A column: stripped text, or an array where the source stores numbers."""


def check_cells(n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large once its empty cells are written out."""
    if n_rows * n_columns > MOST_CELLS:
        raise InputError(
            f"it has {n_rows:,} rows of {n_columns:,} columns, and the limit for this format is "
            f"{MOST_CELLS:,} cells. Use fewer."
        )


def name_list(names: Names) -> list[str]:
    """Return one name or several as a list of text."""
    if names is None:
        return []
    if isinstance(names, str | int):
        return [str(names)]
    return [str(name) for name in names]


@dataclass(frozen=True)
class RawTable:
    """Columns, each under a name of its own, the line of each row, and how they were found.

    `types` has what the source declares about a column, if anything: "number"; "string", which
    may still spell numbers; or "category" and ARFF's "nominal", which never count as numbers.
    """

    cells: dict[str, Cells]
    lines: list[int]
    form: Form
    rows_left_out: dict[str, list[int]] = field(default_factory=dict)  # lines, by reason
    warnings: list[ReadWarning] = field(default_factory=list)
    unnamed: set[str] = field(default_factory=set)  # columns that are called x1, x2 and so on
    repeats: dict[str, str] = field(default_factory=dict)  # renamed columns, and the name they had
    types: dict[str, str] = field(default_factory=dict)
    orders: dict[str, list[str]] = field(default_factory=dict)  # of ordered categories, low first
    variables: dict[str, list[str]] = field(default_factory=dict)  # the columns of each matrix
    not_named: list[str] = field(default_factory=list)  # the vectors that stand beside a matrix
    uncalculated: set[str] = field(default_factory=set)  # columns with formulas that have no value
    decimal: str | None = None  # the decimal mark, if it is known
    written: Callable[[int], list[str]] | None = None  # a typed column's text, by its position

    @classmethod
    def of_columns(
        cls, names: Sequence[str], columns: Sequence[Cells], lines: list[int], form: Form
    ) -> Self:
        """Make a table, and find names for the columns whose names are empty or taken."""
        cells: dict[str, Cells] = {}
        unnamed, repeats = set(), {}
        for position, (given, column) in enumerate(zip(names, columns, strict=True)):
            wanted_name = " ".join(given.split()) or f"x{position + 1}"
            name = wanted_name
            while name in cells:
                name = f"{name} ({position})"
            cells[name] = column
            if not given:
                unnamed.add(name)
            elif name != wanted_name:
                repeats[name] = wanted_name
        return cls(cells, lines, form, unnamed=unnamed, repeats=repeats)

    @classmethod
    def of_rows(cls, names: list[str], rows: Rows, form: Form) -> Self:
        """Make a table of rows, each cut or padded to the number of names."""
        width = len(names)
        padding = [""] * width
        even_rows = (row if len(row) == width else (row + padding)[:width] for row in rows.values())
        cells = list(chain.from_iterable(even_rows))
        columns = [cells[position::width] for position in range(width)]
        return cls.of_columns(names, columns, list(rows), form)

    @cached_property
    def index(self) -> pd.Index:
        """The lines, as an index for frames."""
        return pd.Index(np.array(self.lines, np.int64))

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each column's position, from 0."""
        return {name: position for position, name in enumerate(self.cells)}

    def is_declared_text(self, name: str) -> bool:
        """Say whether the source declares a column to be text, even if it spells numbers."""
        return self.types.get(name) in ("category", "nominal")

    def series(self, name: str) -> pd.Series:
        """Return a column by line, as it was written."""
        cells = self.written(self.positions[name]) if self.written else self.cells[name]
        return pd.Series(cells, self.index, object if isinstance(cells, list) else None)

    def original(self) -> pd.DataFrame:
        """Return every cell as text, as the user would know it."""
        if self.form.kind == "text":
            return pd.DataFrame(self.cells, self.index, dtype=object)
        columns = {name: list(map(_original_text, self.series(name))) for name in self.cells}
        return pd.DataFrame(columns, self.index, dtype=object)

    def match(self, wanted: str) -> str | None:
        """Return the column of this name, or else the only one whose name is like it."""
        if wanted in self.cells:
            return wanted
        alike = [name for name in self.cells if folded(name) == folded(wanted)]
        return alike[0] if len(alike) == 1 else None

    def find(self, wanted: Names) -> list[str]:
        """Return the columns that a user means, each once."""
        variables = {folded(name): columns for name, columns in self.variables.items()}
        names = []
        for word in name_list(wanted):
            if word in self.variables:
                names += self.variables[word]
            elif name := self.match(word):
                names.append(name)
            elif folded(word) in variables:
                names += variables[folded(word)]
            elif word.isdecimal() and int(word) < len(self.cells):
                names.append(list(self.cells)[int(word)])
            else:
                raise unknown("column", word, self.cells)
        return list(dict.fromkeys(names))

    def override_word(self, name: str) -> str:
        """Return a way to write a column in an override: its name if plain, or its position."""
        position = str(self.positions[name])
        if re.fullmatch(r"\w+", name) or position in self.cells:
            return name
        return position


class PaddedNumber(str):
    """A stored number such as 1.125, written 1.1250 so that it cannot be taken for 1,125."""

    __slots__ = ()


def cell_text(value: Any, decimal: str | None = None) -> str:
    """Write a value that a workbook or a DataFrame stores as the text of a cell."""
    if not isinstance(value, float):
        return str(value).strip()
    if value.is_integer():
        return str(int(value))
    mark = decimal or "."
    text = str(float(value)).replace(".", mark)
    has_three_decimals = text[-4:-3] == mark
    return PaddedNumber(text + "0") if has_three_decimals else text


def _original_text(cell: Any) -> str:
    if isinstance(cell, PaddedNumber):
        return cell[:-1]
    if isinstance(cell, str):
        return cell
    return "" if pd.isna(cell) else str(cell)
