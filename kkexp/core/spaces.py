"""Feature space, as a solver sees it: a stored kernel matrix, a streamed one, or plain features.

A solver needs only sums of points, and their inner products with each point. So one solver serves
all three. Each space holds a point, or a sum of points, as a vector of `width` numbers: with a
kernel matrix its n inner products with the points, and with explicit features its coordinates.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import cast

import numpy as np

from kkexp.core.arrays import CACHE_FLOATS, Floats, Ints, blocks, squared_norms
from kkexp.core.kernels import Kernel
from kkexp.core.points import Points, is_sparse, squared_lengths
from kkexp.core.threads import parallel_map

ALL = slice(None)

MAX_UNTILED_WIDTH = 2500
"""Longer vectors are cut into tiles, since a few dozen of them no longer fit in the cache."""

MAX_UNTILED_SUMS = 128
"""More sums than this are updated in tiles too, since a tile can skip those it does not change."""

MANY_POINTS = 20_000
"""Above this size a pass over the points is slow enough to be worth threads or Hamerly's method."""


def membership(labels: Ints, weights: Floats, k: int) -> Floats:
    """Return each point's weight in each cluster, as (r × k, n), for labels (r, n).

    >>> membership(np.array([[0, 1, 0]]), np.array([1.0, 2.0, 3.0]), k=2).tolist()
    [[1.0, 0.0, 3.0], [0.0, 2.0, 0.0]]
    """
    is_member = labels[:, None, :] == np.arange(k)[:, None]
    cluster_weights: Floats = is_member * weights
    return cluster_weights.reshape(-1, labels.shape[1])


def _order_by_labels(labels: Ints) -> Ints:
    """Return an order of the points in which those that the restarts label alike are adjacent."""
    order: Ints = np.lexsort(labels[:16])  # further restarts would hardly change it
    return order


class Space(ABC):
    """n points in feature space. The methods here suit a kernel matrix; `Explicit` has its own.

    Attributes
    ----------
    diagonal : (n,) array
        K(x, x) for each point.
    width : int
        The length of the vector that holds a point or a sum.
    hamerly_threshold : float
        Lloyd's iteration turns to Hamerly's once a round moves under this share of the points.
    """

    diagonal: Floats
    width: int
    hamerly_threshold = 0.0

    @property
    def n(self) -> int:
        """The number of points."""
        return len(self.diagonal)

    @abstractmethod
    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        """Return the vectors (m, width) of m points, or some of their columns."""

    def inner(self, sums: Floats, points: slice = ALL) -> Floats:
        """Return the inner products of sums (..., width) with points. Do not write to them."""
        return sums[..., points]

    def norms(self, sums: Floats, labels: Ints, weights: Floats) -> Floats:
        """Return the squared lengths (r, k) of the clusters' sums (r, k, width)."""
        r, k, _ = sums.shape
        own_clusters = labels + np.arange(0, r * k, k)[:, None]  # flat indices into (r, k)
        products_with_own_sum = sums.take(own_clusters * self.n + np.arange(self.n)) * weights
        norms = np.bincount(own_clusters.ravel(), products_with_own_sum.ravel(), r * k)
        return cast(Floats, norms.reshape(r, k))

    def products(self, sums: Floats, others: Floats, labels: Ints, weights: Floats) -> Floats:
        """Return the inner products (k, k) of two partitions' cluster sums, each (k, width).

        `labels` (n,) are those of the second partition, whose sums are `others`.
        """
        products: Floats = sums @ membership(labels[None], weights, len(others)).T
        return products

    def distances(self, points: Ints) -> Floats:
        """Return the squared distances (m, n) from m points to all, none of them below 0."""
        squares = self.diagonal + self.diagonal[points, None] - 2 * self.inner(self.vectors(points))
        squares[np.arange(len(points)), points] = 0
        return np.maximum(squares, 0, out=squares)

    def add(self, sums: Floats, coefficients: Floats, points: Ints) -> None:
        """Do `sums += coefficients @ self.vectors(points)`, in pieces that fit in the cache.

        `sums` is (c, width), and `coefficients` (c, m) for m points. It is fastest if points that
        change the same sums are adjacent.
        """
        point_blocks = blocks(len(points), max(48, CACHE_FLOATS // self.width))
        if self.width > MAX_UNTILED_WIDTH or len(sums) > MAX_UNTILED_SUMS:
            self._add_in_tiles(sums, coefficients, points, point_blocks)
            return
        for block in point_blocks:
            sums += coefficients[:, block] @ self.vectors(points[block])

    def _add_in_tiles(
        self, sums: Floats, coefficients: Floats, points: Ints, point_blocks: list[slice]
    ) -> None:
        """Cut the columns into blocks too, and add each tile only to the sums that it changes."""
        bands = []
        for block in point_blocks:
            changed = np.flatnonzero(coefficients[:, block].any(axis=1))
            bands.append((points[block], changed, coefficients[:, block][changed]))

        def add_columns(columns: slice) -> None:
            for band_points, changed, band_coefficients in bands:
                sums[changed, columns] += band_coefficients @ self.vectors(band_points, columns)

        band_height = len(points[point_blocks[-1]])
        parallel_map(add_columns, blocks(self.width, 2 * CACHE_FLOATS // band_height))

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        """Return the sums (r × k, width) of all the clusters of `labels` (r, n), in one pass."""
        sums = np.zeros((len(labels) * k, self.width))
        order = _order_by_labels(labels)
        self.add(sums, membership(labels[:, order], weights[order], k), order)
        return sums


class Stored(Space):
    """The whole kernel matrix, in 8n² bytes."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        self.diagonal = matrix.diagonal().copy()
        self.width = len(matrix)

    @classmethod
    def build(cls, kernel: Kernel, rows: Points) -> "Stored":
        """Compute the matrix of a kernel's prepared rows."""
        n = rows.shape[0]
        matrix = np.empty((n, n))

        def fill(band: slice) -> None:
            kernel.block(rows[band], rows, matrix[band])

        parallel_map(fill, blocks(n, 128))
        np.fill_diagonal(matrix, kernel.diagonal(rows))
        return cls(matrix)

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        return self.matrix[points, columns]

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        """Use a plain product for a few sums. For many, sorting pays, since it skips the zeros."""
        few_sums = 32 if self.n > MAX_UNTILED_WIDTH else 200
        if len(labels) * k > few_sums:
            return super().cluster_sums(labels, weights, k)
        coefficients = membership(labels, weights, k)

        def sum_columns(columns: slice) -> Floats:
            return coefficients @ self.matrix[:, columns]

        return np.hstack(parallel_map(sum_columns, blocks(self.n, 512)))


class Streamed(Space):
    """The exact kernel matrix, never stored: each tile is computed when it is needed."""

    def __init__(self, kernel: Kernel, rows: Points) -> None:
        self.kernel = kernel
        self.rows = rows if is_sparse(rows) else np.asfortranarray(rows)  # BLAS's faster layout
        self.columns = self.rows
        self.diagonal = kernel.diagonal(rows)
        self.width = self.n
        if kernel.definite:
            self.hamerly_threshold = 1.0  # at once, since a moved point costs n kernel values

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        return self.kernel.block(self.rows[points], self.columns[columns])

    def with_columns(self, points: Ints) -> "Streamed":
        """Return the matrix with only these points' columns. It is good for `add` alone."""
        narrowed = copy(self)
        narrowed.columns = self._take_rows(points)
        narrowed.width = len(points)
        return narrowed

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        """Compute only half of the matrix: by symmetry a tile serves its rows and its columns."""
        order = _order_by_labels(labels)
        groups = [order[block] for block in blocks(self.n, 320)]
        rows = [self._take_rows(group) for group in groups]
        members = [_FactoredMembership(labels[:, group], weights[group], k) for group in groups]
        sums = [np.zeros((len(labels) * k, len(group))) for group in groups]

        def add_tile(pair: tuple[int, int]) -> None:
            i, j = pair
            tile = self.kernel.block(rows[i], rows[j])
            sums[j][members[i].clusters] += members[i].sum_rows(tile)
            if i != j:
                sums[i][members[j].clusters] += members[j].sum_columns(tile)

        # As in a round-robin tournament, a group is in one pair a turn. So threads never collide.
        count = len(groups)
        for turn in range(count):
            pairs = [(i, (turn - i) % count) for i in range(count)]
            parallel_map(add_tile, [(i, j) for i, j in pairs if i <= j])
        return np.hstack(sums).take(np.argsort(order), axis=1)

    def _take_rows(self, points: Ints) -> Points:
        """Return some prepared rows, in the layout of `self.rows`."""
        if is_sparse(self.rows):
            return self.rows[points]
        return self.rows.T.take(points, axis=1).T


class _FactoredMembership:
    """The `membership` matrix of a few points, in a form that is cheap to multiply by.

    It has rows only for the `clusters` that hold any of the points. Adjacent points that all
    restarts label alike make a group. If there are fewer groups than clusters, the matrix is kept
    as two factors: the first sums each group, and the second adds up each cluster's groups.
    """

    def __init__(self, labels: Ints, weights: Floats, k: int) -> None:
        matrix = membership(labels, weights, k)
        self.clusters = np.flatnonzero(matrix.any(axis=1))
        matrix = matrix[self.clusters]
        self.factors = [matrix]
        starts_group = np.diff(labels, prepend=-1).any(axis=0)
        group_count = int(starts_group.sum())
        if group_count < len(self.clusters):
            points_in_groups = membership(starts_group.cumsum()[None] - 1, weights, group_count)
            groups_in_clusters = np.sign(matrix[:, starts_group])
            self.factors = [points_in_groups, groups_in_clusters]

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
            self.hamerly_threshold = 0.02  # any sooner, the centres drift too far to skip much

    def vectors(self, points: Ints, columns: slice = ALL) -> Floats:
        if is_sparse(self.features):
            return cast(Floats, self.features[points][:, columns].toarray())
        return cast(Floats, self.features.take(points, axis=0)[:, columns])

    def inner(self, sums: Floats, points: slice = ALL) -> Floats:
        products: Floats = sums.reshape(-1, self.width) @ self.features[points].T
        return np.ascontiguousarray(products).reshape(*sums.shape[:-1], -1)

    def norms(self, sums: Floats, labels: Ints, weights: Floats) -> Floats:
        return squared_norms(sums)

    def products(self, sums: Floats, others: Floats, labels: Ints, weights: Floats) -> Floats:
        products: Floats = sums @ others.T
        return products

    def add(self, sums: Floats, coefficients: Floats, points: Ints) -> None:
        if is_sparse(self.features):
            sums += coefficients @ self.features[points]
        else:
            super().add(sums, coefficients, points)

    def cluster_sums(self, labels: Ints, weights: Floats, k: int) -> Floats:
        def sum_block(block: slice) -> Floats:
            sums: Floats = membership(labels[:, block], weights[block], k) @ self.features[block]
            return sums

        point_blocks = blocks(self.n, max(2048, self.width * 8))
        return np.ascontiguousarray(np.sum(parallel_map(sum_block, point_blocks), axis=0))
