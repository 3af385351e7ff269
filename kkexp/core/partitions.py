"""Several partitions of the same points, advanced together: one for each restart."""

from dataclasses import dataclass, replace

import numpy as np

from kkexp.core.arrays import CACHE_FLOATS, Bools, Floats, Ints, blocks, cache_blocks
from kkexp.core.machine import each
from kkexp.core.spaces import ALL, MAX_UNTILED_WIDTH, Space

TIE = 2e-13
"""Distances closer than this share of K(x, x) are tied, so that rounding never picks a label.

It is about a thousand times the rounding of one value, which allows for long sums.
"""

_FIELDS_PER_PARTITION = ("labels", "counts", "sizes", "sums", "norms")


def label_type(k: int) -> np.dtype[np.signedinteger]:
    """Return the smallest integer type for k labels."""
    return np.min_scalar_type(-k - 1)


def tie_widths(diagonal: Floats) -> Floats:
    """Return how far apart a point's distances may be and still tie, given each K(x, x).

    One part is in proportion to the point's own K(x, x), and one to a typical point's.
    """
    scales = np.abs(diagonal)
    sorted_sample = np.sort(scales[:: 1 + len(scales) // 1000])
    typical = sorted_sample[len(sorted_sample) // 2]
    widths: Floats = TIE * (scales + typical)
    return widths


def first_least(scores: Floats, slack: Floats) -> Ints:
    """Return, of scores (r, k, n), the earliest of the k that is within `slack` of the least."""
    k = scores.shape[1]
    limit = scores.min(axis=1)
    limit += slack
    is_tied = scores <= limit[:, None]
    # This is is_tied.argmax(axis=1), which NumPy is slow to do along a middle axis.
    countdown = np.arange(k, 0, -1, dtype=label_type(k))[:, None]
    labels: Ints = k - (is_tied.view(np.int8) * countdown).max(axis=1)
    return labels


@dataclass
class Partitions:
    """r partitions of n points into k clusters, with each cluster's sum in feature space.

    A centre is its cluster's sum over its size. So a point x lies at the squared distance
    K(x, x) - 2 <sum, x> / size + |sum|² / size² from it. The last two terms are x's score.
    """

    space: Space
    weights: Floats  # (n,), all positive
    slack: Floats  # (n,): each point's width of a tie
    labels: Ints  # (r, n)
    counts: Ints  # (r, k): points in each cluster
    sizes: Floats  # (r, k): their weight
    sums: Floats  # (r, k, width)
    norms: Floats  # (r, k): squared length of each sum

    @classmethod
    def of(cls, space: Space, weights: Floats, labels: Ints, k: int) -> "Partitions":
        """Start from `labels` (r, n). One matrix product, one pass over K, serves all r."""
        labels = labels.astype(label_type(k))
        sums = space.cluster_sums(labels, weights, k).reshape(len(labels), k, -1)
        counts = np.array([np.bincount(row, minlength=k) for row in labels])
        sizes = np.array([np.bincount(row, weights, k) for row in labels], float)
        norms = space.norms(sums, labels, weights)
        return cls(space, weights, tie_widths(space.diagonal), labels, counts, sizes, sums, norms)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: slice | Ints | Bools) -> "Partitions":
        """Select partitions. As in NumPy, a slice is a view and anything else is a copy."""
        return replace(self, **{name: getattr(self, name)[which] for name in _FIELDS_PER_PARTITION})

    def __setitem__(self, which: slice | Ints | Bools, other: "Partitions") -> None:
        for name in _FIELDS_PER_PARTITION:
            getattr(self, name)[which] = getattr(other, name)

    @property
    def inverse_sizes(self) -> Floats:
        """1 / size of each cluster (r, k), and 0 for an empty one."""
        return np.divide(1, self.sizes, out=np.zeros_like(self.sizes), where=self.counts > 0)

    def objective(self) -> Floats:
        """Return each partition's weighted sum of squared distances to the centres (r,)."""
        total = (self.weights * self.space.diagonal).sum()
        objective: Floats = total - (self.norms * self.inverse_sizes).sum(axis=1)
        return objective

    def scores(self, points: slice = ALL) -> Floats:
        """Return squared distances to the centres less K(x, x), as (r, k, points)."""
        inverse = self.inverse_sizes
        scores = self.space.inner(self.sums, points) * (-2 * inverse)[:, :, None]
        scores += np.where(self.counts > 0, self.norms * inverse**2, np.inf)[:, :, None]
        return scores

    def point_blocks(self) -> list[slice]:
        """Cut the points into blocks whose scores stay in cache."""
        return cache_blocks(self.space.n, self.sizes.size, least=2048)

    def nearest(self) -> Ints:
        """Return the cluster with the nearest centre (r, n), the earliest on a tie."""

        def nearest_in_block(part: slice) -> Ints:
            return first_least(self.scores(part), self.slack[part])

        return np.concatenate(each(nearest_in_block, self.point_blocks()), axis=1)

    def own_distances(self) -> Floats:
        """Return each point's squared distance to its own centre (r, n)."""
        own_scores = [
            np.take_along_axis(self.scores(part), self.labels[:, None, part], axis=1)[:, 0]
            for part in self.point_blocks()
        ]
        distances: Floats = np.concatenate(own_scores, axis=1) + self.space.diagonal
        return distances

    def move_to(self, labels: Ints) -> None:
        """Adopt `labels` (r, n), at a cost in proportion to the points that move."""
        r, k = self.sizes.shape
        runs, points = np.divmod(np.flatnonzero(labels != self.labels), self.space.n)
        old, new = self.labels[runs, points], labels[runs, points]
        weights = self.weights[points]
        left, joined = runs * k + old, runs * k + new  # clusters, numbered across the partitions
        self.counts -= np.bincount(left, minlength=r * k).reshape(r, k)
        self.counts += np.bincount(joined, minlength=r * k).reshape(r, k)
        self.sizes -= np.bincount(left, weights, r * k).reshape(r, k)
        self.sizes += np.bincount(joined, weights, r * k).reshape(r, k)
        for part in blocks(len(points), max(self.sums.size, CACHE_FLOATS) // k):
            self._transfer(runs[part], points[part], old[part], new[part])
        self.labels[...] = labels
        self.norms[...] = self.space.norms(self.sums, self.labels, self.weights)

    def _transfer(self, runs: Ints, points: Ints, old: Ints, new: Ints) -> None:
        """Take points out of their old clusters' sums and into the new. `runs` is sorted."""
        if self.space.width > MAX_UNTILED_WIDTH:
            # Points that move between the same two clusters then share a tile.
            order = np.lexsort((np.maximum(old, new), np.minimum(old, new), runs))
            points, old, new = points[order], old[order], new[order]
        moves = np.arange(len(points))
        shares = np.zeros((self.sizes.shape[1], len(points)))
        shares[old, moves] = -self.weights[points]
        shares[new, moves] = self.weights[points]
        bounds = np.searchsorted(runs, np.arange(len(self) + 1)).tolist()
        for sums, first, last in zip(self.sums, bounds, bounds[1:], strict=False):
            if first < last:
                self.space.add(sums, shares[:, first:last], points[first:last])

    def fill_empty(self) -> None:
        """Give each empty cluster the point that is farthest from its own centre.

        A cluster stays empty if every point is at its centre: there are too few distinct points.
        """
        if self.counts.all():
            return
        for run, cluster in np.argwhere(self.counts == 0):
            partition = self[run : run + 1]
            distances = partition.own_distances()[0]
            is_alone = partition.counts[0, partition.labels[0]] == 1
            is_at_centre = np.abs(distances) <= self.slack
            distances[is_alone | is_at_centre] = -np.inf
            if np.isfinite(distances.max()):
                farthest = np.argmax(distances >= distances.max() - self.slack)
                labels = partition.labels.copy()
                labels[0, farthest] = cluster
                partition.move_to(labels)
