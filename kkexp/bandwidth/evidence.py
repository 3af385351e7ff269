"""Whether a partition's borders run through sparse regions, judged without labels or a kernel."""

from functools import cached_property
from typing import Any

import numpy as np

from kkexp.bandwidth.graph import NeighbourGraph
from kkexp.core.arrays import Floats, Ints
from kkexp.core.neighbours import NEIGHBOURS
from kkexp.core.points import Points, as_points
from kkexp.core.repeats import distinct_rows
from kkexp.core.sampling import sample
from kkexp.core.threads import one_blas_thread

ISLAND_SIGNIFICANCE = 0.01
"""A cluster is an island if evenly spread points would look like one less often than this."""

VOLUME_PRIOR = 0.1
"""A weight of outgoing links that every cluster is given, so that cutting off an outlier leaks.

It is small beside a typical point's links, and so hardly affects a cluster of several points.
"""


class Evidence:
    """Two measures of a partition of X: its `leak`, and whether its clusters are all islands.

    Both look at the m distinct points of X's sample, in O(m²) time and memory, and neither depends
    on the data's unit. docs/bandwidth.md explains them.

    Attributes
    ----------
    points : (m, d) array or sparse matrix
    rows : (m,) array
        The first row of X at each point.
    copies, weights : (m,) arrays
        How many of the sample's rows each point stands for, and their weight, with a mean of 1.
    graph : NeighbourGraph
    near, far : float
        The median distance to a point's 7th neighbour, and between two points.
    """

    def __init__(self, X: Points, weights: Floats | None = None) -> None:
        X = as_points(X)
        sample_rows = sample(X.shape[0])
        first_rows, point_of_row = distinct_rows(X[sample_rows])
        self.rows = sample_rows[first_rows]
        self.points = X[self.rows]
        self.copies = np.bincount(point_of_row)
        totals = self.copies if weights is None else np.bincount(point_of_row, weights[sample_rows])
        self.weights = totals / totals.mean()
        self.graph = NeighbourGraph(self.points)
        # A single point has no distances, and any bandwidth will do for it.
        self.near = float(np.median(self.graph.neighbour_distances(NEIGHBOURS))) or 1.0
        self.far = self.graph.median_distance or 1.0

    @cached_property
    def _neighbour_links(self) -> Any:
        """Links to each point's 7 nearest: of weight 1 if they are mutual, and otherwise 0.5."""
        from scipy.sparse import csr_array

        radii = self.graph.neighbour_distances(NEIGHBOURS) * (1 + 1e-9)  # ties are all in
        is_neighbour = self.graph.distances <= radii[:, None]
        np.fill_diagonal(is_neighbour, False)
        links = csr_array(is_neighbour)
        return 0.5 * links + 0.5 * links.T

    @cached_property
    def _gaussian_links(self) -> Floats:
        """Gaussian links with h = near / 2, which tell a wide empty space from a narrow one."""
        exponents = np.square(self.graph.distances / self.near)
        np.fill_diagonal(exponents, np.inf)
        np.minimum(exponents, 150, out=exponents)  # exp() is slow where it underflows
        exponents *= -2
        return np.exp(exponents, out=exponents)

    def links(self, labels: Ints) -> Floats:
        """Return the weight of the links between clusters, in each of the two graphs: (2, k, k)."""
        is_member = labels[self.rows, None] == np.arange(labels.max() + 1)
        members = is_member * self.weights[:, None]
        with one_blas_thread():
            graphs = self._neighbour_links, self._gaussian_links
            return np.array([members.T @ (graph @ members) for graph in graphs])

    def leak(self, labels: Ints) -> float:
        """Return the geometric mean of the partition's normalised cuts in the two graphs.

        A normalised cut is the share of a cluster's links that leave it, summed over the clusters.
        """
        links = self.links(labels)
        volumes = links.sum(axis=2) + VOLUME_PRIOR
        within = links.diagonal(axis1=1, axis2=2)
        cuts = (1 - within / volumes).sum(axis=1)
        return float(np.sqrt(cuts.prod()))

    def all_islands(self, labels: Ints) -> bool:
        """Say whether every cluster is an island, with empty space all round it.

        Prim's method reaches all of an island's points before it leaves. So in its order, each
        cluster's points must be consecutive.
        """
        tree = self.graph.spanning_tree
        starts = np.flatnonzero(np.diff(labels[self.rows[tree.order]], prepend=-1))
        cluster_count = labels.max() + 1
        if cluster_count < 2 or len(starts) != cluster_count:
            return False
        clusters = np.split(tree.order, starts[1:])
        crossings = tree.lengths[tree.order[starts[1:]]]  # from each cluster to the next
        separations = np.minimum(np.append(np.inf, crossings), np.append(crossings, np.inf))
        return all(map(self._is_island, clusters, separations))

    def _is_island(self, points: Ints, separation: float) -> bool:
        """Say whether a cluster, in Prim's order, is too tight for its separation to be chance.

        If the m - 1 steps within it could be anything up to the separation g, they would all stay
        under their longest, w, with the chance (w / g)^(m - 1). A single point is an island only
        if it has more copies than a point has neighbours.
        """
        if len(points) == 1:
            return bool(self.copies[points[0]] > NEIGHBOURS)
        longest_step = self.graph.spanning_tree.lengths[points[1:]].max()
        log_chance = (len(points) - 1) * np.log(longest_step / separation)
        return bool(log_chance < np.log(ISLAND_SIGNIFICANCE))
