"""Clusters of any shape: cut the graph into pieces, and join them across the shallowest borders."""

from functools import cached_property

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.neighbours import NEIGHBOURS
from kkexp.selection.borders import DEEP, depth
from kkexp.selection.graph import Graph, rounded
from kkexp.selection.result import Border, Candidate

KERNELS = [("local", h) for h in (0.25, 0.35, 0.5, 1)] + [("gaussian", h) for h in (0.35, 0.7, 1.4)]
PIECES = (8, 16, 32)


class Valleys:
    """The graph of distinct points X, cut into at most `most` clusters."""

    def __init__(self, X: Floats, most: int) -> None:
        self.graph = Graph(X)
        self.pieces = sorted(
            {max(2, min(count, len(X) // 8)) for count in (*PIECES, 3 * most // 2)}
        )
        self.count = max(most, *self.pieces)
        self.roads = self.graph.edges(NEIGHBOURS)
        self.ends = self.roads.nonzero()
        self._distances: dict[bytes, Floats] = {}
        self._depths: dict[tuple[bytes, bytes], float] = {}

    @cached_property
    def dimension(self) -> float:
        """Levina and Bickel's (2004) estimate of the points' intrinsic dimension."""
        reaches = self.graph.sorted[:, 1 : max(3, self.graph.n // 10)]
        return float(1 / max(np.log(reaches[:, -1:] / reaches[:, :-1]).mean(), 1e-9))

    @cached_property
    def _spectra(self) -> list[Floats]:
        return [self.graph.spectrum(kernel, h, self.count) for kernel, h in KERNELS]

    def _distance(self, rows: Ints) -> Floats:
        from scipy.sparse.csgraph import dijkstra

        if (key := rows.tobytes()) not in self._distances:
            found = dijkstra(self.roads, indices=rows, min_only=True)
            self._distances[key] = np.maximum(found - self.graph.reach(1), 0)
        return self._distances[key]

    def _depth(self, a: Ints, b: Ints) -> float:
        if (key := (a.tobytes(), b.tobytes())) not in self._depths:
            self._depths[key] = depth(self._distance(b)[a], self._distance(a)[b])
        return self._depths[key]

    def borders(self, labels: Ints, touching: bool = False) -> list[Border]:
        """Measure the valley between each two clusters, or only those that are `touching`."""
        k = labels.max() + 1
        links = np.bincount(labels[self.ends[0]] * k + labels[self.ends[1]], minlength=k * k)
        rows = [np.flatnonzero(labels == c) for c in range(k)]
        pairs = np.argwhere(np.triu(links.reshape(k, k) + (not touching), 1)).tolist()
        return [Border((a, b), "depth", self._depth(rows[a], rows[b]), DEEP) for a, b in pairs]

    def _merges(self, labels: Ints) -> list[tuple[Ints, float]]:
        path = []
        while labels.any():
            weakest = min(self.borders(labels, touching=True), key=lambda border: border.figure)
            path.append((labels, weakest.figure))
            a, b = weakest.pair
            labels = np.where(labels == b, a, labels - (labels > b))
        return [*path, (labels, np.inf)]

    @cached_property
    def paths(self) -> list[list[tuple[Ints, float]]]:
        """Ever coarser partitions, each with the depth of its shallowest border."""
        return [self._merges(rounded(V[:, :j])) for V in self._spectra[1::2] for j in self.pieces]

    def candidates(self, k: int) -> list[Candidate]:
        """Return the spectral cuts and the merged pieces that have k clusters."""
        near = float(np.median(self.graph.reach(NEIGHBOURS)))
        found = [
            Candidate(
                "spectral",
                k,
                rounded(V[:, :k]),
                kernel,
                "normalized",
                h * (1 if kernel == "local" else near),
            )
            for (kernel, h), V in zip(KERNELS, self._spectra, strict=True)
        ]
        found += [
            Candidate("merged", k, a) for path in self.paths for a, _ in path if a.max() == k - 1
        ]
        return [one for one in found if one.labels.max() == k - 1]
