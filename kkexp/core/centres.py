"""Cluster centres in feature space, for placing points that the fit never saw."""

from dataclasses import dataclass

import numpy as np

from kkexp.core.arrays import Floats, Ints, cache_blocks
from kkexp.core.kernels import Kernel
from kkexp.core.machine import all_cores, each
from kkexp.core.partitions import TIE, first_least
from kkexp.core.points import Points

THREADED_VALUES = 1e6
"""Threads pay for more kernel values than this, which take a few milliseconds."""


@dataclass
class Centres:
    """k centres, each a weighted sum of the same s support points.

    A point's score for a centre is their squared distance less K(x, x). Scores order the centres
    as distances do, and cost O(sd) for each point.
    """

    kernel: Kernel
    support: Points  # s prepared rows
    shares: Floats  # (k, s)
    norms: Floats  # (k,): squared lengths
    tie_width: float  # the part of a tie's width that all points share

    def _is_large(self, X: Points) -> bool:
        return bool(X.shape[0] * self.support.shape[0] > THREADED_VALUES)

    def prepare(self, X: Points) -> Points:
        """Return the kernel's prepared rows of m points."""
        with all_cores(self._is_large(X)):
            return self.kernel.prepare(X)

    def scores_of_rows(self, rows: Points) -> Floats:
        """Return the scores (m, k) of prepared rows."""

        def score_block(part: slice) -> Floats:
            products = self.shares @ self.kernel.block(rows[part], self.support).T
            return self.norms[:, None] - 2 * products

        parts = cache_blocks(rows.shape[0], self.support.shape[0], least=32)
        with all_cores(self._is_large(rows)):
            return np.hstack(each(score_block, parts)).T

    def scores(self, X: Points) -> Floats:
        """Return the scores (m, k) of m points."""
        return self.scores_of_rows(self.prepare(X))

    def nearest(self, X: Points) -> Ints:
        """Return each point's nearest centre (m,), the earliest on a tie."""
        return self.least_of(self.scores(X))

    def least_of(self, scores: Floats) -> Ints:
        """Return the centre with the least score (m,). As in a fit, a far point has wider ties."""
        widths = self.tie_width + TIE * np.abs(scores.min(axis=1))
        labels: Ints = first_least(scores.T[None], widths)[0]
        return labels.astype(int)

    def distances(self, X: Points) -> Floats:
        """Return the distances (m, k) from points to centres."""
        rows = self.prepare(X)
        squares = self.scores_of_rows(rows) + self.kernel.diagonal(rows)[:, None]
        return np.sqrt(np.maximum(squares, 0))
