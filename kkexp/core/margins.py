"""Lloyd's rounds that skip the points which cannot have changed cluster (Hamerly, 2010).

A point whose second centre is m farther than its first stays until its own centre and the fastest
one have travelled m between them. That needs the triangle inequality, and so a definite kernel.
"""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.partitions import Partitions, first_least
from kkexp.core.spaces import ALL, Streamed, membership


class _Margins:
    """One partition with explicit features, whose sums are cheap to keep current."""

    def __init__(self, one: Partitions) -> None:
        self.one, self.sums, self.labels = one, one.sums[0], one.labels[0]
        self.travelled = np.zeros(len(self.sums))
        self.doubt = 10 * np.sqrt(one.slack)  # what rounding could make of a distance
        scores, nearest = self._nearest(one.space.inner(self.sums), one.slack)
        self.due = self._leads(scores, nearest, ALL)  # the travel at which to look at a point again
        self.due[nearest != self.labels] = -np.inf
        self._mark()

    def _mark(self) -> None:
        """Note where the centres are. `along` follows each sum's product with its marked self."""
        self.marked_sizes, self.along = self.one.sizes[0].copy(), self.one.norms[0].copy()
        self.marked_squares = self.along / self.marked_sizes**2

    def _drift(self, shares: Floats, marked_products: Floats) -> Floats:
        """Return how far each centre and the fastest one are from their marks, after a move."""
        self.along += (shares * marked_products).sum(axis=1)
        inverse = self.one.inverse_sizes[0]
        squares = (self.one.norms[0] * inverse - 2 * self.along / self.marked_sizes) * inverse
        steps: Floats = np.sqrt(np.abs(squares + self.marked_squares))
        return steps + float(steps.max())

    def travel(self, shares: Floats, moved: Ints, before: Floats) -> None:
        """Count the centres' last step. `before` has the moved points' products before it."""
        self.travelled += self._drift(shares, before)
        self._mark()

    def _nearest(self, products: Floats, slack: Floats) -> tuple[Floats, Ints]:
        """Return points' squared distances less K(x, x), as (k, m), and their nearest centres."""
        sizes = self.one.sizes[0, :, None]
        scores = products * (-2 / sizes)
        scores += self.one.norms[0, :, None] / sizes**2
        return scores, first_least(scores[None], slack)[0]

    def _leads(self, scores: Floats, nearest: Ints, points: Ints | slice) -> Floats:
        """Return how much farther the second nearest centres are. This overwrites `scores`."""
        scores += self.one.space.diagonal[points]
        own = nearest * np.intp(len(nearest)) + np.arange(len(nearest))
        first = np.sqrt(np.abs(scores.take(own))) + self.doubt[points]
        scores.put(own, np.inf)
        leads: Floats = np.sqrt(np.maximum(scores.min(axis=0), 0)) - first
        return leads

    def _due(self) -> Ints:
        points = np.flatnonzero(self.due <= self.travelled.max())
        return points.compress(self.due[points] <= self.travelled.take(self.labels[points]))

    def revisit(self) -> tuple[Ints, Floats, Ints]:
        """Return the points that may have moved, with their products and nearest centres."""
        points = self._due()
        products = self.inner(points)
        scores, nearest = self._nearest(products, self.one.slack[points])
        self.due[points] = self.travelled.take(nearest) + self._leads(scores, nearest, points)
        return points, products, nearest

    def shares(self, moved: Ints, old: Ints) -> Floats:
        """Return what each cluster gains (k, m) from points that have left their old clusters."""
        weights, k = self.one.weights[moved], len(self.sums)
        return membership(self.labels[None, moved], weights, k) - membership(old[None], weights, k)

    def inner(self, points: Ints) -> Floats:
        """Return the sums' inner products (k, m) with some points."""
        products = np.empty((len(self.sums), len(points)))
        for part in blocks(len(points), 1024):
            products[:, part] = (self.one.space.vectors(points[part]) @ self.sums.T).T
        return products

    def add(self, shares: Floats, moved: Ints) -> None:
        self.one.space.add(self.sums, shares, moved)

    def finish(self) -> None:
        self.one.norms[...] = self.one.space.norms(self.one.sums, self.one.labels, self.one.weights)


class _LazyMargins(_Margins):
    """For a streamed kernel: only the products with points that have come due are kept current."""

    def __init__(self, one: Partitions, space: Streamed) -> None:
        super().__init__(one)
        self.space, self.first = space, self.labels.copy()
        self.near, self.current = np.zeros(0, int), np.zeros((len(self.sums), 0))
        self.places, self.slack = np.full(space.n, -1), np.zeros(0)  # in `near`, and of `near`

    def _caught_up(self, points: Ints, cluster: int | None = None) -> Floats:
        """Return stale points' products after the moves so far, or those of one cluster."""
        products: Floats = self.sums.take(points, axis=1)
        among = cluster is None or (self.labels == cluster) | (self.first == cluster)
        moved = np.flatnonzero((self.labels != self.first) & among)
        if len(moved) and len(points):
            self.space.towards(points).add(products, self.shares(moved, self.first[moved]), moved)
        return products

    def _take_in(self, points: Ints) -> None:
        self.current = np.hstack([self.current, self._caught_up(points)])
        self.places[points], self.due[points] = len(self.near) + np.arange(len(points)), np.inf
        self.near = np.append(self.near, points)
        self.view, self.slack = self.space.towards(self.near), self.one.slack[self.near]

    def revisit(self) -> tuple[Ints, Floats, Ints]:
        if len(points := self._due()):
            self._take_in(points)
        return self.near, self.current, self._nearest(self.current, self.slack)[1]

    def travel(self, shares: Floats, moved: Ints, before: Floats) -> None:
        """Every lead dates from the start, so only the straight way from there counts."""
        self.travelled = self._drift(shares, self.sums.take(moved, axis=1))

    def inner(self, points: Ints) -> Floats:
        return self.current.take(self.places[points], axis=1)

    def add(self, shares: Floats, moved: Ints) -> None:
        self.view.add(self.current, shares, moved)

    def finish(self) -> None:
        """A point's products with other clusters stay stale, unless a cluster must be refilled."""
        if not self.one.counts.all():
            self._take_in(np.flatnonzero(self.places < 0))
        for cluster in range(len(self.sums)):
            stale = np.flatnonzero((self.labels == cluster) & (self.places < 0))
            self.sums[cluster, stale] = self._caught_up(stale, cluster)[cluster]
        self.sums[:, self.near] = self.current
        super().finish()


def skipping_rounds(one: Partitions, max_iter: int) -> tuple[int, bool]:
    """Do as `lloyd` does to one partition, but stop when a cluster is empty."""
    space, labels, sizes, norms = one.space, one.labels[0], one.sizes[0], one.norms[0]
    margins = _LazyMargins(one, space) if isinstance(space, Streamed) else _Margins(one)
    rounds, converged = 0, False
    while rounds < max_iter and one.counts.all():
        points, products, nearest = margins.revisit()
        rounds, changed = rounds + 1, np.flatnonzero(nearest != labels[points])
        if converged := not len(changed):
            break
        moved, before = points[changed], products.take(changed, axis=1)
        old, labels[moved] = labels[moved], nearest[changed]
        shares = margins.shares(moved, old)
        margins.add(shares, moved)
        norms += (shares * (before + margins.inner(moved))).sum(axis=1)
        sizes += shares.sum(axis=1)
        one.counts[0] += np.sign(shares).sum(axis=1).astype(int)
        margins.travel(shares, moved, before)
    margins.finish()
    return rounds, converged
