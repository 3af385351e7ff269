"""The normalised cut as weighted kernel k-means (Dhillon, Guan and Kulis, 2004).

Read K as a graph's links, and let the degree d(x) be the sum of x's links. With weights d(x) and
the kernel K(x, y) / d(x) d(y), the k-means objective is the normalised cut plus a constant.
"""

import numpy as np

from kkexp.core.arrays import Floats, cache_blocks
from kkexp.core.kernels import Kernel
from kkexp.core.machine import each, load_scipy_blas
from kkexp.core.neighbours import sample
from kkexp.core.points import Points, last_column, with_last_column
from kkexp.errors import InputError


class Normalized(Kernel):
    """K(x, y) / d(x) d(y), for a kernel of `links`, training points X and their weights.

    A prepared row is that of `links` followed by 1 / d, which costs a pass over K. Unless `exact`,
    degrees are estimated from the sample, in time linear in n.
    """

    def __init__(self, links: Kernel, X: Points, weights: Floats, *, exact: bool) -> None:
        load_scipy_blas()  # for the spectral start
        summed = slice(None) if exact else sample(len(weights))
        self.links = links
        self.definite = links.definite
        self.others = links.support(links.prepare(X[summed]))  # a degree sums the links to these
        self.weights = weights[summed] * (weights.sum() / weights[summed].sum())
        self.least_degree = 0.0 if exact else weights.min()  # a point's link to itself

    @staticmethod
    def degrees(rows: Points) -> Floats:
        """Return d(x) for each prepared row."""
        return 1 / last_column(rows)

    def prepare(self, X: Points) -> Points:
        rows = self.links.prepare(X)

        def sum_links(part: slice) -> Floats:
            links = self.links.block(rows[part], self.others)
            sums: Floats = links @ self.weights
            if links.min() < 0 or not sums.all():
                raise InputError(
                    "cut=normalized needs a kernel that is never negative, and not 0 for all of a "
                    "point's links. Use the gaussian, laplacian or local kernel."
                )
            return np.maximum(sums, self.least_degree)

        parts = cache_blocks(rows.shape[0], len(self.weights), least=32)
        degrees = np.concatenate(each(sum_links, parts))
        return with_last_column(rows, 1 / degrees)

    def block(self, a: Points, b: Points, out: Floats | None = None) -> Floats:
        # A precomputed block is the caller's own rows, so it must not be scaled in place.
        links = self.links.block(a[:, :-1], b[:, :-1], out)
        values: Floats = np.multiply(links, last_column(a)[:, None], out=out)
        values *= np.ascontiguousarray(last_column(b))
        return values

    def diagonal(self, rows: Points) -> Floats:
        return self.links.diagonal(rows[:, :-1]) * last_column(rows) ** 2

    def support(self, rows: Points) -> Points:
        return with_last_column(self.links.support(rows[:, :-1]), last_column(rows))
