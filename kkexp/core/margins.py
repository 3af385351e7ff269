"""Skip the points that cannot have changed cluster (after Hamerly, 2010).

With explicit features a round reads all n of them, though late rounds move a handful. A point
whose second centre is m farther than its first stays until the centres have travelled m / 2.
"""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks, squared_norms
from kkexp.core.machine import each
from kkexp.core.partitions import Partitions, first_least

CALM = 0.02
"""Margins are kept only while a round moves less than this share of the points."""


class Margins:
    """Gives what `Partitions.nearest` gives, round after round, for explicit features."""

    def __init__(self, partitions: Partitions) -> None:
        self.centres = partitions.sums * partitions.inverse_sizes[:, :, None]
        self.travelled = np.zeros(len(partitions))
        self.due = np.zeros(partitions.labels.shape)  # the travel at which to look at a point again
        self.calm = np.zeros(len(partitions), bool)

    def nearest(self, live: Partitions, active: Ints) -> Ints:
        """Return the nearest centres (r, n) for `live`, which are the partitions `active`."""
        centres = live.sums * live.inverse_sizes[:, :, None]
        self.travelled[active] += np.sqrt(squared_norms(centres - self.centres[active])).max(axis=1)
        self.centres[active] = centres
        labels, calm = live.labels.copy(), self.calm[active] & live.counts.all(axis=1)
        if not calm.all():
            labels[~calm] = live[~calm].nearest()
        each(lambda i: self._revisit(live, active[i], labels[i]), list(np.flatnonzero(calm)))
        moved = [np.count_nonzero(row) for row in labels != live.labels]
        self.calm[active] = np.array(moved) < CALM * live.space.n
        return labels

    def _revisit(self, live: Partitions, run: int, labels: Ints) -> None:
        space, centres = live.space, self.centres[run]
        due = np.flatnonzero(self.due[run] <= self.travelled[run])
        for part in blocks(len(due), 4096):
            points = due[part]
            products = np.ascontiguousarray((space.vectors(points) @ centres.T).T)
            squares: Floats = (
                squared_norms(centres)[:, None] - 2 * products + space.diagonal[points]
            )
            slack = live.slack[points]
            labels[points] = nearest = first_least(squares[None], slack)[0]
            own = (nearest, np.arange(len(points)))
            first = np.sqrt(np.abs(squares[own]) + 2 * slack)
            squares[own] = np.inf
            second = np.sqrt(np.maximum(squares.min(axis=0), 0))
            self.due[run, points] = self.travelled[run] + (second - first) / 2
