"""Feature space, as a solver sees it.

A solver needs only sums of feature vectors, and their inner products with each point. With a
kernel matrix such a sum is held as its n inner products; with explicit features, as itself.
"""

from abc import ABC, abstractmethod
from copy import copy
from functools import reduce
from typing import cast

import numpy as np

from kkexp.core.arrays import CACHE_FLOATS, Floats, Ints, blocks, squared_norms
from kkexp.core.kernels import Kernel
from kkexp.core.machine import each

ALL = slice(None)
WIDE = 2500
"""Rows longer than this are cut into tiles."""

LONG = 20_000
"""One pass over more points than this outweighs the calls that share it out or skip some."""


def membership(labels: Ints, weights: Floats, k: int) -> Floats:
    """Return each point's weight in each cluster (r k, n), for labels (r, n)."""
    shares: Floats = (labels[:, None, :] == np.arange(k)[:, None]) * weights
    return shares.reshape(-1, labels.shape[1])


def _touched(shares: Floats) -> tuple[Ints, Floats]:
    """Return the rows of `shares` that are not all zero, and their values."""
    rows = np.flatnonzero(shares.any(axis=1))
    return rows, shares[rows]


def _factored(labels: Ints, weights: Floats, k: int) -> tuple[Ints, list[Floats]]:
    """Return the touched rows of `membership`, and factors to multiply by in turn in its place.

    Consecutive points that all restarts label alike are summed once, if that makes fewer rows.
    """
    rows, shares = _touched(membership(labels, weights, k))
    starts = np.diff(labels, prepend=-1).any(axis=0)
    if (count := int(starts.sum())) >= len(rows):
        return rows, [shares]
    groups = membership(starts.cumsum()[None] - 1, weights, count)
    return rows, [groups, np.sign(shares[:, starts])]


class Space(ABC):
    """n points in feature space. `diagonal` is K(x, x); a sum of points has `width` numbers."""

    diagonal: Floats
    width: int
    calm = 0.0  # skipping settled points pays once a round moves under this share of them

    @property
    def n(self) -> int:
        """The number of points."""
        return len(self.diagonal)

    @abstractmethod
    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        """Return some columns of the given points' vectors, in the form that sums have."""

    def inner(self, sums: Floats, points: slice = ALL) -> Floats:
        """Return the inner products of sums (..., width) with points. Do not write to them."""
        return sums[..., points]

    def norms(self, sums: Floats, labels: Ints, weights: Floats) -> Floats:
        """Return the squared lengths (r, k) of the clusters' sums (r, k, width)."""
        r, k, _ = sums.shape
        cluster = labels + np.arange(0, r * k, k)[:, None]
        own = sums.take(cluster * self.n + np.arange(self.n)) * weights
        norms = np.bincount(cluster.ravel(), own.ravel(), r * k).reshape(r, k)
        return cast(Floats, norms)

    def distances(self, points: Ints) -> Floats:
        """Return squared distances (len(points), n), clipped at 0."""
        squares = self.diagonal + self.diagonal[points, None] - 2 * self.inner(self.vectors(points))
        squares[np.arange(len(points)), points] = 0
        return np.maximum(squares, 0, out=squares)

    def add(self, sums: Floats, shares: Floats, points: Ints) -> None:
        """Add `shares` (c, m) times the m points to `sums` (c, width), in cache-sized tiles.

        A tile is multiplied only into the sums that it touches, so put like points together.
        """
        parts = blocks(len(points), max(48, CACHE_FLOATS // self.width))
        if self.width <= WIDE and len(sums) <= 128:
            for part in parts:
                sums += shares[:, part] @ self.vectors(points[part])
            return
        bands = [(points[part], *_touched(shares[:, part])) for part in parts]

        def add_columns(columns: slice) -> None:
            for some, rows, their_shares in bands:
                sums[rows, columns] += their_shares @ self.vectors(some, columns)

        each(add_columns, blocks(self.width, 2 * CACHE_FLOATS // len(bands[-1][0])))

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        """Return the sums (r k, width) of all clusters of `labels` (r, n), in one pass."""
        sums = np.zeros((len(labels) * k, self.width))
        order = np.lexsort(labels[:16])
        self.add(sums, membership(labels[:, order], weights[order], k), order)
        return sums


class Stored(Space):
    """The whole kernel matrix: 8n² bytes."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix, self.diagonal, self.width = matrix, matrix.diagonal().copy(), len(matrix)

    @classmethod
    def build(cls, kernel: Kernel, rows: Floats) -> "Stored":
        """Compute the matrix in place, a band of rows at a time on each thread."""
        n = len(rows)
        matrix = np.empty((n, n))
        each(lambda band: kernel.block(rows[band], rows, matrix[band]), blocks(n, 128))
        np.fill_diagonal(matrix, kernel.diagonal(rows))
        return cls(matrix)

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        return self.matrix[points, columns]

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        if len(labels) * k > (32 if self.n > WIDE else 200):
            return super().cluster_sums(labels, weights, k)  # sorting pays: it skips the zeros
        shares = membership(labels, weights, k)
        return np.hstack(each(lambda part: shares @ self.matrix[:, part], blocks(self.n, 512)))


class Streamed(Space):
    """The exact kernel matrix, never stored: each tile is computed when it is needed."""

    def __init__(self, kernel: Kernel, rows: Floats) -> None:
        self.kernel, self.rows = kernel, np.asfortranarray(rows)  # BLAS's faster layout
        self.diagonal, self.width, self.columns = kernel.diagonal(rows), len(rows), self.rows
        self.calm = float(kernel.definite)  # a moved point costs n kernel values

    def towards(self, columns: Ints) -> "Streamed":
        """Return the matrix with only some of its columns, for `add`."""
        part = copy(self)
        part.columns, part.width = self.rows.T.take(columns, axis=1).T, len(columns)
        return part

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        return self.kernel.block(self.rows[points], self.columns[columns])

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        """Compute only half of the matrix: a tile serves both its rows and its columns."""
        order = np.lexsort(labels[:16])
        parts = [order[part] for part in blocks(self.n, 320)]
        rows = [np.asfortranarray(self.rows[part]) for part in parts]
        shares = [_factored(labels[:, part], weights[part], k) for part in parts]
        totals = [np.zeros((len(labels) * k, len(part))) for part in parts]

        def add_tile(pair: tuple[int, int]) -> None:
            i, j = pair
            tile = self.kernel.block(rows[i], rows[j])
            totals[j][shares[i][0]] += reduce(lambda sums, by: by @ sums, shares[i][1], tile)
            if i != j:
                totals[i][shares[j][0]] += reduce(
                    lambda sums, by: sums @ by.T, shares[j][1], tile
                ).T

        count = len(parts)
        for turn in range(count):  # the tiles of a turn share no part, so threads never collide
            pairs = [(i, (turn - i) % count) for i in range(count)]
            each(add_tile, [(i, j) for i, j in pairs if i <= j])
        return np.hstack(totals).take(np.argsort(order), axis=1)


class Explicit(Space):
    """Points with explicit features (n, width): plain k-means, and Nyström's approximation."""

    def __init__(self, features: Floats) -> None:
        self.features = np.ascontiguousarray(features)
        self.diagonal, self.width = squared_norms(features), features.shape[1]
        self.calm = 0.02 * (self.n > LONG)

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        return self.features.take(points, axis=0)[:, columns]

    def inner(self, sums: Floats, points: slice = ALL) -> Floats:
        products = sums.reshape(-1, self.width) @ self.features[points].T
        return products.reshape(*sums.shape[:-1], -1)

    def norms(self, sums: Floats, labels: Ints, weights: Floats) -> Floats:
        return squared_norms(sums)

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        def part_sums(part: slice) -> Floats:
            return membership(labels[:, part], weights[part], k) @ self.features[part]

        parts = blocks(self.n, max(2048, self.width * 8))
        sums: Floats = np.sum(each(part_sums, parts), axis=0)
        return sums
