"""Cluster centres in feature space, for placing points that the fit never saw."""

from dataclasses import dataclass

import numpy as np

from kkexp.core.arrays import CACHE_FLOATS, Floats, Ints, blocks
from kkexp.core.kernels import Kernel
from kkexp.core.machine import all_cores, each
from kkexp.core.partitions import TIE, first_least


@dataclass
class Centres:
    """k centres, each a weighted sum of the same s support points."""

    kernel: Kernel
    support: Floats  # s prepared rows
    shares: Floats  # (k, s)
    norms: Floats  # (k,): squared lengths

    def _prepare(self, X: Floats) -> Floats:
        with all_cores(len(X) * len(self.support) > 1e6):
            return self.kernel.prepare(X)

    def _scores(self, rows: Floats) -> Floats:
        """Return squared distances less K(x, x), as (k, m)."""

        def of_block(part: slice) -> Floats:
            products = self.shares @ self.kernel.block(rows[part], self.support).T
            return self.norms[:, None] - 2 * products

        with all_cores(len(rows) * len(self.support) > 1e6):
            size = max(32, 2 * CACHE_FLOATS // len(self.support))
            return np.hstack(each(of_block, blocks(len(rows), size)))

    def scores(self, X: Floats) -> Floats:
        """Return squared distances less K(x, x), as (m, k). They order the centres as well."""
        return self._scores(self._prepare(X)).T

    def nearest(self, X: Floats) -> Ints:
        """Return each point's nearest centre (m,), the earliest on a tie."""
        scores = self.scores(X)
        widths = TIE * (np.abs(scores.min(axis=1)) + np.abs(self.norms).min())  # each point's own
        labels: Ints = first_least(scores.T[None], widths)[0]
        return labels

    def distances(self, X: Floats) -> Floats:
        """Return the distances (m, k) from points to centres."""
        rows = self._prepare(X)
        squares = self._scores(rows) + self.kernel.diagonal(rows)
        return np.sqrt(np.maximum(squares, 0)).T
