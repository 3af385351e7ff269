"""Clusters of any shape: cut a graph into pieces, and join them across the shallowest borders."""

from functools import cached_property

import numpy as np

from kkexp.clustering.rule.borders import DEEP, WIDE, depth
from kkexp.clustering.rule.compact import agreements
from kkexp.clustering.rule.graph import Graph, rounded
from kkexp.clustering.rule.result import Border, Candidate
from kkexp.core.arrays import Floats, Ints
from kkexp.core.neighbours import NEIGHBOURS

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
        growth = float(np.log(reaches[:, -1:] / reaches[:, :-1]).mean())
        return self.columns <= THIN or growth > 1 / THIN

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

    def _depth(self, a: Ints, b: Ints) -> float:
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
        found = [Border((a, b), "depth", self._depth(rows[a], rows[b]), DEEP) for a, b in pairs]
        gaps = self._gaps(labels)
        return [gaps[one.pair] if one.pair in gaps and not one.clear else one for one in found]

    def _gaps(self, labels: Ints) -> dict[tuple[int, int], Border]:
        """Return the borders that are much wider than any step within their two clusters.

        A sparse curve has too few points near a border to show a depth, but it can show this.
        """
        ends, lengths = np.sort([labels, labels[self.graph.parents]], axis=0), self.graph.steps
        inner, longest = ends[0] == ends[1], np.zeros(labels.max() + 1)
        np.maximum.at(longest, ends[0, inner], lengths[inner])
        longest[np.bincount(labels) <= NEIGHBOURS] = np.inf
        widths = lengths / np.maximum(longest[ends].max(axis=0), 1e-9 * lengths.max())
        found = {}
        for link in sorted(np.flatnonzero(~inner), key=lambda link: -widths[link]):
            pair = int(ends[0, link]), int(ends[1, link])
            found[pair] = Border(pair, "gap", float(widths[link]), WIDE)  # the narrowest is last
        return {pair: border for pair, border in found.items() if border.clear}

    def merges(self, labels: Ints) -> list[tuple[Ints, bool]]:
        """Return ever coarser partitions, each with whether all its borders are clear."""
        path = []
        while labels.any():
            weakest = min(self.borders(labels), key=lambda border: border.clarity)
            path.append((labels, weakest.clear))
            a, b = weakest.pair
            labels = np.where(labels == b, a, labels - (labels > b))
        return [*path, (labels, True)]

    @cached_property
    def _paths(self) -> list[list[tuple[Ints, bool]]]:
        halves = [sorted(set(self.pieces[:2])), sorted(set(self.pieces[2:]))]
        return [
            self.merges(rounded(vectors[:, :count]))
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
        kernels = [(name, float(f"{h * units[name]:.6g}")) for name, h in KERNELS]
        found = [
            Candidate("spectral", k, rounded(vectors[:, :k]), name, "normalized", h)
            for (name, h), vectors in zip(kernels, self._spectra, strict=True)
        ]
        found += [Candidate("merged", k, path[-k][0]) for path in self._paths if len(path) >= k]
        return [one for one in found if one.labels.max() == k - 1]
