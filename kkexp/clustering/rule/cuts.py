"""Cuts of the neighbour graph: spectral ones, and those of its spanning tree."""

from functools import cached_property
from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.graph import NeighbourGraph
from kkexp.core.neighbours import NEIGHBOURS
from kkexp.core.spectrum import subspace_iteration

PLAIN_LINKS = 10
"""The plain graph links each row to so many neighbours, as scikit-learn's spectral method does."""

KERNEL_LINKS = 20
"""A narrow kernel is as good as 0 beyond so many neighbours."""

BANDWIDTHS = {"local": 0.35, "gaussian": 0.6}
"""In units of the distance to the 7th neighbour: a row's own, or the median. Both are narrow."""

SPARE_VECTORS = 8
"""Subspace iteration converges sooner with a few more vectors than are wanted."""


class Cuts:
    """Partitions of one graph. A `kernel` is "plain", "local" or "gaussian"."""

    def __init__(self, graph: NeighbourGraph) -> None:
        self.graph = graph
        self._links: dict[str, Any] = {}
        self._vectors: dict[tuple[str, int], Floats] = {}

    def links(self, kernel: str) -> Any:
        """Return the sparse kernel matrix, as CSR."""
        if kernel not in self._links:
            links = self._plain_links() if kernel == "plain" else self._kernel_links(kernel)
            self._links[kernel] = links.tocsr()
        return self._links[kernel]

    def _plain_links(self) -> Any:
        """Weigh a link 1 if each end is a near neighbour of the other, and a half if one is."""
        links = self.graph.edges(PLAIN_LINKS).tocoo(copy=True)
        radii = self.graph.neighbour_distances(PLAIN_LINKS)
        chosen = 0.5 * (links.data <= radii[links.row]) + 0.5 * (links.data <= radii[links.col])
        links.data = chosen + 1e-3  # the spanning tree's own links keep the graph in one piece
        return links

    def _kernel_links(self, kernel: str) -> Any:
        from scipy.sparse import eye_array

        links = self.graph.edges(KERNEL_LINKS).tocoo(copy=True)
        radii = self.graph.neighbour_distances(NEIGHBOURS)
        widths = radii if kernel == "local" else np.full_like(radii, np.median(radii))
        scales = widths[links.row] * widths[links.col]
        exponents = links.data**2 / scales / (2 * BANDWIDTHS[kernel] ** 2)
        links.data = np.exp(-np.minimum(exponents, 25))  # so that no piece comes quite apart
        return links + eye_array(self.graph.n)

    def _eigenvectors(self, kernel: str, count: int) -> Floats:
        """Return at least `count` eigenvectors of the cut, if there are so many rows.

        They are found in batches of fixed sizes, so a cut does not depend on which others were
        asked for.
        """
        batch = 16
        while batch < count:
            batch *= 3
        if (kernel, batch) not in self._vectors:
            self._vectors[kernel, batch] = _least_eigenvectors(self.links(kernel), batch)
        return self._vectors[kernel, batch]

    def spectral(self, kernel: str, k: int) -> Ints:
        """Return the normalised cut into at most k clusters.

        The eigenvectors are rounded by pivoted QR, which needs no start (Damle, Minden and Ying,
        2019).
        """
        from scipy.linalg import qr

        vectors = self._eigenvectors(kernel, k)[:, :k]
        pivots = qr(vectors.T, pivoting=True, mode="r", check_finite=False)[1][:k]
        left, _, right = np.linalg.svd(vectors[pivots].T)
        labels = np.abs(vectors @ (left @ right)).argmax(axis=1)
        return np.unique(labels, return_inverse=True)[1]

    def between(self, kernel: str, labels: Ints) -> Floats:
        """Return the total weight (k, k) of the links between each two clusters."""
        links, k = self.links(kernel), labels.max() + 1
        owners = np.repeat(labels, np.diff(links.indptr))
        totals = np.bincount(owners * k + labels[links.indices], links.data, k * k)
        return totals.reshape(k, k).astype(float)

    def tree_steps(self, labels: Ints) -> tuple[Floats, Floats]:
        """Return the spanning tree's shortest step (k, k) between clusters, and longest in each.

        The first is infinite for clusters that the tree does not join.
        """
        tree, k = self.graph.spanning_tree, labels.max() + 1
        parents = labels[tree.parents]
        inside = labels == parents
        shortest, longest = np.full((k, k), np.inf), np.zeros(k)
        np.minimum.at(shortest, (labels[~inside], parents[~inside]), tree.lengths[~inside])
        np.maximum.at(longest, labels[inside], tree.lengths[inside])
        return np.minimum(shortest, shortest.T), longest

    @cached_property
    def _runt_sizes(self) -> Ints:
        """For each row's link to its parent, the smaller group that single linkage joins by it."""
        tree = self.graph.spanning_tree
        groups = np.arange(self.graph.n)
        sizes = np.ones(self.graph.n, int)
        runts = np.zeros(self.graph.n, int)
        for row in np.argsort(tree.lengths, kind="stable")[1:]:  # the root has no link
            first, second = groups[row], groups[tree.parents[row]]
            runts[row] = min(sizes[first], sizes[second])
            sizes[first] += sizes[second]
            groups[groups == second] = first
        return runts

    def linkage(self, k: int, power: float) -> Ints:
        """Cut the spanning tree at k - 1 links that are long and also part large groups.

        Length alone would cut off outliers. The groups' size is Stuetzle's runt size (2003).
        """
        tree = self.graph.spanning_tree
        merits = tree.lengths * np.maximum(self._runt_sizes - 1, 0) ** power
        merits[0] = np.inf  # the root starts the first cluster
        heads = np.argsort(-merits, kind="stable")[:k]
        ancestors = tree.parents.copy()
        ancestors[heads] = heads
        for _ in range(self.graph.n.bit_length()):
            ancestors = ancestors[ancestors]
        return np.unique(ancestors, return_inverse=True)[1]


def _least_eigenvectors(links: Any, count: int) -> Floats:
    """Find the least eigenvectors of the normalised Laplacian, by iterating with its inverse."""
    from scipy.linalg import eigh
    from scipy.sparse import diags_array, eye_array
    from scipy.sparse.linalg import splu

    n = links.shape[0]
    scale = diags_array(links.sum(axis=1) ** -0.5)
    laplacian = (eye_array(n) * (1 + 1e-12) - scale @ links @ scale).tocsc()
    factor = splu(laplacian, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    start = np.random.default_rng(0).normal(size=(n, min(n, count + SPARE_VECTORS)))
    basis = subspace_iteration(factor.solve, start, rounds=5)
    _, rotation = eigh(basis.T @ (laplacian @ basis))
    vectors: Floats = scale @ basis @ rotation
    return vectors
