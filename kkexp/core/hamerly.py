"""Lloyd's rounds that skip the points which cannot have changed cluster (Hamerly, 2010).

A point's margin is how much farther its second nearest centre is than its nearest. A cluster's
drift is how far its centre has moved, plus how far the fastest centre has. A point cannot change
cluster until its cluster's drift exceeds its margin, and is not looked at until then. This rests on
the triangle inequality, so the kernel must be positive semidefinite.

"Products" are always the inner products (k, m) of the k clusters' sums with m points.
"""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.partitions import Partitions
from kkexp.core.spaces import ALL, Streamed, membership
from kkexp.core.ties import nearest_centre


def hamerly(partition: Partitions, max_iter: int) -> tuple[int, bool]:
    """Take Lloyd's rounds on a single partition, in place, but stop if a cluster becomes empty.

    Returns the number of rounds, and whether the last one moved nothing.
    """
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
    """The margins of one partition with explicit features, whose sums are cheap to update."""

    def __init__(self, partition: Partitions) -> None:
        self.partition = partition
        self.k = partition.k
        # These four are views, so writing to them updates the partition.
        self.labels = partition.labels[0]
        self.sums = partition.sums[0]
        self.sizes = partition.sizes[0]
        self.norms = partition.norms[0]
        self.distance_errors = 10 * np.sqrt(partition.tie_widths)  # a generous limit on rounding
        self.drift = np.zeros(self.k)
        self._save_reference_centres()

        # A point is revisited when its cluster's drift reaches its limit.
        scores = self._scores(partition.space.inner(self.sums))
        nearest = nearest_centre(scores, partition.tie_widths)
        self.drift_limits = self._margins(scores, nearest, ALL)
        self.drift_limits[nearest != self.labels] = -np.inf

    def revisit(self) -> tuple[Ints, Floats, Ints]:
        """Return the points that may have to move, their products, and their nearest centres."""
        points = self._points_past_limit()
        products = self._products(points)
        scores = self._scores(products)
        nearest = nearest_centre(scores, self.partition.tie_widths[points])
        margins = self._margins(scores, nearest, points)
        self.drift_limits[points] = self.drift.take(nearest) + margins
        return points, products, nearest

    def move(self, points: Ints, new_labels: Ints, products_before: Floats) -> None:
        """Give points new labels, and update the clusters and their drift."""
        old_labels = self.labels[points]
        self.labels[points] = new_labels
        changes = self._membership_changes(points, old_labels)
        self._update_sums(changes, points)
        # |new sum|² - |old sum|² = <new sum - old sum, old sum + new sum>
        self.norms += (changes * (products_before + self._products(points))).sum(axis=1)
        self.sizes += changes.sum(axis=1)
        self.partition.counts[0] += np.sign(changes).sum(axis=1).astype(int)
        self._update_drift(changes, points, products_before)

    def finish(self) -> None:
        """Compute the norms afresh, since their updates have gathered rounding errors."""
        partition = self.partition
        norms = partition.space.norms(partition.sums, partition.labels, partition.weights)
        partition.norms[...] = norms

    def _points_past_limit(self) -> Ints:
        points = np.flatnonzero(self.drift_limits <= self.drift.max())  # a cheap first screen
        return points.compress(self.drift_limits[points] <= self.drift.take(self.labels[points]))

    def _scores(self, products: Floats) -> Floats:
        """Return the points' squared distances to the centres less K(x, x), as (k, m)."""
        sizes = self.sizes[:, None]
        scores: Floats = products * (-2 / sizes)
        scores += self.norms[:, None] / sizes**2
        return scores

    def _margins(self, scores: Floats, nearest: Ints, points: Ints | slice) -> Floats:
        """Return the points' margins, less an allowance for rounding. This overwrites `scores`."""
        squares = scores
        squares += self.partition.space.diagonal[points]
        m = len(nearest)
        nearest_indices = nearest * np.intp(m) + np.arange(m)  # flat indices into (k, m)
        to_nearest = np.sqrt(np.abs(squares.take(nearest_indices))) + self.distance_errors[points]
        squares.put(nearest_indices, np.inf)
        margins: Floats = np.sqrt(np.maximum(squares.min(axis=0), 0))
        margins -= to_nearest
        return margins

    def _membership_changes(self, points: Ints, old_labels: Ints) -> Floats:
        """Return the weight (k, m) that each cluster gains or loses by points that have moved."""
        weights = self.partition.weights[points]
        joined = membership(self.labels[None, points], weights, self.k)
        left = membership(old_labels[None], weights, self.k)
        return joined - left

    def _products(self, points: Ints) -> Floats:
        products = np.empty((self.k, len(points)))
        for block in blocks(len(points), 1024):
            products[:, block] = (self.partition.space.vectors(points[block]) @ self.sums.T).T
        return products

    def _update_sums(self, changes: Floats, points: Ints) -> None:
        self.partition.space.add(self.sums, changes, points)

    def _update_drift(self, changes: Floats, points: Ints, products_before: Floats) -> None:
        """Add this round's step to the drift. Margins date from any round, so steps must add up."""
        self.drift += self._drift_from_reference(changes, products_before)
        self._save_reference_centres()

    def _save_reference_centres(self) -> None:
        """Record where the centres are now. Drift is measured from there."""
        self.reference_sizes = self.sizes.copy()
        self.reference_squares = self.norms / self.reference_sizes**2  # of the centres' lengths
        self.sum_dot_reference = self.norms.copy()  # <a cluster's sum, its reference sum>

    def _drift_from_reference(self, changes: Floats, reference_products: Floats) -> Floats:
        """Return the drift after a move, given the moved points' products with the reference."""
        self.sum_dot_reference += (changes * reference_products).sum(axis=1)
        inverse = self.partition.inverse_sizes[0]
        # |centre - reference|² = |centre|² - 2 <centre, reference> + |reference|²
        cross_terms = 2 * self.sum_dot_reference / self.reference_sizes
        squares = (self.norms * inverse - cross_terms) * inverse + self.reference_squares
        distances: Floats = np.sqrt(np.abs(squares))
        return distances + float(distances.max())


class _StreamedMargins(_Margins):
    """The margins under a streamed kernel, where updating a point's products costs kernel values.

    So only tracked points' products are updated. A point is tracked from the round in which it
    first passes its limit. The partition's own sums keep their initial values until `finish`.
    """

    def __init__(self, partition: Partitions, space: Streamed) -> None:
        super().__init__(partition)
        self.space = space
        self.initial_labels = self.labels.copy()
        self.tracked = np.zeros(0, int)
        self.tracked_products = np.zeros((self.k, 0))
        self.tracked_tie_widths = np.zeros(0)
        self.index_in_tracked = np.full(space.n, -1)

    def revisit(self) -> tuple[Ints, Floats, Ints]:
        points = self._points_past_limit()
        if len(points):
            self._track(points)
        nearest = nearest_centre(self._scores(self.tracked_products), self.tracked_tie_widths)
        return self.tracked, self.tracked_products, nearest

    def finish(self) -> None:
        """Write the products back to the partition.

        An untracked point gets only its product with its own cluster, which the objective needs.
        Its others stay out of date, unless a cluster is empty and the run must go on.
        """
        if not self.partition.counts.all():
            self._track(np.flatnonzero(self.index_in_tracked < 0))
        for cluster in range(self.k):
            untracked = np.flatnonzero((self.labels == cluster) & (self.index_in_tracked < 0))
            self.sums[cluster, untracked] = self._current_products(untracked, cluster)[cluster]
        self.sums[:, self.tracked] = self.tracked_products
        super().finish()

    def _track(self, points: Ints) -> None:
        self.tracked_products = np.hstack([self.tracked_products, self._current_products(points)])
        self.index_in_tracked[points] = len(self.tracked) + np.arange(len(points))
        self.drift_limits[points] = np.inf  # so that they are not added again
        self.tracked = np.append(self.tracked, points)
        self.tracked_tie_widths = self.partition.tie_widths[self.tracked]
        self.tracked_space = self.space.with_columns(self.tracked)

    def _current_products(self, points: Ints, cluster: int | None = None) -> Floats:
        """Return untracked points' products, brought up to date for every cluster or for one."""
        products: Floats = self.sums.take(points, axis=1)
        has_moved = self.labels != self.initial_labels
        if cluster is not None:
            has_moved &= (self.labels == cluster) | (self.initial_labels == cluster)
        moved = np.flatnonzero(has_moved)
        if len(moved) and len(points):
            changes = self._membership_changes(moved, self.initial_labels[moved])
            self.space.with_columns(points).add(products, changes, moved)
        return products

    def _products(self, points: Ints) -> Floats:
        return self.tracked_products.take(self.index_in_tracked[points], axis=1)

    def _update_sums(self, changes: Floats, points: Ints) -> None:
        self.tracked_space.add(self.tracked_products, changes, points)

    def _update_drift(self, changes: Floats, points: Ints, products_before: Floats) -> None:
        """Bound each centre's drift from its initial position, since all margins date from then."""
        initial_products = self.sums.take(points, axis=1)
        self.drift = self._drift_from_reference(changes, initial_products)
