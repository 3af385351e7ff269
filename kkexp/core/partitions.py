"""Several partitions of the same points, advanced together: one for each restart."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import CACHE_FLOATS, Floats, Ints, blocks
from kkexp.core.machine import each
from kkexp.core.spaces import ALL, WIDE, Space

TIE = 2e-13
"""Distances closer than this share of K(x, x) are tied, so that rounding never picks a label."""

_STATE = ("labels", "counts", "sizes", "sums", "norms")


def label_type(k: int) -> np.dtype[np.signedinteger]:
    """Return the smallest integer type for k labels."""
    return np.min_scalar_type(-k - 1)


def tie_widths(diagonal: Floats) -> Floats:
    """Return how far apart a point's distances may be and still tie, given each K(x, x)."""
    scale = np.abs(diagonal)
    sample = np.sort(scale[:: 1 + len(scale) // 1000])
    widths: Floats = TIE * (scale + sample[len(sample) // 2])
    return widths


def first_least(scores: Floats, slack: Floats) -> Ints:
    """Return, of scores (r, k, n), the earliest of the k that is within `slack` of the least."""
    k = scores.shape[1]
    limit = scores.min(axis=1)
    limit += slack
    countdown = np.arange(k, 0, -1, dtype=label_type(k))[:, None]
    labels: Ints = k - ((scores <= limit[:, None]).view(np.int8) * countdown).max(axis=1)
    return labels


@dataclass
class Partitions:
    """r partitions of n points into k clusters, with each cluster's sum in feature space."""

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
        r = len(labels)
        labels = labels.astype(label_type(k))
        sums = space.cluster_sums(labels, weights, k).reshape(r, k, -1)
        counts = np.array([np.bincount(row, minlength=k) for row in labels])
        sizes = np.array([np.bincount(row, weights, k) for row in labels], float)
        norms = space.norms(sums, labels, weights)
        return cls(space, weights, tie_widths(space.diagonal), labels, counts, sizes, sums, norms)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: slice | Ints | NDArray[np.bool_]) -> "Partitions":
        """Select partitions. As in NumPy, a slice is a view and anything else is a copy."""
        return replace(self, **{name: getattr(self, name)[which] for name in _STATE})

    def __setitem__(self, which: slice | Ints | NDArray[np.bool_], other: "Partitions") -> None:
        for name in _STATE:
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
        return blocks(self.space.n, max(2048, 2 * CACHE_FLOATS // self.sizes.size))

    def nearest(self) -> Ints:
        """Return the cluster with the nearest centre (r, n), the earliest on a tie."""
        parts = each(lambda p: first_least(self.scores(p), self.slack[p]), self.point_blocks())
        return np.concatenate(parts, axis=1)

    def own_distances(self) -> Floats:
        """Return each point's squared distance to its own centre (r, n)."""
        own = [
            np.take_along_axis(self.scores(part), self.labels[:, None, part], axis=1)[:, 0]
            for part in self.point_blocks()
        ]
        distances: Floats = np.concatenate(own, axis=1) + self.space.diagonal
        return distances

    def move_to(self, labels: Ints) -> None:
        """Adopt `labels` (r, n), at a cost in proportion to the points that move."""
        r, k = self.sizes.shape
        run, points = np.divmod(np.flatnonzero(labels != self.labels), self.space.n)
        old, new = self.labels[run, points], labels[run, points]
        weights = self.weights[points]
        for sign, cluster in ((-1, run * k + old), (1, run * k + new)):
            self.counts += sign * np.bincount(cluster, minlength=r * k).reshape(r, k)
            self.sizes += sign * np.bincount(cluster, weights, r * k).reshape(r, k)
        for part in blocks(len(points), max(self.sums.size, CACHE_FLOATS) // k):
            self._transfer(run[part], points[part], old[part], new[part])
        self.labels[...] = labels
        self.norms[...] = self.space.norms(self.sums, self.labels, self.weights)

    def _transfer(self, run: Ints, points: Ints, old: Ints, new: Ints) -> None:
        """Take points out of their old clusters' sums and into the new. `run` is sorted."""
        if self.space.width > WIDE:  # points that move between the same clusters share a tile
            order = np.lexsort((np.maximum(old, new), np.minimum(old, new), run))
            points, old, new = points[order], old[order], new[order]
        shares, columns = np.zeros((self.sizes.shape[1], len(points))), np.arange(len(points))
        shares[old, columns], shares[new, columns] = -self.weights[points], self.weights[points]
        ends = np.searchsorted(run, np.arange(len(self) + 1)).tolist()
        for sums, first, last in zip(self.sums, ends, ends[1:], strict=False):
            if first < last:
                self.space.add(sums, shares[:, first:last], points[first:last])

    def fill_empty(self) -> None:
        """Give each empty cluster the point that is farthest from its own centre.

        A cluster stays empty if every point is at its centre: there are too few distinct points.
        """
        if self.counts.all():
            return
        for run, cluster in np.argwhere(self.counts == 0):
            one = self[run : run + 1]
            distances = one.own_distances()[0]
            alone = one.counts[0, one.labels[0]] == 1
            distances[alone | (np.abs(distances) <= self.slack)] = -np.inf
            if np.isfinite(distances.max()):
                labels = one.labels.copy()
                labels[0, np.argmax(distances >= distances.max() - self.slack)] = cluster
                one.move_to(labels)
