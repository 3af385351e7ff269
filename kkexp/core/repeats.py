"""Rows that repeat others: counting the distinct ones, and merging equal ones into one point."""

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import Floats, Ints
from kkexp.core.points import Points, as_points, is_sparse


def distinct_rows(X: Points) -> tuple[Ints, Ints]:
    """Return the first row of each distinct point, and the point of each row.

    Points are numbered in lexicographic order, whether X is dense or sparse.
    """
    if is_sparse(X):
        _, first_rows, point_of_row = np.unique(
            _sort_keys(X), return_index=True, return_inverse=True
        )
    else:
        _, first_rows, point_of_row = np.unique(X, axis=0, return_index=True, return_inverse=True)
    return first_rows, point_of_row.ravel()


def _sort_keys(X: Points) -> NDArray[np.object_]:
    """Return a list for each sparse row, such that the lists sort as the dense rows would.

    Against a row with 0 in its place, a positive value sorts later and a negative one sooner, and
    the earliest column decides. So each value is preceded by its sign times a rank that falls from
    column to column, and the zeros after the last value are written as one 0.
    """
    ranks = np.sign(X.data) * (X.shape[1] - X.indices)
    entries = np.column_stack([ranks, X.data])
    keys = np.empty(X.shape[0], dtype=object)
    for row, row_entries in enumerate(np.split(entries, X.indptr[1:-1])):
        keys[row] = [*row_entries.ravel().tolist(), 0]
    return keys


def has_distinct(X: Points, count: int) -> bool:
    """Say whether X has at least `count` distinct rows.

    Sorting the rows is slow. So first count the distinct values in a part of one column, and then
    the distinct checksums of rows: rows must differ where those do.
    """
    X = as_points(X)
    if not is_sparse(X) and len(np.unique(X[: 2 * count, 0])) >= count:
        return True
    checksums = (X * np.sqrt(np.arange(2, X.shape[1] + 2))).sum(axis=1)
    if len(np.unique(checksums)) >= count:
        return True
    return len(distinct_rows(X)[0]) >= count


def merge_repeats(X: Points, weights: Floats) -> tuple[Points, Floats, Ints | None]:
    """Return points, their weights, and the point of each row (None if nothing changed).

    Where at least half of the rows repeat others, equal rows become one heavier point, which
    cuts the kernel matrix to a quarter or less. Unequally weighted rows are always merged, and
    merged points are sorted, so a weight means what that many copies mean, in any order.
    """
    if weights.min() == weights.max() and has_distinct(X, len(weights) // 2 + 1):
        return X, weights, None
    first_rows, point_of_row = distinct_rows(X)
    return X[first_rows], np.bincount(point_of_row, weights).astype(float), point_of_row
