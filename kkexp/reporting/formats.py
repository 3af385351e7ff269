"""Tables as text, CSV, Markdown and LaTeX. Text from users stays text in each."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from typing import Any

import pandas as pd
from tabulate import tabulate

from kkexp.errors import one_line
from kkexp.reporting.columns import COLUMNS
from kkexp.reporting.tables import Table
from kkexp.store.records import NUMBER, to_csv

_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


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


def _one_way(value: Any, decimals: int, rounding: str) -> str:
    """Write a bound so that it is still one."""
    if pd.isna(value) or not math.isfinite(value):
        return fixed(value, None)
    with localcontext(rounding=rounding):
        return f"{Decimal(value):z.{decimals}f}"


def as_strings(table: Table) -> pd.DataFrame:
    """Return the table at its printed precision."""

    def column(name: str) -> list[str]:
        values = table.frame[name].astype(object)
        if name not in table.decimals:
            return [fixed(float(f"{v:.12g}") if isinstance(v, float) else v, None) for v in values]
        if rounding := COLUMNS[name].rounding:
            return [_one_way(value, table.decimals[name] or 0, rounding) for value in values]
        small = COLUMNS[name].score in ("objective", "time")
        return [fixed(value, table.decimals[name], keep_small=small) for value in values]

    return pd.DataFrame({name: column(name) for name in table.frame})


@dataclass
class Grid:
    """Headings and rows of strings, as a person sees them."""

    headings: list[str]
    rows: list[list[str]]
    notes: Sequence[str] = ()
    bold: Collection[tuple[int, int]] = ()  # the row and the column of each cell that stands out

    @classmethod
    def of(cls, table: Table, **more: list[str]) -> "Grid":
        """Lay out a table and `more` columns, leaving out those that are blank."""
        strings = as_strings(table).assign(**more)
        headings = [table.headings.get(name, name) for name in strings]
        return cls(headings, strings.to_numpy().tolist(), table.notes).without_blanks()

    def without_blanks(self) -> "Grid":
        """Leave out the columns that are blank."""
        kept = [i for i in range(len(self.headings)) if any(row[i] for row in self.rows)]
        headings, *rows = ([row[i] for i in kept] for row in (self.headings, *self.rows))
        return Grid(headings, rows, self.notes)

    @property
    def sides(self) -> list[str]:
        """Numbers go to the right of their columns."""
        numeric = [
            all(not c or NUMBER.fullmatch(c) for c in col) for col in zip(*self.rows, strict=True)
        ]
        return ["right" if yes else "left" for yes in numeric]

    def _tabulate(self, style: str, escape: Any = str) -> str:
        head, *rows = ([escape(one_line(c)) for c in row] for row in [self.headings, *self.rows])
        return tabulate(rows, head, style, disable_numparse=True, colalign=self.sides)

    def text(self) -> str:
        """For a terminal."""
        return "\n".join(
            [self._tabulate("simple"), *[""][: len(self.notes)], *map(one_line, self.notes)]
        )

    def markdown(self) -> str:
        """A pipe table."""
        notes = [f"- {_markdown(one_line(note))}" for note in self.notes]
        return "\n".join([self._tabulate("pipe", _markdown), *[""][: len(notes)], *notes, ""])

    def latex(self) -> str:
        """A tabular for the booktabs package. The legend is in comments."""

        def line(row: list[str]) -> str:
            return " & ".join(map(_latex, row)) + r" \\"

        return "\n".join(
            [
                *(f"% {one_line(note)}" for note in self.notes),
                r"\begin{tabular}{" + "".join(side[0] for side in self.sides) + "}",
                *(r"\toprule", line(self.headings), r"\midrule", *map(line, self.rows)),
                *(r"\bottomrule", r"\end{tabular}", ""),
            ]
        )


def _markdown(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text))


def table_files(table: Table) -> dict[str, bytes]:
    """Return NAME.csv, NAME.md and NAME.tex."""
    grid = Grid.of(table)
    texts = {"csv": to_csv(as_strings(table)), "md": grid.markdown(), "tex": grid.latex()}
    return {f"{table.name}.{ending}": text.encode() for ending, text in texts.items()}
