"""A table at its printed precision, and its files."""

import math
from collections.abc import Iterable
from decimal import Decimal, localcontext
from typing import Any

import pandas as pd

from kkexp.render.grid import Grid
from kkexp.render.language import N_, _
from kkexp.runner.tables.build import TIME_CACHED, Table
from kkexp.store.records import to_csv

WORDS = {
    "verdict": (N_("solved"), N_("objective"), N_("search")),
    "cause": (N_("none"), N_("objective"), N_("search")),
    "proved": (N_("True"), N_("False")),
    TIME_CACHED: (N_("True"), N_("False")),
}
"""The columns whose values are words, which a page translates."""

UNSCALED_SCORES = ("objective", "time")
"""These can be of any size, so a small one keeps two digits and is not printed as 0.00."""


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


def as_strings(table: Table) -> pd.DataFrame:
    """Return the table at its printed precision."""
    columns = zip(table.frame, table.frame.to_numpy(object).T, strict=True)
    texts = [_column_as_strings(table, name, values) for name, values in columns]
    return pd.DataFrame(list(zip(*texts, strict=True)), columns=table.frame.columns, dtype=object)


def _column_as_strings(table: Table, name: str, values: Iterable[Any]) -> list[str]:
    if name not in table.decimals:
        return [_in_full(value) for value in values]
    column, decimals = table.columns[name], table.decimals[name]
    if column.rounding:
        return [_bound(value, decimals or 0, column.rounding) for value in values]
    keep_small = column.is_of(*UNSCALED_SCORES)
    return [fixed(value, decimals, keep_small=keep_small) for value in values]


def _in_full(value: Any) -> str:
    """Write a value with the 12 digits that do not depend on the machine."""
    if isinstance(value, float):
        value = float(f"{value:.12g}")
    return fixed(value, None)


def _bound(value: Any, decimals: int, rounding: str) -> str:
    """Round a bound in the direction that keeps it true."""
    if pd.isna(value) or not math.isfinite(value):
        return fixed(value, None)
    with localcontext(rounding=rounding):
        return f"{Decimal(value):z.{decimals}f}"


def grid_of(table: Table, **more: list[str]) -> Grid:
    """Lay out a table and `more` columns for a person, leaving out those that are blank."""
    if table.layout:
        return table.layout
    strings = as_strings(table).assign(**table.row_names, **more)
    for name in {*WORDS, *table.translated}:
        if name in strings and name in table.headings:  # and so is no column of the user's
            strings[name] = strings[name].map(_)
    headings = [table.headings.get(name, name) for name in strings]
    return Grid(headings, strings.to_numpy().tolist(), table.notes).without_blanks()


def table_files(table: Table) -> dict[str, bytes]:
    """Return NAME.csv, NAME.md and NAME.tex."""
    grid = grid_of(table)
    texts = {"csv": to_csv(as_strings(table)), "md": grid.markdown(), "tex": grid.latex()}
    return {f"{table.name}.{ending}": text.encode() for ending, text in texts.items()}
