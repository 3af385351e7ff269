"""Checks on the rows once their values are known: totals, huge values and distance tables."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.core.arrays import Floats
from kkexp.core.similarity import is_pairwise
from kkexp.data.read.table import RawTable
from kkexp.errors import InputError

LARGEST_VALUE = 1e100
"""Squares of larger values, and products of those, would overflow."""

FEWEST_ROWS_FOR_PATTERN = 5
"""With fewer rows, a total or a triangle may be chance."""

TRIANGLE_AGREEMENT = 0.97
"""The share of cells that must fit a triangle. A few distances may be missing, or zero."""

TOTAL_WORD = re.compile(r"totals?\b|summe\b|gesamt|ergebnis|合计|总计|小计|汇总")
"""Part of the heading of a total row, in lower case, as in "North Total" or "Subtotal"."""

HEADING_COLUMNS = 4
"""A total's heading is looked for in this many columns. Reports put their groups on the left."""


def check_finite(values: pd.DataFrame) -> None:
    """Refuse an infinite or huge number."""
    numbers = values.select_dtypes(float)
    too_large = np.argwhere(np.abs(numbers.to_numpy(float)) > LARGEST_VALUE)
    if len(too_large):
        row, column = too_large[0]
        raise InputError(
            f"line {numbers.index[row]}, column '{numbers.columns[column]}': "
            f"{numbers.iat[row, column]:g} is infinite or too large. Correct or remove it."
        )


def total_lines(values: pd.DataFrame, table: RawTable) -> list[int]:
    """Return the lines that add up other rows."""
    numbers = values.select_dtypes(float)
    lines = _subtotal_lines(numbers, _lines_called_total(table))
    if len(numbers) - len(lines) < FEWEST_ROWS_FOR_PATTERN:
        lines = []
    others = numbers.drop(index=lines)
    if _ends_in_sum(others.to_numpy(float)):
        lines.append(int(others.index[-1]))
    return lines


def _ends_in_sum(numbers: Floats) -> bool:
    """Say whether the last row is the sum of all the others, whatever it is called."""
    last, above = numbers[-1], numbers[:-1]
    if len(above) < FEWEST_ROWS_FOR_PATTERN or np.isnan(last).any():
        return False
    return _is_sum(last, above) and bool((last > np.fmax.reduce(above)).any())


def _is_sum(row: Floats, others: Floats) -> bool:
    """Say whether each number that a row has is the sum of its column in the other rows."""
    is_present = ~np.isnan(row)
    if not len(others) or not row[is_present].any():
        return False
    with np.errstate(all="ignore"):  # an infinity is refused later
        sums = np.nansum(others, axis=0)
        return np.allclose(row[is_present], sums[is_present], rtol=1e-6, atol=0)


def _lines_called_total(table: RawTable) -> list[int]:
    """Return the lines that have a word such as "Total" in one of the first columns."""
    lines = set()
    for cells in list(table.cells.values())[:HEADING_COLUMNS]:
        if isinstance(cells, list) and TOTAL_WORD.search("\n".join(cells).lower()):
            for line, cell in zip(table.lines, cells, strict=True):
                if TOTAL_WORD.search(cell.lower()):
                    lines.add(line)
    return sorted(lines)


def _subtotal_lines(numbers: pd.DataFrame, candidates: list[int]) -> list[int]:
    """Return the candidate lines that add up the group of rows above or below them, or all rows.

    The word alone is not enough, since a row may be about a firm called Total. If most candidates
    add nothing up, the word is a category, and the others are sums by chance.
    """
    if not candidates:
        return []
    positions = numbers.index.get_indexer(candidates)
    matrix = numbers.to_numpy(float)
    ordinary_rows = np.delete(matrix, positions, axis=0)
    with np.errstate(all="ignore"):
        grand_total = np.nansum(ordinary_rows, axis=0, keepdims=True)
    bounds = [-1, *positions, len(matrix)]
    lines = []
    for line, previous, position, following in zip(
        candidates, bounds, bounds[1:], bounds[2:], strict=False
    ):
        groups = (matrix[previous + 1 : position], matrix[position + 1 : following], grand_total)
        if any(_is_sum(matrix[position], group) for group in groups):
            lines.append(line)
    return lines if 2 * len(lines) > len(candidates) else []


def refuse_triangle(is_filled: NDArray[np.bool_]) -> None:
    """Refuse a table whose filled cells form a triangle, in any order of its rows and columns.

    The triangle may lack the diagonal, or have a column of row names beside it. It may also lack a
    column at its tip, which was left out as constant.
    """
    n_rows, n_columns = is_filled.shape
    row_counts = is_filled.sum(axis=1)
    if n_rows < FEWEST_ROWS_FOR_PATTERN or row_counts.min() > 2:
        return
    shortest_rows_first = np.argsort(row_counts, kind="stable")
    longest_columns_first = np.argsort(-is_filled.sum(axis=0), kind="stable")
    ordered = is_filled[np.ix_(shortest_rows_first, longest_columns_first)]
    for diagonal in (-2, -1, 0, 1):
        if abs(n_rows + diagonal - n_columns) > 1:  # its longest row would not span the table
            continue
        triangle = np.tri(n_rows, n_columns, diagonal, dtype=bool)
        if (ordered == triangle).mean() >= TRIANGLE_AGREEMENT:
            raise InputError(
                "its numbers form a triangle, so it looks like a table of distances between "
                "points. Give the points' own measurements, with a row for each point."
            )


def refuse_half_distances(values: pd.DataFrame) -> None:
    """Refuse half a table of distances, whose other half is blank or zero."""
    numbers = values.select_dtypes(float).to_numpy(float)
    n_rows, n_columns = numbers.shape
    if abs(n_rows - n_columns) > 2 or n_rows < FEWEST_ROWS_FOR_PATTERN:
        return
    is_present = ~np.isnan(numbers)
    refuse_triangle(is_present)
    if len(np.unique(numbers[is_present])) > 2:  # a triangle of 0 and 1 may be answers to a test
        refuse_triangle(is_present & (numbers != 0))


def are_distances(values: pd.DataFrame) -> bool:
    """Say whether the numbers form a symmetric table, whose diagonal may be blank."""
    numbers = values.select_dtypes(float)
    return len(numbers) == numbers.shape[1] and is_pairwise(np.nan_to_num(numbers.to_numpy(float)))
