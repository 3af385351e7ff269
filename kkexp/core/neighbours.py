"""The sample that stands for large data, and nearest neighbours within it."""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.machine import all_cores, each

SAMPLE = 3000
"""Local scales, spectral starts and the choice of a kernel look at no more points than this."""

NEIGHBOURS = 7
"""Zelnik-Manor and Perona's (2004) number."""


def sample(n: int, most: int = SAMPLE) -> Ints:
    """Return the same uniform draw of rows every time, in order; all of them if n is small."""
    return np.sort(np.random.default_rng(0).permutation(n)[:most])


def drawn(n: int, most: int) -> Ints:
    """Return another such draw, unsorted: that of landmarks and silhouettes in stored results."""
    return np.random.default_rng(0).choice(n, min(most, n), replace=False)


def reaches(X: Floats, others: Floats) -> Floats:
    """Return how far each point must reach for NEIGHBOURS of the `others`, besides the nearest."""
    from scipy.spatial.distance import cdist

    rank = min(NEIGHBOURS, len(others) - 1)

    def of_block(part: slice) -> Floats:
        squares: Floats = cdist(X[part], others, "sqeuclidean")
        return np.sqrt(np.partition(squares, rank)[:, rank])

    with all_cores(len(X) > 1200):
        return np.concatenate(each(of_block, blocks(len(X), 64)))
