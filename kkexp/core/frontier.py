"""Lloyd's iteration for a kernel that is computed as needed, skipping what cannot matter.

A point that moves changes its clusters' sums with all n points. But a point whose lead over its
second centre is more than the centres have drifted stays where it is (Hamerly, 2010), so its sums
can wait. This needs the triangle inequality, and so a positive definite kernel.
"""

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import Floats, Ints
from kkexp.core.lloyd import lloyd
from kkexp.core.partitions import Partitions, first_least
from kkexp.core.spaces import Streamed, membership


class _Frontier:
    """One partition, whose own sums stay as they began. `sums` has those of the `near` points."""

    def __init__(self, one: Partitions) -> None:
        assert isinstance(one.space, Streamed)
        self.one, self.space, self.labels = one, one.space, one.labels[0]
        self.first, self.first_sizes = self.labels.copy(), one.sizes[0].copy()
        self.squares = one.norms[0] / one.sizes[0] ** 2  # of the first centres
        self.along = one.norms[0].copy()  # each sum's inner product with the first one
        distances, own = one.scores()[0] + one.space.diagonal, (self.first, np.arange(one.space.n))
        self.leads = -np.sqrt(np.abs(distances[own])) - 10 * np.sqrt(one.slack)
        distances[own] = np.inf
        self.leads += np.sqrt(np.maximum(distances.min(axis=0), 0))
        self.near, self.sums = np.zeros(0, int), np.zeros((len(self.along), 0))
        self._take_in(np.flatnonzero(self.leads < 0))

    def _shares(self, moved: Ints, old: Ints) -> Floats:
        weights, k = self.one.weights[moved], len(self.along)
        return membership(self.labels[None, moved], weights, k) - membership(old[None], weights, k)

    def _present_sums(self, columns: Ints, among: NDArray[np.bool_] | bool = True) -> Floats:
        """Return the sums of some far points, after all the moves so far, or those `among` some."""
        moved = np.flatnonzero((self.labels != self.first) & among)
        sums: Floats = self.one.sums[0].take(columns, axis=1)
        if len(moved) and len(columns):
            self.space.towards(columns).add(sums, self._shares(moved, self.first[moved]), moved)
        return sums

    def _take_in(self, points: Ints) -> None:
        self.sums = np.hstack([self.sums, self._present_sums(points)])
        self.near, self.leads[points] = np.append(self.near, points), np.inf
        self.view = self.space.towards(self.near)

    def step(self) -> bool:
        """Make one round, and say whether a point moved."""
        one, sizes, norms = self.one, self.one.sizes[0], self.one.norms[0]
        scores = self.sums * (-2 / sizes)[:, None] + (norms / sizes**2)[:, None]
        nearest = first_least(scores[None], one.slack[self.near])[0]
        if not len(places := np.flatnonzero(nearest != self.labels[self.near])):
            return False
        moved, before = self.near[places], self.sums[:, places]
        old, self.labels[moved] = self.labels[moved], nearest[places]
        shares = self._shares(moved, old)
        self.view.add(self.sums, shares, moved)
        norms += (shares * (before + self.sums[:, places])).sum(axis=1)
        sizes += shares.sum(axis=1)
        one.counts[0] += np.sign(shares).sum(axis=1).astype(int)
        self.along += (shares * one.sums[0][:, moved]).sum(axis=1)
        inverse = one.inverse_sizes[0]
        squares = (norms * inverse - 2 * self.along / self.first_sizes) * inverse + self.squares
        drift = np.sqrt(np.abs(squares))
        if len(due := np.flatnonzero(self.leads < (drift + drift.max()).take(self.first))):
            self._take_in(due)
        return True

    def finish(self, *, whole: bool) -> None:
        """Write the sums back: the `whole` of them, or at least each point's with its cluster."""
        if whole:
            self._take_in(np.flatnonzero(self.leads < np.inf))
        for cluster in range(len(self.along)):
            far = np.flatnonzero((self.labels == cluster) & (self.leads < np.inf))
            among = (self.labels == cluster) | (self.first == cluster)
            self.one.sums[0, cluster, far] = self._present_sums(far, among)[cluster]
        self.one.sums[0][:, self.near] = self.sums
        self.one.norms[...] = self.space.norms(self.one.sums, self.one.labels, self.one.weights)


def frontier_lloyd(one: Partitions, max_iter: int) -> tuple[Ints, NDArray[np.bool_]]:
    """Do as `lloyd` does, to one partition. A point's sums with other clusters may end stale."""
    if not one.counts.all() or one.counts.size == 1:
        return lloyd(one, max_iter)
    frontier, rounds, moving = _Frontier(one), 0, True
    while moving and rounds < max_iter and one.counts.all():
        rounds, moving = rounds + 1, frontier.step()
    frontier.finish(whole=not one.counts.all())
    if one.counts.all():
        return np.array([rounds]), np.array([not moving])
    one.fill_empty()
    more, converged = lloyd(one, max_iter - rounds)
    return rounds + more, converged
