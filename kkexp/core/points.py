"""Arithmetic on points that are the rows of an array or of a SciPy sparse matrix.

Nothing here makes a sparse matrix dense, and dense points never cause SciPy's import.
"""

from typing import Any, TypeAlias

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks, copy_to, squared_norms

Points: TypeAlias = Any
"""n points with d columns: a float64 array, or a `scipy.sparse.csr_array`, which has no `len`."""

CANCELLATION = 1e-3
"""Sparse points whose |x - y|² is under this share of |x|² + |y|² are subtracted one by one.

A matrix product would lose over three digits of their distance.
"""


def is_sparse(X: object) -> bool:
    """Say whether X is a SciPy sparse matrix or array."""
    return hasattr(X, "tocsr")


def as_points(X: Any) -> Points:
    """Return any array or sparse matrix as `Points`. Equal sparse rows are then stored alike."""
    if not is_sparse(X):
        return np.asarray(X, dtype=float)
    from scipy.sparse import csr_array

    points = csr_array(X.astype(float, copy=True))
    points.sum_duplicates()
    points.eliminate_zeros()
    return points


def centre_of(X: Points) -> Floats:
    """Return a point (d,) near the data. With it as the origin, products lose fewer digits.

    It is their mean. Of sparse points, only the columns that are over half full are centred, which
    at most doubles their size. Any other column's mean is within one deviation of 0 already.
    """
    mean: Floats = X.mean(axis=0)
    if is_sparse(X):
        nonzero_counts = np.bincount(X.indices, minlength=X.shape[1])
        mean[2 * nonzero_counts <= X.shape[0]] = 0
    return mean


def subtract(X: Points, centre: Floats) -> Points:
    """Return the points less one vector (d,)."""
    if not is_sparse(X):
        return X - centre
    from scipy.sparse import csr_array

    centre_in_each_row = csr_array(centre[None])[np.zeros(X.shape[0], int)]
    return X - centre_in_each_row


def squared_lengths(X: Points) -> Floats:
    """Return |x|² for each point."""
    if not is_sparse(X):
        return squared_norms(X)
    lengths: Floats = X.multiply(X).sum(axis=1)
    return lengths


def unit_vectors(X: Points) -> Points:
    """Return each point divided by its length. A point at the origin stays there."""
    largest = abs(X).max(axis=1)
    if is_sparse(largest):
        largest = largest.toarray().ravel()
    X = _divide_rows(X, largest)  # first, so that no square overflows or underflows
    return _divide_rows(X, np.sqrt(squared_lengths(X)))


def _divide_rows(X: Points, divisors: Floats) -> Points:
    divisors = np.where(divisors > 0, divisors, 1)
    if not is_sparse(X):
        return X / divisors[:, None]
    quotient = X.copy()
    quotient.data /= np.repeat(divisors, np.diff(X.indptr))
    return quotient


def products(a: Points, b: Points, out: Floats | None = None) -> Floats:
    """Return x·y for each x in `a` and y in `b`, as an array, in `out` if it is given."""
    if not is_sparse(a):
        dense: Floats = np.matmul(a, b.T, out=out)
        return dense
    values = a @ b.T
    if is_sparse(values):
        values = values.toarray()
    return copy_to(values, out)


def squared_distances(a: Points, b: Points) -> Floats:
    """Return |x - y|² for each x in `a` and y in `b`, accurately even for very close points."""
    if not is_sparse(a):
        from scipy.spatial.distance import cdist

        exact: Floats = cdist(a, b, "sqeuclidean")
        return exact
    totals = squared_lengths(a)[:, None] + squared_lengths(b)
    squares = totals - 2 * products(a, b)
    close_a, close_b = np.nonzero(squares < CANCELLATION * totals)
    for block in blocks(len(close_a), 1024):
        i, j = close_a[block], close_b[block]
        squares[i, j] = squared_lengths(a[i] - b[j])
    return squares


def distances_to_centres(X: Points, centres: Floats, labels: Ints) -> Floats:
    """Return each point's squared distance to its own centre, accurately even if it is tiny."""
    if not is_sparse(X):
        return squared_norms(X - centres[labels])
    from scipy.sparse import csr_array

    return squared_distances(X, csr_array(centres))[np.arange(len(labels)), labels]


def with_last_column(X: Points, column: Floats) -> Points:
    """Return the points with one more column."""
    if not is_sparse(X):
        return np.column_stack([X, column])
    from scipy.sparse import csr_array, hstack

    return hstack([X, csr_array(column[:, None])], format="csr")


def last_column(X: Points) -> Floats:
    """Return the points' last column (n,)."""
    column: Floats = X[:, -1:].toarray()[:, 0] if is_sparse(X) else X[:, -1]
    return column
