"""The normalised cut as weighted kernel k-means (Dhillon, Guan and Kulis, 2004).

Read K as a graph's links, and let d(x) be the sum of x's links. With weights d(x) and the kernel
K(x, y) / d(x) d(y), the k-means objective is the normalised cut plus a constant.
"""

from importlib import import_module

import numpy as np

from kkexp.core.arrays import CACHE_FLOATS, Floats, blocks
from kkexp.core.kernels import Kernel
from kkexp.core.machine import each
from kkexp.core.neighbours import sample
from kkexp.errors import InputError


class Normalized(Kernel):
    """K(x, y) / d(x) d(y). A prepared row ends with 1 / d, which costs a pass over K.

    Unless `exact`, degrees are estimated from the sample, in time linear in n.
    """

    def __init__(self, links: Kernel, X: Floats, weights: Floats, *, exact: bool) -> None:
        import_module("scipy.linalg")  # now, so that its BLAS is held at one thread with NumPy's
        some = slice(None) if exact else sample(len(X))
        self.links, self.others = links, links.support(links.prepare(X[some]))
        self.weights = weights[some] * (weights.sum() / weights[some].sum())
        self.definite = links.definite
        self.floor = 0.0 if exact else weights.min()  # a point's link to itself

    def prepare(self, X: Floats) -> Floats:
        rows = self.links.prepare(X)

        def degrees(part: slice) -> Floats:
            links = self.links.block(rows[part], self.others)
            sums: Floats = links @ self.weights
            if links.min() < 0 or not sums.all():
                raise InputError(
                    "cut=normalized needs a kernel that is never negative, and not 0 for all of a "
                    "point's links. Use the gaussian, laplacian or local kernel."
                )
            return np.maximum(sums, self.floor)

        parts = blocks(len(rows), max(32, 2 * CACHE_FLOATS // len(self.others)))
        return np.column_stack([rows, 1 / np.concatenate(each(degrees, parts))])

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        values: Floats = np.multiply(
            self.links.block(a[:, :-1], b[:, :-1], out), a[:, -1:], out=out
        )
        values *= np.ascontiguousarray(b[:, -1])
        return values

    def diagonal(self, rows: Floats) -> Floats:
        return self.links.diagonal(rows[:, :-1]) * rows[:, -1] ** 2

    def support(self, rows: Floats) -> Floats:
        return np.column_stack([self.links.support(rows[:, :-1]), rows[:, -1]])
