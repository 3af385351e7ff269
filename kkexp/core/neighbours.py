"""The distance from a point to its k-th nearest neighbour."""

import numpy as np

from kkexp.core.arrays import Floats, blocks, squared_norms
from kkexp.core.points import squared_distances
from kkexp.core.threads import THREADED_POINTS, all_cores, parallel_map

NEIGHBOURS = 7
"""The neighbour whose distance is a point's local scale, as in Zelnik-Manor and Perona (2004)."""

THREADED_PRODUCT_POINTS = 10_000
"""Distances by matrix product are cheap, so they get threads only for more points than this."""


def neighbour_distances(X: Floats, others: Floats, rank: int, *, exact: bool = True) -> Floats:
    """Return the distance from each point of X (m, d) to its neighbour of that rank in `others`.

    Rank 0 is the nearest, which is the point itself if it is among the others. With too few others
    the farthest is taken. Without `exact` a matrix product gives the distances. That is several
    times faster, but is only accurate to about 1e-8 of the spread of the others.

    >>> line = np.array([[0.0], [1.0], [5.0]])
    >>> neighbour_distances(line, line, 1).tolist()
    [1.0, 1.0, 4.0]
    """
    if len(X) == 0:
        return np.empty(0)
    rank = min(rank, len(others) - 1)
    if exact:
        return np.sqrt(_squares_by_differences(X, others, rank))
    return np.sqrt(_squares_by_product(X, others, rank))


def _squares_by_differences(X: Floats, others: Floats, rank: int) -> Floats:
    def measure(block: slice) -> Floats:
        return _value_of_rank(squared_distances(X[block], others), rank)

    with all_cores(len(X) > THREADED_POINTS):
        return np.concatenate(parallel_map(measure, blocks(len(X), 64)))


def _squares_by_product(X: Floats, others: Floats, rank: int) -> Floats:
    """Use |x - y|² = |x|² - 2 x·y + |y|², from an origin near the points to lose fewer digits."""
    origin = others[0]
    shifted_others = others - origin
    other_norms = squared_norms(shifted_others)

    def measure(block: slice) -> Floats:
        points = X[block] - origin
        squares = (-2 * points) @ shifted_others.T
        squares += other_norms
        return np.maximum(_value_of_rank(squares, rank) + squared_norms(points), 0)

    with all_cores(len(X) > THREADED_PRODUCT_POINTS):
        return np.concatenate(parallel_map(measure, blocks(len(X), 512)))


def _value_of_rank(values: Floats, rank: int) -> Floats:
    """Return the value of that rank in each row, where 0 is the least."""
    if rank == 0:
        least: Floats = values.min(axis=1)
        return least
    return np.partition(values, rank)[:, rank].copy()  # a view would keep the whole block alive
