"""The neighbour graph of some points: their distances, nearest neighbours and spanning tree."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.points import Points, centre_of, is_sparse, squared_distances, subtract

MOST_NEIGHBOURS = 30
"""How many neighbours of each point are listed. A narrow kernel is as good as 0 beyond them."""

MEDIAN_PAIRS = 200_000
"""The most pairs that the median distance is taken over: enough for a stable value, and quick."""


class SpanningTree(NamedTuple):
    """A minimum spanning tree, rooted at point 0. Each array has a value for each point."""

    order: Ints  # the points, in the order in which Prim's method reaches them
    parents: Ints  # the point that each is joined to; the root is its own parent
    lengths: Floats  # each point's distance to its parent


class NeighbourGraph:
    """All distances between n points, in O(n²) memory and O(n²d) time.

    Parameters
    ----------
    points : (n, d) array or sparse matrix
    padding : float
        This share of the greatest distance is added to the distance between any two rows. Give a
        tiny one if rows may be equal, since `edges` cannot hold a link of length 0.

    Attributes
    ----------
    n : int
    distances : (n, n) array
    median_distance : float
        Between two rows, without the padding; 0 if there is only one row.

    Examples
    --------
    >>> graph = NeighbourGraph(np.array([[0.0], [5.0], [1.0]]))
    >>> graph.neighbour_distances(1).tolist()
    [1.0, 4.0, 1.0]
    >>> graph.spanning_tree.parents.tolist()
    [0, 2, 0]
    """

    def __init__(self, points: Points, *, padding: float = 0.0) -> None:
        from scipy.spatial.distance import squareform

        pairs = distances_of_pairs(points)
        stride = 1 + len(pairs) // MEDIAN_PAIRS
        self.median_distance = float(np.median(pairs[::stride])) if len(pairs) else 0.0
        if padding:
            pairs += padding * (pairs.max(initial=0) or 1)
        self.n = points.shape[0]
        self.distances: Floats = squareform(pairs)
        self._edges: dict[int, Any] = {}

    @cached_property
    def nearest(self) -> Ints:
        """For each point, itself and then up to MOST_NEIGHBOURS others, the nearest first."""
        count = min(MOST_NEIGHBOURS, self.n - 1)
        unsorted = np.argpartition(self.distances, count)[:, : count + 1]
        distances = np.take_along_axis(self.distances, unsorted, axis=1)
        order = np.lexsort((unsorted, distances))
        return np.take_along_axis(unsorted, order, axis=1)

    @cached_property
    def nearest_distances(self) -> Floats:
        """The distances to the points in `nearest`. Column 0 is all 0."""
        return np.take_along_axis(self.distances, self.nearest, axis=1)

    def neighbour_distances(self, rank: int) -> Floats:
        """Return each point's distance to its neighbour of that rank, or to the last one listed."""
        last = self.nearest.shape[1] - 1
        return self.nearest_distances[:, min(rank, last)]

    @cached_property
    def spanning_tree(self) -> SpanningTree:
        """The minimum spanning tree by Prim's method, which takes the earliest point on a tie."""
        order = np.zeros(self.n, int)
        parents = np.zeros(self.n, int)
        is_outside = np.ones(self.n, bool)
        distance_to_tree = np.full(self.n, np.inf)
        for step in range(1, self.n):
            newest = order[step - 1]
            is_outside[newest] = False
            distance_to_tree[newest] = np.inf
            is_nearer = is_outside & (self.distances[newest] < distance_to_tree)
            distance_to_tree[is_nearer] = self.distances[newest, is_nearer]
            parents[is_nearer] = newest
            order[step] = distance_to_tree.argmin()
        return SpanningTree(order, parents, self.distances[np.arange(self.n), parents])

    def edges(self, rank: int) -> Any:
        """Return the lengths of links as a symmetric CSR matrix, which is shared: do not change it.

        Each point is linked to its `rank` nearest, and the spanning tree joins the pieces.
        """
        from scipy.sparse import csr_array

        if rank not in self._edges:
            targets = np.column_stack([self.nearest[:, 1 : rank + 1], self.spanning_tree.parents])
            flat_indices = np.unique(np.arange(self.n)[:, None] * self.n + targets)
            rows, columns = np.divmod(flat_indices, self.n)
            indices = rows.astype(np.int32), columns.astype(np.int32)  # as csgraph needs them
            lengths = csr_array((self.distances[rows, columns], indices), (self.n, self.n))
            self._edges[rank] = lengths.maximum(lengths.T)
        return self._edges[rank]


def distances_of_pairs(points: Points, norm: int = 2) -> Floats:
    """Return the distance between each two rows, in the order of SciPy's `pdist`.

    `norm` is the p of a p-norm, and must be 2 for sparse points.
    """
    from scipy.spatial.distance import pdist, squareform

    distances: Floats
    if is_sparse(points):
        centred = subtract(points, centre_of(points))
        distances = np.sqrt(squareform(squared_distances(centred, centred), checks=False))
    else:
        distances = pdist(points) if norm == 2 else pdist(points, "minkowski", p=norm)
    return distances
