"""The normalised cut as weighted kernel k-means (Dhillon, Guan and Kulis, 2004).

Read K as a graph's links, and let the degree d(x) be the sum of x's links. With weights d(x) and
the kernel K(x, y) / d(x) d(y), the k-means objective is the normalised cut plus a constant.
"""

import numpy as np

from kkexp.core.arrays import Floats, cache_blocks
from kkexp.core.kernels import Kernel
from kkexp.core.points import Points, last_column, with_last_column
from kkexp.core.threads import load_scipy_blas, parallel_map
from kkexp.errors import InputError


class Normalized(Kernel):
    """K(x, y) / d(x) d(y), where K is the kernel `links`.

    A prepared row is that of `links`, with 1 / d(x) as one more column. A degree is the weighted
    sum of the links to the `reference` points: all the training points, or a sample of them. A
    sample may miss all of a point's links, even that to itself, so `min_degree` is a floor.
    """

    def __init__(
        self, links: Kernel, reference: Points, weights: Floats, min_degree: float = 0.0
    ) -> None:
        load_scipy_blas()  # the spectral start will need it
        self.links = links
        self.definite = links.definite
        self.reference_rows = links.support(links.prepare(reference))
        self.reference_weights = weights
        self.min_degree = min_degree

    @staticmethod
    def degrees(rows: Points) -> Floats:
        """Return d(x) for each prepared row."""
        return 1 / last_column(rows)

    def prepare(self, X: Points) -> Points:
        rows = self.links.prepare(X)

        def sum_links(block: slice) -> Floats:
            links = self.links.block(rows[block], self.reference_rows)
            sums: Floats = links @ self.reference_weights
            if links.min() < 0 or not sums.all():
                raise InputError(
                    "cut=normalized needs a kernel that is never negative, and not 0 for all of a "
                    "point's links. Use the gaussian, laplacian or local kernel."
                )
            return np.maximum(sums, self.min_degree)

        row_blocks = cache_blocks(rows.shape[0], len(self.reference_weights), min_rows=32)
        degrees = np.concatenate(parallel_map(sum_links, row_blocks))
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
