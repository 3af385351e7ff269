"""A sparse graph of near neighbours: its spectral cuts, and distances along it."""

from functools import cached_property
from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.neighbours import NEIGHBOURS

LINKS = 30


class Graph:
    """Each of n points is linked to its nearest, and a spanning tree joins the pieces."""

    def __init__(self, X: Floats) -> None:
        from scipy.spatial.distance import cdist

        self.n, self.distances = len(X), cdist(X, X)
        self.distances += 1e-9 * (self.distances.max() or 1)
        np.fill_diagonal(self.distances, 0)
        most = min(LINKS, self.n - 1)
        self.sorted = np.sort(np.partition(self.distances, most)[:, : most + 1])

    def reach(self, rank: int) -> Floats:
        """Return each point's distance to its neighbour of that rank."""
        return self.sorted[:, min(rank, self.sorted.shape[1] - 1)]

    @cached_property
    def _tree(self) -> tuple[Ints, Ints]:
        ahead, parents, seen = (
            self.distances[0].copy(),
            np.zeros(self.n, int),
            np.zeros(self.n, bool),
        )
        last = 0
        for _ in range(self.n - 1):
            seen[last], ahead[last] = True, np.inf
            nearer = (self.distances[last] < ahead) & ~seen
            ahead[nearer], parents[nearer] = self.distances[last, nearer], last
            last = int(ahead.argmin())
        return np.arange(self.n), parents

    def edges(self, rank: int) -> Any:
        """Return the sparse lengths of the links to so many neighbours, and of the tree's."""
        from scipy.sparse import csr_array

        linked = self.distances <= self.reach(rank)[:, None]
        linked[self._tree] = True
        i, j = np.nonzero(linked)
        lengths = csr_array((self.distances[i, j], (i, j)), (self.n, self.n))
        return lengths.maximum(lengths.T)

    @cached_property
    def _wide(self) -> Any:
        return self.edges(LINKS).tocoo()

    def spectrum(self, kernel: str, h: float, count: int) -> Floats:
        """Return the leading eigenvectors (n, count) of the normalised cut."""
        from scipy.linalg import eigh, qr
        from scipy.sparse import csc_array, eye_array
        from scipy.sparse.linalg import splu

        i, j, lengths = self._wide.row, self._wide.col, self._wide.data
        reach = self.reach(NEIGHBOURS)
        if kernel == "neighbours":
            ten = self.reach(10)
            weights = 0.5 * (lengths <= ten[i]) + 0.5 * (lengths <= ten[j]) + 1e-3
        else:
            widths = reach[i] * reach[j] if kernel == "local" else np.median(reach) ** 2
            weights = np.exp(-np.minimum(lengths**2 / widths / (2 * h * h), 25))
        own = float(kernel != "neighbours")
        scale = (np.bincount(i, weights, self.n) + own) ** -0.5
        links = csc_array((weights * scale[i] * scale[j], (i, j)), (self.n, self.n))
        laplacian = (eye_array(self.n) * (1 + 1e-12 - own * scale**2) - links).tocsc()
        factor = splu(laplacian, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        basis = np.random.default_rng(0).normal(size=(self.n, min(self.n, count + count // 2 + 4)))
        for _ in range(6):
            basis = qr(factor.solve(basis), mode="economic", check_finite=False)[0]
        vectors: Floats = basis @ eigh(basis.T @ (laplacian @ basis))[1][:, :count]
        return vectors * scale[:, None]


def rounded(vectors: Floats) -> Ints:
    """Turn k eigenvectors into clusters, with no start to choose (Damle, Minden and Ying, 2019)."""
    from scipy.linalg import qr

    pivots = qr(vectors.T, pivoting=True, mode="r")[1][: vectors.shape[1]]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    return np.unique(np.abs(vectors @ (left @ right)).argmax(axis=1), return_inverse=True)[1]
