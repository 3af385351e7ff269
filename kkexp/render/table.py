"""A table of values, at its printed precision, and its files."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from typing import Any

import pandas as pd

from kkexp.errors import InputError
from kkexp.render.grid import Grid
from kkexp.render.records import to_csv

MOST_DECIMALS = 15
"""A float has no more digits than this."""


def decimals_of(column: str, default: int | None) -> int | None:
    """Return the decimals of a column that is written `name:decimals`, or else the default."""
    name, colon, decimals = column.partition(":")
    if not colon:
        return default
    if not decimals.isdecimal() or int(decimals) > MOST_DECIMALS:
        raise InputError(
            f"column '{column}' needs 0 to {MOST_DECIMALS} decimals after the colon, as in "
            f"{name}:4."
        )
    return int(decimals)


def fixed(value: Any, decimals: int | None, *, keep_small: bool = False) -> str:
    """Write a value: blank if missing, and never as -0.000.

    With `keep_small`, a value that would show under two digits gets two.
    """
    if pd.isna(value):
        return ""
    if decimals is None or isinstance(value, str):
        return str(value)
    if keep_small and 0 < abs(value) < 10 ** (1 - decimals):
        return f"{value:.2g}"
    return f"{value:z.{decimals}f}"


def in_full(value: Any) -> str:
    """Write a value with the 12 digits that do not depend on the machine."""
    if isinstance(value, float):
        value = float(f"{value:.12g}")
    return fixed(value, None)


@dataclass(frozen=True)
class Format:
    """How a column's values are written."""

    decimals: int | None = None  # None for counts and words
    keep_small: bool = False  # as for `fixed`
    rounding: str | None = None  # for a bound: the decimal module's direction that keeps it true

    def text(self, value: Any) -> str:
        """Write one value."""
        if self.rounding and pd.notna(value) and math.isfinite(value):
            with localcontext(rounding=self.rounding):
                return f"{Decimal(value):z.{self.decimals}f}"
        return fixed(value, self.decimals, keep_small=self.keep_small)


@dataclass(frozen=True)
class Table:
    """Values at full precision, and what it takes to print them.

    The CSV file has the frame's own names and values. A person sees the `headings` in place of the
    columns' names, and a column's `value_names` in place of the texts that they are keyed by.
    """

    name: str
    frame: pd.DataFrame
    notes: Sequence[str] = ()
    formats: Mapping[str, Format] = field(default_factory=dict)  # other columns are in full
    headings: Mapping[str, str] = field(default_factory=dict)
    value_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def strings(self) -> pd.DataFrame:
        """Return the frame at its printed precision."""
        columns = []
        for name, values in zip(self.frame, self.frame.to_numpy(object).T, strict=True):
            write = self.formats[name].text if name in self.formats else in_full
            columns.append([write(value) for value in values])
        rows = list(zip(*columns, strict=True))
        return pd.DataFrame(rows, columns=self.frame.columns, dtype=object)

    def grid(self) -> Grid:
        """Lay the table out for a person, without its blank columns."""
        strings = self.strings()
        for column, names in self.value_names.items():
            if column in strings:
                strings[column] = [names.get(text, text) for text in strings[column]]
        headings = [self.headings.get(name, name) for name in strings]
        return Grid(headings, strings.to_numpy().tolist(), self.notes).without_blanks()

    def files(self) -> dict[str, bytes]:
        """Return NAME.csv, NAME.md and NAME.tex."""
        grid = self.grid()
        texts = {"csv": to_csv(self.strings()), "md": grid.markdown(), "tex": grid.latex()}
        return {f"{self.name}.{ending}": text.encode() for ending, text in texts.items()}
