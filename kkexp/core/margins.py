"""Lloyd's rounds that skip the points which cannot have changed cluster (Hamerly, 2010).

A point's margin is how much farther its second nearest centre is than its nearest. It cannot change
cluster until its own centre and the fastest one have drifted that far between them. This needs the
triangle inequality, and so a definite kernel.
"""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.partitions import Partitions, first_least
from kkexp.core.spaces import ALL, Streamed, membership


def skipping_rounds(partition: Partitions, max_iter: int) -> tuple[int, bool]:
    """Do as `lloyd` does to one partition, but stop when a cluster is empty."""
    margins: _Margins
    if isinstance(partition.space, Streamed):
        margins = _StreamedMargins(partition, partition.space)
    else:
        margins = _Margins(partition)
    rounds, converged = 0, False
    while rounds < max_iter and not converged and partition.counts.all():
        rounds += 1
        points, products, nearest = margins.revisit()
        changed = np.flatnonzero(nearest != margins.labels[points])
        converged = len(changed) == 0
        if not converged:
            margins.move(points[changed], nearest[changed], products.take(changed, axis=1))
    margins.finish()
    return rounds, converged


class _Margins:
    """The margins of one partition with explicit features, whose sums are cheap to keep current.

    "Products" are the inner products (k, m) of the clusters' sums with m points.
    """

    def __init__(self, partition: Partitions) -> None:
        self.partition = partition
        self.labels, self.sums = partition.labels[0], partition.sums[0]  # views, as are the next
        self.sizes, self.norms = partition.sizes[0], partition.norms[0]
        self.k = len(self.sizes)
        self.drift = np.zeros(self.k)  # of each centre, plus that of the fastest
        self.rounding = 10 * np.sqrt(partition.slack)  # what it could make of a point's distance
        scores, nearest = self._nearest(partition.space.inner(self.sums), partition.slack)
        self.safe_drift = self._margins(scores, nearest, ALL)  # a point is revisited past this
        self.safe_drift[nearest != self.labels] = -np.inf
        self._mark_centres()

    def revisit(self) -> tuple[Ints, Floats, Ints]:
        """Return the points that may have moved, with their products and nearest centres."""
        points = self._unsafe_points()
        products = self._products(points)
        scores, nearest = self._nearest(products, self.partition.slack[points])
        self.safe_drift[points] = self.drift.take(nearest) + self._margins(scores, nearest, points)
        return points, products, nearest

    def move(self, points: Ints, new_labels: Ints, products_before: Floats) -> None:
        """Give points new labels, and bring the clusters and their drift up to date."""
        old_labels = self.labels[points]
        self.labels[points] = new_labels
        shares = self._gained_shares(points, old_labels)
        self._add(shares, points)
        self.norms += (shares * (products_before + self._products(points))).sum(axis=1)
        self.sizes += shares.sum(axis=1)
        self.partition.counts[0] += np.sign(shares).sum(axis=1).astype(int)
        self._update_drift(shares, points, products_before)

    def finish(self) -> None:
        """Compute the norms afresh, since updating them has gathered rounding."""
        partition = self.partition
        norms = partition.space.norms(partition.sums, partition.labels, partition.weights)
        partition.norms[...] = norms

    def _unsafe_points(self) -> Ints:
        points = np.flatnonzero(self.safe_drift <= self.drift.max())  # a cheap first screen
        return points.compress(self.safe_drift[points] <= self.drift.take(self.labels[points]))

    def _nearest(self, products: Floats, slack: Floats) -> tuple[Floats, Ints]:
        """Return points' squared distances less K(x, x), as (k, m), and their nearest centres."""
        sizes = self.sizes[:, None]
        scores = products * (-2 / sizes)
        scores += self.norms[:, None] / sizes**2
        return scores, first_least(scores[None], slack)[0]

    def _margins(self, scores: Floats, nearest: Ints, points: Ints | slice) -> Floats:
        """Return how much farther the second nearest centres are. This overwrites `scores`."""
        scores += self.partition.space.diagonal[points]
        nearest_places = nearest * np.intp(len(nearest)) + np.arange(len(nearest))  # flat ones
        first = np.sqrt(np.abs(scores.take(nearest_places))) + self.rounding[points]
        scores.put(nearest_places, np.inf)
        second: Floats = np.sqrt(np.maximum(scores.min(axis=0), 0))
        second -= first
        return second

    def _gained_shares(self, points: Ints, old_labels: Ints) -> Floats:
        """Return the weight (k, m) that each cluster gains from points that have moved."""
        weights = self.partition.weights[points]
        joined = membership(self.labels[None, points], weights, self.k)
        return joined - membership(old_labels[None], weights, self.k)

    def _products(self, points: Ints) -> Floats:
        products = np.empty((self.k, len(points)))
        for part in blocks(len(points), 1024):
            products[:, part] = (self.partition.space.vectors(points[part]) @ self.sums.T).T
        return products

    def _add(self, shares: Floats, points: Ints) -> None:
        self.partition.space.add(self.sums, shares, points)

    def _mark_centres(self) -> None:
        """Record where the centres are, so that their distance from here can be followed."""
        self.marked_sizes = self.sizes.copy()
        self.marked_squares = self.norms / self.marked_sizes**2
        self.product_with_mark = self.norms.copy()  # of each sum with what it was at the mark

    def _drift_since_mark(self, shares: Floats, marked_products: Floats) -> Floats:
        """Follow a move, given the moved points' products with the marked sums."""
        self.product_with_mark += (shares * marked_products).sum(axis=1)
        inverse = self.partition.inverse_sizes[0]
        squares = (self.norms * inverse - 2 * self.product_with_mark / self.marked_sizes) * inverse
        distances: Floats = np.sqrt(np.abs(squares + self.marked_squares))
        return distances + float(distances.max())

    def _update_drift(self, shares: Floats, points: Ints, products_before: Floats) -> None:
        """Add up the centres' steps, since margins date from any round."""
        self.drift += self._drift_since_mark(shares, products_before)
        self._mark_centres()


class _StreamedMargins(_Margins):
    """For a streamed kernel, where each product that is kept current costs kernel values.

    A point is tracked from the round in which it is first unsafe. Until `finish`, the partition's
    sums stay as they were at the start.
    """

    def __init__(self, partition: Partitions, space: Streamed) -> None:
        super().__init__(partition)
        self.space = space
        self.initial_labels = self.labels.copy()
        self.tracked = np.zeros(0, int)
        self.tracked_products = np.zeros((self.k, 0))
        self.tracked_slack = np.zeros(0)
        self.place_in_tracked = np.full(space.n, -1)

    def revisit(self) -> tuple[Ints, Floats, Ints]:
        unsafe = self._unsafe_points()
        if len(unsafe):
            self._track(unsafe)
        _, nearest = self._nearest(self.tracked_products, self.tracked_slack)
        return self.tracked, self.tracked_products, nearest

    def finish(self) -> None:
        """A point's products with other clusters stay stale, unless a cluster must be refilled."""
        if not self.partition.counts.all():
            self._track(np.flatnonzero(self.place_in_tracked < 0))
        for cluster in range(self.k):
            stale = np.flatnonzero((self.labels == cluster) & (self.place_in_tracked < 0))
            self.sums[cluster, stale] = self._current_products(stale, cluster)[cluster]
        self.sums[:, self.tracked] = self.tracked_products
        super().finish()

    def _track(self, points: Ints) -> None:
        self.tracked_products = np.hstack([self.tracked_products, self._current_products(points)])
        self.place_in_tracked[points] = len(self.tracked) + np.arange(len(points))
        self.safe_drift[points] = np.inf  # so that they are not added again
        self.tracked = np.append(self.tracked, points)
        self.tracked_slack = self.partition.slack[self.tracked]
        self.tracked_space = self.space.with_columns(self.tracked)

    def _current_products(self, points: Ints, cluster: int | None = None) -> Floats:
        """Return untracked points' products after the moves so far, or after one cluster's."""
        products: Floats = self.sums.take(points, axis=1)
        has_moved = self.labels != self.initial_labels
        if cluster is not None:
            has_moved &= (self.labels == cluster) | (self.initial_labels == cluster)
        moved = np.flatnonzero(has_moved)
        if len(moved) and len(points):
            shares = self._gained_shares(moved, self.initial_labels[moved])
            self.space.with_columns(points).add(products, shares, moved)
        return products

    def _products(self, points: Ints) -> Floats:
        return self.tracked_products.take(self.place_in_tracked[points], axis=1)

    def _add(self, shares: Floats, points: Ints) -> None:
        self.tracked_space.add(self.tracked_products, shares, points)

    def _update_drift(self, shares: Floats, points: Ints, products_before: Floats) -> None:
        """Bound each centre's drift from its initial position, since all margins date from then."""
        self.drift = self._drift_since_mark(shares, self.sums.take(points, axis=1))
