"""Feature space, as a solver sees it.

A solver needs only sums of feature vectors, and their inner products with each point. With a
kernel matrix such a sum is held as its n inner products; with explicit features, as itself.
Throughout, r restarts each part n points into k clusters.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import cast

import numpy as np

from kkexp.core.arrays import CACHE_FLOATS, Floats, Ints, blocks, squared_norms
from kkexp.core.kernels import Kernel
from kkexp.core.machine import each
from kkexp.core.points import Points, is_sparse, squared_lengths

ALL = slice(None)

MAX_UNTILED_WIDTH = 2500
"""Longer rows are cut into tiles, since a few dozen of them no longer fit in the cache."""

MANY_POINTS = 20_000
"""One pass over more points than this outweighs the calls that share it out or skip some."""


def membership(labels: Ints, weights: Floats, k: int) -> Floats:
    """Return each point's weight in each cluster (r k, n), for labels (r, n)."""
    shares: Floats = (labels[:, None, :] == np.arange(k)[:, None]) * weights
    return shares.reshape(-1, labels.shape[1])


def _alike_together(labels: Ints) -> Ints:
    """Return an order of the points in which those that the restarts label alike are adjacent."""
    order: Ints = np.lexsort(labels[:16])  # further restarts would hardly change it
    return order


class Space(ABC):
    """n points in feature space."""

    diagonal: Floats  # K(x, x) for each point
    width: int  # how many numbers a sum of points has
    skip_share = 0.0  # skipping settled points pays once a round moves under this share of them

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
        cluster = labels + np.arange(0, r * k, k)[:, None]  # numbered across the restarts
        with_own_sum = sums.take(cluster * self.n + np.arange(self.n)) * weights
        norms = np.bincount(cluster.ravel(), with_own_sum.ravel(), r * k)
        return cast(Floats, norms.reshape(r, k))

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
        if self.width <= MAX_UNTILED_WIDTH and len(sums) <= 128:
            for part in parts:
                sums += shares[:, part] @ self.vectors(points[part])
            return
        bands = []
        for part in parts:
            touched = np.flatnonzero(shares[:, part].any(axis=1))
            bands.append((points[part], touched, shares[:, part][touched]))

        def add_columns(columns: slice) -> None:
            for band_points, touched, band_shares in bands:
                sums[touched, columns] += band_shares @ self.vectors(band_points, columns)

        band_height = len(points[parts[-1]])
        each(add_columns, blocks(self.width, 2 * CACHE_FLOATS // band_height))

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        """Return the sums (r k, width) of all clusters of `labels` (r, n), in one pass."""
        sums = np.zeros((len(labels) * k, self.width))
        order = _alike_together(labels)
        self.add(sums, membership(labels[:, order], weights[order], k), order)
        return sums


class Stored(Space):
    """The whole kernel matrix: 8n² bytes."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        self.diagonal = matrix.diagonal().copy()
        self.width = len(matrix)

    @classmethod
    def build(cls, kernel: Kernel, rows: Points) -> "Stored":
        """Compute the matrix in place, a band of rows at a time on each thread."""
        n = rows.shape[0]
        matrix = np.empty((n, n))
        each(lambda band: kernel.block(rows[band], rows, matrix[band]), blocks(n, 128))
        np.fill_diagonal(matrix, kernel.diagonal(rows))
        return cls(matrix)

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        return self.matrix[points, columns]

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        most_for_one_product = 32 if self.n > MAX_UNTILED_WIDTH else 200
        if len(labels) * k > most_for_one_product:
            return super().cluster_sums(labels, weights, k)  # sorting pays: it skips the zeros
        shares = membership(labels, weights, k)
        return np.hstack(each(lambda part: shares @ self.matrix[:, part], blocks(self.n, 512)))


class Streamed(Space):
    """The exact kernel matrix, never stored: each tile is computed when it is needed."""

    def __init__(self, kernel: Kernel, rows: Points) -> None:
        self.kernel = kernel
        self.rows = rows if is_sparse(rows) else np.asfortranarray(rows)  # BLAS's faster layout
        self.columns = self.rows
        self.diagonal = kernel.diagonal(rows)
        self.width = self.n
        if kernel.definite:
            self.skip_share = 1.0  # always, since a moved point costs n kernel values

    def _take(self, points: Ints) -> Points:
        """Return some prepared rows, in the same layout."""
        if is_sparse(self.rows):
            return self.rows[points]
        return self.rows.T.take(points, axis=1).T

    def with_columns(self, points: Ints) -> "Streamed":
        """Return the matrix with only these points' columns, for `add`."""
        part = copy(self)
        part.columns = self._take(points)
        part.width = len(points)
        return part

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        return self.kernel.block(self.rows[points], self.columns[columns])

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        """Compute only half of the matrix: a tile serves both its rows and its columns."""
        order = _alike_together(labels)
        parts = [order[part] for part in blocks(self.n, 320)]
        rows = [self._take(part) for part in parts]
        members = [_FactoredMembership(labels[:, part], weights[part], k) for part in parts]
        sums = [np.zeros((len(labels) * k, len(part))) for part in parts]

        def add_tile(pair: tuple[int, int]) -> None:
            i, j = pair
            tile = self.kernel.block(rows[i], rows[j])
            sums[j][members[i].clusters] += members[i].sum_rows(tile)
            if i != j:
                sums[i][members[j].clusters] += members[j].sum_columns(tile)

        count = len(parts)
        for turn in range(count):  # the tiles of a turn share no part, so threads never collide
            pairs = [(i, (turn - i) % count) for i in range(count)]
            each(add_tile, [(i, j) for i, j in pairs if i <= j])
        return np.hstack(sums).take(np.argsort(order), axis=1)


class _FactoredMembership:
    """The `membership` of a few points in the `clusters` that hold any of them, as a product.

    Consecutive points that all restarts label alike are summed once, if that makes fewer rows.
    """

    def __init__(self, labels: Ints, weights: Floats, k: int) -> None:
        shares = membership(labels, weights, k)
        self.clusters = np.flatnonzero(shares.any(axis=1))
        shares = shares[self.clusters]
        self.factors = [shares]
        starts_group = np.diff(labels, prepend=-1).any(axis=0)
        group_count = int(starts_group.sum())
        if group_count < len(self.clusters):
            groups = membership(starts_group.cumsum()[None] - 1, weights, group_count)
            self.factors = [groups, np.sign(shares[:, starts_group])]

    def sum_rows(self, tile: Floats) -> Floats:
        """Return each cluster's weighted sum of the tile's rows."""
        for factor in self.factors:
            tile = factor @ tile
        return tile

    def sum_columns(self, tile: Floats) -> Floats:
        """Return each cluster's weighted sum of the tile's columns."""
        for factor in self.factors:
            tile = tile @ factor.T
        return tile.T


class Explicit(Space):
    """Points with explicit features (n, width): plain k-means, and Nyström's approximation."""

    def __init__(self, features: Points, diagonal: Floats | None = None) -> None:
        self.features: Points = features if is_sparse(features) else np.ascontiguousarray(features)
        self.diagonal = squared_lengths(features) if diagonal is None else diagonal
        self.width = features.shape[1]
        if self.n > MANY_POINTS and not is_sparse(features):
            self.skip_share = 0.02

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        if is_sparse(self.features):
            return cast(Floats, self.features[points][:, columns].toarray())
        return cast(Floats, self.features.take(points, axis=0)[:, columns])

    def inner(self, sums: Floats, points: slice = ALL) -> Floats:
        products: Floats = sums.reshape(-1, self.width) @ self.features[points].T
        return np.ascontiguousarray(products).reshape(*sums.shape[:-1], -1)

    def norms(self, sums: Floats, labels: Ints, weights: Floats) -> Floats:
        return squared_norms(sums)

    def add(self, sums: Floats, shares: Floats, points: Ints) -> None:
        if is_sparse(self.features):
            sums += shares @ self.features[points]
        else:
            super().add(sums, shares, points)

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        def sum_part(part: slice) -> Floats:
            sums: Floats = membership(labels[:, part], weights[part], k) @ self.features[part]
            return sums

        parts = blocks(self.n, max(2048, self.width * 8))
        return np.ascontiguousarray(np.sum(each(sum_part, parts), axis=0))
