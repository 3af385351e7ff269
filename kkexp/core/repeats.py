"""Repeated rows."""

import numpy as np

from kkexp.core.arrays import Floats, Ints


def has_distinct(X: Floats, count: int) -> bool:
    """Say whether X has at least `count` distinct rows. Cheap proofs are tried first."""
    return (
        len(np.unique(X[: 2 * count, 0])) >= count
        or len(np.unique((X * np.sqrt(np.arange(2, X.shape[1] + 2))).sum(axis=1))) >= count
        or len(np.unique(X, axis=0)) >= count
    )


def merge_repeats(X: Floats, weights: Floats) -> tuple[Floats, Floats, Ints | None]:
    """Return points, their weights, and which point each row became (None if nothing changed).

    Where at least half of the rows repeat others, equal rows become one heavier point, which
    cuts the kernel matrix to a quarter or less. Unequally weighted rows are always merged, and
    merged points are sorted, so a weight means what that many copies mean, in any order.
    """
    if weights.min() == weights.max() and has_distinct(X, len(X) // 2 + 1):
        return X, weights, None
    points, became = np.unique(X, axis=0, return_inverse=True)
    return points, np.bincount(became.ravel(), weights).astype(float), became.ravel()
