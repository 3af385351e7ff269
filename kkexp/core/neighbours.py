"""The sample that stands for large data, and the distance from a point to its k-th neighbour."""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks, squared_norms
from kkexp.core.machine import THREADED_POINTS, all_cores, each
from kkexp.core.points import squared_distances

SAMPLE = 3000
"""The most points that local scales, spectral starts and h=auto look at.

They take O(m²) memory and up to O(m³) time for m points: about 70 MB and a second at this size.
"""

NEIGHBOURS = 7
"""The neighbour whose distance is a point's local scale, as in Zelnik-Manor and Perona (2004)."""


def sample(n: int, most: int = SAMPLE) -> Ints:
    """Return the same uniform draw of rows every time, in order; all of them if n is small."""
    return np.sort(np.random.default_rng(0).permutation(n)[:most])


def drawn(n: int, most: int) -> Ints:
    """Return another such draw, unsorted. Stored landmarks and silhouettes depend on this one."""
    return np.random.default_rng(0).choice(n, min(most, n), replace=False)


def neighbour_distances(X: Floats, others: Floats, rank: int, *, exact: bool = True) -> Floats:
    """Return the distance from each point of X (m, d) to its neighbour of that rank in `others`.

    Rank 0 is the nearest, which is the point itself if it is among the others. With too few others
    the farthest is taken. Without `exact` a matrix product gives the distances. That is several
    times faster, but is only accurate to about 1e-8 of the spread of the others.

    >>> line = np.array([[0.0], [1.0], [5.0]])
    >>> neighbour_distances(line, line, 1).tolist()
    [1.0, 1.0, 4.0]
    """
    rank = min(rank, len(others) - 1)
    origin = others[0]  # a near origin keeps the product's digits
    shifted_others = others - origin
    other_norms = squared_norms(shifted_others)

    def by_differences(rows: slice) -> Floats:
        return _of_rank(squared_distances(X[rows], others), rank)

    def by_product(rows: slice) -> Floats:
        points = X[rows] - origin
        squares = (-2 * points) @ shifted_others.T
        squares += other_norms
        return np.maximum(_of_rank(squares, rank) + squared_norms(points), 0)

    if not len(X):
        return np.empty(0)
    with all_cores(len(X) > (THREADED_POINTS if exact else 10_000)):
        if exact:
            squares = each(by_differences, blocks(len(X), 64))
        else:
            squares = each(by_product, blocks(len(X), 512))
    return np.sqrt(np.concatenate(squares))


def _of_rank(values: Floats, rank: int) -> Floats:
    """Return the value of that rank in each row, where 0 is the least."""
    if rank == 0:
        least: Floats = values.min(axis=1)
        return least
    return np.partition(values, rank)[:, rank].copy()  # a view would keep the whole block alive
