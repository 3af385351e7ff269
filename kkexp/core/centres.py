"""Cluster centres in feature space, for labelling points that the fit never saw."""

from dataclasses import dataclass

import numpy as np

from kkexp.core.arrays import Floats, Ints, cache_blocks
from kkexp.core.kernels import Kernel
from kkexp.core.points import Points
from kkexp.core.threads import all_cores, parallel_map
from kkexp.core.ties import nearest_centre, tie_widths

THREADED_VALUES = 1e6
"""A call gets threads if it needs more kernel values than this, which take a few milliseconds."""


@dataclass
class Centres:
    """k centres, each a weighted sum of the same s support points in feature space.

    A point's score for a centre is their squared distance less K(x, x). Scores order the centres
    as distances do, and cost O(sd) for each point.
    """

    kernel: Kernel
    support: Points  # s rows, as the kernel prepares them
    coefficients: Floats  # (k, s): the weight of each support point in each centre
    norms: Floats  # (k,): the centres' squared lengths
    typical_scale: float  # of the training points' K(x, x), for the width of a tie

    def nearest(self, X: Points) -> Ints:
        """Return each point's nearest centre (m,), the earliest on a tie."""
        return self.nearest_by_scores(self.scores(X))

    def distances(self, X: Points) -> Floats:
        """Return the distances (m, k) from points to centres."""
        rows = self.prepare(X)
        squares = self.scores_of_rows(rows) + self.kernel.diagonal(rows)[:, None]
        return np.sqrt(np.maximum(squares, 0))

    def scores(self, X: Points) -> Floats:
        """Return the scores (m, k) of m points."""
        return self.scores_of_rows(self.prepare(X))

    def prepare(self, X: Points) -> Points:
        """Return the kernel's prepared rows of m points."""
        with all_cores(self._is_large(X)):
            return self.kernel.prepare(X)

    def scores_of_rows(self, rows: Points) -> Floats:
        """Return the scores (m, k) of prepared rows."""

        def score_block(block: slice) -> Floats:
            products = self.coefficients @ self.kernel.block(rows[block], self.support).T
            return self.norms[:, None] - 2 * products

        row_blocks = cache_blocks(rows.shape[0], self.support.shape[0], min_rows=32)
        with all_cores(self._is_large(rows)):
            return np.hstack(parallel_map(score_block, row_blocks)).T

    def nearest_by_scores(self, scores: Floats) -> Ints:
        """Return the nearest centres (m,) of points with these scores (m, k)."""
        # A precomputed kernel gives no K(x, x) for a new point, so its least score stands in.
        widths = tie_widths(scores.min(axis=1), self.typical_scale)
        return nearest_centre(scores.T, widths).astype(int)

    def _is_large(self, X: Points) -> bool:
        return bool(X.shape[0] * self.support.shape[0] > THREADED_VALUES)
