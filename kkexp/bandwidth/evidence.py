"""How well a partition follows the data's valleys, judged without labels or any cell's kernel."""

from functools import cached_property
from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.machine import all_cores
from kkexp.core.neighbours import NEIGHBOURS, sample

CHANCE = 0.01
"""A gap is clear if evenly spread points would leave one like it less often than this."""

STRAY_LINK = 0.1
"""Added to each cluster's cut and to its volume, so that a lone point is no free cluster."""


class Evidence:
    """Two graphs on the distinct points of X's sample: O(m²) time and memory for m points.

    One links each point to its 7 nearest, and so follows the density. The other has one width
    everywhere, and so knows a wide gap from a narrow one. Neither has a unit.
    """

    def __init__(self, X: Floats, weights: Floats | None = None) -> None:
        from scipy.spatial.distance import pdist, squareform

        some = sample(len(X))
        self.points, first, became = np.unique(
            X[some], axis=0, return_index=True, return_inverse=True
        )
        self.rows, self.copies = some[first], np.bincount(became.ravel())
        counts = np.bincount(became.ravel(), None if weights is None else weights[some])
        self.weights = counts / counts.mean()
        pairs = pdist(self.points) if len(first) > 1 else np.ones(1)
        self.far = float(np.median(pairs[:: 1 + len(pairs) // 200_000]))
        self.distances = squareform(pairs)[: len(first), : len(first)]
        np.fill_diagonal(self.distances, np.inf)
        rank = max(0, min(NEIGHBOURS, len(first) - 1) - 1)
        self.reach = np.minimum(np.partition(self.distances, rank)[:, rank], pairs.max())
        self.near = float(np.median(self.reach))

    @cached_property
    def _graphs(self) -> tuple[Any, Floats]:
        from scipy.sparse import csr_array

        nearest = csr_array(self.distances <= self.reach[:, None] * (1 + 1e-9))  # ties are all in
        fixed = np.square(self.distances / self.near)
        np.minimum(fixed, 150, out=fixed)
        fixed *= -2
        return 0.5 * nearest + 0.5 * nearest.T, np.exp(fixed, out=fixed)

    def links(self, labels: Ints) -> Floats:
        """Return the weight of the links between clusters, in each graph: (2, k, k)."""
        members = (labels[self.rows, None] == np.arange(labels.max() + 1)) * self.weights[:, None]
        with all_cores(False):
            return np.array([members.T @ (graph @ members) for graph in self._graphs])

    def leak(self, labels: Ints) -> float:
        """Return the normalised cut: each cluster's share of links that leave it, summed.

        It is the geometric mean of that in the two graphs.
        """
        links = self.links(labels)
        volumes = links.sum(axis=2) + STRAY_LINK
        cuts = (1 - links.diagonal(axis1=1, axis2=2) / volumes).sum(axis=1)
        return float(np.sqrt(cuts.prod()))

    @cached_property
    def _walk(self) -> tuple[Ints, Floats]:
        """Return the points in Prim's order, and the length of the step that reaches each."""
        n = len(self.rows)
        order, steps = np.zeros(n, int), np.full(n, np.inf)
        ahead, seen = np.full(n, np.inf), np.zeros(n, bool)
        for place in range(1, n):
            seen[order[place - 1]] = True
            np.minimum(ahead, self.distances[order[place - 1]], out=ahead)
            ahead[seen] = np.inf
            order[place], steps[place] = ahead.argmin(), ahead.min()
        return order, steps

    def has_gaps(self, labels: Ints) -> bool:
        """Say whether every cluster is an island: the gap around it beats any step within it.

        The chance that m - 1 steps all stay under w, where they could reach g, is (w / g)^(m - 1).
        One point is an island only if it has more copies than a point has neighbours. An island's
        points are consecutive in Prim's order.
        """
        order, steps = self._walk
        starts = np.flatnonzero(np.diff(labels[self.rows[order]], prepend=-1))
        if len(starts) < 2 or len(starts) != labels.max() + 1:
            return False
        islands = np.split(steps, starts[1:])
        shores = np.minimum(steps[starts], np.append(steps[starts[1:]], np.inf))
        return all(
            (len(island) - 1) * np.log(island[1:].max() / gap) < np.log(CHANCE)
            if len(island) > 1
            else copies > NEIGHBOURS
            for island, gap, copies in zip(islands, shores, self.copies[order[starts]], strict=True)
        )
