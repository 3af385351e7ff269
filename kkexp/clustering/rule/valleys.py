"""The valleys between clusters: how deep they are, and merging across the shallowest."""

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.graph import NeighbourGraph
from kkexp.core.neighbours import NEIGHBOURS

SPACING_RANK = 4
"""Even with no valley, a border is about as wide as the distance to the neighbour of this rank."""

BAND_WIDTHS = 2 ** (-np.arange(14) / 2)
"""The widths of band that are tried, as shares of the widest: down to about a hundredth."""

BAND_EDGES = BAND_WIDTHS[:, None] * np.arange(-16, 17) / 4
"""For each width, places a quarter of it apart, to four widths on each side of the border."""

Pair = tuple[int, int]


def valley_depth(left: Floats, right: Floats) -> float:
    """Return by how many standard errors a band at a border has fewer rows than one on each side.

    `left` and `right` are the distances of the two clusters' rows from the border.
    """
    places = np.concatenate([-left, right])
    places.sort()
    widest = 2 * min(-places[0], places[-1])
    rows_before = places.searchsorted(widest * BAND_EDGES)
    counts = rows_before[:, 4:] - rows_before[:, :-4]  # a band is four quarters wide
    middle = counts.shape[1] // 2
    flanks = np.minimum(counts[:, : middle - 3].max(axis=1), counts[:, middle + 4 :].max(axis=1))
    # A border is put where few rows happen to be, which is worth about this many.
    luck = 0.5 + 0.4 * (len(left) * len(right) / len(places)) ** 0.5
    return float((np.sqrt(2 * flanks) - np.sqrt(2 * (counts[:, middle] + luck))).max())


class Valleys:
    """Measures borders along one graph, and remembers them, since candidates share clusters."""

    def __init__(self, graph: NeighbourGraph) -> None:
        self.graph = graph
        self.edges = graph.edges(NEIGHBOURS)
        self._distances: dict[bytes, Floats] = {}
        self._depths: dict[tuple[bytes, bytes], float] = {}

    def _distances_from(self, rows: Ints) -> Floats:
        """Return each row's distance from these rows along the graph, less its spacing."""
        from scipy.sparse.csgraph import dijkstra

        key = rows.tobytes()
        if key not in self._distances:
            distances = dijkstra(self.edges, indices=rows, min_only=True)
            spacings = self.graph.neighbour_distances(SPACING_RANK)
            self._distances[key] = np.maximum(distances - spacings, 0)
        return self._distances[key]

    def depth(self, first: Ints, second: Ints) -> float:
        """Return the depth of the valley between two sets of rows."""
        key = first.tobytes(), second.tobytes()
        if key not in self._depths:
            left, right = self._distances_from(second)[first], self._distances_from(first)[second]
            self._depths[key] = valley_depth(left, right)
        return self._depths[key]

    def depths(self, labels: Ints) -> dict[Pair, float]:
        """Return the depth between each cluster and the two that it has most links to."""
        k = labels.max() + 1
        owners = np.repeat(labels, np.diff(self.edges.indptr))
        links = np.bincount(owners * k + labels[self.edges.indices], minlength=k * k).reshape(k, k)
        np.fill_diagonal(links, 0)
        rows = [np.flatnonzero(labels == cluster) for cluster in range(k)]
        depths = {}
        for cluster, others in enumerate(np.argsort(-links, kind="stable")[:, :2].tolist()):
            for other in others:
                first, second = sorted((cluster, other))
                if links[first, second]:
                    depths[first, second] = self.depth(rows[first], rows[second])
        return depths

    def merges(self, pieces: Ints) -> dict[int, Ints]:
        """Join the two clusters with the shallowest valley, again and again. The keys are k."""
        partitions = {}
        labels = pieces
        while labels.any():
            partitions[int(labels.max()) + 1] = labels
            depths = self.depths(labels)
            kept, joined = min(depths, key=depths.__getitem__)
            parts = [np.flatnonzero(labels == cluster) for cluster in (kept, joined)]
            labels = np.where(labels == joined, kept, labels - (labels > joined))
            union = np.flatnonzero(labels == kept)
            self._distances[union.tobytes()] = np.minimum(*map(self._distances_from, parts))
        return partitions
