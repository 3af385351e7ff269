"""A table at its printed precision, and its files."""

import math
from decimal import Decimal, localcontext
from typing import Any

import pandas as pd

from kkexp.reporting.columns import COLUMNS
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import N_, _
from kkexp.reporting.tables import Table
from kkexp.store.records import to_csv

WORDS = {  # the columns whose values are words, and how a page says them
    "verdict": (N_("solved"), N_("objective"), N_("search")),
    "cause": (N_("none"), N_("objective"), N_("search")),
    "proved": (N_("True"), N_("False")),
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

    def column(name: str, values: Any) -> list[str]:
        if name not in table.decimals:
            return [fixed(float(f"{v:.12g}") if isinstance(v, float) else v, None) for v in values]
        if rounding := COLUMNS[name].rounding:
            return [_one_way(value, table.decimals[name] or 0, rounding) for value in values]
        small = COLUMNS[name].score in ("objective", "time")
        return [fixed(value, table.decimals[name], keep_small=small) for value in values]

    columns = zip(table.frame, table.frame.to_numpy(object).T, strict=True)
    rows = zip(*(column(name, values) for name, values in columns), strict=True)
    return pd.DataFrame(list(rows), columns=table.frame.columns, dtype=object)


def grid_of(table: Table, **more: list[str]) -> Grid:
    """Lay out a table and `more` columns for a person, leaving out those that are blank."""
    if table.layout:
        return table.layout
    strings = as_strings(table).assign(**more)
    for name in {*WORDS, *table.translated} & table.headings.keys() & set(strings):
        strings[name] = strings[name].map(_)
    headings = [table.headings.get(name, name) for name in strings]
    return Grid(headings, strings.to_numpy().tolist(), table.notes).without_blanks()


def table_files(table: Table) -> dict[str, bytes]:
    """Return NAME.csv, NAME.md and NAME.tex."""
    grid = grid_of(table)
    texts = {"csv": to_csv(as_strings(table)), "md": grid.markdown(), "tex": grid.latex()}
    return {f"{table.name}.{ending}": text.encode() for ending, text in texts.items()}
