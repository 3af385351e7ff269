"""Checks on the rows once their values are known: totals, missing values and distance tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kkexp.data.read.reading import Reading, named_lines
from kkexp.errors import InputError

LARGEST_VALUE = 1e100
"""Squares of larger values, and products of those, would overflow."""

FEWEST_ROWS_FOR_PATTERN = 5
"""With fewer rows, a total or a triangle may be chance."""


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


def without_total(values: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Leave out a last row that adds up all the others, whatever it is called."""
    numbers = values.select_dtypes(float).to_numpy(float)
    last, above = numbers[-1], numbers[:-1]
    if len(above) < FEWEST_ROWS_FOR_PATTERN:
        return values
    with np.errstate(all="ignore"):  # an infinity is refused later
        is_sum = np.allclose(last, np.nansum(above, axis=0), rtol=1e-6, atol=0)
    if is_sum and (last > np.fmax.reduce(above)).any():
        reading.leave_out("total", [int(values.index[-1])])
        return values.iloc[:-1]
    return values


def rows_to_cluster(values: pd.DataFrame, missing: str, reading: Reading) -> pd.DataFrame:
    """Return the rows that missing= leaves, and refuse them if they cannot be clustered."""
    check_finite(values)
    values = _with_missing_settled(values, missing, reading)
    if all(column.nunique() < 2 for _, column in values.items()):
        raise InputError("its rows are identical. Clustering needs rows that differ.")
    return values


def _with_missing_settled(values: pd.DataFrame, missing: str, reading: Reading) -> pd.DataFrame:
    """Do what missing= says. Under "impute" the missing values stay NaN, to be filled later."""
    if missing == "impute":
        return values
    is_missing = values.isna()
    lines = values.index[is_missing.any(axis=1)].tolist()
    if not lines:
        return values
    columns = ", ".join(f"'{name}'" for name in values.columns[is_missing.any()][:6])
    if len(values) - len(lines) < 2:
        raise InputError(
            f"under two rows have all of {columns}. Give missing=impute to fill them in."
        )
    if missing == "error":
        raise InputError(
            f"values of {columns} are missing on {named_lines(lines)}. Give missing=impute to "
            "fill them in, or missing=drop to leave those rows out."
        )
    reading.leave_out("missing", lines)
    return values.drop(index=lines)


def refuse_triangle(counts: Sequence[int]) -> None:
    """Refuse a table if the count of numbers in its rows goes up or down by one, row after row.

    The shortest row may have a row number and a diagonal. A step at either end may be flat,
    where a column with one value was left out as constant.
    """
    if len(counts) < FEWEST_ROWS_FOR_PATTERN or min(counts) > 2:
        return
    steps = np.diff(counts)
    direction = np.sign(counts[-1] - counts[0])
    if direction and (steps[1:-1] == direction).all() and {steps[0], steps[-1]} <= {0, direction}:
        raise InputError(
            "its numbers form a triangle, so it looks like a table of distances between points. "
            "Give the points' own measurements, with a row for each point."
        )


def check_not_distances(values: pd.DataFrame, reading: Reading) -> None:
    """Refuse half a table of distances, the rest blank or zero, and doubt a whole one."""
    if reading.version == 1:
        return
    numbers = values.select_dtypes(float).to_numpy(float)
    n_rows, n_columns = numbers.shape
    if abs(n_rows - n_columns) > 2 or n_rows < FEWEST_ROWS_FOR_PATTERN:
        return
    is_present = ~np.isnan(numbers)
    refuse_triangle(is_present.sum(axis=1).tolist())
    if len(np.unique(numbers[is_present])) > 2:  # a triangle of 0 and 1 may be answers to a test
        refuse_triangle((is_present & (numbers != 0)).sum(axis=1).tolist())
    if np.array_equal(numbers, numbers.T) and not numbers.diagonal().any():
        reading.doubts.append({"code": "distances"})
