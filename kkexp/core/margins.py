"""Lloyd's rounds that skip the points which cannot have changed cluster (Hamerly, 2010).

A point whose second centre is m farther than its first stays until its own centre and the fastest
one have travelled m between them. That needs the triangle inequality, and so a definite kernel.
"""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.partitions import Partitions, first_least
from kkexp.core.spaces import Streamed, membership


class _Sums:
    """The cluster sums of one partition with explicit features, which are cheap to keep current."""

    def __init__(self, one: Partitions) -> None:
        self.one, self.sums = one, one.sums[0]

    def shares(self, moved: Ints, old: Ints) -> Floats:
        """Return what each cluster gains (k, m) from points that have left their old clusters."""
        weights, k = self.one.weights[moved], len(self.sums)
        new = membership(self.one.labels[:, moved], weights, k)
        return new - membership(old[None], weights, k)

    def inner(self, points: Ints) -> Floats:
        """Return the sums' inner products (k, m) with some points."""
        parts = [self.one.space.vectors(points[p]) @ self.sums.T for p in blocks(len(points), 4096)]
        return np.ascontiguousarray(np.vstack(parts).T)

    def add(self, shares: Floats, moved: Ints) -> None:
        self.one.space.add(self.sums, shares, moved)

    def finish(self) -> None:
        self.one.norms[...] = self.one.space.norms(self.one.sums, self.one.labels, self.one.weights)


class _LazySums(_Sums):
    """For a streamed kernel: only the products with points that were asked for are kept current."""

    def __init__(self, one: Partitions, space: Streamed) -> None:
        super().__init__(one)
        self.space, self.first = space, one.labels[0].copy()
        self.near, self.current = np.zeros(0, int), np.zeros((len(self.sums), 0))
        self.places = np.full(space.n, -1)  # in `near`

    def _caught_up(self, points: Ints, cluster: int | None = None) -> Floats:
        """Return stale points' products after the moves so far, or those of one cluster."""
        labels = self.one.labels[0]
        products: Floats = self.sums.take(points, axis=1)
        among = cluster is None or (labels == cluster) | (self.first == cluster)
        moved = np.flatnonzero((labels != self.first) & among)
        if len(moved) and len(points):
            self.space.towards(points).add(products, self.shares(moved, self.first[moved]), moved)
        return products

    def inner(self, points: Ints) -> Floats:
        if len(stale := points[self.places[points] < 0]):
            self.current = np.hstack([self.current, self._caught_up(stale)])
            self.places[stale] = len(self.near) + np.arange(len(stale))
            self.near = np.append(self.near, stale)
            self.view = self.space.towards(self.near)
        return self.current.take(self.places[points], axis=1)

    def add(self, shares: Floats, moved: Ints) -> None:
        self.view.add(self.current, shares, moved)

    def finish(self) -> None:
        """A point's products with other clusters stay stale, unless a cluster must be refilled."""
        if not self.one.counts.all():
            self.inner(np.arange(self.space.n))
        for cluster in range(len(self.sums)):
            stale = np.flatnonzero((self.one.labels[0] == cluster) & (self.places < 0))
            self.sums[cluster, stale] = self._caught_up(stale, cluster)[cluster]
        self.sums[:, self.near] = self.current
        super().finish()


def _nearest(one: Partitions, points: Ints, products: Floats) -> tuple[Ints, Floats]:
    """Return the points' nearest centres, and how much farther the second nearest are."""
    sizes, slack = one.sizes[0, :, None], one.slack[points]
    squares = products * (-2 / sizes) + one.norms[0, :, None] / sizes**2
    nearest = first_least(squares[None], slack)[0]
    own, diagonal = (nearest, np.arange(len(points))), one.space.diagonal[points]
    first = np.sqrt(np.abs(squares[own] + diagonal)) + 10 * np.sqrt(slack)
    squares[own] = np.inf
    return nearest, np.sqrt(np.maximum(squares.min(axis=0) + diagonal, 0)) - first


def skipping_rounds(one: Partitions, max_iter: int) -> tuple[int, bool]:
    """Do as `lloyd` does to one partition, but stop when a cluster is empty."""
    space, labels, sizes, norms = one.space, one.labels[0], one.sizes[0], one.norms[0]
    sums = _LazySums(one, space) if isinstance(space, Streamed) else _Sums(one)
    nearest, due = _nearest(one, np.arange(space.n), space.inner(one.sums[0]))
    points, travelled, rounds, converged = np.arange(space.n), np.zeros(len(sizes)), 0, False
    while rounds < max_iter and one.counts.all():
        if rounds:
            points = np.flatnonzero(due <= travelled.max())
            points = points[due[points] <= travelled[labels[points]]]
        if rounds and len(points):
            nearest, margins = _nearest(one, points, sums.inner(points))
            due[points] = travelled[nearest] + margins
        rounds, changed = rounds + 1, np.flatnonzero(nearest[: len(points)] != labels[points])
        if converged := not len(changed):
            break
        moved, old_sizes, old_norms = points[changed], sizes.copy(), norms.copy()
        before, old = sums.inner(moved), labels[moved]
        labels[moved] = nearest[changed]
        shares = sums.shares(moved, old)
        sums.add(shares, moved)
        along = old_norms + (shares * before).sum(axis=1)  # each new sum times the old one
        norms[:] = along + (shares * sums.inner(moved)).sum(axis=1)
        sizes += shares.sum(axis=1)
        one.counts[0] += np.sign(shares).sum(axis=1).astype(int)
        inverse = one.inverse_sizes[0]
        steps = (norms * inverse - 2 * along / old_sizes) * inverse + old_norms / old_sizes**2
        steps = np.sqrt(np.abs(steps))
        travelled += steps + steps.max()
    sums.finish()
    return rounds, converged
