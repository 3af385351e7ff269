"""Clusters of any shape: cut a graph into pieces, and join them across the shallowest borders."""

from functools import cached_property

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.neighbours import NEIGHBOURS
from kkexp.selection.borders import DEEP, depth
from kkexp.selection.compact import agreements
from kkexp.selection.graph import Graph, rounded
from kkexp.selection.result import Border, Candidate

THIN = 3
LEAST_ROWS = 16
"""Valleys are sought in at least so many rows, of at most that intrinsic dimension."""

KERNELS = [("local", h) for h in (0.25, 0.35, 0.5, 1)] + [("gaussian", h) for h in (0.35, 0.7, 1.4)]
"""A Gaussian h is in units of the median distance to a point's 7th neighbour."""

PIECES = (8, 32, 16, 48)
ROWS_PER_CLUSTER = 8

SPACING = 4
"""A border is taken to be as wide as the distance to this neighbour, even with no valley."""


class Valleys:
    """The spectral cuts of distinct points X, into `most` clusters or more, and their merges."""

    def __init__(self, X: Floats, most: int) -> None:
        self.graph, self.columns = Graph(X), X.shape[1]
        limit = max(2, len(X) // ROWS_PER_CLUSTER)
        self.pieces = [
            min(count, limit) for count in (*PIECES[:-1], max(PIECES[-1], 3 * most // 2))
        ]
        self.count = max(most, *self.pieces)
        self._distances: dict[bytes, Floats] = {}
        self._depths: dict[tuple[bytes, bytes], float] = {}

    @cached_property
    def thin(self) -> bool:
        """Whether the points are dense enough to show valleys, by Levina and Bickel (2004)."""
        if self.graph.n < LEAST_ROWS:
            return False
        reaches = self.graph.reaches[:, 1 : max(3, self.graph.n // 10)]
        return self.columns <= THIN or np.log(reaches[:, -1:] / reaches[:, :-1]).mean() > 1 / THIN

    @cached_property
    def _spectra(self) -> list[Floats]:
        return [self.graph.spectrum(kernel, h, self.count) for kernel, h in KERNELS]

    def _distance(self, rows: Ints) -> Floats:
        """Return each point's distance along the graph from these rows, less its spacing."""
        from scipy.sparse.csgraph import dijkstra

        if (key := rows.tobytes()) not in self._distances:
            found = dijkstra(self.graph.edges(NEIGHBOURS), indices=rows, min_only=True)
            self._distances[key] = np.maximum(found - self.graph.reach(SPACING), 0)
        return self._distances[key]

    def depth(self, a: Ints, b: Ints) -> float:
        """Return the depth of the valley between two sets of rows."""
        if (key := (a.tobytes(), b.tobytes())) not in self._depths:
            self._depths[key] = depth(self._distance(b)[a], self._distance(a)[b])
        return self._depths[key]

    def borders(self, labels: Ints) -> list[Border]:
        """Measure the valley between each two clusters that the graph links."""
        k, edges = labels.max() + 1, self.graph.edges(NEIGHBOURS)
        starts = np.repeat(labels, np.diff(edges.indptr))
        links = np.bincount(starts * k + labels[edges.indices], minlength=k * k).reshape(k, k)
        rows = [np.flatnonzero(labels == c) for c in range(k)]
        pairs = np.argwhere(np.triu(links, 1)).tolist()
        return [Border((a, b), "depth", self.depth(rows[a], rows[b]), DEEP) for a, b in pairs]

    def _merges(self, labels: Ints) -> list[tuple[Ints, bool]]:
        path = []
        while labels.any():
            weakest = min(self.borders(labels), key=lambda border: border.figure)
            path.append((labels, weakest.clear))
            a, b = weakest.pair
            labels = np.where(labels == b, a, labels - (labels > b))
        return [*path, (labels, True)]

    @cached_property
    def _paths(self) -> list[list[tuple[Ints, bool]]]:
        """Ever coarser partitions, each with whether all its borders are deep."""
        halves = [sorted(set(self.pieces[:2])), sorted(set(self.pieces[2:]))]
        return [
            self._merges(rounded(vectors[:, :count]))
            for place, vectors in enumerate(self._spectra)
            for count in halves[place % 2]
        ]

    @cached_property
    def deep(self) -> Ints:
        """The partition on which the merges agree most, if each stops when all borders are deep.

        A merge that stops almost at once may have had too few pieces, and has no vote.
        """
        ends = [next(labels for labels, deep in path if deep) for path in self._paths]
        pairs = zip(ends, self._paths, strict=True)
        ends = [end for end, path in pairs if len(path) >= 1.25 * (end.max() + 1)] or ends
        return ends[agreements(ends).argmax()]

    def candidates(self, k: int) -> list[Candidate]:
        """Return the spectral cuts and the merged pieces that have k clusters."""
        units = {"local": 1.0, "gaussian": float(np.median(self.graph.reach(NEIGHBOURS)))}
        found = [
            Candidate("spectral", k, rounded(vectors[:, :k]), name, "normalized", h * units[name])
            for (name, h), vectors in zip(KERNELS, self._spectra, strict=True)
        ]
        found += [Candidate("merged", k, path[-k][0]) for path in self._paths if len(path) >= k]
        return [one for one in found if one.labels.max() == k - 1]
