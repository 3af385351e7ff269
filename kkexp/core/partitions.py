"""The state of a solver: one partition of the points for each restart, all updated together."""

from dataclasses import dataclass, replace

import numpy as np

from kkexp.core.arrays import CACHE_FLOATS, Bools, Floats, Ints, blocks, cache_blocks, label_type
from kkexp.core.spaces import ALL, MAX_UNTILED_WIDTH, Space
from kkexp.core.threads import parallel_map
from kkexp.core.ties import nearest_centre, tie_widths, typical_scale

_FIELDS_PER_PARTITION = ("labels", "counts", "sizes", "sums", "norms")


def restarts_per_batch(n: int, k: int) -> int:
    """Return how many restarts advance together, when each holds k sums of n numbers.

    Small problems take up to 100, to spread the cost of each NumPy call. Most take 10, and huge
    ones only as many as fit in 800 MB.
    """
    floats_per_restart = n * k
    if floats_per_restart <= 25_000_000:
        return 10 * int(np.clip(10_000 // floats_per_restart, 1, 10))
    return max(1, 100_000_000 // floats_per_restart)


@dataclass
class Partitions:
    """r partitions of n points into k clusters, with each cluster's sum in feature space.

    A centre is its cluster's sum over its size. So a point x lies at the squared distance

        K(x, x) - 2 <sum, x> / size + |sum|² / size²

    from it. The last two terms are x's score for that cluster, and the least score is the nearest.
    One NumPy call serves all r partitions, which is what makes many restarts on small data cheap.
    """

    space: Space
    weights: Floats  # (n,), all positive
    tie_widths: Floats  # (n,): see ties.py
    labels: Ints  # (r, n)
    counts: Ints  # (r, k): how many points each cluster has
    sizes: Floats  # (r, k): their total weight
    sums: Floats  # (r, k, space.width): their weighted sum
    norms: Floats  # (r, k): the squared length of that sum

    @classmethod
    def from_labels(cls, space: Space, weights: Floats, labels: Ints, k: int) -> "Partitions":
        """Make the partitions with `labels` (r, n), in one pass over K."""
        labels = labels.astype(label_type(k))
        widths = tie_widths(space.diagonal, typical_scale(space.diagonal))
        counts = np.array([np.bincount(row, minlength=k) for row in labels])
        sizes = np.array([np.bincount(row, weights, k) for row in labels], float)
        sums = space.cluster_sums(labels, weights, k).reshape(len(labels), k, -1)
        norms = space.norms(sums, labels, weights)
        return cls(space, weights, widths, labels, counts, sizes, sums, norms)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: slice | Ints | Bools) -> "Partitions":
        """Select partitions. As in NumPy, a slice is a view and anything else is a copy."""
        return replace(self, **{name: getattr(self, name)[which] for name in _FIELDS_PER_PARTITION})

    def __setitem__(self, which: slice | Ints | Bools, other: "Partitions") -> None:
        for name in _FIELDS_PER_PARTITION:
            getattr(self, name)[which] = getattr(other, name)

    def with_centres_of(self, owners: Ints, clusters: Ints) -> "Partitions":
        """Return sets of centres, each centre that of a partition and a cluster (r, k).

        The labels no longer belong to them, so the result is good for `nearest` alone.
        """
        names = ("counts", "sizes", "sums", "norms")
        return replace(self, **{name: getattr(self, name)[owners, clusters] for name in names})

    @property
    def k(self) -> int:
        """The number of clusters, counting any that are empty."""
        return int(self.sizes.shape[1])

    @property
    def inverse_sizes(self) -> Floats:
        """1 / size of each cluster (r, k), and 0 for an empty one."""
        return np.divide(1, self.sizes, out=np.zeros_like(self.sizes), where=self.counts > 0)

    @property
    def objective_tolerance(self) -> float:
        """How far rounding could take `objective` from its true value."""
        return float(self.tie_widths @ self.weights)

    def objective(self) -> Floats:
        """Return each partition's weighted sum of squared distances to the centres (r,)."""
        total = (self.weights * self.space.diagonal).sum()
        objective: Floats = total - (self.norms * self.inverse_sizes).sum(axis=1)
        return objective

    def scores(self, points: slice = ALL) -> Floats:
        """Return the scores (r, k, points). Those for an empty cluster are infinite."""
        inverse = self.inverse_sizes
        scores = self.space.inner(self.sums, points) * (-2 * inverse)[:, :, None]
        scores += np.where(self.counts > 0, self.norms * inverse**2, np.inf)[:, :, None]
        return scores

    def point_blocks(self) -> list[slice]:
        """Cut the points into blocks whose scores stay in cache."""
        return cache_blocks(self.space.n, self.sizes.size, min_rows=768)

    def nearest(self) -> Ints:
        """Return the cluster with the nearest centre (r, n), the earliest on a tie."""

        def nearest_in_block(block: slice) -> Ints:
            return nearest_centre(self.scores(block), self.tie_widths[block])

        return np.concatenate(parallel_map(nearest_in_block, self.point_blocks()), axis=1)

    def own_distances(self) -> Floats:
        """Return each point's squared distance to the centre of its own cluster (r, n)."""
        own_scores = [
            np.take_along_axis(self.scores(block), self.labels[:, None, block], axis=1)[:, 0]
            for block in self.point_blocks()
        ]
        distances: Floats = np.concatenate(own_scores, axis=1) + self.space.diagonal
        return distances

    def move_to(self, labels: Ints) -> None:
        """Adopt `labels` (r, n), at a cost in proportion to the points that move."""
        r, k = self.sizes.shape
        restarts, points = np.divmod(np.flatnonzero(labels != self.labels), self.space.n)
        old, new = self.labels[restarts, points], labels[restarts, points]
        weights = self.weights[points]

        left, joined = restarts * k + old, restarts * k + new  # flat indices into (r, k)
        self.counts -= np.bincount(left, minlength=r * k).reshape(r, k)
        self.counts += np.bincount(joined, minlength=r * k).reshape(r, k)
        self.sizes -= np.bincount(left, weights, r * k).reshape(r, k)
        self.sizes += np.bincount(joined, weights, r * k).reshape(r, k)

        moves_per_block = max(self.sums.size, CACHE_FLOATS) // k
        for block in blocks(len(points), moves_per_block):
            self._update_sums(restarts[block], points[block], old[block], new[block])
        self.labels[...] = labels
        self.norms[...] = self.space.norms(self.sums, self.labels, self.weights)

    def _update_sums(self, restarts: Ints, points: Ints, old: Ints, new: Ints) -> None:
        """Take points out of their old clusters' sums and into the new. `restarts` is sorted."""
        if self.space.width > MAX_UNTILED_WIDTH:
            # Sort so that points which move between the same two clusters share a tile.
            order = np.lexsort((np.maximum(old, new), np.minimum(old, new), restarts))
            points, old, new = points[order], old[order], new[order]
        moves = np.arange(len(points))
        coefficients = np.zeros((self.k, len(points)))
        coefficients[old, moves] = -self.weights[points]
        coefficients[new, moves] = self.weights[points]
        bounds = np.searchsorted(restarts, np.arange(len(self) + 1)).tolist()
        for sums, start, stop in zip(self.sums, bounds[:-1], bounds[1:], strict=True):
            if start < stop:
                self.space.add(sums, coefficients[:, start:stop], points[start:stop])

    def fill_empty(self) -> None:
        """Give each empty cluster the point that is farthest from its own centre.

        A cluster stays empty if every point is at its centre: there are too few distinct points.
        """
        if self.counts.all():
            return
        for restart, cluster in np.argwhere(self.counts == 0):
            partition = self[restart : restart + 1]
            distances = partition.own_distances()[0]
            is_alone = partition.counts[0, partition.labels[0]] == 1
            is_at_centre = np.abs(distances) <= self.tie_widths
            distances[is_alone | is_at_centre] = -np.inf
            if np.isfinite(distances.max()):
                farthest = np.argmax(distances >= distances.max() - self.tie_widths)
                labels = partition.labels.copy()
                labels[0, farthest] = cluster
                partition.move_to(labels)
