"""The sample that stands for large data, and nearest neighbours within it."""

from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints

SAMPLE = 3000
"""Local scales, spectral starts and the choice of a kernel look at no more points than this."""

NEIGHBOURS = 7
"""Zelnik-Manor and Perona's (2004) number."""


def sample(n: int, most: int = SAMPLE) -> Ints:
    """Return the same uniform draw of rows every time, in order; all of them if n is small."""
    return np.sort(np.random.default_rng(0).permutation(n)[:most])


class Neighbours:
    """The distinct points of X's sample, for finding those that are nearest to any point."""

    def __init__(self, X: Floats) -> None:
        from sklearn.neighbors import NearestNeighbors

        self.points = np.unique(X[sample(len(X))], axis=0)
        self.centre = self.points.mean(axis=0)
        self.index: Any = NearestNeighbors().fit(self.points - self.centre)

    def nearest(self, X: Floats, count: int) -> tuple[Floats, Ints]:
        """Return distances and places (m, count), nearest first, or of all if there are fewer."""
        distances, places = self.index.kneighbors(X - self.centre, min(count, len(self.points)))
        return distances, places

    def scales(self, X: Floats) -> Floats:
        """Return how far each point must reach for NEIGHBOURS points besides the nearest."""
        reach = self.nearest(X, NEIGHBOURS + 1)[0][:, -1]
        return np.maximum(reach, 1e-9 * np.ptp(self.points, axis=0).max() or 1.0)
