"""A sparse graph of near neighbours, and its normalised cuts for many k at once."""

from functools import cached_property
from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.neighbours import NEIGHBOURS

LINKS = 30
"""A narrow kernel is as good as 0 beyond so many neighbours."""

PLAIN_LINKS = 10


class Graph:
    """Each point of X is linked to its nearest, and a spanning tree joins the pieces. O(n²)."""

    def __init__(self, X: Floats) -> None:
        from scipy.spatial.distance import pdist, squareform

        self.n, self._distances = len(X), squareform(pdist(X))
        self._distances += 1e-9 * (self._distances.max() or 1)  # a sparse matrix would drop a 0
        np.fill_diagonal(self._distances, 0)
        most = min(LINKS, self.n - 1)
        near = np.argpartition(self._distances, most)[:, : most + 1]
        order = np.lexsort((near, np.take_along_axis(self._distances, near, 1)))
        self.nearest = np.take_along_axis(near, order, 1)  # each point is its own first
        self.reaches = np.take_along_axis(self._distances, self.nearest, 1)
        self._edges: dict[int, Any] = {}

    def reach(self, rank: int) -> Floats:
        """Return each point's distance to its neighbour of that rank, or to its farthest."""
        return self.reaches[:, : rank + 1][:, -1]

    @cached_property
    def parents(self) -> Ints:
        """Each point's parent in a minimum spanning tree, by Prim's method."""
        ahead, parents = np.full(self.n, np.inf), np.zeros(self.n, int)
        unseen, last = np.ones(self.n, bool), 0
        for _ in range(self.n - 1):
            unseen[last], ahead[last] = False, np.inf
            nearer = (self._distances[last] < ahead) & unseen
            ahead[nearer], parents[nearer] = self._distances[last, nearer], last
            last = int(ahead.argmin())
        return parents

    @property
    def steps(self) -> Floats:
        """The distance from each point to its parent."""
        steps: Floats = self._distances[np.arange(self.n), self.parents]
        return steps

    def edges(self, rank: int) -> Any:
        """Return the lengths of the links to so many neighbours, and the tree's, as CSR."""
        from scipy.sparse import csr_array

        if rank not in self._edges:
            ends = np.column_stack([self.nearest[:, 1 : rank + 1], self.parents])
            i, j = np.divmod(np.unique(np.arange(self.n)[:, None] * self.n + ends), self.n)
            places = i.astype(np.int32), j.astype(np.int32)
            lengths = csr_array((self._distances[i, j], places), (self.n, self.n))
            self._edges[rank] = lengths.maximum(lengths.T)
        return self._edges[rank]

    def _links(self, kernel: str, h: float) -> Any:
        """Return the sparse kernel matrix. A plain link counts half if only one end chose it."""
        from scipy.sparse import eye_array

        links = self.edges(PLAIN_LINKS if kernel == "plain" else LINKS).tocoo(copy=True)
        i, j, lengths = links.row, links.col, links.data
        if kernel == "plain":
            reach = self.reach(PLAIN_LINKS)
            links.data = 0.5 * (lengths <= reach[i]) + 0.5 * (lengths <= reach[j]) + 1e-3
            return links
        reach = self.reach(NEIGHBOURS)
        widths = reach[i] * reach[j] if kernel == "local" else np.median(reach) ** 2
        links.data = np.exp(-np.minimum(lengths**2 / widths / (2 * h * h), 25))
        return links + eye_array(self.n)

    def spectrum(self, kernel: str, h: float, count: int) -> Floats:
        """Return the leading eigenvectors (n, count) of the normalised cut.

        `kernel` is plain, local or gaussian. A block of vectors is iterated, since Lanczos's method
        is slow and erratic where many pieces have almost come apart.
        """
        from scipy.linalg import eigh, qr
        from scipy.sparse import diags_array, eye_array
        from scipy.sparse.linalg import splu

        links = self._links(kernel, h)
        scale = diags_array(links.sum(axis=1) ** -0.5)
        laplacian = (eye_array(self.n) * (1 + 1e-12) - scale @ links @ scale).tocsc()
        factor = splu(laplacian, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        basis = np.random.default_rng(0).normal(size=(self.n, min(self.n, count + 12)))
        for _ in range(6):
            basis = qr(factor.solve(basis), mode="economic", check_finite=False)[0]
        vectors: Floats = scale @ basis @ eigh(basis.T @ (laplacian @ basis))[1][:, :count]
        return vectors


def rounded(vectors: Floats) -> Ints:
    """Turn k eigenvectors into clusters, with no start to choose (Damle, Minden and Ying, 2019)."""
    from scipy.linalg import qr

    pivots = qr(vectors.T, pivoting=True, mode="r")[1][: vectors.shape[1]]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    return np.unique(np.abs(vectors @ (left @ right)).argmax(axis=1), return_inverse=True)[1]
